"""The first barrier: decides what joins the queue, counting everything that is already in it."""

import asyncio
from collections import defaultdict
from collections.abc import Iterator
from functools import partial
from itertools import islice
from typing import Any

from edge import clock
from edge.devices.connections import Devices
from edge.engine.action import as_sent
from edge.engine.verdicts import (
    journal_violation,
    may_try_again,
    require_same_steps,
    suspension,
    verdict,
    vet,
)
from edge.errors import NotNow
from edge.journal.journal import Journal
from edge.journal.replay import new_record
from edge.planning.forecast import check_result, forecast_vessels
from edge.planning.rehearsal import Plan, Rehearsal, Request, standing_violations
from edge.planning.rules_in_force import RulesInForce
from edge.sharing.share import payer
from edge.sharing.slices import in_slices, off_the_loop
from edge.sharing.turns import turn
from edge.station.action_book import ActionBook, OpenAction
from edge.station.run_checks import count_check, require_a_check_left
from edge.station.run_entry import enter_run
from edge.station.schedule import Schedule
from interlocks.ledger import Ledger
from protocol.events import Approved, Submitted
from protocol.records import ByColourModel, Record, Violation

MAX_OPEN_ACTIONS = 256
MAX_QUEUED_OPERATIONS = 100_000
MAX_QUEUED_STEPS, MAX_QUEUED_BYTES = 20_000, 8 * 1024 * 1024
WAKING_S = 15.0
_GLANCE_S = 0.05
_LONG_CHECKS_AT_ONCE = 2
_PROJECTED_AT_ONCE, _VETTED_AT_ONCE = 50, 20


