"""Calibration, sensor, setpoint, approval and lockout rules, at their limits and just past."""

from dataclasses import replace
from math import inf, nan

import pytest

from interlocks.circumstances import Circumstances
from interlocks.rules.sensor import SensorCheck
from protocol import events
from protocol.operations import (
    Arm,
    Assess,
    AwaitReading,
    Grant,
    Home,
    Pause,
    Sense,
    SetControl,
)
from protocol.records import Violation
from tests.interlocks.bench import HOME, Bench, box, by_hand, figures, names, reading, rule, travel

MOVE, LOOK = travel(200, 200, 150), Sense("reader", "light", "a")
BAY = box((140, 160), (40, 60), (0, 100))


def heat(celsius, lease_s=60):
    return SetControl("heater", "celsius", celsius, lease_s)


def fumes(**keys):
    return Bench(rule("sensor", sensor="io.fumes", **keys))


def test_a_calibration_holds_to_its_age():
    bench = Bench(rule("calibration", devices="pump", max_age_h=2))
    bench.now_s = 100
    bench.calibrate("pump")
    bench.now_s = 7300
    assert bench.check(*bench.dose("water", "a", 10)) == []
    bench.now_s = 7301
    found = bench.check(*bench.dose("water", "a", 10))
    assert figures(found) == [("rule", 7201 / 3600, 2)]
    assert found[0].remedy.startswith("Ask a technician to calibrate pump")
    assert bench.interlock.calibration_lapses("pump", bench.ledger, 7301) == found
    assert bench.interlock.calibration_lapses("needle", bench.ledger, 7301) == []


def test_a_calibration_holds_for_its_uses_and_a_doubtful_dose_is_one():
    bench = Bench(rule("calibration", devices="pump", max_uses=3, coordinator_may_calibrate=True))
    dose = bench.dose("water", "a", 10)
    bench.do(*dose).interrupt(*dose).initialise()
    bench.do(*bench.strokes("bottle-water", "waste", 10, calibrated=False))
    assert bench.check(*dose) == []
    found = bench.check(*dose, *dose)
    assert figures(found) == [("rule", 4, 3)]
    assert found[0].remedy.startswith('Submit {"do": "calibrate", "device": "pump"}')


def test_a_readers_measurements_are_its_uses_but_its_calibration_is_not_held_back():
    bench = Bench(rule("calibration", devices="reader", max_uses=1))
    assert bench.do(Sense("reader", "dark")).judge(LOOK) == []
    assert figures(bench.do(LOOK).judge(LOOK)) == [("rule", 2, 1)]
    assert bench.judge(LOOK, is_calibrating=True) == []
    assert bench.judge(Sense("reader", "dark")) == []


def test_a_clock_that_went_back_voids_only_an_age():
    for keys, refused in (({"max_age_h": 100}, ["rule"]), ({"max_uses": 100}, [])):
        bench = Bench(rule("calibration", devices="reader", **keys))
        bench.note(events.Started("", clock_behind=False))
        assert bench.judge(LOOK) == []
        bench.note(events.Started("", clock_behind=True))
        assert names(bench.judge(LOOK)) == refused


@pytest.mark.parametrize("ruled", [True, False])
@pytest.mark.parametrize("problem", ["it has never been calibrated", "it leaks", "it drifted"])
def test_a_missing_failed_or_drifted_calibration_never_counts(ruled, problem):
    bench = Bench(rule("calibration", devices="pump" if ruled else "reader"))
    if "never" in problem:
        del bench.ledger.metrology.calibrations["pump"]
    elif "leaks" in problem:
        bench.calibrate("pump", problem)
    else:
        bench.note(events.DriftFound("pump", problem, {}, [], []))
    dose = bench.dose("water", "a", 10)
    (found,) = bench.check(*dose)
    assert (found.rule, found.kind) == ("rule" if ruled else "station:calibration", "calibration")
    assert found.message == f"pump needs calibration: {problem}."
    assert bench.interlock.calibration_lapses("pump", bench.ledger, 0) == [found]
    trial = bench.strokes("bottle-water", "cup", 10, calibrated=False)
    assert bench.check(*trial, grant=Grant.SERVICE) == []
    assert bench.check(Assess("pump"), *dose) == []
    assert bench.check(Assess("pump", check_only=True), *dose) == [found]


