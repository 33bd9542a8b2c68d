"""The journal as the running station uses it: append now, fold now, and be on disk when asked."""

import asyncio
from bisect import bisect_right
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from itertools import chain
from pathlib import Path
from typing import TypeVar

from pydantic_core import to_json

from edge import clock
from edge.files.folder import Folder
from edge.journal import snapshots
from edge.journal.browser import Browser
from edge.journal.mark import Mark
from edge.journal.replay import record_from, restore_ledger, take_in
from edge.journal.store import JournalError, Row, Snapshot, Store, fitting
from edge.journal.used_ids import PAGE, UsedIds
from edge.sharing.share import payer
from interlocks.ledger import Ledger
from protocol.events import ActionEvent, Event, event_codec
from protocol.records import Record

T = TypeVar("T")

SNAPSHOT_EVERY = 1000
ROW_BYTES = 200
"""What a row takes on disk beside its data: its hash, its times and the indexes."""
# Events that nobody is waiting on are batched for this long.
_GATHER_S = 0.02
_GATHER_READINGS_S = 0.1
_RETRY_S = 1.0
_RECENT_ROWS, _RECENT_CHARACTERS = 4000, 8_000_000
_PAGE_ROWS = 200
_MAX_UNWRITTEN = 20_000
_PRUNE_ROWS = 2000
# The clock may be corrected by this much between two runs without casting doubt on ages.
_CLOCK_SLACK_S = 60


