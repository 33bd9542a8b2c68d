"""Events in the life of one action, and of its operations."""

from dataclasses import dataclass, field
from typing import Annotated, Any, ClassVar, Literal

from pydantic import Field

from protocol.events.flows import Flow, Liquid
from protocol.operations import Operation, Outcome
from protocol.records import Dose, Identity, Notice, Status, Violation


@dataclass(frozen=True)
class ActionEvent:
    topic: ClassVar[str] = "action"
    id: str


@dataclass(frozen=True)
class Submitted(ActionEvent):
    """An action was judged."""

    status: Status
    steps: list[dict[str, Any]]
    vessels: list[str | None]
    client: str
    role: str
    rules: str
    violations: list[Violation]
    run: str | None = None
    reasoning: str | None = None
    detail: str | None = None
    steps_sha256: str | None = None
    """Stands for the steps of a refusal that was stored without them."""
    overlap: bool = False
    event: Literal["submitted"] = "submitted"


@dataclass(frozen=True)
class Progressed(ActionEvent):
    """An action's status changed."""

    status: Status
    steps_done: int
    rules: str
    detail: str | None = None
    violations: list[Violation] = field(default_factory=list)
    vessels: list[str | None] | None = None
    """If it ended early: without those that it never reached."""
    event: Literal["progressed"] = "progressed"


@dataclass(frozen=True)
class Approved(ActionEvent):
    """A safety officer said yes to an action."""

    status: Status
    rules_approved: list[str]
    reason: str
    by: str
    event: Literal["approved"] = "approved"


@dataclass(frozen=True)
class Settled(ActionEvent):
    """Read-back or a technician says how much of an interrupted operation happened."""

    status: Status
    fraction: float
    reason: str
    by: str
    steps_done: int | None = None
    """None in journals from 1.0."""
    delivered_ul: float = 0.0
    event: Literal["settled"] = "settled"
    delivered_mg: float | None = None
    """For a solid, in place of the fraction."""
    vessels_only: bool = False
    """A technician sees the vessels, and not the plunger, so a syringe or a tip keeps its range."""


@dataclass(frozen=True)
class MarkedSuspect(ActionEvent):
    """A pump behind what this action made or measured was later found to have drifted."""

    topic: ClassVar[str] = "station"
    device: str
    since_s: float = 0.0
    """The pump's last good check, on the station's clock."""
    event: Literal["marked_suspect"] = "marked_suspect"


@dataclass(frozen=True)
class Vouched(ActionEvent):
    """A pump was found to have drifted, and measurements show that these samples came before."""

    topic: ClassVar[str] = "station"
    device: str
    since_s: float
    """As in `marked_suspect`."""
    vessels: dict[str, str]
    """Each one that this action made or measured, and why it is kept as good."""
    event: Literal["vouched"] = "vouched"


@dataclass(frozen=True)
class Warned(ActionEvent):
    """Something that may spoil the work happened while this action ran."""

    topic: ClassVar[str] = "station"
    warning: Notice
    event: Literal["warned"] = "warned"


@dataclass(frozen=True)
class HoldBegan(ActionEvent):
    """A hold's time began. Its vessels are charged all of it, in case the daemon is killed."""

    topic: ClassVar[str] = "operation"
    vessels: tuple[str, ...]
    seconds: float
    event: Literal["hold_began"] = "hold_began"
    labware: tuple[Identity, ...] = ()
    """The plates that it holds."""


@dataclass(frozen=True)
class HoldEnded(ActionEvent):
    """A hold's time ended, or was cut short."""

    topic: ClassVar[str] = "operation"
    vessels: tuple[str, ...]
    unused_s: float
    event: Literal["hold_ended"] = "hold_ended"


@dataclass(frozen=True)
class Breached(ActionEvent):
    """A rule was broken in fact."""

    topic: ClassVar[str] = "station"
    violations: list[Violation]
    accused: list[str] = field(default_factory=list)
    """The pumps that it is put down to, when the planner's request was sound."""
    event: Literal["breached"] = "breached"


@dataclass(frozen=True)
class Began(ActionEvent):
    """The intent, which is on disk before anything is sent."""

    topic: ClassVar[str] = "operation"
    step: int
    operation: Annotated[Operation, Field(discriminator="op")]
    flows: tuple[Flow, ...]
    last: bool = False
    """Nothing follows it in its action."""
    ends_step: bool = False
    event: Literal["began"] = "began"


@dataclass(frozen=True)
class Flowing(ActionEvent):
    """A long run is still going. If the daemon dies before it says more, these are its flows."""

    topic: ClassVar[str] = "operation"
    flows: tuple[Flow, ...]
    event: Literal["flowing"] = "flowing"


@dataclass(frozen=True)
class Ended(ActionEvent):
    """What became of the operation that began last."""

    topic: ClassVar[str] = "operation"
    outcome: Outcome
    doses: tuple[Dose, ...] = ()
    flows: tuple[Flow, ...] | None = None
    """In place of what was asked: what a technician really added, or what a run that was cut
    short had time to move."""
    liquids: dict[str, Liquid] = field(default_factory=dict)
    """What each sample vessel that it added to then held."""
    steps_done: int = 0
    event: Literal["ended"] = "ended"
    runs_on_s: float | None = None
    """For a run that was cut short: how much longer its pump may go on by itself."""
    labware: tuple[Identity, ...] = ()
    """The plates and racks that it used."""


@dataclass(frozen=True)
class Observed(ActionEvent):
    """A measurement. Subscribers get the observation's fields beside `id`."""

    topic: ClassVar[str] = "observation"
    observation: dict[str, Any]
    liquid: Liquid | None = None
    """What the vessel held, if it is a sample vessel."""
    steps_done: int = 0
    event: Literal["observed"] = "observed"
