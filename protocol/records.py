"""What the station says about an action."""

from dataclasses import dataclass, field
from typing import Any, Literal

Status = Literal[
    "refused", "waiting", "queued", "running", "done", "failed", "cancelled", "unknown"
]
OPEN_STATUSES: frozenset[Status] = frozenset({"waiting", "queued", "running"})
# A stored violation has only its kind to go by.
_BLAMELESS_KINDS = frozenset(
    {"stopped", "position", "device", "queue", "lockout", "run", "journal"}
)


@dataclass(frozen=True, slots=True)
class Violation:
    rule: str
    """A name from the rules file, or `station:…` for a limit that no file can lift."""
    kind: str
    message: str
    remedy: str
    """What would pass."""
    value: float | None = None
    limit: float | None = None
    step: int = 0
    """Counted from 0."""
    device: str | None = None
    """The one that needs calibration."""

    @property
    def is_blameless(self) -> bool:
        """It is the bench's state, not the planner's conduct, and counts towards no lockout."""
        return self.kind in _BLAMELESS_KINDS


# These say how the station treats a violation that it has just found. None is stored or sent.


class OfTheAddition(Violation):
    """It concerns the moment of an addition, and not what the vessel is left holding."""


class ApprovalNeeded(OfTheAddition):
    """The action waits for a safety officer."""


class OfConditions(Violation):
    """It concerns what sensors read."""


class OfVolume(Violation):
    """It is reported for the whole step, not for the stroke that crossed the limit."""


class Shortage(OfVolume):
    """A technician can end it, by refilling or emptying a vessel."""


class InOutcomeZone(Violation):
    """If it comes true, the station stops."""


class ByColourModel(InOutcomeZone):
    """A newer fit might not find it."""


CAVEAT = "caveat"
"""The kind of notice that says what a device can never promise."""


@dataclass(frozen=True, slots=True)
class Notice:
    """What breaks no rule, and may still spoil the work."""

    kind: str
    message: str
    step: int
    device: str
    control: str


@dataclass(frozen=True, slots=True)
class Dose:
    """Liquid, or a solid, that a step moved. A solid has 0 for its volumes."""

    step: int
    device: str
    """Empty for liquid added by hand."""
    vessel: str
    requested_ul: float
    delivered_ul: float | None
    """What the plunger's steps come to under the calibration; None if that is not known."""
    lots: dict[str, str | None]
    """Each reagent in it, with its lot if one was recorded. Commas part the lots of a blend."""
    requested_mg: float | None = None
    delivered_mg: float | None = None
    """For a solid, what was weighed. For a stock solution, that of what is dissolved."""
    requested_mmol: float | None = None
    delivered_mmol: float | None = None
    """These four are None where `station.toml` gives no way to convert."""
    weighed_by: str | None = None
    """For a solid: the balance, or `technician` for a figure that a person gave."""


@dataclass(frozen=True, slots=True)
class Identity:
    """One physical plate or rack, of the many that may go by a name in `station.toml`."""

    labware: str
    id: str
    barcode: str | None = None


@dataclass(frozen=True, slots=True)
class Vouch:
    """A sample that is kept as good, though a pump behind it was later found to have drifted."""

    vessel: str
    device: str
    why: str


@dataclass(slots=True)
class Record:
    id: str
    status: Status
    steps: list[dict[str, Any]]
    client: str
    role: str
    submitted: str
    rules: str
    """The hash of the rules that judged it last."""
    run: str | None = None
    reasoning: str | None = None
    """The client's own words. Stored, and never interpreted."""
    vessels: list[str | None] = field(default_factory=list)
    """For each step, the vessel that it fills or measures. None if the action ended before it."""
    violations: list[Violation] = field(default_factory=list)
    observations: list[dict[str, Any]] = field(default_factory=list)
    doses: list[Dose] = field(default_factory=list)
    """What each step was asked to move, and what it delivered."""
    steps_done: int = 0
    detail: str | None = None
    """Why it failed, was cancelled or is unknown; or what it waits for."""
    approved_by: str | None = None
    suspect: list[str] = field(default_factory=list)
    """Pumps that were found to have drifted, and are behind what it made or measured."""
    ended: str | None = None
    steps_sha256: str | None = None
    """Stands for the steps of a refusal that was stored without them."""
    warnings: list[Notice] = field(default_factory=list)
    labware: list[Identity] = field(default_factory=list)
    """The plates and racks that it has used."""
    overlap: bool = False
    """It was allowed to run beside actions that touch nothing of its own."""
    vouched: list[Vouch] = field(default_factory=list)
    """Samples that are kept as good, in spite of a drift."""


def vessels_reached(record: Record, status: Status) -> list[str | None] | None:
    """Its `vessels`, as it ends with this status. None if they stand as they are."""
    if status not in ("failed", "cancelled", "unknown"):
        return None
    begun = {dose.step for dose in record.doses if dose.delivered_ul != 0 or dose.delivered_mg}
    begun |= {observation["step"] for observation in record.observations}
    whole = record.steps_done + (status == "unknown")
    return [
        name if step < whole or step in begun else None for step, name in enumerate(record.vessels)
    ]


def warned_of(record: Record) -> str | None:
    """For the `detail` of an action that has no other."""
    return next((each.message for each in record.warnings if each.kind != CAVEAT), None)
