"""Measuring, waiting and arming: the operations that move nothing."""

import pytest

from interlocks.footprint import Doing, Footprint
from protocol.operations import Arm, Assess, AwaitReading, Pause, Sense
from tests.interlocks.bench import Bench
from tests.interlocks.moving import by_hand, parked
from tests.interlocks.verdicts import LABWARE

WELL = "plate/A1"
READ, PICTURE = Sense("reader", "fluorescence", WELL), Sense("single", "image", WELL)


@pytest.mark.parametrize(
    ("operation", "footprint", "seconds"),
    [
        (Sense("reader", "dark", "a"), Footprint("reader", Doing.SENSING, vessels=("a",)), (1, 1)),
        (Assess("reader"), Footprint("reader", Doing.ASSESSING), (0, 0)),
        (Pause(5), Footprint("", Doing.WAITING), (5, 5)),
        (AwaitReading("io", "fumes", 0, 1, 9), Footprint("io", Doing.WAITING), (0, 9)),
        (Arm("guard"), Footprint("guard", Doing.ARMING), (0, 0)),
    ],
)
def test_what_each_touches_and_how_long_it_takes(operation, footprint, seconds):
    bench = Bench()
    assert (bench.footprint(operation), bench.seconds(operation)) == (footprint, seconds)
    assert (bench.limit(operation), bench.ask("metered_steps", operation)) == (None, 0)


def test_a_plate_is_read_only_where_its_reader_serves_it():
    assert parked().limit(READ) is parked().limit(Sense("door", "ph", "reservoir/A1")) is None
    assert parked().limit(Sense("single", "ph", WELL)) == LABWARE
    moved = parked().do(by_hand("free"))
    assert moved.limit(READ) == moved.limit(Sense("reader", "image", WELL)) == LABWARE
    assert parked().interrupt(by_hand("free")).limit(READ) == LABWARE


def test_a_picture_may_be_taken_of_it_anywhere_on_the_deck():
    assert parked().do(by_hand("free")).limit(PICTURE) is None
    assert parked().do(by_hand("hotel")).limit(PICTURE) == LABWARE


def test_a_rehearsed_check_is_taken_to_prove_what_its_pump_has_dosed():
    bench = Bench()
    assert "pump" in bench.do(*bench.dose("hcl", "a", 50)).ledger.contents("a").metered.unproven
    bench.interlock.project([Assess("pump", check_only=True)], bench.ledger, 0, None)
    assert "pump" not in bench.ledger.contents("a").metered.unproven
