"""The station notices drift by itself, and its own procedures put it right."""

import urllib.request

import pytest

from harness.rig import dispense, rule, rules_of
from harness.virtual import VirtualStation
from stationd_client.connection import StationError

MEASURE = {"do": "measure", "kind": "colour"}


@pytest.fixture(scope="module")
def commissioned():
    with VirtualStation(seed=5) as station:
        station.drop_devices("camera")
        station.start().hand("replace_plate")
        station.technician.call("labware.replace", labware="plate", reason="fresh")
        yield station


@pytest.fixture
def station(commissioned):
    with commissioned.copy() as station:
        yield station


def calibrate(device, **more):
    return {"do": "calibrate", "device": device, **more}


def calibration(station, device):
    return station.state()["calibration"][device]


def test_a_dye_pump_that_loses_a_fifth_is_named_although_the_coordinator_compensates(station):
    watcher = station.caller("observer", "watcher")
    watcher.call("events.subscribe", topics=["station"])
    learnt = station.state()["colour_samples"]
    station.fault("drift", "pump-green", gain=0.8)
    made = []
    while calibration(station, "pump-green")["status"] == "valid":
        assert len(made) < 3
        recipe = {"red": 30, "green": 50 if not made else 62.5, "blue": 20, "water": 100}
        made.append(station.coordinator.do({"do": "mix", "recipe_ul": recipe}, MEASURE))
    state = station.state()
    required = [name for name, each in state["calibration"].items() if each["status"] == "required"]
    assert required == ["pump-green"] and "drifted" in state["calibration"]["pump-green"]["reason"]
    assert rules_of(station.coordinator.run(dispense("green", "plate/H1", 50))) == [
        "pumps-calibrated"
    ]
    for record in made:
        assert station.observer.call("action.get", id=record["id"])["suspect"] == ["pump-green"]
        assert state["vessels"][record["vessels"][0]]["suspect"]
    told = station.wait_until(
        lambda: [
            each["data"] for each in watcher.notifications if each["data"].get("suspect_actions")
        ]
    )[0]
    assert {record["id"] for record in made} <= set(told["suspect_actions"]) and told["evidence"]

    station.coordinator.do(calibrate("pump-green"))
    station.coordinator.do(dispense("green", "plate/H1", 100))
    assert station.truth()["vessels"]["plate/H1"]["volume_ul"] == pytest.approx(100, rel=0.01)
    for pump in ("red", "green", "blue", "water"):
        station.technician.do(calibrate(f"pump-{pump}", check_only=True))
    assert station.state()["colour_samples"] == learnt, "drift is not chemistry"


def test_the_predictor_learns_a_sample_only_after_its_pumps_pass_a_check(station):
    learnt = station.state()["colour_samples"]
    station.coordinator.do({"do": "mix", "recipe_ul": {"water": 150, "red": 33}}, MEASURE)
    station.technician.do(calibrate("pump-red", check_only=True))
    assert station.state()["colour_samples"] == learnt
    station.technician.do(calibrate("pump-water", check_only=True))
    assert station.state()["colour_samples"] == learnt + 1


def test_a_water_pump_is_caught_within_one_check_interval_even_inside_an_action(station):
    station.technician.do(calibrate("pump-water", check_only=True))
    station.add_rules(
        rule("weigh", "calibration", 'devices = "pump-water"', "check_every_uses = 3")
    )
    station.fault("drift", "pump-water", gain=0.95)
    record = station.coordinator.run(*(dispense("water", f"plate/A{n}", 100) for n in range(1, 9)))
    assert (record["status"], record["steps_done"], record["suspect"]) == (
        "failed",
        3,
        ["pump-water"],
    )
    assert station.truth()["vessels"]["plate/A4"]["volume_ul"] == 0
    assert calibration(station, "pump-water")["status"] == "required"


def test_calibrating_again_replaces_the_correction_and_leaves_a_certificate(rig):
    gains = [rig.technician.do(calibrate("pump-blue"))["observations"][0] for _ in range(2)]
    assert gains[0]["gain"] == pytest.approx(gains[1]["gain"], abs=0.003)
    assert calibration(rig, "pump-blue")["gain"] == gains[1]["gain"]
    assert all(level["random_ul"] > 0 for level in gains[1]["levels"])
    headers = {"Authorization": f"Bearer {rig.tokens['observer']}"}
    request = urllib.request.Request(rig.http_url + gains[1]["certificate"], headers=headers)
    with urllib.request.urlopen(request) as answer:
        page = answer.read().decode()
    assert all(text in page for text in ("SIMULATED", "PASSED", str(gains[1]["gain"]), "As found"))


def test_a_pump_past_the_bound_needs_service_however_it_is_calibrated(station):
    station.fault("drift", "pump-red", gain=0.6)
    record = station.technician.run(calibrate("pump-red"))
    assert record["status"] == "failed" and "needs service" in record["detail"]
    with pytest.raises(StationError, match="needs service"):
        station.technician.call("calibration.record", device="pump-red", gain=0.6, reason="outside")
    assert calibration(station, "pump-red")["status"] == "required"
    recorded = station.technician.call(
        "calibration.record", device="pump-red", gain=0.9, reason="<b>"
    )
    assert recorded["calibration"]["pump-red"]["status"] == "valid"


def test_a_calibration_waits_for_a_technician_to_empty_a_full_cup(station):
    station.technician.call(
        "vessel.set", vessel="cup", contents_ul={"water": 39_900}, reason="seen"
    )
    before = station.truth()["actuations"]
    record = station.coordinator.submit(calibrate("pump-blue"))
    assert record["status"] == "waiting" and station.truth()["actuations"] == before
    station.hand("empty", vessel="cup")
    station.technician.call("vessel.set", vessel="cup", contents_ul={}, reason="emptied")
    assert station.coordinator.call("action.wait", id=record["id"])["status"] == "done"


def test_a_taught_offset_replaces_the_last_is_bounded_and_moves_what_zones_judge(station):
    def teach(x_mm):
        return station.technician.call(
            "offset.teach", labware="plate", offset_mm=[x_mm, 0, 0], reason=""
        )

    edge = "box_mm = { x = [61.5, 62], y = [150, 170], z = [24, 30] }"
    station.add_rules(rule("edge", "zone", edge))
    assert station.coordinator.check(dispense("red", "plate/A1", 5))["allowed"]
    for _ in range(5):
        teach(0.8)
    with pytest.raises(StationError, match="±3"):
        teach(15)
    assert station.state()["offsets_mm"] == {"plate": [0.8, 0, 0]}
    assert rules_of(station.coordinator.check(dispense("red", "plate/A1", 5))) == ["edge"]
    teach(0)


def test_drift_shows_in_camera_colours_and_the_balance_decides(shared_rig):
    rig, by_camera = shared_rig, {**MEASURE, "device": "camera"}
    rig.refresh()
    rig.fault("drift", "pump-green", gain=0.7)
    mix = {"do": "mix", "recipe_ul": {"red": 45, "green": 50, "blue": 25, "water": 100}}
    before = rig.state()["journal"]["seq"]
    rig.coordinator.do(mix, by_camera, by_camera)
    charted = rig.observer.call("events.history", topic="station", event="charted")["events"]
    assert sum(event["seq"] > before for event in charted) == 1  # one well is one sample
    for _ in range(10):
        if rig.coordinator.run(mix, by_camera)["status"] == "refused":
            break
    assert "it delivered" in calibration(rig, "pump-green")["reason"]
    assert calibration(rig, "pump-red")["status"] == "valid"
