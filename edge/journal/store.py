"""The journal's SQLite file. Blocking: the daemon calls it only from threads of its own."""

import sqlite3
from collections.abc import Callable, Iterable, Iterator, Sequence
from hashlib import sha256
from pathlib import Path
from typing import Any, NamedTuple

JOURNAL_FORMAT = 1
GENESIS = "0" * 64

_SCHEMA = f"""
BEGIN;
CREATE TABLE events (
    seq INTEGER PRIMARY KEY, time REAL NOT NULL, clock_s REAL NOT NULL, topic TEXT NOT NULL,
    action TEXT, run TEXT, data TEXT NOT NULL, hash TEXT NOT NULL
);
CREATE INDEX events_by_action ON events (action) WHERE action IS NOT NULL;
CREATE INDEX events_by_run ON events (run) WHERE run IS NOT NULL;
CREATE TABLE readings (seq INTEGER PRIMARY KEY, time REAL NOT NULL, data TEXT NOT NULL);
CREATE TABLE head (seq INTEGER, hash TEXT, last_seq INTEGER, pruned_seq INTEGER);
INSERT INTO head VALUES (0, '{GENESIS}', 0, 0);
CREATE TABLE snapshot (seq INTEGER, version TEXT, ledger BLOB, hash TEXT);
PRAGMA user_version = {JOURNAL_FORMAT};
COMMIT;
"""
_COLUMNS = "seq, time, clock_s, topic, action, run, data"
_PAGE_CHARACTERS = 256 * 1024
_INSTRUCTIONS_BETWEEN_LOOKS = 10_000


class JournalError(Exception):
    """The journal cannot be read or written, or is not as it was written."""


class NotOurs(JournalError):
    """It may well be whole: it is closed to this user, or from a newer stationd."""


class Row(NamedTuple):
    """An event, or a sensor reading. The two share one sequence; only events are chained."""

    seq: int
    time: float
    clock_s: float
    topic: str
    action: str | None
    run: str | None
    data: str


class Head(NamedTuple):
    seq: int
    hash: str
    last_seq: int
    """Of events and readings together."""
    pruned_seq: int
    """Readings up to here are past retention."""


class Snapshot(NamedTuple):
    seq: int
    version: str
    ledger: bytes


def chain(previous: str, row: Row) -> str:
    fields = (previous, str(row.seq), repr(row.time), repr(row.clock_s), row.topic)
    return sha256(
        "\n".join((*fields, row.action or "", row.run or "", row.data)).encode()
    ).hexdigest()


def fitting(rows: Iterable[Row]) -> list[Row]:
    """The first rows, up to the one that fills a page."""
    page, size = [], 0
    for row in rows:
        page.append(row)
        if (size := size + len(row.data)) >= _PAGE_CHARACTERS:
            break
    return page


