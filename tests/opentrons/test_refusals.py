"""What the robot itself would carry out, and the example's station refuses with nothing moved."""

import pytest

from harness.rig import dispense, move, rules_of
from harness.virtual import VirtualStation
from tests.opentrons.wired import carry, editing

PICK_UP = {"do": "pick_up_tip", "device": "single"}


@pytest.fixture(scope="module")
def station():
    """Its second rack has filter tips, of 200 µL."""
    with VirtualStation("opentrons") as station:
        station.write("filter.json", station.read("tips.json").replace(": 300}", ": 200}"))
        with editing(station, "station.toml") as told, editing(station, "bench.toml") as real:
            told["labware"]["tips-2"]["definition"] = "filter.json"
            told["devices"]["single"]["calibration_ul"] = [20, 100]
            real["racks"]["tips-2"]["tip_ul"] = 200
        yield station.start()
        assert station.truth()["incidents"] == []


def refusal(station, *steps):
    before = station.truth()["actuations"]
    record = station.coordinator.run(*steps)
    assert record["status"] == "refused" and station.truth()["actuations"] == before
    return rules_of(record), record["violations"][-1]["message"]


def by_eight(well, volume_ul):
    return {**dispense("water", f"plate/{well}", volume_ul), "device": "multi"}


def test_an_eight_channel_dose_of_which_one_well_would_overflow(station):
    station.coordinator.do(dispense("red", "plate/E1", 280))
    rules, message = refusal(station, by_eight("A1", 100))
    assert {*rules} == {"station:capacity", "well-fill"} and "plate/E1" in message
    assert station.coordinator.check(by_eight("A2", 100))["allowed"]


def test_channels_that_would_miss_the_plate(station):
    rules, message = refusal(station, by_eight("B2", 100))
    assert rules == ["station:plumbing"] and "would miss" in message


def test_a_path_that_clears_bare_and_not_with_a_tip(station):
    over_the_racks = [move(200, 220, 240), move(200, 220, 100), move(200, 300, 100)]
    station.coordinator.do(*over_the_racks)
    rules, message = refusal(station, PICK_UP, *over_the_racks)
    assert rules == ["station:obstacle"] and "tips-2" in message


def test_190_ul_and_20_of_air_in_a_200_ul_tip(station):
    pick_up = {**PICK_UP, "at": "tips-2/A1"}
    draw = {"do": "aspirate", "device": "single", "from": "reservoir/A4", "volume_ul": 190}
    assert station.coordinator.check(pick_up, draw)["allowed"]
    rules, message = refusal(station, pick_up, {**draw, "air_gap_ul": 20})
    assert rules == ["station:range"] and "200" in message


def test_a_pipette_sent_to_a_shaking_plate(station):
    shake = {"do": "stir", "device": "shaker", "rpm": 500}
    carry(station, "shaker")
    station.coordinator.do(shake)
    _, message = refusal(station, dispense("red", "plate/A3", 50))
    assert "shak" in message
    station.coordinator.do({**shake, "rpm": 0}, dispense("red", "plate/A3", 50), by_eight("A4", 50))
    carry(station, "6")


def test_a_tip_from_beside_a_shaking_module_or_a_rack_under_its_overhang(station):
    shake, beside = {"do": "stir", "device": "shaker", "rpm": 500}, {**PICK_UP, "at": "tips-1/A6"}
    rack_to = {"do": "move_labware", "labware": "tips-1"}
    assert "takes 53" in refusal(station, {**rack_to, "to": "2"})[1]
    arranged = [{**rack_to, "to": "4"}, {"do": "move_labware", "labware": "plate", "to": "shaker"}]
    assert station.coordinator.check(*arranged, beside)["allowed"]
    rules, message = refusal(station, *arranged, shake, beside)
    assert {*rules} == {"station:shaking"} and "beside site shaker" in message
    assert station.coordinator.check(*arranged, shake, PICK_UP)["allowed"]  # from another rack


def test_the_status_and_each_record_say_that_it_cannot_be_halted(station):
    devices = station.coordinator.state()["devices"]
    cannot = {name for name in devices if "no_halt" in devices[name]["caveats"]}
    assert cannot == {
        "robot",
        "single",
        "multi",
    }
    warnings = station.coordinator.do(dispense("red", "plate/H3", 50))["warnings"]
    assert sorted(each["message"].split(" cannot be halted")[0] for each in warnings) == [
        "robot",
        "single",
    ]
