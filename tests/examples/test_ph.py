"""The ph example, with stirring, the pH zone and the probe's calibration."""

import os
import pty
import select

import pytest

from edge.bundled.examples.ph.coordinator import titrate
from harness.examples import (
    coordinate,
    example,
    in_truth,
    job_by_hand,
    launch,
    refused_by,
    stand_in_technician,
    wash_up,
)
from harness.rig import STATIOND, dispense, rules_of, wait_until
from stationd_client import StationError
from stationd_twin import Twin

MEASURE_PH = {"do": "measure", "kind": "ph"}


@pytest.fixture(scope="module")
def station(tmp_path_factory):
    with example(tmp_path_factory.mktemp("ph"), "ph", brisk=True) as rig:
        with stand_in_technician(rig):
            rig.commission()
        yield rig


@pytest.fixture
def rig(station):
    wash_up(station, "beaker")
    incidents = station.truth()["incidents"]
    yield station
    assert station.truth()["incidents"] == incidents


def test_the_coordinator_reaches_its_target(rig):
    assert rig.truth()["gantry_mm"] is None
    for target in (7.4, 6.5):
        output, status = coordinate(rig, str(target))
        assert status == 0, output
        assert in_truth(rig, "beaker")["ph"] == pytest.approx(target, abs=0.1)
    assert rig.truth()["devices"]["stirrer"]["rpm"] == 0


def test_a_forbidden_target_is_never_reached(rig):
    assert refused_by(rig, dispense("base", "beaker", 100)) == ["never-alkaline"]
    output, status = coordinate(rig, "10")
    assert status == 1 and "never-alkaline" in output
    assert 7.5 < in_truth(rig, "beaker")["ph"] < 8.5


def test_stirring_is_bounded_and_ends_with_its_lease(rig):
    stir = {"do": "stir", "device": "stirrer"}
    assert refused_by(rig, {**stir, "rpm": 601}) == ["no-splashing"]
    rig.coordinator.do({**stir, "rpm": 600})
    assert rig.truth()["devices"]["stirrer"]["rpm"] == 600
    rig.coordinator.do({**stir, "rpm": 200, "lease_s": 0.5})
    wait_until(lambda: rig.truth()["devices"]["stirrer"]["rpm"] == 0)


def test_a_measurement_in_the_zone_stops_the_station(station):
    wash_up(station, "beaker")
    station.coordinator.do(dispense("sample", "beaker", 1000))
    station.hand("add", vessel="beaker", contents_ul={"base": 500})
    record = station.coordinator.run(MEASURE_PH)
    assert (record["status"], rules_of(record)) == ("failed", ["never-alkaline"])
    assert station.state()["mode"] == "stopped"
    assert station.truth()["incidents"][-1]["kind"] == "forbidden_ph"
    station.fault("reset_button")
    station.commission()


def test_a_probe_is_not_trusted_until_its_calibration_is_finished(rig):
    action = rig.technician.submit({"do": "calibrate", "device": "probe"})["id"]
    first = job_by_hand(rig, "7.00")["instruction"]
    rig.hand("place_probe", device="probe", buffer_ph=7)
    rig.technician.call("action.confirm", id=action, instruction=first)
    job_by_hand(rig, "4.00")
    with pytest.raises(StationError, match="other work"):
        rig.technician.call("action.confirm", id=action, instruction=first)
    rig.technician.call("action.cancel", id=action)
    rig.technician.call("action.wait", id=action)
    assert refused_by(rig, MEASURE_PH) == ["probe-calibrated"]

    # At a terminal: one job is confirmed there, and the rest by someone else.
    keyboard, terminal = pty.openpty()
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), terminal)
    with launch(rig, "technician", *STATIOND, "commission", "--yes", **streams) as process:
        try:
            shown = b""
            while b"Press Enter" not in shown:
                assert select.select([keyboard], [], [], 60)[0], shown
                shown += os.read(keyboard, 4096)
            os.write(keyboard, b"\n")
            job_by_hand(rig, "4.00")
            with stand_in_technician(rig):
                while process.poll() is None:
                    if select.select([keyboard], [], [], 0.1)[0]:
                        shown += os.read(keyboard, 4096)
            assert process.returncode == 0, shown
        finally:
            process.kill()
            os.close(keyboard)
            os.close(terminal)
    record = rig.coordinator.do(dispense("sample", "beaker", 1000), MEASURE_PH)
    true_ph = in_truth(rig, "beaker")["ph"]
    assert record["observations"][0]["ph"] == pytest.approx(true_ph, abs=0.02)


def test_a_worn_probe_fails_its_calibration(rig):
    rig.fault("drift", "probe", gain=0.9)
    with stand_in_technician(rig):
        record = rig.technician.run({"do": "calibrate", "device": "probe"})
        assert record["status"] == "failed" and "slope" in record["detail"]
        assert refused_by(rig, MEASURE_PH) == ["probe-calibrated"]
        rig.fault("clear")
        rig.commission()


def test_a_titration_worked_out_in_the_twin_takes_one_action_on_the_bench(rig):
    twin = Twin(rig.coordinator.call("twin.export"), seed=0)
    titrate(twin, 7.4)
    found_ul = twin.state().vessels["beaker"]["contents_ul"]
    recipe = {name: found_ul[name][1] for name in ("sample", "acid", "base") if name in found_ul}
    stir = {"do": "stir", "device": "stirrer", "rpm": 300}
    mix = {"do": "mix", "to": "beaker", "recipe_ul": recipe}
    (reading,) = rig.coordinator.do(stir, mix, MEASURE_PH, stir | {"rpm": 0})["observations"]
    assert reading["ph"] == pytest.approx(7.4, abs=0.3)
