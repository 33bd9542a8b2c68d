"""A run's samples as one table, from its report."""

import csv
import io
from collections.abc import Mapping
from typing import Any

from edge.text import spreadsheet_cell

Data = Mapping[str, Any]

_FIRST = ("run", "sample", "plate", "barcode", "well", "recipe")
_OF_A_MEASUREMENT = ("action", "step", "kind")
_LAST = ("distance", "flags", "notes")
_CHANNELS = {"lab": "lab", "srgb": "rgb"}


def samples_csv(report: Data) -> str:
    """A row for each measurement of each sample, and one for a sample that has none. It starts
    with a byte order mark, without which Excel reads UTF-8 as the local code page."""
    pairs = [(s, each) for s in report["samples"] for each in s["measurements"] or [{}]]
    amounts = [_amounts(each if each.get("contents_ul") is not None else s) for s, each in pairs]
    lots = [{f"{name}_lot": ", ".join(s["lots"][name]) for name in s["lots"]} for s, _ in pairs]
    reagents = sorted({name for row in amounts for name in row})
    before = [*_FIRST, *reagents, *sorted({name for row in lots for name in row})]
    taken = {*before, *_OF_A_MEASUREMENT, *_LAST}
    results = [_results(each.get("results", {}), taken) for _, each in pairs]
    measured = dict.fromkeys(name for row in results for name in row)
    columns = [*before, *_OF_A_MEASUREMENT, *measured, *_LAST]

    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(map(spreadsheet_cell, columns))
    for (sample, each), held, lot, found in zip(pairs, amounts, lots, results, strict=True):
        absent = dict.fromkeys(reagents, 0) if sample["contents_ul"] is not None else {}
        row = {**absent, **held, **lot, **found, **_described(report, sample, each)}
        cells = map(row.get, columns)
        writer.writerow(spreadsheet_cell(c) if isinstance(c, str) else c for c in cells)
    return "\ufeff" + text.getvalue()


def _spans(held: Data) -> dict[str, list[float]]:
    return {
        f"{name}_{unit}": span
        for unit in ("ul", "mg")
        for name, span in (held[f"contents_{unit}"] or {}).items()
    }


def _amounts(held: Data) -> dict[str, float]:
    return {name: float(f"{(low + high) / 2:.9g}") for name, (low, high) in _spans(held).items()}


def _results(results: Data, taken: set[str]) -> dict[str, Any]:
    """A result's name is a client's choice, and must not take another column's place."""
    cells: dict[str, Any] = {}
    for name, value in results.items():
        if isinstance(value, list):
            cells |= zip((f"{name}_{each}" for each in _CHANNELS[name]), value, strict=True)
        else:
            cells[f"result.{name}" if name in taken else name] = value
    return cells


def _described(report: Data, sample: Data, measurement: Data) -> dict[str, Any]:
    plate, _, well = sample["vessel"].rpartition("/")
    added = [f"{name} {ul:.9g} µL" for name, ul in sample["added_ul"].items()]
    added += [f"{name} {mg:.9g} mg" for name, mg in sample["added_mg"].items()]
    flags = {
        "suspect": sample["suspect"],
        "vouched": sample["vouched"] and not sample["suspect"],
        "interrupted": sample["interrupted"],
        "foreign": sample["foreign"],
        "unmeasured": not measurement,
        "qc_failed": measurement and not measurement["passed"],
        "not_counted": not measurement.get("counts", True),
        "simulated": report["simulated"],
    }
    notes = [f"{pump} was found to have drifted." for pump in sample["suspect"]]
    notes += [f"{each['device']} drifted later. {each['why']}" for each in sample["vouched"]]
    notes += [f"It holds liquid from elsewhere ({origin})." for origin in sample["foreign"]]
    held = measurement if measurement.get("contents_ul") is not None else sample
    notes += [
        f"{name} is between {low:.9g} and {high:.9g}."
        for name, (low, high) in _spans(held).items()
        if high - low > 0.01 * high
    ]
    return {
        "run": report["run"],
        "sample": sample["number"],
        "plate": plate,
        "barcode": (sample["labware"] or {}).get("barcode"),
        "well": well,
        "recipe": ", ".join(added),
        **{key: measurement.get(key) for key in (*_OF_A_MEASUREMENT, "distance")},
        "flags": " ".join(flag for flag, holds in flags.items() if holds),
        "notes": " ".join(notes),
    }
