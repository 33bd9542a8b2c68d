"""Damaged files, odd claims and odd text get a message, and the station stays up."""

import asyncio
import json
import resource
import shutil
import threading
import time

import pytest

from edge.files.ports import free_ports
from edge.journal.artifacts import Artifacts
from harness.rig import dispense, rules_of, wait_until
from harness.virtual import VirtualStation
from stationd_client import Client, Unreachable
from tests.service.bare import bare_rig, command

WAIT = {"do": "wait", "seconds": 0}
MEASURE = {"do": "measure", "kind": "colour"}
ESCAPES = "\x1b]0;title\x07\x9b2J\u202e\r"
DAMAGE = [b"", b'{"url": "ws://127', b"[]", b"{}", b'{"url": 5}', b'{"url": "x"}', b"\xff\x00"]


@pytest.fixture
def idle(tmp_path):
    rig = bare_rig(tmp_path / "station")
    yield rig
    rig.close()


def test_deleting_the_artifacts_loses_only_them(rig):
    rig.coordinator.do(dispense("red", "plate/A1", 50), MEASURE)
    shutil.rmtree(rig.folder.artifacts)
    record = rig.coordinator.do(dispense("red", "plate/A2", 50), MEASURE)
    (link,) = record["observations"][0]["artifacts"]
    assert rig.observer.call("artifact.get", sha256=link["sha256"])["base64"]


def test_housekeeping_outlives_the_artifacts_folder(tmp_path):
    artifacts = Artifacts(tmp_path / "artifacts", 1000)
    (tmp_path / "artifacts").rmdir()
    artifacts.give_way()
    (tmp_path / "artifacts").rmdir()
    (tmp_path / "artifacts").touch()
    artifacts.give_way()
    assert artifacts.put(b"scan", "application/json")[1] is False


@pytest.mark.parametrize("has_fixed_port", [True, False])
def test_a_stop_gets_through_a_damaged_or_missing_endpoint(idle, has_fixed_port):
    if has_fixed_port:
        idle.edit("station.toml", "port = 0", f"port = {free_ports(1)[0]}")
    idle.start_daemon()
    if has_fixed_port:  # with a full disk, the daemon cannot mend the file
        resource.prlimit(idle.daemon.pid, resource.RLIMIT_FSIZE, (1, resource.RLIM_INFINITY))
    for content in [DAMAGE[1], None]:
        idle.folder.endpoint.unlink()
        if content:
            idle.folder.endpoint.write_bytes(content)
        done = command(idle.directory, "stop", token=idle.tokens["observer"])
        assert (done.exit_code, done.stdout[:8]) == (0, "Stopped:"), done.output


@pytest.mark.parametrize("content", DAMAGE)
def test_a_damaged_endpoint_with_no_daemon_is_named(idle, content):
    idle.folder.endpoint.write_bytes(content)
    done = command(idle.directory, "stop", token=idle.tokens["observer"])
    assert done.exit_code == 1 and "endpoint.json is damaged" in done.stderr
    assert "NOT CONFIRMED" in done.stderr
    with pytest.raises(Unreachable, match=r"endpoint\.json is damaged"):
        Client(idle.directory, token=idle.tokens["observer"], patience_s=0.01)


def test_any_damaged_state_file_gives_each_command_a_message(idle, tmp_path):
    idle.start_daemon()
    idle.end_daemon()
    journal, tokens = idle.folder.journal, idle.folder.tokens
    whole, page = journal.read_bytes(), 4096
    pages = range(0, len(whole), page)
    blanked = [whole[:at] + b"\xff" * page + whole[at + page :] for at in pages]
    readers = ["journal verify", "journal export", "log", "rules test", f"backup {tmp_path}"]
    cases = [(tokens, tokens.read_bytes()[:50], words) for words in ("check", "token list")]
    cases += [(journal, content, "rules test") for content in blanked]
    cases += [(journal, whole[: 2 * page + 9], words) for words in readers]
    for path, content, words in cases:
        path.write_bytes(content)
        done = command(idle.directory, *words.split())  # raises what is not made a message
        assert done.stderr if done.exit_code else content in blanked, words


