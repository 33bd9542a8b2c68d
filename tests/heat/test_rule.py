"""The temperature rule: its limits, and every order in which heat and contents can meet."""

import pytest

from edge.engine.hindsight import breaches_in
from edge.files.rules_file import parse_rules
from edge.files.toml_file import FileError
from protocol import events
from protocol.operations import Outcome, Pause
from protocol.readings import SensorState
from tests.heat.bench import (
    BOILING,
    COOLING_S,
    OFF_IT,
    ON,
    Bench,
    add,
    heat,
    layout_of,
    off,
    rule,
    transfer,
    wait,
)
from tests.labware.deck import cover, uncover
from tests.pipettes.robot import aspirate, pick_up

SALT = {"do": "manual", "instruction": "Add it.", "to": "plate/A1", "add_mg": {"salt": 5}}


def on_the_heater(*rules):
    return Bench(*rules or [BOILING]).do(ON)


@pytest.mark.parametrize(
    ("keys", "held", "limit"),
    [
        ({"below_boiling_celsius": 10}, ["water"], 90),
        ({"below_boiling_celsius": 10}, ["water", "dye"], 56),
        ({"below_boiling_celsius": 10}, ["water", "acid"], 26),
        ({"below_boiling_celsius": 10, "solids_celsius": 70}, ["acid"], 26),
        ({"below_boiling_celsius": 10, "below_flash_celsius": 5}, ["dye"], 45),
        ({"below_boiling_celsius": 10, "below_flash_celsius": 5}, ["water"], 90),
        ({"below_flash_celsius": 5}, ["spirit"], 26),
        ({"below_flash_celsius": 5}, ["acid"], 26),
        ({"ceilings_celsius": {"hypochlorite": 40, "bleach": 60}}, ["bleach", "acid"], 40),
        ({"max_celsius": 37}, [], 37),
    ],
)
def test_the_lowest_limit_of_what_is_there_holds(keys, held, limit):
    bench = on_the_heater(rule(**keys)).record(**dict.fromkeys(held, 50))
    assert bench.refusal(heat(limit)) is None
    refusal = bench.refusal(heat(limit + 1))
    assert (refusal.value, refusal.limit) == (limit + 1, limit)
    assert "plate/A1" in refusal.message and f"at most {limit} °C" in refusal.remedy


def test_heat_and_contents_may_not_meet_in_any_order():
    steps = {"heat": heat(80), "add": add("dye"), "move": ON}
    for last in steps:
        first = [step for name, step in steps.items() if name != last]
        for order in (first, first[::-1]):
            assert Bench(BOILING).refusal(*order, steps[last]).step == 2
            assert Bench(BOILING).do(*order).refusal(steps[last]).limit == 56


def test_every_control_that_heats_is_judged():
    bench = on_the_heater().record(dye=50)
    assert bench.refusal({"do": "set", "device": "shaker", "control": "celsius", "value": 80})
    hold = {"do": "hold", "vessels": ["plate/B1"], "seconds": 5, "device": "shaker", "celsius": 80}
    assert bench.refusal(hold)
    stirrer = {"do": "set", "device": "stirrer"}  # under the trough of dye
    assert bench.refusal({**stirrer, "control": "mantle", "value": 1}).value == 120
    assert bench.refusal({**stirrer, "control": "jacket", "value": 57})
    assert not bench.refusal({**stirrer, "control": "jacket", "value": 56})
    assert not bench.refusal({**stirrer, "control": "rpm", "value": 500})


def test_a_solid_is_heated_only_as_far_as_the_rule_says():
    assert "solids_celsius" in on_the_heater().refusal(SALT, heat(40)).message
    bench = on_the_heater(rule(below_boiling_celsius=10, solids_celsius=70, trace_ul=100))
    assert not bench.refusal(SALT, heat(70))
    assert bench.refusal(SALT, heat(71)) and bench.refusal(heat(71), SALT)


def test_a_trace_counts_unless_the_rule_passes_over_it_and_always_for_a_ceiling():
    assert on_the_heater().record(dye=50).record(water=50).refusal(heat(80))
    keys = {"below_boiling_celsius": 10, "trace_ul": 2, "ceilings_celsius": {"bleach": 40}}
    bench = on_the_heater(rule(**keys))
    assert not bench.record(dye=2, water=50).refusal(heat(80))
    assert bench.record(dye=2.1, water=50).refusal(heat(80))
    assert bench.record(bleach=1).record(water=50).refusal(heat(41))


def test_a_reagent_that_the_station_no_longer_declares_is_not_heated():
    assert "not known" in on_the_heater().record(gone=50).refusal(heat(40)).message


def test_a_stock_whose_level_was_never_recorded_is_taken_to_be_there():
    bench = Bench(BOILING)
    del bench.ledger.vessels.contents["reservoir/A1"]
    assert bench.refusal({"do": "set", "device": "stirrer", "control": "jacket", "value": 57})


def test_a_covered_vessel_has_its_own_ceiling_in_either_order():
    bench = on_the_heater(rule(capped_celsius=50))
    assert bench.refusal(cover(), heat(51)) and bench.refusal(heat(51), cover())
    assert not bench.refusal(cover(), heat(50))
    assert bench.do(cover(), last=Outcome.UNKNOWN).refusal(heat(51))


