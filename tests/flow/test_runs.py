"""Doses by a continuous pump: what arrives, what is refused, and what the line passes on."""

import pytest

from harness.examples import assert_ledger_covers_truth, transfer
from harness.rig import rule
from stationd_twin import Twin
from tests.flow.benches import (
    ENDINGS,
    OUTLETS,
    dose,
    is_running,
    refusal,
    start_flowing,
    tables,
    true_ul,
)

APART = rule("apart", "incompatible", 'vessels = "vial-*"', 'classes = ["acid", "hypochlorite"]')
ONE_BOTTLE = {"inlets": {"bottle-water": 0}, "wash_with": None}
NO_WASTE = {"outlets": {"vial-1": 0, "vial-2": 0, "cup": 0}}


def contents(station, vessel):
    held = station.truth()["vessels"][vessel]["contents_ul"]
    return {name: volume_ul for name, volume_ul in held.items() if volume_ul > 1e-6}


def tubes(station, pump="pump"):
    return station.state()["devices"][pump]["tubes"]


@pytest.mark.parametrize("ending", ENDINGS)
def test_a_dose_arrives_at_its_rate(bench, ending):
    station = bench(ending)
    action = start_flowing(station, dose(600, "vinegar", rate_ul_s=10), 30)
    assert true_ul(station) == pytest.approx(300, rel=0.01)
    assert station.observer.call("action.wait", id=action)["status"] == "done"
    assert contents(station, "vial-1") == pytest.approx({"vinegar": 600}, rel=0.01)
    assert station.state()["vessels"]["vial-1"]["contents_ul"] == {"vinegar": [600, 600]}


def test_weighing_finds_a_drift_and_corrects_it(bench):
    station = bench()
    station.fault("drift", "pump", gain=0.85)
    station.technician.run({"do": "calibrate", "device": "pump", "check_only": True})
    assert station.state()["calibration"]["pump"]["status"] == "required"
    assert refusal(station, dose(500))["kind"] == "calibration"
    station.commission()
    station.coordinator.do(dose(500))
    assert true_ul(station) == pytest.approx(500, rel=0.01)


@pytest.mark.parametrize(
    ("ending", "step", "words"),
    [
        ("timer", dose(5), "below pump's least dose"),
        ("timer", dose(500, rate_ul_s=0.1), "its longest run is 3600 s"),
        ("timer", dose(20, rate_ul_s=0.01), "cannot run at 0.01"),
        ("timer", dose(500, rate_ul_s=30_000), "cannot run at 30000"),
        ("guard", dose(20, rate_ul_s=1000), "cannot time a run"),
        ("timer", dose(1990), "could overflow"),
        ("guard", dose(1900), "If the daemon died, pump could run on by 112"),
    ],
)
def test_a_run_is_bounded(bench, ending, step, words):
    assert words in refusal(bench(ending), step)["message"]


def test_a_rule_must_hold_even_after_an_overrun(bench):
    for ending, allowed in (("timer", True), ("watchdog", False)):
        station = bench(ending)
        station.apply_rules(rule("fill", "volume", 'vessels = "vial-*"', "max_ul = 500"))
        assert station.coordinator.check(dose(500))["allowed"] == allowed
        assert station.coordinator.check(dose(450, rate_ul_s=10))["allowed"]


def test_the_line_is_washed_between_two_liquids_and_not_for_the_same_one(bench):
    station = bench()
    station.apply_rules(APART)
    station.coordinator.do(dose(200, "vinegar"), dose(200, "bleach", "vial-2"))
    assert contents(station, "vial-2").keys() == {"bleach"}
    wasted_ul = true_ul(station, "waste")
    station.coordinator.do(dose(200, "bleach", "vial-2"))
    assert true_ul(station, "waste") == wasted_ul
    assert refusal(station, dose(50, "bleach"))["rule"] == "apart"


@pytest.mark.parametrize("wash_with", ["water", None])
def test_incompatible_liquids_may_not_meet_in_the_line(bench, wash_with):
    station = bench(wash_with=wash_with)
    keys = 'classes = ["acid", "hypochlorite"]', 'exceptions = [{ vessels = "waste" }]'
    station.apply_rules(rule("apart", "incompatible", *keys))
    station.coordinator.do(dose(200, "vinegar"))
    found = station.coordinator.check(dose(200, "bleach", "vial-2"))["violations"]
    assert ["meet in pump's line" in each["message"] for each in found] == [True] * (not wash_with)


def test_with_no_waste_the_next_dose_drives_out_the_last_liquid(bench):
    station = bench(outlets={"cup": 0, "vial-1": 0}, inlets={"bottle-water": 0}, wash_with=None)
    told = {"vessel": "pump:tube-line", "contents_ul": {"vinegar": 50}, "reason": "filled"}
    station.technician.call("vessel.set", **told)
    station.apply_rules(APART)
    station.coordinator.do(dose(200))
    held = station.state()["vessels"]["vial-1"]["contents_ul"]
    assert held == {"vinegar": [50, 50], "water": [150, 150]}


def test_what_stands_in_a_vessels_own_tube_comes_with_the_next_dose(bench):
    station = bench(outlets=OUTLETS | {"vial-1": 40})
    station.coordinator.do(dose(200, "vinegar"), dose(100))
    assert contents(station, "vial-1")["vinegar"] > 195
    assert_ledger_covers_truth(station, "vial-1")


