"""Controls: what they may be set to, how long they stay on, and who must agree."""

from dataclasses import replace
from functools import cache
from math import inf

import pytest

from interlocks.footprint import Doing, Footprint
from protocol import events
from protocol.devices import Capabilities, Control
from protocol.layout import Layout
from protocol.operations import Pause, SetControl
from protocol.station import StationFile
from tests.interlocks.bench import CAPABILITIES, Bench, figures, rule, submitted, usual_layout
from tests.interlocks.moving import parked
from tests.interlocks.verdicts import built_in, out_of_range

KEY, OFF = "heater.celsius", SetControl("heater", "celsius", None)
ASKED = [("rule", None, None)]


def heat(lease_s=60, celsius=50, **keys):
    return SetControl("heater", "celsius", celsius, lease_s, **keys)


def at(bench, now_s):
    bench.now_s = now_s
    return bench


def timed(limit_s=100):
    return Bench(rule("setpoint", devices="heater", max_lease_s=limit_s))


@cache
def with_valves():
    controls = {"valve": Control("", 0, 1), "gear": Control("", 0, 9, choices=(1, 4, 8))}
    table = usual_layout().station.model_dump(exclude_unset=True)
    table["devices"]["io"]["moves_material"] = ["valve"]
    station = StationFile.model_validate(table)
    return Layout(station, {}, {**CAPABILITIES, "io": Capabilities({}, controls)})


def test_a_control_that_moves_material_is_never_switched_on():
    bench = Bench(layout=with_valves())
    assert bench.limit(SetControl("io", "valve", 1, 9)) == built_in("material", "plumbing")
    assert bench.limit(SetControl("io", "valve", None)) is None


def test_a_control_with_choices_takes_one_and_the_refusal_gives_the_nearest():
    bench = Bench(layout=with_valves())
    found = [bench.limit(SetControl("io", "gear", each, 9)) for each in (4, 5)]
    assert found == [None, out_of_range(5, 4)]


def test_a_heater_shaker_may_heat_with_nothing_on_it():
    bench = parked()
    layout, warmth = bench.layout, {"celsius": Control("°C", 20, 95)}
    shaker = replace(can := layout.capabilities["shaker"], controls=can.controls | warmth)
    layout = Layout(layout.station, layout.definitions, layout.capabilities | {"shaker": shaker})
    assert Bench(layout=layout).limit(SetControl("shaker", "celsius", 50, 9)) is None


def test_switching_off_is_of_its_device():
    assert Bench().footprint(OFF) == Footprint("heater", Doing.SWITCHING_OFF)


def test_holds_share_a_control_until_the_last_and_the_longest_lease_stands():
    def needless():
        operations = replace(OFF, for_hold=True), OFF, heat(for_hold=True)
        return [bench.ask("is_needless", each, bench.ledger) for each in operations]

    bench = at(Bench(), 5)
    assert needless() == [False] * 3
    bench.do(heat(60, for_hold=True), action="one").do(heat(9, for_hold=True), action="two")
    controls = bench.ledger.controls
    assert (controls.keepers, controls.switched_s) == ({KEY: {"one", "two"}}, {KEY: 5})
    assert (controls.settings, needless()) == (
        {"heater": {"celsius": (50, 65)}},
        [True, False, False],
    )
    assert bench.do(heat(9)).ledger.controls.keepers == {}
    assert not bench.ask("is_needless", Pause(1), bench.ledger)


def test_a_rehearsal_counts_time_on_and_starts_each_lease_afresh():
    def ahead(*operations):
        ledger = (bench := Bench()).ledger
        bench.interlock.project(operations, ledger, 0, None)
        return ledger.controls.ahead

    assert ahead(heat(60), Pause(20), heat(5)) == {KEY: (20, 5)}
    assert ahead(heat(60), Pause(20), replace(OFF, lease_s=9)) == {KEY: (20, 0)}


def test_time_on_adds_up_over_the_steps_of_one_request():
    bench = timed(0.3)
    assert bench.check(heat(0.1), Pause(9), heat(0.2000004)) == []
    assert figures(bench.check(heat(0.25), Pause(9), heat(0.25))) == [("rule", 0.5, 0.3)]
    assert bench.check(heat(0.1), Pause(9), heat(0.200001)) != []


def test_the_last_lease_may_start_late_and_still_ends_when_the_request_has_had_its_time():
    def off_by_s(device="heater", control="celsius"):
        return bench.interlock.book.checks[0].off_by_s(device, control, bench.ledger)

    bench = timed()
    assert off_by_s() == inf
    bench.do(heat(), action="earlier")
    at(bench, 10).note(submitted("action"))
    assert (off_by_s(), at(bench, 40).do(heat()) and off_by_s()) == (100, 110)
    assert at(bench, 109.9).judge(heat(), action="action") == []
    assert figures(at(bench, 110).judge(heat(), action="action")) == [("rule", 160, 100)]
    assert bench.judge(heat(), action="another") == []
    bench.do(SetControl("shaker", "celsius", 5, 9), SetControl("heater", "fan", 5, 9))
    assert off_by_s("shaker") == off_by_s(control="fan") == inf
    bench.note(events.MadeSafe("heater", ""))
    assert off_by_s() == inf


def test_a_rule_with_no_limit_on_time_ends_no_lease():
    bench = Bench(rule("setpoint", devices="heater", max=60)).do(heat())
    assert bench.interlock.book.checks[0].off_by_s("heater", "celsius", bench.ledger) == inf


@pytest.mark.parametrize(
    ("steps", "step_kind", "operation", "found"),
    [
        (["set_temperature"], "set_temperature", heat(), ASKED),
        (["set_temperature"], "hold", heat(), ASKED),
        (["stir"], "hold", SetControl("shaker", "rpm", 5, 9), ASKED),
        (["stir"], "hold", heat(), []),
        (["set_temperature"], "hold", OFF, []),
        (["set_temperature"], "set", heat(), []),
    ],
)
def test_a_hold_needs_the_approval_of_the_step_that_it_stands_for(
    steps, step_kind, operation, found
):
    bench = Bench(rule("approval", steps=steps))
    assert figures(bench.check(operation, step_kind=step_kind)) == found
    assert bench.check(operation, step_kind=step_kind, approved={"rule"}) == []