def test_a_pressure_vial_stays_shut_until_it_has_cooled():
    keys = {"below_boiling_celsius": 10, "capped_below_boiling_celsius": -20}
    bench = on_the_heater(rule(**keys)).record(dye=50)
    assert bench.refusal(cover(), heat(87))
    assert bench.refusal(cover(), heat(86), off(), uncover()).step == 3
    assert not bench.refusal(cover(), heat(86), off(), wait(2 * COOLING_S), uncover())
    assert bench.do(cover(), last=Outcome.UNKNOWN).refusal(heat(57))


def test_a_plate_off_its_heater_is_refused_until_it_has_cooled():
    bench = on_the_heater().do(heat(86), OFF_IT)
    assert bench.refusal(wait(2 * COOLING_S - 1), add("dye"))
    assert not bench.refusal(wait(2 * COOLING_S), add("dye"))
    bench.now_s += 2 * COOLING_S
    assert not bench.refusal(add("dye"))
    assert bench.refusal(add("dye"), ON)


def test_a_wait_before_the_heat_earns_no_cooling():
    assert on_the_heater().refusal(wait(9999), heat(86), off(), add("dye"))


def test_hot_liquid_may_not_join_a_cold_vessel_that_could_not_take_it():
    bench = on_the_heater().record(water=200).record("reservoir/A9", dye=1000).do(heat(80))
    assert bench.refusal(transfer("plate/A1", "reservoir/A9")).limit == 56
    bench.do(transfer("plate/A1", "reservoir/A10"))
    assert bench.refusal(add("dye", "reservoir/A10"))
    assert not bench.refusal(add("dye", "reservoir/A11")), "the next tip is not hot"


def test_hot_liquid_may_not_meet_another_in_a_tip():
    bench = on_the_heater(rule(vessels="reservoir/A12", below_boiling_celsius=10))
    bench.record(water=200).record("reservoir/A9", dye=1000).do(heat(80))
    steps = pick_up(), aspirate("reservoir/A9", 20), aspirate("plate/A1", 20)
    found = {each.rule: each.message for each in bench.plan(*steps).violations}
    assert "single's tip 1" in found["hot"]


@pytest.mark.parametrize(
    "state",
    [SensorState(70, "good", 0), SensorState(None, "bad", 0), SensorState(22, "stale", 60), None],
)
def test_a_heater_that_reads_hot_or_not_at_all_takes_nothing_volatile(state):
    there, elsewhere = on_the_heater(), Bench(BOILING).record(dye=50)
    there.reads = elsewhere.reads = state
    assert there.refusal(add("dye")) and elsewhere.refusal(ON)
    assert not elsewhere.refusal(add("dye"))


def test_a_dose_is_no_breach_in_hindsight_just_because_the_reading_was_lost():
    bench = on_the_heater()
    before, interlock = bench.ledger.copy(), bench.planner.interlock
    bench.do(add("dye"))
    for reading, count in ((None, 0), (SensorState(70, "good", 0), 1)):
        bench.reads = reading
        assert len(breaches_in(["plate/A1"], interlock, before, bench.ledger, bench.given)) == count


def test_a_vessel_that_a_pump_is_filling_from_a_heater_limits_that_heater():
    bench = on_the_heater().record(water=200).record("reservoir/A9", dye=1000)
    flow = events.Flow("reservoir/A9", events.Amount(9, 9), "plate/A1")
    assert not bench.refusal(heat(80))
    bench.note(events.Began("other", 0, Pause(1), (flow,)))
    assert "reservoir/A9" in bench.refusal(heat(80)).message


def test_a_breach_that_exists_never_bars_cooling():
    bench = on_the_heater().do(heat(85)).record(dye=50)
    assert [each.rule for each in bench.breaches()] == ["hot"]
    for way_out in (heat(70), off(), OFF_IT, add("water"), transfer("reservoir/A2", "plate/A1")):
        assert not bench.refusal(way_out)
    assert bench.refusal(heat(85)) and bench.refusal(add("dye"))
    bench.note(events.MadeSafe("shaker"))
    assert not bench.breaches() and not bench.refusal(heat(50))


def test_a_limit_below_the_room_bars_additions_and_not_a_chiller():
    bench = on_the_heater(rule(ceilings_celsius={"dye": 5}))
    assert "The room itself" in bench.refusal(add("dye")).remedy
    assert not bench.record(dye=50).refusal(heat(20), OFF_IT, ON)


@pytest.mark.parametrize(
    ("keys", "problem"),
    [
        ("", "forbids nothing"),
        ("ceilings_celsius = { dey = 40 }", "dey"),
        ("below_boiling_celsius = -1", "below_boiling_celsius"),
        ("max_celsius = 40\ntrace_ul = 1", "needs below_boiling_celsius"),
        ("max_celsius = 40\ncapped_below_boiling_celsius = 1", "needs below_boiling_celsius"),
    ],
)
def test_a_mistake_in_the_rule_is_named(keys, problem):
    text = f'format = 1\n[[rule]]\nname = "hot"\nkind = "temperature"\n{keys}\n'
    with pytest.raises(FileError, match=problem):
        parse_rules(text, layout_of())
