"""The head with a Z axis for each nozzle, among labware that moves, and after a stop."""

from dataclasses import replace

import pytest

from interlocks.mechanisms.gantry import Head
from interlocks.mechanisms.syringe import Syringes
from protocol import events
from protocol.operations import ByHand, Grant, Home, Initialise, Outcome, SetLid, Travel
from tests.interlocks import moving
from tests.interlocks.bench import HOME, Bench, travel
from tests.interlocks.pipetting import bare, lower
from tests.interlocks.verdicts import COVERED, LABWARE, LOST, OBSTACLE, UNSOUND, built_in

STOP, SERVICE = events.Stopped("", ""), {"grant": Grant.SERVICE}


def go(x, y, z, nozzle=None):
    return Travel("robot", (x, y, z), 50, nozzle=nozzle)


def test_a_sweep_has_the_shape_that_the_head_takes_for_it():
    bench = bare()
    shape = bench.ledger.deck.shape
    assert bench.footprint(go(9, 9, 99, "left")).sweep.shape == shape._replace(lowered="left")
    assert bench.footprint(Home("robot", (420, 360, 240))).sweep.shape == shape


def test_a_nozzle_is_lowered_only_from_the_top_and_is_then_the_one_that_must_clear():
    # Here the right nozzle is clear of the bin, and the left is over it.
    bench = bare().at(410, 330, 240)
    assert bench.limit(go(410, 330, 70)) is bench.limit(go(410, 330, 80, "left")) is None
    assert bench.limit(go(410, 330, 70, "left")) == OBSTACLE
    assert bench.limit(go(410, 330, 200, "middle")) == UNSOUND
    assert lower(bench, "left").limit(go(410, 330, 70)) is None
    assert bench.at(410, 330, 239).limit(go(410, 330, 200)) == UNSOUND


def test_the_head_stays_still_while_the_gripper_may_hold_something():
    move, bench = go(400, 360, 240), moving.parked()
    assert bench.do(moving.by_hand("free")).limit(move) is None
    where = bench.interrupt(moving.by_hand("1", "free")).ledger.deck.moved["plate"]
    bench.ledger.deck.moved["plate"] = where._replace(may_be_held=True)
    assert bench.limit(move) == LABWARE


def test_a_nozzle_may_leave_a_vessel_that_it_may_not_enter():
    bench = Bench().do(SetLid("", "tube", True)).at(50, 100, 40)
    found = [bench.limit(travel(50, 100, z, inside="tube")) for z in (39, 40, 41)]
    assert found == [COVERED, None, None]


def test_only_the_stations_procedure_homes_and_no_move_leaves_the_travel():
    assert Bench().limit(Home("gantry", HOME)) == built_in("permit")
    assert Bench().limit(travel(301, 200, 150)) == built_in("travel", "zone")


def test_where_a_stop_left_the_head_serves_only_to_find_a_way_home():
    bench, move = Bench(), travel(200, 200, 150)
    bench.note(STOP, events.Reset("", ""))
    assert (bench.limit(move), bench.limit(move, **SERVICE)) == (LOST, None)
    assert bench.do(move).ledger.of(Head) == Head(None, move.end_mm)


@pytest.mark.parametrize("homing", [Home("gantry", HOME), Initialise("pump", "waste", 14)])
def test_homing_that_ends_after_a_stop_does_not_count(homing):
    bench = Bench()
    bench.note(events.Began("a", 0, homing, ()), STOP, events.Ended("a", Outcome.DONE))
    assert (bench.ledger.of(Head), bench.ledger.of(Syringes).plungers) == (Head(None, HOME), {})


def test_how_long_a_move_takes():
    move = replace(travel(270, 160, 150), speed_mm_s=20)
    assert (Bench().seconds(move)[0], Bench().at().seconds(move)[0]) == (2.5, 0)


def test_a_person_may_look_at_a_capped_vessel_and_add_nothing():
    bench = Bench().do(SetLid("", "a", True))
    assert bench.limit(ByHand("Look.", "a", (("water", 0),))) is None
    assert bench.limit(ByHand("Add.", "a", (("water", 1),))) == COVERED
