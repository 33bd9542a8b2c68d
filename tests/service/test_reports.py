"""A run's report, served by the running daemon."""

import json
import sqlite3
from contextlib import closing
from urllib.parse import urlencode

import pytest

from edge.runs.documents import DOCUMENTS
from tests.service.bare import bare_rig, command, fetch

RUN, ANSWER = "../a run?&é", 7.123456
FILES = [*DOCUMENTS, "overview.json"]


@pytest.fixture
def rig(tmp_path):
    rig = bare_rig(tmp_path / "station")
    rig.start_daemon()
    yield rig
    rig.close()


def served(rig, name, role="observer", run=RUN):
    return fetch(rig, f"/reports/{name}?{urlencode({'run': run})}", rig.tokens[role])


def test_it_is_the_commands_report_without_the_answers_and_only_while_it_is_sound(rig, tmp_path):
    rig.commission()
    finish = {"answers": {"pka": {"value": ANSWER, "within": 0.1}}}
    terms = {"task": "Find it.", "client": "coordinator", "finish": finish, "blind": True}
    rig.technician.call("run.open", run=RUN, **terms)
    rig.coordinator.do({"do": "wait", "seconds": 0}, reasoning="think first")
    assert {served(rig, name, "coordinator").status for name in FILES} == {403}
    rig.technician.call("run.close", run=RUN)
    assert {served(rig, name, "coordinator").status for name in FILES} == {403}

    assert command(rig.directory, "report", RUN, "--out", tmp_path).exit_code == 0
    written = json.loads((tmp_path / "report.json").read_text())
    assert written.pop("key") == {"pka": ANSWER}
    assert json.loads(served(rig, "report.json").body) == written
    for name in DOCUMENTS.keys() - {"report.json"}:
        assert served(rig, name).body == (tmp_path / name).read_bytes().decode()
    assert not [name for name in FILES if str(ANSWER) in served(rig, name).body]
    assert served(rig, "rules.toml").status == served(rig, FILES[0], run="other").status == 404

    rig.coordinator.call("run.open", run="large", task="Say a lot.")
    for _ in range(6):
        talk = [{"do": "manual", "instruction": "x" * 4000}] * 240
        rig.coordinator.call("action.cancel", id=rig.coordinator.submit(*talk)["id"])
    refusal = served(rig, "overview.json", run="large")
    assert refusal.status == 409 and "stationd report" in refusal.body

    with closing(sqlite3.connect(rig.folder.journal, timeout=30)) as edited, edited:
        edited.execute(
            "UPDATE events SET data = replace(data, 'first', 'never') WHERE run = ?", [RUN]
        )
    assert all("chain breaks" in served(rig, name).body for name in DOCUMENTS)
    assert served(rig, "overview.json").status == 200
