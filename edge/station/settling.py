"""Settles what was left in doubt, by a device's read-back or a technician's word."""

import asyncio
from collections.abc import Collection
from contextlib import suppress
from dataclasses import replace
from typing import Literal, NamedTuple

from drivers.base import Driver
from edge.errors import NotNow
from edge.journal.journal import Journal
from edge.planning.rehearsal import STATION
from interlocks.ledger.work import Doubt
from interlocks.mechanisms.continuous_pump import Runs
from protocol import events
from protocol.layout import pump_of
from protocol.model import InputError
from protocol.operations import Outcome, Push, Run
from protocol.records import Record, Status
from protocol.units import micrograms
from protocol.volume import microlitres, nanolitres

_READ_BACK_S = 5


class Seen(NamedTuple):
    """What a technician says became of an operation. Only one is given."""

    outcome: Literal["done", "not_done"] | None
    delivered_ul: float | None
    delivered_mg: float | None


async def read_back(journal: Journal, driver: Driver) -> None:
    """Ask a pump that has just been found what became of its last dose. Once it has been sent
    anything else, its plunger says nothing about that."""
    work = journal.ledger.work
    doubt = work.doubts.get(work.last_used_by.get(driver.name, ""))
    if (
        doubt is None
        or not isinstance(push := doubt.began.operation, Push)
        or push.device != driver.name
    ):
        return
    with suppress(Exception):  # what it cannot say, a technician settles
        async with asyncio.timeout(_READ_BACK_S):
            outcome = await driver.settle(push)
        if outcome is not Outcome.UNKNOWN and doubt.began.id not in work.open_actions:
            fraction = 1.0 if outcome is Outcome.DONE else 0.0
            reason = f"{driver.name} reads back {outcome}"
            journal.append(_settled(doubt, fraction, reason, STATION))


def require_at_rest(vessels: Collection[str], journal: Journal) -> None:
    """What a technician sees is soon out of date if a pump is still running."""
    for pump, ends in journal.ledger.of(Runs).may_be_running(journal.now_s()).items():
        if ends.intersection(vessels) or pump in map(pump_of, vessels):
            raise NotNow(f"{pump} has not confirmed its stop, and may be running; reconnect it")


def reconcile(journal: Journal, record: Record, seen: Seen, reason: str, by: str) -> None:
    doubt, is_unknown = journal.ledger.work.doubts.get(record.id), record.status == "unknown"
    if is_unknown and doubt and doubt.mass_mg is not None:
        mass_mg = 0.0 if seen.outcome == "not_done" else seen.delivered_mg
        _settle_weighing(journal, doubt, mass_mg, reason, by)
        return
    if is_unknown and seen.delivered_mg is not None:
        raise InputError("is only for a weighing that is in doubt", "delivered_mg")
    fraction = _fraction(doubt, seen)
    if not is_unknown:
        raise NotNow(f"action '{record.id}' is {record.status}, not unknown")
    if doubt:
        require_at_rest(doubt.widened, journal)
        journal.append(replace(_settled(doubt, fraction, reason, by), vessels_only=True))
        return
    # The daemon ended between two operations, so the journal knows how far the action got.
    is_whole = record.steps_done == len(record.steps) and not record.violations
    status: Status = "done" if is_whole else "failed"
    delivered_ul = fraction * sum(d.requested_ul for d in record.doses if d.delivered_ul is None)
    journal.append(
        events.Settled(record.id, status, fraction, reason, by, record.steps_done, delivered_ul)
    )


def _fraction(doubt: Doubt | None, seen: Seen) -> float:
    is_done = seen.outcome == "done"
    if doubt and isinstance(run := doubt.began.operation, Run):
        return _fraction_of_run(doubt, run, is_done, seen.delivered_ul)
    if seen.delivered_ul is None:
        return float(is_done)
    most_ul = microlitres(doubt.delivered_nl(1)) if doubt else 0
    if seen.delivered_ul > most_ul:
        raise InputError(f"must be at most {most_ul:g}, all that was in doubt", "delivered_ul")
    return doubt.fraction_for(nanolitres(seen.delivered_ul)) if doubt else 0.0


def _fraction_of_run(doubt: Doubt, run: Run, is_done: bool, delivered_ul: float | None) -> float:
    told_nl = run.volume_nl * is_done if delivered_ul is None else nanolitres(delivered_ul)
    least_nl, most_nl = doubt.delivered_nl(0), doubt.delivered_nl(1)
    if not least_nl <= told_nl <= most_nl:
        raise InputError(
            f"must be from {microlitres(least_nl):.9g} to {microlitres(most_nl):.9g}, by the time "
            f"that {run.device} was on. If the vessel holds otherwise, record that: `vessel.set`",
            "delivered_ul",
        )
    return doubt.fraction_for(told_nl)


def _settle_weighing(
    journal: Journal, doubt: Doubt, mass_mg: float | None, reason: str, by: str
) -> None:
    """Its step is done only if the technician's figure is within what was admitted."""
    began, most_mg = doubt.began, doubt.mass_mg or 0
    if mass_mg is None:
        raise InputError("is required for a solid, unless none went in", "delivered_mg")
    if mass_mg > most_mg:
        raise InputError(f"must be at most {most_mg:g}, all that was in doubt", "delivered_mg")
    admitted = began.flows[0].weight
    assert admitted
    is_done = mass_mg > 0 and admitted.low_ug <= micrograms(mass_mg) <= admitted.high_ug
    status: Status = "done" if began.last and is_done else "failed"
    steps_done = began.step + (began.ends_step and is_done)
    journal.append(
        events.Settled(
            began.id, status, float(is_done), reason, by, steps_done, delivered_mg=mass_mg
        )
    )


def _settled(doubt: Doubt, fraction: float, reason: str, by: str) -> events.Settled:
    began = doubt.began
    is_whole = fraction == 1
    if isinstance(run := began.operation, Run):  # all that it had time for may be more, or less
        is_whole = round(doubt.delivered_nl(fraction)) == run.volume_nl
    status: Status = "done" if began.last and is_whole else "failed"
    steps_done = began.step + ((began.ends_step or began.last) and is_whole)
    delivered_ul = microlitres(round(doubt.delivered_nl(fraction)))
    return events.Settled(began.id, status, fraction, reason, by, steps_done, delivered_ul)
