"""What every kind of rule has in common."""

from abc import abstractmethod
from collections.abc import Container, Mapping
from math import inf
from typing import Annotated, Any, ClassVar

from pydantic import Field

from interlocks.barrier import Barrier
from interlocks.circumstances import Circumstances
from interlocks.footprint import Footprint
from interlocks.ledger import Ledger
from interlocks.ledger.metrology import Calibration
from interlocks.liquids.change import Change
from interlocks.liquids.inflow import Intake
from interlocks.prediction.outcomes import Outcomes
from interlocks.rules.hazards import Hazard, Unheeded
from protocol.layout import Layout
from protocol.model import InputError, Model, Reference, Text
from protocol.records import Violation

Patterns = Reference | Annotated[list[Reference], Field(min_length=1, max_length=1000)]


class Check:
    """A rule bound to one station. The rule book calls only the hooks that a kind overrides, and
    nothing outside a kind needs to know which it is."""

    vessels: frozenset[str] = frozenset()
    """The vessels whose changes it judges."""
    devices: frozenset[str] = frozenset()
    """The devices whose operations it judges."""
    sensors: frozenset[str] = frozenset()
    """The sensors that it reads."""
    keeps_out_of: Barrier | None = None
    """The head may never touch this, so the planner goes round it."""
    approval_lasts_s: float | None = None
    """If it holds work for an approval: how long the wait and the yes each last."""
    lets_coordinator_calibrate = False
    judges_outcome = False
    """Commissioning's fixed recipes are exempt from it."""
    is_blind = False
    """It judges a blind run, so its refusals must give away nothing that it predicts."""
    minds_order = True
    """The same additions to a vessel, in another order, could get another verdict."""
    violation: ClassVar[type[Violation]] = Violation
    """What it refuses with. The subclass tells the station how to treat that."""

    def __init__(self, rule: "Rule") -> None:
        self.name, self.kind = rule.name, rule.kind

    def operation(
        self, footprint: Footprint, ledger: Ledger, given: Circumstances
    ) -> Violation | None:
        """Judge an operation, on the ledger as it is before it."""
        return None

    def change(self, change: Change, ledger: Ledger, given: Circumstances) -> Violation | None:
        """Judge what an operation does to a vessel, on the ledger as it is after it."""
        return None

    def step(self, change: Change, ledger: Ledger, outcomes: Outcomes) -> Violation | None:
        """Judge what a whole step does to a vessel."""
        return None

    def intake(self, intake: Intake, ledger: Ledger, given: Circumstances) -> Violation | None:
        """Judge how fast a step adds to a vessel, and again each operation as it is sent."""
        return None

    def measurement(self, vessel: str, values: Mapping[str, Any]) -> Violation | None:
        """Judge what was in fact measured."""
        return None

    def watch(self, ledger: Ledger, given: Circumstances) -> Violation | None:
        """Judge the present state. A violation stops the station."""
        return None

    def unmet(self, given: Circumstances) -> Violation | None:
        """Say what in the bench's surroundings holds work back now, whatever is commanded."""
        return None

    def relies_on(
        self, change: Change, known: Container[str], ledger: Ledger, outcomes: Outcomes
    ) -> list[str]:
        """The pumps, beyond those `known`, whose drift could make this change break the rule."""
        return []

    def lapse(self, device: str, ledger: Ledger, now_s: float) -> Violation | None:
        """Say why the calibration of one of its devices no longer holds."""
        return None

    def weighing_is_due(self, calibration: Calibration, now_s: float) -> bool:
        return False

    def off_by_s(self, device: str, control: str, ledger: Ledger) -> float:
        """When a control that is on must go off, whatever its lease."""
        return inf

    def suspends(self, client: str, ledger: Ledger, now_s: float) -> bool:
        """Asked after each refusal of a coordinator's action."""
        return False

    def agreeable(self, value: float) -> float:
        """The nearest that its sensors could read to this, and satisfy it."""
        return value

    def covers(self, hazard: Hazard) -> bool:
        """Whether it deals with this, so that a review need not ask for another rule."""
        return isinstance(hazard, Unheeded) and hazard.sensor in self.sensors

    def cautions(self) -> list[str]:
        """What a safety officer should know of how it holds on this station, after its name."""
        return []

    def refuse(
        self, message: str, remedy: str, value: float | None = None, limit: float | None = None
    ) -> Violation:
        return self.violation(self.name, self.kind, message, remedy, value, limit)


class Rule(Model):
    name: Annotated[str, Field(min_length=1, max_length=120)]
    """Unique. Refusals give it."""
    kind: str
    why: Text | None = None
    """A note for people. The station does not read it."""
    can_refuse_an_example: ClassVar[bool] = True

    @abstractmethod
    def bind(self, layout: Layout) -> Check:
        """Raises InputError if the rule names anything that the station does not have."""

    @property
    def grants(self) -> bool:
        """It also allows something that is forbidden without it."""
        return False

    def require_fit_for_coordinator(self) -> None:
        """Raises InputError unless a coordinator may set it for its own run."""

    def needs_one_of(self, *keys: str) -> None:
        if all(getattr(self, key) is None for key in keys):
            raise InputError(f"forbids nothing: give at least one of {', '.join(keys)}")

    def needs_in_order(self, low_key: str, high_key: str) -> None:
        low, high = getattr(self, low_key), getattr(self, high_key)
        if low is not None and high is not None and low > high:
            raise InputError(f"must be at most {high_key}, {high:g}", low_key)
