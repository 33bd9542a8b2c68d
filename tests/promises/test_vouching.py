"""A drift condemns only the samples that the station's measurements cannot vouch for."""

import csv
import json

import pytest

from edge.cli.report import report
from harness.campaigns import vouching as campaign
from harness.rig import dispense
from harness.virtual import VirtualStation
from interlocks.metrology.trails import NO_TRAIL, Made
from interlocks.metrology.vouching import vouching

PUMP, MEASURE = "pump-red", {"do": "measure", "kind": "colour"}


def mix(number=0, **more):
    return {"do": "mix", "recipe_ul": {"water": 120, "red": 30 + number % 20, "blue": 20}, **more}


def weigh(station, pump=PUMP):
    station.technician.run({"do": "calibrate", "device": pump, "check_only": True})


def drift(station, pump=PUMP, gain=0.8):
    station.fault("drift", pump, gain=gain)


def suspects(station):
    vessels = station.state()["vessels"].items()
    return [name[6:] for name, held in vessels if name.startswith("plate/") and held["suspect"]]


def record(station, action):
    return station.observer.call("action.get", id=action["id"])


def written(station, run):
    station.end_daemon()
    report(run, out := station.directory / "report", station.directory)
    return out, json.loads((out / "report.json").read_text())


@pytest.fixture(scope="module")
def commissioned():
    with VirtualStation(seed=7) as station:
        yield station.start()


@pytest.fixture
def station(commissioned):
    with commissioned.copy() as station:
        yield station


def test_a_drift_found_after_sample_52_condemns_only_the_last_two(station):
    agent, learnt = station.coordinator, station.state()["colour_samples"]
    agent.call("run.open", run="r", task="t", target={"srgb": "#8050a0"})
    made = [agent.do(mix(number), MEASURE) for number in range(50)]
    station.restart_daemon(kill=True)
    station.commission()
    drift(station, gain=0.95)
    made += [agent.run(mix(number), MEASURE) for number in range(2)]
    wells = [each["vessels"][0] for each in made]
    (found,) = station.observer.call("events.history", topic="station", event="drift_found")[
        "events"
    ]
    assert found["data"]["suspect_actions"] == [each["id"] for each in made[50:]]
    assert (found["data"]["suspect_vessels"], [*found["data"]["vouched_vessels"]]) == (
        wells[50:],
        wells[:50],
    )
    assert suspects(station) == [well[6:] for well in wells[50:]]
    first = record(station, made[0])
    assert not first["suspect"] and first["vouched"][0]["why"].startswith("Its spectrum shows")
    assert not agent.do({**MEASURE, "vessel": wells[0]})["suspect"]
    assert agent.run({**MEASURE, "vessel": wells[50]})["suspect"] == [PUMP]
    claim = {"action": first["id"], "results": {"lab": first["observations"][0]["lab"]}}
    assert agent.call("run.close", run="r", claim=claim)["verdict"]["supported"]
    station.commission()
    for pump in ("water", "blue", "red"):
        weigh(station, f"pump-{pump}")
    assert station.state()["colour_samples"] == learnt, "what is vouched for teaches nothing"
    out, found = written(station, "r")
    assert found["drift"][0]["vouched_samples"] == list(range(1, 51))
    head = (out / "report.html").read_text().partition("<h2>")[0]
    assert "DRIFT in pump-red. Suspect samples: 51, 52." in head and "it: 1 to 50." in head
    rows = list(csv.DictReader((out / "samples.csv").read_text().splitlines()))
    assert [rows[at]["flags"] for at in (0, -1)] == ["vouched simulated", "suspect simulated"]
    assert first["vouched"][0]["why"] in rows[0]["notes"]


def test_a_well_is_dated_by_its_last_dose_and_not_by_its_measurement(station):
    agent = station.coordinator
    agent.call("run.open", run="r", task="t")
    batch = agent.do(*(mix(number) for number in range(6)))
    agent.do({**MEASURE, "vessels": ["plate/A5", "plate/A4", "plate/A3", "plate/A1"]})
    drift(station)
    agent.do(dispense("red", "plate/A3", 5), dispense("green", "plate/A4", 5))
    weigh(station)
    # A2 lies between good wells; A6 was dosed after the last of them.
    assert suspects(station) == ["A3", "A6"]
    batch = record(station, batch)
    why = {each["vessel"][6:]: each["why"] for each in batch["vouched"]}
    assert batch["suspect"] == [PUMP] and [*why] == ["A1", "A2", "A4", "A5"]
    assert "plate/A3, dosed later" in why["A2"]
    assert written(station, "r")[1]["drift"][0]["suspect_samples"] == [3, 6]


def test_a_well_of_an_earlier_plate_is_not_taken_for_this_one(station):
    early = [station.coordinator.do(mix(number), MEASURE) for number in range(3)]
    station.hand("replace_plate")
    station.technician.call("labware.replace", labware="plate", reason="fresh")
    drift(station)
    late = station.coordinator.do(mix())
    weigh(station)
    assert early[0]["vessels"][0] == late["vessels"][0] and suspects(station) == ["A1"]
    assert [record(station, each)["suspect"] for each in (early[0], late)] == [[], [PUMP]]


@pytest.mark.parametrize(("pump", "device"), [("pump-water", "reader"), (PUMP, "camera")])
def test_nothing_vouches_for_what_no_spectrum_could_see(station, pump, device):
    for number in range(4):
        station.coordinator.do(mix(number), {**MEASURE, "device": device})
    drift(station, pump)
    weigh(station, pump)
    assert suspects(station) == ["A1", "A2", "A3", "A4"]


def test_the_rules_still_take_the_worst_case_of_a_vouched_well(station):
    for _ in range(3):
        station.coordinator.do({"do": "mix", "recipe_ul": {"red": 100, "water": 190}}, MEASURE)
    more = dispense("water", "plate/A1", 10)
    assert station.coordinator.check(more)["allowed"]
    drift(station)
    weigh(station)
    assert station.state()["vessels"]["plate/A1"]["vouched"]
    assert not station.coordinator.check(more)["allowed"]


def kept(errors, found=None):
    """The doses that are vouched for, given each one's error in per cent, if it was measured."""
    made = {
        dose: Made(f"w{dose}", dose, dose, () if error is None else ((1 + error / 100, 0.005),))
        for dose, error in enumerate(errors, 1)
    }
    return [*vouching(NO_TRAIL._replace(doses=len(made), made=made), 0.01, found).samples]


def test_creeps_and_passing_faults_are_not_vouched_for():
    creep = [0] * 20 + [-0.1 * dose for dose in range(1, 26)]
    for errors in (creep, [*creep, -20, -20]):
        assert 12 <= max(kept(errors)) <= 25
    passing = [0] * 8 + [None, -6, None] + [0] * 20
    assert kept(passing, 0.8) == [*range(1, 9), *range(12, 32)]
    assert kept([-2.2] * 10, 0.8) == kept([-3] * 10, 0.97) == kept([None] * 10, 0.8) == []


def test_a_short_campaign_keeps_most_good_samples_and_no_spoilt_one():
    tally = campaign.campaign(benches=4)["all"]
    assert tally["spoilt"] > 20 and tally["spoilt_kept"] == 0
    assert tally["before_kept"] > 0.8 * tally["before"]