class Journal:
    """Raises JournalError if the file is damaged or from a newer version."""

    def __init__(self, path: Path) -> None:
        self._writer, self._reader = Store(path, writable=True), Store(path)
        self._writing = ThreadPoolExecutor(1, "journal-writer")
        self._reading = ThreadPoolExecutor(1, "journal-reader")
        self._browsing, self._studying = Browser(path), Browser(path)
        self.ledger = restore_ledger(self._writer)
        event_codec(), snapshots.codec()  # slow to build, so not while the loop runs
        last, snapshot = self._writer.last_event(), self._writer.snapshot()
        away_s = clock.wall_s() - last.time if last else 0.0
        self.clock_behind = away_s < -_CLOCK_SLACK_S
        self._epoch_s = (last.clock_s if last else 0.0) + max(0.0, away_s) - clock.uptime_s()
        self._seq = self.durable_seq = self._recent_after = self._writer.head().last_seq
        self._snapshot_seq = (
            snapshot.seq if snapshot and snapshot.version == snapshots.schema_key() else 0
        )
        self._snapshot: tuple[int, Ledger] | None = None
        self._mark: Mark | None = None
        self.snapshot_every = SNAPSHOT_EVERY
        self._unwritten: list[Row] = []
        self._used_ids = UsedIds()
        self._recent: list[Row] = []
        self._recent_characters = 0
        self._timer: asyncio.TimerHandle | None = None
        self._write: asyncio.Task[None] | None = None
        self._grown = asyncio.Event()
        self.failure: str | None = None
        """Why the last write failed. What it held stays in memory until a write succeeds."""

    def keep_mark(self, folder: Folder) -> None:
        """From now on, a commit is not done until the folder's mark has it too. Blocking."""
        self._mark = Mark(folder, self._writer)

    def now_s(self) -> float:
        """The station's clock. It runs on across restarts, and steps of the wall clock miss it."""
        return self._epoch_s + clock.uptime_s()

    def append(self, event: Event) -> Row:
        action = event.id if isinstance(event, ActionEvent) else None
        if action is not None:
            self._used_ids.add(action)
        encoded = to_json(event)
        if share := payer.get():
            share.disk.spend(len(encoded) + ROW_BYTES)
        data = encoded.decode()
        row = self._add(event.topic, action, getattr(event, "run", None), data, _GATHER_S)
        take_in(self.ledger, event, row.clock_s)
        if row.seq - self._snapshot_seq >= self.snapshot_every:
            self._snapshot_seq, self._snapshot = row.seq, (row.seq, self.ledger.copy())
        return row

    def add_reading(self, data: str) -> None:
        if not self.failure and len(self._unwritten) < _MAX_UNWRITTEN:
            self._add("sensor", None, None, data, _GATHER_READINGS_S)

    @property
    def is_backlogged(self) -> bool:
        return len(self._unwritten) >= _MAX_UNWRITTEN

    async def flush(self) -> None:
        """Returns once every event so far is on disk, or raises JournalError."""
        wanted = next((row.seq for row in reversed(self._unwritten) if row.topic != "sensor"), 0)
        while self.durable_seq < wanted:
            await asyncio.shield(self._start_write())
            if self.failure:
                raise JournalError(self.failure)

    async def read(self, query: Callable[[Store], T]) -> T:
        """Run a quick query on what is on disk. Admission waits for this thread."""
        return await asyncio.get_running_loop().run_in_executor(self._reading, query, self._reader)

    async def browse(self, query: Callable[[Store], T], *, is_long: bool = False) -> T:
        """Run a query that may be slow, on every event so far. One that may take many seconds has
        a thread apart, so that nobody's page waits for it."""
        with suppress(JournalError):
            await self.flush()
        return await (self._studying if is_long else self._browsing).run(query)

    async def may_have(self, action: str) -> bool:
        """False only if no event has this id."""
        if (after := self._used_ids.unread_after) is not None:
            self._used_ids.add_page(await self.read(lambda store: store.actions_after(after, PAGE)))
        return self._used_ids.may_have(action)

    async def record_of(self, action: str, *, is_urgent: bool = True) -> Record | None:
        """With what is not yet on disk. Unless it is urgent, it waits for its token's turn."""
        unwritten = [row for row in self._unwritten if row.action == action]

        def read(store: Store) -> Record | None:
            before = unwritten[0].seq if unwritten else None
            return record_from(chain(store.each_of_action(action, before), unwritten))

        return await (self.read(read) if is_urgent else self._browsing.run(read))

    async def following(self, after: int, *, with_readings: bool) -> tuple[list[Row], int, int]:
        """Waits for rows on disk past `after`. Returns some, the cursor to go on from, and the
        sequence number up to which readings have been pruned (0 if none of these were)."""
        while self.durable_seq <= after:
            await self._grown.wait()
        if after >= self._recent_after:
            first = bisect_right(self._recent, after, key=lambda row: row.seq)
            rows = fitting(self._recent[first : first + _PAGE_ROWS])
            return rows, rows[-1].seq, 0
        until = self.durable_seq

        def page(store: Store) -> tuple[list[Row], int]:
            rows = store.between(after, until, with_readings=with_readings, limit=_PAGE_ROWS)
            return rows, store.head().pruned_seq

        rows, pruned = await self.read(page)
        return rows, rows[-1].seq if rows else until, pruned

    async def prune_readings(self, keep_s: float) -> None:
        loop, prune = asyncio.get_running_loop(), self._writer.prune_readings
        count = _PRUNE_ROWS
        with suppress(JournalError):
            while count == _PRUNE_ROWS:
                cutoff = clock.wall_s() - keep_s
                count = await loop.run_in_executor(self._writing, prune, cutoff, _PRUNE_ROWS)

    async def close(self) -> None:
        with suppress(JournalError):
            await self.flush()
        while self._write:
            await self._write
        if self._timer:
            self._timer.cancel()
        self._browsing.close()
        self._studying.close()
        for threads, store in ((self._reading, self._reader), (self._writing, self._writer)):
            await asyncio.get_running_loop().run_in_executor(threads, store.close)
            threads.shutdown()

    def _add(
        self, topic: str, action: str | None, run: str | None, data: str, delay_s: float
    ) -> Row:
        self._seq += 1
        row = Row(self._seq, clock.wall_s(), self.now_s(), topic, action, run, data)
        self._unwritten.append(row)
        self._write_in(delay_s)
        return row

    def _write_in(self, delay_s: float) -> None:
        if self._timer is None:
            self._timer = asyncio.get_running_loop().call_later(delay_s, self._start_write)

    def _start_write(self) -> asyncio.Task[None]:
        if self._timer:
            self._timer.cancel()
            self._timer = None
        self._write = self._write or asyncio.create_task(self._write_rows())
        return self._write

    async def _write_rows(self) -> None:
        rows, snapshot, self._snapshot = list(self._unwritten), self._snapshot, None
        try:
            if rows:
                loop = asyncio.get_running_loop()
                await loop.run_in_executor(self._writing, self._commit, rows, snapshot)
                self._publish(rows)
        except JournalError as error:
            self.failure = str(error)
        finally:
            self._write = None
        if self._unwritten:
            self._write_in(_RETRY_S if self.failure else _GATHER_S)

    def _commit(self, rows: list[Row], due: tuple[int, Ledger] | None) -> None:
        snapshot = (
            Snapshot(due[0], snapshots.schema_key(), snapshots.packed(due[1])) if due else None
        )
        latest = self._writer.write(rows, snapshot)
        if self._mark:
            self._mark.note(rows, *latest)

    def _publish(self, rows: list[Row]) -> None:
        del self._unwritten[: len(rows)]
        self.failure, self.durable_seq = None, rows[-1].seq
        self._recent += rows
        self._recent_characters += sum(len(row.data) for row in rows)
        while len(self._recent) > _RECENT_ROWS or self._recent_characters > _RECENT_CHARACTERS:
            older = self._recent[: len(self._recent) // 2 + 1]
            del self._recent[: len(older)]
            self._recent_after = older[-1].seq
            self._recent_characters -= sum(len(row.data) for row in older)
        self._grown.set()
        self._grown.clear()
