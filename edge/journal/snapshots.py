"""The ledger as bytes. A snapshot is only a cache, keyed by the ledger's schema."""

from collections.abc import Iterator
from functools import cache
from hashlib import sha256
from typing import Any, get_args

from pydantic import TypeAdapter

from edge.journal.camera_marks import CameraMarks
from edge.journal.measured_colours import MeasuredColours
from edge.version import VERSION
from interlocks import fold
from interlocks.ledger import Ledger

PARTS = (*fold.PARTS, CameraMarks, MeasuredColours)


@cache
def codec() -> TypeAdapter[Any]:
    return TypeAdapter(tuple[PARTS])  # type: ignore[valid-type]


def packed(ledger: Ledger) -> bytes:
    return codec().dump_json(tuple(ledger.of(kind) for kind in PARTS))


def unpacked(data: bytes | str) -> Ledger:
    """Raises ValidationError."""
    return Ledger(*codec().validate_json(data))


@cache
def schema_key() -> str:
    """With the version, since a new release may fold the same events in another way."""
    fields = "\n".join(field for kind in PARTS for field in _fields(kind))
    return f"{VERSION}+{sha256(fields.encode()).hexdigest()[:16]}"


def _fields(kind: Any) -> Iterator[str]:
    for name, annotation in getattr(kind, "__annotations__", {}).items():
        yield f"{name}: {getattr(annotation, '__name__', '')}"
        yield from _fields(annotation)
    for argument in get_args(kind):
        yield getattr(argument, "__name__", "")
        yield from _fields(argument)
