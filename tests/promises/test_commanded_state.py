"""A reading taken before a command says nothing of the state after it."""

import pytest

from harness.rig import dispense, move, rule, rules_of
from harness.virtual import VirtualStation

BOX = "{ x = [70, 150], y = [5, 72], z = [0, 80] }"
SHAKER = rule(
    "not-while-shaking", "sensor", 'sensor = "hotplate.rpm"', "max = 0", f"box_mm = {BOX}"
) + rule(
    "not-under-the-head",
    "setpoint",
    'devices = "hotplate"',
    'control = "rpm"',
    f"head_outside_mm = {BOX}",
)
INTO_THE_BOX = (move(100, 40, 120), move(100, 40, 70))


def stir(rpm):
    return {"do": "stir", "device": "hotplate", "rpm": rpm}


@pytest.fixture(scope="module")
def commissioned():
    with VirtualStation("sequence") as station:
        yield station.start()


@pytest.fixture
def station(commissioned):
    with commissioned.copy() as station:
        station.coordinator.do(move(200, 100, 120))
        yield station


def test_the_head_may_not_follow_a_stir_into_the_box(station):
    station.add_rules(SHAKER)
    before = station.truth()["actuations"]
    record = station.coordinator.run(stir(500), *INTO_THE_BOX)
    assert (record["status"], rules_of(record)) == ("refused", ["not-while-shaking"])
    assert station.truth()["actuations"] == before


def test_nor_from_a_later_action_that_is_queued_behind_it(station):
    station.add_rules(SHAKER)
    station.coordinator.submit({"do": "wait", "seconds": 5}, stir(500))
    assert station.coordinator.run(*INTO_THE_BOX)["status"] == "refused"


def test_the_safe_order_is_one_action_and_waits_for_a_fresh_reading(station):
    station.add_rules(SHAKER)
    station.coordinator.do(stir(500))
    station.wait_until(lambda: station.state()["sensors"]["hotplate.rpm"]["value"] == 500)
    record = station.coordinator.submit(stir(0), *INTO_THE_BOX)
    assert record["status"] == "queued"
    while station.truth()["gantry_mm"][2] > 119:
        still = station.state()["sensors"]["hotplate.rpm"]["value"] == 0
        station.sleep(0.001)
    assert still
    assert station.coordinator.call("action.wait", id=record["id"])["status"] == "done"


def test_a_shaker_that_falls_silent_is_not_taken_to_have_stopped(station):
    station.add_rules(SHAKER)
    station.coordinator.do(stir(500))
    station.sleep(5)
    record = station.coordinator.submit(stir(0), {"do": "wait", "seconds": 0.001}, *INTO_THE_BOX)
    station.wait_until(lambda: not station.state()["devices"]["hotplate"]["settings"])
    station.fault("silent", "hotplate")
    record = station.coordinator.call("action.wait", id=record["id"])
    reading = station.state()["sensors"]["hotplate.rpm"]["value"]
    assert (record["status"] == "done") == (reading == 0)


def test_work_that_needs_stirring_may_not_follow_its_end(station):
    stirred = ('sensor = "hotplate.rpm"', "min = 100", 'vessels = "vial-*"')
    station.add_rules(rule("stirred", "sensor", *stirred))
    solvent = dispense("solvent", "vial-1", 500)
    station.coordinator.do(stir(300), solvent)
    assert rules_of(station.coordinator.run(stir(0), solvent)) == ["stirred"]


def test_work_that_needs_a_cool_plate_may_not_follow_a_hot_setpoint(station):
    cool = ('sensor = "hotplate.temperature"', "max = 30", 'vessels = "vial-*"')
    station.add_rules(rule("cool", "sensor", *cool))
    heat = {"do": "set_temperature", "device": "hotplate", "celsius": 55}
    assert rules_of(station.coordinator.run(heat, dispense("solvent", "vial-1", 500))) == ["cool"]


def test_each_dose_waits_for_the_probe_in_its_vessel():
    with VirtualStation("ph") as station:
        station.start().coordinator.do(dispense("sample", "beaker", 20_000))
        probe = ('sensor = "probe.ph"', "min = 3.5", "max_age_s = 9", 'vessels = "beaker"')
        station.sleep(60)
        station.apply_rules(rule("not-sour", "sensor", *probe))
        record = station.coordinator.run(*[dispense("acid", "beaker", 900)] * 5)
        assert (record["status"], rules_of(record)) == ("failed", ["not-sour"])
        assert record["steps_done"] < 5
