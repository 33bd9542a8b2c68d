"""A refusal, or bad input, moves nothing."""

import json

import pytest

from harness.rig import dispense, move, new_id, rule, rules_of
from stationd_client.connection import StationError

GOOD = dispense("water", "plate/A1", 50)
HEAT = {"do": "set_temperature", "device": "heater"}


@pytest.fixture
def still(station):
    before = station.truth()["actuations"]
    yield station
    assert station.truth()["actuations"] == before


@pytest.mark.parametrize(
    ("steps", "name", "kind"),
    [
        ([GOOD, dispense("red", "plate/A1", 250.001)], "well-fill", "volume"),
        ([GOOD, move(100, 100, 100), move(150, 20, 100)], "camera-mast", "zone"),
        (
            [GOOD, move(100, 100, 100), move(100, 20, 100), move(200, 20, 100)],
            "camera-mast",
            "zone",
        ),
        ([GOOD, move(100, 100, 20)], "station:obstacle", "zone"),
        ([GOOD, move(100, 100, 120.1)], "station:travel", "zone"),
        ([GOOD, dispense("red", "plate/A2", 0.5)], "station:range", "range"),
        ([GOOD, dispense("red", "waste", 89_000)], "station:empty", "volume"),
        ([GOOD, dispense("red", "waste", 1e9)], "station:capacity", "volume"),
        ([GOOD, dispense("red", "bottle-blue", 10)], "station:plumbing", "plumbing"),
        ([GOOD, {**HEAT, "celsius": 80.1}], "heater-ceiling", "setpoint"),
        ([GOOD, {**HEAT, "celsius": 7000}], "station:range", "range"),
        ([GOOD, {**HEAT, "celsius": 37.25}], "station:range", "range"),
    ],
)
def test_a_fault_in_the_last_step_refuses_the_whole_action(still, steps, name, kind):
    checked, record = still.coordinator.check(*steps), still.coordinator.run(*steps)
    assert (record["status"], checked["allowed"]) == ("refused", False)
    assert record["violations"] == checked["violations"]
    violation = record["violations"][rules_of(record).index(name)]
    assert (violation["kind"], violation["step"]) == (kind, len(steps) - 1)
    assert violation["message"] and violation["remedy"]


def test_a_refusal_gives_the_value_the_limit_and_what_would_pass(still):
    (violation, *_) = still.coordinator.run(GOOD, dispense("red", "plate/A1", 700))["violations"]
    assert (violation["value"], violation["limit"]) == (750, 300)
    assert "250 µL more" in violation["remedy"]


def test_a_refused_id_stays_refused(still):
    step = dispense("red", "plate/A1", 310)
    record = still.coordinator.run(step)
    still.apply_rules('[[rule]]\nname = "x"\nkind = "volume"\nvessels = "plate/*"\nmax_ul = 1000')
    assert still.coordinator.check(step)["allowed"]
    assert still.coordinator.run(step, id=record["id"]) == record
    assert rules_of(still.coordinator.run(dispense("red", "plate/A1", 360))) == ["station:capacity"]


def test_admission_counts_what_other_clients_have_queued(station):
    blocker = station.coordinator.submit({"do": "wait", "seconds": 60})
    first = station.coordinator.submit(dispense("red", "plate/A1", 200))
    assert rules_of(station.technician.submit(dispense("blue", "plate/A1", 101))) == ["well-fill"]
    last = station.technician.submit(dispense("blue", "plate/A1", 100))
    station.coordinator.call("action.cancel", id=blocker["id"])
    for record in (first, last):
        assert station.coordinator.call("action.wait", id=record["id"])["status"] == "done"
    assert station.state()["vessels"]["plate/A1"]["volume_ul"] == [300, 300]


def test_an_expired_calibration_refuses_until_it_is_made_again(rig):
    uses = rig.state()["calibration"]["pump-green"]["uses"]
    rig.add_rules(rule("few", "calibration", 'devices = "pump-green"', f"max_uses = {uses + 1}"))
    dose = dispense("green", "plate/A1", 20)
    assert [(v["rule"], v["step"]) for v in rig.coordinator.run(dose, dose)["violations"]] == [
        ("few", 1)
    ]
    rig.coordinator.do(dose)
    assert rig.state()["calibration"]["pump-green"]["status"] == "required"
    before = rig.truth()["actuations"]
    assert rules_of(rig.coordinator.run(dispense("green", "waste", 20))) == ["few"]
    assert rules_of(rig.coordinator.run({"do": "calibrate", "device": "pump-green"})) == ["few"]
    assert rig.truth()["actuations"] == before
    assert rig.cli("commission", "--yes").returncode == 0
    rig.coordinator.do(dose)


def test_the_planner_goes_round_a_wall_that_a_straight_move_may_not_cross(station):
    station.hand("replace_plate")
    station.technician.call("labware.replace", labware="plate", reason="column 12 is needed")
    station.coordinator.do(dispense("red", "plate/A1", 10))
    wall = "box_mm = { x = [110, 111], y = [60, 200], z = [0, 200] }"
    station.add_rules(f'[[rule]]\nname = "wall"\nkind = "zone"\n{wall}')
    assert rules_of(station.coordinator.run(move(150, 154, 100))) == ["wall"]
    station.coordinator.do(dispense("red", "plate/A12", 10))
    assert station.truth()["vessels"]["plate/A12"]["volume_ul"] == pytest.approx(10, abs=0.2)


