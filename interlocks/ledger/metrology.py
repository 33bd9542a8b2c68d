"""Each device's calibration, and the evidence for and against it."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple

from interlocks.ledger.part import Part
from interlocks.ledger.renaming import Renaming, each_renamed, rekeyed
from protocol import events
from protocol.events import Event

if TYPE_CHECKING:
    from interlocks.ledger import Ledger

MAX_ACTIONS_SINCE_CHECK = 1000


class Calibration(NamedTuple):
    correction: dict[str, Any]
    made_s: float
    checked_s: float
    problem: str | None = None
    """Why it cannot be trusted, whatever the rules say."""
    uses: int = 0
    uses_since_check: int = 0
    actions_since_check: tuple[str, ...] = ()
    age_known: bool = True
    needs_weighing: bool = False
    served_more: bool = False
    """`actions_since_check` has only the latest, and the journal has the rest."""

    def used_once_more(self) -> "Calibration":
        return Calibration(*self[:4], self.uses + 1, self.uses_since_check + 1, *self[6:])


class Drift(NamedTuple):
    """The time in which a drifted pump was trusted, on the station's clock."""

    pump: str
    since_s: float
    until_s: float
    marked: tuple[str, ...]
    """The actions that were marked suspect when it was found."""


@dataclass
class Metrology(Part):
    calibrations: dict[str, Calibration] = field(default_factory=dict)
    charts: dict[str, dict[str, Any]] = field(default_factory=dict)
    charted: frozenset[str] = frozenset()
    """The vessels whose present contents have moved the drift charts."""
    untraced: tuple[Drift, ...] = ()
    """The drifts whose earlier actions are still to be found in the journal, and marked."""

    def amend(self, device: str, **changes: Any) -> None:
        if last := self.calibrations.get(device):
            self.calibrations[device] = last._replace(**changes)

    def count_use(self, device: str) -> None:
        if last := self.calibrations.get(device):
            self.calibrations[device] = last.used_once_more()

    def rely_on(self, pumps: Iterable[str], action: str) -> None:
        """The action is suspect if one of these pumps fails its next check."""
        for pump in pumps:
            last = self.calibrations.get(pump)
            if last and action and action not in last.actions_since_check[-1:]:
                kept = last.actions_since_check[1 - MAX_ACTIONS_SINCE_CHECK :]
                served_more = last.served_more or len(kept) < len(last.actions_since_check)
                self.amend(pump, actions_since_check=(*kept, action), served_more=served_more)

    def fold(self, event: Event, ledger: "Ledger", now_s: float) -> None:
        match event:
            case events.Ended():
                for flow in ledger.work.flows_ended(event):
                    if flow.target in self.charted:
                        self.charted -= {flow.target}
                    if flow.makes_sample:
                        self.rely_on(ledger.contents(flow.target).unchecked, event.id)
            case events.Observed() if event.liquid:
                self.rely_on(event.liquid.unchecked, event.id)
            case events.VesselsSet():
                self.charted -= {*event.vessels}
            case events.Started() if event.clock_behind:
                for device in self.calibrations:
                    self.amend(device, age_known=False)
            case events.Calibrated():
                last = self.calibrations.get(event.device)
                correction = last.correction if last and event.problem else event.correction
                self.calibrations[event.device] = Calibration(
                    correction, now_s, now_s, event.problem
                )
                self.charts.pop(event.device, None)
            case events.CheckPassed():
                self._start_afresh(event.device, checked_s=now_s, uses_since_check=0)
            case events.DriftFound():
                last = self.calibrations[event.device]
                if last.served_more:
                    drift = Drift(event.device, last.checked_s, now_s, last.actions_since_check)
                    self.untraced += (drift,)
                self._start_afresh(event.device, problem=event.problem)
            case events.DriftTraced():
                self.untraced = self.untraced[1:]
            case events.Charted():
                self.charts.update(event.charts)
                self.charted |= {event.vessel}
                self._accuse(event.weigh)
            case events.PumpsAccused():
                self._accuse(event.devices)
            case events.JournalLost():
                for device in self.calibrations:
                    self.amend(device, problem="its later checks were lost")

    def rename(self, new: Renaming) -> None:
        self.calibrations = rekeyed(self.calibrations, new.device)
        self.charts = rekeyed(self.charts, new.device)
        self.charted = each_renamed(self.charted, new.vessel)

    def _accuse(self, pumps: list[str]) -> None:
        for pump in pumps:
            self.amend(pump, needs_weighing=True)

    def _start_afresh(self, pump: str, **verdict: Any) -> None:
        self.amend(pump, actions_since_check=(), needs_weighing=False, served_more=False, **verdict)
        self.charts.pop(pump, None)
