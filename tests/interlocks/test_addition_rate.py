"""The arithmetic of `addition_rate`, and the ways of adding that it must see through."""

from dataclasses import replace
from random import Random

import pytest

from edge.journal import snapshots
from interlocks.circumstances import Circumstances
from interlocks.ledger.additions import Additions
from interlocks.liquids.inflow import Arrival, Inflow, Intake
from protocol import events
from protocol.devices import Capabilities, Control
from protocol.layout import Layout
from protocol.model import InputError
from protocol.operations import Outcome
from tests.interlocks.bench import (
    CAPABILITIES,
    DEVICES,
    Bench,
    altered,
    by_hand,
    figures,
    layout_with,
    names,
    rule,
)
from tests.pipettes import robot

SPEEDS = Capabilities(speed=Control("µL/s", 0.1, 1000))


def bench_with(hold_up_ul=0, **keys):
    station = altered("pump", hold_up_ul=hold_up_ul).station
    layout = Layout(station, {}, {**CAPABILITIES, "pump": SPEEDS})
    keys = {"vessels": "b", "reagent": "acid", "max_ul_s": 2, **keys}
    return Bench(rule("addition_rate", **{k: v for k, v in keys.items() if v}), layout=layout)


def paced(bench, reagent, volume_ul, rate_ul_s):
    draw, push = bench.dose(reagent, "b", volume_ul)
    return draw, replace(push, speed_ul_s=rate_ul_s)


def test_the_limit_is_inclusive_and_is_judged_again_as_each_operation_is_sent():
    bench = bench_with()
    assert bench.check(*paced(bench, "hcl", 100, 2), *paced(bench, "vinegar", 100, 2)) == []
    draw, push = paced(bench, "hcl", 100, 2.01)
    assert figures(bench.check(draw, push)) == [("rule", 2.01, 2)]
    assert names(bench.do(draw).judge(push)) == ["rule"]


def test_members_of_a_class_and_all_devices_share_one_allowance():
    bench = bench_with(at_once_ul=10).do(by_hand("b", vinegar=8))
    assert bench.check(*bench.dose("hcl", "b", 2)) == []
    (found,) = bench.check(*bench.dose("hcl", "b", 4))
    assert found.remedy == "Wait 1 s first."


def test_the_wait_in_a_remedy_is_for_the_whole_step():
    bench = bench_with(at_once_ul=10).do(by_hand("b", hcl=10))
    halves = by_hand("b", hcl=4), by_hand("b", hcl=4)
    assert bench.check(*halves)[0].remedy == "Wait 4 s first."
    bench.now_s = 4
    assert bench.check(*halves) == []


def test_a_limit_in_mmol_weighs_each_member_by_its_strength():
    bench = bench_with(max_ul_s=None, max_mmol_s=0.001)
    assert bench.check(*paced(bench, "vinegar", 100, 50)) == []
    (found,) = bench.check(*paced(bench, "hcl", 100, 50))
    assert (found.value, found.remedy) == (0.005, "Ask for a dose with a rate_ul_s of at most 10.")


def test_another_liquid_may_not_drive_it_out_of_a_tube():
    bench = bench_with(hold_up_ul=50)
    bench.do(*bench.dose("water", "b", 100)).do(*paced(bench, "hcl", 40, 2))
    assert names(bench.check(*bench.dose("water", "b", 200))) == ["rule"]
    assert bench.check(*paced(bench, "water", 200, 2)) == []


def test_a_shared_tube_of_unknown_size_is_an_error():
    with pytest.raises(InputError, match=r"pump's tube to b .* no hold_up_ul"):
        bench_with(hold_up_ul=None)


def test_an_amount_at_once_needs_the_rate_in_its_unit():
    with pytest.raises(InputError, match="needs max_mmol_s"):
        bench_with(at_once_mmol=1)


def test_an_interrupted_dose_counts_as_the_worse_of_none_and_all():
    fast = bench_with(at_once_ul=10)
    fast.interrupt(*fast.dose("hcl", "b", 10))
    assert names(fast.check(by_hand("b", hcl=5))) == ["rule"]
    for cut_short, found in ((False, []), (True, ["rule"])):
        slow = bench_with(at_once_ul=10).do(by_hand("b", hcl=10))
        (slow.interrupt if cut_short else slow.do)(*paced(slow, "hcl", 10, 0.5))
        assert names(slow.check(by_hand("b", hcl=5))) == found


def test_a_pump_that_was_lost_in_mid_dose_may_still_be_adding():
    bench, drop, lost = bench_with(at_once_ul=10), by_hand("b", hcl=1), {"pump": "no reply"}
    bench.interrupt(*paced(bench, "hcl", 100, 2))
    assert "may still be adding" in bench.check(drop, offline=lost)[0].message
    assert bench.check(drop) == []
    bench.now_s = 50
    assert bench.check(drop, offline=lost) == []


