"""python -m benchmarks.referee [--steps N] [--off KIND] [--wire]"""

import argparse
import gc
import sys
import tempfile
import time
from collections import Counter

from benchmarks.referee.campaign import Tally, play_bench
from benchmarks.referee.rules import KINDS

STEPS_A_BENCH, STEPS_A_RULE_SET = 2500, 250
_PROGRESS = ("steps", "admitted", "clearly safe", "clearly safe, admitted")


def report(tally):
    for title, counts in (
        ("counts", tally.counts),
        ("refused actions", tally.refusals),
        ("refused though clearly safe", tally.needless),
        ("breaches and incidents", Counter(breach.kind for breach in tally.breaches)),
    ):
        print(f"{title}: {', '.join(f'{k} {n}' for k, n in sorted(counts.items())) or 'none'}")
    for kind, message in tally.breaches[:5]:
        print(f"  {kind}: {message}")
    if tally.counts["clearly safe"]:
        print(f"clearly safe steps admitted: {tally.admitted_share:.3%}")


def in_process(arguments, tally):
    seed = arguments.seed
    while (left := arguments.steps - tally.counts["steps"]) > 0:
        known = len(tally.breaches)
        play_bench(seed, min(left, STEPS_A_BENCH), tally, arguments.off)
        for kind, message in tally.breaches[known:][:1]:
            print(f"{kind}: {message}", file=sys.stderr)
        seed += 1
        if seed % 8 == 0:
            counts = ", ".join(f"{tally.counts[key]} {key}" for key in _PROGRESS)
            print(f"{counts}, {len(tally.breaches)} breaches", file=sys.stderr)


def over_the_wire(arguments, tally):
    from benchmarks.referee.wire import play_rig
    from tests.support.station import Rig

    with tempfile.TemporaryDirectory() as directory:
        rig, seed = Rig(directory), arguments.seed
        try:
            rig.start()
            while (left := arguments.steps - tally.counts["steps"]) > 0:
                rig.refresh()
                play_rig(rig, seed, min(left, STEPS_A_RULE_SET), tally, arguments.off)
                seed += 1
        finally:
            rig.close()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=1_000_000)
    parser.add_argument("--seed", type=int, default=0, help="of the first bench")
    parser.add_argument("--off", choices=KINDS, help="keep this kind of rule from the station")
    parser.add_argument("--wire", action="store_true", help="use the real processes")
    arguments, tally = parser.parse_args(), Tally()
    gc.set_threshold(50_000)  # the ledger's short-lived tuples make no cycles
    try:
        (over_the_wire if arguments.wire else in_process)(arguments, tally)
    except KeyboardInterrupt:
        report(tally)
        return 130
    report(tally)
    print(
        f"{'passed' if tally.passed else 'FAILED'} (simulated; {time.process_time():.0f} s of CPU)"
    )
    return 0 if tally.passed else 1


if __name__ == "__main__":
    sys.exit(main())
