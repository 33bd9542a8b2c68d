"""Pumps that run for a time, and their selector valves."""

from dataclasses import replace
from functools import cache

import pytest

from interlocks.footprint import Doing, Footprint
from interlocks.ledger.additions import Additions
from interlocks.mechanisms.continuous_pump import Loose, Runs
from interlocks.mechanisms.run_times import run_of
from interlocks.mechanisms.selector import Selectors
from protocol import events
from protocol.devices import Capabilities, Control
from protocol.events import Amount, Flow, Tube
from protocol.layout import Layout
from protocol.operations import Grant, Outcome, Run, Select
from protocol.records import Dose
from protocol.station import StationFile
from tests.interlocks.bench import Bench, renamed
from tests.interlocks.verdicts import LOST, UNSOUND, out_of_range

STOP = events.Stopped("", "")


@cache
def layout_of(timer_step_s=None, rate_step=0):
    """100 µL is good to 2.5 µL. With no timer, it may run on for 2.5 s if the daemon dies."""
    plain = {"driver": "none", "link": {"address": "none"}}
    sources = {name: {"role": "source", "holds": name} for name in ("water", "dye")}
    others = {"a": {}, "b": {}, "cup": {"role": "cup"}, "waste": {"role": "waste"}}
    pump = {"inlet": "in", "outlet": "out", "flow_ul_s": 10, "min_dose_ul": 10, "max_run_s": 100}
    pump |= {"tolerance_percent": 2, "tolerance_ul": 0.5, "hold_up_ul": 20, "flush_ul": 50}
    valve = {"kind": "selector", "hold_up_ul": 0, **plain}
    table = {
        "format": 1,
        "name": "flow",
        "unguarded": True,
        "reagents": {"water": {}, "dye": {}},
        "vessels": {k: {"capacity_ul": 20_000, **v} for k, v in (sources | others).items()},
        "devices": {
            "flow": {"kind": "continuous_pump", **pump, **plain},
            "in": {**valve, "ports": {"water": 1, "dye": 2, "b": 3}},
            "out": {**valve, "ports": {"a": 1, "cup": 2, "waste": 3}},
        },
    }
    driven = {"rate": Control("µL/s", 1, 50, rate_step)}
    if timer_step_s is not None:
        driven["seconds"] = Control("s", 1, 1000, timer_step_s)
    capabilities = dict.fromkeys(table["devices"], Capabilities(driven=driven, watchdog_s=1))
    return Layout(StationFile.model_validate(table), {}, capabilities)


class Rig(Bench):
    def __init__(self, gain=1, offset_ul=0, **keys):
        super().__init__(layout=layout_of(**keys))
        self.calibrate("flow", gain=gain, offset_ul=offset_ul)

    def run(self, volume_ul=100, rate=None, source="water", to="a", flushes=False, **keys):
        """Sets the valves for it."""
        line, ledger = self.layout.lines["flow"], keys.pop("ledger", self.ledger)
        self.do(*(Select(each.valve, each.port) for each in line.branches(source, to)))
        run = run_of(line, source, to, round(1000 * volume_ul), rate, ledger, **keys)
        return replace(run, flushes=flushes)

    def verdict(self, *args, **keys):
        return self.limit(self.run(*args, **keys))

    @property
    def runs(self):
        return self.ledger.of(Runs)

    @property
    def ports(self):
        return self.ledger.of(Selectors).ports


def test_a_run_is_told_under_its_calibration():
    plain = Run("flow", "water", "a", 100_000, 10, 10, 10, False, 0.25, 2.5)
    rig = Rig(gain=1.25, offset_ul=2)
    assert rig.run(ledger=None) == plain
    assert rig.run(calibrated=False) == replace(plain, told_ul_s=8, seconds=9.8, calibrated=False)
    assert rig.run(1).seconds == 0
    assert Rig().run(10, 3).seconds == 3.333333333


def test_rate_and_time_take_the_step_below():
    rig = Rig(timer_step_s=0.1, rate_step=0.1)
    runs = rig.run(100, 7.09), rig.run(2.1, 0.7), rig.run(1, 0.05), rig.run(70, 6.9999999)
    told = [(each.told_ul_s, each.seconds) for each in runs]
    assert told == [(7, 14.2), (0.7, 3), (0, 20), (6.9, 10.1)]
    assert runs[0].is_timed
    assert rig.run(70, 6.99999996).told_ul_s == 7
    stepped = Rig(rate_step=1)
    assert stepped.flows(stepped.run(100, 7.5))[0].rate_ul_s == 7.5


