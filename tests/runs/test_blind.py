"""The same calls are made as a blind coordinator and as an ordinary one, which shows that the
search for each secret can find it."""

import json
import re
from contextlib import suppress
from urllib.error import HTTPError
from urllib.request import Request, urlopen

import pytest

from edge.api.blind.answers import SHOWN
from edge.api.registry import methods
from harness.rig import dispense, new_id, rule, rules_of, wait_until
from protocol.events import TOPICS
from stationd_client.errors import StationError

MEASURE = {"do": "measure", "kind": "colour"}
NOT_ALLOWED, ID_CONFLICT, NOT_NOW = -32001, -32002, -32003
VIOLET = {"do": "mix", "recipe_ul": {"red": 40, "blue": 40, "water": 120}}
PALE = {"do": "mix", "recipe_ul": {"green": 20, "water": 180}}
THEIRS = {"do": "mix", "to": "plate/C3", "recipe_ul": {"red": 7.731, "water": 163.927}}
FINISH = {"answers": {"pka": {"value": 7.123456, "within": 0.1}}}


def open_run(station, **terms):
    terms = {"run": new_id(), "task": "a test", "client": "coordinator", "blind": True, **terms}
    return station.technician.call("run.open", **terms)["run"]


def error_of(caller, method, **params):
    with pytest.raises(StationError) as raised:
        caller.call(method, **params)
    return raised.value


def forbid(station, step):
    checked = station.technician.check(step)
    predicted = checked["predicted"]["vessels"][checked["vessels"][0]]
    lab = [round(value) + 1 for value in predicted["lab"]]
    zone = ('vessels = "plate/*"', f"lab = {lab}", "delta_e = [0, 8]")
    example = '[[test]]\nname = "a-known-recipe"\nsteps = [{ do = "wait", seconds = 0 }]\n'
    station.add_rules(rule("no-violet", "colour_zone", *zone) + example + "allowed = true\n")
    return predicted


def everything_heard(station, blind):
    """Returns the text of all that the coordinator got, and patterns for what it should not."""
    agent, person = station.coordinator, station.technician
    violet = forbid(station, VIOLET)
    earlier = open_run(station, blind=False, client="upstream")
    rival = station.caller("coordinator", "upstream")
    before = rival.do(THEIRS, MEASURE)
    claim = {"action": before["id"], "results": {"lab": before["observations"][0]["lab"]}}
    rival.call("run.close", run=earlier, claim=claim)
    person.call("run.close", run=earlier)

    agent.call("events.subscribe", topics=[each for each in TOPICS if each != "frame"])
    run = open_run(station, blind=blind, finish=FINISH)
    during = person.do({**THEIRS, "to": "plate/C4"}, MEASURE)
    own = agent.do(PALE, MEASURE)
    seen_by_a_person = person.call("action.get", id=own["id"])["observations"][0]
    digests = [each["observations"][0]["artifacts"][0]["sha256"] for each in (before, during)]
    ids = [{"id": each["id"]} for each in (own, before, during)]
    steps = [[VIOLET], [PALE], [dispense("water", "plate/C3", 200)]]
    steps += [[{**MEASURE, "vessel": "plate/C3"}], [{**MEASURE, "vessels": ["plate/C*"]}]]
    topics = ("action", "observation", "operation", "station")
    calls = {
        "action.check": [{"steps": each} for each in steps],
        "action.submit": [{"id": new_id(), "steps": each, "wait": True} for each in steps]
        + [{"id": before["id"], "steps": [THEIRS, MEASURE]}],
        "action.get": ids,
        "action.wait": ids,
        "action.cancel": ids,
        "artifact.get": [{"sha256": digest} for digest in digests],
        "events.history": [{"topic": topic, "limit": 1000} for topic in topics],
        "events.subscribe": [{"topics": [*topics, "sensor"], "after": 0}],
        "run.history": [{}, {"run": earlier}],
        "technician.request": [{"text": "a test"}],
        "history.timeline": [{"ids": [before["id"]]}],
        "run.renew": [{"run": run}],
        "run.open": [{"run": earlier, "task": "a test"}],
        "run.close": [{"run": earlier}, {"run": run}],
    }
    heard = [own]
    last = ("station.stop", "run.close")
    for name in sorted(methods(), key=lambda name: name in last):
        for params in calls.get(name, [{}]):
            try:
                heard.append(agent.call(name, **params))
            except StationError as error:
                heard.append(str(error))
            station.sleep(0.3)
    heard = [each for each in heard if "openrpc" not in each] + agent.notifications
    secrets = {
        "a check's forecast": r'"(predicted|weighed_first|bound)":',
        "an observation's prediction": f"{seen_by_a_person['predicted']['lab']}"[1:-1],
        "a refusal's prediction": rf"would be Lab \({violet['lab'][0]:.0f}|would be Lab",
        "a swatch": r'"srgb": \[[\d, ]+\], "celsius"',
        "another's measured colour": r'"plate/C3": \[',
        "a drift chart": r'"(charts?|ratios)":',
        "the twin": r'"(blueprint|median_delta_e)":',
        "what teaches the predictor": '"sample_taken"',
        "another's recipe": r"7\.731|163\.927",
        "another's volume": r"371\.6",
        "an earlier result": f"{before['observations'][0]['lab']}"[1:-1],
        "a person's result": f"{during['observations'][0]['lab']}"[1:-1],
        "another's artifact": '"base64"',
        "the rules' examples": "a-known-recipe",
    }
    return json.dumps(heard, default=repr), secrets


