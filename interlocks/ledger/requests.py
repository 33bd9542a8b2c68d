"""What clients have asked of the technician. No rule reads it."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, NamedTuple

from interlocks.ledger.part import Part
from protocol.events import Event, TechnicianDismissed, TechnicianRequested

if TYPE_CHECKING:
    from interlocks.ledger import Ledger


class Request(NamedTuple):
    asked: TechnicianRequested
    at_s: float


@dataclass
class Requests(Part):
    waiting: dict[int, Request] = field(default_factory=dict)
    """By number, oldest first."""
    count: int = 0

    def fold(self, event: Event, ledger: "Ledger", now_s: float) -> None:
        if isinstance(event, TechnicianRequested):
            self.waiting[event.request], self.count = Request(event, now_s), event.request
        elif isinstance(event, TechnicianDismissed):
            self.waiting.pop(event.request, None)
