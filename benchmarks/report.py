"""A report on a run of 10,000 actions with a plan of 1,000 steps, in processor time.

One action in ten mixes a sample and measures its colour, and the others wait. The journal is made
of copies of the events of real actions.
"""

import argparse
import json
from contextlib import closing
from itertools import cycle, islice

import structlog

from benchmarks.measuring import WAIT, processor_s
from edge.files.folder import Folder
from edge.journal.store import Store
from harness.virtual import VirtualStation

RUN, PLAN_STEPS, TARGET_S = "long", 1000, 5
MIX = {"do": "mix", "to": "plate/H12", "recipe_ul": {"water": 110, "red": 40, "blue": 30}}
MEASURE = {"do": "measure", "kind": "colour", "vessel": "plate/H12"}


def write_long_run(station, actions, sample_every):
    """Leaves the daemon ended. No two steps of the plan are alike, and most are departed from."""
    kinds = islice(cycle([MIX, MEASURE, WAIT, WAIT]), PLAN_STEPS)
    plan = [{**step, "seconds": n} if step is WAIT else step for n, step in enumerate(kinds)]
    plan[::4] = [{**MIX, "recipe_ul": {"red": 1 + n / 10}} for n in range(PLAN_STEPS // 4)]
    agent, folder = station.coordinator, Folder(station.directory)
    agent.call("run.open", run=RUN, task="A long run", target={"lab": [55, 45, -20]}, plan=plan)
    sample, wait = agent.do(MIX, MEASURE), agent.do(WAIT)
    claim = {"action": sample["id"], "results": {"lab": sample["observations"][0]["lab"]}}
    station.technician.call("vessel.set", vessel=MIX["to"], contents_ul={}, reason="benchmark")
    agent.call("run.close", run=RUN, claim=claim)
    station.end_daemon()
    with closing(Store(folder.journal)) as store:
        rows = list(store.verified())
    closed = next(row.seq for row in rows if json.loads(row.data)["event"] == "run_closed")
    emptying = next(row for row in reversed(rows) if '"vessels_set"' in row.data)
    patterns = [[row for row in rows if row.action == each["id"]] for each in (sample, wait)]
    longer = [row for row in rows if row.seq < closed]
    for number in range(2, actions):
        is_sample = number % sample_every == 0
        for row in patterns[not is_sample]:
            name = f"copy-{number}"
            data = row.data.replace(json.dumps(row.action), json.dumps(name))
            longer.append(row._replace(action=name, data=data))
        longer += [emptying] * is_sample
    longer += [row for row in rows if row.seq >= closed]
    for file in folder.journal.parent.glob(f"{folder.journal.name}*"):
        file.unlink()
    with closing(Store(folder.journal, writable=True)) as store:
        store.write([row._replace(seq=seq) for seq, row in enumerate(longer, start=1)])


def long_report(actions=10_000, sample_every=10):
    with VirtualStation() as station:
        write_long_run(station.start(), actions, sample_every)
        out = station.directory / "report"
        took_s, _ = processor_s("report", RUN, "--dir", station.directory, "--out", out)
        report = json.loads((out / "report.json").read_text())
    print(
        f"stationd report, {len(report['actions']):,} actions, {len(report['samples']):,} samples "
        f"and a plan of {len(report['plan']):,} steps: {took_s:.1f} s (target {TARGET_S} s)"
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--actions", type=int, default=10_000)
    parser.add_argument("--sample-every", type=int, default=10)
    structlog.configure(logger_factory=structlog.ReturnLoggerFactory())
    long_report(**vars(parser.parse_args()))
