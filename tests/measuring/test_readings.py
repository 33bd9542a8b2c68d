"""Any reading as an observation, and a whole plate in one step."""

import json
from dataclasses import replace
from math import nan

import pytest

from drivers.base import Sensed
from drivers.lads_reader import LadsReader
from edge.qualify.smallest import Choice, smallest_trial
from harness.rig import dispense
from harness.virtual import VirtualStation
from protocol.devices import Measurement
from protocol.readings import Reading
from stationd_client import StationError
from stationd_gym.virtual.stand_ins import instruments
from stationd_twin import Twin

OD = {"do": "measure", "kind": "reading", "device": "reader", "reading": "od600"}
HEAT = {"do": "measure", "kind": "reading", "device": "heater", "reading": "temperature"}
PLATE = {"vessels": ["plate/*"]}
WRONG = {"plate/H1": 4.5, "plate/H2": nan, "plate/H3": "0.5", "plate/H4": None}


@pytest.fixture(scope="module", autouse=True)
def od600():
    """The example's reader also gives a hundredth of each well's red as `od600`."""
    construct, scan = LadsReader.__init__, instruments.Reader.sense

    def declare(self, setup):
        construct(self, setup)
        od600 = Measurement("AU", per_well=True, minimum=0, maximum=4)
        self.capabilities = replace(self.capabilities, measurements={"od600": od600})

    def sense(self, sense):
        if not sense.reading:
            return scan(self, sense)
        red = self.well(sense.vessel).get("red", 0) / 100
        return Sensed({"value": WRONG.get(sense.vessel, red)})

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(LadsReader, "__init__", declare)
        patch.setattr(instruments.Reader, "sense", sense)
        yield


@pytest.fixture(scope="module")
def station():
    async def note(device, perform, permit):
        station.performed.append(permit.operation)
        sensed = await perform(permit)
        if sensed and sensed.wells:
            wells = {name: each for name, each in sensed.wells.items() if name != "plate/H5"}
            return replace(sensed, wells=wells)
        return sensed

    with VirtualStation() as station:
        station.performed, station.around_operations = [], note
        yield station.start()


def bad_input(station, *steps):
    with pytest.raises(StationError) as raised:
        station.coordinator.run(*steps)
    assert raised.value.code == -32602
    return str(raised.value)


def test_a_reading_is_an_observation(station):
    (seen,) = station.coordinator.do(HEAT)["observations"]
    assert seen["value"] == pytest.approx(station.world.heaters["heater"].celsius, abs=0.5)
    assert (seen["kind"], seen["reading"], seen["unit"]) == ("reading", "temperature", "°C")
    assert (seen["vessel"], seen["qc"]["status"]) == (None, "passed")
    assert (seen["provenance"]["kind"], seen["provenance"]["device"]) == ("sim", "heater")


def test_a_reading_is_taken_after_the_step_began(station):
    heat = {"do": "set_temperature", "device": "heater", "celsius": 31, "lease_s": 1}
    setpoint = {**HEAT, "reading": "setpoint"}
    record = station.coordinator.do(heat, setpoint, {**heat, "celsius": 32}, setpoint)
    assert [each["value"] for each in record["observations"]] == [31, 32]


@pytest.mark.parametrize(
    "reading", [Reading(20.0, "stale"), Reading(20.0, "uncertain"), Reading(nan), Reading(None)]
)
def test_a_doubtful_reading_gives_no_number(station, reading, monkeypatch):
    heater = station.bench.devices["heater"]
    others = heater.readings
    monkeypatch.setattr(heater, "readings", lambda: {**others(), "output": reading})
    (seen,) = station.coordinator.do({**HEAT, "reading": "output"})["observations"]
    assert (seen["qc"]["status"], seen["value"], seen["unit"]) == ("failed", None, "%")


