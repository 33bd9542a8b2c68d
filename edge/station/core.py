"""What the parts of the running station share."""

import asyncio
import time
from collections.abc import Iterable
from dataclasses import dataclass, field

from edge.devices.fleet import Fleet
from edge.journal.artifacts import Artifacts
from edge.journal.journal import Journal
from edge.station.action import ActionBook
from edge.station.rules_in_force import RulesInForce
from interlocks.case import Case
from interlocks.ledger import Ledger
from interlocks.permits import Permits
from protocol.layout import Layout

_SLICE_S = 0.002


@dataclass
class Core:
    journal: Journal
    rules: RulesInForce
    fleet: Fleet
    book: ActionBook
    artifacts: Artifacts
    permits: Permits = field(default_factory=Permits)

    @property
    def ledger(self) -> Ledger:
        return self.journal.ledger

    @property
    def layout(self) -> Layout:
        return self.rules.layout

    def case(self, approved: frozenset[str] = frozenset()) -> Case:
        return Case(self.journal.now_s(), self.fleet.sensors, self.fleet.offline, approved)


async def in_slices(work: Iterable[object]) -> None:
    """Run long pure work on the loop, and yield often enough that a stop never waits for it."""
    due = time.monotonic() + _SLICE_S
    for _ in work:
        if time.monotonic() > due:
            # A timer, not sleep(0): the loop must get through several turns, and other threads
            # must get the interpreter lock.
            await asyncio.sleep(0.0002)
            due = time.monotonic() + _SLICE_S
