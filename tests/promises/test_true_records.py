"""A record says what was done, and nobody changes the bench under an admitted action."""

import signal

import pytest

from harness.rig import dispense, wait_until
from stationd_client import StationError

LONG = {"do": "wait", "seconds": 600}


def mix(**recipe_ul):
    return {"do": "mix", "recipe_ul": recipe_ul}


def record_of(station, record):
    return station.observer.call("action.get", id=record["id"])


def in_its_wait(station, *steps):
    record = station.coordinator.submit(*steps)
    station.wait_until(lambda: record_of(station, record)["steps_done"] == steps.index(LONG))
    return record


def set_vessel(station, vessel, **contents_ul):
    return station.technician.call("vessel.set", vessel=vessel, contents_ul=contents_ul, reason="")


def cut_off_by_hand(rig, how):
    by_hand = {"do": "manual", "instruction": "Add.", "to": "plate/A2", "add_ul": {"red": 50}}
    record = rig.coordinator.submit(
        dispense("water", "plate/A1", 50), by_hand, dispense("water", "plate/A3", 50)
    )
    wait_until(lambda: rig.state()["by_hand"])
    if how == "crash":
        rig.restart_daemon(signal.SIGKILL)
    else:
        rig.observer.call("station.stop", reason="a spill")
    return rig.observer.call("action.wait", id=record["id"])


@pytest.mark.parametrize(
    ("how", "cause", "delivered_ul", "steps_done", "second"),
    [
        ("stop", "a spill", 20, 1, "plate/A2"),
        ("stop", "a spill", 50, 2, "plate/A2"),
        ("stop", "a spill", 0, 1, None),
        ("crash", "restarted", 20, 1, "plate/A2"),
    ],
)
def test_a_settled_action_keeps_its_cause_and_says_what_arrived(
    rig, how, cause, delivered_ul, steps_done, second
):
    unknown = cut_off_by_hand(rig, how)
    assert unknown["status"] == "unknown"
    settled = rig.technician.call(
        "action.reconcile", id=unknown["id"], delivered_ul=delivered_ul, reason="weighed it"
    )
    assert cause in settled["detail"] and "weighed it" in settled["detail"]
    assert settled["doses"][-1]["delivered_ul"] == delivered_ul
    assert (settled["status"], settled["steps_done"]) == ("failed", steps_done)
    assert settled["vessels"] == ["plate/A1", second, None]


def test_a_failed_action_names_only_the_vessels_that_it_reached(rig):
    rig.fault("ignore", "pump-red")
    record = rig.coordinator.run(mix(water=50), mix(water=50, red=20), mix(water=50))
    assert (record["status"], record["steps_done"]) == ("failed", 1)
    filled = [n for n, held in rig.truth()["vessels"].items() if "/" in n and held["volume_ul"]]
    assert record["vessels"] == [*filled, None]


def test_a_crash_keeps_the_count_of_steps_that_were_done(rig):
    look = {"do": "measure", "kind": "colour"}
    record = in_its_wait(rig, mix(water=150, red=20), look, LONG, mix(water=50))
    seq = rig.state()["journal"]["seq"]
    wait_until(lambda: rig.state()["journal"]["seq"] > seq)
    rig.restart_daemon(signal.SIGKILL)
    after = record_of(rig, record)
    assert (after["status"], after["steps_done"]) == ("unknown", 2)
    assert after["vessels"] == ["plate/A1", "plate/A1", None, None]


def test_a_step_by_hand_that_broke_a_rule_is_counted_as_done(station):
    by_hand = {"do": "manual", "instruction": "Add.", "to": "plate/A1", "add_ul": {"water": 50}}
    record = station.coordinator.submit(by_hand, mix(water=50))
    station.wait_until(lambda: station.state()["by_hand"])
    station.technician.call("action.confirm", id=record["id"], actual_ul={"water": 320})
    ended = station.observer.call("action.wait", id=record["id"])
    assert (ended["status"], ended["steps_done"], ended["vessels"][1]) == ("failed", 1, None)


def assert_refused(station, action, method, **params):
    before = station.state()["vessels"]["plate/A1"]["volume_ul"]
    with pytest.raises(StationError, match=f"action '{action['id']}' is"):
        station.technician.call(method, **params)
    assert station.state()["vessels"]["plate/A1"]["volume_ul"] == before


def test_the_plate_is_not_replaced_while_an_action_is_filling_it(station):
    action = in_its_wait(
        station, dispense("red", "plate/A1", 50), LONG, dispense("red", "plate/A2", 9)
    )
    assert_refused(station, action, "labware.replace", labware="plate", reason="")
    for vessel in ("plate/A1", "plate/A2", "bottle-red", "pump-red:syringe"):
        assert_refused(station, action, "vessel.set", vessel=vessel, contents_ul={}, reason="")
    set_vessel(station, "plate/H1")
    set_vessel(station, "bottle-red", red=station.state()["vessels"]["bottle-red"]["volume_ul"][1])
    station.coordinator.call("action.cancel", id=action["id"])
    station.observer.call("action.wait", id=action["id"])
    station.technician.call("labware.replace", labware="plate", reason="")


def test_nor_is_the_ground_pulled_from_under_a_queued_action(station):
    station.coordinator.do(dispense("red", "plate/A1", 150))
    in_its_wait(station, LONG)
    look = {"do": "measure", "kind": "colour", "vessel": "plate/A1", "device": "camera"}
    queued = station.coordinator.submit(look)
    assert_refused(station, queued, "labware.replace", labware="plate", reason="")
    assert_refused(station, queued, "vessel.set", vessel="plate/A1", contents_ul={}, reason="")
    corners = [[0, 0], [9, 0], [9, 9], [0, 9]]
    assert_refused(station, queued, "camera.mark", device="camera", corners_px=corners)
    assert_refused(station, queued, "camera.unmark", device="camera")
    with pytest.raises(StationError, match="busy"):
        station.technician.call("offset.teach", labware="plate", offset_mm=[1, 0, 0], reason="")


def test_a_vessel_that_an_action_asks_to_have_handled_may_be_recorded(station):
    rinse = {"do": "manual", "instruction": "Empty it.", "to": "plate/A1"}
    action = station.coordinator.submit(dispense("red", "plate/A1", 50), rinse)
    station.wait_until(lambda: station.state()["by_hand"])
    assert set_vessel(station, "plate/A1")["vessels"]["plate/A1"]["volume_ul"] == [0, 0]
    station.technician.call("action.confirm", id=action["id"])
    assert station.observer.call("action.wait", id=action["id"])["status"] == "done"
