"""A `sensor` rule goes by what was commanded, until a reading made since confirms it."""

from functools import cache

import pytest

from interlocks.circumstances import Circumstances
from interlocks.rules.commanded import Commanded
from protocol import events
from protocol.devices import Capabilities, Control
from protocol.layout import Layout
from protocol.operations import SetControl
from protocol.readings import SensorState
from tests.interlocks.bench import CAPABILITIES, Bench, altered, by_hand, figures, rule

WORK = by_hand("b", water=1)


@cache
def layout():
    readings = {"speed": "rpm", "tilt": "", "fault": "", "fumes": "ppm", "top.speed": "rpm"}
    shaker = Capabilities(readings, CAPABILITIES["shaker"].controls)
    io = Capabilities({"fumes": "ppm"}, {"rpm": Control("rpm", 0, 900)})
    reader = Capabilities({"lamp": "h"})
    capabilities = {**CAPABILITIES, "shaker": shaker, "io": io, "reader": reader}
    return Layout(altered("io", vessels="a").station, {}, capabilities)


def shake(rpm, device="shaker", control="rpm"):
    return SetControl(device, control, rpm, 600)


def speed(value, age_s=0.0, rate_per_s=0.0):
    return {"sensors": {"shaker.speed": SensorState(value, "good", age_s, rate_per_s)}}


def slow_only(**keys):
    return Bench(rule("sensor", sensor="shaker.speed", max=100, **keys), layout=layout())


@pytest.mark.parametrize(
    ("sensor", "controls"),
    [
        ("shaker.speed", ["rpm"]),
        ("shaker.top.speed", ["rpm"]),
        ("shaker.tilt", ["tilt"]),
        ("shaker.fault", []),
        ("shaker.fumes", []),
        ("heater.temperature", ["celsius"]),
    ],
)
def test_a_reading_follows_the_control_that_has_its_name_or_its_unit(sensor, controls):
    assert Commanded(sensor, layout()).controls == controls


def test_only_that_control_of_that_device_sets_it():
    bench, commanded = Bench(layout=layout()), Commanded("shaker.speed", layout())
    operations = shake(5), shake(None), shake(5, "io"), shake(5, control="tilt")
    found = [commanded.is_set_by(bench.footprint(each)) for each in operations]
    assert found == [True, False, False, False]


def test_a_speed_is_on_its_way_to_zero_for_30_s_and_a_temperature_never():
    def values(sensor, now_s):
        return Commanded(sensor, layout()).values(bench.ledger, now_s)

    bench = Bench(layout=layout())
    assert values("shaker.speed", 0) == []
    bench.now_s = 100
    bench.do(shake(500), shake(2, control="tilt"), shake(50, "heater", "celsius"))
    assert (values("shaker.speed", 900), values("shaker.fumes", 100)) == ([500], [])
    bench.do(shake(None), shake(None, "heater", "celsius"))
    assert (values("shaker.speed", 129.9), values("shaker.speed", 130)) == ([0], [])
    assert values("heater.temperature", 100) == []


@pytest.mark.parametrize(
    ("sensor", "happen", "outdates"),
    [
        ("io.fumes", lambda bench: bench.do(shake(5)), True),
        ("io.fumes", lambda bench: bench.note(events.Located("plate", None, None, "", "")), True),
        ("io.fumes", lambda bench: bench.do(by_hand("a", water=1)), True),
        ("io.fumes", lambda bench: bench.do(by_hand("b", water=1)), False),
        ("reader.lamp", lambda bench: bench.do(by_hand("a", water=1)), False),
    ],
)
def test_a_reading_is_outdated_by_what_happened_since_it_was_asked_for(sensor, happen, outdates):
    def is_outdated(age_s):
        state = SensorState(1, "good", age_s, took_s=2)
        return Commanded(sensor, layout()).outdates(state, bench.ledger, 15)

    bench = Bench(layout=layout())
    bench.now_s = 10
    happen(bench)
    assert [is_outdated(each) for each in (None, 3, 3.1)] == [False, False, outdates]


def test_work_is_refused_on_the_command_before_the_sensor_shows_it():
    bench = slow_only()
    assert bench.check(shake(100), WORK, **speed(0)) == []
    assert figures(bench.check(shake(101), WORK, **speed(0))) == [("rule", 101, 100)]
    tilt = shake(2, control="tilt")
    assert figures(bench.check(shake(101), tilt, **speed(0))) == [("rule", 101, 100)]
    assert figures(bench.do(shake(101)).judge(WORK, **speed(0))) == [("rule", 101, 100)]


def test_a_bad_setting_can_be_put_right_unless_the_reading_is_bad_too():
    bench = slow_only().do(shake(500))
    assert bench.check(shake(50), **speed(0)) == []
    assert figures(bench.check(shake(50), **speed(500))) == [("rule", 500, 100)]
    assert bench.interlock.unmet(Circumstances(0, **speed(500))) == []


def test_a_rehearsal_takes_it_that_the_reading_will_follow_and_the_operation_waits_for_it():
    bench, slowing = slow_only(max_rate_per_s=0.5).do(shake(500)), speed(500, rate_per_s=-9)
    assert bench.check(shake(None), WORK, **slowing) == []
    assert figures(bench.check(shake(None), WORK)) == [("rule", None, None)]
    bench.do(shake(None)).now_s = 1
    assert figures(bench.judge(WORK, **slowing)) == [("rule", 500, 100)]
    assert figures(bench.judge(WORK, **speed(500, age_s=2))) == [("rule", 500, 100)]
    early = bench.decide(WORK, **speed(0, age_s=2))
    assert (figures(early.violations), early.is_early) == ([("rule", None, None)], True)
    assert bench.judge(WORK, **speed(0, age_s=1)) == []
    bench.now_s = 30
    assert figures(bench.check(WORK, **slowing)) == [("rule", 500, 100)]


def test_a_reading_that_a_rehearsal_has_accepted_is_still_outdated_when_it_counts():
    bench = Bench(rule("sensor", sensor="io.fumes", max=9), layout=layout()).do(shake(5))
    old = {"io.fumes": SensorState(1, "good", 1)}
    assert bench.check(WORK, WORK, sensors=old) == []
    assert figures(bench.judge(WORK, sensors=old)) == [("rule", None, None)]