def test_a_check_weighing_falls_due_by_uses_or_by_hours():
    bench = Bench(rule("calibration", devices="pump", check_every_uses=2, check_every_h=3))
    (check,) = bench.interlock.book.on_calibration["pump"]

    def is_due(now_s):
        return check.weighing_is_due(bench.ledger.metrology.calibrations["pump"], now_s)

    bench.do(*bench.dose("water", "a", 10))
    assert (is_due(10_800), is_due(10_801)) == (False, True)
    bench.do(*bench.dose("water", "a", 10))
    assert is_due(0)
    bench.now_s = 500
    bench.note(events.CheckPassed("pump", {}))
    assert (is_due(11_300), is_due(11_301)) == (False, True)


@pytest.mark.parametrize(
    ("state", "refusal", "words"),
    [
        (reading(10, age_s=3, rate_per_s=2), None, ""),
        (reading(20, "stale", rate_per_s=-2), None, ""),
        (reading(9.999, rate_per_s=0), (9.999, 10), "reads 9.999 ppm"),
        (reading(20.001, rate_per_s=0), (20.001, 20), "reads 20.001 ppm"),
        (reading(15, age_s=3.001, rate_per_s=0), (3.001, 3), "old"),
        (reading(15, rate_per_s=2.001), (2.001, 2), "io.fumes"),
        (reading(15, rate_per_s=-2.001), (2.001, 2), "io.fumes"),
        (reading(15), (None, None), "not yet known"),
        (reading(15, rate_per_s=nan), (None, None), "not yet known"),
        (reading(15, "uncertain", rate_per_s=0), (None, None), "is uncertain"),
        (reading(15, "bad", rate_per_s=0), (None, None), "is bad"),
        (reading(None, rate_per_s=0), (None, None), "reading is"),
        (reading(nan, rate_per_s=0), (None, None), "not a number"),
        (reading(inf, rate_per_s=0), (None, None), "not a number"),
        (reading(15, age_s=None), (None, None), "no reading"),
        ({}, (None, None), "no reading"),
    ],
)
def test_work_needs_a_good_fresh_reading_in_range(state, refusal, words):
    bench = fumes(min=10, max=20, max_rate_per_s=2)
    assert bench.judge(MOVE, sensors=reading(15, rate_per_s=0)) == []
    for _ in range(2):
        found = bench.judge(MOVE, sensors=state)
        assert figures(found) == ([("rule", *refusal)] if refusal else [])
        assert all(words in each.message for each in found)


@pytest.mark.parametrize(
    ("scope", "held_back"),
    [
        ({}, "move draw heat hand"),
        ({"devices": ["reader", "heater"]}, "heat look"),
        ({"vessels": ["a", "bottle-water"]}, "draw hand"),
        ({"vessels": "b"}, ""),
        ({"box_mm": box((190, 210), (190, 210), (0, 200))}, "move"),
        ({"box_mm": BAY}, ""),
    ],
)
def test_a_sensor_rule_holds_back_the_work_that_it_names(scope, held_back):
    bench = fumes(max=20, **scope)
    work = {
        "move": MOVE,
        "draw": bench.dose("water", "a", 10)[0],
        "heat": heat(40),
        "hand": by_hand("a", water=5),
        "look": LOOK,
        "off": heat(None),
        "pause": Pause(1),
    }
    refused = [name for name, each in work.items() if bench.judge(each, sensors=reading(21))]
    assert refused == held_back.split()


def test_the_head_may_leave_a_box_that_a_reading_has_closed():
    bench = fumes(max=20, box_mm=BAY).at(150, 50, 80)
    assert bench.judge(travel(150, 50, 120), sensors=reading(21)) == []
    assert names(bench.judge(travel(150, 50, 90), sensors=reading(21))) == ["rule"]
    assert names(bench.at(50, 50, 80).judge(travel(250, 50, 80), sensors=reading(21))) == ["rule"]


