"""The files that are made from a run's report. Blocking."""

from collections.abc import Callable, Mapping
from typing import Any

from pydantic_core import to_json

from edge.runs.atif import trajectory
from edge.runs.page import page
from edge.runs.table import samples_csv


def as_json(value: object, margin: str = "\n") -> str:
    """A list's items go one at a time, since a call holds the interpreter from a daemon's loop."""
    inner = margin + " "
    if value and isinstance(value, dict):
        entries = (f"{_whole(str(key), '')}: {as_json(each, inner)}" for key, each in value.items())
        return f"{{{inner}{f',{inner}'.join(entries)}{margin}}}"
    if value and isinstance(value, list):
        return f"[{inner}{f',{inner}'.join(_whole(each, inner) for each in value)}{margin}]"
    return _whole(value, margin)


def _whole(value: object, margin: str) -> str:
    return to_json(value, indent=1).decode().replace("\n", margin)


DOCUMENTS: dict[str, Callable[[Mapping[str, Any]], str]] = {
    "report.html": page,
    "report.json": as_json,
    "samples.csv": samples_csv,
    "trajectory.json": lambda report: as_json(trajectory(report)),
}
