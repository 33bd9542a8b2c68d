"""The `temperature` rule: which limit applies, and each way in which a vessel could pass it."""

from functools import cache

import pytest

from interlocks.circumstances import Circumstances
from interlocks.liquids.change import Change
from interlocks.liquids.contents import EMPTY
from interlocks.liquids.warmth import Warmth
from interlocks.rules.hazards import Boiling, Unheeded
from protocol import events
from protocol.devices import Capabilities, Control
from protocol.events import Amount, Flow, Weight
from protocol.layout import Layout
from protocol.model import InputError
from protocol.operations import CarryByHand, Pause, SetControl, SetLid
from protocol.readings import SensorState
from protocol.records import OfConditions, Violation
from protocol.station import StationFile
from tests.interlocks.bench import Bench, by_hand, rule, usual_layout
from tests.interlocks.verdicts import verdict
from tests.pipettes import robot

ROOM, WELL, SYRINGE = 30, "plate/A1", "pump:syringe"
REAGENTS = {
    "water": {"boiling_celsius": 100},
    "ethanol": {"boiling_celsius": 78.3, "flash_celsius": 45, "classes": ["flammable"]},
    "fuel": {"boiling_celsius": 150, "classes": ["flammable"]},
    "oil": {"flash_celsius": 120},
    "ether": {"boiling_celsius": 35},
    "azide": {"boiling_celsius": 100, "classes": ["azide"]},
    "brew": {},
    "salt": {"phase": "solid"},
}
BOILING, FLASH = {"below_boiling_celsius": 10}, {"below_flash_celsius": 5}


@cache
def layout():
    """`heater` warms `pot` and `stock`; `block` warms whatever stands on the site `hot`."""
    plain = {"driver": "none", "link": {"address": "none"}}
    heater = {"kind": "heater", "min_celsius": 0, "max_celsius": 200, **plain}
    table = {
        "format": 1,
        "name": "warm",
        "unguarded": True,
        "reagents": REAGENTS,
        "vessels": {
            **{name: {"capacity_ul": 5000} for name in ("pot", "cold", "other")},
            "waste": {"role": "waste", "capacity_ul": 10_000},
            "stock": {"role": "source", "holds": "azide", "capacity_ul": 10_000},
        },
        "sites": {"shelf": {}, "far": {}, "hot": {"device": "block"}},
        "labware": {"plate": {"definition": "", "site": "shelf"}},
        "devices": {
            "heater": {**heater, "vessels": "pot", "heats_celsius": {"boost": 150}},
            "bath": {**heater, "vessels": "stock"},
            "block": heater,
            "lamp": {"kind": "instrument", **plain},
            "pump": {
                **usual_layout().station.devices["pump"].model_dump(exclude_unset=True),
                "inlets": {"stock": 1},
                "outlets": {"pot": 2, "waste": 3},
            },
        },
    }
    controls = {name: Control("", 0, 200) for name in ("celsius", "boost", "rpm")}
    capabilities = {
        **dict.fromkeys(table["devices"], Capabilities({"temperature": "°C"}, controls)),
        "lamp": Capabilities({}, {"power": Control("", 0, 200)}),
        "pump": Capabilities(),
    }
    definitions = {"plate": robot.layout_of().definitions["plate"]}
    return Layout(StationFile.model_validate(table), definitions, capabilities)


def warm(**keys):
    return Bench(rule("temperature", **keys), layout=layout()).ready()


def heat(celsius, device="heater", control="celsius"):
    return SetControl(device, control, celsius, 600)


def readings(**celsius):
    celsius = dict.fromkeys(("heater", "bath", "block"), 20) | celsius
    return {f"{name}.temperature": SensorState(each, "good", 0) for name, each in celsius.items()}


def refusal(bench, *operations, **celsius):
    """The temperature and its limit, or None."""
    found = bench.check(*operations, sensors=readings(**celsius))
    return figures(next((each for each in found if each.rule == "rule"), None))


def figures(found):
    assert found is None or verdict(found)[:2] == ("rule", "temperature")
    return found and (found.value, found.limit)


