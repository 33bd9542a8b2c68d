"""Permits, stops, and failing closed."""

import pytest

from interlocks.circumstances import Circumstances
from interlocks.decide import at_step
from interlocks.rules.zone import ZoneCheck
from protocol import events
from protocol.operations import Assess, AwaitReading, SetControl
from protocol.permit import PermitError
from protocol.records import Violation
from tests.interlocks.bench import Bench, box, by_hand, names, reading, rule, travel

MOVE = travel(200, 200, 150)
FAR = box((0, 5), (0, 5), (0, 5))


def test_a_permit_is_for_one_operation_of_one_device_once():
    bench = Bench()
    permit, other = bench.decide(MOVE).permit, bench.decide(MOVE).permit
    assert permit.operation is MOVE
    permit.check("gantry")
    with pytest.raises(PermitError, match="for gantry, not pump"):
        permit.check("pump")
    permit.spend()
    with pytest.raises(PermitError, match=r"^the permit is spent or revoked$"):
        permit.check("gantry")
    other.check("gantry")


def test_revoking_reaches_every_permit_and_none_comes_back():
    bench = Bench()
    permits = [bench.decide(MOVE).permit for _ in range(3)]
    bench.permits.revoke_all()
    bench.decide(MOVE).permit.check("gantry")
    for permit in permits:
        with pytest.raises(PermitError, match="spent or revoked"):
            permit.check("gantry")


def test_a_stopped_station_only_switches_things_off_until_a_reset():
    bench, on = Bench(), SetControl("heater", "celsius", 40, 60)
    bench.note(events.Stopped("the door", "station"), events.Stopped("later", "someone"))
    for operation in (on, MOVE, by_hand("a", water=1)):
        (found,) = bench.judge(operation)
        assert (found.rule, found.message) == (
            "station:stopped",
            "The station is stopped: the door",
        )
    assert bench.judge(SetControl("heater", "celsius", None)) == []
    bench.note(events.Reset("", "technician"))
    assert bench.judge(on) == []
    assert names(bench.judge(MOVE)) == ["station:position"]
    assert names(bench.judge(bench.dose("water", "a", 5)[0])) == ["station:position"]


def test_deciding_changes_nothing_and_gives_the_flows():
    bench = Bench()
    before, draw = bench.ledger.copy(), bench.dose("water", "a", 100)[0]
    (flow,) = bench.decide(draw).flows
    assert (flow.source, flow.target) == ("bottle-water", "pump:syringe")
    assert flow.amount == (100_000, 100_000, 1100)
    assert bench.ledger == before


def test_an_offline_device_is_given_no_work():
    (found,) = Bench().judge(MOVE, offline={"gantry": "it is silent"})
    assert (found.kind, found.message) == ("device", "gantry is not available: it is silent")
    assert Bench().judge(MOVE, offline={"pump": "it is silent"}) == []


@pytest.mark.parametrize("hook", ["operation", "change", "step", "measurement", "watch"])
def test_a_rule_that_raises_refuses(hook, monkeypatch):
    monkeypatch.setattr(ZoneCheck, hook, lambda *_: 1 / 0)
    monkeypatch.setattr(ZoneCheck, "vessels", {"a"})
    bench = Bench(rule("zone", box_mm=FAR))
    step = bench.interlock.rehearse([MOVE, by_hand("a", water=1)], bench.ledger, Circumstances(0))
    (found,) = [
        *step.violations[:1],
        *bench.interlock.judge_measurement("a", {}),
        *bench.interlock.watch(bench.ledger, Circumstances(0)),
    ]
    assert (found.rule, found.kind) == ("rule", "zone")
    assert "could not be judged: ZeroDivisionError" in found.message
    assert found.remedy == "Tell the safety officer."


def test_every_broken_rule_is_named():
    bench = Bench(*(rule("volume", name, vessels="a", max_ul=5) for name in ("one", "two")))
    assert names(bench.judge(by_hand("a", water=501))) == ["one", "two", "station:capacity"]


def test_a_step_reports_the_first_violation_of_each_rule():
    found = [Violation(name, "", text, "") for name, text in ("a1", "b2", "a3")]
    assert [(v.rule, v.message, v.step) for v in at_step(found, 7)] == [
        ("a", "1", 7),
        ("b", "2", 7),
    ]


def test_queued_work_is_projected_as_it_was_rehearsed():
    bench = Bench()
    bench.calibrate("pump", "it leaks")
    operations = [Assess("pump"), MOVE, *bench.dose("hcl", "a", 20), by_hand("a", water=5)]
    rehearsed, projected = bench.ledger.copy(), bench.ledger.copy()
    step = bench.interlock.rehearse(operations, rehearsed, Circumstances(9))
    bench.interlock.project(operations, projected, 9, None)
    assert projected == rehearsed != bench.ledger
    assert projected.metrology.calibrations["pump"][:5] == ({}, 9, 9, None, 1)
    assert step.operations == operations
    change = step.changes["a"]
    assert (change.before.total.high, change.after.total.high) == (0, 25_000)
    assert (change.adds, change.moved_nl) == (True, 25_000)


def test_a_step_that_draws_from_a_vessel_and_adds_to_it_is_one_that_adds():
    bench = Bench().fill("tube", water=500).at(50, 100, 4)
    draw, push = bench.strokes("tube", "tube", 100, "needle")
    for operations, whole in (([draw], (False, 100_000)), ([draw, push], (True, 200_000))):
        change = bench.interlock.rehearse(
            operations, bench.ledger.copy(), Circumstances(0)
        ).changes["tube"]
        assert (change.adds, change.moved_nl) == whole


def test_a_rehearsal_takes_an_awaited_reading_to_be_good_fresh_and_steady():
    bench, given = Bench(), Circumstances(0)
    bench.interlock.rehearse([AwaitReading("io", "fumes", 10, 20, 60)], bench.ledger, given)
    assert given.sensors == reading(15, "good", age_s=0, rate_per_s=0)


def test_the_rule_book_keeps_its_rules_as_written():
    (kept,) = Bench(rule("zone", "post", box_mm=FAR)).interlock.book.rules
    assert (kept.name, kept.kind) == ("post", "zone")


def test_the_rule_book_knows_which_sensors_its_rules_read():
    bench = Bench(rule("sensor", sensor="io.fumes"), rule("zone", "post", box_mm=FAR))
    assert bench.interlock.book.sensors == {"io.fumes"}


def test_an_operation_waits_for_one_in_flight_that_could_forbid_it():
    away = {
        "devices": "shaker",
        "control": "rpm",
        "head_outside_mm": box((0, 50), (0, 50), (0, 200)),
    }
    bench = Bench({"name": "away", "kind": "setpoint", **away})
    stir = SetControl("shaker", "rpm", 100, 10)
    assert bench.judge(stir) == []
    bench.note(events.Began("other", 0, travel(20, 20, 150), ()))
    decision = bench.decide(stir, action="mine")
    assert (decision.permit, decision.is_early) == (None, True)
