"""The coupling example: solids, selector valves, caps and heat, in a glovebox."""

import pytest

from edge.bundled.examples.coupling.coordinator import CHOICES, SCREEN, best_of, charge, screen
from harness.examples import coordinate, example, in_truth, refused_by, stand_in_technician, wash_up
from harness.rig import dispense, rules_of
from harness.virtual import VirtualStation
from stationd_twin import Twin
from tests.solids.bench import assert_honest, do


def hold(celsius, seconds, *vessels):
    heat = {"device": "hotplate", "celsius": celsius}
    return {"do": "hold", "vessels": vessels or ["vial-1"], "seconds": seconds, **heat}


def truly_best(station):
    return [max(pair, key=station.truth()["chemistry"].get) for pair in CHOICES]


def yields(station):
    return {vial: in_truth(station, vial)["yield_percent"] for vial in SCREEN}


@pytest.fixture(scope="module")
def commissioned():
    with VirtualStation("coupling") as station:
        yield station.start()


@pytest.fixture
def station(commissioned):
    with commissioned.copy() as station:
        yield station
        assert station.truth()["incidents"] == []


@pytest.mark.timeout(400)  # heating and the pump keep real time
def test_the_coordinator_finds_the_best_of_each_choice(tmp_path):
    with example(tmp_path, "coupling", brisk=True) as rig:
        rig.commission()
        assert "jar-butoxide: 5,000.0 mg of butoxide" in rig.cli("status").stdout
        with stand_in_technician(rig):
            output, status = coordinate(rig)
        assert status == 0, output
        assert f"Best: {', '.join(truly_best(rig))} (" in output
        truth = rig.truth()
        assert (truth["incidents"], truth["heater_on"]) == ([], False)
        assert truth["covered"] == list(SCREEN)
        assert_honest(rig)
        output, status = coordinate(rig)
        assert status == 1 and "Not clean: vial-1" in output


@pytest.mark.parametrize("seed", [2, 3, 4])
def test_four_vials_heated_together_tell_the_best_of_eight(seed):
    with VirtualStation("coupling", seed).start() as station:
        (held,) = (it for it in do(station, *screen())["observations"] if it["kind"] == "hold")
        assert held["missed"] == [] and min(yields(station).values()) > 4
        assert best_of(yields(station)) == truly_best(station)
        assert station.truth()["incidents"] == []
        assert_honest(station)


def test_a_yield_needs_heat_and_every_reagent_and_goes_with_the_washing_up(station):
    whole = charge("vial-1", *truly_best(station))
    do(station, *whole, *charge("vial-2", *truly_best(station))[1:], {"do": "wait", "seconds": 30})
    assert yields(station)["vial-1"] == 0

    do(station, hold(55, 20, "vial-1", "vial-2"))
    assert yields(station)["vial-1"] > 80 and yields(station)["vial-2"] == 0
    station.hand("empty", vessel="vial-1")
    assert yields(station)["vial-1"] == 0


def test_thf_is_not_boiled_and_toluene_is_heated_once_it_has_gone(station):
    do(station, dispense("thf", "vial-1", 2000))
    assert refused_by(station, hold(150, 16 * 3600))[0] == "below-boiling"
    assert refused_by(station, hold(57, 60)) == ["below-boiling"]

    wash_up(station, "vial-1")
    do(station, dispense("toluene", "vial-1", 1000), hold(80, 5))
    assert in_truth(station, "vial-1")["celsius"] > 75
    assert refused_by(station, dispense("thf", "vial-2", 1000)) == ["below-boiling"]

    station.sleep(120)
    do(station, dispense("thf", "vial-2", 1000))


def test_without_its_rule_the_thf_would_boil(commissioned):
    with commissioned.copy() as station:
        station.apply_rules('[[rule]]\nname = "a"\nkind = "volume"\nvessels = "cup"\nmax_ul = 1')
        do(station, dispense("thf", "vial-1", 2000), hold(80, 5))
        assert [each["kind"] for each in station.truth()["incidents"]] == ["boiling"]


def test_damp_holds_work_back_and_air_stops_the_heating(station):
    station.fault("moisture", "glovebox", value=10.0)
    station.sleep(2)
    assert rules_of(station.coordinator.check(*screen())) == ["no-moisture"]

    station.fault("clear")
    station.sleep(2)
    station.coordinator.submit(hold(55, 600))
    station.wait_until(lambda: station.truth()["heater_on"])
    station.fault("oxygen", "glovebox", value=50.0)
    station.wait_until(lambda: not station.truth()["heater_on"], timeout_s=3)
    assert "glovebox.oxygen" in station.state()["cause"]


def test_the_twin_follows_the_screen_and_then_keeps_the_thf_from_boiling(station):
    twin = Twin(station.coordinator.call("twin.export"))
    twin.execute(screen()).require_done()
    low, high = twin.state().vessels["vial-4"]["contents_mg"]["butoxide"]
    assert low <= 0.3 * 96 <= high
    assert rules_of(twin.execute([hold(80, 5)])) == ["below-boiling"]