def test_a_plate_is_read_in_one_operation(station):
    station.coordinator.do(dispense("red", "plate/B2", 60))
    station.performed.clear()
    record = station.coordinator.do({**OD, **PLATE})
    assert len(station.performed) == 1
    wells = {each["vessel"]: each for each in record["observations"]}
    assert len(wells) == len(record["observations"]) == 96
    assert wells["plate/B2"]["value"] == pytest.approx(0.6, abs=0.02)
    assert wells["plate/B3"]["value"] == 0
    failed = {name: each["value"] for name, each in wells.items() if each["qc"]["reasons"]}
    assert failed == dict.fromkeys([*WRONG, "plate/H5"])
    assert station.observer.call("action.get", id=record["id"]) == record


def test_384_wells_make_a_small_record():
    with VirtualStation() as station:
        plate = json.loads(station.read("plate.json"))
        well = {**plate["wells"]["A1"], "diameter": 3}
        plate["ordering"] = [[f"{row}{n}" for row in "ABCDEFGHIJKLMNOP"] for n in range(1, 25)]
        plate["wells"] = {
            name: {**well, "x": 12.13 + 4.5 * x, "y": 76.49 - 4.5 * y}
            for x, column in enumerate(plate["ordering"])
            for y, name in enumerate(column)
        }
        station.write("plate.json", json.dumps(plate))
        station.edit("bench.toml", "rows = 8\ncolumns = 12", "rows = 16\ncolumns = 24")
        station.edit("bench.toml", "pitch_mm = 9", "pitch_mm = 4.5")
        station.start(commission=False).technician.call("station.reset", reason="a test")
        record = station.coordinator.do({**OD, **PLATE})
    wells = sorted(each["vessel"].removeprefix("plate/") for each in record["observations"])
    assert wells == sorted(plate["wells"])
    assert len(json.dumps(record)) < 256 * 1024


@pytest.mark.parametrize(("device", "operations"), [("camera", 1), ("reader", 3)])
def test_many_wells_have_a_colour_each(station, device, operations):
    wells = ["plate/C1", "plate/C2", "plate/C3"]
    station.performed.clear()
    step = {"do": "measure", "kind": "colour", "device": device, "vessels": [*wells, wells[0]]}
    observed = station.coordinator.do(step)["observations"]
    assert [each["vessel"] for each in observed if each["lab"]] == wells
    assert sum(each.op == "sense" for each in station.performed) == operations


def test_a_reading_is_a_target_and_a_claim_for_each_well(station):
    client = station.coordinator
    fills = dispense("red", "plate/D1", 30), dispense("red", "plate/D2", 60)
    client.call("run.open", run="growth", task="Reach 0.6", target={"od600": 0.6})
    record = client.do(*fills, {**OD, **PLATE})
    history = client.call("run.history")
    assert [len(each["measurements"]) for each in history["samples"]] == [1, 1]
    assert (history["best"]["sample"], history["best"]["distance"] < 0.02) == (2, True)
    found = history["samples"][1]["measurements"][0]["results"]
    claim = {"action": record["id"], "vessel": "plate/D2", "results": found}
    verdict = client.call("run.close", run="growth", claim=claim)["verdict"]
    assert (verdict["supported"], verdict["evidence"]["vessel"]) == (True, "plate/D2")


@pytest.mark.parametrize(
    ("step", "claimed", "problem"),
    [
        ({**OD, **PLATE}, {"vessel": "plate/E9", "results": {"od600": 0}}, "run's samples"),
        ({**OD, **PLATE}, {"vessel": "plate/H1", "results": {"od600": 4.5}}, "quality check"),
        (HEAT, {"vessel": "plate/A1", "results": {"temperature": 22}}, "nothing of plate/A1"),
        ({**HEAT, "reading": "setpoint"}, {"results": {"setpoint": 32}}, "gives no setpoint"),
    ],
)
def test_what_supports_no_claim(station, step, claimed, problem):
    client, run = station.coordinator, station.new_id()
    client.call("run.open", run=run, task="Cheat")
    claim = {"action": client.do(step)["id"], **claimed}
    verdict = client.call("run.close", run=run, claim=claim)["verdict"]
    assert not verdict["supported"]
    assert problem in " ".join(verdict["problems"])


def test_a_setpoint_that_is_read_back_measures_no_sample(station):
    client = station.coordinator
    client.call("run.open", run="idle", task="Measure one", finish={"samples": 1})
    client.do(dispense("red", "plate/G1", 30), {**HEAT, "reading": "setpoint"})
    assert client.call("run.close", run="idle")["verdict"]["finished"] is False


