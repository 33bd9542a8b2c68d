"""Keeps a technician's record from changing the bench under work that was admitted for it."""

from collections.abc import Iterator

from edge.errors import NotNow
from edge.station.action_book import ActionBook, OpenAction
from interlocks.ledger import Ledger
from protocol.events import VesselsSet
from protocol.layout import Layout
from protocol.operations import Sense

_REMEDY = "wait for it to end, or cancel it"


def require_vessels_free(
    event: VesselsSet, book: ActionBook, ledger: Ledger, layout: Layout
) -> None:
    for action in _admitted(book):
        for vessel in sorted(_vessels_of(action).intersection(event.vessels)):
            if not _is_harmless(action, vessel, event, book, ledger, layout):
                status = action.record.status
                raise NotNow(f"action '{action.id}' is {status} and uses {vessel}; {_REMEDY}")


def require_device_free(device: str, book: ActionBook) -> None:
    for action in _admitted(book):
        if any(operation.device == device for operation in action.remaining):
            status = action.record.status
            raise NotNow(f"action '{action.id}' is {status} and uses {device}; {_REMEDY}")


def require_no_work(book: ActionBook) -> None:
    """Any path may have been planned round what is to change."""
    for action in _admitted(book):
        raise NotNow(f"action '{action.id}' is {action.record.status}; {_REMEDY}")


def _admitted(book: ActionBook) -> Iterator[OpenAction]:
    """One that is parked is judged from the start when its wait is over."""
    parked = set(book.parked)
    return (action for action in book.open.values() if action not in parked)


def _vessels_of(action: OpenAction) -> set[str]:
    vessels = set(filter(None, action.record.vessels))
    for step in action.plan.steps:
        kept = (each for each in step.footprints if each.is_weighed or each.hold_s is not None)
        vessels.update(step.touched, *(each.vessels for each in kept))
    return vessels.union(*(op.vessels for op in action.remaining if isinstance(op, Sense)))


def _is_harmless(
    action: OpenAction,
    vessel: str,
    event: VesselsSet,
    book: ActionBook,
    ledger: Ledger,
    layout: Layout,
) -> bool:
    if action.hand_work and action.hand_work.details:
        return False  # anything done to the pan between two readings would pass for the solid
    if action.hand_work and action.hand_work.work.vessel == vessel:
        return True  # it has asked for this vessel to be handled
    place = layout.vessels.get(vessel)
    if action in book.queue:  # it is judged again at once, and nothing of it is lost
        return place is None or place.role != "sample"
    held, stated_nl = ledger.contents(vessel), sum(event.contents_nl.values())
    if place is None or not {*event.contents_nl, *event.solids} <= {place.holds, *held.parts}:
        return False
    if place.role == "source":
        stated_ug = sum(each.low_ug for each in event.solids.values())
        return stated_nl >= held.total.low and stated_ug >= sum(s.low for s in held.solids.values())
    return place.role == "waste" and stated_nl <= held.total.high