class Admission:
    def __init__(
        self, journal: Journal, rules: RulesInForce, devices: Devices, book: ActionBook
    ) -> None:
        self._journal, self._ledger = journal, journal.ledger
        self._rules = rules
        self._devices = devices
        self._book = book
        self.schedule = Schedule(journal.ledger, rules, book)
        self.lock = asyncio.Lock()
        """One decision at a time, and none while the rules change."""
        self.turns: defaultdict[str, asyncio.Lock] = defaultdict(asyncio.Lock)
        """Taken first, by client, so that a flood from one waits only behind itself."""
        self._long_checks = asyncio.Semaphore(_LONG_CHECKS_AT_ONCE)

    async def check(self, request: Request) -> dict[str, Any]:
        await self._vet(request)
        async with self.turns[request.client]:
            await self._wait_for_devices(request)
            return await self._check(request)

    async def _check(self, request: Request) -> dict[str, Any]:
        await self._rules.learn()
        async with self.lock:
            request, barred = await enter_run(request, self._journal, self._rules)
            require_a_check_left(request, self._ledger)
            ledger = await self.after_queue()
        rehearsal = await self._rehearse(request, ledger, if_long=self._long_checks)
        plan, interlock = rehearsal.plan, self._rules.interlock
        plan.violations[:0] = barred or self._in_the_way(request)
        count_check(request, plan, interlock.layout, self._journal)
        vessels: dict[str, Any] = {}
        starts_s = [0.0]

        def forecasts() -> Iterator[None]:
            for name, forecast in forecast_vessels(plan, interlock, rehearsal.ledger):
                vessels[name] = forecast
                yield
            for starts_s[0] in self.schedule.quote(request, plan, self._journal.now_s()):
                yield

        await in_slices(forecasts())
        return check_result(plan, vessels, self._rules.rules.hash, starts_s[0])

    async def submit(self, action_id: str, request: Request, reasoning: str | None) -> Record:
        await self._vet(request)
        async with self.turns[request.client]:
            await self._wait_for_devices(request)
            return await self._submit(action_id, request, reasoning)

    async def _submit(self, action_id: str, request: Request, reasoning: str | None) -> Record:
        async with self.lock:
            journal = self._journal
            if await journal.may_have(action_id) and (
                known := await self._book.record_of(action_id)
            ):
                await off_the_loop(partial(require_same_steps, known, request))
                if not may_try_again(known, request, self._ledger):
                    return known
            if share := payer.get():
                share.require_disk()
            if journal.failure or journal.is_backlogged:
                return self._unrecorded(action_id, request, journal.failure or "the disk is slow")
            request, barred = await enter_run(request, self._journal, self._rules)
            plan = Plan(violations=barred or self._in_the_way(request) or self._crowding())
            if not plan.violations:
                plan = (await self._rehearse(request, await self.after_queue())).plan
            status, detail = verdict(request, plan)
            action = self._book.add(action_id, request, plan, status, reasoning, detail)
            self._place(action)
            return action.record

    async def _wait_for_devices(self, request: Request) -> None:
        """Those that a reset has just powered may take a while to answer. A stop ends the wait."""
        devices, planner = self._devices, self._rules.planner
        if clock.monotonic_s() < (due_s := devices.reset_at + WAKING_S):
            awaited = {
                device
                for step in request.steps
                for device in planner[step].awaited_devices(step, self._ledger)
            }
            while (  # noqa: ASYNC110
                awaited & devices.offline.keys()
                and self._ledger.stop is None
                and clock.monotonic_s() < due_s
            ):
                await asyncio.sleep(_GLANCE_S)

    async def _vet(self, request: Request) -> None:
        vetting = partial(vet, request, self._rules.layout)
        if len(request.steps) > _VETTED_AT_ONCE:
            await off_the_loop(vetting)
        else:
            vetting()

    async def approve(self, action_id: str, by: str, reason: str) -> None:
        async with self.lock:
            action = self.awaiting_approval(action_id)
            needed = action.plan.approvals_needed
            action.approved |= set(needed)
            action.expires_s = self._expiry(action, needed)
            self._book.note(Approved(action_id, "waiting", needed, reason, by))
            await self._readmit(action)

    def awaiting_approval(self, action_id: str) -> OpenAction:
        action = self._book.open.get(action_id)
        if action is None or action not in self._book.parked or not action.plan.approvals_needed:
            raise NotNow(f"action '{action_id}' is not waiting for an approval")
        return action

    async def rejudge_queue(self) -> None:
        """After the rules or a vessel have changed. The caller holds the lock."""
        actions = [*self._book.queue, *self._book.parked]
        ledger = await self.after_queue(queued=False)
        for action in actions:
            await asyncio.sleep(0)  # a short rehearsal never yields, and there may be hundreds
            rehearsal = await self._rejudge(action, ledger.copy())
            if action in self._book.started or action.record.status == "done":
                ledger = rehearsal.ledger  # it started meanwhile, and the rest may rely on it
            elif not action.is_open:
                continue
            elif action in self._book.queue and not rehearsal.plan.violations:
                action.adopt(rehearsal.plan)
                ledger = rehearsal.ledger
            elif rehearsal.plan.violations != action.plan.violations:
                self.divert(action, rehearsal.plan)
                ledger = rehearsal.ledger if action in self._book.queue else ledger

    async def _rejudge(self, action: OpenAction, ledger: Ledger) -> Rehearsal:
        return await self._rehearse(action.request, ledger, action)

    def divert(self, action: OpenAction, plan: Plan) -> None:
        """Give an action that has not started the verdict of a new rehearsal."""
        if action in self._book.queue:
            self._book.queue.remove(action)
        status, detail = verdict(action.request, plan)
        action.adopt(plan)
        self._book.progress(action, status, detail, plan.violations)
        self._place(action)

    def expire_approvals(self, now_s: float) -> None:
        for action in [*self._book.queue, *self._book.parked]:
            if action.expires_s is not None and now_s > action.expires_s:
                rule = (action.plan.approvals_needed or sorted(action.approved))[0]
                message = "The approval, or the wait for it, ran out before the action started."
                violation = Violation(rule, "approval", message, "Submit it again with a new id.")
                self._book.progress(action, "refused", violations=[violation])

    def _in_the_way(self, request: Request) -> list[Violation]:
        """Or the head would move later, and from wherever the other's work had left it."""
        ahead = (each for each in (*self._book.started, *self._book.queue) if each.is_open)
        other = next((each for each in ahead if each.request.client != request.client), None)
        if other is None:
            return []
        for index, step in enumerate(request.steps):
            if self._rules.planner[step].steers:
                message = f"{other.request.client} is at work, and a {step.do} cannot wait."
                remedy = "Wait until nothing is running or queued, or cancel that work."
                return [Violation("station:busy", "queue", message, remedy, step=index)]
        return []

    def _crowding(self) -> list[Violation]:
        actions = self._book.open.values()
        operations = sum(len(action.remaining) for action in actions)
        steps, size = sum(len(a.request.steps) for a in actions), sum(a.size for a in actions)
        if (
            len(actions) < MAX_OPEN_ACTIONS
            and operations < MAX_QUEUED_OPERATIONS
            and steps < MAX_QUEUED_STEPS
            and size < MAX_QUEUED_BYTES
        ):
            return []
        message = (
            f"The queue is full: {len(actions)} actions with {steps} steps, {operations} "
            f"operations and {size} bytes."
        )
        remedy = "Wait for some to end, then submit with a new id."
        return [
            Violation("station:queue", "queue", message, remedy, len(actions), MAX_OPEN_ACTIONS)
        ]

    async def after_queue(self, *, queued: bool = True) -> Ledger:
        """The ledger as it will be when everything admitted so far is done."""
        return await self.after([*self._book.started, *(self._book.queue if queued else ())])

    async def after(self, actions: list[OpenAction]) -> Ledger:
        ledger, now_s = self._ledger.copy(), self._journal.now_s()
        # One that is in the middle of a step may have liquid in a syringe that others will use.
        ahead = sorted(actions, key=lambda each: each.is_aside or each.step_began_s is None)
        work = [(iter(action.still_to_do(now_s)), action.request.run) for action in ahead]
        interlock = self._rules.interlock

        def project() -> Iterator[None]:
            for operations, run in work:
                while some := list(islice(operations, _PROJECTED_AT_ONCE)):
                    interlock.project(some, ledger, now_s, run)
                    yield

        if work:
            await in_slices(project())
        return ledger

    async def _rehearse(
        self,
        request: Request,
        ledger: Ledger,
        action: OpenAction | None = None,
        if_long: asyncio.Semaphore | None = None,
    ) -> Rehearsal:
        has_learnt = self._rules.has_learnt
        promised = (v for other in self._book.open.values() for v in other.record.vessels if v)
        given = self._devices.circumstances(action.approved if action else frozenset())
        given.is_throwaway = action is None  # a queued one's ledger goes on to the next
        rehearsal = Rehearsal(
            self._rules.planner_for(request.run),
            request,
            ledger if has_learnt else ledger.copy(),
            given,
            vessels=action.record.vessels if action else (),
            taken=frozenset(promised),
        )
        first, *rest = request.steps
        if not rest and self._rules.planner[first].is_one_operation:
            await turn()
            rehearsal.play()
        else:
            await in_slices(rehearsal, if_long)
        # A refusal is final, so it waits for the new colour fit. An admitted step is judged again.
        if not has_learnt and any(
            isinstance(each, ByColourModel) for each in rehearsal.plan.violations
        ):
            await self._rules.learn()
            return await self._rehearse(request, ledger, action, if_long)
        # A stop may have come while it was being played.
        rehearsal.plan.add(standing_violations(request, self._ledger), 0)
        return rehearsal

    async def _readmit(self, action: OpenAction) -> None:
        plan = (await self._rejudge(action, await self.after_queue())).plan
        if action.is_open:
            self.divert(action, plan)

    def _place(self, action: OpenAction) -> None:
        status, needed = action.record.status, action.plan.approvals_needed
        if not (needed or action.approved):
            action.expires_s = None
        if status == "queued":
            self._book.enqueue(action)
        elif status == "waiting" and needed:
            action.expires_s = action.expires_s or self._expiry(action, needed)
        elif status == "refused" and action.request.role == "coordinator":
            self._consider_lockout(action.request)

    def _expiry(self, action: OpenAction, rules: list[str]) -> float:
        book = self._rules.planner_for(action.request.run).interlock.book
        lasts_s = min(
            (each.approval_lasts_s or 0 for each in book.checks if each.name in rules), default=0
        )
        return self._journal.now_s() + lasts_s

    def _consider_lockout(self, request: Request) -> None:
        interlock = self._rules.planner_for(request.run).interlock
        if suspended := suspension(request.client, interlock, self._ledger, self._journal.now_s()):
            self._journal.append(suspended)

    def _unrecorded(self, action_id: str, request: Request, failure: str) -> Record:
        """Not final, since it cannot be written down."""
        rules, violations = self._rules.rules.hash, [journal_violation(failure)]
        event = Submitted(
            action_id,
            "refused",
            as_sent(request),
            [],
            request.client,
            request.role,
            rules,
            violations,
        )
        return new_record(event, clock.wall_s())
