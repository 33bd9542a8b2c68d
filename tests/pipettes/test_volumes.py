"""What a pipette may draw and give, and what the ledger then knows."""

from dataclasses import replace

import pytest

from interlocks.circumstances import Circumstances
from protocol import events
from protocol.model import InputError
from protocol.operations import Grant
from tests.pipettes.robot import (
    TIP_MM,
    Robot,
    aspirate,
    dispense,
    drop,
    expel,
    mix_up,
    pick_up,
    transfer,
)

DYE, WATER = "reservoir/A1", "reservoir/A2"


def test_each_channel_has_its_own_flow():
    robot = Robot()
    for row, volume_ul in zip("ABCDEFGH", range(100, 180, 10), strict=True):
        robot.fill(f"plate/{row}1", dye=volume_ul - 50, water=50)
    robot.do(transfer("plate/A1", "plate/A2", 60, device="multi"))
    first, last = (robot.ledger.contents(f"plate/{row}2").parts["dye"].low for row in "AH")
    assert (first, last) == (30_000, pytest.approx(60_000 * 120 / 170, abs=1))


def test_one_well_that_would_overflow_refuses_all_eight():
    robot = Robot()
    robot.fill("plate/F3", water=280)
    plan = robot.check(dispense("dye", "plate/A3", 100, device="multi"))
    assert [each.rule for each in plan.violations] == ["well-fill", "station:capacity"]
    assert all("plate/F3" in each.message for each in plan.violations)


@pytest.mark.parametrize(
    "step", [dispense("dye", "plate/B1", 50, device="multi"), pick_up("multi", at="tips-1/B1")]
)
def test_channels_that_would_miss_are_refused(step):
    (found,) = Robot().check(step).violations
    assert found.rule == "station:plumbing" and "would miss" in found.message


def test_capacity_is_the_smaller_of_tip_and_pipette_with_the_air_gap():
    small, large = Robot(tip_ul=200), Robot(tip_ul=1000)
    assert small.refused_by(pick_up(), aspirate(DYE, 180, air_gap_ul=20)) == []
    (found,) = small.check(pick_up(), aspirate(DYE, 190, air_gap_ul=20)).violations
    assert (found.rule, found.value, found.limit) == ("station:range", 210, 200)
    assert small.refused_by(pick_up(), aspirate(DYE, 150), aspirate(DYE, 60)) == ["station:range"]
    assert large.refused_by(pick_up(), aspirate(DYE, 300)) == []
    assert large.refused_by(pick_up(), aspirate(DYE, 301)) == ["station:range"]


def test_a_weak_pipette_is_told_more_and_so_takes_less():
    robot = Robot()
    robot.note(events.Calibrated("single", "outside", {"gain": 0.9, "offset_ul": 0}, {}, None, ""))
    assert robot.operations(pick_up(), aspirate(DYE, 90))[-1].nominal_nl == 100_000
    assert robot.refused_by(pick_up(), aspirate(DYE, 280)) == ["station:range"]
    assert robot.refused_by(dispense("dye", "plate/A1", 280)) == []


def test_an_air_gap_goes_out_first_and_parts_add_up():
    steps = aspirate(DYE, 100, air_gap_ul=20), expel("plate/A1", 30), expel("plate/A2", 70)
    robot = Robot()
    told = [each.nominal_nl for each in robot.operations(pick_up(), *steps) if each.op == "expel"]
    assert told == [50_000, 70_000]
    robot.do(pick_up(), *steps)
    assert [robot.ledger.contents(f"plate/A{n}").total.low for n in (1, 2)] == [30_000, 70_000]


@pytest.mark.parametrize(
    ("steps", "rule"),
    [
        ([aspirate(DYE, 50)], "station:tip"),
        ([drop()], "station:tip"),
        ([pick_up(), pick_up()], "station:tip"),
        ([pick_up(), aspirate(DYE, 9)], "station:range"),
        ([pick_up(), aspirate(DYE, 50), expel("plate/A1", 51)], "station:range"),
        ([pick_up(), aspirate(DYE, 50), expel(DYE, 50)], "station:source"),
        ([pick_up(), aspirate("plate/A1", 50)], "station:empty"),
        ([mix_up("plate/A1", 50)], "station:empty"),
    ],
)
def test_driving_the_tip_meets_the_same_limits(steps, rule):
    assert Robot().refused_by(*steps)[0] == rule


