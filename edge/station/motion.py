"""What is on the move, as the state gives it. No device reports where it is in mid-move."""

from typing import Any

from edge.station.action_book import ActionBook
from interlocks.decide import Interlock
from interlocks.ledger import Ledger
from interlocks.mechanisms.gantry import Head
from protocol.operations import Carry, CarryByHand, Home, Travel


def describe_motion(
    book: ActionBook, interlock: Interlock, ledger: Ledger, now_s: float
) -> dict[str, Any]:
    head, carried = None, []
    for action in book.started:
        if (began := ledger.work.in_flight.get(action.id)) is None:
            continue
        operation = began.operation
        if isinstance(operation, Travel | Home | Carry):
            duration_s = interlock.mechanisms[operation].duration_s(operation, ledger)
            head = {
                "from_mm": None if isinstance(operation, Home) else ledger.of(Head).position_mm,
                "to_mm": operation.end_mm,
                "elapsed_s": now_s - action.operation_began_s,
                "duration_s": duration_s or None,
            }
        if isinstance(operation, Carry | CarryByHand):
            ends = {"from": operation.source, "to": operation.target}
            by_hand = isinstance(operation, CarryByHand)
            carried.append({"labware": operation.labware, **ends, "by_hand": by_hand})
    return {"head_move": head, "carried": carried}
