"""Solids that are weighed in by a person or a doser, and a person's word that they dissolved."""

from dataclasses import replace
from functools import cache
from math import inf

import pytest

from interlocks.footprint import Doing, Footprint
from interlocks.liquids.warmth import Warmth
from interlocks.mechanisms.weighing import weight_of
from protocol import events
from protocol.devices import Capabilities
from protocol.events import Amount, Flow, Weight
from protocol.layout import Layout
from protocol.operations import SeeDissolved, SetLid, WeighIn
from protocol.records import Dose, Shortage
from protocol.station import StationFile
from tests.interlocks.bench import Bench
from tests.interlocks.verdicts import COVERED, PLUMBING, UNSOUND, built_in, out_of_range, runs_out

BOAT, SOLUBILITY = "balance:boat", (("water", 0.001),)
BY_HAND = WeighIn("", "salt", "jar", "pan", 100_000, 2000, "balance")
BY_DOSER = replace(BY_HAND, device="doser")
UNWEIGHED = replace(BY_HAND, target="vial", balance=None)
INTO_BOAT = replace(BY_HAND, target=BOAT)
FROM_BOAT = replace(BY_HAND, source=BOAT, target="vial")
SEEN = SeeDissolved("vial")


@cache
def layout():
    """A weighing is good to 1 mg, and a dose of 100 mg to 2. A microgram of salt is 0.5 nL."""
    plain = {"driver": "none", "link": {"address": "none"}}
    doser = {"kind": "powder_doser", "hopper": "jar", "balance": "balance", **plain}
    doser |= {"min_dose_mg": 10, "tolerance_percent": 2}
    salt = {"phase": "solid", "density_g_ml": 2, "solubility_mg_ml": dict(SOLUBILITY)}
    table = {
        "format": 1,
        "name": "solids",
        "unguarded": True,
        "reagents": {"water": {}, "salt": salt, "sand": {"phase": "solid"}},
        "vessels": {
            "jar": {"role": "source", "holds": "salt", "capacity_ul": 20_000},
            "pan": {"capacity_ul": 1000},
            "vial": {"capacity_ul": 2000},
        },
        "devices": {
            "balance": {"kind": "balance", "vessel": "pan", "error_mg": 0.5, "boat_ul": 100},
            "rough": {"kind": "balance", "vessel": "pan"},
            "doser": doser,
            "boat-doser": {**doser, "into_boat": True},
        },
    }
    table["devices"] = {name: plain | keys for name, keys in table["devices"].items()}
    capabilities = dict.fromkeys(table["devices"], Capabilities())
    return Layout(StationFile.model_validate(table), {}, capabilities)


def record(bench, vessel, low_ug, high_ug=None, reagent="salt", lot=None, **liquids_nl):
    solids = {reagent: Weight(low_ug, high_ug or low_ug, 0.5)}
    bench.note(events.VesselsSet([vessel], liquids_nl, True, lot, "", "", solids=solids))
    return bench


def stocked(low_ug=9_000_000, high_ug=None, **keys):
    return record(Bench(layout=layout()), "jar", low_ug, high_ug, **keys)


def weight(bench, operation):
    (flow,) = bench.flows(operation)
    return flow.weight.low_ug, flow.weight.high_ug, flow.weight.at_worst_ug


def test_who_does_it_and_which_vessel_is_handled():
    bench, by_hand = stocked(), Footprint("", Doing.BY_HAND, is_weighed=True)
    assert bench.footprint(UNWEIGHED) == by_hand
    assert bench.footprint(INTO_BOAT) == replace(by_hand, vessels=("pan",))
    dosed = Footprint("doser", Doing.ACTUATING, vessels=("pan",), is_weighed=True)
    assert bench.footprint(BY_DOSER) == dosed
    assert bench.footprint(SEEN) == Footprint("", Doing.BY_HAND, vessels=("vial",))


def test_only_a_doser_over_its_own_vessel_ends_in_a_known_time():
    bench, into_boat = stocked(), replace(INTO_BOAT, device="boat-doser")
    times = [bench.seconds(each) for each in (SEEN, UNWEIGHED, BY_HAND, BY_DOSER, into_boat)]
    assert times == [(0, inf), (0, inf), (4, inf), (24, 48), (24, inf)]


@pytest.mark.parametrize(
    ("operation", "expected"),
    [
        (BY_HAND, None),
        (BY_DOSER, None),
        (UNWEIGHED, None),
        (INTO_BOAT, None),
        (FROM_BOAT, None),
        (replace(UNWEIGHED, source=None), None),
        (replace(UNWEIGHED, device="doser"), UNSOUND),
        (replace(UNWEIGHED, source=BOAT), UNSOUND),
        (replace(UNWEIGHED, target=BOAT), UNSOUND),
        (replace(BY_HAND, target="vial"), UNSOUND),
        (replace(FROM_BOAT, target="pan"), UNSOUND),
        (replace(BY_HAND, balance="rough"), UNSOUND),
        (replace(BY_HAND, tolerance_ug=1000), None),
        (replace(BY_HAND, tolerance_ug=999), UNSOUND),
        (replace(BY_DOSER, tolerance_ug=1999), UNSOUND),
        (replace(BY_DOSER, mass_ug=10_000), None),
        (replace(BY_DOSER, mass_ug=10_000, tolerance_ug=999), UNSOUND),
        (replace(BY_DOSER, mass_ug=9999), UNSOUND),
        (replace(BY_DOSER, source=None), UNSOUND),
        (replace(BY_DOSER, target=BOAT), UNSOUND),
        (replace(BY_DOSER, device="boat-doser"), UNSOUND),
        (replace(INTO_BOAT, device="boat-doser"), None),
        (replace(INTO_BOAT, mass_ug=197_000), None),
        (replace(INTO_BOAT, mass_ug=197_001), out_of_range(197.001, 200)),
        (replace(BY_HAND, mass_ug=3_000_000), None),  # a vessel's capacity is judged with its flow
    ],
)
def test_a_solid_is_weighed_as_it_goes_in_by_what_can_weigh_it(operation, expected):
    assert stocked().limit(operation) == expected


