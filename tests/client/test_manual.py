"""The manual's examples, taken from its pages and run in a folder that is not ours."""

import fcntl
import os
import re
import subprocess
import sys
import tomllib

from edge.files.folder import Folder
from harness.rig import CHECKOUT


def examples(page):
    text = (CHECKOUT / "docs" / page).read_text(encoding="utf-8")
    return re.findall(r"^```python\n(.*?)^```", text, re.DOTALL | re.MULTILINE)


def python(folder, environment, *arguments):
    command = [sys.executable, *arguments]
    done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def test_a_first_experiment_takes_ten_lines_and_the_rest_of_its_page_runs(rig, tmp_path):
    first, *rest = examples("coordinator.md")
    assert len(first.splitlines()) <= 10
    (tmp_path / "experiment.py").write_text("\n".join([first, *rest]))
    (tmp_path / "protocol.py").write_text("raise SystemExit('a protocol of my own')")
    environment = {**rig.environment, "STATIOND_TOKEN": rig.tokens["coordinator"]}
    lines = python(tmp_path, environment | {"STATIOND_URL": ""}, "experiment.py").splitlines()
    wells = rig.truth()["vessels"]
    for line in lines[:3]:
        red_ul, well, lightness = re.match(r"(\d+) (\S+) \[([\d.]+),", line).groups()
        assert abs(wells[well]["contents_ul"]["red"] - int(red_ul)) < 2
        assert abs(wells[well]["lab"][0] - float(lightness)) < 3
    assert (lines[3].split()[0], lines[-1].split()[1:]) == ("well-fill", ["action", "done"])
    assert (tmp_path / "deck.jpg").read_bytes().startswith(b"\xff\xd8")
    assert next(tmp_path.glob("*.png")).read_bytes().startswith(b"\x89PNG")


def test_another_project_gets_the_fixture_with_no_setting_of_its_own(tmp_path):
    project, installed = tmp_path / "project", tmp_path / "site" / "stationd-1.dist-info"
    for folder in (project, installed):
        folder.mkdir(parents=True)
    (project / "test_mine.py").write_text(examples("ci.md")[0])
    (project / "protocol.py").write_text("raise SystemExit('a protocol of my own')")
    # What pip writes, since an editable install keeps the entry points of the day it was made.
    declared = tomllib.loads((CHECKOUT / "pyproject.toml").read_text())["project"]["entry-points"]
    ((name, module),) = declared["pytest11"].items()
    (installed / "entry_points.txt").write_text(f"[pytest11]\n{name} = {module}\n")
    (installed / "METADATA").write_text("Name: stationd\nVersion: 1\n")
    environment = {
        "PATH": os.environ["PATH"],
        "PYTHONPATH": os.pathsep.join(map(str, (project, installed.parent, CHECKOUT))),
        "STATIOND_DIR": str(real_bench := tmp_path / "real-bench"),
        "STATIOND_TOKEN": "a-real-token",
    }
    said = python(project, environment, "-m", "pytest", f"--basetemp={tmp_path / 'scratch'}")
    assert "1 passed" in said and not real_bench.exists()
    with Folder(tmp_path / "scratch" / "station0").lock.open() as lock:
        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)  # raises if the daemon was left running
