"""Runs an example's own scripts against its station, and compares the ledger with the truth."""

import subprocess
import sys
from contextlib import contextmanager

from harness.rig import Rig, rules_of, wait_until


def launch(rig, role, *command, **options):
    environment = {**rig.environment, "STATIOND_TOKEN": rig.tokens[role]}
    return subprocess.Popen(command, cwd=rig.directory, env=environment, text=True, **options)


@contextmanager
def stand_in_technician(rig):
    with launch(
        rig, "technician", sys.executable, "technician.py", stdout=subprocess.DEVNULL
    ) as process:
        try:
            yield
        finally:
            process.terminate()


def coordinate(rig, *arguments):
    """What the example's coordinator prints, and its exit status."""
    command = sys.executable, "coordinator.py", *arguments
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    with launch(rig, "coordinator", *command, **pipes) as process:
        try:
            return process.communicate(timeout=540)[0], process.returncode
        finally:
            process.kill()


@contextmanager
def example(directory, name, seed=1, brisk=False):
    """Started, and not yet commissioned. `brisk` shortens the pauses that a real hotplate needs."""
    rig = Rig(directory, example=name, speed=1000, seed=seed)
    if brisk:
        rig.shorten_hotplate_pauses()
    try:
        yield rig.start(commission=False)
    finally:
        rig.close()


def in_truth(rig, vessel):
    return rig.truth()["vessels"][vessel]


def refused_by(rig, *steps):
    before = rig.truth()["actuations"]
    record = rig.coordinator.run(*steps)
    assert record["status"] == "refused" and rig.truth()["actuations"] == before
    return rules_of(record)


def job_by_hand(rig, containing=""):
    def job():
        found = rig.state()["by_hand"]
        return found if found and containing in found["instruction"] else None

    return wait_until(job)


def wash_up(rig, vessel):
    rig.hand("empty", vessel=vessel)
    rig.technician.call("vessel.set", vessel=vessel, contents_ul={}, clean=True, reason="washed")


def assert_ledger_covers_truth(rig, vessel):
    recorded, true = rig.state()["vessels"][vessel]["contents_ul"], in_truth(rig, vessel)
    for reagent in recorded.keys() | true["contents_ul"].keys():
        low, high = recorded.get(reagent, (0, 0))
        # A dose is short by what was carried over in its place.
        assert 0.99 * low - 2 <= true["contents_ul"].get(reagent, 0) <= 1.01 * high + 0.1, reagent


def manual(to, **add_ul):
    return {"do": "manual", "instruction": "Add it.", "to": to, "add_ul": add_ul}


def transfer(source, to, volume_ul):
    return {"do": "transfer", "from": source, "to": to, "volume_ul": volume_ul}
