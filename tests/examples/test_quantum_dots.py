"""The quantum-dots example: a slow addition by a continuous pump, and timed growth."""

import runpy

import pytest

from edge.files.bundled import EXAMPLES
from harness.examples import coordinate, example, in_truth, manual, refused_by, transfer
from harness.flow_bench import UNTIMED, untimed_profile
from harness.rig import dispense, rule, rules_of
from harness.virtual import VirtualStation

SCRIPT = runpy.run_path(str(EXAMPLES / "quantum-dots" / "coordinator.py"))
MIX, SULFIDE, GROW, *ASSAY = SCRIPT["batch"]("vial-1", "plate/A1", 100, 100)


@pytest.fixture(scope="module")
def commissioned():
    with VirtualStation("quantum-dots") as station:
        yield station.start()


@pytest.fixture
def station(commissioned):
    with commissioned.copy() as station:
        station.coordinator.do(MIX)
        yield station
        assert station.truth()["incidents"] == []


def sulfide_ul(station):
    station.world.sync()
    return station.world.vessels["vial-1"].contents_ul.get("sulfide", 0)


@pytest.mark.timeout(600)
def test_the_coordinator_reaches_its_target_peak(tmp_path):
    with example(tmp_path, "quantum-dots", brisk=True) as rig:
        rig.commission()
        output, status = coordinate(rig)
        assert status == 0, output
        assert in_truth(rig, output.split()[-1])["peak_nm"] == pytest.approx(480, abs=4)
        truth = rig.truth()
        assert (truth["incidents"], truth["heater_on"]) == ([], False)


def test_the_dots_grow_only_while_they_are_warm_and_an_aliquot_keeps_their_size(station):
    station.coordinator.do(SULFIDE, {"do": "wait", "seconds": 10})
    assert in_truth(station, "vial-1")["peak_nm"] < 426
    _, spectrum, glow = station.coordinator.do(GROW, *ASSAY)["observations"]
    true_nm = in_truth(station, "vial-1")["peak_nm"]
    found_nm = SCRIPT["peak_nm"](spectrum["wavelengths_nm"], spectrum["absorbance"])
    assert true_nm > 470 and found_nm == pytest.approx(true_nm, abs=1)
    assert glow["rfu"] > 5000


def test_the_sulfide_goes_in_no_faster_than_the_rule_allows(station):
    assert refused_by(station, dispense("sulfide", "vial-1", 100)) == ["sulfide-slowly"]
    station.coordinator.submit(SULFIDE)
    first_ul = station.wait_until(lambda: sulfide_ul(station))
    station.sleep(2)
    assert sulfide_ul(station) - first_ul == pytest.approx(50, rel=0.02)


def test_a_slow_addition_can_go_on_after_a_kill(station):
    action = station.coordinator.submit(SULFIDE)["id"]
    station.wait_until(lambda: sulfide_ul(station) > 40)
    station.restart_daemon(kill=True)
    station.commission()
    low, high = station.state()["vessels"]["vial-1"]["contents_ul"]["sulfide"]
    assert low <= sulfide_ul(station) <= high
    assert station.observer.call("action.get", id=action)["status"] == "unknown"
    station.coordinator.do({**SULFIDE, "volume_ul": 30})


def test_acid_is_kept_from_the_sulfide_by_every_route(station):
    station.coordinator.do(SULFIDE, dispense("acid", "vial-2", 900), *ASSAY[:1])
    for step in (
        dispense("acid", "vial-1", 20),
        manual("plate/A1", acid=20),
        transfer("vial-2", "vial-1", 100),
        dispense("acid", "waste", 100),
    ):
        assert "no-acid-with-sulfide" in refused_by(station, step)


def test_a_pump_with_no_timer_is_judged_as_if_it_ran_on():
    with VirtualStation("quantum-dots") as station:
        station.write(UNTIMED, untimed_profile())
        station.edit("station.toml", '"flow-pump"', f'"{UNTIMED}"\nlatency_s = 0.02')
        station.edit("station.toml", "flow_ul_s = 400", "flow_ul_s = 100")
        station.start()
        keys = 'vessels = "vial-*"', 'reagent = "sulfide"', "max_ul_s = 25", "at_once_ul = 30"
        station.apply_rules(rule("slow", "addition_rate", *keys))
        verdict = station.coordinator.check(dispense("sulfide", "vial-1", 30))
        assert rules_of(verdict) == ["slow"]
        assert "If the daemon died" in verdict["violations"][0]["message"]
        assert station.coordinator.check(SULFIDE)["allowed"]
