"""The running station: its parts, put together, started and shut down."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from functools import partial
from importlib import import_module
from itertools import count
from typing import Any

from edge.devices.connections import Devices
from edge.files.folder import Folder
from edge.files.rules_file import Rules, parse_rules, read_rules
from edge.files.station_file import Equipment, load_station
from edge.journal.artifacts import Artifacts
from edge.journal.journal import Journal
from edge.journal.mark import require_journal
from edge.journal.store import JournalError
from edge.planning.rehearsal import STATION
from edge.planning.rule_examples import require_passing
from edge.planning.rules_in_force import RulesInForce
from edge.sharing.share import Shares
from edge.sharing.slices import in_slices
from edge.station import recovery, settling
from edge.station.action_book import ActionBook
from edge.station.admission import Admission
from edge.station.dispatch import Dispatch
from edge.station.edits import Edits
from edge.station.executor import Executor
from edge.station.lease_ends import LeaseEnds
from edge.station.observing import Observing
from edge.station.questions import Questions
from edge.station.reconnections import Reconnections
from edge.station.rule_updates import RuleUpdates
from edge.station.run_keeper import RunKeeper
from edge.station.state import StateReport
from edge.station.step_turns import StepTurns
from edge.station.stops import Stops
from edge.station.supervisor import Supervisor
from edge.station.swatches import Swatches
from edge.station.tracing import trace_drifts
from interlocks.permits import Permits
from protocol.devices import Reader
from protocol.layout import Layout

_HOUSEKEEPING_S = 1.0
_PRUNE_EVERY = 10
_SHUTDOWN_S = 5.0
# An import holds the interpreter lock for longer than the guard waits, so none may come late.
_FOR_READERS = (
    "edge.engine.spectra",
    "interlocks.prediction.colour",
    "interlocks.prediction.delivery",
    "vision.plot",
)


class Station:
    def __init__(
        self, folder: Folder, equipment: Equipment, rules: Rules, journal: Journal
    ) -> None:
        self.folder, self._equipment = folder, equipment
        layout = equipment.layout
        learns_colours = any(device.dyes for device in layout.colorimeters.values())
        for module in _FOR_READERS if learns_colours or layout.of_kind(Reader) else ():
            import_module(module)
        self.journal, self.ledger = journal, journal.ledger
        self.rules = in_force = RulesInForce(layout, rules, journal.ledger)
        self.devices = devices = Devices(
            layout, equipment.drivers, journal, partial(settling.read_back, journal)
        )
        self.book = book = ActionBook(journal, in_force)
        self.artifacts = Artifacts(
            folder.artifacts, round(layout.station.storage.artifacts_mb * 1e6)
        )
        self.shares = Shares(layout.station.storage.token_mb_per_day * 1e6)
        self.permits = permits = Permits()
        parts = (journal, in_force, devices, book)
        self.admission = Admission(*parts)
        self.questions = Questions(journal, in_force, book)
        self.stops = Stops(*parts, permits, self.questions)
        self.supervisor = Supervisor(*parts, self.admission, self.stops, LeaseEnds(*parts, permits))
        self.rule_updates = RuleUpdates(journal, in_force, self.admission, folder)
        self.edits = Edits(folder, equipment, in_force, journal.ledger)
        self.reconnections = Reconnections(equipment, folder.root, devices)
        dispatch, observing = Dispatch(*parts, permits), Observing(*parts, self.artifacts)
        turns = StepTurns(book, self.admission.schedule, journal.now_s)
        self._executor = Executor(
            self.ledger, in_force, book, self.admission, dispatch, observing, self.stops, turns
        )
        self._swatches = Swatches(self.ledger, in_force)
        self._report = StateReport(*parts, self.questions, self._swatches)
        self._shut_down = False

    @classmethod
    def load(cls, folder: Folder, equipment: Equipment | None = None) -> "Station":
        """Blocking, and opens no device. Raises FileError or JournalError."""
        equipment = equipment or load_station(folder)
        rules = parse_rules(read_rules(folder.rules_file), equipment.layout)
        require_journal(folder)
        journal = Journal(folder.journal)
        journal.keep_mark(folder)
        if rules.hash != journal.ledger.governance.rules_hash:
            require_passing(rules, equipment.layout, journal.ledger)
        return cls(folder, equipment, rules, journal)

    @property
    def layout(self) -> Layout:
        """With the offsets that have been taught."""
        return self.rules.layout

    def state(self) -> dict[str, Any]:
        return {**self._report.now(self.stops.guard_status), "edits": self.edits.described()}

    def run_keeper(self, client: str, role: str) -> RunKeeper:
        return RunKeeper(self.journal, self.rules, self.book, self.admission.lock, client, role)

    @asynccontextmanager
    async def running(self, on_round: Callable[[], object] = lambda: None) -> AsyncIterator[None]:
        """On the way out, the bench is made safe before anything is closed."""
        await recovery.recover(self.journal, self.rules, self.book)
        await self.rule_updates.record_start(self._equipment.text, self._equipment.profiles)
        self.questions.take_up_file()
        guard = self.layout.guard_name
        self.devices.start({guard: self.supervisor.beat} if guard else {})
        async with asyncio.TaskGroup() as group:
            loops = (
                self._executor.run(),
                self.supervisor.run(on_round),
                self._keep_house(),
                trace_drifts(self.journal, self.book),
            )
            tasks = [group.create_task(loop) for loop in loops]
            try:
                with suppress(JournalError):  # with a full disk it still serves, to say so
                    await self.journal.flush()
                yield
            finally:
                await self.shut_down()
                for task in tasks:
                    task.cancel()
                await self.devices.close()
                await self._equipment.links.close()
                await self.journal.close()

    async def shut_down(self) -> None:
        """Make the bench safe. Clients that are still connected hear how their actions ended."""
        if self._shut_down:
            return
        self._shut_down, endings = True, [action.ended for action in self.book.started]
        self.stops.stop("the daemon was shut down", STATION)
        waits = [self.stops.halted(), *([asyncio.wait(endings)] if endings else [])]
        with suppress(TimeoutError):
            await asyncio.wait_for(asyncio.gather(*waits), _SHUTDOWN_S)

    async def _keep_house(self) -> None:
        for round_number in count(1):
            await asyncio.sleep(_HOUSEKEEPING_S)
            await self.rule_updates.look_at_files()
            await self.rules.learn()
            await in_slices(self._swatches.refresh())
            if self.journal.failure or round_number % _PRUNE_EVERY == 0:
                await self.journal.prune_readings(self.layout.station.storage.readings_h * 3600)
                await asyncio.to_thread(self.artifacts.give_way)
