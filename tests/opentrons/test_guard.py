"""The robot cannot halt a move, so the guard cuts its power."""

import pytest

from edge.station import admission
from harness.rig import rule, rules_of
from harness.virtual import VirtualStation
from tests.opentrons.wired import editing, held_ul, recover, robot_of, stop, truth_of, wired


def reset(station):
    return station.technician.call("station.reset", reason="test")


def test_a_stop_cuts_the_power_of_the_robot_and_homing_then_clears_its_tip():
    with wired(guard=True) as station:
        with editing(station, "station.toml") as told:
            told["devices"]["robot"]["link"]["timeout_s"] = 2  # waited out while it has no power
        station.start()
        station.coordinator.do(
            {"do": "set_temperature", "device": "shaker", "celsius": 40},
            {"do": "pick_up_tip", "device": "single"},
            {"do": "aspirate", "device": "single", "from": "reservoir/A1", "volume_ul": 100},
        )
        binned_ul = held_ul(station, "trash")
        stop(station)
        station.wait_until(lambda: not station.truth()["power"])
        assert not truth_of(station, "robot")["up"] and not truth_of(station, "shaker")["running"]
        recover(station)
        assert station.state()["mode"] == "ready"
        assert truth_of(station, "single")["tips"] == [None]
        assert held_ul(station, "trash") == pytest.approx(binned_ul + 100, abs=2)
        assert station.truth()["incidents"] == []


def test_a_robot_that_is_not_behind_the_relay_bars_a_reset():
    with wired(guard=True) as station:
        station.start(commission=False)
        robot = robot_of(station)
        station.world.watchers.remove(robot._on_signal)
        robot._is_up = True
        refusal = reset(station)
        assert rules_of(refusal) == ["station:guard"]
        assert "answers while the guard's relay is open" in refusal["violations"][0]["message"]
        assert station.state()["mode"] == "stopped" and not station.truth()["power"]


def test_what_is_fitted_and_unsupported_is_refused_by_name(monkeypatch):
    monkeypatch.setattr(admission, "WAKING_S", 1)  # this robot will never come online
    with wired(guard=True) as station:
        with editing(station, "bench.toml") as real:
            fitted = real["devices"]["robot"]
            fitted["pipettes"]["multi"]["model"] = "p1000_96"
            fitted["modules"]["cycler"] = {"model": "thermocyclerModuleV2", "slot": "8"}
            fitted["deck_calibration"] = "IDENTITY"
        station.start(commission=False)
        reset(station)
        problem = station.state()["devices"]["robot"]["problem"]
        assert "p1000_96, on its left mount, is not supported" in problem
        assert "thermocyclerModuleV2 is not supported" in problem
        assert "deck calibration is IDENTITY" in problem
        assert "station:device" in rules_of(station.technician.check({"do": "home"}))
        assert truth_of(station, "robot")["actuations"] == 0


@pytest.fixture
def virtual():
    with VirtualStation("opentrons") as station:
        station.start(commission=False)
        yield station


def test_a_rule_on_a_reading_of_the_robot_is_judged_once_it_has_started(virtual):
    def reset_under(limit):
        stop(virtual)
        keys = 'sensor = "shaker.temperature"', f"max = {limit}", 'then = "stop"'
        virtual.add_rules(rule("too-hot", "sensor", *keys))
        virtual.sleep(10)
        return reset(virtual)

    (violation,) = reset_under(10)["violations"]
    assert (violation["rule"], violation["limit"]) == ("too-hot", 10)
    virtual.wait_until(lambda: not virtual.truth()["power"])
    assert reset_under(50)["mode"] == "ready"


def test_a_reset_waits_for_a_robot_that_is_slow_to_start(virtual):
    for name in ("robot", "single", "multi", "shaker"):
        virtual.fault("silent", name)
    resetting = virtual.technician.send("station.reset", reason="test")
    virtual.sleep(100)
    assert virtual.state()["mode"] == "stopped" and virtual.truth()["power"]
    virtual.fault("clear")
    state = virtual.technician.result(resetting)
    assert state["mode"] == "ready" and all(each["online"] for each in state["devices"].values())