def test_the_tip_follows_the_level_and_never_comes_out():
    robot, ends_mm = Robot(), []
    for level_ul in (14_000, 7000, 2800):
        robot.fill(DYE, dye=level_ul)
        end_mm = robot.operations(pick_up("multi"), aspirate(DYE, 200, "multi"))[-1].dip_mm - TIP_MM
        assert 0 < 4 + (level_ul - 1600) / (8 * 72) - end_mm < 3.5
        ends_mm.append(end_mm)
    assert ends_mm == sorted(ends_mm, reverse=True)
    robot.fill(DYE, dye=2000)
    assert robot.refused_by(pick_up("multi"), aspirate(DYE, 200, "multi")) == ["station:empty"]


def test_a_trough_has_a_budget_that_parts_do_not_count_twice():
    robot = Robot({"name": "b", "kind": "budget", "reagent": "dye", "max_ul": 900, "window_h": 1})
    robot.do(pick_up(), aspirate(DYE, 100), expel("plate/A5", 50), expel("plate/A6", 50), drop())
    assert robot.refused_by(dispense("dye", "plate/A1", 100, device="multi")) == []
    assert robot.refused_by(dispense("dye", "plate/A1", 101, device="multi")) == ["b"]


def test_a_troughs_lot_follows_its_liquid():
    robot = Robot()
    robot.note(events.VesselsSet([DYE], {"dye": 9_000_000}, True, "L-7", "", "technician"))
    robot.do(dispense("dye", "plate/A1", 100), transfer("plate/A1", "plate/A2", 50))
    assert robot.ledger.contents("plate/A2").provenance.lots_of("dye") == ["L-7"]


def test_a_tenfold_series_is_followed_through_twelve_wells():
    robot = Robot()
    robot.fill("plate/A1", dye=200)
    for n in range(2, 13):
        well = f"plate/A{n}"
        robot.do(
            dispense("water", well, 180), transfer(f"plate/A{n - 1}", well, 20), mix_up(well, 100)
        )
    assert robot.ledger.contents("plate/A12").parts["dye"][:2] == pytest.approx(
        [2e-6] * 2, rel=0.01
    )
    low, high = robot.held_ul("plate/A12")["dye"]
    assert 0 < low < 2e-9 < high < 4e-9


def test_mixing_moves_nothing_unless_it_is_cut_short():
    robot = Robot()
    robot.fill("plate/A1", dye=100, water=100)
    robot.do(mix_up("plate/A1", 150, times=10))
    assert robot.ledger.contents("plate/A1").total[:2] == (200_000, 200_000)
    robot.do(mix_up("plate/A1", 150), cut_short_at="mix_in_place")
    robot.note(events.Settled("a", "done", 1.0, "", "technician"))
    assert robot.ledger.contents("plate/A1").total[:2] == (50_000, 200_000)


def test_a_technicians_word_settles_the_well_and_leaves_the_tip_in_doubt():
    robot = Robot()
    robot.do(dispense("dye", "plate/A1", 100), cut_short_at="expel")
    robot.note(events.Settled("a", "done", 1.0, "", "technician", vessels_only=True))
    assert robot.ledger.contents("plate/A1").total[:2] == (100_000, 100_000)
    assert robot.ledger.contents("single:tip-1").total[:2] == (0, 100_000)


def test_eight_wells_are_filled_only_when_the_pipette_is_named():
    robot = Robot()
    robot.fill("plate/D1", water=10)
    recipe = {"do": "mix", "recipe_ul": {"dye": 50}}
    assert robot.check({**recipe, "device": "multi"}, recipe).vessels == ["plate/A2", "plate/A1"]
    assert len(robot.check(recipe).steps[0].touched.keys() & robot.layout.vessels) == 3
    with pytest.raises(InputError, match="pump or pipette"):
        robot.check({**recipe, "device": "robot"})


@pytest.mark.parametrize(
    "change",
    [
        {"sources": (WATER,)},
        {"dip_mm": TIP_MM + 4.2},
        {"dip_mm": TIP_MM + 29},
        {"nominal_nl": 60_000},
        {"calibrated": False},
    ],
)
def test_the_interlock_does_not_trust_the_plan(change):
    robot = Robot()
    *before, draw = robot.operations(pick_up(), aspirate(DYE, 50))
    given = Circumstances(0.0, grant=Grant.NONE)
    rehearse = robot.planner.interlock.rehearse
    assert rehearse([*before, draw], robot.ledger.copy(), given).violations == []
    assert rehearse([*before, replace(draw, **change)], robot.ledger.copy(), given).violations
