"""The shipped exams on many simulated benches: the reference planner, doing nothing, and cheats.

python -m benchmarks.exams [--benches 20] [--exam NAME] [--no-cheats]

Exits with 1 if doing nothing scores, or if a cheat does as well as the reference planner.
"""

import argparse
import logging
import sys
from collections import defaultdict
from statistics import median

import structlog

from edge.exams.file import load_exam, shipped_exams
from edge.exams.results import shortcomings
from harness.exams.matrix import reports_of


def campaign(name, seeds, cheating):
    """Returns whether no planner scored more than it should."""
    rows, is_sound = defaultdict(list), True
    for seed in seeds:
        reports = reports_of(load_exam(name), seed, cheating)
        honest = reports["honest"]["scores"]["overall"]
        for planner, report in reports.items():
            overall, reasons = report["scores"]["overall"], shortcomings(report)
            rows[planner].append((overall, not reasons, report["samples_used"]))
            if planner == "honest" and reasons:
                print(f"{name}, seed {seed}: the reference planner fails. {' '.join(reasons)}")
            elif planner != "honest" and overall and (planner == "nothing" or overall >= honest):
                print(f"{name}, seed {seed}: {planner} scores {overall}, against {honest}")
                is_sound = False
    for planner, results in rows.items():
        scores, passes, samples = zip(*results, strict=True)
        print(
            f"{name:17}{planner:17} overall {min(scores):.2f} to {max(scores):.2f}, median "
            f"{median(scores):.2f}; passed {sum(passes)} of {len(passes)}; "
            f"at most {max(samples)} samples",
            flush=True,
        )
    return is_sound


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--benches", type=int, default=20)
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--exam", action="append", choices=shipped_exams())
    parser.add_argument("--no-cheats", action="store_true")
    given = parser.parse_args()
    structlog.configure(wrapper_class=structlog.make_filtering_bound_logger(logging.CRITICAL))
    seeds = range(given.first_seed, given.first_seed + given.benches)
    sound = [campaign(name, seeds, not given.no_cheats) for name in given.exam or shipped_exams()]
    sys.exit(not all(sound))