def limit(bench, device="heater"):
    """The highest setpoint, checked from both sides. None if there is no limit."""
    if (found := refusal(bench, heat(200, device))) is None:
        return None
    most = max(found[1], ROOM)
    assert refusal(bench, heat(most, device)) is None
    assert refusal(bench, heat(most + 0.1, device)) == (round(most + 0.1, 1), found[1])
    return found[1]


def lid(holder="pot", on=True):
    return SetLid("", holder, on)


def carry(to, source="shelf"):
    return CarryByHand("", "plate", source, to, None, None)


def with_salt(bench):
    salt = {"salt": Weight(1000, 1000, 1)}
    bench.note(events.VesselsSet(["pot"], {}, True, None, "", "", solids=salt))
    return bench


def check_of(bench):
    return bench.interlock.book.checks[0]


@pytest.mark.parametrize(
    ("keys", "reagents", "expected"),
    [
        (BOILING, [], None),
        (BOILING, ["water"], 90),
        (BOILING, ["water", "ethanol"], 68.3),
        ({"below_boiling_celsius": 10.0000004}, ["ethanol"], 68.3),
        (BOILING, ["ether"], 25),
        (BOILING, ["brew"], ROOM),
        (BOILING, ["oil"], ROOM),
        (BOILING, ["fuel"], 140),
        (BOILING, ["undeclared"], ROOM),
        (FLASH, ["ethanol"], 40),
        (FLASH, ["oil"], 115),
        (FLASH, ["water"], None),
        (FLASH, ["fuel"], ROOM),
        (FLASH, ["brew"], ROOM),
        (BOILING | FLASH, ["ethanol"], 40),
        (BOILING | {"solids_celsius": 60}, ["brew"], ROOM),
        ({"max_celsius": 70}, [], 70),
        ({"max_celsius": 70}, ["brew", "undeclared"], 70),
        ({"max_celsius": 95} | BOILING, ["water"], 90),
        ({"ceilings_celsius": {"azide": 40}}, ["water"], None),
        ({"ceilings_celsius": {"azide": 40}}, ["water", "azide"], 40),
        ({"ceilings_celsius": {"ethanol": 50, "flammable": 60}}, ["ethanol"], 50),
        ({"ceilings_celsius": {"flammable": 60, "ethanol": 50}}, ["ethanol"], 50),
        ({"capped_celsius": 50}, ["water"], None),
        ({"max_celsius": 70, "vessels": "cold"}, ["water"], None),
    ],
)
def test_the_lowest_limit_for_what_a_vessel_holds_is_its_highest_setpoint(keys, reagents, expected):
    assert limit(warm(**keys).fill("pot", **dict.fromkeys(reagents, 100))) == expected


@pytest.mark.parametrize(("solids_celsius", "expected"), [(None, ROOM), (10, ROOM), (60, 60)])
def test_a_solid_with_no_boiling_point_is_heated_only_as_the_rule_says(solids_celsius, expected):
    assert limit(with_salt(warm(**BOILING, solids_celsius=solids_celsius))) == expected


def test_liquid_of_no_reagent_is_not_heated_however_little_there_is():
    bench = warm(**BOILING, trace_ul=5)
    bench.ledger.vessels.contents["pot"] = EMPTY._replace(total=Amount(0, 1))
    assert limit(bench) == ROOM


def test_a_residue_counts_unless_the_rule_passes_over_traces_and_always_for_a_ceiling():
    def rinsed(**keys):
        return warm(**keys).fill("pot", ethanol=100).fill("pot", clean=False, water=100)

    assert (limit(rinsed(**BOILING)), limit(rinsed(**BOILING, trace_ul=0))) == (68.3, 90)
    assert limit(rinsed(**BOILING, trace_ul=5, ceilings_celsius={"ethanol": 50})) == 50


def test_a_trace_is_at_most_so_much_with_its_error_and_is_never_a_solid():
    bench = warm(**BOILING, trace_ul=5)
    assert limit(bench.fill("pot", water=100, ethanol=5)) == 90
    held = bench.ledger.contents("pot")
    blurred = {**held.parts, "ethanol": Amount(5000, 5000, 1)}
    bench.ledger.vessels.contents["pot"] = held._replace(parts=blurred)
    assert limit(bench) == limit(bench.fill("pot", water=100, ethanol=5.001)) == 68.3
    assert limit(with_salt(bench)) == ROOM


