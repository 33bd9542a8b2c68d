"""What an operation touches, in terms that rules and the engine share with every mechanism."""

from enum import Enum, auto
from itertools import pairwise
from typing import NamedTuple

from interlocks.barrier import Barrier, Contact
from interlocks.head_shape import UNSEEN, Shape
from protocol.geometry import Box, Point
from protocol.values import frozen_by_its_type


class Doing(Enum):
    ACTUATING = auto()
    """A device moves, doses or switches something on."""
    SWITCHING_OFF = auto()
    """Always allowed, even on a stopped station."""
    ARMING = auto()
    SENSING = auto()
    BY_HAND = auto()
    WAITING = auto()
    ASSESSING = auto()
    """The station judges what the step has measured."""


@frozen_by_its_type
class Sweep:
    """The way that the head takes."""

    start_mm: Point
    end_mm: Point
    shape: Shape = UNSEEN
    """Of the head, at its largest on the way."""
    via_mm: tuple[Point, ...] = ()
    """Where it turns, if the way is not one straight line."""
    is_homing: bool = False
    """It rises, and then takes any way to its end."""
    may_leave_a_zone: bool = False
    envelope: tuple[tuple[str, Box], ...] = ()
    """All that the gripper and its load may sweep. The head then takes any level way."""

    def contact(self, barrier: Barrier) -> Contact | None:
        barrier = barrier.fitted(self.shape)
        for part, box in self.envelope:
            if box.meets(barrier.box):
                x, y, z = map(max, box.low, barrier.box.low)
                return Contact(part, (x, y, z))
        if self.is_homing or self.envelope:
            return barrier.homing_contact(self.start_mm, self.end_mm)
        if not self.via_mm:
            return barrier.contact(self.start_mm, self.end_mm)
        for leg in pairwise((self.start_mm, *self.via_mm, self.end_mm)):
            if contact := barrier.contact(*leg):
                return contact
        return None

    def starts_in(self, barrier: Barrier) -> bool:
        return barrier.fitted(self.shape).holds(self.start_mm)

    def leaves(self, barrier: Barrier) -> bool:
        """In one straight line, and so without going further in."""
        is_out = not (self.via_mm or self.envelope or barrier.fitted(self.shape).holds(self.end_mm))
        return is_out and self.starts_in(barrier)


class Command(NamedTuple):
    """A control is set to a value, away from its safe state."""

    control: str
    value: float
    lease_s: float


class Placing(NamedTuple):
    labware: str
    site: str


class Lidding(NamedTuple):
    holder: str
    """A single vessel, or a whole labware."""
    covered: bool


@frozen_by_its_type
class Footprint:
    """The vessels whose liquid it moves are in its flows."""

    device: str
    doing: Doing
    sweep: Sweep | None = None
    """None if the head stays still, or if its position is not known."""
    command: Command | None = None
    needs_calibration: bool = False
    """It is right only if its device's calibration is."""
    is_mid_dose: bool = False
    """Its device holds liquid from an earlier step, so cannot be weighed first."""
    vessels: tuple[str, ...] = ()
    """Those that it measures, holds or handles, and moves no liquid in."""
    hold_s: float | None = None
    """If it is a hold, for how long."""
    placing: Placing | None = None
    """If it moves labware, where to."""
    lidding: Lidding | None = None
    """If it puts a lid on or takes one off."""
    is_weighed: bool = False
    """What it adds is known only once that has been weighed."""
