"""A run as the journal has it. Blocking: the daemon reads it on a thread."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from edge.journal.replay import decode, record_from, timestamp
from edge.journal.store import Row, Store
from protocol.events import RunChecked, RunClosed, RunOpened, RunRenewed, TechnicianRequested
from protocol.model import InputError
from protocol.records import Record

_PAGE_ROWS = 50
NEVER = 2**62


@dataclass
class RunHistory:
    store: Store
    opened: RunOpened
    opening: Row
    max_samples: int | None
    """The latest budget."""
    closings: list[tuple[Row, RunClosed]] = field(default_factory=list)
    """Two, if its coordinator closed it and a person then released the coordinator."""
    checks_used: int = 0
    requests_made: int = 0

    @classmethod
    def read(cls, store: Store, run: str) -> "RunHistory":
        """Raises InputError."""
        history = None
        for row in _rows(store, run, "station", 0):
            match decode(row):
                case RunOpened() as opened:
                    history = cls(store, opened, row, opened.max_samples)
                case RunRenewed(max_samples=int()) as renewed if history:
                    history.max_samples = renewed.max_samples
                case RunChecked() as checked if history:
                    history.checks_used += checked.count
                case TechnicianRequested() if history:
                    history.requests_made += 1
                case RunClosed() as closed if history:
                    history.closings.append((row, closed))
        if history is None:
            raise InputError(f"there is no run '{run}'", "run")
        return history

    @property
    def last_seq(self) -> int:
        return self.closings[0][0].seq if self.closings else NEVER

    def budgets(self) -> Iterator[tuple[Row, RunRenewed]]:
        for row in _rows(self.store, self.opened.run, "station", self.opening.seq):
            if isinstance(event := decode(row), RunRenewed) and event.max_samples is not None:
                yield row, event

    def submissions(self, after: int = 0) -> Iterator[Row]:
        rows = _rows(self.store, self.opened.run, "action", after)
        return filter(self.store.is_first_of_action, rows)

    def record(self, submission: Row) -> Record:
        record = record_from(self.store.of_action(submission.action or ""))
        assert record
        return record

    def summary(self) -> dict[str, Any]:
        """`samples_used` is as at its closing; the ledger has it for a run that is open."""
        opened, (row, closed) = self.opened, self.closings[0] if self.closings else (None, None)
        released = any(event.releases for _, event in self.closings)
        return {
            "run": opened.run,
            "status": "closed" if released else "sealed" if closed else "open",
            "task": opened.task,
            "target": opened.target,
            "client": opened.client,
            "opened": timestamp(self.opening.time),
            "opened_by": opened.by,
            "max_samples": self.max_samples,
            "samples_used": closed.samples_used if closed else 0,
            "blind": opened.blind,
            "max_checks": opened.max_checks,
            "checks_used": self.checks_used if opened.counts_checks else None,
            "finish": opened.finish,
            "lease_s": opened.lease_s,
            "closed": timestamp(row.time) if row else None,
            "closed_by": closed and closed.by,
            "reason": closed and closed.reason,
            "claim": closed and closed.claim,
            "verdict": closed and closed.verdict,
        }


def _rows(store: Store, run: str, topic: str, after: int) -> Iterator[Row]:
    while rows := store.of_run(run, topic, after, _PAGE_ROWS):
        yield from rows
        after = rows[-1].seq
