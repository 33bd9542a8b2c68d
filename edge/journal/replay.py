"""Rebuilds the ledger, and actions' records, from the journal's rows."""

from collections.abc import Iterable
from contextlib import closing, suppress
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

from pydantic import ValidationError

from edge.journal import snapshots
from edge.journal.camera_marks import CameraMarks
from edge.journal.measured_colours import MeasuredColours
from edge.journal.store import JournalError, Row, Store
from interlocks.fold import fold
from interlocks.ledger import Ledger
from protocol import events
from protocol.events import Event, event_codec
from protocol.records import OPEN_STATUSES, Dose, Identity, Record, Vouch, vessels_reached


def timestamp(time: float) -> str:
    return datetime.fromtimestamp(time, UTC).isoformat(timespec="milliseconds")[:-6] + "Z"


def decode(row: Row) -> Event:
    try:
        return event_codec().validate_json(row.data)
    except ValidationError:
        raise JournalError(f"event {row.seq} is from a newer stationd; upgrade") from None


def restore_ledger(store: Store) -> Ledger:
    """A snapshot is only a cache: one of another schema is passed over."""
    ledger, after = Ledger(), 0
    if (snapshot := store.snapshot()) and snapshot.version == snapshots.schema_key():
        with suppress(ValidationError):
            ledger, after = snapshots.unpacked(snapshot.ledger), snapshot.seq
    for row in store.verified(after):
        take_in(ledger, decode(row), row.clock_s)
    return ledger


def take_in(ledger: Ledger, event: Event, now_s: float) -> None:
    """The interlock's parts of the ledger, and those that only the station keeps."""
    fold(ledger, event, now_s)
    ledger.of(CameraMarks).fold(event, ledger, now_s)
    ledger.of(MeasuredColours).fold(event, ledger, now_s)


def stored_ledger(path: Path) -> Ledger:
    """For commands that work without the daemon. A station that has never run knows nothing."""
    if not path.exists():
        return Ledger()
    with closing(Store(path)) as store:
        return restore_ledger(store)


def record_from(rows: Iterable[Row]) -> Record | None:
    record = None
    for row in rows:
        event = decode(row)
        if isinstance(event, events.Submitted):
            record = new_record(event, row.time)
        elif record:
            update_record(record, event, row.time)
    return record


def new_record(event: events.Submitted, time: float) -> Record:
    submitted = timestamp(time)
    return Record(
        id=event.id,
        status=event.status,
        steps=event.steps,
        client=event.client,
        role=event.role,
        submitted=submitted,
        rules=event.rules,
        run=event.run,
        reasoning=event.reasoning,
        overlap=event.overlap,
        vessels=event.vessels,
        violations=list(event.violations),
        detail=event.detail,
        steps_sha256=event.steps_sha256,
        ended=None if event.status in OPEN_STATUSES else submitted,
    )


def update_record(record: Record, event: Event, time: float) -> None:
    match event:
        case events.Progressed():
            record.status, record.steps_done = event.status, event.steps_done
            record.rules, record.detail = event.rules, event.detail
            record.violations = list(event.violations)
            record.vessels = event.vessels or record.vessels
            if event.status not in OPEN_STATUSES:
                record.ended = timestamp(time)
        case events.Observed():
            record.observations.append(event.observation)
            if measured := event.observation.get("labware"):
                note_labware(record, [Identity(**measured)])
            record.steps_done = max(record.steps_done, event.steps_done)
            _suspect(record, event.liquid.suspect if event.liquid else [])
        case events.Ended():
            record.doses += event.doses
            note_labware(record, event.labware)
            record.steps_done = max(record.steps_done, event.steps_done)
            _suspect(record, [pump for each in event.liquids.values() for pump in each.suspect])
        case events.HoldBegan():
            note_labware(record, event.labware)
        case events.Approved():
            record.approved_by = event.by
        case events.Breached():
            record.violations += event.violations
        case events.MarkedSuspect():
            _suspect(record, [event.device])
        case events.Vouched():
            record.vouched += [
                Vouch(name, event.device, why) for name, why in event.vessels.items()
            ]
        case events.Warned():
            record.warnings.append(event.warning)
        case events.Settled(steps_done=int(steps_done)):
            _settle(record, event, steps_done)
        case events.Settled():
            record.status, record.detail = event.status, f"Settled by {event.by}: {event.reason}"
            if event.status == "done":
                record.steps_done = len(record.steps)


def note_labware(record: Record, used: Iterable[Identity]) -> None:
    record.labware += [each for each in used if each not in record.labware]


def _settle(record: Record, event: events.Settled, steps_done: int) -> None:
    cause = f"{record.detail.rstrip('.')}. " if record.detail else ""
    record.status, record.detail = event.status, f"{cause}Settled by {event.by}: {event.reason}"
    record.steps_done = len(record.steps) if event.status == "done" else steps_done
    in_doubt_ul = sum(dose.requested_ul for dose in record.doses if dose.delivered_ul is None)
    share = event.delivered_ul / in_doubt_ul if in_doubt_ul else 0.0
    record.doses = [
        _settled(dose, share, event.delivered_mg) if dose.delivered_ul is None else dose
        for dose in record.doses
    ]
    record.vessels = vessels_reached(record, event.status) or record.vessels


def _settled(dose: Dose, share: float, figure_mg: float | None) -> Dose:
    if figure_mg is not None and dose.requested_mg:
        share = figure_mg / dose.requested_mg
        dose = replace(dose, weighed_by="technician")
    return replace(
        dose,
        delivered_ul=round(dose.requested_ul * share, 3),
        delivered_mg=dose.requested_mg and round(dose.requested_mg * share, 6),
        delivered_mmol=dose.requested_mmol and round(dose.requested_mmol * share, 9),
    )


def _suspect(record: Record, pumps: list[str]) -> None:
    record.suspect = list(dict.fromkeys([*record.suspect, *pumps]))
