"""Actions side by side: what may pass what, and that the order makes no difference."""

from random import Random

import pytest

from harness.examples import assert_ledger_covers_truth
from harness.rig import rule
from tests.time.steps import dose, ended, hold, read, status, submit, wait, warm

BY_HAND = {"do": "manual", "instruction": "Add it.", "to": "plate/A1", "add_ul": {"water": 20}}
MOVE = {"do": "move", "x_mm": 280, "y_mm": 180, "z_mm": 120}


def test_without_holds_or_overlap_the_order_is_that_of_admission(station):
    actions = [submit(station, step) for step in (wait(3), dose("red", "A1"), BY_HAND, read("B1"))]
    station.sleep(2)
    assert [status(station, each) for each in actions] == ["running", *["queued"] * 3]
    station.sleep(5)
    assert [status(station, each) for each in actions] == ["done", "done", "waiting", "queued"]


def test_plain_actions_keep_their_order_during_a_hold(station):
    submit(station, hold("A1", 20))
    barred, behind = submit(station, dose("red", "A1")), submit(station, dose("red", "B1"))
    passing = submit(station, dose("red", "C1"), overlap=True)
    station.sleep(10)
    assert [status(station, each) for each in (barred, behind, passing)] == [
        "queued",
        "queued",
        "done",
    ]


def test_waiting_for_a_person_blocks_nobody_else(station):
    first = submit(station, BY_HAND, overlap=True)
    second = submit(station, {**BY_HAND, "to": "plate/A2"}, overlap=True)
    station.coordinator.do(dose("red", "B1"))
    assert [job["id"] for job in station.state()["all_by_hand"]] == [first, second]
    station.technician.call("action.confirm", id=second)
    assert (ended(station, second)["status"], status(station, first)) == ("done", "waiting")


def test_nothing_moves_the_head_between_the_moves_of_an_action(station):
    moving = submit(station, {**MOVE, "x_mm": 200}, wait(5), MOVE)
    dosing, waiting = (submit(station, step, overlap=True) for step in (dose("red", "A1"), wait(1)))
    station.sleep(3)
    assert [status(station, each) for each in (moving, dosing, waiting)] == [
        "running",
        "queued",
        "done",
    ]


def test_a_heater_is_not_switched_on_under_an_earlier_actions_sample(station):
    submit(station, wait(5), dose("red", "A1"))
    heating = submit(station, warm("B1", 1), overlap=True)
    station.sleep(3)
    assert status(station, heating) == "queued" and not station.truth()["heater_on"]


def test_a_step_that_a_hold_forbids_for_now_waits_for_it(station):
    dark = rule("dark", "sensor", 'sensor = "io.light"', "max = 0", 'devices = "pump-red"')
    station.add_rules(dark)
    light = {"do": "set", "device": "io", "control": "light"}
    lit = submit(station, {**light, "value": 1}, wait(10), {**light, "value": None})
    station.sleep(1)
    dosing = submit(station, dose("water", "B1"), dose("red", "B1"), overlap=True)
    station.sleep(5)
    record = station.observer.call("action.get", id=dosing)
    assert (record["status"], record["steps_done"]) == ("running", 1)
    assert [ended(station, each)["status"] for each in (lit, dosing)] == ["done", "done"]


@pytest.mark.parametrize("how", ["stop", "kill"])
def test_a_stop_or_a_kill_deals_with_every_operation_in_flight(station, how):
    station.bench.speed = 1
    steps = BY_HAND, dose("red", "B1", 280), hold("C1", 100)
    by_hand, dosing, holding = (submit(station, step, overlap=True) for step in steps)
    station.wait_until(
        lambda: station.world.sync() or station.world.vessels["plate/B1"].volume_ul > 30
    )
    assert len(station.state()["started"]) == 3
    if how == "kill":
        station.restart_daemon(kill=True)
    else:
        station.observer.call("station.stop", reason="test")
    statuses = [ended(station, each)["status"] for each in (by_hand, dosing, holding)]
    assert statuses == ["unknown", "unknown", "unknown" if how == "kill" else "cancelled"]
    state = station.state()
    assert state["started"] == [] and state["vessels"]["plate/A1"]["volume_ul"] == [0, 20]
    assert_ledger_covers_truth(station, "plate/B1")


def random_action(rng):
    wells = [f"{rng.choice('ABCD')}{rng.randint(1, 6)}" for _ in range(rng.randint(1, 2))]

    def step():
        well, reagent = rng.choice(wells), rng.choice(("red", "green", "blue", "water"))
        doses = [dose(reagent, well, rng.randint(5, 120))] * 4
        others = hold(well, rng.uniform(0, 4)), warm(well, 1, rng.choice((23, 24))), read(well)
        return rng.choice([*doses, *others, wait(rng.uniform(0, 2))])

    return [step() for _ in range(rng.randint(1, 5))]


def liquids(station):
    """With the order in which each well got its reagents."""
    keys = "volume_ul", "contents_ul", "residues", "lots", "interrupted"
    return {
        name: [*(held[key] for key in keys), "/" in name and list(held["contents_ul"])]
        for name, held in station.state()["vessels"].items()
    }


@pytest.mark.parametrize("seed", range(6))
def test_any_admitted_schedule_ends_in_the_same_ledger_as_in_order(commissioned_colour, seed):
    rng, admitted, most_at_once = Random(seed), [], 0
    with commissioned_colour.copy() as beside, commissioned_colour.copy() as in_order:
        beside.bench.speed = 5
        for _ in range(14):
            steps = random_action(rng)
            record = beside.coordinator.submit(*steps, overlap=rng.random() < 0.8)
            if record["status"] != "refused":
                admitted.append((record["id"], steps))
            beside.sleep(rng.choice((0, 0.1, 0.5)))
        while started := beside.daemon.station.book.started:
            most_at_once = max(most_at_once, len(started))
            beside.sleep(0.1)
        for action, steps in admitted:
            assert ended(beside, action)["status"] == "done"
            in_order.coordinator.do(*steps)
        assert most_at_once > 1 and liquids(beside) == liquids(in_order)
        assert beside.truth()["incidents"] == []