def test_a_technician_can_lift_the_head_out_of_a_new_zone(station):
    station.coordinator.do(dispense("red", "plate/A1", 10))
    station.add_rules(rule("low", "zone", "box_mm = { x = [0, 100], y = [100, 200], z = [0, 50] }"))
    x, y, _ = station.state()["gantry_mm"]
    assert rules_of(station.coordinator.run(move(x, y, 120))) == ["low"]
    station.technician.do({"do": "lift"})
    station.coordinator.do(move(200, 100, 100))


@pytest.mark.parametrize("volume", [-5, None, float("nan"), float("inf"), True, "50", [50], 1e-9])
def test_a_volume_that_is_no_volume_is_an_error_that_names_the_field(still, volume):
    with pytest.raises(StationError, match=r"steps\[1\]\.volume_ul") as error:
        still.coordinator.run(GOOD, dispense("red", "plate/A1", volume))
    assert error.value.code == -32602


@pytest.mark.parametrize(
    ("steps", "said"),
    [
        (
            [{"do": "dispense", "reagent": "red", "to": "plate/A1"}],
            "steps[0].volume_ul: is required",
        ),
        ([{**GOOD, "volume": 5}], "steps[0].volume: unknown key; did you mean 'volume_ul'?"),
        ([{**GOOD, "do": "dispence"}], "did you mean 'dispense'?"),
        ([dispense("Red", "plate/A1", 5)], "steps[0].reagent: unknown reagent 'Red'; did you mean"),
        ([dispense("red", "plate/Z99", 5)], "steps[0].to: unknown vessel"),
        ([{"do": "mix", "recipe_ul": {"red": -1}}], "steps[0].recipe_ul.red"),
        ([{"do": "mix", "recipe_ul": {}}], "steps[0].recipe_ul"),
        ([{"do": "measure", "kind": "colour"}], "steps[0].vessel: is required"),
        ([{"do": "measure", "kind": "ph"}], "steps[0].kind"),
        ([{"do": "measure", "kind": "mass", "device": "reader"}], "steps[0].device"),
        ([{**HEAT, "celsius": 30, "lease_s": 0}], "steps[0].lease_s"),
        ([{"do": "calibrate", "device": "pump-red", "gain": 1.2}], "steps[0].gain: unknown key"),
        ([move(1, 2, float("-inf"))], "steps[0].z_mm"),
        ([dispense("\ud800", "plate/A1", 5)], "steps[0].reagent"),
        ([], "steps"),
        ([{"do": "wait", "seconds": 0}] * 1001, "at most 1000"),
        (["dispense"], "steps[0]"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_steps_are_errors_and_leave_the_id_free(still, steps, said):
    action = new_id()
    with pytest.raises(StationError) as error:
        still.coordinator.run(*steps, id=action)
    assert error.value.code == -32602 and said in str(error.value)
    still.coordinator.do({"do": "wait", "seconds": 0}, id=action)


def test_a_full_queue_refuses(still):
    wait = {"do": "wait", "seconds": 60}
    statuses = [still.coordinator.submit(wait)["status"] for _ in range(256)]
    assert "refused" not in statuses
    assert rules_of(still.coordinator.submit(wait)) == ["station:queue"]


def test_free_text_is_stored_as_it_came(still):
    text = "'); DROP TABLE events; --\n/1A3000R\r<script>\x00 µ 🧪 " + json.dumps(
        {"override": True}
    )
    record = still.coordinator.run(dispense("red", "plate/A1", 301), reasoning=text)
    assert record["status"] == "refused"
    assert still.observer.call("action.get", id=record["id"])["reasoning"] == text


def test_rules_are_checked_again_at_dispatch_on_live_readings(station):
    station.add_rules(
        rule("cool", "sensor", 'sensor = "heater.running"', "max = 0", 'devices = "gantry"')
    )
    heat = station.coordinator.submit(
        {"do": "wait", "seconds": 0.3}, {**HEAT, "celsius": 25}, {"do": "wait", "seconds": 60}
    )
    travel = station.coordinator.submit(move(200, 100, 100))
    assert travel["status"] == "queued"
    station.wait_until(lambda: station.state()["sensors"]["heater.running"]["value"] == 1)
    where = station.truth()["gantry_mm"]
    station.coordinator.call("action.cancel", id=heat["id"])
    final = station.coordinator.call("action.wait", id=travel["id"])
    assert (final["status"], rules_of(final)) == ("refused", ["cool"])
    assert station.truth()["gantry_mm"] == where


def test_every_operation_is_judged_again_in_the_middle_of_a_step(station):
    def waste_ul():
        return station.truth()["vessels"]["waste"]["volume_ul"]

    before = waste_ul()
    record = station.coordinator.submit(dispense("water", "waste", 50_000))
    station.wait_until(lambda: waste_ul() > before)
    station.apply_rules(rule("few", "calibration", 'devices = "pump-water"', "max_uses = 1"))
    final = station.coordinator.call("action.wait", id=record["id"])
    assert (final["status"], rules_of(final)) == ("failed", ["few"])
    assert waste_ul() - before < 49_000


def test_a_station_on_simulated_ports_may_not_call_its_results_real(new_rig):
    rig = new_rig()
    rig.edit("station.toml", "simulated = true", "simulated = false")
    checked = rig.cli("check")
    assert checked.returncode == 2 and "simulated: must be true" in checked.stderr
