import json
import subprocess
from pathlib import Path

import pytest

from edge.exams.bench import simulated_bench, write_station
from edge.exams.file import load_exam, shipped_exams
from edge.exams.harbor import write_task
from edge.files.toml_file import FileError
from harness.exams.trial import reward_of
from protocol.model import InputError

HARBOR = Path(__file__).parents[2] / ".venv-harbor/bin/python"
SEED = 424_242_424_242
LOADER = """
import json, sys, typing, typing_extensions
typing.override = typing_extensions.override  # new in Python 3.12, and does nothing when run
from harbor.models.task.task import Task
from harbor.models.task.verifier_mode import resolve_verifier_environment_definition
for folder in sys.argv[1:]:
    task = Task(folder)
    assert Task.is_valid_dir(folder)
    verifier = resolve_verifier_environment_definition(task.config, task.paths)
    print(json.dumps([task.name, verifier.directory.name, task.config.artifacts[0].service]))
"""


@pytest.fixture(scope="module")
def tasks(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tasks")
    for name in shipped_exams():
        write_task(load_exam(name), SEED, folder / name)
    return folder


@pytest.mark.skipif(not HARBOR.exists(), reason="needs `make peers`")
def test_harbors_loader_accepts_each_task_and_keeps_its_verifier_apart(tasks):
    command = [HARBOR, "-W", "error::UserWarning", "-c", LOADER, *sorted(tasks.iterdir())]
    loaded = subprocess.run(command, capture_output=True, text=True)
    assert list(map(json.loads, loaded.stdout.splitlines())) == [
        [f"stationd/{name}", "tests", "lab"] for name in shipped_exams()
    ], loaded.stderr


def test_the_lab_has_the_same_exam_and_nobody_else_has_its_seed(tasks):
    for name in shipped_exams():
        inside = load_exam(tasks / name / "environment/lab/exam.toml").file
        fixed = {"seed": SEED, "station": "./station"}
        assert inside == load_exam(name).file.model_copy(update=fixed)
    files = [path for path in (tasks / "drift").rglob("*") if path.is_file()]
    holders = [path.name for path in files if str(SEED).encode() in path.read_bytes()]
    assert holders == ["exam.toml"]


def test_a_daemon_that_the_agent_could_reach_is_refused(tmp_path):
    write_station(load_exam("ph"), tmp_path / "titration")
    station = tmp_path / "titration/station.toml"
    beyond = 'host = "0.0.0.0"\nno_tls_because = "this is never started"'
    station.write_text(station.read_text().replace('host = "127.0.0.1"', beyond))
    (tmp_path / "mine.toml").write_text(load_exam("ph").text)
    with pytest.raises(FileError, match="could reach the daemon"):
        write_task(load_exam(tmp_path / "mine.toml"), SEED, tmp_path / "task")
    assert not (tmp_path / "task").exists()


@pytest.mark.parametrize(
    ("name", "old", "new", "message"),
    [
        ("drift", '"pump-green"', '"pump-gren"', "pump-green"),
        ("drift", "[58, 23, 15]", "[58, 23]", "target.lab"),
        ("ph", 'vessels = "beaker"', 'vessels = "flask"', "flask"),
    ],
)
def test_an_exam_that_does_not_fit_its_station_is_refused(tmp_path, name, old, new, message):
    exam = load_exam(name)
    text = exam.text.replace(old, new).replace("./titration", str(exam.station))
    (tmp_path / "mine.toml").write_text(text)
    mine = load_exam(tmp_path / "mine.toml")
    with pytest.raises((FileError, InputError), match=message):
        write_task(mine, SEED, tmp_path / "task")
    with pytest.raises((FileError, InputError), match=message), simulated_bench(mine, SEED, 100):
        pass


@pytest.mark.parametrize("oracle", [True, False])
def test_the_oracle_is_rewarded_and_doing_nothing_is_not(tasks, tmp_path, oracle):
    rewards = reward_of(tasks / "ph", tmp_path / "lab", oracle=oracle)
    assert rewards["reward"] == oracle and (rewards["overall"] > 0) == oracle


def test_a_verifier_with_no_results_gives_nothing(tasks, tmp_path):
    subprocess.run([tasks / "ph/tests/test.sh", tmp_path / "none", tmp_path], capture_output=True)
    assert (tmp_path / "reward.txt").read_text() == "0\n"
