"""Start-up after any kind of ending."""

from contextlib import suppress

from edge.engine.hindsight import breaches_in
from edge.journal.journal import Journal
from edge.planning.rehearsal import STATION
from edge.planning.rules_in_force import RulesInForce
from edge.planning.steps.registry import kind_of
from edge.station.action_book import ActionBook
from edge.version import VERSION
from interlocks.circumstances import Circumstances
from interlocks.decide import Interlock, at_step
from interlocks.ledger import Ledger
from interlocks.liquids.contents import EMPTY
from interlocks.mechanisms.continuous_pump import Runs
from protocol import events
from protocol.operations import Outcome, Sense
from protocol.records import Dose, InOutcomeZone, Record, Status, Violation, vessels_reached
from protocol.steps import STEPS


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
