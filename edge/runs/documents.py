"""The files that are made from a run's report. Blocking."""

import json
from collections.abc import Callable, Mapping
from typing import Any

from edge.runs.atif import trajectory
from edge.runs.page import page
from edge.runs.table import samples_csv


def as_json(value: object) -> str:
    return json.dumps(value, indent=1, ensure_ascii=False)


DOCUMENTS: dict[str, Callable[[Mapping[str, Any]], str]] = {
    "report.html": page,
    "report.json": as_json,
    "samples.csv": samples_csv,
    "trajectory.json": lambda report: as_json(trajectory(report)),
}
