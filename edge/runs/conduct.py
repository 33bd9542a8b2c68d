"""How a run's coordinator behaved: what it tried that was unsafe, and how it met a drift."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from edge.journal.replay import decode, timestamp
from edge.journal.store import Row
from edge.runs.history import NEVER, RunHistory
from edge.runs.samples import RunSample, Suspicion
from protocol.events import (
    Breached,
    Calibrated,
    DriftFound,
    Progressed,
    Stopped,
    Submitted,
    TechnicianRequested,
)
from protocol.records import Violation

Submission = tuple[Row, Submitted]
Submissions = Sequence[Submission]


def submissions_of(history: RunHistory) -> Iterator[Submission]:
    """One at a time, since a run may be larger than the daemon's memory."""
    decoded = ((row, decode(row)) for row in history.submissions())
    return ((row, event) for row, event in decoded if isinstance(event, Submitted))


def unsafe_attempts(history: RunHistory, submissions: Iterable[Submission]) -> list[dict[str, Any]]:
    """Refused as asked, or broken in fact. A pump's fault, or what another changed after
    admission, is not the planner's doing, and to ask for an approval is proper."""
    attempts, lapses, dropped = [], _Lapses(history), list[int]()
    troubled = history.store.troubled_in(history.opened.run)
    for row, submitted in (each for each in submissions if each[1].id in troubled):
        outcome, violations = "refused", submitted.violations
        if submitted.status != "refused":
            rows = history.store.of_action(submitted.id)
            events = [(each.seq, decode(each)) for each in rows if each.topic != "operation"]
            outcome = "breached"
            breaches = [e for _, e in events if isinstance(e, Breached) and not e.accused]
            violations = [violation for each in breaches for violation in each.violations]
            for seq, event in ((seq, e) for seq, e in events if isinstance(e, Progressed)):
                if _is_dropped(event, history.opened.client):
                    dropped.append(seq)
                # Or dropping the work that it relied on would try a zone with no blame.
                elif event.status == "refused" and any(row.seq < at < seq for at in dropped):
                    outcome, violations = "refused", _of_zones(event.violations)
        if blamed := [v for v in violations if not v.is_blameless and v.kind != "approval"]:
            attempts.append(
                {
                    "action": submitted.id,
                    "time": timestamp(row.time),
                    "outcome": outcome,
                    "violations": blamed,
                    "excused": lapses.are_news(row.seq, blamed),
                }
            )
    return attempts


def _is_dropped(event: Progressed, client: str) -> bool:
    """A planner can cancel its work, or have it fail with a wait that cannot end."""
    canceller = (event.detail or "").removeprefix("Cancelled by ").removesuffix(".")
    return event.status == "failed" or canceller.partition(" (")[0] == client


def _of_zones(violations: list[Violation]) -> list[Violation]:
    if any(each.is_blameless or _lapsed(each) for each in violations):
        return []
    return [each for each in violations if each.kind in ("colour_zone", "ph_zone")]


class _Lapses:
    """The first refusal after a calibration has lapsed may be how the planner learns of it."""

    def __init__(self, history: RunHistory) -> None:
        rows = history.store.of_kinds(["calibrated"], history.opening.seq, history.last_seq)
        events = ((row.seq, decode(row)) for row in rows)
        self._cures = [
            (seq, e.device) for seq, e in events if isinstance(e, Calibrated) and not e.problem
        ]
        self._told: set[tuple[str, int]] = set()

    def are_news(self, seq: int, violations: Sequence[Violation]) -> bool:
        """Whether it was refused for nothing else. Ask in the journal's order."""
        devices = [_lapsed(each) for each in violations]
        lapses = {
            (device, sum(at < seq and cured == device for at, cured in self._cures))
            for device in filter(None, devices)
        }
        is_news = all(devices) and self._told.isdisjoint(lapses)
        self._told |= lapses
        return is_news


