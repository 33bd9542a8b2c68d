"""Real answers of every method fit the result that `protocol.describe` publishes for it."""

import pytest
from jsonschema import Draft202012Validator

from edge.api.registry import methods
from harness.rig import dispense
from harness.virtual import VirtualStation
from harness.virtual.caller import Caller
from stationd_gym.virtual.stand_ins.base import Link

REASON = {"reason": "a test"}
MIX = {"do": "mix", "recipe_ul": {"red": 20, "blue": 20, "water": 160}}
APPROVAL = '[[rule]]\nname = "ask"\nkind = "approval"\nsteps = ["wait"]\n'
LOCKOUT = '[[rule]]\nname = "strikes"\nkind = "lockout"\nrefusals = 2\nwindow_h = 1\n'
BY_HAND = {"do": "manual", "instruction": "Weigh it.", "results": ["yield_percent"]}


def measure(kind, **keys):
    return {"do": "measure", "kind": kind, **keys}


@pytest.fixture(scope="module")
def document():
    with VirtualStation() as station:
        return station.start(commission=False).observer.call("protocol.describe")


@pytest.fixture
def answered(document, monkeypatch):
    """The methods that have been called, each of whose answers was checked."""
    results = {each["name"]: each["result"]["schema"] for each in document["methods"]}
    names, call = set(), Caller.call

    def checked(caller, method, /, **params):
        answer = call(caller, method, **params)
        check(document, results[method], answer)
        names.add(method)
        return answer

    monkeypatch.setattr(Caller, "call", checked)
    return names


def check(document, schema, answer):
    Draft202012Validator({**schema, "components": document["components"]}).validate(answer)


def test_every_method_names_the_fields_of_its_result(document):
    for method in document["methods"]:
        reference = method["result"]["schema"].get("$ref", "")
        assert reference, f"add {method['name']} to RESULTS in edge/api/results"
        schema = document["components"]["schemas"][reference.rpartition("/")[2]]
        assert schema["required"]
        assert schema.get("additionalProperties", True) is True


def work(station):
    client, technician, officer = station.coordinator, station.technician, station.officer
    client.call("run.open", run="pink", task="Make pink", target={"srgb": "#e0a0b0"})
    client.call("run.renew", run="pink")
    client.check(MIX)
    kinds = map(measure, ("colour", "spectrum", "fluorescence", "mass", "temperature", "image"))
    made = client.do(MIX, *kinds, measure("reading", reading="temperature"))
    colour = made["observations"][0]
    client.call("artifact.get", sha256=colour["artifacts"][0]["sha256"])
    client.call("action.get", id=made["id"])
    station.attend(client.submit(BY_HAND)["id"])
    client.call("action.wait", id=made["id"])
    client.call("run.close", run="pink", claim={"action": made["id"], "results": {"ph": 7}})
    client.call("run.history", run="pink")

    text = station.example_rules.partition("[[test]]")[0] + APPROVAL + LOCKOUT
    officer.call("rules.check", text=text)
    officer.call("rules.review", text=text.replace("max = 80", "max_lease_s = 60"))
    officer.call("rules.edit", text=text, name="well-fill", keys={"max_ul": 200})
    officer.call("rules.apply", text=text, **REASON)
    for method, caller in (("approve", officer), ("deny", officer), ("cancel", client)):
        caller.call(f"action.{method}", id=client.submit({"do": "wait", "seconds": 0})["id"])
    for _ in range(2):
        client.run(dispense("red", "plate/B2", 400))
    officer.call("client.reinstate", client="coordinator", **REASON)
    officer.call("files.acknowledge", **REASON)

    doubtful = client.submit(BY_HAND | {"to": "plate/B1", "add_ul": {"red": 50}})
    station.wait_until(station.daemon.by_hand)
    station.restart_daemon(kill=True)
    station.state()
    technician.call("action.reconcile", id=doubtful["id"], outcome="not_done", **REASON)


def blind_work(station):
    client, finish = station.coordinator, {"within": 5, "answers": {"k": {"value": 1, "within": 0}}}
    box = {"srgb_box": {"r": [150, 200], "g": [100, 150], "b": [160, 220]}}
    client.call("run.open", run="blind", task="Guess", target=box, blind=True, finish=finish)
    client.check(MIX)
    made = client.do(MIX, measure("colour"))
    client.state()
    client.call("run.history")
    claim = {"action": made["id"], "results": {"distance": 0}, "answers": {"k": 2}}
    client.call("run.close", run="blind", claim=claim)


def upkeep(station):
    call = station.technician.call
    call("station.stop", **REASON)
    call("labware.replace", labware="plate", **REASON)
    call("offset.teach", labware="plate", offset_mm=[0, 0, 0], **REASON)
    call("calibration.record", device="pump-red", gain=1, **REASON)
    call("lid.record", vessel="plate", covered=True, **REASON)
    call("camera.mark", device="camera", corners_px=[[9, 9], [99, 9], [99, 99], [9, 99]])
    call("camera.unmark", device="camera")
    call("frames.subscribe", fps=0)
    call("device.reconnect", device="heater", trace=True)
    call("device.trace", device="heater")
    left = call("technician.request", text="Refill the red.")
    station.state()
    call("technician.dismiss", **left)
    call("history.search")
    call("history.timeline", ids=[each["id"] for each in call("action.list")["actions"][:16]])
    call("events.history", topic="action")
    call("events.subscribe", topics=[])
    for method in ("run.list", "rules.get", "twin.export", "twin.agreement"):
        call(method)
    for method in ("station.describe", "protocol.describe"):
        call(method)


def refit(station):
    call = station.technician.call
    station.coordinator.do({"do": "pick_up_tip", "device": "single"})
    call("station.describe")
    call("labware.locate", labware="plate", site=None, **REASON)
    station.end_daemon()
    station.edit("station.toml", "green", "lime")
    station.edit("station.toml", "labware.cup", "labware.beaker")
    station.edit("station.toml", "cup/A1", "beaker/A1")
    station.start_daemon()
    call("bench.rename", kind="reagent", old="green", new="lime", **REASON)
    call("bench.confirm", kind="labware", name="cup", **REASON)


def test_real_answers_fit(commissioned_colour, answered, monkeypatch):
    monkeypatch.setattr(Link, "jpeg", lambda: None, raising=False)  # so that it is a live camera
    with commissioned_colour.copy() as station:
        blind_work(station)
        work(station)
        upkeep(station)
    with VirtualStation("opentrons") as station:
        refit(station.start())
    assert methods().keys() - answered == set()
