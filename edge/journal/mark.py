"""`journal.mark`: a witness, outside the journal, of how far it had got. Blocking.

Its first line has a fixed width, and names the latest event. Each later line is the id of an action
that reached a device or a person. It is written after each commit, so a whole journal is never
behind it.
"""

import json
import os
import re
from collections import deque
from collections.abc import Iterable, Sequence
from contextlib import closing, suppress
from pathlib import Path

from edge.files.folder import Folder, write_atomically
from edge.journal.store import JournalError, NotOurs, Row, Store

_FIRST_LINE = re.compile(rb"stationd-mark 1 (\d{20}) ([0-9a-f]{64})\n")
_RECENT_ACTIONS = 64
_WHAT_TO_DO = (
    "Put the right journal back, or restore a backup into an empty folder. If it is lost for good, "
    "`stationd journal accept-loss` goes on without it."
)


class Mark:
    """Raises JournalError if it cannot be written."""

    def __init__(self, folder: Folder, store: Store) -> None:
        self._folder, self._store = folder, store
        self._journal_path = folder.journal
        self._journal = self._journal_path.stat()
        self._noted: deque[str | None] = deque(maxlen=_RECENT_ACTIONS)
        try:
            self._path = self._catch_up()
        except OSError as error:
            raise JournalError(f"the journal's mark cannot be written: {error}") from None

    def note(self, rows: Sequence[Row], seq: int, digest: str) -> None:
        """Once they are committed, and before anything that they announce is sent."""
        begun = dict.fromkeys(row.action for row in rows if row.topic == "operation")
        fresh = [action for action in begun if action not in self._noted]
        try:
            if not os.path.samestat(self._journal, now := self._journal_path.stat()):
                raise OSError("another file has taken its place")
            if not now.st_size:
                raise OSError("it has been emptied")
            if all(row.topic == "sensor" for row in rows):
                return
            if not self._path.exists():
                self._path = self._catch_up()
            with self._path.open("r+b") as file:
                file.write(_first_line(seq, digest))
                if fresh:
                    file.seek(0, os.SEEK_END)
                    file.write(_lines(fresh))
                    file.flush()
                    os.fdatasync(file.fileno())
        except OSError as error:
            raise JournalError(f"the journal cannot be written: {error}") from None
        self._noted.extend(fresh)

    def _catch_up(self) -> Path:
        """Takes in what a crash, or a release that kept no mark, has left out."""
        path, (seq, digest, *_) = place_of(self._folder), self._store.head()
        if reached := _reached(path):
            with path.open("ab") as file:
                file.write(_lines(self._store.actions_begun(reached[0])))
        else:
            write_mark(path, seq, digest, [*marked_actions(path), *self._store.actions_begun(0)])
        return path


def place_of(folder: Folder) -> Path:
    """Beside `state/`, so that it outlives that; inside it, if only that can be written."""
    beside, inside = folder.root / "journal.mark", folder.state / "journal.mark"
    if beside.exists() or inside.exists():
        return beside if beside.exists() else inside
    return beside if os.access(folder.root, os.W_OK) else inside


def write_mark(path: Path, seq: int, digest: str, actions: Iterable[str]) -> None:
    write_atomically(path, _first_line(seq, digest) + _lines(dict.fromkeys(actions)), 0o640)


def marked_actions(path: Path) -> list[str]:
    found = []
    for line in path.read_bytes().splitlines() if path.exists() else ():
        with suppress(ValueError):  # the first line, or one that a power cut tore
            found += [json.loads(line)] if line.startswith(b'"') else []
    return list(dict.fromkeys(found))


def loss_in(folder: Folder) -> str | None:
    """What shows that the journal is not all that was written. Changes nothing."""
    path, mark = folder.journal, place_of(folder)
    if not path.exists():
        # Every daemon makes the artifacts' folder, just after its journal.
        sign = next((each for each in (mark, folder.artifacts) if each.exists()), None)
        return f"{path} is missing, and {sign.name} shows that it has been used" if sign else None
    if not path.stat().st_size:
        return f"{path} is empty"
    with closing(Store(path)) as store:
        seq, digest = _reached(mark) or (0, "")
        if seq and store.hash_at(seq) != digest:
            return f"{path} lacks event {seq}: it is an older copy, or another station's"
    return None


def require_journal(folder: Folder) -> None:
    """Raises JournalError, so that a lost journal is never taken for an empty bench."""
    try:
        problem = loss_in(folder)
    except NotOurs:
        raise
    except JournalError as error:
        problem = str(error)
    if problem:
        raise JournalError(f"{problem}.\n{_WHAT_TO_DO}")


def _reached(path: Path) -> tuple[int, str] | None:
    with suppress(FileNotFoundError), path.open("rb") as file:
        if found := _FIRST_LINE.fullmatch(file.readline(200)):
            return int(found[1]), found[2].decode()
    return None


def _first_line(seq: int, digest: str) -> bytes:
    return f"stationd-mark 1 {seq:020} {digest}\n".encode()


def _lines(actions: Iterable[str | None]) -> bytes:
    """Each starts its own line, whatever a failed write has left before it."""
    return "".join(f"\n{json.dumps(action)}" for action in actions).encode()