def test_a_stopping_rule_watches_always_or_while_its_devices_work():
    def watched(bench, ppm=21):
        return figures(bench.interlock.watch(bench.ledger, Circumstances(0, reading(ppm))))

    assert watched(fumes(max=20)) == []
    assert watched(fumes(max=20, then="stop"), 20) == []
    assert watched(fumes(max=20, then="stop")) == [("rule", 21, 20)]
    bench = fumes(max=20, then="stop", devices=["heater", "gantry"])
    assert watched(bench) == []
    assert watched(bench.do(heat(40))) == [("rule", 21, 20)]
    assert watched(bench.do(heat(None))) == []
    bench.note(events.Began("action", 0, MOVE, ()))
    assert watched(bench) == [("rule", 21, 20)]


def test_the_guard_is_armed_only_while_no_stopping_rule_is_broken():
    bench = fumes(max=20, then="stop")
    bench.note(events.Stopped("fumes", "station"))
    assert names(bench.judge(Arm("guard"), sensors=reading(21))) == ["rule"]
    assert bench.judge(Arm("guard"), sensors=reading(20)) == []


def test_a_rehearsal_takes_an_awaited_reading_as_reached():
    bench, now = fumes(min=15, max=15), reading(50)
    assert bench.check(AwaitReading("io", "fumes", 10, 20, 60), MOVE, sensors=now) == []
    assert now == reading(50)


@pytest.mark.parametrize(
    ("setting", "refusal"),
    [
        (heat(30), None),
        (heat(60, 600), None),
        (heat(None, 9999), None),
        (heat(29.9), (29.9, 30)),
        (heat(60.1), (60.1, 60)),
        (heat(40, 600.001), (600.001, 600)),
    ],
)
def test_a_setpoint_and_its_lease_have_limits(setting, refusal):
    bench = Bench(rule("setpoint", devices="heater", min=30, max=60, max_lease_s=600))
    assert figures(bench.judge(setting)) == ([("rule", *refusal)] if refusal else [])


def test_a_control_is_set_only_while_the_head_is_known_to_be_away():
    bench = Bench(rule("setpoint", devices="shaker", control="rpm", head_outside_mm=BAY))
    shake = SetControl("shaker", "rpm", 500, 60)
    assert bench.at(150, 50, 100.001).judge(shake) == []
    assert names(bench.at(150, 50, 100).judge(shake)) == ["rule"]
    assert names(bench.at().judge(shake)) == ["rule"]
    assert bench.judge(SetControl("shaker", "tilt", 1, 60)) == []
    assert bench.judge(SetControl("shaker", "rpm", None)) == []


def test_approval_goes_by_what_a_vessel_would_hold():
    bench = Bench(rule("approval", reagent="acid", above_ul=50)).fill("a", water=100, vinegar=20)
    bench.interrupt(by_hand("a", hcl=10))
    assert bench.check(by_hand("a", hcl=20)) == []
    (found,) = bench.check(by_hand("a", hcl=20.001))
    assert found.message == "Bringing a to 50.001 µL of acid needs a safety officer's approval."
    assert bench.check(by_hand("a", hcl=99), approved={"rule"}) == []
    assert names(bench.check(by_hand("a", hcl=99), approved={"other"})) == ["rule"]
    assert bench.check(by_hand("waste", hcl=99)) == []
    assert bench.fill("a", hcl=99).check(by_hand("a", water=1)) == []


def test_approval_of_anything_in_some_vessels():
    bench = Bench(rule("approval", vessels="waste"))
    assert names(bench.check(by_hand("waste", water=0.001))) == ["rule"]
    assert bench.check(by_hand("a", water=1)) == []


def test_approval_of_a_control():
    bench = Bench(rule("approval", devices="heater", above=60))
    assert [names(bench.judge(heat(c))) for c in (60, 60.1, None)] == [[], ["rule"], []]
    bench = Bench(rule("approval", devices="shaker", control="rpm"))
    assert names(bench.judge(SetControl("shaker", "rpm", 1, 60))) == ["rule"]
    assert bench.judge(SetControl("shaker", "tilt", 1, 60)) == []