def test_the_backlog_follows_a_snapshot_and_new_names():
    bench = bench_with(at_once_ul=10).do(by_hand("a", lye=10))
    bench.ledger = snapshots.unpacked(snapshots.packed(bench.ledger))
    assert bench.check(by_hand("b", hcl=5)) == []
    for kind, old, new in (("vessel", "a", "b"), ("reagent", "lye", "hcl")):
        bench.note(events.Renamed(kind, old, new, False, "", "technician"))
    assert names(bench.check(by_hand("b", hcl=5))) == ["rule"]


def on_a_robot(vessels):
    keys = {"vessels": vessels, "reagent": "acid", "max_ul_s": 200}
    return robot.Robot(rule("addition_rate", **keys))


def test_channels_that_share_a_trough_add_up():
    station = on_a_robot(["reservoir/A6", "plate/*"])
    assert station.refused_by(robot.dispense("acid", "plate/A1", 50, device="multi")) == []
    assert station.refused_by(robot.dispense("acid", "reservoir/A6", 50, device="single")) == []
    (found,) = station.check(robot.dispense("acid", "reservoir/A6", 50, device="multi")).violations
    assert (found.value, found.remedy) == (800, "Ask for a dose with a rate_ul_s of at most 25.")


def test_its_share_of_a_mixture_may_come_neat():
    station = robot.Robot(rule("addition_rate", vessels="plate/A2", reagent="acid", max_ul_s=50))
    station.fill("plate/A1", water=270, acid=30)
    step = {"do": "transfer", "from": "plate/A1", "to": "plate/A2", "volume_ul": 100}
    assert station.refused_by(step) == ["rule"]


def arrival(name, count, span_s):
    return Arrival({name: count}, {name: span_s}, span_s, count / 1000 / span_s if span_s else None)


@pytest.mark.parametrize(("additions", "is_exact"), [(40, True), (400, False)])
def test_the_bounded_history_never_gives_less_than_the_whole_one(additions, is_exact):
    random, inflow, now_s = Random(additions), Inflow(), 0.0
    limits = [({"a": 1, "b": 0.3}, 2), ({"a": 1}, 0.2), ({"b": 1}, 9)]
    exact = [0.0] * len(limits)
    for _ in range(additions):
        name, count = random.choice("ab"), random.uniform(1, 20)
        gap_s, span_s = (random.choice([0, random.uniform(0, 9)]) for _ in range(2))
        began_s, now_s = now_s + gap_s, now_s + gap_s + span_s
        inflow = inflow.plus(arrival(name, count, span_s), began_s, now_s, certain=True)
        for index, (weights, rate) in enumerate(limits):
            before = max(0, exact[index] - rate * gap_s)
            exact[index] = max(0, before + weights.get(name, 0) * count - rate * span_s)
            beyond = inflow.backlog(weights, rate, now_s) - exact[index]
            assert -1e-6 < beyond < (1e-6 if is_exact else 10 + exact[index] / 5)
    assert len(inflow.marks) <= 64


def test_a_long_series_of_drops_at_the_limit_builds_no_backlog():
    inflow = Inflow()
    for number in range(2000):
        inflow = inflow.plus(arrival("a", 10, 0), 5 * number, 5 * number, certain=True)
    assert inflow.backlog({"a": 1}, 2, 10_000) == 0


def taken_in(bench, *arrivals):
    """Into `b`, with no time between them."""
    intake = Intake("b", Inflow(), 0, list(arrivals))
    found = bench.interlock.book.checks[0].intake(intake, bench.ledger, Circumstances(0))
    return found and (found.kind, found.value, found.limit)


def test_so_much_may_go_in_at_once_with_an_allowance_only_for_rounding():
    bench = bench_with(at_once_ul=1000)
    assert taken_in(bench, arrival("hcl", 1e6 + 0.0029, 0)) is None
    assert taken_in(bench, arrival("hcl", 1e6 + 0.0031, 0)) == ("addition_rate", 1000.0000031, 1000)
    assert taken_in(bench, arrival("hcl", 1e6 + 1 / 3, 0))[1] == 1000.000333333


