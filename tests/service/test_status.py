import json
import signal
from types import SimpleNamespace

from prometheus_client.parser import text_string_to_metric_families

from edge.api import health
from edge.cli import remote
from harness.rig import dispense, wait_until
from tests.service.bare import command, fetch


def scrape(rig):
    families = text_string_to_metric_families(fetch(rig, "/metrics", rig.tokens["observer"]).body)
    return {(s.name, *s.labels.values()): s.value for family in families for s in family.samples}


def test_stop_reset_and_status_from_the_command_line(rig):
    def run(*arguments, role="technician"):
        return command(rig.directory, *arguments, token=rig.tokens[role])

    shown = run("status").stdout
    assert "colour (simulated): READY" in shown and "Guard    armed" in shown
    assert run("stop", "smoke", "\x1b[2J", role="observer").exit_code == 0
    wait_until(lambda: not rig.truth()["power"])
    shown = run("status").stdout
    assert "STOPPED" in shown and "smoke \\x1b[2J (by observer)" in shown
    wait_until(lambda: "pump-red: switched off by the guard" in run("status").stdout)
    assert run("reset", role="coordinator").exit_code == 1

    rig.fault("estop")
    refused = run("reset")
    assert refused.exit_code == 1 and "e-stop" in refused.stderr and not rig.truth()["power"]
    rig.fault("clear")
    rig.fault("reset_button")
    wait_until(lambda: run("reset", "--reason=mended").exit_code == 0)
    assert json.loads(run("status", "--json").stdout)["mode"] == "ready" and rig.truth()["power"]
    assert "reason=mended" in run("log").stdout


def test_work_by_hand_is_recorded_from_the_command_line(rig):
    def run(words, role="technician"):
        return command(rig.directory, *words.split(), token=rig.tokens[role])

    rig.coordinator.do(dispense("red", "plate/A1", 50), dispense("red", "waste", 50))
    done = run("refill bottle-red --ul 80000 --lot R-17")
    assert done.stdout == "Recorded: bottle-red holds 80,000.0 µL (80 mL) of red.\n"
    assert run("empty waste").exit_code == run("replace plate").exit_code == 0
    assert run("refill bottle-red --ul 5", role="coordinator").exit_code == 1
    for slip in ("red --ul 5", "waste --ul 5", "bottle-red --ul 900000", "bottle-red --ul nan"):
        assert run(f"refill {slip}").exit_code == 2

    vessels = rig.state()["vessels"]
    assert vessels["bottle-red"]["contents_ul"] == {"red": [80000, 80000]}
    assert vessels["bottle-red"]["lot"] == "R-17"
    assert vessels["waste"]["volume_ul"] == vessels["plate/A1"]["volume_ul"] == [0, 0]
    assert "red" in vessels["waste"]["residues"] and not vessels["plate/A1"]["residues"]
    assert run("empty waste --clean").exit_code == 0
    assert not rig.state()["vessels"]["waste"]["residues"]


def test_status_shows_a_station_with_no_guard(bare):
    assert "NO GUARD" in command(bare.directory, "status", token=bare.tokens["observer"]).stdout
    assert scrape(bare)["stationd_guard", "absent"] == 1


def test_a_stop_that_a_frozen_daemon_cannot_confirm_says_so(bare, monkeypatch):
    monkeypatch.setattr(remote, "CONNECT_S", 0.2)
    bare.daemon.send_signal(signal.SIGSTOP)
    try:
        result = command(bare.directory, "stop", token=bare.tokens["observer"])
    finally:
        bare.daemon.send_signal(signal.SIGCONT)
    assert result.exit_code == 1 and "NOT CONFIRMED" in result.stderr


def test_metrics_count_what_happened(rig):
    before = scrape(rig)
    assert before["stationd_mode", "ready"] == before["stationd_guard", "armed"] == 1
    rig.coordinator.do(dispense("red", "plate/A1", 50))
    rule = rig.coordinator.run(dispense("red", "plate/A1", 290))["violations"][0]["rule"]
    rig.observer.call("station.stop")
    fetch(rig, "/metrics", "wrong")
    after = scrape(rig)
    for counter in (
        ("stationd_actions_total", "done"),
        ("stationd_actions_total", "refused"),
        ("stationd_refusals_total", rule),
        ("stationd_stops_total",),
        ("stationd_failed_logins_total",),
    ):
        assert after[counter] - before.get(counter, 0) == 1, counter
    assert after["stationd_mode", "stopped"] == 1 and after["stationd_mode", "ready"] == 0
    assert after["stationd_sensor_value", "heater.temperature", "°C"] > 0
    assert after["process_resident_memory_bytes",] > 0
    assert fetch(rig, "/healthz").status == 200, "a stopped station is healthy"


def test_health_fails_with_the_supervisor_or_the_journal(monkeypatch):
    journal, supervisor = (
        SimpleNamespace(failure="the disk is full"),
        SimpleNamespace(last_round_s=0),
    )
    monkeypatch.setattr(health, "clock", SimpleNamespace(monotonic_s=lambda: 60))
    watch = health.Health(SimpleNamespace(journal=journal, supervisor=supervisor))
    assert watch.problems() == ["supervisor", "journal"]
    supervisor.last_round_s = 60
    assert watch.problems() == ["journal"]
