"""Boxes of colour, tubes of unknown size, and the pumps on which a step's outcome rests."""

from dataclasses import dataclass, field

import pytest

from interlocks.circumstances import Circumstances
from interlocks.liquids.change import Change
from interlocks.liquids.contents import EMPTY, Contents
from interlocks.liquids.metered import Metered
from interlocks.rules.outcome_zone import _halves, cannot_prove
from protocol.colour import srgb_to_lab
from protocol.events import Amount
from protocol.model import InputError
from protocol.records import ByColourModel
from protocol.samples import Unpredictable
from tests.interlocks.bench import Bench, altered, by_hand, figures, rule

BOX = {"srgb_box": {"r": [100, 120], "g": [0, 255], "b": [0, 255]}}
REFUSED = [("rule", None, None)]


@dataclass
class Predictor:
    """Its colour may be in the box whenever `is_inside` says so of the volumes."""

    is_inside: object
    regions: tuple = (1, 2, 3, 4)
    asked: list = field(default_factory=list)
    lab = (50, 0, 0)
    bound = 1

    def colour(self, ledger, parts_ul):
        assert ledger
        self.asked.append(dict(parts_ul))
        is_known = self.is_inside(parts_ul) is not None
        return self if is_known else Unpredictable("", "")

    def may_be_in(self, box):
        assert box.r == (100, 120)
        return self.is_inside(self.asked[-1])


def boxed(predictor, layout=None, **keys):
    return Bench(
        rule("colour_zone", vessels="[ab]", **BOX, **keys), outcomes=predictor, layout=layout
    )


def check_of(bench):
    return bench.interlock.book.checks[0]


def relied_on(bench, unproven_ul, known=(), traces=(), **parts_ul):
    """`unproven_ul` is what each pump has measured of each reagent."""
    held = Contents.of({name: Amount(1000 * ul, 1000 * ul) for name, ul in parts_ul.items()})
    unproven = {
        pump: {name: 1000 * ul for name, ul in volumes.items()}
        for pump, volumes in unproven_ul.items()
    }
    held = held._replace(metered=Metered(unproven, {}), traces=held.traces.union(traces))
    change = Change("a", EMPTY, held, True, 1)
    return check_of(bench).relies_on(change, known, bench.ledger, bench.interlock.outcomes)


@pytest.mark.parametrize(("is_inside", "found"), [(False, []), (True, REFUSED), (None, REFUSED)])
def test_a_colour_that_may_be_in_the_box_or_cannot_be_predicted_is_refused(is_inside, found):
    bench = boxed(Predictor(lambda _: is_inside))
    assert figures(violations := bench.check(by_hand("a", water=9))) == found
    assert all(type(each) is ByColourModel for each in violations)


@pytest.mark.parametrize(("red", "found"), [(99, []), (100, REFUSED), (120, REFUSED), (121, [])])
def test_a_measured_colour_in_the_box_is_a_violation(red, found):
    check, lab = check_of(boxed(None)), srgb_to_lab((red, 90, 90)).tolist()
    assert figures(filter(None, [check.measurement("a", {"lab": lab})])) == found
    assert check.measurement("a", {"mass_g": 1}) is None


def test_a_bands_centre_may_be_given_in_srgb():
    check = check_of(Bench(rule("colour_zone", vessels="a", srgb="#8050a0", delta_e=[0, 1])))
    found = check.measurement("a", {"lab": srgb_to_lab((128, 80, 160)).tolist()})
    assert figures([found]) == [("rule", 0, 1)]


@pytest.mark.parametrize(
    ("keys", "field"),
    [
        ({}, "lab"),
        (BOX | {"lab": [5, 0, 0]}, "srgb_box"),
        (BOX | {"lab": [5, 0, 0], "srgb": "#8050a0"}, "srgb"),
        (BOX | {"delta_e": [0, 1]}, "delta_e"),
        ({"lab": [5, 0, 0]}, "delta_e"),
    ],
)
def test_a_zone_is_one_band_or_one_box(keys, field):
    with pytest.raises(InputError) as raised:
        Bench(rule("colour_zone", vessels="a", **keys))
    assert raised.value.field == f"rule[0].{field}"


def test_a_blind_runs_refusal_gives_no_figure():
    check = check_of(Bench(rule("ph_zone", vessels="a", ph=[0, 3])))
    check.is_blind = True
    assert figures([check.measurement("a", {"ph": 2}), cannot_prove(check, "pump")]) == REFUSED * 2


