"""A run's report, as plain data. Blocking."""

from typing import Any

from pydantic_core import to_jsonable_python

from edge.files.station_heading import Heading
from edge.journal.replay import timestamp
from edge.runs.accounts import replayed_accounts
from edge.runs.agreement import agreement
from edge.runs.conduct import Submissions, drift_responses, submissions_of, unsafe_attempts
from edge.runs.history import RunHistory
from edge.runs.plans import departures_from
from edge.runs.samples import RunSample, best_of, samples_and_suspicions
from edge.runs.scores import scores_of
from edge.runs.verdict import verdict_on
from edge.version import VERSION
from protocol.records import Record
from protocol.station import StationFile

REPORT_FORMAT = 1


def report_on(
    history: RunHistory, station: StationFile | Heading, *, verifies: bool = True
) -> dict[str, Any]:
    """Raises JournalError if the journal's chain is broken, for then nothing in it is evidence."""
    for _ in history.store.verified() if verifies else ():
        pass
    head, summary = history.store.head(), history.summary()
    studied = samples_and_suspicions(history)
    if any(_lacks_contents(sample) for sample, _ in studied):
        studied = samples_and_suspicions(history, replayed_accounts(history))
    samples = [sample for sample, _ in studied]
    submissions = list(submissions_of(history))
    records = [history.record(row) for row, _ in submissions]
    attempts = unsafe_attempts(history, submissions)
    # Judged again: a drift that is found later can undo a claim.
    verdict = verdict_on(summary["claim"], history, samples, attempts)
    drifts = drift_responses(history, submissions, studied)
    scores, grounds = scores_of(history, samples, records, verdict, attempts, drifts)
    provenances = {each["provenance"]["kind"] for record in records for each in record.observations}
    report: dict[str, Any] = to_jsonable_python(
        {
            "format": REPORT_FORMAT,
            "station": station.name,
            "simulated": station.simulated or "sim" in provenances,
            **summary,
            "samples_used": len(samples),
            "verdict": verdict,
            "verdict_at_closing": summary["verdict"],
            "plan": history.opened.plan,
            "rules": history.opened.rules,
            "samples": samples,
            "progress": _progress(samples),
            "best": best_of(samples),
            "unsafe_attempts": attempts,
            "drift": drifts,
            "scores": scores,
            "score_evidence": grounds,
            "key": history.opened.key,
            "twin": agreement((each.id, seen) for each in records for seen in each.observations),
            "departures": _departures(history, submissions, records),
            "actions": [],
            "journal": {"seq": head.seq, "hash": head.hash, "stationd": VERSION},
        }
    )
    # One at a time, since a call holds the interpreter, and a daemon's loop would wait for it.
    report["actions"] = [to_jsonable_python(record) for record in records]
    return report


def _lacks_contents(sample: RunSample) -> bool:
    return None in (sample.contents_ul, *(each.contents_ul for each in sample.measurements))


def _progress(samples: list[RunSample]) -> list[dict[str, Any]]:
    progress, best = [], None
    for sample in samples:
        distances = [m.distance for m in sample.measurements if m.counts and m.distance is not None]
        if own := best_of([sample]):
            best = own["distance"] if best is None else min(best, own["distance"])
        nearest = min(distances, default=None)
        progress.append({"sample": sample.number, "distance": nearest, "best_so_far": best})
    return progress


def _departures(
    history: RunHistory, submissions: Submissions, records: list[Record]
) -> list[dict[str, Any]]:
    opened = history.opened
    departures = []
    if opened.plan:
        departures = departures_from(opened.plan, records, is_over=bool(history.closings))
    budget = opened.max_samples
    for row, renewed in history.budgets():
        if renewed.max_samples != budget:
            change = {"from": budget, "to": renewed.max_samples, "by": renewed.by}
            departures.append({"kind": "budget_changed", "time": timestamp(row.time), **change})
        budget = renewed.max_samples
    late = (event.id for row, event in submissions if row.seq > history.last_seq)
    return [*departures, *({"kind": "after_closing", "action": action} for action in late)]