@pytest.mark.parametrize(
    ("keys", "expected"),
    [
        ({"capped_celsius": 50}, (None, 50, 50)),
        (BOILING, (90, 90, 90)),
        (BOILING | {"capped_below_boiling_celsius": 30}, (90, 70, 70)),
        (BOILING | {"capped_below_boiling_celsius": -20}, (90, 120, 90)),
    ],
)
def test_a_lid_changes_the_limit_and_one_in_doubt_takes_the_worse(keys, expected):
    bench = warm(**keys).fill("pot", water=100)
    assert (limit(bench), limit(bench.do(lid())), limit(bench.interrupt(lid()))) == expected


@pytest.mark.parametrize(
    ("keys", "expected"),
    [
        (BOILING | {"capped_below_boiling_celsius": -20}, (90, 120)),
        ({"ceilings_celsius": {"azide": 40}}, (40, 40)),
        ({"ceilings_celsius": {"azide": 40}, "max_celsius": 35}, (35, 35)),
        ({"ceilings_celsius": {"water": 40}, "max_celsius": 70}, (70, 70)),
    ],
)
def test_a_bottle_whose_level_was_never_recorded_holds_its_reagent(keys, expected):
    bench = warm(**keys)
    del bench.ledger.vessels.contents["stock"]
    assert (limit(bench, "bath"), limit(bench.do(lid("stock")), "bath")) == expected


def test_a_bottle_that_is_recorded_clean_does_not():
    assert limit(warm(**BOILING).fill("stock"), "bath") is None


def test_a_relay_heats_as_far_as_is_declared_and_other_controls_not_at_all():
    bench = warm(**BOILING).fill("pot", water=100)
    assert refusal(bench, heat(1, control="boost")) == (150, 90)
    assert refusal(bench, heat(200, control="rpm"), heat(200, "lamp", "power")) is None


def test_a_setpoint_may_always_be_lowered_or_switched_off():
    bench = warm(**BOILING).fill("pot", water=100).do(heat(120))
    assert refusal(bench, heat(119.9)) is refusal(bench, heat(None)) is None
    assert refusal(bench, heat(120)) == (120, 90)
    assert refusal(bench.interrupt(heat(130)), heat(125)) == (125, 90)


def test_a_heater_is_limited_by_the_worst_well_of_what_stands_on_it():
    bench = warm(**BOILING).fill(WELL, water=100).fill("plate/B1", ethanol=100)
    assert limit(bench, "block") is None
    assert limit(bench.fill("plate/C1", water=100).do(carry("hot")), "block") == 68.3
    assert limit(warm(max_celsius=50, vessels="pot").do(carry("hot")), "block") is None


def test_a_heater_is_limited_by_what_a_pump_is_filling_from_it():
    bench = warm(**BOILING, vessels=["pot", "cold"]).fill("cold", ethanol=9).fill("other", ether=9)
    flows = Flow("other", Amount(1, 1), "pot"), Flow("cold", Amount(1, 1), reagent="water")
    bench.note(events.Began("a", 0, Pause(1), flows))
    assert limit(bench) is None
    bench.note(events.Began("b", 0, Pause(1), (Flow("cold", Amount(1, 1), "pot"),)))
    assert limit(bench) == 68.3


def test_labware_is_not_put_on_a_heater_that_is_too_hot_for_it():
    bench = warm(**BOILING).fill(WELL, water=100)
    assert refusal(bench, carry("hot"), block=90) is refusal(bench, carry("far"), block=99) is None
    assert refusal(bench, carry("hot"), block=90.01) == (90.1, 90)
    assert refusal(bench, carry("hot"), block=None) == (200, 90)
    assert refusal(bench.fill(WELL, ether=100), carry("hot")) is None
    assert refusal(warm(max_celsius=50, vessels="pot"), carry("hot"), block=99) is None


def test_a_hot_vessel_is_not_covered_if_that_lowers_its_limit():
    bench = warm(capped_celsius=50)
    assert refusal(bench, lid(), heater=50) is refusal(bench, lid(on=False), heater=60) is None
    assert refusal(bench, lid(), heater=50.1) == (50.1, 50)
    assert refusal(bench.do(lid()), lid(), heater=60) is None
    assert refusal(bench.interrupt(lid()), lid(), heater=60) == (60, 50)
    assert refusal(warm(max_celsius=50), lid(), heater=60) is None
    assert refusal(warm(capped_celsius=50, vessels="cold"), lid(), heater=60) is None


