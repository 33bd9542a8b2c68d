"""Limits in µL, mg and mmol, and the rules that count solids as well as liquids."""

from functools import cache

import pytest

from interlocks.circumstances import Circumstances
from interlocks.liquids.change import Change
from interlocks.rules.amounts import Limit, least_in, most_in
from protocol import events
from protocol.events import Weight
from protocol.model import InputError
from protocol.operations import SeeDissolved, WeighIn
from tests.interlocks.bench import REAGENTS, Bench, by_hand, figures, layout_with, rule


@cache
def layout():
    salt = {"phase": "solid", "molar_mass_g_mol": 50}
    return layout_with(reagents={**REAGENTS, "salt": salt, "sand": {"phase": "solid"}})


def limit(amount, unit, *members):
    return Limit(amount, unit, members, "key", layout())


def salted(bench, low_ug, high_ug):
    solids = {"salt": Weight(low_ug, high_ug, 1)}
    bench.note(events.VesselsSet(["a"], {}, True, None, "", "", solids=solids))
    return bench


def test_members_count_together_each_by_its_own_strength():
    counts = {"hcl": 100_000, "vinegar": 50_001, "water": 9}
    assert limit(1, "ul", "hcl", "vinegar", "lye").total(counts) == 150.001
    assert limit(1, "mmol", "hcl", "vinegar").total(counts) == 0.01100002
    assert limit(1, "ul", "hcl").total({"hcl": 1 / 3}) == 0.000333333


def test_a_limit_in_microlitres_is_whole_nanolitres_and_inclusive():
    exact = limit(0.3014, "ul", "hcl")
    assert [exact.is_exceeded_by({"hcl": each}) for each in (301, 301.001)] == [False, True]
    assert [exact.is_reached_by({"hcl": each}) for each in (300.999, 301)] == [False, True]
    assert not limit(0, "ul", "hcl").is_exceeded_by({})
    assert limit(0, "ul", "hcl").is_reached_by({})


def test_in_another_unit_the_dose_that_is_nearest_the_limit_is_within_it():
    # A nanolitre of vinegar is 0.00000002 mmol.
    near = limit(0.00001, "mmol", "hcl", "vinegar")
    assert [near.is_exceeded_by({"vinegar": each}) for each in (500.45, 500.55)] == [False, True]
    assert [near.is_reached_by({"vinegar": each}) for each in (499.45, 499.55)] == [False, True]
    assert not limit(0.1, "mg").is_reached_by({})


def test_a_large_limit_stays_inclusive_though_its_sum_is_inexact():
    large = limit(1e9, "ul", "hcl")
    assert not large.is_exceeded_by({"hcl": 1e12 + 0.001})
    assert large.is_reached_by({"hcl": 1e12 - 0.001})


def test_the_least_and_the_most_of_liquids_and_solids():
    bench = salted(Bench(layout=layout()), 10, 20)
    held = bench.interrupt(by_hand("a", hcl=1)).ledger.contents("a")
    assert (least_in(held), most_in(held)) == ({"hcl": 0, "salt": 10}, {"hcl": 1000, "salt": 20})


@pytest.mark.parametrize(
    ("keys", "enough_ug", "short"),
    [
        ({}, 1, (0, 0)),
        ({"after_mg": 5}, 5000, (4.999, 5)),
        ({"after_mmol": 1}, 50_000, (0.99998, 1)),
    ],
)
def test_what_must_come_first_may_be_a_solid(keys, enough_ug, short):
    bench = Bench(rule("order", vessels="a", reagent="hcl", after="salt", **keys), layout=layout())
    assert salted(bench, enough_ug, 99_000).check(by_hand("a", hcl=1)) == []
    found = salted(bench, enough_ug - 1, 99_000).check(by_hand("a", hcl=1))
    assert figures(found) == [("rule", *short)]


def test_a_budget_counts_in_any_unit():
    bench = Bench(rule("budget", reagent="acid", max_mmol=0.01, window_h=1))
    assert bench.check(by_hand("a", hcl=90, vinegar=50)) == []
    assert figures(bench.check(by_hand("a", hcl=90, vinegar=51))) == [("rule", 0.01002, 0.01)]


@pytest.mark.parametrize(
    ("kind", "keys", "field"),
    [
        ("order", {"vessels": "a", "after": "salt", "after_ul": 1}, ".after_ul"),
        ("budget", {"window_h": 1, "max_mg": 1}, ".max_mg"),
        ("budget", {"window_h": 1}, ""),
    ],
)
def test_a_limit_that_cannot_be_counted_names_its_key(kind, keys, field):
    with pytest.raises(InputError) as raised:
        Bench(rule(kind, reagent="hcl", **keys), layout=layout())
    assert raised.value.field == f"rule[0]{field}"


def weigh_in(mass_ug, reagent="salt"):
    return WeighIn("", reagent, None, "a", mass_ug, 0, None)


def strength(max_mg_ml):
    keys = {"vessels": "a", "reagent": "salt", "max_mg_ml": max_mg_ml}
    return Bench(rule("concentration", **keys), layout=layout())


def test_a_solid_counts_towards_a_concentration_and_needs_its_diluent_first():
    bench = strength(10)
    assert figures(bench.check(weigh_in(1))) == [("rule", 1000, 10)]
    assert bench.fill("a", water=100).check(weigh_in(1000), weigh_in(9000, "sand")) == []
    assert figures(bench.check(weigh_in(1001))) == [("rule", 10.01, 10)]
    assert figures(bench.do(weigh_in(2000)).check(by_hand("a", water=25))) == [("rule", 16, 10)]


def test_a_draw_is_judged_only_if_it_may_leave_undissolved_solid_behind():
    def is_refused(before, after):
        change = Change("a", before, after, False, 1)
        return bool(bench.interlock.judge_change(change, bench.ledger, Circumstances(0)))

    def holding(water_ul, *more):
        return bench.fill("a", water=water_ul).do(weigh_in(2000), *more).ledger.contents("a")

    bench, seen = strength(10), SeeDissolved("a")
    assert is_refused(holding(150), holding(110))
    assert not is_refused(holding(110), holding(110))
    assert not is_refused(holding(150, seen), holding(110, seen))


@pytest.mark.parametrize(("above_mg", "most_ug"), [(None, 0), (2, 2000)])
def test_a_solid_needs_approval_above_its_own_threshold(above_mg, most_ug):
    bench = Bench(rule("approval", reagent="salt", above_mg=above_mg), layout=layout())
    assert bench.check(weigh_in(9000, "sand"), weigh_in(most_ug)) == []
    more = weigh_in(9000, "sand"), weigh_in(most_ug + 1)
    assert figures(bench.check(*more)) == [("rule", None, None)]
    assert bench.check(*more, approved={"rule"}) == []
    assert bench.do(*more).check(by_hand("a", water=1)) == []


def test_in_an_exception_a_solid_is_never_the_lesser_and_a_residue_is_nothing():
    exception = {"vessels": "a", "max_ul": 5}
    keys = {"classes": ["salt", "hcl"], "exceptions": [exception]}
    bench = Bench(rule("incompatible", **keys), layout=layout()).do(weigh_in(1))
    assert bench.check(by_hand("a", hcl=5)) == []
    assert figures(bench.check(by_hand("a", hcl=6))) == [("rule", None, None)]
    assert bench.fill("a", clean=False).check(by_hand("a", hcl=6)) == []
