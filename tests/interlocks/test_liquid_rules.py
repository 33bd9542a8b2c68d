"""Each rule on liquid, at its inclusive limit and a nanolitre past it."""

import pytest

from interlocks.liquids.usage import Usage
from protocol.operations import Draw, Grant
from tests.interlocks.bench import (
    VESSELS,
    Bench,
    by_hand,
    figures,
    layout_with,
    names,
    rule,
    travel,
)

APART = {"classes": ["acid", "hypochlorite"]}


def test_a_vessel_may_be_filled_to_its_limit():
    bench = Bench(rule("volume", vessels="a", max_ul=300)).fill("a", water=120)
    assert bench.check(*bench.dose("water", "a", 180)) == []
    assert bench.check(*bench.dose("water", "b", 400)) == []
    (found,) = bench.check(*bench.dose("water", "a", 180.001))
    assert (found.rule, found.kind, found.value, found.limit) == ("rule", "volume", 300.001, 300)
    assert found.message == "a would hold 300.001 µL; the limit is 300 µL."
    assert "room for 180 µL" in found.remedy


def test_a_refusal_gives_the_volume_of_the_whole_step():
    bench = Bench(rule("volume", vessels="a", max_ul=100))
    found = bench.check(*bench.dose("water", "a", 70) * 3)
    assert figures(found) == [("rule", 210, 100)]
    assert "room for 100 µL" in found[0].remedy


def test_a_source_may_be_drawn_down_to_its_reserve():
    bench = Bench(rule("volume", vessels="bottle-*", min_ul=9900))
    assert bench.check(*bench.dose("water", "a", 100)) == []
    found = bench.check(*bench.dose("water", "a", 100.001))
    assert figures(found) == [("rule", 9899.999, 9900)]
    assert "can give 100 µL" in found[0].remedy


def test_a_breach_may_be_worked_out_of_and_not_deepened():
    bench = Bench(rule("volume", vessels=["a", "bottle-water"], min_ul=50, max_ul=300))
    assert bench.check(*bench.dose("water", "a", 10)) == []
    found = bench.fill("a", water=310).check(by_hand("a", water=1))
    assert figures(found) == [("rule", 311, 300)]
    assert "room for 0 µL" in found[0].remedy


@pytest.mark.parametrize(("vessel", "verb"), [("a", "add"), ("bottle-water", "draw")])
def test_the_parts_of_a_step_count_together(vessel, verb):
    bench = Bench(rule("volume", vessels=vessel, max_step_ul=100))
    first = bench.dose("water", "a", 60)
    assert bench.check(*first, *bench.dose("water", "a", 40)) == []
    found = bench.check(*first, *bench.dose("water", "a", 40.001))
    assert figures(found) == [("rule", 100.001, 100)]
    assert f"would {verb} 100.001 µL at {vessel}" in found[0].message


def test_volume_limits_take_the_bad_end_of_an_interrupted_dose():
    bench = Bench(rule("volume", vessels="a", max_ul=100))
    bench.interrupt(*bench.dose("water", "a", 40))
    assert bench.check(by_hand("a", water=60)) == []
    assert figures(bench.check(by_hand("a", water=60.001))) == [("rule", 100.001, 100)]

    bench = Bench(rule("volume", vessels="bottle-water", min_ul=9900))
    bench.interrupt(bench.dose("water", "a", 40)[0]).initialise()
    assert bench.check(*bench.dose("water", "a", 60)) == []
    assert figures(bench.check(*bench.dose("water", "a", 61))) == [("rule", 9899, 9900)]


def test_a_class_may_reach_its_share_of_a_vessel():
    bench = Bench(rule("concentration", vessels="a", reagent="acid", max_percent=10))
    bench.fill("a", water=90, vinegar=4)
    assert bench.check(by_hand("a", hcl=6)) == []
    (found,) = bench.check(by_hand("a", hcl=6.001))
    assert (found.value, found.limit) == (pytest.approx(1000.1 / 100.001), 10)
    assert found.message == "acid would be 10 % in a; the limit is 10 %."


def test_the_diluent_goes_first():
    bench = Bench(rule("concentration", vessels="a", reagent="hcl", max_percent=10))
    assert bench.check(by_hand("a", water=90, hcl=10)) == []
    assert figures(bench.check(by_hand("a", hcl=10, water=90))) == [("rule", 100, 10)]


def test_molarity_is_weighted_by_each_stock():
    bench = Bench(rule("concentration", vessels="a", reagent="acid", max_molar=0.03))
    bench.fill("a", water=25, vinegar=50)
    assert bench.check(by_hand("a", hcl=17.857)) == []
    (found,) = bench.check(by_hand("a", hcl=25))
    assert (found.value, found.limit) == (pytest.approx(0.035), 0.03)


