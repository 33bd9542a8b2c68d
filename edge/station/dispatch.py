"""The second barrier: one operation, judged again, journalled, and only then sent."""

import asyncio
from contextlib import nullcontext
from dataclasses import replace

from drivers.base import Sensed
from drivers.errors import NotDone
from edge import clock
from edge.devices.connections import Devices, describe_fault
from edge.engine.action import Ending, cancellation, refusal
from edge.engine.needs import Perform
from edge.engine.verdicts import journal_violation
from edge.journal.journal import Journal
from edge.journal.store import JournalError
from edge.planning.rules_in_force import RulesInForce
from edge.station.action_book import ActionBook, HandWork, OpenAction
from edge.station.by_hand import as_confirmed, wait_for_hand
from edge.station.heat_notes import note_what_leaves
from edge.station.holding import Holding
from edge.station.time_on import charged, noting_progress
from edge.station.waiting import GLANCE_S, sit_out
from edge.station.weighing_in import Means, WeighingIn
from interlocks.decide import Decision, at_step
from interlocks.footprint import Doing
from interlocks.permits import IssuedPermit, Permits
from protocol.events import Began, Ended
from protocol.operations import (
    Assess,
    AwaitReading,
    ForAPerson,
    Hold,
    Operation,
    Outcome,
    Pause,
    SeeDissolved,
    Sense,
    WeighIn,
)
from protocol.permit import PermitError
from protocol.readings import Reading
from protocol.records import Dose

# A cancel does not break off a step that only waits for its next reading.
_SETTLING_S = 2.0
_READING_KEYS = {"temperature": "celsius", "reading": "value"}


