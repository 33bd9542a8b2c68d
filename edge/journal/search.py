"""Finds actions, and changes made to the station, in the whole journal. Blocking."""

import json
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from math import inf
from typing import Any, Literal, NamedTuple

from pydantic_core import to_jsonable_python

from edge.journal.replay import record_from, timestamp
from edge.journal.store import Row, Store
from protocol.records import Record

Only = Literal["actions", "refused", "failed", "suspect", "approved", "changes"]

SEARCHED_CHARACTERS = 4_000_000
"""One search gives up after reading this much, and says where to go on from."""

# The station's own bookkeeping, which tells a person nothing that a record does not.
_ROUTINE = frozenset({
    "progressed", "marked_suspect", "warned", "breached", "made_safe", "control_made_safe",
    "device_found", "declared", "sample_taken", "charted", "drift_traced", "heat_found",
    "run_checked", "vouched",
})  # fmt: skip
_BULKY = ("text", "correction", "evidence", "heating", "residues", "plan", "rules")
_LEFT_OUT = (*_BULKY, "vouched_vessels", "key")  # a run's right answers are sent to no client


class _Test(NamedTuple):
    marks: tuple[str, ...]
    """An action's rows have one of these if it can pass, which spares decoding most of them."""
    passes: Callable[[Record], object]


_TESTS: dict[Only | None, _Test] = {
    "refused": _Test(('"refused"',), lambda record: record.status == "refused"),
    "failed": _Test(
        ('"failed"', '"unknown"', '"cancelled"'),
        lambda record: record.status in ("failed", "unknown", "cancelled"),
    ),
    "suspect": _Test(('"marked_suspect"', '"suspect":["'), lambda record: record.suspect),
    "approved": _Test(('"approved"',), lambda record: record.approved_by),
}
_ANY = _Test(("",), lambda record: True)


@dataclass
class Search:
    store: Store
    text: str = ""
    only: Only | None = None
    since: float = -inf
    until: float = inf
    gave_up_at: Row | None = None

    def __post_init__(self) -> None:
        words = self.text.casefold().split()
        self._as_stored = [json.dumps(word, ensure_ascii=False)[1:-1] for word in words]
        self._patterns = [_starting_a_word(word) for word in words]
        self._left = SEARCHED_CHARACTERS

    def entries(self, before: int | None) -> Iterator[tuple[int, dict[str, Any]]]:
        """Newest first, each with its sequence number."""
        for row in self.store.each_newest_of(("action", "station"), before):
            self._left -= len(row.data)
            if self.since <= row.time < self.until and (found := self._entry(row)):
                yield row.seq, {"seq": row.seq, "time": timestamp(row.time), **found}
            if self._left <= 0:
                self.gave_up_at = row
                return

    def _entry(self, row: Row) -> dict[str, Any] | None:
        event = json.loads(row.data)
        if event["event"] == "submitted":
            record = None if self.only == "changes" else self._record(row)
            return {"action": record} if record else None
        if self.only not in (None, "changes") or event["event"] in _ROUTINE:
            return None
        change = {key: value for key, value in event.items() if key not in _LEFT_OUT}
        if event["event"] == "technician_requested":
            change["text"] = event["text"]  # a few words, where the others' is a whole file
        return {"change": change} if self._mentions_all(change) else None

    def _record(self, submission: Row) -> Record | None:
        rows, test = self.store.of_action(submission.action or ""), _TESTS.get(self.only, _ANY)
        stored = "".join(row.data for row in rows).casefold()
        self._left -= len(stored)
        may_pass = any(mark in stored for mark in test.marks)
        if rows[0] != submission or not may_pass or any(w not in stored for w in self._as_stored):
            return None
        record = record_from(rows)
        return record if record and test.passes(record) and self._mentions_all(record) else None

    def _mentions_all(self, entry: object) -> bool:
        if not self._patterns:
            return True
        text = "\n".join(_words_in(to_jsonable_python(entry))).casefold()
        return all(pattern.search(text) for pattern in self._patterns)


def _starting_a_word(word: str) -> re.Pattern[str]:
    """So `red` does not find "delivered", nor `A1` the well A12."""
    start = r"(?<![^\W_])" if word[0].isalnum() and word[0].isascii() else ""
    return re.compile(start + re.escape(word) + (r"(?!\d)" if word[-1].isdigit() else ""))


def _words_in(value: object) -> Iterator[str]:
    """Its texts, and the names of its numbers, such as a recipe's reagents."""
    match value:
        case str():
            yield value
        case list():
            for each in value:
                yield from _words_in(each)
        case dict():
            for key, each in value.items():
                yield from [key] if type(each) in (int, float) else _words_in(each)