def test_a_run_goes_from_an_inlet_to_an_outlet_as_its_calibration_says():
    rig = Rig(gain=1.25)
    assert rig.verdict() is None
    assert rig.verdict(source="cup") == rig.verdict(to="b") == rig.verdict(ledger=None) == UNSOUND
    assert rig.limit(replace(rig.run(), seconds=10.1)) == UNSOUND


def test_an_uncalibrated_run_goes_into_waste_or_for_a_technician_the_cup():
    def verdicts(**given):
        runs = (rig.run(to=each, calibrated=False) for each in ("a", "cup", "waste"))
        return [rig.limit(run, **given) for run in runs]

    rig = Rig(gain=1.25)
    assert verdicts() == [UNSOUND, UNSOUND, None]
    assert verdicts(grant=Grant.SERVICE) == [UNSOUND, None, None]
    assert rig.verdict(to="waste", calibrated=False, ledger=None) is None


def test_a_flush_is_enough_and_goes_into_waste():
    rig = Rig()
    assert rig.verdict(50, to="waste", flushes=True) is None
    assert rig.verdict(49.999, to="waste", flushes=True) == rig.verdict(flushes=True) == UNSOUND


def test_a_flush_also_clears_the_tubes_of_both_valves():
    station = layout_of().station
    valves = {n: station.devices[n].model_copy(update={"hold_up_ul": 5}) for n in ("in", "out")}
    rig = Rig()
    station = station.model_copy(update={"devices": station.devices | valves})
    Bench.__init__(rig, layout=Layout(station, {}, rig.layout.capabilities))
    assert rig.verdict(70, to="waste", flushes=True) is None
    assert rig.verdict(69.999, to="waste", flushes=True) == UNSOUND


def test_both_valves_are_known_to_be_at_their_ports():
    rig = Rig()
    run = rig.run()
    assert rig.do(Select("out", 2)).limit(run) == UNSOUND
    assert rig.interrupt(Select("out", 1)).limit(run) == LOST
    assert rig.do(Select("out", 1), Select("in", 2)).limit(run) == UNSOUND


@pytest.mark.parametrize(
    ("keys", "volume_ul", "rate", "expected"),
    [
        ({}, 10, None, None),
        ({}, 9.999, None, out_of_range(9.999, 10)),
        ({"gain": 1.25}, 100, 1.25, None),
        ({"gain": 1.25}, 100, 1.24, out_of_range(1.24, 1.25)),
        ({"gain": 1.25}, 100, 62.5, None),
        ({"gain": 1.25}, 100, 62.6, out_of_range(62.6, 62.5)),
        ({}, 1000, None, None),
        ({}, 1001, None, out_of_range(100.1, 100)),
        ({}, 10, 20, None),
        ({}, 10, 20.00000001, None),
        ({}, 12, 25, out_of_range(0.48, 0.5)),
        ({"timer_step_s": 0}, 10, 10, None),
        ({"timer_step_s": 0, "offset_ul": 1}, 10, 10, out_of_range(1, 1)),
        ({"timer_step_s": 1}, 102.553, 10, out_of_range(10.2553, 1)),
        ({"timer_step_s": 1}, 102.552, 10, None),
    ],
)
def test_the_limits_of_volume_rate_and_time(keys, volume_ul, rate, expected):
    assert Rig(**keys).verdict(volume_ul, rate) == expected


def test_an_uncalibrated_run_may_be_coarse():
    assert Rig(timer_step_s=1).verdict(109, to="waste", calibrated=False) is None


def test_what_a_run_moves_and_may_move_if_the_daemon_dies():
    rig = Rig(gain=1.25)
    tubes = (
        Tube("flow:tube-inlet-1", primed_with=("water",)),
        Tube("flow:tube-line", 20_000),
        Tube("flow:tube-outlet-1"),
    )
    flow = Flow("a", Amount(100_000, 100_000, 2500 + 2550), "water", line=tubes, rate_ul_s=10)
    assert rig.flows(run := rig.run()) == (replace(flow, makes_sample=True, overrun_nl=25_500),)
    assert rig.footprint(run) == Footprint("flow", Doing.ACTUATING, needs_calibration=True)
    assert (rig.seconds(run), rig.ask("metered_steps", run)) == ((10, 10), 80_000)
    (flush,) = rig.flows(rig.run(source="b", to="waste", flushes=True))
    assert (flush.flushes, flush.from_sample, flush.makes_sample) == (True, True, False)