def test_a_slow_dose_works_off_what_came_before_it_and_a_fast_one_adds_to_it():
    bench, drop = bench_with(at_once_ul=10), arrival("hcl", 10_000, 0)
    assert taken_in(bench, drop, arrival("hcl", 5000, 7.5), drop) is None
    assert taken_in(bench, drop, arrival("hcl", 5000, 7), drop)[1:] == (11, 10)
    assert taken_in(bench, drop, arrival("water", 5000, 5), drop) is None
    assert taken_in(bench, arrival("hcl", 8000, 1), arrival("hcl", 7000, 1))[1:] == (8, 2)
    burst = Arrival({"hcl": 8000, "water": 9e6}, {"hcl": 0, "water": 90}, 90, 100)
    assert taken_in(bench, burst, arrival("hcl", 3000, 0))[1:] == (11, 10)


def test_a_rate_is_reported_for_the_class_as_a_whole():
    both = Arrival({"hcl": 10_000, "vinegar": 10_000}, {"hcl": 3, "vinegar": 3}, 3, 7)
    assert taken_in(bench_with(), arrival("water", 9, 0), both)[1:] == (6.66666667, 2)


def test_a_dose_that_comes_too_soon_is_reported_by_how_far_ahead_it_is():
    bench = bench_with(at_once_ul=10).do(by_hand("b", hcl=10))
    assert figures(bench.check(by_hand("b", hcl=9.5))) == [("rule", 19.5, 10)]
    assert figures(bench.check(by_hand("b", hcl=12))) == [("rule", 12, 10)]
    assert figures(bench.check(*paced(bench, "hcl", 10, 4))) == [("rule", 15, 10)]


def test_another_reagent_may_follow_one_that_is_already_too_far_ahead():
    bench = bench_with().do(by_hand("b", hcl=50))
    assert bench.check(by_hand("b", water=50)) == []
    assert bench.check(by_hand("b", water=1), by_hand("b", hcl=0.001)) != []
    assert bench.check(*paced(bench, "water", 100, 1), *paced(bench, "hcl", 10, 2)) == []


def test_with_holding_it_applies_only_to_a_vessel_that_may_hold_that():
    bench, splash = bench_with(holding="base"), by_hand("b", hcl=5)
    assert bench.fill("b", water=50).check(splash) == []
    assert figures(bench.fill("b", lye=1).fill("b", clean=False).check(splash)) == [("rule", 5, 0)]


@pytest.mark.parametrize(
    ("reagent", "target", "added", "found"),
    [
        ("hcl", "b", "hcl", [("rule", None, None)]),
        ("hcl", "b", "water", []),
        ("hcl", "a", "hcl", []),
        ("water", "b", "hcl", []),
    ],
)
def test_a_lost_pump_holds_back_only_its_own_reagent_and_vessel(reagent, target, added, found):
    bench = bench_with(at_once_ul=10)
    draw, push = bench.dose(reagent, target, 100)
    bench.interrupt(draw, replace(push, speed_ul_s=2)).now_s = 49.9
    assert figures(bench.check(by_hand("b", **{added: 1}), offline={"pump": ""})) == found


@pytest.mark.parametrize(
    ("keys", "field"),
    [
        ({"max_ul_s": None}, ""),
        ({"vessels": "tub"}, ".vessels"),
        ({"reagent": "asid"}, ".reagent"),
        ({"holding": "asid"}, ".holding"),
        ({"at_once_mg": 1}, ".at_once_mg"),
        ({"max_ul_s": None, "max_mg_s": 1}, ".max_mg_s"),
        ({"hold_up_ul": None}, ".vessels"),
    ],
)
def test_a_rule_that_could_not_work_names_the_key(keys, field):
    with pytest.raises(InputError) as raised:
        bench_with(**keys)
    assert raised.value.field == f"rule[0]{field}"


def test_a_tube_of_unknown_size_matters_only_if_it_may_bring_the_reagent_to_the_vessel():
    def bound(vessel, reagent, **needle):
        inlets = {"bottle-water": 1, "bottle-lye": 4}
        pump = {**DEVICES["needle"], "inlets": inlets, **needle}
        layout = layout_with(devices={"gantry": DEVICES["gantry"], "needle": pump})
        keys = {"vessels": vessel, "reagent": reagent, "max_ul_s": 2}
        try:
            return bool(Bench(rule("addition_rate", **keys), layout=layout))
        except InputError:
            return False

    assert [bound("a", "acid"), bound("a", "lye", wash_with=None)] == [False, False]
    assert bound("a", "acid", wash_with=None) and bound("a", "acid", nozzle=None)
    assert bound("b", "lye") and bound("bottle-*", "lye")


def test_an_addition_takes_as_long_as_its_operation_did():
    bench, drop = bench_with(), by_hand("b", hcl=1)
    bench.note(events.Began("a", 0, drop, bench.flows(drop)))
    bench.now_s = 9
    bench.note(events.Ended("a", Outcome.DONE))
    assert bench.ledger.of(Additions).inflows["b"].clock_s == 9
