"""Start-up after any kind of ending, and the settling of what was left in doubt."""

import asyncio
from collections.abc import Collection
from contextlib import suppress

from drivers.base import Driver
from edge.engine.hindsight import breaches_in
from edge.errors import NotNow
from edge.journal.journal import Journal
from edge.planning.rehearsal import STATION
from edge.planning.rules_in_force import RulesInForce
from edge.planning.steps.registry import kind_of
from edge.station.action_book import ActionBook
from edge.version import VERSION
from interlocks.circumstances import Circumstances
from interlocks.decide import Interlock, at_step
from interlocks.ledger import Ledger
from interlocks.ledger.work import Doubt
from interlocks.liquids.contents import EMPTY
from interlocks.mechanisms.continuous_pump import Runs
from protocol import events
from protocol.layout import pump_of
from protocol.model import InputError
from protocol.operations import Outcome, Push, Run, Sense
from protocol.records import Dose, InOutcomeZone, Record, Status, Violation, vessels_reached
from protocol.steps import STEPS
from protocol.units import micrograms
from protocol.volume import microlitres, nanolitres

_READ_BACK_S = 5


async def recover(journal: Journal, rules: RulesInForce, book: ActionBook) -> None:
    """Comes up stopped, marks what was in flight unknown, and resumes nothing."""
    ledger, interlock = journal.ledger, rules.interlock
    first_start = ledger.governance.rules_hash is None
    journal.append(events.Started(VERSION, journal.clock_behind, heating=interlock.layout.heating))
    if ledger.stop is None:
        cause = "the daemon ended without shutting down: a crash, a kill or a power cut"
        journal.append(
            events.Stopped("it has not been commissioned" if first_start else cause, STATION)
        )
    in_flight = dict(ledger.work.in_flight)
    for cut_off in in_flight.values():
        book.note(_ending_of(cut_off, interlock, ledger))
    for action_id in list(ledger.work.open_actions):
        record, began = await journal.record_of(action_id), in_flight.get(action_id)
        assert record
        started = record.status == "running" or began is not None
        status: Status = "unknown" if started else "cancelled"
        step = began.step if began else max((dose.step for dose in record.doses), default=0)
        its_own = rules.planner_for(record.run).interlock
        breaches = _half_made(record, step, its_own, journal) if started else []
        if breaches:
            journal.append(events.Breached(action_id, breaches))
        detail = f"The daemon restarted while it was {record.status}."
        # A journal from 1.0 counts no steps until the action ends.
        record.steps_done = max(record.steps_done, step)
        vessels = vessels_reached(record, status)
        journal.append(
            events.Progressed(
                action_id, status, record.steps_done, record.rules, detail, breaches, vessels
            )
        )


def _ending_of(began: events.Began, interlock: Interlock, ledger: Ledger) -> events.Ended:
    operation = began.operation
    if isinstance(operation, Sense):
        return events.Ended(began.id, Outcome.NOT_DONE)
    doses: tuple[Dose, ...] = ()
    with suppress(KeyError):  # station.toml no longer has the device
        doses = interlock.mechanisms[operation].doses(operation, began, ledger, done=False)
    return events.Ended(began.id, Outcome.UNKNOWN, doses, ledger.of(Runs).so_far.get(began.id))


def _half_made(
    record: Record, step: int, interlock: Interlock, journal: Journal
) -> list[Violation]:
    if (vessel := record.vessels[step] if step < len(record.vessels) else None) is None:
        return []
    (sent,) = STEPS.validate_python([record.steps[step]])
    if not kind_of(sent).fills(sent):
        return []
    before, given = journal.ledger.copy(), Circumstances(journal.now_s())
    filled = [vessel, *(dose.vessel for dose in record.doses if dose.step == step)]
    before.vessels.contents |= dict.fromkeys(filled, EMPTY)
    found = breaches_in(filled, interlock, before, journal.ledger, given)
    return at_step([each for each in found if isinstance(each, InOutcomeZone)], step)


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
            _settle(journal, doubt, fraction, f"{driver.name} reads back {outcome}", STATION)


def require_at_rest(vessels: Collection[str], journal: Journal) -> None:
    """What a technician sees is soon out of date if a pump is still running."""
    for pump, ends in journal.ledger.of(Runs).may_be_running(journal.now_s()).items():
        if ends.intersection(vessels) or pump in map(pump_of, vessels):
            raise NotNow(f"{pump} has not confirmed its stop, and may be running; reconnect it")


def reconcile(journal: Journal, record: Record, fraction: float, reason: str, by: str) -> None:
    if record.status != "unknown":
        raise NotNow(f"action '{record.id}' is {record.status}, not unknown")
    if doubt := journal.ledger.work.doubts.get(record.id):
        require_at_rest(doubt.widened, journal)
        _settle(journal, doubt, fraction, reason, by)
        return
    # The daemon ended between two operations, so the journal knows how far the action got.
    is_whole = record.steps_done == len(record.steps) and not record.violations
    status: Status = "done" if is_whole else "failed"
    delivered_ul = fraction * sum(d.requested_ul for d in record.doses if d.delivered_ul is None)
    journal.append(
        events.Settled(record.id, status, fraction, reason, by, record.steps_done, delivered_ul)
    )


def fraction_of_run(doubt: Doubt, run: Run, is_done: bool, delivered_ul: float | None) -> float:
    told_nl = run.volume_nl * is_done if delivered_ul is None else nanolitres(delivered_ul)
    least_nl, most_nl = doubt.delivered_nl(0), doubt.delivered_nl(1)
    if not least_nl <= told_nl <= most_nl:
        raise InputError(
            f"must be from {microlitres(least_nl):.9g} to {microlitres(most_nl):.9g}, by the time "
            f"that {run.device} was on. If the vessel holds otherwise, record that: `vessel.set`",
            "delivered_ul",
        )
    return doubt.fraction_for(told_nl)


def settle_weighing(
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


def _settle(journal: Journal, doubt: Doubt, fraction: float, reason: str, by: str) -> None:
    began = doubt.began
    is_whole = fraction == 1
    if isinstance(run := began.operation, Run):  # all that it had time for may be more, or less
        is_whole = round(doubt.delivered_nl(fraction)) == run.volume_nl
    status: Status = "done" if began.last and is_whole else "failed"
    steps_done = began.step + ((began.ends_step or began.last) and is_whole)
    delivered_ul = microlitres(round(doubt.delivered_nl(fraction)))
    journal.append(events.Settled(began.id, status, fraction, reason, by, steps_done, delivered_ul))
