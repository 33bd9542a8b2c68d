"""A child that misbehaves, beside a guard and a heater, with every process real."""

import os
import signal

import pytest

from harness.children import add_fickle, has_ended, heard, keeper_and_worker, make_ready, trick
from harness.rig import Rig, wait_until

HEAT = {"do": "set_temperature", "device": "heater", "celsius": 40}


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    rig = add_fickle(Rig(tmp_path_factory.mktemp("children")))
    try:
        yield rig.start(commission=False)
    finally:
        rig.close()


@pytest.fixture
def rig(shared):
    if shared.daemon.poll() is not None:
        shared.start_daemon()
    shared.observer.call("station.stop", reason="the next test")
    make_ready(shared)
    return shared


def begin(rig, name):
    record = rig.coordinator.submit(trick(name))
    wait_until(lambda: heard(rig.directory)[-1] == name)
    return record["id"]


def ending_of(rig, action):
    return rig.coordinator.call("action.wait", id=action)["status"]


def goes_safe(rig):
    wait_until(lambda: heard(rig.directory)[-1] == "off", 60)


@pytest.mark.parametrize("name", ["holds_the_gil", "waits_for_ever", "floods"])
def test_a_child_that_hangs_or_floods_trips_no_guard_and_holds_up_no_stop(rig, name):
    rig.coordinator.do(HEAT)
    action, polls = begin(rig, name), rig.state()["devices"]["heater"]["polls"]
    wait_until(lambda: rig.state()["devices"]["heater"]["polls"] > polls + 4)
    assert (rig.state()["mode"], rig.state()["guard"]["status"]) == ("busy", "armed")

    # Frozen, the child can play no part in the stop.
    keeper, _ = keeper_and_worker(rig)
    os.killpg(keeper, signal.SIGSTOP)
    try:
        assert rig.observer.call("station.stop", reason="now")["cause"] == "now"
        wait_until(lambda: not rig.truth()["power"] and not rig.truth()["heater_on"])
        assert ending_of(rig, action) == "unknown"
        assert rig.state()["devices"]["fickle"]["halt_problem"]
    finally:
        os.killpg(keeper, signal.SIGCONT)
    goes_safe(rig)


@pytest.mark.parametrize("victim", [0, 1], ids=["keeper", "worker"])
def test_what_a_killed_child_was_doing_is_never_called_done(rig, victim):
    action, processes = begin(rig, "waits_for_ever"), keeper_and_worker(rig)
    os.kill(processes[victim], signal.SIGKILL)
    assert ending_of(rig, action) == "unknown"
    assert rig.state()["stopped_by"] == "station"
    goes_safe(rig)
    wait_until(lambda: all(map(has_ended, processes)))
    make_ready(rig)
    rig.coordinator.do(trick("works"))


def test_a_child_that_is_killed_while_its_device_is_on_stops_the_station(rig):
    rig.coordinator.do(trick("works"))
    os.kill(keeper_and_worker(rig)[1], signal.SIGKILL)
    assert "fickle was lost while it was on" in wait_until(lambda: rig.state()["cause"])
    goes_safe(rig)


def test_a_child_that_prints_without_end_still_works_and_fills_no_log(rig):
    logged = len(rig.log())
    rig.coordinator.do(trick("chatters"), trick("works"), HEAT)
    assert rig.state()["guard"]["status"] == "armed"
    assert rig.coordinator.run(trick("crashes"))["status"] == "unknown"
    wait_until(lambda: "child ended" in rig.log()[logged:] and "noisenoise" in rig.log()[logged:])
    assert len(rig.log()) - logged < 20_000


@pytest.mark.parametrize("name", ["works", "holds_the_gil"])
def test_when_the_daemon_is_killed_the_child_makes_its_device_safe_and_ends(rig, name):
    processes = keeper_and_worker(rig)
    begin(rig, name)
    rig.end_daemon(signal.SIGKILL)
    goes_safe(rig)
    wait_until(lambda: all(map(has_ended, processes)))
    assert '"made_safe": true' in rig.log().splitlines()[-1]