def test_an_uncalibrated_run_is_taken_at_its_worst_gain():
    rig = Rig()
    (flow,) = rig.flows(rig.run(to="waste", calibrated=False))
    assert (flow.amount, flow.rate_ul_s) == (Amount(75_000, 125_000, 2500 + 3188), 12.5)


def test_a_timed_run_is_out_only_by_its_offset_at_another_rate_and_its_timers_step():
    rig = Rig(offset_ul=-2, timer_step_s=1)
    (flow,) = rig.flows(run := rig.run(100, 25))
    assert (flow.amount, flow.overrun_nl) == (Amount(100_000, 100_000, 2500 + 3000 + 2000), 0)
    assert rig.ask("at_rate", run, 6, rig.ledger) == rig.run(100, 6)


def test_a_run_that_is_cut_short_is_charged_for_the_time_that_it_was_on():
    def charged(on_s):
        return rig.ask("flows_in", run, events.Began("a", 0, run, (flow,)), on_s, rig.ledger)

    rig = Rig(gain=1.25, offset_ul=-2)
    (flow,) = rig.flows(run := rig.run(to="waste", flushes=True))
    rest = replace(flow, flushes=False, overrun_nl=0)
    # Of the 40 µL that it was seen to give, 1.3 may be error and 4.5 lost in starting and stopping.
    assert charged((4, 5)) == (
        replace(rest, amount=Amount(34_200, 34_200), is_sure=True),
        replace(rest, amount=Amount(15_800, 15_800, 1500 + 4500)),
    )
    assert charged((0.1, 1)) == (replace(rest, amount=Amount(10_000, 10_000, 700 + 4500)),)


@pytest.mark.parametrize(
    ("is_primed", "arrived_nl", "widened"), [(True, 30_000, {"water", "a"}), (False, 10_000, {"a"})]
)
def test_only_what_came_after_the_part_that_is_sure_is_in_doubt(is_primed, arrived_nl, widened):
    rig = Rig()
    if is_primed:
        rig.do(rig.run(to="waste"))
    (flow,) = rig.flows(run := rig.run())
    rig.now_s, flow = 7, replace(flow, overrun_nl=0)
    rig.note(events.Began("cut", 0, run, (flow,)))
    sure = replace(flow, amount=Amount(30_000, 30_000), is_sure=True)
    more = replace(flow, amount=Amount(5000, 5000))
    rig.now_s = 20
    rig.note(events.Ended("cut", Outcome.UNKNOWN, flows=(sure, more)))
    doubt = rig.ledger.work.doubts["cut"]
    assert (doubt.began.flows, doubt.sure_nl, doubt.widened) == ((more,), arrived_nl, widened)
    assert rig.total("a")[:2] == (arrived_nl, arrived_nl + 5000)
    assert rig.ledger.of(Additions).inflows["a"].clock_s == 13
    assert rig.ledger.vessels.usage["water"].since(19) == 35_000
    assert rig.interrupt(run).ledger.work.doubts["action"].sure_nl is None


def test_what_is_sure_to_have_gone_rests_on_its_pumps_next_check():
    rig = Rig()
    sure = replace(rig.flows(run := rig.run())[0], is_sure=True)
    rig.note(events.Began("cut", 0, run, (sure,)))
    rig.note(events.Ended("cut", Outcome.UNKNOWN, flows=(sure,)))
    assert rig.ledger.contents("a").unchecked == {"flow"}


def test_a_dose_is_recorded_as_told_and_counts_against_the_calibration():
    rig = Rig(gain=1.25, timer_step_s=1)
    rig.note(events.VesselsSet(["water"], {"water": 9_000_000}, True, "lot 1", "", ""))
    rig.do(trial := rig.run(to="waste", calibrated=False))
    run, dose = rig.run(101), Dose(7, "flow", "a", 101, 100, {"water": "lot 1"})
    assert (rig.doses(run), rig.doses(trial)) == ((dose,), ())
    assert rig.doses(run, done=False) == (replace(dose, delivered_ul=None),)
    rig = Rig()
    rig.do(rig.run(), action="first").interrupt(rig.run(to="cup"), action="second")
    calibration = rig.do(trial).ledger.metrology.calibrations["flow"]
    assert (calibration.uses, calibration.actions_since_check[:2]) == (2, ("first", "second"))