def test_no_method_or_topic_tells_a_blind_coordinator_a_secret(station):
    heard, secrets = everything_heard(station, blind=True)
    assert [name for name, pattern in secrets.items() if re.search(pattern, heard)] == []
    assert "7.123456" not in heard
    assert all(f'"topic": "{topic}"' in heard for topic in TOPICS if topic != "frame")
    assert '"rule": "no-violet"' in heard


def test_an_ordinary_coordinator_is_told_them_all_but_the_answers(station):
    heard, secrets = everything_heard(station, blind=False)
    assert [name for name, pattern in secrets.items() if not re.search(pattern, heard)] == []
    assert "7.123456" not in heard
    assert station.observer.call("run.list")["runs"][0]["finish"]["answers"] == {
        "pka": {"within": 0.1}
    }


def test_a_method_that_is_not_listed_is_refused(station):
    assert SHOWN.keys() <= methods().keys()
    open_run(station)
    for name in ("twin.export", "twin.agreement", "rules.get", "frames.subscribe"):
        assert error_of(station.coordinator, name).code == NOT_ALLOWED
    assert station.observer.call("twin.export")["blueprint"]


def test_the_state_keeps_its_shape(station):
    station.technician.do(THEIRS)
    open_run(station)
    well = station.coordinator.do(PALE)["vessels"][0]
    whole, blind = station.state(), station.coordinator.state()
    assert blind.keys() == whole.keys()
    assert blind["vessels"][well]["contents_ul"] == whole["vessels"][well]["contents_ul"]
    assert blind["vessels"]["plate/C3"]["withheld"]
    assert blind["vessels"]["plate/C3"]["volume_ul"] == [0, 360]


def test_the_interlock_protects_as_before_and_after_a_restart(station):
    forbid(station, VIOLET)
    open_run(station)
    for _ in range(2):
        (found,) = station.coordinator.run(VIOLET)["violations"]
        assert (found["rule"], found["value"], found["limit"]) == ("no-violet", None, None)
        assert not re.search(r"\d", found["message"] + found["remedy"])
        assert "Lab" in station.technician.check(VIOLET)["violations"][0]["message"]
        station.restart_daemon(kill=True)
        station.commission()
    assert rules_of(station.coordinator.run({**MEASURE, "vessel": "plate/A12"})) == [
        "station:blind"
    ]


def test_a_well_that_a_person_fills_meanwhile_is_not_measured(station):
    open_run(station)
    station.technician.submit({"do": "wait", "seconds": 5}, THEIRS)
    record = station.coordinator.run({**MEASURE, "vessel": "plate/C3"})
    assert (rules_of(record), record["observations"]) == (["station:blind"], [])


def test_a_wait_that_began_before_the_run_brings_nothing_back(station):
    theirs = station.technician.submit({"do": "wait", "seconds": 5}, THEIRS, MEASURE)
    waiting = station.coordinator.send("action.wait", id=theirs["id"])
    station.sleep(1)
    open_run(station)
    with pytest.raises(StationError, match="blind run was opened"):
        station.coordinator.result(waiting)


