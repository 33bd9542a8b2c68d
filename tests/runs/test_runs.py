import signal

import pytest

from harness.rig import dispense, new_id, rule, rules_of
from stationd_client.connection import StationError

NOTHING = {"do": "wait", "seconds": 0}
LONG_WAIT = {"do": "wait", "seconds": 60}
MEASURE = {"do": "measure", "kind": "colour"}
BAD_PARAMS, NOT_ALLOWED, ID_CONFLICT, NOT_NOW = -32602, -32001, -32002, -32003


def mix(**recipe_ul):
    return {"do": "mix", "recipe_ul": recipe_ul or {"water": 20}}


def open_run(caller, *rules, **params):
    text = {"rules": "format = 1\n" + "".join(rules)} if rules else {}
    return caller.call("run.open", **{"run": new_id(), "task": "a test", **text, **params})["run"]


def error_of(caller, method, **params):
    with pytest.raises(StationError) as raised:
        caller.call(method, **params)
    return raised.value.code


@pytest.fixture
def rival(station):
    return station.caller("coordinator", "rival")


def test_the_budget_counts_queued_samples_and_those_taken_away(station):
    run = open_run(station.coordinator, max_samples=2)
    assert rules_of(station.coordinator.run(mix(), mix(), mix())) == ["station:samples"]
    first = station.coordinator.do(mix(), run="another label")
    assert first["run"] == run
    station.coordinator.do(dispense("water", first["vessels"][0], 5))
    station.hand("replace_plate")
    station.technician.call("labware.replace", labware="plate", reason="")
    station.coordinator.submit(LONG_WAIT)
    assert station.coordinator.submit(mix())["status"] == "queued"
    assert rules_of(station.coordinator.submit(mix())) == ["station:samples"]


def test_a_coordinator_cannot_escape_a_run_that_was_set_for_it(station):
    agent = station.coordinator
    run = open_run(station.officer, client="coordinator", max_samples=0, lease_s=0.01)
    assert error_of(agent, "run.renew", run=run, max_samples=1) == NOT_ALLOWED
    station.wait_until(lambda: not agent.call("run.history")["sole_use"])
    assert rules_of(agent.run(mix())) == ["station:samples"]
    assert error_of(agent, "run.open", run=new_id(), task="free") == NOT_NOW
    assert agent.call("run.close", run=run)["status"] == "sealed"
    assert agent.call("run.close", run=run)["status"] == "sealed"
    assert rules_of(agent.run(mix())) == rules_of(agent.check(NOTHING)) == ["station:run"]
    assert error_of(agent, "run.open", run=new_id(), task="free") == NOT_NOW
    assert error_of(agent, "run.renew", run=run) == NOT_NOW

    second = open_run(station.technician, client="coordinator", max_samples=0)
    assert station.state()["runs"] == [second]
    station.technician.call("run.renew", run=second, max_samples=1)
    agent.do(mix())
    assert station.technician.call("run.close", run=second)["samples_used"] == 1
    assert agent.do(NOTHING)["run"] is None
    assert error_of(agent, "action.submit", id=new_id(), steps=[mix()], run=second) == NOT_NOW


def test_a_coordinator_owns_its_budget_until_a_person_sets_one(station):
    run = open_run(station.coordinator, max_samples=1)
    assert station.coordinator.call("run.renew", run=run, max_samples=5)["max_samples"] == 5
    station.officer.call("run.renew", run=run, max_samples=2)
    assert error_of(station.coordinator, "run.renew", run=run, max_samples=3) == NOT_ALLOWED
    assert station.coordinator.call("run.close", run=run)["status"] == "sealed"


def test_sole_use_holds_while_the_lease_lasts_or_work_is_in_hand(station, rival):
    run = open_run(station.coordinator, lease_s=0.01)
    waiting = station.coordinator.submit(LONG_WAIT)
    station.wait_until(lambda: station.coordinator.call("run.history")["lease_left_s"] == 0)
    assert rules_of(rival.submit(NOTHING)) == ["station:run"]
    assert error_of(rival, "run.open", run=new_id(), task="mine") == NOT_NOW
    assert error_of(rival, "action.submit", id=new_id(), steps=[NOTHING], run=run) == NOT_ALLOWED
    assert error_of(rival, "run.close", run=run) == NOT_ALLOWED
    assert error_of(rival, "run.renew", run=run) == NOT_ALLOWED
    assert error_of(station.coordinator, "run.close", run=run) == NOT_NOW
    station.coordinator.call("action.cancel", id=waiting["id"])
    station.wait_until(lambda: not station.coordinator.call("run.history")["sole_use"])

    open_run(rival)
    assert rules_of(station.coordinator.run(NOTHING)) == ["station:run"]
    assert error_of(station.coordinator, "run.renew", run=run) == NOT_NOW


