"""Carrying, lids and latches, with no planner to prepare for them."""

from dataclasses import replace
from math import inf

import pytest

from interlocks.footprint import Doing, Footprint, Lidding, Placing
from interlocks.ledger.deck import Lid, Spot, Whereabouts
from interlocks.mechanisms.gantry import Head
from protocol import events
from protocol.layout import Layout
from protocol.operations import Carry, CarryByHand, SetControl, SetLatch, SetLid
from tests.interlocks.bench import Bench, without_gantry
from tests.interlocks.moving import PARK, by_hand, parked
from tests.interlocks.verdicts import LABWARE, LOST, OBSTACLE, SHAKING, UNSOUND

OVER_PLATE = (24, 43, 240)
CARRY = Carry(
    "robot", "plate", "1", "free", (0, 0, 0), (0, 90, 0), (64, 43, 7), (64, 133, 7), 150,
    (24, 133, 240),
)  # fmt: skip
SHAKE = SetControl("shaker", "rpm", 500, 60)
OPEN, CLOSE = SetLatch("shaker", "shaker", False), SetLatch("shaker", "shaker", True)
COVER, UNCOVER = SetLid("", "plate", True), SetLid("", "plate", False)


def gripping(**changes):
    return parked(**changes).at(*OVER_PLATE)


def on_the_shaker(**changes):
    return parked(**changes).do(by_hand("shaker"), CLOSE)


def test_labware_goes_from_where_it_is_to_a_site_as_both_were_taught():
    bench, move = parked(), by_hand("free")
    assert bench.limit(move) is bench.limit(by_hand("hotel")) is None
    assert bench.limit(CarryByHand("", "plate", "1", "moon", (0, 0, 0), None)) == UNSOUND
    for wrong in ({"labware": "reservoir"}, {"target": "moon"}, {"target_mm": (0, 91, 0)}):
        assert bench.limit(replace(move, **wrong)) == UNSOUND
    assert bench.limit(by_hand("hotel", source="free")) == UNSOUND


def test_what_was_taught_of_a_plate_holds_on_its_first_site():
    plain = parked().layout
    layout = Layout(plain.station, plain.definitions, plain.capabilities, {"plate": (1, 0, 0)})
    bench, move = Bench(layout=layout).ready(), by_hand("free")
    assert (bench.limit(move), bench.limit(replace(move, source_mm=(1, 0, 0)))) == (UNSOUND, None)


def test_labware_that_was_taken_off_the_bench_can_be_brought_back():
    bench = parked()
    bench.note(events.Located("plate", None, None, "", ""))
    assert bench.limit(by_hand("free", source=None)) is None


def test_nothing_is_moved_while_it_is_astray_or_the_gripper_may_hold_anything():
    rack = by_hand("hotel", "rack", "tips-1")
    bench = parked().interrupt(by_hand("free"))
    assert (bench.limit(by_hand("hotel")), bench.limit(rack)) == (LABWARE, None)
    assert bench.limit(by_hand("free", "rack", "tips-1")) == LABWARE
    assert parked().interrupt(CARRY).at(*PARK).limit(rack) == LABWARE


def test_the_site_is_free_and_takes_the_labware_with_any_lid():
    bench = parked()
    assert [bench.limit(by_hand(to)) for to in ("rack", "narrow", "crowded")] == [LABWARE] * 3
    assert (bench.limit(by_hand("low")), bench.do(COVER).limit(by_hand("low"))) == (None, LABWARE)
    assert parked().do(by_hand("hotel")).limit(by_hand("hotel", "rack", "tips-1")) == LABWARE


@pytest.mark.parametrize(
    ("z", "bare", "covered"),
    [((0, 0.4), None, None), ((0, 0.6), LABWARE, LABWARE), ((20, 30), None, LABWARE)],
)
def test_what_is_put_down_runs_into_nothing_but_its_seat(z, bare, covered):
    bench, move = parked(obstacle=((60, 61), (130, 131), z)), by_hand("free")
    assert (bench.limit(move), bench.do(COVER).limit(move)) == (bare, covered)


def test_a_latch_is_known_to_be_open_and_the_shaker_still_at_either_end():
    bench, on, off = parked(), by_hand("shaker"), by_hand("free", "shaker")
    assert bench.limit(on) == bench.do(CLOSE).limit(on) == UNSOUND
    assert bench.do(OPEN).limit(on) is bench.do(on).limit(off) is None
    assert bench.interrupt(OPEN).limit(off) == UNSOUND
    assert bench.do(CLOSE, SHAKE).limit(off) == SHAKING


