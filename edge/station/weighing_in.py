"""Carries out a weighing: reads the balance, has a person or a doser add, and reads it again."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Any, NamedTuple

from drivers.base import Sensed
from drivers.errors import NotDone
from edge.devices.connections import Devices, describe_fault
from edge.engine.action import Ending, refusal
from edge.engine.weighing_account import Implausible, weighed
from edge.planning.rules_in_force import RulesInForce
from edge.station.action_book import ActionBook, Confirmation, HandWork, OpenAction
from edge.station.by_hand import wait_for_hand
from interlocks.decide import Decision, at_step
from interlocks.ledger import Ledger
from interlocks.permits import IssuedPermit, Permits
from protocol.events import Began, Ended, Warned
from protocol.layout import is_boat
from protocol.operations import ByHand, Operation, Outcome, SeeDissolved, Sense, WeighIn
from protocol.permit import PermitError
from protocol.records import Notice
from protocol.units import micrograms, milligrams, spoken_mass

_TRIES, _PAUSE_S = 3, 1.0


class Means(NamedTuple):
    ledger: Ledger
    rules: RulesInForce
    devices: Devices
    book: ActionBook
    permits: Permits
    drive: Callable[[Operation, IssuedPermit], Awaitable[Sensed | None]]


class _NoWeight(Exception):
    pass


class WeighingIn:
    """One operation, whose `Began` is on disk. However it ends, `ended` says how far it got."""

    def __init__(self, means: Means, action: OpenAction, began: Began, in_doubt: Ended) -> None:
        self._means, self._action, self._began, self._in_doubt = means, action, began, in_doubt
        self.ended = self._not_done = Ended(action.id, Outcome.NOT_DONE)

    async def carry_out(self, work: WeighIn | SeeDissolved) -> Sensed:
        """Raises Ending."""
        if isinstance(work, SeeDissolved):
            return await self._see_dissolved(work)
        if work.balance is None:
            return await self._take_figure(work)
        if is_boat(work.target):
            put = f"Put a clean, empty boat on {work.balance}'s pan, in place of any that is there."
            await self._ask(_job(work, "new_boat", put))
        try:
            before_g = await self._read(work.balance)
        except _NoWeight as error:
            raise Ending("failed", f"{work.balance} gave no weight: {error}.") from None
        said = await (self._dose(work) if work.device else self._add_by_hand(work))
        try:
            after_g = await self._read(work.balance)
            gain_ug = round((after_g - before_g) * 1e6)
            values = self._take(work, -gain_ug if is_boat(work.source or "") else gain_ug)
        except (_NoWeight, Implausible) as error:
            raise Ending("unknown", f"What went in could not be weighed: {error}.") from None
        return Sensed({**values, "readings_g": [before_g, after_g], **said})

    def _take(self, work: WeighIn, mass_ug: int) -> dict[str, Any]:
        means, step = self._means, self._began.step
        found = weighed(work, self._began, mass_ug, means.ledger, means.rules.layout)
        self.ended = Ended(self._action.id, Outcome.DONE, found.doses, found.flows)
        if found.miss and not (work.device or is_boat(work.target)):
            notice = Notice("weighing", found.miss, step, work.balance or "", "")
            means.book.note(Warned(self._action.id, notice))
        return found.values

    async def _ask(self, job: HandWork) -> Confirmation:
        await wait_for_hand(self._means.book, self._action, job)
        return job.answer.result()

    async def _add_by_hand(self, work: WeighIn) -> dict[str, Any]:
        self.ended = self._in_doubt
        if is_boat(work.source or ""):
            words = f"Tip the boat into {work.target}, and put it back on {work.balance}'s pan."
            return _said(await self._ask(_job(work, "tip_boat", words)))
        into = "the boat" if is_boat(work.target) else work.target
        words = f"Weigh {_what(work)} into {into} on {work.balance}. Do not tare or zero it."
        return _said(await self._ask(_job(work, "weigh_out", words)))

    async def _take_figure(self, work: WeighIn) -> Sensed:
        self.ended, values = self._in_doubt, {}
        words = f"Weigh out {_what(work)}, add it to {work.target}, and give what went in."
        job = _job(work, "weigh_out", words)
        try:
            await self._ask(job)
        finally:  # what a technician has confirmed stands, even if a stop follows at once
            if job.answer.done():
                values = self._take(work, micrograms(job.answer.result().actual_mg or 0))
        return Sensed({**values, **_said(job.answer.result())})

    async def _see_dissolved(self, work: SeeDissolved) -> Sensed:
        words = f"Say whether all that {work.target} holds has dissolved."
        details = {"do": "see_dissolved", "asks_for": "dissolved"}
        answer = await self._ask(_hand_work(f"{work.note} {words}", work.target, details))
        if not answer.dissolved:
            raise Ending("failed", f"{answer.by} says that {work.target} has undissolved solid.")
        self.ended = Ended(self._action.id, Outcome.DONE)
        return Sensed(
            {"vessel": work.target, "dissolved": True, "lasts": work.lasts, **_said(answer)}
        )

    def _decide(self, operation: Operation) -> Decision:
        means, action = self._means, self._action
        planner = means.rules.planner_for(action.request.run)
        given = means.devices.circumstances(action.approved)
        given.action = action.id
        planner.enter(action.request.steps[self._began.step], given)
        return planner.interlock.decide(operation, means.ledger, given, means.permits)

    async def _dose(self, work: WeighIn) -> dict[str, Any]:
        """It is judged once more, since a person may have taken any time over the boat."""
        permit, _, violations, _ = self._decide(work)
        if permit is None:
            raise refusal(self._action, at_step(violations, self._began.step))
        self.ended = self._in_doubt
        try:
            await self._means.drive(work, permit)
        except NotDone as error:
            self.ended = self._not_done
            raise Ending("failed", f"{work.device}: {error}") from None
        except Exception as error:  # whatever it was, something may have been sent
            detail = f"{work.device}: {describe_fault(error)}"
            stop = f"the outcome of an operation is unknown ({detail})"
            raise Ending(
                "unknown", detail, stop=None if isinstance(error, PermitError) else stop
            ) from None
        finally:
            permit.spend()
        return {}

    async def _read(self, balance: str) -> float:
        """In grams. A draught passes, and a reading changes nothing, so it is tried again."""
        for _ in range(_TRIES - 1):
            with suppress(_NoWeight):
                return await self._read_once(balance)
            await asyncio.sleep(_PAUSE_S)
        return await self._read_once(balance)

    async def _read_once(self, balance: str) -> float:
        sense = Sense(balance, "mass", self._means.rules.layout.balances[balance].vessel)
        async with self._means.devices.in_use[balance]:
            permit, _, violations, _ = self._decide(sense)
            if permit is None:
                raise _NoWeight(violations[0].message.removesuffix("."))
            try:
                sensed = await self._means.drive(sense, permit)
            except Exception as error:  # whatever it was, there is no weight
                raise _NoWeight(describe_fault(error)) from None
            finally:
                permit.spend()
        if sensed is None or sensed.faults:
            raise _NoWeight(sensed.faults[0] if sensed else "it did not answer")
        return float(sensed.values["mass_g"])


def _what(work: WeighIn) -> str:
    amount = f"{spoken_mass(work.mass_ug)} ± {spoken_mass(work.tolerance_ug)} of {work.reagent}"
    return f"{amount} from {work.source}" if work.source else amount


def _job(work: WeighIn, deed: str, words: str) -> HandWork:
    details = {
        "do": deed,
        "balance": work.balance,
        "reagent": work.reagent,
        "from": work.source,
        "mass_mg": milligrams(work.mass_ug),
        "tolerance_mg": milligrams(work.tolerance_ug),
        "asks_for": None if work.balance else "actual_mg",
    }
    return _hand_work(f"{work.note} {words}", work.target, details)


def _hand_work(words: str, vessel: str, details: dict[str, Any]) -> HandWork:
    answer: asyncio.Future[Confirmation] = asyncio.get_running_loop().create_future()
    return HandWork(ByHand(words.strip(), vessel), answer, details)


def _said(answer: Confirmation) -> dict[str, Any]:
    return {"by": answer.by, "note": answer.note}
