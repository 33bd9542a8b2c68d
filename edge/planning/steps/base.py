"""What every kind of step has in common."""

from abc import ABC, abstractmethod
from collections.abc import Container
from enum import Enum, auto
from typing import ClassVar, Generic, NamedTuple, TypeVar

from edge.planning.dosing import Dosing
from edge.planning.head_moves import HeadMoves
from edge.planning.unplannable import Operations
from interlocks.circumstances import Circumstances
from interlocks.decide import Interlock
from interlocks.footprint import Footprint
from interlocks.ledger import Ledger
from protocol.layout import Layout
from protocol.model import Model
from protocol.operations import Grant, Operation
from protocol.records import Notice, Violation

StepT = TypeVar("StepT", bound=Model)


class Earlier(NamedTuple):
    """What the steps before it, and other actions, have done with the vessels."""

    last_filled: str | None
    taken: Container[str]
    """Named or promised, so not to be chosen as a clean well."""


class Company(Enum):
    """What other actions may do while a step is still to come."""

    NONE = auto()
    ON_OTHER_DEVICES = auto()
    """It rests on where the steps before it have left its devices."""
    ANY = auto()
    """It needs its devices only while it runs."""


class StepKind(ABC, Generic[StepT]):
    """Bound to one station and its rules. The static methods need only the step and the layout."""

    model: ClassVar[type[Model]]
    for_technicians: ClassVar[bool] = False
    steers: ClassVar[bool] = False
    """A person is moving the head by eye, so it runs at once or not at all."""
    company: ClassVar[Company] = Company.NONE
    stands_aside: ClassVar[bool] = False
    """While it waits, any action that touches nothing of its own may run."""
    is_one_operation: ClassVar[bool] = False
    """And it moves no liquid. Judging it costs no more than its permit, so it needs no thread."""
    calibrates: ClassVar[bool] = False
    """It may use its device whatever the state of that device's calibration."""
    waits_for_room: ClassVar[bool] = False
    """If a vessel is too full or too low it is not refused, but waits for a technician."""
    makes_references: ClassVar[bool] = False
    """What it measures is for the predictor to learn from, and no outcome zone judges it."""

    def __init__(self, interlock: Interlock, head: HeadMoves, dosing: Dosing) -> None:
        self.interlock, self.layout = interlock, interlock.layout
        self.head, self.dosing = head, dosing

    @staticmethod
    def is_possible(layout: Layout) -> bool:
        """False if the station lacks what every such step needs."""
        return True

    @staticmethod
    def useless_keys(layout: Layout) -> Container[str]:
        """Those that nothing on this station could be asked with."""
        return ()

    @staticmethod
    def check_names(step: StepT, layout: Layout) -> None:
        """Raises InputError if it names what the station does not have. That is bad input, not a
        refusal: no state of the bench could make it pass."""

    @staticmethod
    def measurements(step: StepT, layout: Layout) -> int:
        """How many it asks for. Raises InputError, as `check_names` does."""
        return 0

    @staticmethod
    def fills(step: StepT) -> bool:
        return False

    @staticmethod
    def follows_a_fill(step: StepT) -> bool:
        """It names no vessel, and means the one that the action last filled."""
        return False

    @staticmethod
    def named_target(step: StepT) -> str | None:
        return None

    @staticmethod
    def holder(step: StepT) -> str | None:
        """The labware or vessel that it handles whole, even if it finds nothing to do."""
        return None

    @staticmethod
    def observation(step: StepT, footprint: Footprint) -> str | None:
        """The kind of observation that such an operation of this step gives, if any."""
        return None

    def named_vessels(self, step: StepT) -> tuple[str, ...]:
        """Those that it says it will fill."""
        return tuple(filter(None, [self.named_target(step)]))

    def vessel(self, step: StepT, earlier: Earlier, ledger: Ledger) -> str | None:
        """The vessel that it fills or measures. Raises Unplannable."""
        return self.named_target(step)

    def grant(self, step: StepT) -> Grant:
        return Grant.NONE

    @abstractmethod
    def plan(
        self, step: StepT, vessel: str | None, ledger: Ledger, given: Circumstances
    ) -> Operations:
        """It reads the scratch ledger as it goes: all that it has yielded has been carried out on
        that. Raises Unplannable."""

    def may_end_after(self, operation: Operation) -> bool:
        """Whether a cancel may take effect here, within the step."""
        return False

    def bars_coordinator(self, step: StepT) -> Violation | None:
        """Why the rules do not let a coordinator ask for it."""
        return None

    def warnings(self, step: StepT, index: int, ledger: Ledger) -> list[Notice]:
        """On the ledger as it is before the step."""
        return []

    def awaited_devices(self, step: StepT, ledger: Ledger) -> list[str]:
        """Admission gives these time to come back after a reset."""
        return []