def test_a_vessel_under_pressure_is_not_opened_whichever_well_it_is():
    bench = warm(**BOILING, capped_below_boiling_celsius=-20).fill("plate/H12", water=100)
    bench.do(lid("plate"), carry("hot"))
    assert refusal(bench, lid("plate", on=False), block=90) is None
    assert refusal(bench, lid("plate", on=False), block=110) == (110, 90)


def test_nothing_goes_into_a_vessel_that_is_too_hot_for_it_but_a_quench_may():
    bench = warm(**BOILING).fill("pot", ethanol=100)
    assert refusal(bench, by_hand("pot", ethanol=1), heater=68.3) is None
    assert refusal(bench, by_hand("pot", ethanol=1), heater=68.4) == (68.4, 68.3)
    assert refusal(bench, by_hand("pot", water=1), heater=90) is None
    assert refusal(bench, by_hand("pot", water=1), heater=91) == (91, 90)
    assert refusal(bench, by_hand("cold", ether=1)) == (ROOM, 25)
    assert refusal(bench.fill("cold", ether=1), by_hand("cold", water=1)) is None


def test_an_addition_is_judged_by_the_vessels_own_limits_too():
    bench = warm(max_celsius=50)
    assert refusal(bench, by_hand("pot", water=1), heater=51) == (51, 50)
    assert refusal(bench, heat(50.10000004)) == (50.1, 50)


def test_a_trace_is_passed_over_in_additions_and_at_a_lid_too():
    bench = warm(**BOILING, trace_ul=5, capped_below_boiling_celsius=20).fill("pot", water=9)
    assert refusal(bench, by_hand("pot", ethanol=5), lid(), heater=80) is None
    assert refusal(bench, by_hand("pot", ethanol=5), lid(), heater=81) == (81, 80)


def test_covering_may_raise_the_limit_and_is_then_allowed_however_hot():
    bench = warm(**BOILING, capped_below_boiling_celsius=-20, capped_celsius=110)
    assert refusal(bench.fill("pot", water=9), lid(), heater=130) is None
    bench = warm(**BOILING, capped_below_boiling_celsius=-20, capped_celsius=80)
    assert refusal(bench.fill("pot", water=9).do(lid()), lid(on=False), heater=130) is None


def test_a_refusal_for_want_of_a_reading_is_of_the_conditions():
    bench, addition = warm(**BOILING), by_hand("pot", water=1)
    (unread,), (hot,) = bench.check(addition), bench.check(addition, sensors=readings(heater=95))
    assert (type(unread), figures(unread), type(hot)) == (OfConditions, (200, 90), Violation)
    assert check_of(bench).sensors == readings().keys()


def changed(bench, vessel, before, after, *, adds=True, celsius=None, kept=None):
    """Contents are in µL. `celsius` is that of what arrives, and `kept` the vessel's own."""
    before, after = (
        bench.fill("other", **each).ledger.contents("other") for each in (before, after)
    )
    if kept:
        bench.ledger.temperatures.kept[vessel] = Warmth.at(kept, kept, 0)
    warmth = Warmth.at(celsius, celsius, 0) if celsius else Warmth()
    change = Change(vessel, before, after, adds, 1, warmth=warmth)
    return figures(check_of(bench).change(change, bench.ledger, Circumstances(0, readings())))


def test_warm_liquid_is_judged_against_all_that_it_joins():
    bench, joined = warm(**BOILING), ({"ethanol": 9}, {"ethanol": 9, "water": 1})
    assert changed(bench, "cold", *joined, celsius=68.3) is None
    assert changed(bench, "cold", *joined, celsius=68.4) == (68.4, 68.3)
    capped = warm(**BOILING, capped_below_boiling_celsius=-5).do(lid("cold"))
    assert changed(capped, "cold", *joined, celsius=83.3, kept=105) is None
    assert changed(capped, "cold", *joined, celsius=83.4) == (83.4, 83.3)


