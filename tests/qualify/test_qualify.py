"""Broken devices, a technician who says no, and the command itself."""

import json
import re
from pathlib import Path

import pytest

from drivers.plugin import Diverged, replay_trace
from harness.rig import Rig, rule, wait_until
from stationd_client.errors import StationError
from tests.qualify.support import STAGES, qualified, saved, statuses, written

KEPT = Path(__file__).with_name("traces") / "simulated-e5cc-behind-an-echo.trace.jsonl"
RULES = rule("gentle", "setpoint", 'devices = "heater"', "max = 50")


@pytest.fixture(scope="module")
def small_rig(tmp_path_factory):
    rig = Rig(tmp_path_factory.mktemp("station"))
    rig.drop_devices("reader", "camera", "pump-red", "pump-green", "pump-blue", "pump-water")
    rig.folder.rules_file.write_text(f"format = 1\n{RULES}")
    try:
        yield rig.start(commission=False)
    finally:
        rig.close()


@pytest.fixture
def bench(small_rig):
    yield small_rig
    small_rig.fault("clear")
    assert small_rig.truth()["incidents"] == []


def breaking(bench, at, *fault, **details):
    """Says yes to everything, and breaks the device at the question that holds these words."""

    def agree(question):
        if at in question:
            bench.fault(*fault, **details)
        return True

    return agree


@pytest.mark.parametrize(
    ("stage", "device", "at", "fault", "details", "cause"),
    [
        ("identity", "balance", "afresh", "silent", {}, "did not answer"),
        ("readings", "heater", "Watch", "converter_error", {}, "temperature is bad"),
        ("action", "io", "Set light", "ignore", {}, "did not take light"),
        ("read-back", "balance", "Measure", "sensor_error", {}, "failed its checks"),
        ("halt", "io", "halts", "ignore", {"command": "off", "count": 999}, "safe state"),
        ("halt", "gantry", "halts", "silent", {}, "did not answer"),
        ("reconnection", "balance", "connect again", "unplug", {}, "cannot be opened"),
    ],
    ids=lambda value: value if value in STAGES else "",
)
def test_a_broken_device_fails_at_its_stage_and_its_trace_replays(
    bench, tmp_path, monkeypatch, stage, device, at, fault, details, cause
):
    monkeypatch.setattr("edge.qualify.stages._LOOK_S", 0.2)
    monkeypatch.setattr("edge.qualify.stages._SAFE_S", 2)
    outcome = qualified(bench, device, breaking(bench, at, fault, device, **details))
    assert (outcome.ended_by.stage, outcome.ended_by.status) == (stage, "failed")
    assert re.search(cause, outcome.ended_by.detail)
    assert set(statuses(outcome.report)[STAGES.index(stage) + 1 :]) <= {"not tried"}
    assert not outcome.report["passed"]
    assert bench.state()["mode"] == "stopped"
    replay_trace(saved(outcome.trace, tmp_path))


def test_nothing_is_done_without_a_yes_and_nothing_stays_on_after_a_no(bench):
    before = bench.truth()["actuations"]
    outcome = qualified(bench, "heater", lambda question: "Set celsius" not in question)
    assert statuses(outcome.report)[:4] == ["passed", "passed", "declined", "not tried"]
    assert bench.truth()["actuations"] == before

    heating = []

    def no_read_back(question):
        heating.append(bench.truth()["heater_on"])
        return "Read back" not in question

    assert qualified(bench, "heater", no_read_back).ended_by.stage == "read-back"
    assert heating[-2:] == [False, True]
    wait_until(lambda: not bench.truth()["devices"]["heater"]["running"])


def test_the_rules_judge_its_action(bench):
    before = bench.truth()["actuations"]
    outcome = qualified(bench, "heater", value=60)
    assert outcome.ended_by.stage == "action"
    assert "[gentle]" in outcome.ended_by.detail
    assert bench.truth()["actuations"] == before


def test_a_device_is_not_reconnected_under_a_station_that_is_ready(bench):
    wait_until(lambda: not bench.technician.call("station.reset", reason="test")["violations"])
    with pytest.raises(StationError, match="only while the station is stopped"):
        bench.technician.call("device.reconnect", device="heater")


def test_a_trace_that_the_driver_does_not_follow_fails_at_its_line(tmp_path):
    trace = [json.loads(line) for line in KEPT.read_text().splitlines()]
    outs, ins = (
        [at for at, e in enumerate(trace) if e.get("event") == way] for way in ("out", "in")
    )
    poll = next(at for at, e in enumerate(trace) if "temperature" in (e.get("result") or ""))
    last = {"t": trace[-1]["t"]}

    def changed(at, **changes):
        return [*trace[:at], trace[at] | changes, *trace[at + 1 :]]

    for edited, complaint in (
        ([*trace, trace[outs[0]] | last], f"line {len(trace) + 1}: traffic is left over"),
        (changed(outs[3], hex="01 02"), f"line {outs[3] + 1}: the driver sent"),
        (changed(ins[5], hex="00"), "left over|the driver"),
        (changed(poll, result={}), f"line {poll + 1}: the driver gave"),
        (trace[: outs[0]], "after the last line, the driver sent"),
    ):
        with pytest.raises(Diverged, match=complaint):
            replay_trace(saved(edited, tmp_path))


def test_the_command_asks_and_writes_its_files(bench, tmp_path):
    result = bench.cli("qualify", "io", "--out", tmp_path / "no", input="y\nyes\n\n")
    assert result.returncode == 1
    assert "io is not qualified: the stage 'action' was declined" in result.stderr
    assert statuses(written(tmp_path / "no")[0])[2] == "declined"

    result = bench.cli("qualify", "io", "--yes")
    assert "io passed as a simulated device" in result.stdout, result.stderr
    report, trace = written(bench.directory / "qualified")
    assert (report["passed"], report["by"]) == (True, "technician")
    replay_trace(trace)

    assert bench.cli("qualify", "io", "--yes", role="coordinator").returncode == 2


def test_with_no_daemon_it_runs_the_station_itself_and_writes_no_password(bench, tmp_path):
    bench.end_daemon()
    bench.edit("station.toml", "tcp://127.0.0.1", "tcp://lab:hunter2@127.0.0.1")
    try:
        result = bench.cli("qualify", "io", "--yes", "--out", tmp_path, role=None)
        assert result.returncode == 0, result.stdout + result.stderr
        report, trace = written(tmp_path)
        assert "hunter2" not in json.dumps(report) + trace.read_text()
        replay_trace(trace)
        assert not (bench.truth()["power"] or bench.truth()["light"])
    finally:
        bench.start_daemon()
