"""The part of a run's report that a screen follows while the run goes on."""

from collections.abc import Mapping
from typing import Any

from edge.runs.targets import is_colour, lab_of

MAX_SAMPLES = 400
_LEFT_OUT = ("actions", "plan", "rules", "departures", "progress", "twin", "journal")


def overview_of(report: Mapping[str, Any], *, has_colour: bool) -> dict[str, Any]:
    """With the latest samples. A station that measures no colour has not loaded numpy."""
    target_srgb = None
    if has_colour and is_colour(report["target"]):
        from protocol.colour import displayed

        target_srgb = displayed(lab_of(report["target"]))
    shown = {key: value for key, value in report.items() if key not in _LEFT_OUT}
    return {**shown, "samples": report["samples"][-MAX_SAMPLES:], "target_srgb": target_srgb}
