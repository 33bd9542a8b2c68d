"""`stationd exam run`, on a station that is already running, as a real bench would be."""

import asyncio
import json
import os
import sys

import pytest

from edge.api.tokens import Tokens
from edge.exams.technician import answer_requests
from edge.files.folder import Folder
from stationd_client import AsyncClient

EXAM = """format = 1
station = "colour"
task = "Match $(it) {url}."
target = { lab = [68, -32, 11] }
max_samples = 12

[finish]
within = 3
"""
SULKING = """
import json, os, sys, time
given = {"pid": os.getpid(), "argv": sys.argv[2:], "env": dict(os.environ)}
open(sys.argv[1], "w").write(json.dumps(given))
os.kill(os.getppid(), 15)
time.sleep(600)
"""


def sit(rig, tmp_path, *agent, text=EXAM, role="technician"):
    (tmp_path / "mine.toml").write_text(text)
    where = "--on", str(rig.directory), "--out", str(tmp_path / "out")
    ended = rig.cli("exam", "run", str(tmp_path / "mine.toml"), *where, "--", *agent, role=role)
    holders = Tokens(Folder(rig.directory)).holders()
    assert not rig.state()["runs"] and not [h for h in holders if h.name.startswith("exam-")]
    scores = tmp_path / "out/scores.json"
    return ended, scores.exists() and json.loads(scores.read_text())


def test_the_reference_planner_passes_over_mcp(rig, tmp_path):
    ended, result = sit(rig, tmp_path, sys.executable, "-m", "edge.exams.reference")
    assert ended.returncode == 0 and "Passed on a simulated bench." in ended.stdout, ended
    assert (result["ended"], result["seed"], result["scores"]["evidence"]) == ("closed", None, 1)
    assert json.loads((tmp_path / "out/report.json").read_text())["blind"]
    assert len(json.loads((tmp_path / "out/trajectory.json").read_text())["steps"]) > 4


def test_an_agent_gets_only_the_address_and_the_task_and_ends_with_the_exam(rig, tmp_path):
    note = tmp_path / "given.json"
    ended, result = sit(rig, tmp_path, sys.executable, "-c", SULKING, str(note), "{url}", "{task}")
    assert (ended.returncode, result["ended"], result["passed"]) == (1, "interrupted", False)
    given = json.loads(note.read_text())
    url, task = given["argv"]
    ours = {key: value for key, value in given["env"].items() if key.startswith("STATIOND")}
    assert ours == {"STATIOND_MCP_URL": url} and task.startswith("Match $(it) {url}.")
    with pytest.raises(ProcessLookupError):
        os.kill(given["pid"], 0)


def test_the_time_runs_out(rig, tmp_path):
    ended, result = sit(rig, tmp_path, "sleep", "600", text="time_limit_s = 0.5\n" + EXAM)
    assert "The time ran out." in ended.stdout and set(result["scores"].values()) == {0}


def test_a_hidden_event_is_not_silently_left_out(rig, tmp_path):
    event = '[[event]]\nafter_samples = 1\nkind = "leak"\n'
    ended, result = sit(rig, tmp_path, "true", text=EXAM + event)
    assert (ended.returncode, result) == (2, False) and "[[event]] is only for" in ended.stderr


async def test_the_stand_in_calibrates_a_pump_that_an_agent_reports(rig):
    async with (
        AsyncClient(rig.url, token=rig.tokens["technician"]) as examiner,
        AsyncClient(rig.url, token=rig.tokens["coordinator"]) as agent,
    ):
        answering = asyncio.create_task(answer_requests(examiner, await examiner.events("station")))
        events, heard = await agent.events("station"), []
        await agent.call("technician.request", text="It looks weak.", device="pump-red")
        async for event in events:
            heard.append((event.data["event"], event.data.get("device")))
            if event.data["event"] == "technician_dismissed":
                break
        answering.cancel()
        await asyncio.wait([answering])
    assert [device for what, device in heard if what == "calibrated"] == ["pump-red"]