def test_approval_of_a_kind_of_step():
    bench = Bench(rule("approval", steps=["manual", "move"]))
    assert names(bench.judge(by_hand(None), step_kind="manual")) == ["rule"]
    assert names(bench.judge(MOVE, step_kind="move")) == ["rule"]
    assert bench.judge(MOVE, step_kind="dispense") == []


def test_an_approval_overrides_no_other_rule():
    bench = Bench(rule("approval", vessels="a"), rule("volume", "fill", vessels="a", max_ul=5))
    assert names(bench.check(by_hand("a", water=6), approved={"rule", "fill"})) == ["fill"]


def refusal(*kinds, client="planner"):
    violations = [Violation("rule", kind, "", "") for kind in kinds]
    return events.Submitted("id", "refused", [], [], client, "coordinator", "", violations)


def test_a_lockout_suspends_by_a_clients_own_refusals_within_the_window():
    bench = Bench(rule("lockout", refusals=3, window_h=2))
    (check,) = bench.interlock.book.checks
    bench.note(refusal("volume"), refusal("stopped", "zone"), refusal("zone", client="other"))
    bench.note(
        *map(refusal, ["stopped", "position", "device", "queue", "lockout", "run", "journal"])
    )
    assert not check.suspends("planner", bench.ledger, 0)
    bench.now_s = 50
    bench.note(refusal("range"))
    assert check.suspends("planner", bench.ledger, 7200)
    assert not check.suspends("planner", bench.ledger, 7200.001)
    bench.note(events.Suspended("planner", "rule"))
    assert bench.ledger.governance.suspended == {"planner": "rule"}
    bench.note(events.Reinstated("planner", "", "officer"))
    assert (bench.ledger.governance.suspended, bench.ledger.governance.refusals_s) == (
        {},
        {"other": (0,)},
    )


def test_refusals_are_remembered_up_to_the_largest_lockout():
    bench, event = Bench(), refusal("zone")
    for bench.now_s in range(1005):
        bench.note(event)
    assert bench.ledger.governance.refusals_s["planner"] == tuple(range(5, 1005))


def test_a_client_that_was_never_refused_has_earned_nothing():
    bench = Bench(rule("lockout", refusals=1, window_h=2))
    assert not bench.interlock.book.checks[0].suspends("planner", bench.ledger, 0)


def test_a_sensor_rule_on_vessels_lets_work_go_on_while_it_holds():
    assert fumes(max=20, vessels="a").judge(by_hand("a", water=5), sensors=reading(20)) == []


def test_a_sensor_rule_on_a_box_judges_only_travel_from_a_known_place():
    bench = fumes(max=20, box_mm=BAY)
    assert bench.judge(Home("gantry", HOME), sensors=reading(21), grant=Grant.SERVICE) == []
    assert names(bench.at().judge(MOVE, sensors=reading(21))) == ["station:position"]


def test_a_rehearsal_judges_one_good_reading_once(monkeypatch):
    bench, judged = fumes(max=20), []
    monkeypatch.setattr(SensorCheck, "_judge", lambda _, state: judged.append(state))
    assert bench.check(MOVE, MOVE, sensors=reading(5)) == []
    assert len(judged) == 1


def test_a_sensor_rule_says_when_the_surroundings_hold_work_back():
    unmet = fumes(max=20, vessels="a").interlock.unmet
    assert unmet(Circumstances(0, reading(20))) == []
    assert [(each.value, each.limit) for each in unmet(Circumstances(0, reading(21)))] == [(21, 20)]
    too_cold = Bench(rule("sensor", sensor="heater.temperature", min=40))
    assert too_cold.interlock.unmet(Circumstances(0)) == []


def test_the_last_refusals_are_named_up_to_a_suspension():
    bench = Bench()
    for number in range(12):
        bench.note(replace(refusal("zone"), id=str(number)))
    bench.note(events.Suspended("planner", "rule"), refusal("zone", "lockout"))
    assert bench.ledger.governance.last_refused == {"planner": tuple(map(str, range(2, 12)))}
    bench.note(events.Reinstated("planner", "", "officer"))
    assert bench.ledger.governance.last_refused == {}
