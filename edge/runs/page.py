"""A run's report as one HTML page, with its plots as inline SVG."""

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby
from math import ceil, floor, log10
from typing import Any

from edge.pages import render_in_pieces
from edge.runs.targets import is_colour, lab_of

_LEFT, _RIGHT, _TOP, _BOTTOM = 52, 790, 12, 212
# Told apart by the colour-blind. A reagent that is named for a colour is drawn in it.
_PALETTE = ("#e69f00", "#cc79a7", "#56b4e9", "#8c6d31", "#7b61b3", "#555555")
_NAMED = {
    "red": "#d5452f",
    "green": "#009e73",
    "blue": "#0072b2",
    "yellow": "#f0e442",
    "water": "#cfd8dc",
}


@dataclass(frozen=True)
class Axes:
    """Samples across, and one quantity up."""

    samples: int
    ticks: list[float]

    @classmethod
    def spanning(cls, samples: int, values: Sequence[float]) -> "Axes":
        low, high = min(0.0, *values), max(0.0, *values)
        rough = (high - low) / 5 or 1.0
        unit = 10.0 ** floor(log10(rough))
        step = next(unit * factor for factor in (1, 2, 5, 10) if unit * factor >= rough)
        first = floor(low / step)
        return cls(samples, [n * step for n in range(first, max(ceil(high / step), first + 1) + 1)])

    @property
    def pitch(self) -> float:
        return (_RIGHT - _LEFT) / self.samples

    @property
    def labelled(self) -> range:
        return range(1, self.samples + 1, ceil(self.samples / 24))

    def x(self, sample: float) -> float:
        return round(_LEFT + (sample - 0.5) * self.pitch, 1)

    def y(self, value: float) -> float:
        share = (value - self.ticks[0]) / (self.ticks[-1] - self.ticks[0])
        return round(_BOTTOM - share * (_BOTTOM - _TOP), 1)


def page(report: Mapping[str, Any]) -> Iterator[str]:
    samples = report["samples"]
    quantity, points = _points(report)
    totals = [sum(sample["added_ul"].values()) for sample in samples]
    reagents = dict.fromkeys(name for sample in samples for name in sample["added_ul"])
    return render_in_pieces(
        "report.html",
        run=report,
        aim={"lab": lab_of(report["target"])} if is_colour(report["target"]) else {},
        quantity=quantity,
        points=points,
        progress_axes=points and Axes.spanning(len(samples), [value for _, value, _ in points]),
        recipe_axes=samples and Axes.spanning(len(samples), totals),
        fills={
            name: _NAMED.get(name, _PALETTE[index % len(_PALETTE)])
            for index, name in enumerate(reagents)
        },
        css_colour=_css_colour,
        as_text=_as_text,
        as_ranges=_as_ranges,
    )


def _points(report: Mapping[str, Any]) -> tuple[str, list[tuple[Any, float, str]]]:
    """The distance from the target; or with no target, the first number that was measured."""
    measured = [(sample, each) for sample in report["samples"] for each in sample["measurements"]]
    if target := report["target"]:
        title = (
            "ΔE00 from the target" if is_colour(target) else f"Distance from {next(iter(target))}"
        )
        values = [each["distance"] for _, each in measured]
    else:
        names = (
            name
            for _, each in measured
            for name, value in each["results"].items()
            if name == "lab" or not isinstance(value, list)
        )
        name = next(names, "")
        title = "Lightness, L*" if name == "lab" else name
        found = (each["results"].get(name) for _, each in measured)
        values = [value[0] if isinstance(value, list) else value for value in found]
    return title, [
        (sample, value, _css_colour(each["results"]))
        for (sample, each), value in zip(measured, values, strict=True)
        if value is not None
    ]


def _css_colour(results: Mapping[str, Any]) -> str:
    lab = results.get("lab")
    if not isinstance(lab, list):
        return "#0072b2"
    from protocol.colour import displayed  # numpy, only where there is colour

    return "#" + bytes(displayed(lab)).hex()


def _as_ranges(numbers: Sequence[int]) -> str:
    runs = [[n for _, n in run] for _, run in groupby(enumerate(numbers), lambda p: p[1] - p[0])]
    spelt = (f"{run[0]} to {run[-1]}" if run[2:] else ", ".join(map(str, run)) for run in runs)
    return ", ".join(spelt) or "none"


def _as_text(value: object) -> str:
    """Compact, and in the order given: a recipe's order matters."""
    match value:
        case dict():
            return ", ".join(
                f"{key} ({_as_text(each)})" if isinstance(each, dict) else f"{key} {_as_text(each)}"
                for key, each in value.items()
            )
        case list():
            return f"[{', '.join(map(_as_text, value))}]"
        case float():
            return f"{value:.10g}"
    return value if isinstance(value, str) else json.dumps(value)