def test_a_claim_of_any_shape_gets_a_verdict(station):
    shapes = [[], [1], [1, 2], [1, 2, 3, 4], 5]
    claims = [{name: shape} for name in ("lab", "srgb", "distance", "qc") for shape in shapes]
    station.coordinator.do(dispense("red", "plate/A1", 50))
    for number, results in enumerate(claims):
        run = f"shape-{number}"
        station.coordinator.call("run.open", run=run, task="t", target={"lab": [50, 0, 0]})
        record = station.coordinator.do({**MEASURE, "vessel": "plate/A1"})
        claim = {"action": record["id"], "results": results}
        verdict = station.coordinator.call("run.close", run=run, claim=claim)["verdict"]
        assert not verdict["supported"] and next(iter(results)) in verdict["problems"][0]


def test_no_command_prints_a_clients_control_characters(idle):
    idle.start_daemon()
    idle.technician.call("station.reset", reason="test")
    idle.coordinator.do(WAIT, id="odd\x9b\u202e", reasoning=ESCAPES)
    idle.observer.call("station.stop", reason=ESCAPES)
    odd = json.dumps({"id": "none\x9b\u202e"})
    submit = json.dumps({"id": "late", "steps": [WAIT]})
    commands = [["status"], ["status", "--json"], ["stop"], ["log"], ["journal", "export"]]
    commands += [["call", "action.list"], ["call", "action.get", odd], ["report", ESCAPES]]
    commands += [["call", "action.submit", submit], ["commission", "--yes"]]
    for words in commands:
        done = command(idle.directory, *words, token=idle.tokens["technician"])
        printed = done.stdout_bytes.decode() + done.stderr_bytes.decode()
        assert printed and printed.replace("\n", "").isprintable(), words
    listed = command(idle.directory, "call", "action.list", token=idle.tokens["observer"])
    assert json.loads(listed.stdout)["actions"][-1]["reasoning"] == ESCAPES


def test_the_first_refusal_for_a_full_disk_is_not_final(rig):
    rig.coordinator.call("run.open", run="full-disk", task="t")
    dose, unlimited = dispense("red", "plate/A1", 50), resource.RLIM_INFINITY
    for attempt in range(10):  # a sensor's reading may meet the full disk first
        resource.prlimit(rig.daemon.pid, resource.RLIMIT_FSIZE, (1, unlimited))
        try:
            first = rig.coordinator.run(dose, id=f"full-disk-{attempt}")
            wait_until(lambda: rig.state()["mode"] == "stopped")
        finally:
            resource.prlimit(rig.daemon.pid, resource.RLIMIT_FSIZE, (unlimited, unlimited))
        rig.commission()
        listed = rig.observer.call("action.list")["actions"]
        if first["status"] == "refused" and first["id"] in [each["id"] for each in listed]:
            break
    else:
        pytest.fail("no refusal was written down")
    assert rules_of(first) == ["station:journal"]
    for _ in range(2):
        rig.coordinator.do(dose, id=first["id"])
    assert rig.truth()["vessels"]["plate/A1"]["volume_ul"] == pytest.approx(50, rel=0.02)
    history = rig.coordinator.call("run.history")
    assert [sample["added_ul"] for sample in history["samples"]] == [{"red": 50}]
    for actions in (history["actions"], rig.observer.call("action.list")["actions"]):
        assert [each["status"] for each in actions if each["id"] == first["id"]] == ["done"]


def test_homing_after_a_reset_waits_for_a_pump_that_is_slow_to_wake(rig):
    rig.observer.call("station.stop", reason="test")
    rig.fault("silent", "pump-red")
    assert rig.technician.call("station.reset", reason="test")["mode"] == "ready"
    waking = threading.Thread(target=lambda: (time.sleep(0.5), rig.fault("clear")))
    waking.start()
    try:
        rig.technician.do({"do": "home"})
    finally:
        waking.join()


def test_a_driver_that_swallows_a_cancellation_cannot_keep_the_daemon_from_ending():
    swallowed = []

    async def poll():
        try:
            await asyncio.sleep(3600)
        except asyncio.CancelledError:
            if swallowed:
                raise
            swallowed.append(True)
        return {}

    with VirtualStation("ph").start() as station:
        station.daemon.station.devices.drivers["stirrer"].poll = poll
        station.sleep(5)
        station.loop.call_later(60, pytest.fail, "it did not end")
        began_s = station.now_s
        station.end_daemon()
        assert swallowed and station.now_s - began_s < 60
