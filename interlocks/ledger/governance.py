"""Who may use the station, and under what: the stop, the files, the runs and the lockouts."""

from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, NamedTuple

from interlocks.ledger.part import Part
from interlocks.ledger.renaming import Renaming, each_renamed
from protocol import events
from protocol.events import Event, Flow, RunOpened, Stopped
from protocol.records import OPEN_STATUSES

if TYPE_CHECKING:
    from interlocks.ledger import Ledger

RULES_FILE = "rules.toml"
MAX_REFUSALS = 1000
_MAX_UNACKNOWLEDGED = 20
_REFUSALS_NAMED = 10


class Run(NamedTuple):
    opened: RunOpened
    max_samples: int | None
    until_s: float
    assigned: bool
    """A person opened it or set its budget, so its coordinator cannot loosen or leave it."""
    samples: frozenset[str] = frozenset()
    """The vessels that hold its samples."""
    samples_cleared: int = 0
    """Its samples that have since been taken off the bench."""
    sealed: bool = False
    """Closed by its coordinator, who may do nothing more until a person closes it too."""
    checks_used: int = 0

    @property
    def samples_used(self) -> int:
        return len(self.samples) + self.samples_cleared


@dataclass
class Governance(Part):
    stop: Stopped | None = None
    files: dict[str, str] = field(default_factory=dict)
    """The text of each TOML file, as last seen."""
    unacknowledged: tuple[tuple[str, str], ...] = ()
    """File and diff."""
    rules_hash: str | None = None
    runs: dict[str, Run] = field(default_factory=dict)
    """The runs that are open."""
    refusals_s: dict[str, tuple[float, ...]] = field(default_factory=dict)
    last_refused: dict[str, tuple[str, ...]] = field(default_factory=dict)
    """The ids of each client's latest refusals that count, up to its suspension."""
    suspended: dict[str, str] = field(default_factory=dict)
    """Client to the rule that suspended it."""

    def run_of(self, client: str) -> str | None:
        return next((name for name, run in self.runs.items() if run.opened.client == client), None)

    def blind_run_of(self, client: str) -> str | None:
        name = self.run_of(client)
        return name if self.is_blind(name) else None

    def is_blind(self, run_id: str | None) -> bool:
        return run_id in self.runs and self.runs[run_id].opened.blind

    def count_samples(self, run_id: str | None, flows: tuple[Flow, ...]) -> None:
        if run_id in self.runs:
            run = self.runs[run_id]
            filled = {flow.target for flow in flows if flow.makes_sample}
            self.runs[run_id] = run._replace(samples=run.samples | filled)

    def fold(self, event: Event, ledger: "Ledger", now_s: float) -> None:
        work = ledger.work
        match event:
            case events.Ended():
                self.count_samples(work.open_actions.get(event.id), work.flows_ended(event))
            case events.Submitted() if event.status in OPEN_STATUSES:
                self._renew(event.run, now_s)
            case events.Submitted() if not all(each.is_blameless for each in event.violations):
                earlier = self.refusals_s.get(event.client, ())
                self.refusals_s[event.client] = (*earlier[1 - MAX_REFUSALS :], now_s)
                if event.client not in self.suspended:
                    ids = self.last_refused.get(event.client, ())
                    self.last_refused[event.client] = (*ids, event.id)[-_REFUSALS_NAMED:]
            case events.Progressed() if event.status not in OPEN_STATUSES:
                self._renew(work.open_actions.get(event.id), now_s)
            case events.StationEvent():
                self._fold_stop_or_file(event)
                self._fold_run_or_client(event, now_s)

    def rename(self, new: Renaming) -> None:
        for name, run in self.runs.items():
            self.runs[name] = run._replace(samples=each_renamed(run.samples, new.vessel))

    def _fold_stop_or_file(self, event: events.StationEvent) -> None:
        match event:
            case Stopped():
                self.stop = self.stop or event
            case events.Reset():
                self.stop = None
            case events.Restored():
                cause = (
                    f"it was restored from a backup of {event.made}: check what every vessel holds"
                )
                first = self.stop
                self.stop = (
                    Stopped(f"{first.cause}; then {cause}", first.by)
                    if first
                    else Stopped(cause, "station")
                )
            case events.JournalLost():
                self.stop = Stopped(f"its journal was lost ({event.reason})", event.by)
            case events.FileChanged():
                self.files[event.file] = event.text
                if event.diff is not None:
                    earlier = self.unacknowledged[1 - _MAX_UNACKNOWLEDGED :]
                    self.unacknowledged = (*earlier, (event.file, event.diff))
            case events.FilesAcknowledged():
                self.unacknowledged = ()
            case events.RulesApplied():
                self.files[RULES_FILE], self.rules_hash = event.text, event.hash

    def _fold_run_or_client(self, event: events.StationEvent, now_s: float) -> None:
        match event:
            case events.Suspended():
                self.suspended[event.client] = event.rule
            case events.Reinstated():
                self.suspended.pop(event.client, None)
                self.refusals_s.pop(event.client, None)
                self.last_refused.pop(event.client, None)
            case RunOpened():
                until_s, assigned = now_s + event.lease_s, event.by != event.client
                opened = replace(event, key={})  # any client may export the ledger in a twin
                self.runs[event.run] = Run(opened, event.max_samples, until_s, assigned)
            case events.RunChecked():
                run = self.runs[event.run]
                self.runs[event.run] = run._replace(checks_used=run.checks_used + event.count)
            case events.RunRenewed():
                self._renew(event.run, now_s)
                if event.max_samples is not None:
                    run = self.runs[event.run]
                    assigned = run.assigned or event.by != run.opened.client
                    self.runs[event.run] = run._replace(
                        max_samples=event.max_samples, assigned=assigned
                    )
            case events.RunClosed() if event.releases:
                del self.runs[event.run]
            case events.RunClosed():
                self.runs[event.run] = self.runs[event.run]._replace(sealed=True, until_s=now_s)
            case events.VesselsSet() if event.empties:
                for run_id, run in self.runs.items():
                    gone = run.samples.intersection(event.vessels)
                    self.runs[run_id] = run._replace(
                        samples=run.samples - gone, samples_cleared=run.samples_cleared + len(gone)
                    )

    def _renew(self, run_id: str | None, now_s: float) -> None:
        if run_id in self.runs:
            run = self.runs[run_id]
            self.runs[run_id] = run._replace(until_s=now_s + run.opened.lease_s)