def test_a_solid_that_a_technician_records_is_no_more_than_its_figure():
    assert weight_of(layout().station.reagents["salt"], 1, 2) == Weight(1, 2, 0.5, SOLUBILITY, 0)


def test_the_finest_balance_can_weigh():
    finest = layout().station.model_dump(exclude_unset=True)
    finest["devices"]["balance"]["error_mg"] = 0.0005
    bench = Bench(layout=Layout(StationFile.model_validate(finest), {}, layout().capabilities))
    assert bench.limit(replace(BY_HAND, source=None, tolerance_ug=1)) is None


def test_the_balance_must_answer_and_the_vessel_be_open():
    bench, lost = stocked(), {"balance": ""}
    assert bench.limit(BY_HAND, offline=lost) == built_in("device")
    assert bench.limit(UNWEIGHED, offline=lost) is None
    assert bench.do(SetLid("", "pan", True)).limit(BY_HAND) == COVERED


def test_the_jar_is_sure_to_hold_enough_of_that_solid_and_nothing_else():
    assert stocked(103_000).limit(BY_HAND) is None
    short = stocked(102_999, 200_000)
    assert short.limit(BY_HAND) == runs_out(103, 102.999)
    assert [type(each) for each in short.judge(BY_HAND)] == [Shortage]
    assert stocked().fill("jar").limit(BY_HAND) == runs_out(103, 0)
    assert stocked(reagent="sand").limit(BY_HAND) == stocked(water=1).limit(BY_HAND) == PLUMBING


def test_what_goes_in_is_the_target_with_its_tolerance_and_the_balances_error():
    bench, weighed = stocked(), Weight(97_000, 103_000, 0.5, SOLUBILITY, 5_000_000)
    flow = Flow("pan", Amount(0, 51_500), "jar", "salt", makes_sample=True, weight=weighed)
    assert (bench.flows(BY_HAND), bench.flows(SEEN)) == ((flow,), ())
    assert bench.flows(INTO_BOAT)[0].makes_sample is False
    assert weight(bench, replace(BY_HAND, mass_ug=1000))[:2] == (0, 4000)
    assert weight(bench, replace(BY_HAND, balance="rough"))[:2] == (98_000, 102_000)


def test_unweighed_it_may_be_all_that_fits_or_all_that_there_is():
    bench = stocked(6_000_000, 7_000_000)
    assert weight(bench, UNWEIGHED) == (98_000, 102_000, 7_000_000)
    assert weight(bench, replace(UNWEIGHED, source=None))[2] == 10_000_000
    assert weight(bench, INTO_BOAT)[2] == 500_000
    assert weight(bench.fill("jar"), BY_HAND)[2] == 0


def test_a_boat_gives_what_it_holds_less_what_may_stay_on_it():
    bench = stocked()
    assert weight(bench, FROM_BOAT) == (0, 0, 0)
    assert weight(record(bench, BOAT, 50_000, 52_000), FROM_BOAT) == (47_000, 52_000, 52_000)
    assert bench.flows(FROM_BOAT)[0].from_tip


def test_a_dose_is_recorded_with_its_lots_once_it_leaves_the_boat():
    bench, dose = stocked(lot="lot 1"), Dose(7, "doser", "pan", 0, 0, {"salt": "lot 1"}, 100)
    assert bench.doses(BY_DOSER) == (dose,)
    assert bench.doses(BY_DOSER, done=False) == (replace(dose, delivered_ul=None),)
    assert bench.doses(INTO_BOAT) == bench.doses(SEEN) == ()
    assert bench.doses(replace(UNWEIGHED, source=None))[0].lots == {"salt": None}
    record(bench.do(UNWEIGHED), "jar", 9_000_000, lot="lot 2").do(UNWEIGHED)
    assert bench.doses(replace(BY_HAND, source="vial"))[0].lots == {"salt": "lot 1, lot 2"}


def test_a_persons_word_that_it_has_dissolved_is_taken_only_if_it_will_last():
    def solvents():
        return bench.ledger.contents("vial").solids["salt"].dissolved_in

    bench, for_now = stocked().do(UNWEIGHED), replace(SEEN, lasts=False)
    assert bench.limit(SEEN) == built_in("empty", "volume")
    assert record(bench, "vial", 1000, water=500_000).limit(SEEN) is None
    bench.ledger.temperatures.kept["vial"] = Warmth.at(60, 60, 0)
    assert (bench.limit(SEEN), bench.limit(for_now)) == (UNSOUND, None)
    bench.do(for_now)
    assert solvents() == set()
    bench.do(SEEN)
    assert solvents() == {"water"}