class Dispatch:
    def __init__(
        self,
        journal: Journal,
        rules: RulesInForce,
        devices: Devices,
        book: ActionBook,
        permits: Permits,
    ) -> None:
        self._journal, self._ledger, self._rules = journal, journal.ledger, rules
        self._devices, self._book, self._permits = devices, book, permits
        self._holding = Holding(journal, rules, devices, book)
        self._for_weighing = Means(self._ledger, rules, devices, book, permits, self._drive)
        self.circumstances = devices.circumstances

    async def perform(self, action: OpenAction, need: Perform) -> Sensed | None:
        """Raises Ending unless the operation is done and confirmed."""
        operation, asked_at, began_s = need.operation, None, clock.monotonic_s()
        is_a_wait = need.footprint.doing is Doing.WAITING
        lock = None if is_a_wait else self._devices.in_use.get(operation.device)
        while True:
            async with lock or nullcontext():
                given = replace(need.given, now_s=self._journal.now_s(), action=action.id)
                interlock = self._rules.planner_for(action.request.run).interlock
                if operation in interlock.mechanisms and interlock.mechanisms[
                    operation
                ].is_needless(operation, self._ledger):
                    action.remaining.popleft()
                    return None
                note_what_leaves(operation, self._journal, interlock, self._devices)
                decision = interlock.decide(operation, self._ledger, given, self._permits)
                if not decision.is_early:
                    return await self._carry_out(action, need, decision)
            if action.cancelled_by and clock.monotonic_s() - began_s > _SETTLING_S:
                raise cancellation(action)
            if asked_at != self._ledger.work.revision:  # another action may outdate the reading
                self._devices.read_now(interlock.book.sensors)
                asked_at = self._ledger.work.revision
            await asyncio.sleep(GLANCE_S)

    async def _carry_out(
        self, action: OpenAction, need: Perform, decision: Decision
    ) -> Sensed | None:
        operation, permit = need.operation, decision.permit
        if permit is None:
            raise refusal(action, at_step(decision.violations, need.step))
        try:
            if isinstance(operation, Hold):
                return await self._holding.keep(action, need.step, operation)
            if isinstance(operation, Pause | AwaitReading | Assess):
                await sit_out(action, operation, self._journal.now_s(), self._devices.sensors)
                return None
            last = len(action.remaining) == 1
            began = Began(action.id, need.step, operation, decision.flows, last, need.ends_step)
            return await self._send(action, began, permit)
        finally:
            permit.spend()
            if action.remaining:
                action.remaining.popleft()

    async def _send(self, action: OpenAction, began: Began, permit: IssuedPermit) -> Sensed | None:
        operation, ended = began.operation, Ended(action.id, Outcome.NOT_DONE)
        self._book.note(began)
        action.operation_began_s = self._journal.now_s()
        try:
            try:
                await self._journal.flush()
            except JournalError as error:
                found = at_step([journal_violation(str(error))], began.step)
                raise refusal(action, found) from None
            action.has_begun = True
            if not isinstance(operation, Sense):
                ended = Ended(action.id, Outcome.UNKNOWN, self._doses(began, done=False))
            if isinstance(operation, WeighIn | SeeDissolved):
                weighing = WeighingIn(self._for_weighing, action, began, ended)
                try:
                    return await weighing.carry_out(operation)
                finally:
                    ended = weighing.ended
            if isinstance(operation, ForAPerson):
                hand_work = HandWork(operation, asyncio.get_running_loop().create_future())
                try:
                    await wait_for_hand(self._book, action, hand_work)
                finally:  # what a technician has confirmed stands, even if a stop follows at once
                    if hand_work.answer.done():
                        hand = self._rules.interlock.mechanisms[operation]
                        ended, sensed = as_confirmed(hand_work, began, hand, self._ledger)
                return sensed
            try:
                with noting_progress(began, permit, self._rules.interlock, self._journal):
                    result = await self._drive(operation, permit)
            except NotDone as error:
                ended = Ended(action.id, Outcome.NOT_DONE)
                raise Ending("failed", _naming(operation.device, str(error))) from None
            except Exception as error:  # whatever it was, something may have been sent
                detail = _naming(operation.device, describe_fault(error))
                if isinstance(operation, Sense):
                    raise Ending("failed", detail) from None
                revoked = isinstance(error, PermitError)
                stop = None if revoked else f"the outcome of an operation is unknown ({detail})"
                raise Ending("unknown", detail, stop=stop) from None
            ended = Ended(action.id, Outcome.DONE, self._doses(began, done=True))
            return result
        finally:
            if ended.outcome is Outcome.UNKNOWN and (on := permit.time_on):
                ended = charged(
                    ended, began, on, self._rules.interlock, self._devices, self._ledger
                )
            # A measurement is done only once its observation is kept.
            is_whole = ended.outcome is Outcome.DONE and not isinstance(operation, Sense)
            self._book.note(replace(ended, steps_done=began.step + (began.ends_step and is_whole)))

    async def _drive(self, operation: Operation, permit: IssuedPermit) -> Sensed | None:
        driver = self._devices.drivers[operation.device]
        can = driver.capabilities
        if (
            not isinstance(operation, Sense)
            or operation.kind in can.senses
            or operation.reading in can.measurements
        ):
            try:
                return await driver.perform(permit)
            finally:
                self._devices.worked_until[operation.device] = clock.monotonic_s()
        # Asked for now: the latest poll may be from before the last command.
        readings = await driver.poll()
        reading = readings.get(operation.reading or operation.kind, Reading(None, "bad"))
        faults = (
            () if reading.quality == "good" else (f"quality: the reading is {reading.quality}",)
        )
        return Sensed({_READING_KEYS.get(operation.kind, operation.kind): reading.value}, faults)

    def _doses(self, began: Began, *, done: bool) -> tuple[Dose, ...]:
        mechanism = self._rules.interlock.mechanisms[began.operation]
        return mechanism.doses(began.operation, began, self._ledger, done=done)


def _naming(device: str, fault: str) -> str:
    return fault if fault.startswith(f"{device} ") else f"{device}: {fault}"
