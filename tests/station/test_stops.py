"""The stop chain: requests, the guard, rules on sensors, heaters and leases."""

import resource
import signal

import pytest

from harness.rig import dispense, move, rules_of, wait_until
from stationd_client.connection import StationError

HEAT = {"do": "set_temperature", "device": "heater", "celsius": 80}
LONG_WAIT = {"do": "wait", "seconds": 60}


def stopped(rig):
    return wait_until(lambda: (state := rig.state())["mode"] == "stopped" and state)


def reset(rig):
    return rig.technician.call("station.reset", reason="test")


def test_a_stop_cancels_the_queue_latches_its_first_cause_and_outlives_a_restart(rig):
    running = rig.coordinator.submit(HEAT, LONG_WAIT)
    queued = [rig.coordinator.submit(dispense("red", f"plate/A{n % 10 + 1}", 5)) for n in range(20)]
    wait_until(lambda: rig.truth()["heater_on"])
    state = rig.observer.call("station.stop", reason="smoke")
    assert (state["mode"], state["cause"], state["queue"]) == ("stopped", "smoke", [])
    wait_until(lambda: not (rig.truth()["power"] or rig.truth()["heater_on"]))
    for record in queued:
        assert rig.observer.call("action.get", id=record["id"])["status"] == "cancelled"
    assert rig.observer.call("action.wait", id=running["id"])["status"] in ("cancelled", "unknown")
    rig.coordinator.call("station.stop", reason="second")
    rig.restart_daemon(signal.SIGKILL)
    assert rig.state()["cause"] == "smoke"
    assert "station:stopped" in rules_of(rig.coordinator.run({"do": "wait", "seconds": 0}))

    before = rig.truth()["actuations"]
    assert reset(rig)["mode"] == "ready"
    truth = rig.truth()
    assert (truth["power"], truth["heater_on"], truth["actuations"]) == (True, False, before)
    assert "station:position" in rules_of(rig.coordinator.run(move(200, 100, 100)))


@pytest.mark.parametrize("params", [{}, {"reason": 5}, {"reason": "x" * 5000, "hard": True}])
def test_a_stop_is_never_turned_down_for_its_parameters(rig, params):
    assert rig.observer.call("station.stop", **params)["mode"] == "stopped"


def test_a_silent_device_does_not_keep_a_stop_from_the_others(rig):
    rig.coordinator.do(HEAT)
    for device in ("guard", "gantry", "pump-red"):
        rig.fault("silent", device)
    before = rig.truth()["devices"]["heater"]["halt_at"]
    rig.observer.call("station.stop", reason="test")
    wait_until(lambda: rig.truth()["devices"]["heater"]["halt_at"] != before)
    assert not rig.truth()["heater_on"]


@pytest.mark.parametrize("contact", ["estop", "door"])
def test_after_a_contact_opens_a_reset_needs_the_button_even_across_a_reboot(rig, contact):
    rig.fault(contact)
    assert "guard" in stopped(rig)["cause"] and not rig.truth()["power"]
    assert reset(rig)["mode"] == "stopped"
    rig.fault("clear")
    rig.fault("power_cycle", "guard")
    refused = reset(rig)
    assert refused["mode"] == "stopped" and "button" in refused["violations"][0]["message"]
    assert not rig.truth()["power"]
    rig.fault("reset_button")
    assert rig.state()["mode"] == "stopped" and not rig.truth()["power"]
    assert reset(rig)["mode"] == "ready" and rig.truth()["power"]


@pytest.mark.parametrize("fault", ["power_cycle", "unplug"])
def test_losing_the_guard_stops_the_station(rig, fault):
    rig.fault(fault, "guard")
    assert "guard" in stopped(rig)["cause"]
    wait_until(lambda: not rig.truth()["power"])


def test_a_stop_rule_stops_and_keeps_a_reset_from_arming(rig):
    rig.fault("leak")
    assert "no-leak" in stopped(rig)["cause"]
    assert rules_of(reset(rig)) == ["no-leak"] and not rig.truth()["power"]


