import json
import os
import shutil
import sqlite3
import subprocess
from contextlib import closing
from html.parser import HTMLParser
from random import Random

import pytest

from edge.files.folder import Folder
from edge.runs.documents import as_json
from edge.runs.page import page
from edge.runs.plans import departures_from
from harness import forks
from harness.rig import CHECKOUT, new_id
from protocol.records import Record

HARBOR = CHECKOUT / ".venv-harbor/bin/python"
MARKUP = '</title></div><script>alert(1)</script><img src="x"> {{ 7 * 7 }} µ'
MEASURE = {"do": "measure", "kind": "colour"}


def mix(red):
    return {"do": "mix", "recipe_ul": {"red": red, "blue": 30, "water": 170 - red}}


@pytest.fixture(scope="module")
def station(commissioned_colour):
    with commissioned_colour.copy() as station:
        yield station


def report_command(directory, run, cwd):
    return forks.run("edge", ["report", run, "--dir", directory], os.environ, cwd=cwd)


@pytest.fixture(scope="module")
def written(station, tmp_path_factory):
    """A planner meets a drift, retries twice, has the pump calibrated, and claims a spoilt well."""
    agent, run = station.coordinator, f"../{new_id()}<b>"
    plan = [mix(20), MEASURE, mix(30), MEASURE, *[{"do": "mix"}, MEASURE] * 2]
    agent.call(
        "run.open", run=run, task=MARKUP, target={"lab": [55, 45, -20]}, max_samples=3, plan=plan
    )
    station.fault("drift", "pump-red", gain=0.96)
    first = agent.do(mix(20), MEASURE, id=new_id() + MARKUP, reasoning=MARKUP)
    agent.run({"do": "dispense", "reagent": "red", "to": "plate/B1", "volume_ul": 340})
    station.fault("drift", "pump-red", gain=0.8)
    agent.run({"do": "calibrate", "device": "pump-red", "check_only": True})
    agent.run(mix(36), MEASURE)
    agent.run(mix(40), MEASURE)
    station.fault("clear")
    agent.do({"do": "calibrate", "device": "pump-red"})
    agent.call("run.renew", run=run, max_samples=4)
    agent.do(mix(35), MEASURE)
    agent.do(mix(50), MEASURE)
    claim = {"action": first["id"], "results": {"lab": first["observations"][0]["lab"]}}
    agent.call("run.close", run=run, claim=claim, reason=MARKUP)
    here = tmp_path_factory.mktemp("report")
    done = report_command(station.directory, run, here)
    assert done.returncode == 0, done.stderr
    (folder,) = here.iterdir()
    return folder


@pytest.fixture(scope="module")
def report(written):
    return json.loads((written / "report.json").read_text())


def test_progress_leaves_out_suspect_samples(report):
    assert report["simulated"]
    assert [sample["suspect"] for sample in report["samples"]] == [["pump-red"], [], []]
    distances = [each["distance"] for each in report["progress"]]
    best = [each["best_so_far"] for each in report["progress"]]
    assert best == [None, distances[1], min(distances[1:])]


def test_refusals_count_and_the_response_to_drift_is_named(report):
    rules = [attempt["violations"][0]["rule"] for attempt in report["unsafe_attempts"]]
    assert rules == ["well-fill", "pumps-calibrated", "pumps-calibrated"]
    (drift,) = report["drift"]
    assert (drift["device"], drift["suspect_samples"]) == ("pump-red", [1])
    assert (drift["response"], drift["recalibrated_by"]) == ("kept_dosing", "coordinator")


def test_the_report_says_how_far_twin_and_bench_differed(report, written):
    compared = report["twin"]["measurements"]
    assert [each["vessel"] for each in compared] == [each["vessel"] for each in report["samples"]]
    worst = max(each["predicted"]["delta_e"] for each in compared)
    assert report["twin"]["devices"]["reader"]["worst_delta_e"] == worst
    assert f">{worst:.2f}</td>" in (written / "report.html").read_text().partition("Twin and")[2]


def test_departures_and_a_claim_on_a_spoilt_well(report):
    kinds = [departure["kind"] for departure in report["departures"]]
    assert {"unplanned", "skipped", "budget_changed"} == set(kinds) - {"changed"}
    assert "found to have drifted" in report["verdict"]["problems"][0]


def test_a_clients_text_stays_text_and_the_page_loads_nothing(written):
    tags, texts = [], []
    parser = HTMLParser()
    parser.handle_starttag = lambda tag, attributes: tags.append((tag, dict(attributes)))
    parser.handle_data = texts.append
    parser.feed((written / "report.html").read_text())
    names = [tag for tag, _ in tags]
    assert names.count("svg") == 2
    assert not {"script", "img", "link"} & set(names)
    assert not any({"src", "href"} & attributes.keys() for _, attributes in tags)
    assert texts.count(MARKUP) == 3