def test_concentration_counts_doubtful_acid_and_not_doubtful_water():
    bench = Bench(rule("concentration", vessels="a", reagent="hcl", max_percent=10))
    bench.fill("a", water=90).interrupt(by_hand("a", water=100, hcl=4))
    assert bench.check(by_hand("a", hcl=6)) == []
    assert figures(bench.check(by_hand("a", hcl=26))) == [("rule", 25, 10)]


def test_concentration_lets_a_strong_stock_be_drawn():
    bench = Bench(rule("concentration", vessels="bottle-hcl", reagent="hcl", max_percent=10))
    assert bench.check(*bench.dose("hcl", "a", 10)) == []


def test_order_needs_enough_to_be_certainly_there():
    bench = Bench(rule("order", vessels="a", reagent="acid", after="water", after_ul=50))
    assert bench.check(by_hand("a", lye=5)) == []
    assert bench.check(by_hand("a", water=50, hcl=5)) == []
    found = bench.check(by_hand("a", water=49.999, lye=5, hcl=5))
    assert figures(found) == [("rule", 49.999, 50)]
    assert found[0].remedy == "Add 50 µL of water first."
    bench.fill("a", water=20).interrupt(by_hand("a", water=100))
    assert figures(bench.check(by_hand("a", hcl=5))) == [("rule", 20, 50)]


def test_order_with_no_amount_needs_some():
    bench = Bench(rule("order", vessels="a", reagent="hcl", after="water"))
    assert figures(bench.check(by_hand("a", hcl=5))) == [("rule", 0, 0)]
    assert bench.check(by_hand("a", water=0.001, hcl=5)) == []


def test_order_judges_only_what_is_being_added():
    bench = Bench(rule("order", vessels=["a", "bottle-hcl"], reagent="hcl", after="water"))
    assert bench.fill("a", hcl=5).check(by_hand("a", lye=5)) == []
    assert bench.check(*bench.dose("hcl", "b", 5)) == []


def test_what_must_not_come_first_counts_until_a_clean():
    bench = Bench(rule("order", vessels="a", reagent="water", not_after="acid"))
    assert bench.check(by_hand("a", water=5, hcl=5)) == []
    (found,) = bench.fill("a", hcl=5).fill("a", clean=False).check(by_hand("a", water=5))
    assert found.message == "water may not go into a after hcl."
    assert bench.fill("a").check(by_hand("a", water=5)) == []


def test_incompatibles_never_meet_even_as_residue():
    bench = Bench(rule("incompatible", **APART)).fill("waste", hcl=0.001)
    assert bench.check(by_hand("waste", vinegar=5, water=5)) == []
    (found,) = bench.fill("waste", clean=False).check(by_hand("waste", bleach=0.001))
    assert found.message.startswith("hcl (acid) and bleach (hypochlorite) would meet in waste.")
    assert bench.fill("waste").check(by_hand("waste", bleach=5)) == []


def test_incompatibles_may_not_meet_in_a_syringe():
    bench = Bench(rule("incompatible", classes=["hcl", "bleach"]))
    bench.do(*bench.dose("hcl", "a", 10))
    (found,) = bench.judge(bench.dose("bleach", "b", 10)[0])
    assert found.message.startswith("hcl and bleach would meet in pump's syringe.")


def test_a_dose_that_may_not_have_happened_leaves_its_trace():
    bench = Bench(rule("incompatible", **APART, vessels="a")).interrupt(by_hand("a", hcl=5))
    assert names(bench.check(by_hand("a", bleach=5))) == ["rule"]
    assert bench.check(by_hand("b", hcl=5, bleach=5)) == []


def test_every_pair_of_classes_is_kept_apart_and_a_reagent_may_meet_itself():
    bench = Bench(rule("incompatible", classes=["acid", "base", "bleach", "hcl"]))
    assert bench.check(by_hand("a", hcl=5)) == []
    for pair in (("vinegar", "lye"), ("vinegar", "bleach"), ("lye", "bleach"), ("hcl", "vinegar")):
        assert names(bench.check(by_hand("a", **dict.fromkeys(pair, 5)))) == ["rule"]


def test_an_exception_holds_for_its_vessels_reagents_and_amount():
    exception = {"vessels": "a", "reagents": ["vinegar", "bleach"], "max_ul": 10}
    bench = Bench(rule("incompatible", **APART, exceptions=[exception]))
    assert bench.check(by_hand("a", vinegar=200, bleach=10)) == []
    assert bench.check(by_hand("a", vinegar=10, bleach=200)) == []
    assert names(bench.check(by_hand("a", vinegar=200, bleach=10.001))) == ["rule"]
    assert names(bench.check(by_hand("a", hcl=1, bleach=1))) == ["rule"]
    assert names(bench.check(by_hand("b", vinegar=1, bleach=1))) == ["rule"]
    bench.fill("a", vinegar=200).interrupt(by_hand("a", bleach=10))
    assert names(bench.check(by_hand("a", bleach=1))) == ["rule"]


def test_an_exception_with_only_vessels_allows_anything_there():
    bench = Bench(rule("incompatible", **APART, exceptions=[{"vessels": "a"}]))
    assert bench.check(by_hand("a", hcl=200, bleach=200)) == []