@pytest.mark.parametrize("work", [by_hand("hotel"), COVER])
def test_the_head_is_parked_or_higher_before_a_person_reaches_in(work):
    bench = parked(park_mm=(400, 340, 230))
    assert bench.limit(work) is bench.at(400, 340, 240).limit(work) is None
    for position in ((401, 340, 230), (400, 341, 230), (400, 340, 229.9)):
        assert bench.at(*position).limit(work) == UNSOUND
    assert bench.at().limit(work) == LOST


@pytest.mark.parametrize(("park_z", "covered"), [(24.6, None), (24.4, OBSTACLE)])
def test_the_parked_head_clears_the_labware_at_both_ends_with_any_lid(park_z, covered):
    bench = parked(park_mm=(64, 133, park_z))
    assert bench.limit(by_hand("free")) is None
    assert bench.do(COVER).limit(by_hand("free")) == covered
    assert bench.do(by_hand("free")).limit(by_hand("hotel", "free")) == covered
    assert bench.limit(UNCOVER) == bench.do(UNCOVER).limit(COVER) == covered


def test_off_the_deck_the_head_may_be_anywhere():
    bench = parked().do(by_hand("hotel")).at()
    assert bench.limit(by_hand("oven", "hotel")) is bench.limit(COVER) is None
    assert Bench(layout=without_gantry()).limit(SetLid("", "a", True)) is None


@pytest.mark.parametrize(
    "wrong",
    [
        {"pick_mm": (64, 43, 8)},
        {"place_mm": (64, 133, 8)},
        {"end_mm": (24, 133, 239)},
        {"carry_mm": 149},
        {"device": "single"},
    ],
)
def test_a_carry_describes_the_grippers_own_way(wrong):
    assert gripping().limit(replace(CARRY, **wrong)) == UNSOUND


def test_the_gripper_starts_above_the_labware():
    assert (gripping().limit(CARRY), parked().at().limit(CARRY)) == (None, LOST)
    assert parked().limit(CARRY) == gripping(has_gripper=False).limit(CARRY) == UNSOUND


@pytest.mark.parametrize(
    ("obstacle", "bare", "covered"),
    [
        (((128.6, 129), (130, 131), (0, 200)), None, None),
        (((128.4, 129), (130, 131), (0, 20)), OBSTACLE, OBSTACLE),  # the load, going down
        (((128.4, 129), (40, 41), (0, 20)), OBSTACLE, OBSTACLE),  # and coming up
        (((128.4, 129), (130, 131), (0, 0.4)), None, None),  # its seat
        (((120, 121), (87.9, 88.1), (0, 142.4)), None, None),
        (((120, 121), (87.9, 88.1), (0, 142.6)), OBSTACLE, OBSTACLE),  # the load, crossing
        (((120, 121), (87.9, 88.1), (160, 161)), None, OBSTACLE),  # its lid
        (((60, 61), (177, 178), (0, 10)), OBSTACLE, OBSTACLE),  # the jaws
        (((24, 25), (100, 101), (250, 251)), OBSTACLE, OBSTACLE),  # a nozzle
    ],
)
def test_the_gripper_its_load_and_the_head_clear_everything_on_the_way(obstacle, bare, covered):
    bench = gripping(obstacle=obstacle)
    assert (bench.limit(CARRY), bench.do(COVER).limit(CARRY)) == (bare, covered)


def test_what_a_move_touches_and_how_long_it_takes():
    bench, placing, move = gripping(), Placing("plate", "free"), by_hand("free")
    assert bench.footprint(move) == Footprint("", Doing.BY_HAND, placing=placing)
    sweep = bench.footprint(CARRY).sweep
    assert bench.footprint(CARRY) == Footprint("robot", Doing.ACTUATING, sweep, placing=placing)
    assert (sweep.start_mm, sweep.end_mm) == (OVER_PLATE, CARRY.end_mm)
    assert sweep.shape == bench.ledger.deck.shape
    assert (bench.seconds(CARRY), bench.seconds(move)) == ((10.9, 10.9), (0, inf))
    assert [bench.ask("handles", each) for each in (CARRY, COVER)] == ["plate", "plate"]
    assert bench.footprint(replace(CARRY, labware="reservoir")).sweep is None
    assert bench.footprint(replace(CARRY, source="hotel")).sweep is None
    assert bench.at().footprint(CARRY).sweep is None


def resting():
    bench = gripping()
    bench.now_s, head = 5, bench.ledger.of(Head)
    head.rest_mm, head.inside = OVER_PLATE, "plate/A1"
    return bench, head


