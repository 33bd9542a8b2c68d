"""A trace's entries, each a JSON object with a time `t` and an `event`. See docs/qualify.md."""

import json
from collections.abc import Iterable
from dataclasses import asdict, is_dataclass
from typing import Any

from drivers.base import Sensed
from drivers.errors import (
    DeviceError,
    LinkDown,
    Misconfigured,
    NoReply,
    NotDone,
    Restarted,
    WrongDevice,
)
from drivers.links.unanswered import TEXT_BYTES

TRACE_FORMAT = 1
CALLS = ("connect", "poll", "beat", "perform", "settle", "halt", "make_safe")

Entry = dict[str, Any]

_ERRORS = (LinkDown, Misconfigured, NoReply, NotDone, Restarted, WrongDevice)


def of_bytes(data: bytes) -> Entry:
    return {"text": data.decode()} if TEXT_BYTES.issuperset(data) else {"hex": data.hex(" ")}


def bytes_in(entry: Entry) -> bytes:
    return str(entry["text"]).encode() if "text" in entry else bytes.fromhex(entry["hex"])


def of_result(result: object) -> Entry:
    if isinstance(result, Sensed):  # Without its files: a picture shows the lab.
        wells = {name: of_result(each)["result"] for name, each in result.wells.items()}
        result = {"values": dict(result.values), "faults": result.faults}
        result |= {"wells": wells} if wells else {}
    text = json.dumps(result, default=_plain)
    return {"result": json.loads(text, parse_constant=str)}


def of_error(error: BaseException) -> Entry:
    """Its kinds say what may have happened, and only they are compared in a replay."""
    kinds = [kind.__name__ for kind in (DeviceError, *_ERRORS) if isinstance(error, kind)]
    return {"error": kinds or [type(error).__name__], "message": str(error)}


def error_in(entry: Entry) -> Exception:
    kinds = tuple(kind for kind in _ERRORS if kind.__name__ in entry["error"])
    error: Exception = type("Replayed", kinds or (DeviceError,), {})(entry["message"])
    return error


def as_lines(entries: Iterable[Entry]) -> str:
    return "".join(json.dumps(entry) + "\n" for entry in entries)


def _plain(value: Any) -> Any:
    if is_dataclass(value) and not isinstance(value, type):
        return asdict(value)
    return dict(value) if hasattr(value, "keys") else repr(value)
