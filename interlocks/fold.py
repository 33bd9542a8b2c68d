"""The one function that turns the journal's events into the ledger."""

from interlocks.continuity import Continuity
from interlocks.ledger import Deck, Governance, Ledger, Metrology, Vessels, Work
from interlocks.ledger.additions import Additions
from interlocks.ledger.part import Part
from interlocks.ledger.renaming import Renaming
from interlocks.ledger.requests import Requests
from interlocks.ledger.temperatures import Temperatures
from interlocks.mechanisms.registry import MECHANISM_PARTS, carry_out, leave_in_doubt
from interlocks.metrology.trails import Trails
from interlocks.prediction.lessons import Lessons
from protocol.events import Ended, Event, Renamed
from protocol.operations import Outcome

# Parts fold in this order. One that others read comes after them, so they see it unchanged.
PARTS: tuple[type[Part], ...] = (
    Lessons,
    Trails,
    Continuity,
    *MECHANISM_PARTS,
    Temperatures,
    Additions,
    Requests,
    Deck,
    Metrology,
    Vessels,
    Governance,
    Work,
)


def fold(ledger: Ledger, event: Event, now_s: float) -> None:
    """`now_s` is the station's own clock, which never runs backwards."""
    if isinstance(event, Ended) and (began := ledger.work.in_flight.get(event.id)):
        if event.outcome is Outcome.DONE:
            carry_out(ledger, began.operation, ledger.work.flows_ended(event), now_s, event.id)
        elif event.outcome is Outcome.UNKNOWN:
            leave_in_doubt(ledger, began, now_s, event.flows)
    elif isinstance(event, Renamed):
        ledger.rename(Renaming(event))
    for kind in PARTS:
        ledger.of(kind).fold(event, ledger, now_s)
