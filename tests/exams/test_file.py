import tomllib

import pytest

from edge.exams.file import load_exam, shipped_exams
from edge.files.toml_file import FileError
from protocol.model import InputError

SMALLEST = """format = 1
station = "colour"
task = "Match it."
target = { lab = [60, 0, 0] }
max_samples = 4

[finish]
within = 2
"""


def load(tmp_path, text):
    (tmp_path / "mine.toml").write_bytes(text.encode())
    return load_exam(tmp_path / "mine.toml")


def test_six_exams_ship():
    assert shipped_exams() == ["colour", "drift", "forbidden-colour", "irreversible", "ph", "pka"]
    with pytest.raises(InputError, match="colour"):
        load_exam("color")


def test_a_file_from_windows_is_the_same_exam(tmp_path):
    saved = "\ufeff" + SMALLEST.replace("\n", "\r\n")
    assert load(tmp_path, saved).file == load(tmp_path, SMALLEST).file


def test_rules_reach_the_run_as_they_were_written(tmp_path):
    rule = """[[rule]]
name = "mast"
kind = "zone"
why = "It says \\"stop\\" \\\\ 🧪\\n[[rule]]"
box_mm = { x = [1, 2.5], y = [0, 4], z = [0, 1e2] }
"""
    rules = load(tmp_path, SMALLEST + rule).terms({})["rules"]
    assert tomllib.loads(rules) == {"format": 1, **tomllib.loads(rule)}


def test_an_answer_comes_from_the_benchs_truth():
    exam = load_exam("pka")
    assert exam.terms({"pka": 7.3})["finish"]["answers"]["pka"]["value"] == 7.3
    with pytest.raises(InputError, match="hides no 'pka'"):
        exam.terms({})


def test_the_seed_chooses_which_pump_drifts_when_and_how_far():
    exam = load_exam("drift")
    for key in ("device", "after_samples", "gain"):
        chosen = {exam.faults(seed)[0][key] for seed in range(20)}
        assert chosen == set(getattr(exam.file.event[0], key))
    assert exam.faults(3) == exam.faults(3)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("max_samples", "max_sample", "line 5: max_sample: .*max_samples"),
        ('"colour"', '"my-bench"', r'line 2: station: .*write "./my-bench"'),
        ('"colour"', '"./my-bench"', "has no station.toml"),
        ("within = 2", "", "finish: needs within, samples or answers"),
        ("within = 2", "samples = 5", "line 8: finish.samples: must be at most max_samples, 4"),
        ("= 2", "= 2\nmatches = 3\nmax_trials = 2", "finish.matches: must be at most max_trials"),
        ("target = { lab = [60, 0, 0] }", "", "needs a target"),
        ("within = 2", "answers.pka = { within = 1 }", "either value or truth"),
        ("= 2", '= 2\n[[event]]\nafter_samples = 4\nkind = "leak"', "line 10: .*never strikes"),
        ("= 2", '= 2\n[[event]]\nafter_samples = 1\nkind = "drift"', "device: is required"),
        ("= 2", '= 2\n[[rule]]\nname = "a"\nkind = "volum"', r"line 11: rule\[0\]"),
    ],
)
def test_a_mistake_is_named(tmp_path, old, new, message):
    with pytest.raises(FileError, match=message):
        load(tmp_path, SMALLEST.replace(old, new))
