"""Searching the journal, the phases of actions, and what the state says for displays."""

import pytest

from edge.journal import search
from harness.flex import flex_files
from harness.rig import move, rule
from harness.virtual import VirtualStation
from protocol.layout import spoken_vessel
from stationd_client.errors import StationError
from tests.time.steps import dose, ended, hold, read, submit, until_in_a_hold


def entries(station, **params):
    """All of them, and how many calls that took."""
    found, before, calls = [], None, 0
    while calls == 0 or before:
        page = station.observer.call("history.search", before=before, **params)
        found, before, calls = found + page["entries"], page["next"], calls + 1
    return found, calls


def names(station, **params):
    found, _ = entries(station, **params)
    return [each["action"]["id"] if "action" in each else each["change"]["event"] for each in found]


def test_a_search_finds_words_kinds_and_times_however_far_back(station, monkeypatch):
    contents = {"vessel": "bottle-red", "contents_ul": {"red": 50_000}}
    station.technician.call("vessel.set", **contents, lot="Öl-7", reason='a "new" bottle')
    station.coordinator.do(dose("red", "A1"), id="first")
    station.sleep(5)
    station.coordinator.do(dose("blue", "A10"), id="second", reasoning="100% sure")
    station.coordinator.run(dose("blue", "A2", 900), id="greedy")
    station.add_rules(rule("ask", "approval", 'reagent = "green"'))
    station.coordinator.submit(dose("green", "A3"), id="asked")
    station.officer.call("action.approve", id="asked", reason="looks fine")
    ended(station, "asked")

    assert names(station, text="PLATE/a1") == ["first"]
    assert names(station, text="öL-7") == ["first", "vessels_set"]
    assert names(station, text='"new"') == ["vessels_set"]
    assert names(station, text="100% blue") == ["second"]
    assert names(station, text="lue") == []
    assert names(station, only="refused") == ["greedy"]
    assert names(station, only="approved") == ["asked"]
    assert names(station, only="failed") == names(station, only="suspect") == []
    assert names(station, only="changes", text="safety_officer") == ["approved", "rules_applied"]
    second, greedy = (entries(station, text=name)[0][0]["time"] for name in ("second", "greedy"))
    first = entries(station, text="plate/A1")[0][0]["action"]["ended"]
    assert names(station, only="actions", since=first)[-1] == "second"
    assert names(station, only="actions", until=first)[0] == "first"
    with pytest.raises(StationError, match="since"):
        station.observer.call("history.search", since=second.removesuffix("Z"))

    everything, calls = entries(station, limit=200)
    assert calls == 1 and entries(station, limit=7)[0] == everything
    monkeypatch.setattr(search, "SEARCHED_CHARACTERS", 20_000)
    in_pieces, calls = entries(station, limit=200)
    assert calls > 3 and in_pieces == everything
    page = station.observer.call("history.search", text="nowhere")
    assert page["entries"] == [] and page["next"] and page["searched_to"] <= greedy


def test_a_timeline_shows_what_ran_during_a_hold(station):
    held = submit(station, dose("red", "A1"), hold("A1", 60), read("A1"))
    until_in_a_hold(station)
    beside = station.coordinator.do(dose("blue", "B1"), overlap=True)["id"]
    during = station.observer.call("history.timeline", ids=[held, beside, "nothing"])
    holding = during["actions"][held][-1]
    assert (holding["phase"], holding["until"]) == ("holding", None)
    assert (
        holding["from"] < during["actions"][beside][-1]["until"] <= during["now"] < holding["due"]
    )
    assert during["actions"]["nothing"] == []

    record = ended(station, held)
    phases = station.observer.call("history.timeline", ids=[held])["actions"][held]
    assert [each["phase"] for each in phases] == ["queued", "running", "holding", "running"]
    assert (phases[0]["from"], phases[-1]["until"]) == (record["submitted"], record["ended"])


def test_the_state_follows_the_head_through_a_move(station):
    station.coordinator.do(move(20, 100, 110))
    station.bench.speed = 1
    action = submit(station, move(280, 100, 110))
    station.sleep(1)
    moving = station.state()["head_move"]
    assert (moving["from_mm"], moving["to_mm"]) == ([20, 100, 110], [280, 100, 110])
    x_mm = 20 + 260 * moving["elapsed_s"] / moving["duration_s"]
    assert 50 < x_mm < 250
    ended(station, action)
    assert station.state()["head_move"] is None


def test_the_state_says_what_the_gripper_carries():
    with VirtualStation(files=flex_files()) as flex:
        flex.start(commission=False).technician.call("station.reset", reason="to begin")
        flex.wait_until(lambda: all(each["online"] for each in flex.state()["devices"].values()))
        flex.technician.do({"do": "home"})
        flex.bench.speed = 1
        action = submit(flex, {"do": "move_labware", "labware": "plate", "to": "D2"})
        carried = flex.wait_until(lambda: flex.sleep(0.3) or flex.state()["carried"])
        assert carried == [{"labware": "plate", "from": "C2", "to": "D2", "by_hand": False}]
        assert ended(flex, action)["status"] == "done" and flex.state()["carried"] == []


def test_a_measured_colour_lasts_until_the_well_changes(station):
    def shown():
        return station.state()["measured_srgb"].get("plate/A1")

    (seen,) = station.coordinator.do(dose("red", "A1", 100), read("A1"))["observations"]
    station.restart_daemon()
    station.commission()
    assert shown() == seen["srgb"]
    station.coordinator.do(dose("blue", "A1"))
    assert shown() is None
    station.coordinator.do(read("A1"))
    station.hand("replace_plate")
    station.technician.call("labware.replace", labware="plate", reason="full")
    assert shown() is None


def test_the_ledgers_own_names_are_spoken():
    inner = ("p-1:syringe", "p:tube-4", "p:tube-line", "p:tube-outlet-3", "p:tip-2", "plate/A1")
    assert [*map(spoken_vessel, inner)] == [
        "p-1's syringe",
        "p's tube at port 4",
        "p's line",
        "p's tube at outlet port 3",
        "p's tip 2",
        "plate/A1",
    ]