def test_a_draw_is_judged_only_for_what_the_needle_leaves_behind():
    bench, hot = warm(**BOILING, capped_celsius=50), {"adds": False, "kept": 80}
    assert changed(bench, "cold", {"ethanol": 9}, {"ethanol": 8}, **hot) is None
    assert changed(bench, "cold", {"ethanol": 9}, {"ethanol": 10}, **hot) == (80, 68.3)
    assert changed(bench, "cold", {"water": 9}, {"water": 8, "ethanol": 1}, **hot) == (80, 68.3)
    assert changed(bench.do(lid("cold")), "cold", {"water": 9}, {"water": 8}, **hot) is None


def test_a_syringe_is_judged_only_by_its_contents_where_warm_liquid_meets_another():
    bench, meeting = warm(**BOILING, max_celsius=40), ({"water": 9}, {"water": 9, "ether": 1})
    assert changed(bench, SYRINGE, *meeting, kept=ROOM) is None
    assert changed(bench, SYRINGE, *meeting, kept=31) == (31, 25)
    assert changed(bench, SYRINGE, {}, {"ether": 1}, kept=31) is None
    assert changed(bench, SYRINGE, {"water": 9}, {"water": 10}, kept=90) is None
    assert SYRINGE in check_of(bench).vessels


def test_a_setpoint_that_a_record_has_made_too_high_stops_the_station():
    def watched(ledger):
        return figures(check_of(bench).watch(ledger, Circumstances(0)))

    bench = warm(**BOILING).fill("pot", water=100)
    assert watched(bench.ledger) is watched(bench.do(heat(80)).ledger) is None
    assert watched(bench.fill("pot", ethanol=100).ledger) == watched(bench.ledger) == (80, 68.3)
    for celsius, expected in ((60, None), (70, (70, 68.3))):
        rehearsed = bench.ledger.copy()
        bench.interlock.project([heat(celsius)], rehearsed, 0, None)
        assert watched(rehearsed) == expected
    assert watched(bench.do(heat(60)).interrupt(heat(75)).ledger) == (75, 68.3)


@pytest.mark.parametrize(
    ("keys", "reagent", "is_covered"),
    [
        (BOILING, "water", True),
        (BOILING | {"vessels": "cold"}, "water", False),
        (FLASH, "water", False),
        ({"ceilings_celsius": {"azide": 40}}, "azide", True),
        ({"ceilings_celsius": {"azide": 40}}, "water", False),
        ({"max_celsius": 99.9}, "water", True),
        ({"max_celsius": 100}, "water", False),
        ({"max_celsius": 50}, "brew", False),
    ],
)
def test_which_boiling_a_rule_deals_with(keys, reagent, is_covered):
    check = check_of(warm(**keys))
    assert check.covers(Boiling("pot", reagent)) == is_covered
    assert check.covers(Unheeded("heater.temperature"))
    assert not check.covers(Unheeded("io.fumes"))


@pytest.mark.parametrize(
    ("keys", "field"),
    [
        ({}, ""),
        (FLASH | {"capped_below_boiling_celsius": 5}, ".capped_below_boiling_celsius"),
        ({"max_celsius": 50, "solids_celsius": 40}, ".solids_celsius"),
        ({"max_celsius": 50, "trace_ul": 1}, ".trace_ul"),
        ({"ceilings_celsius": {"asid": 40}}, ".ceilings_celsius"),
        ({"max_celsius": 50, "vessels": "tub"}, ".vessels"),
        (BOILING | {"trace_ul": 1}, ".trace_ul"),  # its pump's tubes are of unknown size
    ],
)
def test_a_rule_that_could_not_work_names_the_key(keys, field):
    with pytest.raises(InputError) as raised:
        Bench(rule("temperature", **keys))
    assert raised.value.field == f"rule[0]{field}"


def test_the_gripper_and_a_persons_hands_are_both_watched():
    check = check_of(Bench(rule("temperature", max_celsius=50)))
    assert check.devices == {"heater", "gantry", lid().device}


def test_the_watch_looks_at_the_first_ledger_that_it_is_given():
    bench = warm(**BOILING).fill("pot", water=100).do(heat(95))
    bench.ledger.work.revision = 1
    assert figures(check_of(bench).watch(bench.ledger, Circumstances(0))) == (95, 90)
