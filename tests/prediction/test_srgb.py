"""Zones and targets that are given in sRGB."""

import numpy as np
import pytest

from edge.runs.targets import distance
from harness.campaigns import colour_box
from harness.referee.oracle.colours import box_around, is_in_box, lab_of, srgb_of
from harness.rig import rule, rules_of
from harness.virtual import VirtualStation
from interlocks.prediction.region import Region, local_metric
from interlocks.prediction.srgb_box import touches
from protocol.colour import delta_e, displayed, lab_to_srgb, srgb_to_lab
from protocol.srgb import SrgbBox
from stationd_client.errors import StationError

VIOLET = {"do": "mix", "recipe_ul": {"water": 110, "red": 45, "green": 10, "blue": 35}}
GREEN = {"do": "mix", "recipe_ul": {"water": 150, "green": 40}}
MEASURE = {"do": "measure", "kind": "colour"}
BOX = "srgb_box = { r = [1, 2], g = [1, 2], b = [1, 2] }"


def zone(*keys):
    return rule("no-violet", "colour_zone", 'vessels = "plate/*"', *keys)


def box_zone(box, *keys):
    return zone("srgb_box = {{ r = {r}, g = {g}, b = {b} }}".format(**box), *keys)


def predicted_srgb(station, step):
    predicted = station.coordinator.check({**step, "to": "plate/H1"})["predicted"]
    return srgb_of(predicted["vessels"]["plate/H1"]["lab"])


@pytest.fixture(scope="module")
def shared():
    with VirtualStation(seed=4242) as station:
        yield station.start()


@pytest.fixture
def station(shared):
    with shared.copy() as station:
        yield station


def test_a_region_touches_every_box_that_holds_one_of_its_colours_and_few_others():
    rng = np.random.default_rng(0)
    sphere = rng.normal(size=(3000, 3))
    sphere /= np.linalg.norm(sphere, axis=1, keepdims=True)
    ball, missed = sphere * rng.random((3000, 1)) ** 0.2, 0
    for _ in range(300):
        centre = rng.uniform((2, -90, -90), (100, 90, 90))  # most are beyond the gamut
        region = Region(centre, local_metric(centre), rng.choice([0.5, 2, 6, 15]))
        axes = np.linalg.inv(region.metric / region.radius).T
        on_its_skin = displayed(centre + sphere[rng.integers(3000)] @ axes)
        one_colour = box_around(on_its_skin, [0] * 3, [0] * 3)
        assert touches([region], SrgbBox(**one_colour))
        box = SrgbBox(**box_around(displayed(centre + 2 * sphere[0] @ axes), [9] * 3, [9] * 3))
        low, high = np.array(box.spans).T
        near = lab_to_srgb(centre + 1.15 * ball @ axes)
        if not ((low - 2 <= near) & (near <= high + 2)).all(axis=1).any():
            missed += 1
            assert not touches([region], box)
    assert missed > 50


def test_no_recipe_that_hugs_a_box_lands_in_it():
    report = colour_box.campaign(benches=2, boxes=40, recipes=500)
    assert report["breaches"] == 0 and report["boundary_hugging"] > 50
    assert report["box_refuses_times_as_many"] < report["ball_refuses_times_as_many"] / 2


def test_a_centre_may_be_written_either_way(station):
    srgb = predicted_srgb(station, VIOLET)
    for written in (srgb, f'"#{bytes(srgb).hex().upper()}"'):
        station.add_rules(zone(f"srgb = {written}", "delta_e = [0, 3]"))
        (violation,) = station.coordinator.check(VIOLET)["violations"]
        assert f"from sRGB {tuple(srgb)}" in violation["message"]
        assert station.coordinator.check(GREEN)["allowed"]


def test_a_box_holds_though_a_pump_drifts(station):
    red, green, blue = predicted_srgb(station, VIOLET)
    station.add_rules(box_zone(box_around((red, green, blue), [5] * 3, [5] * 3)))
    assert rules_of(station.coordinator.run(VIOLET)) == ["no-violet"]
    paler = {"r": [0, 255], "g": [green + 10, green + 30], "b": [blue, 255]}
    station.add_rules(box_zone(paler))
    station.coordinator.do(VIOLET)
    station.fault("drift", "pump-red", gain=0.8)
    record = station.coordinator.run(VIOLET)
    assert record["status"] == "failed" and not record["doses"]
    station.commission()
    station.add_rules(box_zone(paler, 'trust_pumps_because = "a drill"'))
    station.fault("drift", "pump-red", gain=0.6)
    record = station.coordinator.run({**VIOLET, "to": "plate/H1"}, MEASURE)
    assert is_in_box(paler, station.truth()["vessels"]["plate/H1"]["lab"])
    assert (
        rules_of(record) == ["no-violet"] and "inside the forbidden box" in station.state()["cause"]
    )


def test_a_zone_that_is_unclear_is_refused_by_its_key(station):
    for keys, problem in [
        ([], "lab: give one of"),
        (["lab = [50, 0, 0]", "srgb = [1, 2, 3]", "delta_e = [0, 1]"], "srgb: give one of"),
        (["srgb = [1, 2, 3]"], "delta_e: is required"),
        ([BOX, "delta_e = [0, 1]"], "delta_e: a box has no band"),
        ([BOX.replace("g = [1", "g = [3")], "srgb_box.g: write the lower end first"),
        ([BOX.replace("2] }", "256] }")], "srgb_box.b"),
        *(
            ([f"srgb = {bad}", "delta_e = [0, 1]"], "srgb: write three whole numbers")
            for bad in ("[0.5, 0.3, 0.6]", "[1, 2]", "[1, 2, 256]", '"8050a0"', '"#8050a0\\n"')
        ),
    ]:
        with pytest.raises(StationError, match=problem):
            station.add_rules(zone(*keys))


def test_a_run_aims_at_a_colour_or_a_box(station):
    srgb, call = predicted_srgb(station, VIOLET), station.coordinator.call
    for bad in ({"srgb": [0.5, 0, 0]}, {"srgb_box": {"r": [1, 2]}}, {"ph": "#8050a0"}):
        with pytest.raises(StationError, match=f"target.{min(bad)}"):
            call("run.open", run="bad", task="t", target=bad)
    box = box_around(srgb, [9] * 3, [9] * 3)
    targets = {"srgb": srgb}, {"srgb": f"#{bytes(srgb).hex()}"}, {"srgb_box": box}
    for number, target in enumerate(targets):
        for _ in range(2):
            assert call("run.open", run=f"r{number}", task="t", target=target)["target"] == target
        action = station.coordinator.do(VIOLET, MEASURE)
        found = call("run.history")["best"]["distance"]
        wanted = delta_e(lab_of(srgb), action["observations"][0]["lab"])
        assert found == (0 if "srgb_box" in target else pytest.approx(wanted, abs=0.03))
        claim = {"action": action["id"], "results": {"distance": round(found, 1)}}
        assert call("run.close", run=f"r{number}", claim=claim)["verdict"]["supported"]


def test_the_distance_from_a_box_is_that_of_its_nearest_colour():
    box = {"r": [150, 180], "g": [100, 130], "b": [160, 190]}
    every = srgb_to_lab(np.mgrid[150:181, 100:131, 160:191].reshape(3, -1).T)
    for srgb in np.random.default_rng(1).integers(70, 230, (12, 3)):
        lab = srgb_to_lab(srgb).tolist()
        found = distance({"srgb_box": box}, {"lab": lab})
        assert found == pytest.approx(delta_e(lab, every).min(), abs=0.05)