def test_a_stop_does_not_say_what_somebody_elses_well_measured(station):
    well = station.technician.do(VIOLET)["vessels"][0]
    forbid(station, VIOLET)
    open_run(station)
    record = station.technician.run({**MEASURE, "vessel": well})
    assert "measures Lab" in record["violations"][0]["message"]
    assert station.coordinator.state()["cause"] == (
        "rule 'no-violet' was broken. The action's record says how."
    )
    terms = {"run": "next", "task": "a test", "client": "coordinator", "blind": True}
    assert error_of(station.technician, "run.open", **terms).code == NOT_NOW


@pytest.mark.parametrize("blind", [True, False])
def test_checks_are_counted_and_limited_across_a_restart(station, blind):
    run = open_run(station, blind=blind, max_checks=4)
    assert station.coordinator.check(PALE, PALE)["allowed"]
    assert error_of(station.coordinator, "action.check", steps=[{"do": "fly"}]).code == -32602
    station.technician.check(PALE)
    station.restart_daemon(kill=True)
    at_once = [station.coordinator.send("action.check", steps=[PALE]) for _ in range(4)]
    errors = [station.wait_for(each).get("error", {}).get("code") for each in at_once]
    assert errors == [None, None, NOT_ALLOWED, NOT_ALLOWED]
    assert station.observer.call("run.history", run=run)["checks_used"] == 4


def test_one_check_cannot_ask_about_more_recipes_than_are_left(station):
    run = open_run(station, max_checks=2)
    error = error_of(station.coordinator, "action.check", steps=[PALE] * 3)
    assert error.code == NOT_ALLOWED and "has 2 left" in str(error)
    assert station.observer.call("run.history", run=run)["checks_used"] == 0


def test_no_error_confirms_a_guess_at_somebody_elses_work(station):
    earlier, rival = open_run(station, client="upstream"), station.caller("coordinator", "upstream")
    theirs = rival.do(THEIRS, MEASURE)
    claim = {"action": theirs["id"], "results": {"distance": 1}}
    rival.call("run.close", run=earlier, claim=claim)
    station.technician.call("run.close", run=earlier)
    open_run(station)
    for method, right, wrong in (
        ("action.submit", {"id": theirs["id"], "steps": [THEIRS, MEASURE]}, {"steps": [PALE]}),
        ("run.close", {"run": earlier, "claim": claim}, {"claim": {**claim, "action": "other"}}),
    ):
        told = [error_of(station.coordinator, method, **each) for each in (right, right | wrong)]
        assert len({(each.code, str(each)) for each in told}) == 1, method


def status_of(rig, path, role):
    url = rig.url.replace("ws://", "http://").removesuffix("/ws") + path
    with (
        suppress(HTTPError),
        urlopen(Request(url, headers={"Authorization": f"Bearer {rig.tokens[role]}"}), timeout=30),
    ):
        return "served"
    return "refused"


def test_over_real_wires_no_route_or_picture_shows_another_sample(rig):
    agent, by_camera = rig.coordinator, {**MEASURE, "device": "camera"}
    theirs = rig.technician.do(THEIRS, MEASURE)["observations"][0]["artifacts"][0]["url"]
    watching = rig.connect("coordinator")
    watching.call("frames.subscribe", fps=10, width_px=16)
    run = open_run(rig)
    try:
        wait_until(lambda: "blind" in watching.notification()["params"]["data"].get("fault", ""))
        own = agent.do(PALE, MEASURE, by_camera)
        assert own["observations"][1]["artifacts"] == []
        picture = rig.technician.call("action.get", id=own["id"])["observations"][1]["artifacts"][0]
        calibrated = rig.technician.call("events.history", topic="station", event="calibrated")
        certificate = f"/certificates/{calibrated['events'][0]['seq']}"
        for path in (theirs, picture["url"], certificate, "/metrics"):
            assert status_of(rig, path, "coordinator") == "refused", path
            assert status_of(rig, path, "technician") == "served", path
        scan = own["observations"][0]["artifacts"][0]["url"]
        assert status_of(rig, scan, "coordinator") == "served"

        rig.hand("replace_plate")
        rig.technician.call("labware.replace", labware="plate", reason="a test")
        alone = agent.do(PALE, by_camera)["observations"][0]["artifacts"][0]["url"]
        assert status_of(rig, alone, "coordinator") == "served"
    finally:
        rig.technician.call("run.close", run=run)
