"""What each kind of rule tells the review, the examples and a run about itself."""

import pytest

from interlocks.circumstances import Circumstances
from interlocks.rules.hazards import LeftOn, Meeting, OldCalibration, SetTooHigh, Unheeded
from interlocks.rules.strictness import looser_when
from protocol.model import InputError
from protocol.readings import SensorState
from tests.interlocks.bench import Bench, box, by_hand, figures, rule, without_gantry

HAZARDS = (
    TOO_FAST := SetTooHigh("shaker", "rpm"),
    LEFT_ON := LeftOn("shaker", "rpm"),
    GAS := Meeting("a", frozenset({"hcl", "bleach"})),
    OLD := OldCalibration("pump"),
    SetTooHigh("shaker", "tilt"),
    SetTooHigh("heater", "rpm"),
    Meeting("b", GAS.reagents),
    Meeting("a", frozenset({"hcl", "lye"})),
    OldCalibration("needle"),
    LeftOn("pump", "rpm"),
    Unheeded("io.fumes"),
)
SHAKER = {"devices": "shaker", "control": "rpm"}


def check_of(kind, **keys):
    return Bench(rule(kind, **keys)).interlock.book.checks[0]


@pytest.mark.parametrize(
    ("kind", "keys", "covered"),
    [
        ("setpoint", SHAKER | {"max": 5}, [TOO_FAST]),
        ("setpoint", SHAKER | {"max_lease_s": 5}, [LEFT_ON]),
        ("setpoint", SHAKER | {"min": 5}, []),
        ("approval", SHAKER, [TOO_FAST]),
        ("incompatible", {"classes": ["acid", "bleach"], "vessels": "a"}, [GAS]),
        ("calibration", {"devices": "pump", "max_age_h": 1}, [OLD]),
        ("calibration", {"devices": "pump", "max_uses": 1}, [OLD]),
        ("calibration", {"devices": "pump"}, []),
    ],
)
def test_a_rule_deals_with_only_the_hazard_that_it_limits(kind, keys, covered):
    assert list(filter(check_of(kind, **keys).covers, HAZARDS)) == covered


@pytest.mark.parametrize(
    ("keys", "agreed"), [({"min": 2}, [2, 9]), ({"max": 5}, [0, 5]), ({}, [0, 9])]
)
def test_an_example_gets_the_nearest_reading_that_satisfies_a_sensor_rule(keys, agreed):
    assert list(map(check_of("sensor", sensor="io.fumes", **keys).agreeable, (0, 9))) == agreed


@pytest.mark.parametrize("sensors", [{}, {"io.fumes": SensorState(None, "bad", None)}])
def test_a_sensor_that_has_given_no_reading_holds_work_back(sensors):
    bench = Bench(rule("sensor", sensor="io.fumes"))
    assert figures(bench.check(by_hand("a"), sensors=sensors)) == [("rule", None, None)]
    assert len(bench.interlock.unmet(Circumstances(0, sensors))) == 1


@pytest.mark.parametrize("key", ["check_every_uses", "check_every_h"])
def test_a_coordinator_may_not_make_the_station_dose_and_weigh(key):
    check_of("calibration", devices="pump", max_uses=1).rule.require_fit_for_coordinator()
    with pytest.raises(InputError) as raised:
        check_of("calibration", devices="pump", **{key: 1}).rule.require_fit_for_coordinator()
    assert raised.value.field == key


@pytest.mark.parametrize("rules", [[], [rule("calibration", devices="pump")]])
def test_a_lapsed_calibration_names_its_device(rules):
    bench = Bench(*rules)
    bench.calibrate("pump", problem="it failed")
    (found,) = bench.interlock.calibration_lapses("pump", bench.ledger, 0)
    assert (found.device, found.value, found.limit) == ("pump", None, None)


def test_a_kind_that_does_not_say_so_suspends_nobody_and_asks_for_no_weighing():
    check, ledger = check_of("volume", vessels="a", max_ul=1), Bench().ledger
    assert not check.suspends("planner", ledger, 0)
    assert not check.weighing_is_due(ledger.metrology.calibrations["pump"], 0)


def test_a_key_with_one_lax_value_is_looser_only_when_it_takes_that():
    changes = ("stop", "refuse"), ("refuse", "stop"), ("stop", "warn"), ("refuse", "refuse")
    found = [looser_when("refuse").direction(*each) for each in changes]
    assert found == ["looser", "tighter", "neither", "neither"]


def test_a_zone_needs_a_gantry():
    with pytest.raises(InputError) as raised:
        Bench(rule("zone", box_mm=box((0, 5), (0, 5), (0, 5))), layout=without_gantry())
    assert raised.value.field == "rule[0].box_mm"
