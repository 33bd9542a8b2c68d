"""Work by hand: the wait for a person, and what their confirmation must say and means."""

import asyncio
from dataclasses import replace
from typing import Any

from drivers.base import Sensed
from edge.station.action_book import ActionBook, Confirmation, HandWork, OpenAction
from edge.station.waiting import until
from interlocks.ledger import Ledger
from interlocks.mechanisms.base import Mechanism
from protocol.events import Began, Ended
from protocol.model import InputError
from protocol.operations import ByHand, Outcome
from protocol.volume import microlitres, nanolitres

_CONFIRMATION_S = 1.0


async def wait_for_hand(book: ActionBook, action: OpenAction, hand_work: HandWork) -> None:
    action.hand_work, answer = hand_work, hand_work.answer
    book.progress(action, "waiting", hand_work.work.instruction)
    try:
        await until(action, answer.done, None)
    except asyncio.CancelledError:
        # A stop overtakes other requests. One that says what was poured must still count.
        earlier = set(due := book.confirmations_due)
        await until(action, lambda: answer.done() or not earlier & due, _CONFIRMATION_S)
        raise
    finally:
        action.hand_work = None
    book.progress(action, "running")


def confirm(hand_work: HandWork, said: Confirmation) -> None:
    """Raises InputError unless it gives just what the job asks for."""
    work, answer, details = hand_work
    if said.actual_ul and details:
        raise InputError("is not for this job, which has no liquid in it", "actual_ul")
    for key in ("actual_mg", "dissolved"):
        is_asked_for = details is not None and details["asks_for"] == key
        if is_asked_for != (getattr(said, key) is not None):
            problem = "is required" if is_asked_for else "is not asked for in this job"
            raise InputError(problem, key)
    if said.actual_ul and work.vessel is None:
        raise InputError("the step names no vessel", "actual_ul")
    if said.results.keys() != set(work.results):
        raise InputError(f"must have just these: {', '.join(work.results) or 'none'}", "results")
    answer.set_result(said)


def as_confirmed(
    hand_work: HandWork, began: Began, hand: Mechanism[Any], ledger: Ledger
) -> tuple[Ended, Sensed]:
    work, said, flows = hand_work.work, hand_work.answer.result(), began.flows
    if isinstance(work, ByHand) and said.actual_ul is not None:
        actual = tuple((name, nanolitres(ul)) for name, ul in said.actual_ul.items())
        flows = hand.flows(replace(work, additions_nl=actual), ledger)
    values = {
        "vessel": work.vessel,
        "added_ul": {flow.reagent: microlitres(flow.amount.high) for flow in flows},
        "results": said.results,
        "note": said.note,
        "by": said.by,
    }
    doses = hand.doses(work, replace(began, flows=flows), ledger, done=True)
    return Ended(began.id, Outcome.DONE, doses, flows), Sensed(values)