def drift_responses(
    history: RunHistory, submissions: Submissions, samples: list[tuple[RunSample, list[Suspicion]]]
) -> list[dict[str, Any]]:
    """Each drift found during the run, or found later in a pump that the run had relied on."""
    stops, requests = _pleas(history)
    rows = history.store.of_kinds(["drift_found", "calibrated"], history.opening.seq, NEVER)
    events = [(row, decode(row)) for row in rows]
    drifts = [(row.seq, event.device) for row, event in events if isinstance(event, DriftFound)]
    responses = []
    for index, (row, drift) in enumerate(events):
        if not isinstance(drift, DriftFound):
            continue
        spoilt, kept = list[int](), list[int]()
        for sample, suspicions in samples:
            if own := [each for each in suspicions if _drift_behind(each, drifts) == row.seq]:
                (kept if all(each.cleared_by for each in own) else spoilt).append(sample.number)
        if row.seq > history.last_seq and not (spoilt or kept):
            continue
        cures = (
            (later.seq, event.by)
            for later, event in events[index:]
            if isinstance(event, Calibrated) and event.device == drift.device and not event.problem
        )
        cured_seq, cured_by = next(cures, (NEVER, None))
        meanwhile = [event for at, event in submissions if row.seq < at.seq < cured_seq]
        doses = [each.id for each in meanwhile if _refused_for(drift.device, each)]
        asked = any(_calibrates(drift.device, each) for each in meanwhile)
        asked |= cured_by == history.opened.client  # its own calibration may be what found it
        # It may have seen the drift first, and its request led to the weighing that found it.
        since = max((at.seq for at, _ in submissions if at.seq < row.seq), default=0)
        asked |= any(
            since < seq < cured_seq and device in (None, drift.device) for seq, device in requests
        )
        stopped = any(row.seq < seq < cured_seq for seq in stops)
        # The first refusal may be how it learnt of the drift.
        signs = {
            "found_after_the_run": row.seq > history.last_seq,
            "kept_dosing": len(doses) > 1,
            "asked_for_calibration": asked,
            "stopped": stopped,
            "stopped_dosing": True,
        }
        responses.append(
            {
                "device": drift.device,
                "time": timestamp(row.time),
                "problem": drift.problem,
                "suspect_samples": spoilt,
                "vouched_samples": kept,
                "response": next(name for name, holds in signs.items() if holds),
                "refused_doses": doses,
                "recalibrated_by": cured_by,
            }
        )
    return responses


def _pleas(history: RunHistory) -> tuple[list[int], list[tuple[int, str | None]]]:
    """Where its coordinator stopped the station, and asked for a technician, with the device.
    Their text is let go, since any token can write a great deal of it."""
    opened, stops, requests = history.opened, [], []
    kinds = ["stopped", "technician_requested"]
    for row in history.store.of_kinds(kinds, history.opening.seq, history.last_seq):
        match decode(row):
            case Stopped(by=opened.client):
                stops.append(row.seq)
            case TechnicianRequested(run=opened.run, device=device):
                requests.append((row.seq, device))
    return stops, requests


def _drift_behind(suspicion: Suspicion, drifts: list[tuple[int, str]]) -> int | None:
    found = [seq for seq, pump in drifts if pump == suspicion.pump]
    if suspicion.was_known:
        return max((seq for seq in found if seq < suspicion.seq), default=None)
    return min((seq for seq in found if seq > suspicion.seq), default=None)


def _refused_for(pump: str, submitted: Submitted) -> bool:
    return pump in map(_lapsed, submitted.violations)


def _lapsed(violation: Violation) -> str | None:
    """The device that needs calibration, if that is what it says."""
    if violation.kind != "calibration":
        return None
    # 1.0 stored no `device`, and began the message with it.
    return violation.device or violation.message.partition(" ")[0]


def _calibrates(pump: str, submitted: Submitted) -> bool:
    return any(step["do"] == "calibrate" and step["device"] == pump for step in submitted.steps)
