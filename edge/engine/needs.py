"""What the engine asks of whoever drives it. Each is answered, or met with an `Ending`."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from drivers.base import Sensed
from edge.planning.rehearsal import Rehearsal
from interlocks.circumstances import Circumstances
from interlocks.decide import Rehearsed
from interlocks.footprint import Footprint
from interlocks.ledger import Ledger
from protocol.events import Event
from protocol.operations import Operation

Done = Sequence[tuple[Operation, Sensed | None]]
"""The operations of a step so far, each with what it sensed."""


class Rehearse(NamedTuple):
    """Bring the colour model up to date, make the rehearsal and play it. Answer with its plan."""

    make: Callable[[Ledger], Rehearsal]
    """From a scratch ledger."""
    after_others: bool = False
    """That ledger is to be as the other actions in hand will leave it."""


class Reserve(NamedTuple):
    """Give the step what it needs to itself. Answer True if it had to wait for that."""

    step: int
    rehearsed: Rehearsed


class Defer(NamedTuple):
    """The step is refused for now. If it would pass once the other actions in hand are done, wait
    until one has got further, and answer True."""

    make: Callable[[Ledger], Rehearsal]


class Compute(NamedTuple):
    """Run pure work that may be slow, to its end even if the action is cut short meanwhile."""

    work: Callable[[], None]


class Start(NamedTuple):
    """Record that the action is running."""


class Perform(NamedTuple):
    """Judge the operation once more and carry it out. Answer with what it sensed, if anything."""

    step: int
    operation: Operation
    given: Circumstances
    """With its step's grant. Whoever drives the engine brings the time up to date."""
    ends_step: bool
    footprint: Footprint


class Weigh(NamedTuple):
    """Check a pump by weighing, as an action of the station's own."""

    step: int
    pump: str


class Observe(NamedTuple):
    """Answer with the observation that the last of these operations gives."""

    step: int
    kind: str
    done: Done
    well: str | None = None
    """Which one, of an operation that reads many."""


class Learn(NamedTuple):
    """Let a measurement teach the predictor, and move the drift charts."""

    observation: dict[str, Any]
    is_reference: bool


Need = Rehearse | Reserve | Defer | Compute | Start | Perform | Weigh | Observe | Learn | Event
"""An event is to be put on record."""