@pytest.mark.parametrize(
    "keys", [{"kind": "colour_zone", **BOX}, {"kind": "ph_zone", "ph": [0, 1]}]
)
def test_nothing_can_be_predicted_once_a_tube_of_unknown_size_has_been_used(keys):
    def used(layout=None):
        zone = {"name": "rule", "vessels": "[ab]", **keys}
        bench = Bench(zone, outcomes=Predictor(lambda _: False), layout=layout)
        return bench.fill("pump:tube-11", lye=1).fill("a", water=9)

    bench = used()
    assert figures(bench.check(by_hand("a", water=9))) == REFUSED
    assert bench.check(by_hand("b", water=9)) == []
    assert used(altered("pump", hold_up_ul=0)).check(by_hand("a", water=9)) == []
    drawn = Change("a", held := bench.ledger.contents("a"), held, False, 1)
    assert check_of(bench).step(drawn, bench.ledger, bench.interlock.outcomes) is None


def test_a_pump_is_proved_first_if_a_drift_of_a_quarter_could_reach_the_zone():
    def above(most_ul, **keys):
        return boxed(Predictor(lambda parts: parts["hcl"][1] > most_ul), **keys)

    pumps, held = {"pump": {"hcl": 40}, "needle": {"water": 40}}, {"hcl": 100, "water": 40}
    assert relied_on(above(109.9), pumps, **held) == ["pump"]
    assert relied_on(above(110), pumps, **held) == []
    assert relied_on(above(0), pumps, known=["pump"], **held) == ["needle"]
    assert relied_on(above(0, trust_pumps_because="Checked daily."), pumps, **held) == []
    assert relied_on(above(0), pumps) == relied_on(above(0), {}, **held) == []
    assert relied_on(boxed(Predictor(lambda _: None)), pumps, **held) == ["pump", "needle"]


def test_a_drifted_pump_may_bring_a_liquid_of_which_there_is_only_a_trace():
    bench = boxed(predictor := Predictor(lambda _: False))
    relied_on(bench, {"pump": {"water": 8, "lye": 8, "hcl": 8}}, traces=["lye", "bleach"], water=8)
    sound, drifted = predictor.asked
    assert sound == {"water": (8, 8), "lye": (0, 0)}
    assert drifted == {"water": (6, 10), "lye": (0, 2)}


@pytest.mark.parametrize(
    ("widest_ul", "regions", "pumps"), [(1, 4, []), (0.9, 4, ["pump"]), (1, 5, ["pump"])]
)
def test_a_bound_that_touches_is_halved_four_times_unless_it_is_vague(widest_ul, regions, pumps):
    def is_too_wide(parts):
        return parts["hcl"][1] - parts["hcl"][0] > widest_ul

    bench = boxed(Predictor(is_too_wide, regions=range(regions)))
    assert relied_on(bench, {"pump": {"hcl": 32}}, hcl=32, water=9) == pumps


def test_a_bound_is_not_halved_if_even_sound_pumps_give_no_prediction():
    bench = boxed(predictor := Predictor(lambda _: None))
    relied_on(bench, {"pump": {"hcl": 32}}, hcl=32)
    assert len(predictor.asked) == 2


def test_the_range_that_drift_has_stretched_the_most_is_the_one_that_is_halved():
    sound = {"lye": (0, 0), "water": (2, 30), "hcl": (3, 4), "bleach": (10, 10)}
    drifted = {"lye": (0, 9), "water": (1, 40), "hcl": (2, 5), "bleach": (8, 12)}
    assert _halves(drifted, sound) == (drifted | {"hcl": (2, 3.5)}, drifted | {"hcl": (3.5, 5)})


@pytest.mark.parametrize(("lye_ul", "pumps"), [(24, ["pump"]), (26, [])])
def test_a_ph_zone_has_a_pump_proved_too(lye_ul, pumps):
    bench = Bench(rule("ph_zone", vessels="a", ph=[0, 4]))
    assert relied_on(bench, {"pump": {"hcl": 20}}, hcl=20, lye=lye_ul) == pumps
    assert relied_on(bench, {"pump": {"vinegar": 1}}, vinegar=1) == ["pump"]


def test_a_ph_zone_refuses_what_it_cannot_predict_and_leaves_a_draw_to_the_end_of_the_step():
    bench = Bench(rule("ph_zone", vessels="a", ph=[0, 3]))
    assert figures(bench.check(by_hand("a", vinegar=1))) == REFUSED
    sour = bench.fill("a", hcl=9).ledger.contents("a")
    drawn = Change("a", sour, sour, False, 1)
    assert check_of(bench).change(drawn, bench.ledger, Circumstances(0)) is None


def test_a_ph_is_cheap_enough_to_halve_and_few_are_remembered():
    bench = Bench(rule("ph_zone", vessels="a", ph=[0, 3]))
    assert not check_of(bench).is_vague({"hcl": (0, 9)}, bench.ledger, bench.interlock.outcomes)
    assert check_of(bench)._predict.cache_info().maxsize


def test_a_tube_that_only_leads_out_of_the_vessel_does_not_matter():
    layout = altered("needle", inlets={"bottle-water": 1, "tube": 4})
    bench = Bench(rule("ph_zone", vessels="tube", ph=[0, 3]), layout=layout)
    assert bench.fill("needle:tube-4", hcl=1).check(by_hand("tube", water=9)) == []
