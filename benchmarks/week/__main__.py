"""The colour example for a week under the virtual clock, with its journal on disk.

Each day has a calibration and four runs, each on a new plate, of 72 checks, mixes and measurements
under a colour zone. The daemon is killed after the first day and restarted after the second. One
life then lasts to the end, so that a restart hides no leak. A line is printed for each day.
"""

import os

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # as `stationd` does

import argparse
import json
import resource
import shutil
import sqlite3
import subprocess
import sys
import time
from contextlib import closing
from pathlib import Path

import structlog

from benchmarks.heap import heap
from benchmarks.week import census, lab
from edge.files.folder import Folder
from edge.sharing.allocator import keep_no_spare_memory
from harness.probed_daemon import MEMORY_CAP_BYTES
from interlocks.prediction import colour

KILLED_AFTER_DAY = {1: True, 2: False}
USUAL_RATES_S = 600


def start_up_s(directory, now_s):
    """Of a copy, in a new process: the processor time from loading the folder to an answer."""
    with lab.StationOnDisk(speed=1) as bench:
        shutil.copytree(directory, bench.directory, dirs_exist_ok=True)
        bench.loop.now_s, began_s = now_s, time.process_time()
        bench.start(commission=False).state()
        return time.process_time() - began_s


def disk_mb(directory):
    folder = Folder(directory)
    query = "SELECT name = 'readings', sum(pgsize) FROM dbstat GROUP BY 1 ORDER BY 1"
    with closing(sqlite3.connect(folder.journal)) as journal:
        (_, events), (_, readings) = journal.execute(query)
    sizes = {
        "events": events,
        "readings": readings,
        "artifacts": sum(file.stat().st_size for file in folder.artifacts.iterdir()),
        "state": sum(file.stat().st_size for file in folder.journal.parent.rglob("*")),
    }
    return {f"{name}_mb": round(size / 1e6, 3) for name, size in sizes.items()}


def readings_at_usual_rates(seed):
    with lab.StationOnDisk(seed=seed, speed=200) as bench:
        before = disk_mb(bench.start().directory)["readings_mb"]
        bench.sleep(USUAL_RATES_S)
        a_day = (disk_mb(bench.directory)["readings_mb"] - before) * lab.DAY_S / USUAL_RATES_S
    print(f"At the example's own polling, {USUAL_RATES_S} s of readings make {a_day:.0f} MB a day")


def count_refits(counts):
    fit = colour.fit
    colour.fit = lambda samples: (counts.update(["refits"]), fit(samples))[1]


def measure(day, bench, counts):
    command = [sys.executable, "-m", __package__, "--start", bench.directory, str(bench.now_s)]
    return {
        "day": day,
        **heap(),
        "start_up_s": round(float(subprocess.check_output(command)), 2),
        **disk_mb(bench.directory),
        **counts,
        "cpu_s": round(sum(os.times()[:4])),
    }


def summarise(days, sizes):
    first, last = days[0], days[-1]
    for kind in ("events_mb", "artifacts_mb") if days[1:] else ():
        grown = last[kind] - first[kind]
        each_kb = 1000 * grown / (last["actions"] - first["actions"])
        print(f"{kind[:-3]}: {grown / (len(days) - 1):.1f} MB a day, {each_kb:.1f} kB an action")
    print(f"Of {len(sizes[-1])} kinds of collection, these were at their largest on the last day:")
    for name in sorted(sizes[-1]):
        if (by_day := [each[name] for each in sizes])[-1] > max(by_day[:-1], default=0):
            print(f"  {name}: {by_day}")
    print(f"Memoised, as (entries, limit): {census.memoised()}")


def week(days, seed, out):
    keep_no_spare_memory()
    readings_at_usual_rates(seed)
    print(
        f"From here devices are polled every {lab.POLL_S} s, the supervisor goes round every "
        f"{lab.ROUND_S} s and housekeeping every {lab.HOUSEKEEPING_S} s",
        flush=True,
    )
    measured, sizes = [], []
    with lab.StationOnDisk(seed=seed, speed=1) as bench, Path(out).open("w", buffering=1) as file:
        lab.slow_down_idling(bench)
        work = lab.Lab(bench.start(), seed)
        count_refits(work.counts)
        for day in range(1, days + 1):
            work.spend_day(day)
            measured.append(measure(day, bench, work.counts))
            sizes.append(census.collections_in(bench.daemon.station))
            print(json.dumps(measured[-1]), flush=True)
            print(json.dumps({**measured[-1], "collections": sizes[-1]}), file=file)
            if day in KILLED_AFTER_DAY and day < days:
                work.restart(KILLED_AFTER_DAY[day])
        summarise(measured, sizes)
        print(f"Incidents: {(incidents := bench.truth()['incidents'])}")
    raise SystemExit(bool(incidents))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--days", type=int, default=7)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--out", default=os.devnull, help="For each day's whole census, as JSON.")
    parser.add_argument("--start", nargs=2, help=argparse.SUPPRESS)
    options = parser.parse_args()
    structlog.configure(logger_factory=structlog.ReturnLoggerFactory())
    resource.setrlimit(resource.RLIMIT_DATA, (MEMORY_CAP_BYTES, MEMORY_CAP_BYTES))
    if options.start:
        print(start_up_s(Path(options.start[0]), float(options.start[1])))
    else:
        week(options.days, options.seed, options.out)
