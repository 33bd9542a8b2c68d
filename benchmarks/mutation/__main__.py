"""python -m benchmarks.mutation [MODULE ...] [--survivors] [--tests FILE ...]

Fails if a mutant survives that `equivalents.toml` does not explain, or if that file is out of date.
A mutant that changes only wording is counted apart, and no assertion on wording kills one.
"""

import argparse
import hashlib
import json
import sys
import tomllib
from collections import Counter
from dataclasses import asdict
from pathlib import Path

from benchmarks.mutation.mutants import Mutant, label_of, mutants_of
from benchmarks.mutation.trial import TESTS, Trial

LISTS = tomllib.loads(Path(__file__).with_name("equivalents.toml").read_text("utf-8"))
SOURCE, KEPT = Path("interlocks"), Path("build/mutants")
COLUMNS = ("killed", "timed out", "wording only", "equivalent", "survived")


def mutate(module: str, trial: Trial, *, only_survivors: bool) -> list[Mutant]:
    path, kept = SOURCE / f"{module}.py", KEPT / f"{module}.json"
    wordsmiths = [each for each in LISTS["wordsmiths"] if each.startswith(f"{module}.")]
    digest = hashlib.sha256(path.read_bytes() + repr(wordsmiths).encode()).hexdigest()
    last = json.loads(kept.read_text("utf-8")) if only_survivors and kept.exists() else {}
    mutants = [Mutant(**each) for each in last.get(digest, ())] or [*mutants_of(path, wordsmiths)]
    for mutant in mutants:
        if mutant.status == "survived":
            mutant.status = trial.verdict(mutant)
    kept.parent.mkdir(parents=True, exist_ok=True)
    kept.write_text(json.dumps({digest: [asdict(each) for each in mutants]}), "utf-8")
    return mutants


def report(module: str, mutants: list[Mutant]) -> Counter[str]:
    listed = [
        (each, status)
        for table, status in (("equivalent", "equivalent"), ("wording", "wording only"))
        for group in LISTS[table]
        for each in group["mutants"]
        if each.startswith(f"{module}.")
    ]
    unmet, explained = Counter(each for each, _ in listed), dict(listed)
    counts = Counter[str]()
    for mutant in mutants:
        if mutant.status == "survived" and unmet[mutant.description]:
            unmet[mutant.description] -= 1
            mutant.status = explained[mutant.description]
        elif mutant.status == "survived":
            print(f"  line {mutant.line}: {mutant.description}")
        counts[mutant.status] += 1
    for description in unmet.elements():
        print(f"  listed in equivalents.toml, and did not survive: {description}")
        counts["stale"] += 1
    if mutants:
        print(summary(module, counts), flush=True)
    return counts


def summary(name: str, counts: Counter[str]) -> str:
    figures = ", ".join(f"{counts[status]} {status}" for status in COLUMNS)
    return f"{name}: {sum(counts[status] for status in COLUMNS)} mutants, {figures}"


def main() -> int:
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument(
        "modules", nargs="*", default=LISTS["modules"],
        help="such as rules/hold or 'rules/*'; by default, those that equivalents.toml lists",
    )  # fmt: skip
    parser.add_argument(
        "--survivors", action="store_true",
        help="in a module that has not changed, try only what survived its last run",
    )  # fmt: skip
    parser.add_argument("--tests", nargs="+", default=[TESTS], help=f"in place of all of {TESTS}")
    asked, total = parser.parse_args(), Counter[str]()
    paths = []
    for pattern in asked.modules:
        if not (found := sorted(SOURCE.glob(f"{pattern}.py"))):
            parser.error(f"nothing in {SOURCE}/ matches {pattern}")
        paths += found

    def work(trial: Trial) -> None:
        for path in paths:
            module = label_of(path)
            total.update(report(module, mutate(module, trial, only_survivors=asked.survivors)))
        print(summary("In all", total))

    has_run = Trial(paths, work).run(asked.tests)
    return int(not has_run or total["survived"] + total["stale"] > 0)


if __name__ == "__main__":
    sys.exit(main())