def test_a_budget_counts_a_class_by_pump_and_by_hand_once():
    bench = Bench(rule("budget", reagent="acid", max_ul=100, window_h=1))
    bench.do(*bench.dose("hcl", "a", 30), by_hand("b", vinegar=20, water=200))
    assert bench.check(*bench.dose("hcl", "a", 50)) == []
    found = bench.check(*bench.dose("hcl", "waste", 50.001))
    assert figures(found) == [("rule", 100.001, 100)]
    assert found[0].remedy.startswith("50 µL is left")
    assert figures(bench.check(by_hand("a", vinegar=51))) == [("rule", 101, 100)]


def test_a_budget_counts_what_a_needle_draws_from_an_open_bottle():
    stock = {"role": "source", "holds": "hcl", "capacity_ul": 10_000}
    layout = layout_with(vessels={**VESSELS, "tube": {**VESSELS["tube"], **stock}})
    bench = Bench(rule("budget", reagent="hcl", max_ul=100, window_h=1), layout=layout)
    dip = travel(50, 100, 4, "tube"), Draw("needle", "tube", "output", 101_000, 1010)
    assert figures(bench.at(50, 100, 20).check(*dip)) == [("rule", 101, 100)]


def test_a_spent_budget_holds_back_only_its_reagent_from_stock():
    bench = Bench(rule("budget", reagent="hcl", max_ul=100, window_h=1))
    draw, push = bench.dose("hcl", "a", 150)
    assert bench.do(draw).judge(push) == []
    assert bench.do(push).check(by_hand("a", water=5)) == []


def test_a_budget_counts_all_of_a_doubtful_draw_and_the_worst_gain():
    bench = Bench(rule("budget", reagent="hcl", max_ul=100, window_h=1))
    bench.interrupt(bench.dose("hcl", "a", 50)[0]).initialise()
    trial = bench.strokes("bottle-hcl", "cup", 48, calibrated=False)
    assert figures(bench.check(*trial, grant=Grant.SERVICE)) == [("rule", 110, 100)]


def test_a_budget_comes_back_when_its_window_has_passed():
    bench = Bench(rule("budget", reagent="hcl", max_ul=100, window_h=2))
    bench.do(by_hand("a", hcl=70))
    bench.now_s = 1000
    bench.do(by_hand("a", hcl=30))
    bench.now_s = 7200
    assert figures(bench.check(by_hand("b", hcl=1))) == [("rule", 101, 100)]
    bench.now_s = 7201
    assert bench.check(by_hand("b", hcl=70)) == []
    assert figures(bench.check(by_hand("b", hcl=71))) == [("rule", 101, 100)]


def test_usage_in_bounded_memory_never_understates():
    usage, times = Usage(), range(0, 7000, 10)
    for now_s in times:
        usage = usage.plus(1, now_s)
    assert (usage.total_nl, len(usage.marks)) == (700, 512)
    for start_s in range(-5, 7010, 10):
        true_nl = sum(now_s > start_s for now_s in times)
        assert true_nl <= usage.since(start_s) <= true_nl * 1.02


def test_uses_within_a_second_are_one_burst():
    usage = Usage().plus(5, 10).plus(6, 11).plus(7, 11.5)
    assert usage == (18, ((11, 0), (12.5, 11)))


def test_concentration_takes_a_doubtful_weak_stock_at_its_least():
    bench = Bench(rule("concentration", vessels="a", reagent="acid", max_molar=0.02))
    bench.fill("a", water=60).interrupt(by_hand("a", vinegar=100, lye=100))
    assert figures(bench.check(by_hand("a", hcl=20))) == [("rule", pytest.approx(0.025), 0.02)]


def test_a_limit_of_no_share_allows_everything_else():
    bench = Bench(rule("concentration", vessels="a", reagent="hcl", max_percent=0))
    assert bench.check(by_hand("a", water=5)) == []
    assert names(bench.check(by_hand("a", water=400, hcl=0.001))) == ["rule"]


def test_a_rule_with_no_floor_has_nothing_to_say_of_emptying():
    bench = Bench(rule("volume", vessels="bottle-hcl", max_ul=300)).fill("bottle-hcl", hcl=5)
    assert names(bench.check(*bench.dose("hcl", "a", 5))) == ["station:empty"]


@pytest.mark.parametrize(
    ("first_s", "kept"),
    [(-0.3, ((-0.3, 0), (6, 1), (8, 3))), (-2, ((-2, 0), (4, 1), (8, 2)))],
)
def test_the_bursts_that_are_closest_for_their_age_merge_at_the_later_time(
    first_s, kept, monkeypatch
):
    monkeypatch.setattr("interlocks.liquids.usage._MAX_MARKS", 4)
    full = Usage(4, ((first_s, 0), (4, 1), (6, 2), (8, 3)))
    assert full.plus(1, 20).marks == (*kept, (21, 4))
