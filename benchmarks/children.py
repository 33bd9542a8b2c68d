"""From a stop request to the first halt byte at the guard and a heater, beside a child that works,
hangs, is killed or floods its output; and how long that child's own device takes to go safe."""

import argparse
import os
import random
import signal
import tempfile
import time
from collections import defaultdict
from pathlib import Path

from benchmarks.figures import spread_ms
from benchmarks.stop import report, time_one_stop
from harness.children import add_fickle, heard, keeper_and_worker, make_ready, trick
from harness.rig import Rig, wait_until

CASES = {
    "works": "works",
    "hangs, holding the GIL": "holds_the_gil",
    "floods its output": "floods",
    "is killed": None,
}


def begin(rig, name):
    make_ready(rig)
    rig.coordinator.submit(trick(name))
    wait_until(lambda: heard(rig.directory)[-1] == name)


def until_safe_s(rig, since):
    """An upper bound: the station may have sent the safe state again since."""
    wire = rig.directory / "wire"
    wait_until(lambda: heard(rig.directory)[-1] == "off", 60)
    return wire.stat().st_mtime - since


def stops_beside(rig, name, stops):
    latencies, trips = defaultdict(list), 0
    for _ in range(stops):
        if name:
            begin(rig, name)
            time.sleep(random.uniform(0.6, 0.8))  # longer than the guard's timeout
        else:
            # Its device is off, or the station would stop first, by itself.
            make_ready(rig)
            os.kill(keeper_and_worker(rig)[1], signal.SIGKILL)
            time.sleep(random.uniform(0, 0.8))  # at any point of its replacement
        trips += rig.state()["guard"]["status"] != "armed"
        sent = time.time()
        time_one_stop(rig, latencies, ("guard", "heater"))
        if name:
            latencies["its own"].append(until_safe_s(rig, sent))
    return latencies, trips


def kills_of_the_daemon(rig, name, kills):
    seconds = []
    for _ in range(kills):
        begin(rig, name)
        killed = time.time()
        rig.end_daemon(signal.SIGKILL)
        seconds.append(until_safe_s(rig, killed))
        rig.start_daemon()
    return seconds


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--stops", type=int, default=30)
    parser.add_argument("--kills", type=int, default=5)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as directory:
        rig = add_fickle(Rig(Path(directory), guard_ms=500))
        try:
            rig.start(commission=False)
            for words, name in CASES.items():
                latencies, trips = stops_beside(rig, name, options.stops)
                report(f"Beside a child that {words}: the guard tripped {trips} times", latencies)
            print("From SIGKILL of the daemon to the safe state, with a child that")
            for words, name in list(CASES.items())[:2]:
                print(f"  {words}: {spread_ms(kills_of_the_daemon(rig, name, options.kills))}")
        finally:
            rig.close()


if __name__ == "__main__":
    main()
