"""A lease ends its own control and says so, and `max_lease_s` holds however time is split."""

import asyncio

import pytest

from harness.rig import rule, rules_of, wait_until
from harness.virtual import VirtualStation

LIMIT = rule("brief", "setpoint", 'devices = "hotplate"', 'control = "celsius"', "max_lease_s = 2")
ROOMY = LIMIT.replace("max_lease_s = 2", "max_lease_s = 600")


def heat(lease_s):
    return {"do": "set_temperature", "device": "hotplate", "celsius": 25, "lease_s": lease_s}


def stir(lease_s):
    return {"do": "stir", "device": "hotplate", "rpm": 200, "lease_s": lease_s}


def wait(seconds):
    return {"do": "wait", "seconds": seconds}


OFF = {"do": "set", "device": "hotplate", "control": "celsius", "value": None}
BY_HAND = {"do": "manual", "instruction": "Look at it."}


@pytest.fixture(scope="module")
def commissioned():
    with VirtualStation("sequence") as station:
        station.start().apply_rules(LIMIT)
        yield station


@pytest.fixture
def station(commissioned):
    with commissioned.copy() as station:
        yield station


def settings(station):
    return station.state()["devices"]["hotplate"]["settings"]


def warned(told):
    return [(each["kind"], each["control"], each["step"]) for each in told["warnings"]]


def test_a_lease_that_runs_out_in_mid_action_is_foretold_and_recorded(station):
    steps = [heat(0.3), wait(1.5)]
    check = station.coordinator.check(*steps)
    assert check["allowed"] and warned(check) == [("lease", "celsius", 1)]
    record = station.coordinator.do(*steps)
    assert warned(record) == [("lease", "celsius", 1)] and "ran out" in record["detail"]
    assert station.observer.call("action.get", id=record["id"]) == record
    assert not station.truth()["heater_on"]


def test_an_earlier_actions_lease_is_foretold_too_and_one_that_lasts_is_not(station):
    station.apply_rules(ROOMY)
    record = station.coordinator.do(heat(300), wait(0.1))
    assert (record["warnings"], record["detail"]) == ([], None)
    assert warned(station.coordinator.check(wait(100))) == []
    assert warned(station.coordinator.check(wait(100), wait(250))) == [("lease", "celsius", 1)]
    assert warned(station.coordinator.check(wait(100), OFF, wait(250))) == []


@pytest.mark.parametrize(
    ("steps", "left"), [([heat(60), stir(0.3)], "celsius"), ([stir(60), heat(0.3)], "rpm")]
)
def test_a_lease_ends_only_its_own_control(station, steps, left):
    station.apply_rules(ROOMY)
    station.coordinator.do(*steps)
    station.wait_until(lambda: len(settings(station)) < 2)
    assert list(settings(station)) == [left]
    truth = station.truth()
    assert truth["heater_on"] == (left == "celsius")
    assert bool(truth["devices"]["hotplate"]["rpm"]) == (left == "rpm")


@pytest.mark.parametrize(
    "steps",
    [
        [heat(2), wait(1.5)] * 500,
        [heat(1), wait(1.1)] * 3,
        [heat(1.5), wait(1), OFF, heat(1.5)],
        [heat(2), BY_HAND, heat(2)],
        [heat(2), {"do": "wait_temperature", "device": "hotplate", "celsius": 25}, heat(2)],
    ],
    ids=["renewed", "lapsing", "switched off", "by hand", "warming"],
)
def test_time_on_cannot_be_split_over_steps(station, steps):
    assert rules_of(station.coordinator.check(*steps)) == ["brief"]
    record = station.coordinator.submit(*steps)
    assert (record["status"], rules_of(record)) == ("refused", ["brief"])


def test_time_on_cannot_be_split_over_queued_actions(station):
    station.coordinator.submit(wait(60))
    assert station.coordinator.submit(heat(2), wait(1.5))["status"] == "queued"
    refused = station.coordinator.submit(heat(2), wait(1.5))
    assert (rules_of(refused), refused["violations"][0]["value"]) == (["brief"], 3.5)
    assert station.coordinator.submit(heat(0.5))["status"] == "queued"


def test_the_whole_limit_may_be_used_and_each_new_request_starts_it_afresh(station):
    assert station.coordinator.check(wait(60), heat(1), wait(0.5), heat(1.5))["allowed"]
    station.apply_rules(LIMIT.replace("max_lease_s = 2", "max_lease_s = 3"))
    for _ in range(4):
        assert station.coordinator.do(heat(3), wait(1))["warnings"] == []
    assert station.truth()["heater_on"]


def test_the_limit_holds_in_truth_when_work_takes_longer_than_planned(new_rig):
    rig = new_rig(example="sequence", speed=1000).start(commission=False)
    wait_until(lambda: not rig.technician.call("station.reset", reason="")["violations"])
    rig.apply_rules(LIMIT.replace("max_lease_s = 2", "max_lease_s = 0.5"))
    record = rig.coordinator.run(*[heat(0.5)] * 1000)
    assert (record["status"], rules_of(record)) == ("failed", ["brief"])
    wait_until(lambda: not rig.truth()["heater_on"])


def test_a_limit_that_is_tightened_ends_a_lease_that_is_already_running(station):
    station.apply_rules(ROOMY)
    station.coordinator.do(heat(600))
    station.apply_rules(LIMIT)
    station.wait_until(lambda: not station.truth()["heater_on"], 10)


def with_slow_heating(seconds):
    async def slowly(device, perform, permit):
        if getattr(permit.operation, "control", None) == "celsius":
            await asyncio.sleep(seconds)
        return await perform(permit)

    station = VirtualStation("sequence")
    station.around_operations = slowly
    station.start().apply_rules(ROOMY)
    return station


def test_a_slow_command_for_one_control_does_not_keep_another_on():
    with with_slow_heating(5) as station:
        record = station.coordinator.submit(stir(0.3), heat(60))
        station.sleep(0.7)
        assert station.truth()["devices"]["hotplate"]["rpm"] == 0
        assert station.coordinator.call("action.wait", id=record["id"])["status"] == "done"
        station.sleep(0.2)
        assert list(settings(station)) == ["celsius"]


def test_a_device_that_stays_busy_long_after_a_lease_has_ended_stops_the_station():
    with with_slow_heating(60) as station:
        station.coordinator.submit(stir(0.3), heat(600))
        station.sleep(11)
        assert "did not switch off when its lease ended" in station.state()["cause"]
