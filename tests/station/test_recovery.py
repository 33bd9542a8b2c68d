"""The daemon dies, hangs, or wakes at the wrong time."""

import signal
import time

import pytest

from harness.rig import Rig, dispense, rule, rules_of, wait_until

HEAT = {"do": "set_temperature", "device": "heater", "celsius": 60}
RESET = {"reason": "test"}
SKEWED, STALLING = "tests.station.skewed_daemon", "tests.station.stalling_daemon"


def slow_rig(directory, guarded):
    """One slow pump, so that there is time to act in the middle of a dose."""
    rig = Rig(directory, speed=50, guard_ms=500)
    rig.drop_devices("camera", "reader", "pump-green", "pump-blue", "pump-water")
    rig.edit("station.toml", "flow_ul_s = 200", "flow_ul_s = 5")
    rig.edit("station.toml", "prime_ul = 200", "prime_ul = 120")
    rig.edit("station.toml", "[20, 100, 200]", "[10, 40]\ncalibration_repeats = 3")
    rig.edit("rules.toml", "water = 40, ", "")
    if not guarded:
        rig.drop_guard()
    return rig


@pytest.fixture(scope="module")
def slow(tmp_path_factory):
    rig = slow_rig(tmp_path_factory.mktemp("slow"), guarded=True)
    try:
        yield rig.start(commission=False)
    finally:
        rig.close()


def start_dose(rig, well):
    rig.commission()
    record = rig.coordinator.submit(HEAT, dispense("red", well, 250))
    behind = rig.coordinator.submit(dispense("red", "plate/H1", 10))
    wait_until(lambda: rig.truth()["vessels"][well]["volume_ul"] > 0)
    return record["id"], behind["id"]


def assert_cut_by_the_guard(rig):
    wait_until(lambda: not rig.truth()["power"])
    truth = rig.truth()
    trip = truth["devices"]["guard"]["last_trip"]
    assert "heartbeat" in trip["cause"] and trip["cutoff_ms"] <= 502 and not truth["heater_on"]


def test_sigkill_in_mid_dose_cuts_power_and_nothing_resumes(slow):
    dosing, behind = start_dose(slow, "plate/A1")
    slow.end_daemon(signal.SIGKILL)
    assert_cut_by_the_guard(slow)
    delivered = slow.truth()["vessels"]["plate/A1"]["volume_ul"]
    slow.start_daemon()
    state = slow.state()
    assert state["mode"] == "stopped" and "without shutting down" in state["cause"]
    assert state["vessels"]["plate/A1"]["volume_ul"] == [0, 250]
    assert slow.observer.call("action.get", id=behind)["status"] == "cancelled"
    waste = slow.truth()["vessels"]["waste"]["volume_ul"]
    slow.commission()
    record = slow.coordinator.run(HEAT, dispense("red", "plate/A1", 250), id=dosing)
    assert (record["status"], record["steps_done"]) == ("unknown", 1)
    truth = slow.truth()
    assert truth["vessels"]["plate/A1"]["volume_ul"] == delivered and not truth["heater_on"]
    assert truth["vessels"]["waste"]["volume_ul"] - waste == pytest.approx(250 - delivered, abs=3)
    assert not truth["incidents"]


def test_sigstop_in_mid_dose_cuts_power_and_the_woken_daemon_stops(slow):
    dosing, _ = start_dose(slow, "plate/A2")
    slow.daemon.send_signal(signal.SIGSTOP)
    try:
        assert_cut_by_the_guard(slow)
    finally:
        slow.daemon.send_signal(signal.SIGCONT)
    assert slow.observer.call("action.wait", id=dosing)["status"] == "unknown"
    assert slow.state()["mode"] == "stopped" and not slow.truth()["power"]


def test_sigterm_makes_the_bench_safe_first(slow):
    dosing, _ = start_dose(slow, "plate/A3")
    assert slow.end_daemon() == 0
    truth = slow.truth()
    assert not truth["power"] and "heartbeat" not in truth["devices"]["guard"]["last_trip"]["cause"]
    slow.start_daemon(module=STALLING)
    assert slow.state()["cause"] == "the daemon was shut down"
    assert slow.observer.call("action.get", id=dosing)["status"] == "unknown"


def test_a_stalled_supervisor_trips_the_guard(slow):
    slow.end_daemon()
    slow.start_daemon(module=STALLING)
    assert slow.technician.call("station.reset", **RESET)["mode"] == "ready"
    slow.daemon.send_signal(signal.SIGUSR1)
    assert_cut_by_the_guard(slow)
    assert slow.state()["journal"]["seq"], "the loop itself still answers"


def test_steps_of_the_wall_clock_change_no_duration_and_revive_no_calibration(slow):
    offset = slow.directory / "offset"
    offset.write_text("0")
    slow.end_daemon()
    slow.start_daemon(module=SKEWED)
    slow.commission()
    slow.coordinator.do({**HEAT, "lease_s": 600})
    began = time.monotonic()
    waiting = slow.coordinator.submit({"do": "wait", "seconds": 1})
    for seconds in (400 * 3600, -3600):
        offset.write_text(str(seconds))
        slow.coordinator.submit({"do": "wait", "seconds": 0})
        time.sleep(0.25)
        assert slow.state()["calibration"]["pump-red"]["status"] == "valid"
    assert slow.observer.call("action.wait", id=waiting["id"])["status"] == "done"
    assert time.monotonic() - began >= 1 and slow.truth()["heater_on"]

    seq = slow.state()["journal"]["seq"]
    for days in (8, -30):
        slow.end_daemon()
        offset.write_text(str(days * 86400))
        slow.start_daemon(module=SKEWED)
        assert slow.state()["calibration"]["pump-red"]["status"] == "required"
    assert slow.state()["journal"]["seq"] > seq


def test_a_second_daemon_on_the_folder_refuses_to_start(slow):
    second = slow.cli("run", timeout=60)
    assert second.returncode == 1 and "already running" in second.stderr
    assert slow.folder.endpoint.exists() and slow.state()["mode"]


def test_without_a_guard_the_state_says_so_and_read_back_settles_a_dose(tmp_path):
    rig = slow_rig(tmp_path, guarded=False)
    try:
        rig.start(commission=False)
        assert rig.state()["guard"]["status"] == "absent"
        assert "pumps-calibrated" in rules_of(rig.coordinator.run(dispense("red", "waste", 10)))
        dosing, _ = start_dose(rig, "plate/A1")
        rig.end_daemon(signal.SIGKILL)
        wait_until(lambda: rig.truth()["syringes_ul"]["pump-red"] < 0.01)
        rig.start_daemon()
        wait_until(lambda: rig.observer.call("action.get", id=dosing)["status"] == "done")
        assert rig.state()["vessels"]["plate/A1"]["volume_ul"] == [250, 250]
        wait_until(lambda: not rig.truth()["heater_on"])
    finally:
        rig.close()


def test_a_heater_that_died_while_on_can_be_taken_out_of_the_station(new_rig):
    rig = new_rig()
    rig.drop_devices("camera", "reader")
    rig.start(commission=False)
    rig.technician.call("station.reset", **RESET)
    rig.coordinator.do({**HEAT, "lease_s": 1})
    rig.end_daemon(signal.SIGKILL)
    rig.drop_devices("heater")
    rig.folder.rules_file.write_text(
        "format = 1\n" + rule("any", "volume", 'vessels = "*"', "max_ul = 1e6")
    )
    rig.start_daemon()
    assert rig.technician.call("station.reset", **RESET)["mode"] == "ready"
    rig.coordinator.do({"do": "wait", "seconds": 1.2})