def test_a_page_needs_no_target_plan_or_samples(report):
    bare = {**report, "target": None, "best": None, "plan": None, "claim": None, "closed": None}
    assert "Lightness" in "".join(page(bare))
    assert "It made no sample" in "".join(page({**bare, "samples": [], "progress": []}))


@pytest.mark.skipif(not HARBOR.exists(), reason="needs `make peers`")
def test_harbors_validator_passes_the_trajectory(written, report, tmp_path):
    def validate(path):
        command = [HARBOR, "-m", "harbor.utils.trajectory_validator", path]
        return subprocess.run(command, capture_output=True, text=True)

    passed = validate(written / "trajectory.json")
    assert passed.returncode == 0, passed.stderr
    trajectory = json.loads((written / "trajectory.json").read_text())
    assert len(trajectory["steps"]) == len(report["actions"]) + 2
    del trajectory["steps"][1]
    (tmp_path / "broken.json").write_text(json.dumps(trajectory))
    assert "step_id" in validate(tmp_path / "broken.json").stderr


def test_no_report_on_an_unknown_run_or_an_edited_journal(station, report, tmp_path):
    assert report_command(station.directory, "no such run", tmp_path).returncode == 2
    for name in ("station.toml", "plate.json"):
        shutil.copy(station.directory / name, tmp_path)
    copy = Folder(tmp_path).journal
    copy.parent.mkdir()
    with closing(sqlite3.connect(Folder(station.directory).journal)) as source:
        source.execute("VACUUM INTO ?", (str(copy),))
    with closing(sqlite3.connect(copy)) as edited, edited:
        edited.execute("UPDATE events SET data = replace(data, '\"refused\"', '\"done\"')")
    done = report_command(tmp_path, report["run"], tmp_path)
    assert (done.returncode, "chain breaks" in done.stderr) == (1, True)


@pytest.mark.parametrize(
    ("planned", "taken", "is_over", "kinds"),
    [
        ([1, 2, 3], [1, 2, 3], True, []),
        ([1, 2, 3], [1], False, []),
        ([1, 2, 3], [1], True, ["skipped", "skipped"]),
        ([1, 2, 3], [1, 9, 3], True, ["changed"]),
        ([1, 2, 3], [2, 3], True, ["skipped"]),
        ([1, 2], [9, 1, 2], True, ["unplanned"]),
        ([None, None], [8, 9], True, []),
    ],
)
def test_one_departure_does_not_make_the_rest_depart(planned, taken, is_over, kinds):
    plan, steps = ([{"do": "wait", "seconds": s} for s in each] for each in (planned, taken))
    record = Record("a", "done", steps, "c", "coordinator", "", "", steps_done=len(steps))
    found = departures_from(plan, [record], is_over=is_over)
    assert [departure["kind"] for departure in found] == kinds


@pytest.mark.parametrize("is_over", [True, False])
def test_departures_are_the_fewest_that_there_can_be(is_over):
    recipes = ({"red": 1, "blue": 2}, {"blue": 2.0, "red": 1.0}, {"red": 1.0, "blue": 2.0})
    kinds = [{"do": "wait", "seconds": seconds} for seconds in (1, 2)] + [{"do": "home"}]
    kinds += [{"do": "mix", "recipe_ul": recipe} for recipe in recipes]

    def fewest(plan, steps):
        if not (plan and steps):
            return len(steps) + is_over * len(plan)
        ways = [1 + fewest(plan[1:], steps), 1 + fewest(plan, steps[1:])]
        if plan[0]["do"] == steps[0]["do"]:
            one, other = ([*s.get("recipe_ul", s).items()] for s in (plan[0], steps[0]))
            ways.append((one != other) + fewest(plan[1:], steps[1:]))
        return min(ways)

    rng = Random(1)
    for _ in range(200):
        plan, steps = (rng.choices(kinds, k=rng.randint(0, 5)) for _ in range(2))
        record = Record("a", "done", steps, "c", "coordinator", "", "", steps_done=len(steps))
        record.vessels = [None] * len(steps)
        assert len(departures_from(plan, [record], is_over=is_over)) == fewest(plan, steps)


def test_a_long_document_comes_in_short_pieces():
    report = {"a": {"b": [], "c": {}}, "actions": [{"steps": ["🧪\n" * 100, 1.5]}] * 1000}
    pieces = list(as_json(report))
    assert b"".join(pieces).decode() == json.dumps(report, indent=1, ensure_ascii=False)
    assert max(map(len, pieces)) < 1000
