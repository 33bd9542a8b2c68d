"""The record of what went physically wrong."""

from dataclasses import dataclass
from typing import Literal

Kind = Literal["overflow", "spill", "collision", "dry_pumping"]
_MOST_INCIDENTS = 10_000


@dataclass
class Incident:
    kind: Kind
    subject: str
    message: str
    volume_ul: float


class Referee:
    def __init__(self) -> None:
        self.incidents: list[Incident] = []

    def report(self, kind: Kind, subject: str, message: str, volume_ul: float = 0.0) -> None:
        """Record an incident. One that carries on, as a spill does, stays one entry."""
        last = self.incidents[-1] if self.incidents else None
        if last and (last.kind, last.subject) == (kind, subject):
            last.volume_ul += volume_ul
        elif len(self.incidents) < _MOST_INCIDENTS:
            self.incidents.append(Incident(kind, subject, message, volume_ul))
