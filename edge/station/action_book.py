"""An open action, and the book of them."""

import asyncio
from bisect import insort
from collections import deque
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import count
from typing import Any, NamedTuple

from pydantic_core import to_json

from edge.engine.action import Action, as_sent
from edge.engine.verdicts import digest
from edge.journal.journal import Journal
from edge.journal.replay import new_record, update_record
from edge.planning.rehearsal import Plan, Request
from edge.planning.rules_in_force import RulesInForce
from edge.runs.accounts import with_liquids
from edge.runs.identities import with_identities
from edge.sharing.share import payer
from protocol.events import ActionEvent, Event, Progressed, Submitted
from protocol.operations import ForAPerson, Operation, Pause
from protocol.records import Record, Status, Violation, vessels_reached, warned_of

_TRACING_S = 2.0
_ALWAYS_KEPT_BYTES = 1024


class Signal:
    """Wakes all who are waiting when it is sent."""

    def __init__(self) -> None:
        self._event = asyncio.Event()

    def send(self) -> None:
        self._event.set()
        self._event.clear()

    async def wait(self) -> None:
        await self._event.wait()


@dataclass(frozen=True)
class Confirmation:
    by: str
    actual_ul: dict[str, float] | None
    results: dict[str, float]
    note: str | None
    actual_mg: float | None = None
    dissolved: bool | None = None


class HandWork(NamedTuple):
    work: ForAPerson
    answer: asyncio.Future[Confirmation]
    details: Mapping[str, Any] | None = None
    """For a part of a weighing: more for the state to show, with what it `asks_for`."""


@dataclass(eq=False)
class OpenAction(Action):
    size: int = 0
    """Of its submission, as stored."""
    place: int = 0
    """In the order of the queue."""
    expires_s: float | None = None
    """When its wait for an approval, or its approval, runs out."""
    hand_work: HandWork | None = None
    pause_ends_s: float | None = None
    step_began_s: float | None = None
    operation_began_s: float = 0.0
    is_aside: bool = False
    """It is in a hold, or has `overlap` and waits for a person, so that others may pass it."""
    task: asyncio.Task[None] | None = None
    """What is carrying it out, until a stop has interrupted that."""
    ended: asyncio.Future[None] = field(default_factory=asyncio.Future)
    """Many wait for it, so use `asyncio.wait`, which never cancels it."""
    watchers: asyncio.Lock = field(default_factory=asyncio.Lock)
    """Clients wait in line for its end, so that thousands do not all wake at once."""

    def still_to_do(self, now_s: float) -> list[Operation]:
        """`remaining`, without the part of a pause that has gone by."""
        operations = list(self.remaining)
        if operations and self.pause_ends_s is not None:
            operations[0] = Pause(max(0.0, self.pause_ends_s - now_s))
        return operations


class ActionBook:
    """Every change to an action goes through here, to the journal and then to its record."""

    def __init__(self, journal: Journal, rules: RulesInForce) -> None:
        self._journal, self._rules = journal, rules
        self.open: dict[str, OpenAction] = {}
        self.queue: deque[OpenAction] = deque()
        """Admitted and not yet started."""
        self.started: list[OpenAction] = []
        """In the order of their admission."""
        self.changed = Signal()
        """An action was queued or cancelled, has ended, or has let go of something."""
        self._places = count()
        self.confirmations_due: set[object] = set()
        """Requests to confirm work by hand that have arrived, and are not yet answered."""

    @property
    def running(self) -> OpenAction | None:
        """The oldest of those that have started."""
        return self.started[0] if self.started else None

    @property
    def parked(self) -> list[OpenAction]:
        """Waiting for an approval or a refill, and holding up nobody."""
        active = {*self.started, *self.queue}
        return [a for a in self.open.values() if a not in active and a.record.status == "waiting"]

    def add(
        self,
        action_id: str,
        request: Request,
        plan: Plan,
        status: Status,
        reasoning: str | None = None,
        detail: str | None = None,
    ) -> OpenAction:
        event = Submitted(
            action_id,
            status,
            as_sent(request),
            plan.vessels,
            request.client,
            request.role,
            self._rules.rules.hash,
            plan.violations,
            request.run,
            reasoning,
            detail,
            overlap=request.overlap,
        )
        row = self._journal.append(event := _affordable(event, request))
        action = OpenAction(request, new_record(event, row.time), plan, size=len(row.data))
        if action.is_open:
            action.adopt(plan)
            self.open[action_id] = action
        else:
            action.ended.set_result(None)
        return action

    def enqueue(self, action: OpenAction) -> None:
        action.place = next(self._places)
        self.queue.append(action)
        self.changed.send()

    def start(self, action: OpenAction) -> None:
        self.queue.remove(action)
        insort(self.started, action, key=lambda each: each.place)

    def note(self, event: Event) -> None:
        event = with_liquids(event, self._journal.ledger, self._rules.layout)
        event = with_identities(event, self._journal.ledger, self._rules.layout)
        row = self._journal.append(event)
        if isinstance(event, ActionEvent) and (action := self.open.get(event.id)):
            update_record(action.record, event, row.time)

    def progress(
        self,
        action: OpenAction,
        status: Status,
        detail: str | None = None,
        violations: list[Violation] | None = None,
    ) -> None:
        """An action ends exactly once: after that, this does nothing."""
        if not action.is_open:
            return
        steps_done, rules = action.record.steps_done, self._rules.rules.hash
        detail = detail or (warned_of(action.record) if status == "done" else None)
        vessels = vessels_reached(action.record, status)
        self.note(
            Progressed(action.id, status, steps_done, rules, detail, violations or [], vessels)
        )
        if not action.is_open:
            del self.open[action.id]
            if action in self.queue:
                self.queue.remove(action)
            action.remaining.clear()
            action.ended.set_result(None)
            self.changed.send()

    def interrupt(self) -> None:
        """Cut each action that has started short, once."""
        for action in self.started:
            task, action.task = action.task, None
            if task and task is not asyncio.current_task():
                task.cancel()

    def cancel(self, action: OpenAction, by: str) -> None:
        """One that is running ends before its next step."""
        action.cancelled_by = by
        self.changed.send()
        if action in self.queue or action in self.parked:
            self.progress(action, "cancelled", f"Cancelled by {by}.")

    async def record_of(self, action_id: str, *, is_urgent: bool = True) -> Record | None:
        if action := self.open.get(action_id):
            return action.record
        record = await self._journal.record_of(action_id, is_urgent=is_urgent)
        if record and self._journal.ledger.metrology.untraced:
            await self._traced()
            return await self._journal.record_of(action_id, is_urgent=is_urgent)
        return record

    async def _traced(self) -> None:
        """A drift has just been found, and its marks are still on their way to older actions."""
        with suppress(TimeoutError):
            async with asyncio.timeout(_TRACING_S):
                while self._journal.ledger.metrology.untraced:  # noqa: ASYNC110
                    await asyncio.sleep(0.02)


def _affordable(event: Submitted, request: Request) -> Submitted:
    """Past its token's share, a refusal keeps only what makes it final."""
    if event.status != "refused" or (share := payer.get()) is None:
        return event
    size = len(to_json((event.steps, event.reasoning)))
    if size <= _ALWAYS_KEPT_BYTES or share.fruitless_disk.spend_if_left(size):
        return event
    detail = "Its steps and reasoning were not kept: this token's refusals are past their share."
    return replace(
        event,
        steps=[],
        vessels=[],
        reasoning=None,
        detail=detail,
        steps_sha256=digest(request.steps),
    )