def test_heating_ends_with_its_lease_though_the_coordinator_stays_connected(station):
    station.coordinator.do({**HEAT, "lease_s": 1.5})
    assert station.truth()["heater_on"]
    station.wait_until(lambda: not station.state()["devices"]["heater"]["settings"])
    assert not station.truth()["heater_on"] and station.state()["mode"] == "ready"


@pytest.mark.parametrize("fault", ["sensor_error", "silent"])
def test_a_heater_that_is_on_and_cannot_be_read_stops_the_station(rig, fault):
    rig.coordinator.do(HEAT)
    rig.fault(fault, "heater")
    assert "heater" in stopped(rig)["cause"]
    wait_until(lambda: not rig.truth()["power"])
    if fault == "silent":
        assert rules_of(reset(rig)) == ["station:device"], "it would resume its old setpoint"
        rig.fault("clear")
        assert reset(rig)["mode"] == "ready" and not rig.truth()["heater_on"]


def test_a_heater_that_does_not_warm_or_warms_when_off_trips(new_rig):
    rig = new_rig()
    rig.edit(
        "station.toml", "check_s = 20", "check_s = 2\ncheck_gain_celsius = 0.2\nband_celsius = 1"
    )
    rig.drop_devices("camera", "reader")
    rig.start(commission=False)
    reset(rig)
    rig.fault("heater_dead", "heater")
    rig.coordinator.do(HEAT)
    assert "gained less than" in stopped(rig)["cause"]
    rig.fault("clear")
    reset(rig)
    rig.fault("heater_stuck_on", "heater")
    assert "is off, and has warmed" in stopped(rig)["cause"]
    wait_until(lambda: not rig.truth()["power"])


def test_a_full_disk_refuses_new_work_and_stop_still_works(rig):
    kept = rig.coordinator.do(dispense("red", "plate/A2", 10))
    before, unlimited = rig.truth()["actuations"], resource.RLIM_INFINITY
    resource.prlimit(rig.daemon.pid, resource.RLIMIT_FSIZE, (1, unlimited))
    try:
        records = [rig.coordinator.run(dispense("red", "plate/A1", 50)) for _ in range(2)]
        assert records[0]["status"] in ("refused", "cancelled")
        assert (records[1]["status"], rules_of(records[1])) == ("refused", ["station:journal"])
        assert rig.observer.call("station.stop", reason="test")["mode"] == "stopped"
        wait_until(lambda: not rig.truth()["power"])
        assert rules_of(reset(rig)) == ["station:journal"]
        unrecorded = rig.coordinator.run({"do": "wait", "seconds": 0})
        assert rules_of(unrecorded) == ["station:journal"]
        with pytest.raises(StationError, match="journal"):
            rig.technician.call("labware.replace", labware="plate", reason="test")
        assert rig.observer.call("action.get", id=kept["id"]) == kept
        assert rig.truth()["actuations"] == before
    finally:
        resource.prlimit(rig.daemon.pid, resource.RLIMIT_FSIZE, (unlimited, unlimited))
    assert reset(rig)["mode"] == "ready"
    rig.coordinator.do({"do": "wait", "seconds": 0}, id=unrecorded["id"])
    assert rig.cli("journal", "verify").returncode == 0


def test_a_device_that_ignores_a_stop_is_halted_until_it_obeys(rig):
    rig.coordinator.do({"do": "set", "device": "io", "control": "light", "value": 1})
    rig.fault("ignore", "io", command="off", count=1000)
    failures = rig.log().count("safe state not confirmed")
    rig.observer.call("station.stop", reason="test")
    wait_until(lambda: rig.log().count("safe state not confirmed") > failures)
    rig.fault("clear")
    wait_until(lambda: not rig.state()["devices"]["io"]["settings"], 15)
    assert not rig.truth()["light"]


def test_the_answer_to_a_reset_shows_the_guard_armed(station):
    for _ in range(3):
        station.observer.call("station.stop", reason="test")
        station.sleep(1)
        state = station.technician.call("station.reset", reason="test")
        assert (state["mode"], state["guard"]["status"]) == ("ready", "armed")