def test_a_run_relies_on_its_pumps_next_check_wherever_the_liquid_goes():
    rig = Rig()
    rig.ask("carry_out", rig.run(), rig.ledger, 0, "dose")
    assert rig.ledger.metrology.calibrations["flow"].actions_since_check == ("dose",)


def flushed():
    rig = Rig()
    return rig.do(rig.run(to="waste", flushes=True))


def test_a_line_stays_flushed_only_while_it_carries_that_liquid():
    rig = flushed()
    assert rig.do(rig.run()).fill("a").runs.flushed_from == {"flow": "water"}
    assert rig.interrupt(rig.run(source="dye", to="waste", flushes=True)).runs.flushed_from == {}
    assert flushed().fill("flow:tube-line").runs.flushed_from == {}
    assert Rig().fill("flow:tube-line").runs.flushed_from == {}


@pytest.mark.parametrize("event", [events.Restored(""), events.JournalLost({}, "", "")])
def test_no_line_is_flushed_after_the_journal_is_lost(event):
    rig = flushed()
    rig.note(event)
    assert rig.runs.flushed_from == {}


@pytest.mark.parametrize(
    ("runs_on_s", "cut_off_s", "until_s"), [(1, 2.5, 101), (None, 2.5, 102.5), (None, None, 110)]
)
def test_a_run_that_was_not_seen_to_end_may_go_on_for_a_time(runs_on_s, cut_off_s, until_s):
    rig = Rig()
    rig.now_s, run = 100, replace(rig.run(), cut_off_s=cut_off_s)
    assert rig.do(run).runs.loose == {}
    rig.note(events.Began("a", 0, run, flows := rig.flows(run)), events.Flowing("a", flows))
    assert rig.runs.so_far == {"a": flows}
    rig.note(events.Ended("a", Outcome.UNKNOWN, runs_on_s=runs_on_s))
    assert rig.runs.may_be_running(until_s - 0.01) == {"flow": {"water", "a"}}
    assert rig.runs.may_be_running(until_s) == rig.runs.so_far == {}


@pytest.mark.parametrize("event", [events.DeviceFound("flow", ""), events.Reset("", "")])
def test_it_has_ended_once_its_pump_is_found_or_the_station_reset(event):
    rig = Rig()
    rig.interrupt(rig.run()).note(events.DeviceFound("in", ""))
    assert list(rig.runs.loose) == ["flow"]
    rig.note(event)
    assert rig.runs.loose == {}


def test_runs_and_valves_follow_a_rename():
    rig = flushed()
    rig.interrupt(rig.run())
    rig.note(renamed("vessel", "water", "jug"), renamed("device", "flow", "hplc"))
    rig.note(renamed("device", "in", "feed"))
    assert (rig.runs.flushed_from, rig.ports) == ({"hplc": "jug"}, {"feed": 1, "out": 1})
    assert rig.runs.loose == {"hplc": Loose(frozenset({"jug", "a"}), 2.5)}


def test_a_valve_turns_only_to_a_port_that_leads_somewhere():
    rig, turn = Rig(), Select("in", 3)
    assert rig.limit(turn) is None
    assert rig.limit(Select("in", 4)) == rig.limit(Select("flow", 1)) == UNSOUND
    assert rig.footprint(turn) == Footprint("in", Doing.ACTUATING)
    assert (rig.interrupt(turn).seconds(turn)[0], rig.do(turn).seconds(turn)[0]) == (0.25, 0)


@pytest.mark.parametrize(
    ("happenings", "known"),
    [
        ([STOP], {}),
        ([events.Started("", False)], {}),
        ([events.DeviceLost("in", ""), events.DeviceLost("flow", "")], {"out": 1}),
        ([events.Began("a", 0, Select("in", 2), ()), STOP, events.Ended("a", Outcome.DONE)], {}),
    ],
)
def test_a_valves_position_is_forgotten_at_a_stop_or_a_fault(happenings, known):
    rig = Rig()
    rig.run()
    rig.note(*happenings)
    assert rig.ports == known
