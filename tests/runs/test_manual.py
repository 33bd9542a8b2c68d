"""The examples in the pages on runs and the twin, run in a folder that is not ours."""

import json
import math
import re
import subprocess
import sys

from harness import forks
from harness.rig import CHECKOUT
from tests.client.test_manual import examples


def run_page(rig, folder, page):
    (script := folder / "example.py").write_text("\n".join(examples(page)))
    own = {"STATIOND_TOKEN": rig.tokens["coordinator"], "STATIOND_URL": ""}
    done = forks.run(script, [], rig.environment | own, cwd=folder)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def test_the_page_on_runs_prints_what_it_shows(rig, tmp_path):
    (shown,) = re.findall(r"```text\n(.*?)```", (CHECKOUT / "docs/runs.md").read_text(), re.DOTALL)
    assert run_page(rig, tmp_path, "runs.md") == shown + "True\n"


def test_the_page_on_the_twin_reaches_its_target_with_one_well(rig, tmp_path):
    made, full, median = run_page(rig, tmp_path, "twin.md").splitlines()
    lab, missed = made.rsplit(" ", 1)
    assert math.dist(json.loads(lab), [60, 10, -20]) < 3
    assert max(float(missed), float(median)) <= 1.5
    assert full == "No clean well is left."
    wells = rig.truth()["vessels"]
    filled = [name for name, held in wells.items() if "/" in name and held["volume_ul"]]
    assert [name for name in filled if not name.endswith(("11", "12"))] == ["plate/A1"]


def test_the_twin_never_runs_a_users_own_protocol_file(tmp_path):
    (tmp_path / "protocol.py").write_text("print('the bench moves')")
    command, environment = [sys.executable, "-c", "import stationd_twin"], {"PYTHONPATH": CHECKOUT}
    done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert done.stdout == "" and "protocol.py hides the package 'protocol'" in done.stderr