def test_admitted_work_is_neither_turned_out_by_a_run_nor_left_outside_one(station, rival):
    open_run(station.coordinator, lease_s=0.01)
    station.wait_until(lambda: not station.coordinator.call("run.history")["sole_use"])
    first, second = rival.submit(LONG_WAIT), rival.submit(NOTHING)
    assert error_of(rival, "run.open", run=new_id(), task="mine") == NOT_NOW
    station.coordinator.submit(NOTHING)
    rival.call("action.cancel", id=first["id"])
    assert rival.call("action.wait", id=second["id"])["status"] == "done"


def test_a_person_who_closes_a_run_cancels_its_work(station):
    run = open_run(station.coordinator)
    records = [station.coordinator.submit(LONG_WAIT), station.coordinator.submit(mix())]
    station.officer.call("run.close", run=run, reason="enough")
    ended = [station.coordinator.call("action.wait", id=record["id"]) for record in records]
    assert [record["status"] for record in ended] == ["cancelled", "cancelled"]


def test_its_rules_tighten_and_grant_nothing(station):
    open_run(
        station.coordinator,
        rule("well-fill", "volume", 'vessels = "plate/*"', "max_ul = 350"),
        rule("small", "volume", 'vessels = "plate/A1"', "max_ul = 10"),
        rule("mine", "calibration", 'devices = "reader"', "coordinator_may_calibrate = true"),
        rule("hands-off", "calibration", 'devices = "pump-red"'),
        rule("three", "lockout", "refusals = 1000", "window_h = 1"),
    )
    check = station.coordinator.check
    assert rules_of(check(dispense("water", "plate/A2", 320))) == ["well-fill"]
    assert rules_of(check(dispense("water", "plate/A1", 20))) == ["run:small"]
    assert rules_of(check({"do": "calibrate", "device": "reader"})) == ["station:calibration"]
    assert rules_of(check({"do": "calibrate", "device": "pump-red"})) == ["run:hands-off"]
    station.add_rules("")
    assert rules_of(check(dispense("water", "plate/A1", 20))) == ["run:small"]


def test_its_lockout_rule_suspends(station):
    strict = rule("once", "lockout", "refusals = 1", "window_h = 1")
    run = open_run(station.officer, strict, client="coordinator")
    station.coordinator.run(mix(water=320))
    assert station.state()["suspended"] == {"coordinator": "run:once"}
    with pytest.raises(StationError, match="suspended"):
        station.coordinator.call("run.renew", run=run)
    station.officer.call("run.close", run=run)
    with pytest.raises(StationError, match="suspended"):
        open_run(station.coordinator)


def test_its_rules_watch_what_it_left_on_and_never_hold_up_recovery(station):
    cold = rule("cold", "sensor", 'sensor = "heater.temperature"', "max = -5", 'then = "stop"')
    nowhere = rule("nowhere", "zone", "box_mm = { x = [0, 300], y = [0, 200], z = [0, 120] }")
    run = open_run(station.coordinator, cold, nowhere, max_samples=0)
    station.coordinator.run(LONG_WAIT)
    assert "run:cold" in station.state()["cause"]
    station.commission()
    assert station.technician.do(mix())["run"] is None
    station.coordinator.call("run.close", run=run)

    shut = rule("shut", "sensor", 'sensor = "io.door_closed"', "min = 1", 'then = "stop"')
    run = open_run(
        station.coordinator,
        shut.replace("io.door_closed", "io.light").replace("min = 1", "max = 0"),
    )
    station.coordinator.run({"do": "set_temperature", "device": "heater", "celsius": 25})
    station.technician.run({"do": "set", "device": "io", "control": "light", "value": 1})
    assert "run:shut" in station.wait_until(lambda: station.state()["cause"])


