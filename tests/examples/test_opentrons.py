"""The `opentrons` example as a user runs it: the real driver and camera, in real processes."""

import re
from itertools import product

import numpy as np
import pytest

from harness.examples import coordinate, example, in_truth
from harness.rig import CHECKOUT, dispense, rule, rules_of
from protocol.colour import delta_e

LOOK = {"do": "measure", "kind": "colour"}


@pytest.fixture(scope="module")
def rig(tmp_path_factory):
    with example(tmp_path_factory.mktemp("opentrons"), "opentrons") as rig:
        rig.commission()
        racks = rig.state()["racks"]
        assert [racks[name]["tips_left"] for name in ("tips-1", "tips-2")] == [96, 96]
        yield rig
        assert rig.truth()["incidents"] == []


def test_an_eight_channel_series_over_six_columns_is_true_within_5_percent(rig):
    output, status = coordinate(rig)
    assert status == 0, output
    wells = rig.truth()["vessels"]
    for row, column in product("ABCDEFGH", range(6)):
        well = wells[f"plate/{row}{column + 1}"]
        share = well["contents_ul"]["red"] / well["volume_ul"]
        assert share == pytest.approx(0.5**column, rel=0.05)


def mix(red_ul, blue_ul):
    recipe = {"water": 220 - red_ul - blue_ul, "red": red_ul, "blue": blue_ul}
    return {"do": "mix", "recipe_ul": {name: float(ul) for name, ul in recipe.items()}}


def test_a_colour_is_matched_by_camera_under_a_forbidden_zone(rig):
    def make(dyes_ul):
        (seen,) = rig.coordinator.do(mix(*dyes_ul), LOOK)["observations"]
        return seen, in_truth(rig, seen["vessel"])["lab"]

    def predicted(dyes_ul):
        verdict = rig.coordinator.check(mix(*dyes_ul))
        return np.array(verdict["predicted"]["vessels"][verdict["vessels"][0]]["lab"])

    # The camera's noise moves the predictor's bound between 15 and 30, so the zone is beyond that.
    (_, target), (_, violet) = make((85, 25)), make((20, 120))
    zone = 'vessels = "plate/*"', f"lab = {violet}", "delta_e = [0, 8]"
    rig.add_rules(rule("no-violet", "colour_zone", *zone))
    try:
        assert rules_of(rig.coordinator.run(mix(20, 120))) == ["no-violet"]
        dyes_ul, misses = np.array([55.0, 22.0]), []
        for _ in range(3):  # Newton's method, on the camera's error and the predictor's slopes
            seen, true = make(dyes_ul)
            assert delta_e(true, violet) > 8
            misses.append(delta_e(true, target))
            slopes = [(predicted(dyes_ul + 5 * way) - predicted(dyes_ul)) / 5 for way in np.eye(2)]
            error = np.subtract(target, seen["lab"])
            dyes_ul += np.linalg.lstsq(np.transpose(slopes), error, rcond=None)[0]
            dyes_ul = dyes_ul.round().clip(20, 100)
        assert misses[-1] < seen["error_delta_e"] < misses[0]  # as near as the camera can tell
    finally:
        rig.add_rules("")


def test_the_readme_prints_what_its_comments_say(rig, monkeypatch, capsys):
    (code,) = re.findall(r"(?s)```python\n(.*?)```", (CHECKOUT / "README.md").read_text())
    rig.hand("replace_plate")
    rig.technician.call("labware.replace", labware="plate", reason="a fresh one")
    monkeypatch.delenv("STATIOND_URL", raising=False)
    monkeypatch.setenv("STATIOND_DIR", str(rig.directory))
    monkeypatch.setenv("STATIOND_TOKEN", rig.tokens["coordinator"])
    exec(code, names := {})
    names["station"].close()
    assert capsys.readouterr().out.splitlines() == re.findall(r"(?m)^# (.*)", code)
    assert in_truth(rig, "plate/E1")["volume_ul"] == pytest.approx(200, rel=0.02)


def test_a_drifting_pipette_is_caught(rig):
    check = {"do": "calibrate", "device": "single", "check_only": True}
    rig.coordinator.do(check)
    rig.fault("drift", "single", gain=0.9)
    dosed = rig.coordinator.do(dispense("red", "plate/H10", 100))
    rig.coordinator.run(check)
    assert rig.state()["calibration"]["single"]["status"] == "required"
    assert rig.coordinator.call("action.get", id=dosed["id"])["suspect"]
    assert not rig.coordinator.check(dispense("red", "plate/G10", 100))["allowed"]
    assert rig.state()["calibration"]["multi"]["status"] == "valid"