def with_a_sample_at_the_inlet():
    outlets = {name: size for name, size in OUTLETS.items() if name != "vial-1"}
    return tables(inlets={"bottle-water": 30, "vial-1": 30}, outlets=outlets)


def test_solid_may_arrive_or_stay_in_the_line_until_a_wash(bench):
    told, real = with_a_sample_at_the_inlet()
    told["reagents"]["sand"], real["powders"] = {"phase": "solid"}, {"sand": {}}
    station = bench(pair=(told, real))
    station.hand("add", vessel="vial-1", contents_ul={"water": 1500})
    held = {"contents_ul": {"water": 1500}, "contents_mg": {"sand": 30}}
    station.technician.call("vessel.set", vessel="vial-1", reason="made up", **held)
    station.coordinator.do(transfer("vial-1", "vial-2", 300))
    vessels = station.state()["vessels"] | tubes(station)
    for name in ("vial-1", "vial-2", "pump:tube-line"):
        assert vessels[name]["contents_mg"]["sand"] == pytest.approx([0, 30], abs=0.1), name
    station.coordinator.do({"do": "wash", "device": "pump"})
    assert not tubes(station)["pump:tube-line"].get("contents_mg")


@pytest.mark.parametrize("fault", ["ignore", "stall"])
def test_the_pump_stays_still_behind_a_valve_that_did_not_turn(bench, fault):
    station = bench()
    station.coordinator.do(dose(100))
    station.fault(fault, "pump-outlet")
    assert station.coordinator.run(dose(100, to="vial-2"))["status"] != "done"
    assert true_ul(station) < 102 and not true_ul(station, "vial-2")
    assert station.truth()["incidents"] == []


def test_a_valve_that_was_turned_by_hand_is_turned_back(bench):
    station = bench()
    station.coordinator.do(dose(100))
    station.world.valves["pump-outlet"].position = 2
    station.coordinator.do(dose(100))
    assert true_ul(station) == pytest.approx(200, rel=0.01)


def test_the_interlock_does_not_trust_the_planner_to_turn_the_valves(bench, monkeypatch):
    station = bench()
    station.coordinator.do(dose(100))
    monkeypatch.setattr("edge.planning.pump_runs._through_valves", lambda line, run: [run])
    assert "pump-outlet is at port 1, not 2" in refusal(station, dose(100, to="vial-2"))["message"]


def test_other_work_goes_on_beside_a_run(bench):
    station = bench()
    start_flowing(station, dose(600, rate_ul_s=10), 1, overlap=True)
    station.coordinator.do({"do": "measure", "kind": "mass"}, overlap=True)
    assert is_running(station)


@pytest.mark.parametrize(
    ("plumbing", "passes"), [({}, False), (ONE_BOTTLE, True), (ONE_BOTTLE | NO_WASTE, False)]
)
def test_actions_keep_their_order_if_the_line_could_tell(bench, plumbing, passes):
    station = bench(**plumbing)
    station.coordinator.submit({"do": "wait", "seconds": 30}, dose(100), overlap=True)
    station.coordinator.submit(dose(100, to="vial-2"), overlap=True)
    station.sleep(20)
    assert bool(true_ul(station, "vial-2")) == passes


def test_the_twin_runs_it_as_the_station_does(bench):
    station, steps = (
        bench(),
        [dose(300, "vinegar", rate_ul_s=10), {"do": "measure", "kind": "mass"}],
    )
    twin = Twin(station.coordinator.call("twin.export"), seed=0)
    for each in (steps, [dose(1990)]):
        assert twin.check(each) == station.coordinator.check(*each)
    assert twin.execute(steps)["doses"] == station.coordinator.do(*steps)["doses"]
    for name in ("vial-1", "waste"):
        assert twin.state()["vessels"][name].items() <= station.state()["vessels"][name].items()


def test_a_renamed_pump_keeps_what_its_line_holds(bench):
    station = bench()
    station.coordinator.do(dose(200, "vinegar"))
    station.end_daemon()
    station.edit("station.toml", '"pump" = {', '"feed" = {')
    station.bench.devices["feed"] = station.bench.devices["pump"]
    station.start_daemon()
    station.technician.call("bench.rename", kind="device", old="pump", new="feed", reason="tidy")
    assert tubes(station, "feed")["feed:tube-line"]["contents_ul"] == {"vinegar": [50, 50]}


def test_hot_liquid_that_stays_in_the_line_warms_the_next_vessel(bench):
    told, real = with_a_sample_at_the_inlet()
    heater = {"kind": "heater", "driver": "ika-namur", "min_celsius": 20, "max_celsius": 90}
    told["devices"]["plate"] = {**heater, "link": {"address": "sim/plate"}, "vessels": "vial-1"}
    real["devices"]["plate"] = {"kind": "ika_namur", "port": "sim/plate", "celsius_per_s": 3}
    station = bench(pair=(told, real))
    station.hand("add", vessel="vial-1", contents_ul={"water": 1500})
    station.technician.call("vessel.set", vessel="vial-1", contents_ul={"water": 1500}, reason="a")
    heat = {"do": "set_temperature", "device": "plate", "celsius": 80}
    station.coordinator.do(heat, transfer("vial-1", "waste", 300), dose(100, to="vial-2"))
    assert station.state()["vessels"]["vial-2"]["celsius"][1] > 70