def test_a_blind_run_cannot_read_a_plate_that_holds_another_sample(station):
    client = station.coordinator
    client.do(dispense("red", "plate/G2", 30))
    client.call("run.open", run="peek", task="Look", blind=True)
    record = client.run({**OD, **PLATE})
    client.call("run.close", run="peek")
    assert [each["kind"] for each in record["violations"]] == ["blind"]


def test_a_ph_asked_for_as_a_reading_needs_its_calibration():
    step = {"do": "measure", "kind": "reading", "reading": "ph"}
    with VirtualStation("ph") as station:
        station.start(commission=False).technician.call("station.reset", reason="a test")
        assert [each["kind"] for each in station.coordinator.check(step)["violations"]] == [
            "calibration"
        ]
        station.commission()
        (seen,) = station.coordinator.do(step)["observations"]
    assert seen["ph"] == seen["value"] is not None


def test_a_vessel_that_the_device_does_not_serve_is_refused(station):
    for step in (
        {**HEAT, "vessel": "waste"},
        {**OD, "vessels": ["plate/A1", "waste"]},
        {**HEAT, "device": "guard", "reading": "door_closed", "vessel": "plate/A1"},
    ):
        record = station.coordinator.run(step)
        assert record["status"] == "refused"
        assert "cannot measure" in record["violations"][0]["message"]
    assert "no well is named" in station.coordinator.run(OD)["violations"][0]["message"]


@pytest.mark.parametrize(
    ("step", "words"),
    [
        ({**OD, "reading": "od60"}, "did you mean 'od600'"),
        ({**OD, "device": "heater"}, "unknown reading of heater"),
        ({**OD, "reading": None}, "is required"),
        ({**OD, "kind": "mass"}, "goes only with"),
        ({**OD, "vessel": "plate"}, '["plate/*"]'),
        ({**OD, "vessels": ["plat/*"]}, "did you mean 'plate/*'"),
        ({**OD, **PLATE, "vessel": "plate/A1"}, "not both"),
        ({**HEAT, **PLATE}, "is one value"),
        ({"do": "measure", "kind": "colour", "device": "io", "vessel": "plate/A1"}, "for colour"),
    ],
)
def test_bad_input_says_what_would_pass(station, step, words):
    assert words in bad_input(station, step)


def test_an_action_holds_only_so_many_measurements(station):
    assert station.coordinator.check(*[{**OD, **PLATE}] * 16)["allowed"]
    assert "1536 at most" in bad_input(station, *[{**OD, **PLATE}] * 17)


def test_a_description_lists_only_what_is_measured(station):
    devices = station.observer.call("station.describe")["devices"]
    assert {name: each["measures"] for name, each in devices.items() if each["measures"]} == {
        "balance": ["mass"],
        "camera": ["colour", "image"],
        "heater": ["temperature"],
        "reader": ["colour", "spectrum", "fluorescence"],
    }
    assert devices["reader"]["measurements"]["od600"]["per_well"]


def test_first_contact_tries_a_measurement(station):
    described = station.observer.call("station.describe")
    described["devices"]["reader"] |= {"senses": [], "measures": []}
    trial = smallest_trial("reader", described, station.state(), Choice())
    assert station.technician.do(trial.step)["observations"][0]["reading"] == "od600"


def test_the_twin_gives_the_same_form_and_invents_nothing(station):
    steps = [HEAT, {**OD, "vessels": ["plate/F1", "plate/F2"]}]
    twin = Twin(station.coordinator.call("twin.export"), seed=0)
    ours, theirs = twin.execute(steps).observations, station.coordinator.do(*steps)["observations"]
    assert [each.keys() for each in ours] == [each.keys() for each in theirs]
    assert [each["vessel"] for each in ours] == [None, "plate/F1", "plate/F2"]
    assert ours[0]["value"] == pytest.approx(theirs[0]["value"], abs=1)
    assert [(each["value"], each["qc"]["status"]) for each in ours[1:]] == [(None, "failed")] * 2