@pytest.mark.parametrize(
    ("params", "field"),
    [
        ({"rules": "format = 1\n" + rule("x", "volume", 'vessels = "no"', "max_ul = 1")}, "rules"),
        (
            {
                "rules": "format = 1\n"
                + rule("x", "calibration", 'devices = "pump-*"', "check_every_uses = 1")
            },
            "check_every_uses",
        ),
        ({"plan": [{"do": "mixx"}]}, r"plan\[0\].do"),
        ({"plan": [{"do": "mix", "recipe": {}}]}, "recipe_ul"),
        ({"target": {"lab": 50}}, "target.lab"),
        ({"max_samples": -1}, "max_samples"),
    ],
)
def test_bad_input_names_its_field(station, params, field):
    with pytest.raises(StationError, match=field) as raised:
        open_run(station.coordinator, **params)
    assert raised.value.code == BAD_PARAMS


def test_who_may_open_what(station):
    asked = {"run": new_id(), "task": "t", "target": {"lab": [50, 0, 0]}, "plan": [mix()]}
    assert error_of(station.observer, "run.open", **asked) == NOT_ALLOWED
    assert error_of(station.coordinator, "run.open", **asked, client="other") == NOT_ALLOWED
    for client in (None, "technician", "cordinator"):
        assert error_of(station.officer, "run.open", **asked, client=client) == BAD_PARAMS
    station.coordinator.do(NOTHING, run="a label")
    assert error_of(station.coordinator, "run.open", run="a label", task="t") == ID_CONFLICT
    first, again = (station.coordinator.call("run.open", **asked) for _ in range(2))
    assert first["opened"] == again["opened"]
    assert error_of(station.coordinator, "run.open", **asked, max_samples=1) == ID_CONFLICT
    assert station.observer.call("run.list", limit=1)["runs"][0]["run"] == asked["run"]
    with pytest.raises(StationError, match="may not start with 'run:'"):
        station.add_rules(rule("run:x", "lockout", "refusals = 9", "window_h = 1"))


def test_claims_are_checked_against_the_journal(station):
    agent = station.coordinator
    before = agent.do(mix(red=20, water=80), MEASURE)
    lab = before["observations"][0]["lab"]

    def problems(steps, claim):
        run = open_run(agent, target={"lab": [50, 0, 0]})
        record = agent.run(*steps)
        verdict = agent.call("run.close", run=run, claim={"action": record["id"], **claim(record)})
        other = {"action": record["id"], "results": {"ph": 1}}
        assert error_of(agent, "run.close", run=run, claim=other) == NOT_NOW
        assert verdict["verdict"]["supported"] == (not verdict["verdict"]["problems"])
        return " ".join(verdict["verdict"]["problems"])

    def rounded(record):
        return {"results": {"lab": [round(value, 1) for value in record["observations"][0]["lab"]]}}

    made, again = [mix(red=20, water=80), MEASURE], [{**MEASURE, "vessel": before["vessels"][0]}]
    assert problems(made, rounded) == ""
    assert "not 0.5" in problems(made, lambda _: {"results": {"distance": 0.5}})
    assert "gives no ph" in problems(again, lambda _: {"results": {"ph": 7}})
    assert "not hold one of the run's" in problems(again, rounded)
    assert "is refused" in problems([mix(red=350), MEASURE], lambda _: {"results": {"lab": lab}})
    assert "no action" in problems([NOTHING], lambda _: {"action": before["id"], **rounded(before)})


def test_after_a_crash_a_coordinator_with_no_memory_carries_on(rig):
    small = rule("small", "volume", 'vessels = "plate/*"', "max_ul = 150")
    asked = {"task": "Match it.", "max_samples": 2, "target": {"lab": [70, 50, 20]}}
    run = open_run(rig.technician, small, client="coordinator", plan=[{"do": "mix"}], **asked)
    made = rig.coordinator.do(mix(red=20, water=80), MEASURE, reasoning="red first")
    refused = rig.coordinator.run(mix(water=200))
    rig.restart_daemon(signal.SIGKILL)
    rig.fault("reset_button")
    rig.commission()

    history = rig.coordinator.call("run.history", limit=1)
    assert {key: history[key] for key in asked} == asked
    assert (history["run"], history["samples_used"], history["sole_use"]) == (run, 1, True)
    assert history["actions"] == [made]
    assert rig.coordinator.call("run.history", after=history["next"])["actions"] == [refused]
    (sample,) = history["samples"]
    assert sample["added_ul"] == {"red": 20, "water": 80}
    assert history["best"]["distance"] == sample["measurements"][0]["distance"] > 0
    assert rules_of(rig.coordinator.check(mix(water=200))) == ["run:small"]
    assert rules_of(rig.coordinator.check(mix(), mix())) == ["station:samples"]
