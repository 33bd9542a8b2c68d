"""Starts actions as the schedule allows, and meets the engine's needs on the real bench."""

import asyncio
from dataclasses import replace
from functools import partial
from secrets import token_hex

import structlog

from edge.engine.action import Ending, refusal
from edge.engine.engine import Driving, Engine
from edge.engine.needs import (
    Compute,
    Defer,
    Learn,
    Need,
    Observe,
    Perform,
    Rehearse,
    Reserve,
    Start,
    Weigh,
)
from edge.planning.rehearsal import STATION, Plan, Rehearsal, check_weighing
from edge.planning.rules_in_force import RulesInForce
from edge.sharing.slices import in_slices, to_the_end
from edge.station.action_book import ActionBook, OpenAction
from edge.station.admission import Admission
from edge.station.dispatch import Dispatch
from edge.station.observing import Observing
from edge.station.step_turns import StepTurns
from edge.station.stops import Stops
from interlocks.decide import Rehearsed, at_step
from interlocks.ledger import Ledger

log = structlog.get_logger()


class Executor:
    def __init__(
        self,
        ledger: Ledger,
        rules: RulesInForce,
        book: ActionBook,
        admission: Admission,
        dispatch: Dispatch,
        observing: Observing,
        stops: Stops,
        turns: StepTurns,
    ) -> None:
        self._ledger, self._rules, self._book = ledger, rules, book
        self._admission, self._stops = admission, stops
        self._dispatch, self._observing = dispatch, observing
        self._schedule, self._turns = admission.schedule, turns

    async def run(self) -> None:
        async with asyncio.TaskGroup() as group:
            while True:
                while action := self._schedule.next_to_start():
                    self._book.start(action)
                    self._turns.join(action)
                    action.task = group.create_task(self._see_through(action))
                    action.task.add_done_callback(partial(self._never_began, action))
                await self._book.changed.wait()

    def _never_began(self, action: OpenAction, task: asyncio.Task[None]) -> None:
        if task.cancelled() and self._leave(action):
            self._book.progress(action, "cancelled", self._stopped().detail)

    def _leave(self, action: OpenAction) -> bool:
        if is_started := action in self._book.started:
            self._book.started.remove(action)
            self._turns.leave(action)
        return is_started

    def _stopped(self) -> Ending:
        stop = self._ledger.stop
        return Ending("cancelled", f"The station was stopped{f': {stop.cause}' if stop else '.'}")

    async def _see_through(self, action: OpenAction) -> None:
        try:
            ending = await self._drive(action)
        except Exception as error:  # fail closed, and keep serving
            log.exception("the engine failed", action=action.id)
            is_in_doubt = action.id in self._ledger.work.doubts
            detail = f"Internal error: {error!r}"
            ending = Ending(
                "unknown" if is_in_doubt else "failed", detail, stop="an internal error"
            )
        self._leave(action)
        if ending is None:
            self._admission.divert(action, action.plan)
            return
        if ending.stop:
            self._stops.stop(ending.stop, STATION)
        self._book.progress(action, ending.status, ending.detail, ending.violations)

    async def _drive(self, action: OpenAction) -> Ending | None:
        driving = Driving(Engine(action, self._rules, self._ledger, self._dispatch.circumstances))
        while driving.need is not None:
            try:
                answer = await self._meet(action, driving.need)
            except Ending as ending:
                answer = ending
            except asyncio.CancelledError:
                answer = self._stopped()
            driving.answer(answer)
        return driving.ending

    async def _meet(self, action: OpenAction, need: Need) -> object:
        match need:
            case Perform():
                with self._turns.performing(action, need):
                    return await self._dispatch.perform(action, need)
            case Reserve() if action in self._book.started:
                return await self._turns.reserve(action, need.step, need.rehearsed)
            case Rehearse():
                return await self._rehearse(action, need)
            case Defer() if action in self._book.started:
                return await self._defer(action, need)
            case Reserve() | Defer():  # a check-weighing, in the turn of the step that needs it
                return False
            case Compute():
                await to_the_end(need.work)
            case Observe():
                return await self._observing.observe(need, action.request.client)
            case Learn():
                await self._observing.learn_from(need.observation, reference=need.is_reference)
            case Weigh():
                await self._weigh(action, need)
            case Start():
                action.expires_s = None
                self._book.progress(action, "running")
            case _:
                self._book.note(need)
        return None

    async def _rehearse(self, action: OpenAction, need: Rehearse) -> Plan:
        await self._rules.learn()
        is_beside = need.after_others and action in self._book.started
        ledger = await self._admission.after(self._schedule.ahead_of(action) if is_beside else [])
        await in_slices(rehearsal := need.make(ledger))
        return rehearsal.plan

    async def _defer(self, action: OpenAction, need: Defer) -> bool:
        """It was admitted for the bench as the others will leave it, not as they have it now."""
        would_pass = False
        if self._schedule.ahead_of(action):
            plan = await self._rehearse(action, Rehearse(need.make, after_others=True))
            would_pass = not plan.violations
        return self._turns.has_moved_on(action) or (would_pass and await self._turns.defer(action))

    async def _weigh(self, parent: OpenAction, need: Weigh) -> None:
        """A check-weighing is an action of the station's own, with a record of its own."""
        ledger, pump, request = self._ledger, need.pump, check_weighing(need.pump)

        def rehearse() -> Plan:
            given = self._dispatch.circumstances(parent.approved)
            return Rehearsal(self._rules.planner, request, ledger.copy(), given).play()

        plan = rehearse()
        if await self._turns.reserve(parent, need.step, next(iter(plan.steps), Rehearsed())):
            plan = rehearse()
        if plan.violations:
            due = f"A check-weighing of {pump} is due, and cannot be made. "
            found = [replace(each, message=due + each.message) for each in plan.violations]
            raise refusal(parent, at_step(found, need.step))
        check = self._book.add(f"check-{token_hex(8)}", request, plan, "queued", parent.id)
        check.approved, parent.has_begun = parent.approved, True
        await self._see_through(check)
        if ledger.stop:
            raise self._stopped()
        if check.record.status != "done" and not ledger.metrology.calibrations[pump].problem:
            self._book.progress(check, "cancelled", "It could no longer be made.")
            raise Ending("failed", f"The check-weighing of {pump} failed: {check.record.detail}")
