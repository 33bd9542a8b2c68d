"""python -m benchmarks.mutation [--report]

Fails if a mutant survives that `equivalents.toml` does not explain, or if that file is out of date.
"""

import argparse
import shutil
import subprocess
import sys
import tomllib
from collections import Counter
from pathlib import Path

from mutmut.configuration import get_mutants_dir
from mutmut.mutation.data import SourceFileMutationData
from mutmut.mutation.diff_apply import get_diff_for_mutant
from mutmut.stats import status_by_exit_code
from mutmut.utils.file_utils import walk_mutatable_files
from mutmut.utils.format_utils import orig_function_and_class_names_from_key

EQUIVALENTS = Path(__file__).with_name("equivalents.toml")
_CONTEXT = 16


def verdicts():
    for path in sorted(walk_mutatable_files()):
        data = SourceFileMutationData(path=path)
        data.load()
        for mutant, exit_code in data.exit_code_by_key.items():
            yield path, mutant, status_by_exit_code[exit_code]


def described(path, mutant):
    """By what it changes, for mutmut's numbers shift with every edit."""
    lines = get_diff_for_mutant(mutant, path=path).splitlines()[2:]
    old, new = (
        " ".join(word for line in lines if line[0] == sign for word in line[1:].split())
        for sign in "-+"
    )
    start = max(0, _alike(old, new) - _CONTEXT)
    spare = max(0, _alike(old[start:][::-1], new[start:][::-1]) - _CONTEXT)
    old, new = (text[start : len(text) - spare].strip() for text in (old, new))
    function, _ = orig_function_and_class_names_from_key(mutant)
    return f"{path.stem}.{function}: {old} → {new}"


def _alike(one, other):
    """For how many characters they start alike."""
    pairs = enumerate(zip(one, other, strict=False))
    return next((n for n, (a, b) in pairs if a != b), min(len(one), len(other)))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--report", action="store_true", help="only report on the last run")
    if not parser.parse_args().report:
        # A fresh start, for mutmut keeps a verdict even when the tests have changed.
        shutil.rmtree(get_mutants_dir(), ignore_errors=True)
        subprocess.run([Path(sys.executable).with_name("mutmut"), "run"], check=True)
    groups = tomllib.loads(EQUIVALENTS.read_text("utf-8"))["equivalent"]
    unmet, counts = Counter(each for group in groups for each in group["mutants"]), Counter()
    for path, mutant, status in verdicts():
        if status in ("survived", "no tests"):
            description = described(path, mutant)
            if unmet[description]:
                unmet[description] -= 1
                status = "equivalent"
            else:
                print(f"{status}: {description}  ({mutant})")
        counts[status] += 1
    for description in +unmet:
        print(f"listed as equivalent, and did not survive: {description}")
    print(f"{counts.total()} mutants: {', '.join(f'{n} {s}' for s, n in counts.most_common())}")
    return 1 if +unmet or counts.keys() - {"killed", "timeout", "equivalent"} else 0


if __name__ == "__main__":
    sys.exit(main())