def test_a_move_is_followed_and_only_the_grippers_moves_the_head():
    bench, head = resting()
    assert bench.do(by_hand("hotel")).ledger.deck.moved_s == 5
    assert head.position_mm == head.rest_mm == OVER_PLATE
    assert bench.do(CARRY).ledger.deck.moved == {"plate": Whereabouts((Spot("free", (0, 90, 0)),))}
    assert (head.position_mm, head.rest_mm, head.inside) == (CARRY.end_mm, None, None)


@pytest.mark.parametrize(("move", "head_mm"), [(CARRY, None), (by_hand("free"), OVER_PLATE)])
def test_a_move_that_is_cut_short_leaves_the_labware_at_either_end(move, head_mm):
    (bench, head), ends = resting(), (Spot("1", (0, 0, 0)), Spot("free", (0, 90, 0)))
    moved = bench.interrupt(move).ledger.deck.moved
    assert moved == {"plate": Whereabouts(ends, "action", move is CARRY)}
    assert head.position_mm == head.rest_mm == head_mm


def test_labware_takes_its_heaters_warmth_with_it():
    bench = on_the_shaker().do(SetControl("shaker", "celsius", 80, 60))
    bench.now_s = 5
    bench.do(by_hand("free", "shaker"))
    assert bench.ledger.temperatures.own("plate/A1").hot == ((80, 5),)


def test_a_lid_is_handled_only_on_labware_that_is_there_and_still_and_has_headroom():
    assert parked().interrupt(by_hand("free")).limit(COVER) == LABWARE
    assert on_the_shaker().do(SHAKE).limit(COVER) == SHAKING
    low = parked().do(by_hand("low"))
    assert (low.limit(COVER), low.limit(UNCOVER)) == (LABWARE, None)
    assert low.footprint(COVER) == Footprint("", Doing.BY_HAND, lidding=Lidding("plate", True))
    assert low.seconds(COVER) == (0, inf)


@pytest.mark.parametrize(
    ("before", "cut_short", "lid"),
    [
        (UNCOVER, [COVER], Lid(False, "action", True)),
        (COVER, [UNCOVER], Lid(False, "action", False)),
        (COVER, [COVER], Lid(False, None, True)),
        (UNCOVER, [COVER, UNCOVER], Lid(False, None, False)),
    ],
)
def test_a_lid_in_doubt_can_be_settled_only_if_it_was_known_to_change(before, cut_short, lid):
    bench = parked().do(before)
    assert bench.ledger.deck.is_covered("plate") is before.covered
    for each in cut_short:
        bench.interrupt(each)
    assert bench.ledger.deck.lids == {"plate": lid}


def test_only_a_sites_own_device_works_its_latch():
    bench = parked()
    for device, site in (("shaker", "moon"), ("door", "oven"), ("door", "shaker")):
        assert bench.limit(SetLatch(device, site, True)) == UNSOUND
    assert (bench.footprint(OPEN), bench.seconds(OPEN)[0]) == (
        Footprint("shaker", Doing.ACTUATING),
        2,
    )
    assert bench.interrupt(OPEN).ledger.deck.latched == {}


def test_a_latch_never_opens_on_a_shaking_plate_nor_closes_on_one_in_doubt():
    bench = on_the_shaker().do(SHAKE)
    assert (bench.limit(OPEN), bench.limit(CLOSE)) == (SHAKING, None)
    bench = parked().do(OPEN).interrupt(by_hand("shaker"))
    assert (bench.limit(OPEN), bench.limit(CLOSE)) == (None, LABWARE)
    assert bench.do(CLOSE).limit(SHAKE) == LABWARE


@pytest.mark.parametrize("operation", [OPEN, SHAKE])
def test_the_head_is_raised_before_a_module_on_the_deck_moves(operation):
    bench = on_the_shaker()
    assert bench.at(10, 10, 240).limit(operation) is None
    assert bench.at(10, 10, 239.9).limit(operation) == UNSOUND
    assert bench.at().limit(operation) == LOST
    assert on_the_shaker(shaker_mm=None).at().limit(operation) is None


def test_a_shaker_needs_its_plate_and_a_closed_latch_but_a_stirrer_does_not():
    assert parked().do(CLOSE).limit(SHAKE) == LABWARE
    assert on_the_shaker().do(OPEN).limit(SHAKE) == UNSOUND
    assert parked().at().limit(replace(SHAKE, device="stirrer")) is None