class Store:
    def __init__(
        self, path: Path, *, writable: bool = False, unwanted: Callable[[], bool] | None = None
    ) -> None:
        """Once `unwanted` says so, reading raises JournalError."""
        self._unwanted = unwanted
        self._path = path
        try:
            mode = "rwc" if writable else "ro"
            self._db = sqlite3.connect(
                f"{path.absolute().as_uri()}?mode={mode}", uri=True, check_same_thread=False
            )
            self._db.set_progress_handler(unwanted, _INSTRUCTIONS_BETWEEN_LOOKS)
            (version,) = self._db.execute("PRAGMA user_version").fetchone()
            if version > JOURNAL_FORMAT:
                raise NotOurs(
                    f"{path} has format {version}, and this stationd reads up to "
                    f"{JOURNAL_FORMAT}; upgrade stationd"
                )
            if writable:
                self._db.execute("PRAGMA journal_mode = WAL")
                self._db.execute("PRAGMA synchronous = FULL")
                if version == 0:
                    self._db.executescript(_SCHEMA)
            self.head()
        except sqlite3.Error as error:
            # Even a reader needs SQLite's side files, which exist only while a daemon runs.
            name = getattr(error, "sqlite_errorname", "")
            is_closed = name == "SQLITE_READONLY_DIRECTORY"
            problem = "closed to this user while no daemon runs; use sudo" if is_closed else error
            is_damaged = name in ("SQLITE_ERROR", "SQLITE_CORRUPT", "SQLITE_NOTADB")
            raise (JournalError if is_damaged else NotOurs)(f"{path}: {problem}") from None

    def close(self) -> None:
        self._db.close()

    def head(self) -> Head:
        if not (found := self._select("SELECT * FROM head")):
            raise JournalError("the journal's head row is missing")
        return Head(*found[0])

    def write(self, rows: Sequence[Row], snapshot: Snapshot | None = None) -> tuple[int, str]:
        """All or nothing, and on disk when it returns the latest event's number and hash."""
        try:
            with self._db:
                seq, digest, last_seq, _ = self.head()
                for row in rows:
                    if row.seq <= last_seq:
                        continue  # an earlier commit reported failure and yet took effect
                    if row.topic == "sensor":
                        values = (row.seq, row.time, row.data)
                        self._db.execute("INSERT INTO readings VALUES (?, ?, ?)", values)
                        continue
                    seq, digest = row.seq, chain(digest, row)
                    self._db.execute("INSERT INTO events VALUES (?,?,?,?,?,?,?,?)", (*row, digest))
                    if snapshot and snapshot.seq == seq:
                        self._db.execute("DELETE FROM snapshot")
                        sealed = (*snapshot, _seal(digest, snapshot.ledger))
                        self._db.execute("INSERT INTO snapshot VALUES (?, ?, ?, ?)", sealed)
                head = (seq, digest, max(last_seq, rows[-1].seq))
                self._db.execute("UPDATE head SET seq = ?, hash = ?, last_seq = ?", head)
        except sqlite3.Error as error:
            raise JournalError(f"the journal cannot be written: {error}") from None
        return seq, digest

    def prune_readings(self, before_time: float, most: int) -> int:
        """Drops the oldest readings, up to the first that is new enough. Returns how many."""
        try:
            with self._db:
                oldest = self._db.execute(
                    "SELECT seq, time FROM readings ORDER BY seq LIMIT ?", (most,)
                ).fetchall()
                count = next(
                    (i for i, (_, t) in enumerate(oldest) if t >= before_time), len(oldest)
                )
                if count:
                    last = (oldest[count - 1][0],)
                    self._db.execute("DELETE FROM readings WHERE seq <= ?", last)
                    self._db.execute("UPDATE head SET pruned_seq = ?", last)
                return count
        except sqlite3.Error as error:
            raise JournalError(f"the journal cannot be written: {error}") from None

    def snapshot(self) -> Snapshot | None:
        """The latest, unless it does not belong to this chain."""
        found = self._select(
            "SELECT seq, version, ledger, s.hash, e.hash FROM snapshot s JOIN events e USING (seq)"
        )
        sealed = (Snapshot(*each[:3]) for each in found if each[3] == _seal(each[4], each[2]))
        return next(sealed, None)

    def verified(self, after: int = 0) -> Iterator[Row]:
        """Every event after this one. Raises JournalError where the chain is broken."""
        self._db.execute("BEGIN")  # one view, while the daemon goes on writing
        try:
            head = self.head()
            start = self._db.execute("SELECT hash FROM events WHERE seq = ?", (after,)).fetchone()
            seq, digest = after, start[0] if start else GENESIS
            query = f"SELECT {_COLUMNS}, hash FROM events WHERE seq > ? ORDER BY seq"
            for *fields, stored in self._db.execute(query, (after,)):
                self._require_wanted()
                row = Row(*fields)
                seq, digest = row.seq, chain(digest, row)
                if digest != stored:
                    raise JournalError(
                        f"the chain breaks at event {seq}: it was edited or moved, or the one "
                        "before it was removed"
                    )
                yield row
            if (seq, digest) != head[:2]:
                raise JournalError(f"the journal ends at event {seq}, and should end at {head.seq}")
        except (sqlite3.Error, TypeError) as error:
            raise JournalError(f"the journal is damaged: {error}") from None
        finally:
            self._db.rollback()

    def hash_at(self, seq: int) -> str | None:
        found = self._select("SELECT hash FROM events WHERE seq = ?", seq)
        return found[0][0] if found else None

    def actions_begun(self, after: int) -> list[str]:
        query = "SELECT DISTINCT action FROM events NOT INDEXED WHERE seq > ? AND topic = ?"
        return [action for (action,) in self._select(query, after, "operation")]

    def actions_after(self, action: str, limit: int) -> list[str]:
        """In the order of their ids."""
        query = "SELECT DISTINCT action FROM events WHERE action > ? ORDER BY action LIMIT ?"
        return [found for (found,) in self._select(query, action, limit)]

    def last_event(self) -> Row | None:
        return next(iter(self._rows("ORDER BY seq DESC LIMIT 1")), None)

    def of_action(self, action: str) -> list[Row]:
        return self._rows("WHERE action = ? ORDER BY seq", action)

    def is_first_of_action(self, row: Row) -> bool:
        """False for the second submission of an action that a failing disk had refused."""
        return not self._rows("WHERE action = ? AND seq < ? LIMIT 1", row.action, row.seq)

    def each_of_action(self, action: str, before: int | None = None) -> Iterator[Row]:
        return self._each("WHERE action = ? AND seq < ? ORDER BY seq", action, before or 2**62)

    def of_run(self, run: str, topic: str | None, after: int, limit: int) -> list[Row]:
        """The run's own events (`station`), and the submissions that name it (`action`). Large
        rows come fewer at a time, so ask until there are none."""
        condition = "WHERE run = ?1 AND (?2 IS NULL OR topic = ?2) AND seq > ?3"
        return fitting(self._each(f"{condition} ORDER BY seq LIMIT ?4", run, topic, after, limit))

    def observed_in(self, run: str, mentioning: str) -> Iterator[Row]:
        """The observations of a run's actions that have this text in them."""
        return self._each(
            "WHERE action IN (SELECT action FROM events WHERE run = ?)"
            " AND topic = 'observation' AND instr(data, ?)",
            run,
            mentioning,
        )

    def troubled_in(self, run: str) -> set[str]:
        """All of a run's actions but those that, with nothing to remark, are done or on the way."""
        query = (
            "SELECT action FROM events WHERE action IN (SELECT action FROM events WHERE run = ?)"
            " AND topic != 'operation' AND (json_extract(data, '$.event') = 'breached'"
            " OR json_extract(data, '$.status') NOT IN ('queued', 'running', 'done')"
            " OR json_extract(data, '$.detail') != '')"
        )
        return {action for (action,) in self._select(query, run)}

    def size_of_run(self, run: str) -> int:
        """The characters in its renewals and its actions' events, but for their operations."""
        query = (
            "SELECT total(length(data)) FROM events WHERE topic != 'operation'"
            " AND (action IN (SELECT action FROM events WHERE run = ?1) OR run = ?1"
            " AND topic = 'station' AND json_extract(data, '$.event') = 'run_renewed')"
        )
        return int(self._select(query, run)[0][0])

    def of_kinds(self, events: Sequence[str], after: int, until: int) -> Iterator[Row]:
        """Events of these kinds in the topic `station`."""
        return self._each(
            "WHERE seq > ? AND seq <= ? AND topic = 'station'"
            f" AND json_extract(data, '$.event') IN ({','.join('?' * len(events))}) ORDER BY seq",
            after,
            until,
            *events,
        )

    def newest(
        self, topic: str, event: str | None, limit: int, before: int | None = None
    ) -> list[Row]:
        return list(self.each_newest(topic, event, limit, before))

    def each_newest(
        self, topic: str, event: str | None, limit: int | None, before: int | None = None
    ) -> Iterator[Row]:
        """The latest events of a topic, or of one kind in it, newest first."""
        return self._each(
            "WHERE seq < ?1 AND topic = ?2 AND (?3 IS NULL OR json_extract(data, '$.event') = ?3)"
            " ORDER BY seq DESC LIMIT ?4",
            before or 2**62,
            topic,
            event,
            -1 if limit is None else limit,
        )

    def each_newest_of(self, topics: tuple[str, str], before: int | None) -> Iterator[Row]:
        condition = "WHERE seq < ? AND topic IN (?, ?) ORDER BY seq DESC"
        return self._each(condition, before or 2**62, *topics)

    def first_of_latest(self, event: str, count: int) -> int | None:
        """Where the latest so many events of this kind in the topic `action` begin."""
        return min((row.seq for row in self.each_newest("action", event, count)), default=None)

    def newest_with(self, topic: str, path: str, limit: int) -> Iterator[Row]:
        """The latest events of a topic that have a value at this JSON path, newest first."""
        condition = "WHERE topic = ? AND json_extract(data, ?) IS NOT NULL"
        return self._each(f"{condition} ORDER BY seq DESC LIMIT ?", topic, path, limit)

    def between(self, after: int, until: int, *, with_readings: bool, limit: int) -> list[Row]:
        """Large rows come fewer at a time, so ask until there are none."""
        query = "WHERE seq > ?1 AND seq <= ?2"
        if with_readings:
            query += (
                " UNION ALL SELECT seq, time, 0, 'sensor', NULL, NULL, data FROM readings"
                " WHERE seq > ?1 AND seq <= ?2"
            )
        return fitting(self._each(f"{query} ORDER BY seq LIMIT ?3", after, until, limit))

    def readings_before(self, seq: int, limit: int) -> list[tuple[float, str]]:
        """The time and data of the latest that are still kept, oldest first."""
        query = "SELECT time, data FROM readings WHERE seq < ? ORDER BY seq DESC LIMIT ?"
        return self._select(query, seq, limit)[::-1]

    def copy_to(self, path: Path) -> None:
        """A consistent copy, even while the daemon writes."""
        try:
            self._db.execute("VACUUM INTO ?", (str(path.absolute()),))
        except sqlite3.Error as error:
            raise JournalError(f"the journal cannot be copied: {error}") from None

    def _select(self, query: str, *parameters: object) -> list[Any]:
        try:
            return self._db.execute(query, parameters).fetchall()
        except sqlite3.Error as error:
            raise JournalError(f"{self._path} cannot be read: {error}") from None

    def _rows(self, condition: str, *parameters: object) -> list[Row]:
        return list(self._each(condition, *parameters))

    def _each(self, condition: str, *parameters: object) -> Iterator[Row]:
        query = f"SELECT {_COLUMNS} FROM events {condition}"
        try:
            for fields in self._db.execute(query, parameters):
                self._require_wanted()
                yield Row(*fields)
        except sqlite3.Error as error:
            raise JournalError(f"the journal cannot be read: {error}") from None

    def _require_wanted(self) -> None:
        if self._unwanted and self._unwanted():
            raise JournalError("nobody waits for this any more")


def _seal(event_hash: str, ledger: bytes) -> str:
    return sha256(event_hash.encode() + ledger).hexdigest()
