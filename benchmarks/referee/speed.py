"""Times `action.check` of 96 four-reagent mixes on the colour example, as a client sees it.

python -m benchmarks.referee.speed
"""

import tempfile
import time
from random import Random
from statistics import median

from benchmarks.referee.coordinators import mix
from tests.support.station import Rig, rule

REPEATS = 15
ZONE = rule(
    "no-violet", "colour_zone", 'vessels = "plate/*"', "lab = [45, 30, -30]", "delta_e = [0, 8]"
)


def whole_plate(random):
    """No two recipes are alike, and none comes near violet."""
    spans = {"water": (60, 120), "red": (1, 4), "green": (20, 60), "blue": (2, 10)}
    return [
        mix(f"plate/{row}{column}", {name: random.uniform(*span) for name, span in spans.items()})
        for row in "ABCDEFGH"
        for column in range(1, 13)
    ]


def time_checks(rig, title):
    random, times_ms = Random(0), []
    for _ in range(REPEATS):
        steps, start = whole_plate(random), time.perf_counter()
        answer = rig.coordinator.check(*steps)
        times_ms.append(1000 * (time.perf_counter() - start))
        assert answer["allowed"], answer["violations"]
    print(f"{title}: median {median(times_ms):.0f} ms, least {min(times_ms):.0f} ms")


def main():
    with tempfile.TemporaryDirectory() as directory:
        rig = Rig(directory)
        try:
            rig.start().refresh()
            time_checks(rig, "the example's rules")
            rig.add_rules(ZONE)
            time_checks(rig, "with a colour zone")
        finally:
            rig.close()


if __name__ == "__main__":
    main()
