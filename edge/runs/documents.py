"""The files that are made from a run's report, as pieces of UTF-8. Blocking.

One call on a whole file would hold the interpreter from a daemon's loop.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any

from pydantic_core import to_json

from edge.runs.atif import trajectory
from edge.runs.page import page
from edge.runs.table import samples_csv


def as_json(value: object, margin: bytes = b"\n") -> Iterator[bytes]:
    inner = margin + b" "
    if value and isinstance(value, dict):
        for index, (key, each) in enumerate(value.items()):
            yield b"%b%b%b: " % (b"," if index else b"{", inner, to_json(str(key)))
            yield from as_json(each, inner)
        yield margin + b"}"
    elif value and isinstance(value, list):
        for index, each in enumerate(value):
            yield b"%b%b%b" % (b"," if index else b"[", inner, _whole(each, inner))
        yield margin + b"]"
    else:
        yield _whole(value, margin)


def _whole(value: object, margin: bytes) -> bytes:
    return to_json(value, indent=1).replace(b"\n", margin)


DOCUMENTS: dict[str, Callable[[Mapping[str, Any]], Iterable[bytes]]] = {
    "report.html": lambda report: map(str.encode, page(report)),
    "report.json": as_json,
    "samples.csv": lambda report: [samples_csv(report).encode()],
    "trajectory.json": lambda report: as_json(trajectory(report)),
}
