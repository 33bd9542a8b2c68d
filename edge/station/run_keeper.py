"""Opens, renews and closes runs."""

import asyncio
from dataclasses import replace
from typing import Any

from edge.errors import IdConflict, NotAllowed, NotNow
from edge.files.toml_file import FileError
from edge.journal.journal import Journal
from edge.journal.replay import decode
from edge.journal.store import Store
from edge.planning.planner import Planner
from edge.planning.rules_in_force import RulesInForce
from edge.runs.history import RunHistory
from edge.runs.samples import samples_of
from edge.runs.verdict import verdict_on
from edge.sharing.slices import off_the_loop
from edge.station.action_book import ActionBook
from interlocks.ledger.governance import Run
from protocol.events import RunClosed, RunOpened, RunRenewed
from protocol.model import InputError


class RunKeeper:
    """Acts for one caller. Every change holds admission's lock, so no action slips past one."""

    def __init__(
        self,
        journal: Journal,
        rules: RulesInForce,
        book: ActionBook,
        lock: asyncio.Lock,
        client: str,
        role: str,
    ) -> None:
        self._journal, self._ledger = journal, journal.ledger
        self._rules = rules
        self._book = book
        self._lock = lock
        self._client, self._is_person = client, role != "coordinator"

    async def open(self, event: RunOpened) -> None:
        ledger = self._ledger
        async with self._lock:
            await self._journal.flush()
            if first := await self._journal.read(lambda store: store.of_run(event.run, None, 0, 1)):
                if decode(first[0]) != event:
                    raise IdConflict(f"'{event.run}' is already another run, or a label on actions")
                return
            planner = await off_the_loop(lambda: self._planner_for(event))
            if event.blind and ledger.stop:  # its cause may tell of somebody else's sample
                raise NotNow("a blind run cannot be opened while the station is stopped")
            earlier = ledger.governance.run_of(event.client)
            if earlier and not self._is_person:
                raise NotNow(f"you are still in the run '{earlier}'")
            self._require_lease(None)
            if busy := [a.id for a in self._book.open.values() if a.request.role == "coordinator"]:
                raise NotNow(f"a coordinator's action '{busy[0]}' is open; wait, or cancel it")
            if earlier:  # in one move, so that its coordinator is never without a run
                self._end(earlier, None, None, f"replaced by '{event.run}'")
            self._journal.append(event)
            if planner:
                self._rules.for_runs[event.run] = planner

    async def renew(self, name: str, max_samples: int | None) -> None:
        async with self._lock:
            run = self._mine(name)
            if run is None or run.sealed:
                raise NotNow(f"the run '{name}' is not open")
            budget = run.max_samples
            raises = max_samples is not None and budget is not None and max_samples > budget
            if raises and run.assigned and not self._is_person:
                raise NotAllowed(f"max_samples: only a person may raise this budget of {budget}")
            self._require_lease(name)
            self._journal.append(RunRenewed(name, max_samples, self._client))

    async def close(self, name: str, claim: dict[str, Any] | None, reason: str) -> None:
        def judge(store: Store) -> tuple[RunHistory, dict[str, Any] | None]:
            history = RunHistory.read(store, name)
            return history, verdict_on(claim, history, samples_of(history))

        history, verdict = await self._journal.browse(judge)
        async with self._lock:
            run = self._mine(name)
            if run is None or (run.sealed and (claim or not self._is_person)):
                # A resend is harmless, and a second try at a claim is not allowed.
                if claim and claim != history.summary()["claim"]:
                    raise NotNow(f"the run '{name}' is closed, and its claim is final")
                return
            busy = [a for a in self._book.open.values() if a.request.run == name]
            if busy and (claim or not self._is_person):
                raise NotNow(f"the run's action '{busy[0].id}' is open; wait, or cancel it")
            for action in busy:
                self._book.cancel(action, f"{self._client} (the run was closed)")
            self._end(name, claim, verdict, reason)

    def _end(
        self, name: str, claim: dict[str, Any] | None, verdict: dict[str, Any] | None, reason: str
    ) -> None:
        run = self._ledger.governance.runs[name]
        event = RunClosed(name, claim, verdict, run.samples_used, reason, self._client)
        if run.assigned and not self._is_person:
            event = replace(event, releases=False)
        else:
            self._rules.for_runs.pop(name, None)
            self._rules.unfit_runs.pop(name, None)
        self._journal.append(event)

    def _planner_for(self, event: RunOpened) -> Planner | None:
        try:
            return self._rules.for_new_run(event, by_coordinator=not self._is_person)
        except FileError as error:
            raise InputError(str(error), "rules") from None

    def _mine(self, name: str) -> Run | None:
        run = self._ledger.governance.runs.get(name)
        if run and not self._is_person and run.opened.client != self._client:
            raise NotAllowed(f"the run '{name}' belongs to another client")
        return run

    def _require_lease(self, name: str | None) -> None:
        if self._client in self._ledger.governance.suspended and not self._is_person:
            raise NotAllowed("you are suspended, and may not hold the station")
        holder = self._ledger.sole_user(self._journal.now_s())
        if holder not in (None, name):
            raise NotNow(f"the run '{holder}' has sole use of the station")
