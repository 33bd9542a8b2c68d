"""From what a device gave for a `Sense` to the values of one observation."""

from math import inf, isfinite
from typing import Any

from drivers.base import Sensed
from edge.planning.measuring import is_read_back, units_of
from protocol.devices import Measurement
from protocol.layout import Layout
from protocol.operations import Sense


def share_of(well: str | None, sense: Sense, whole: Sensed, layout: Layout) -> Sensed:
    """What concerns this well, or all of it if the operation listed none."""
    sensed = whole
    if well and sense.wells:
        missing = Sensed(faults=() if whole.faults else ("missing: the device gave no result",))
        own = whole.wells.get(well, missing)
        sensed = Sensed(own.values, (*whole.faults, *own.faults), whole.artifacts + own.artifacts)
    if sense.reading is None:
        return sensed
    declared = layout.capabilities[sense.device].measurements.get(sense.reading, Measurement(""))
    value = sensed.values.get("value")
    faults = sensed.faults or _faults_of(value, declared)
    number = None if faults or value is None else float(value)
    # Rules and the drift check know a pH by this key, however it was asked for.
    values = {"value": number, "ph": number} if sense.reading == "ph" else {"value": number}
    return Sensed(values, faults, sensed.artifacts)


def labels_of(sense: Sense, layout: Layout) -> dict[str, Any]:
    """What says which reading it is, even when there is no number."""
    if sense.reading is None:
        return {}
    return {
        "reading": sense.reading,
        "unit": units_of(sense.device, layout)[sense.reading],
        "read_back": is_read_back(sense.device, sense.reading, layout),
    }


def _faults_of(value: object, declared: Measurement) -> tuple[str, ...]:
    if not isinstance(value, int | float) or not isfinite(value):
        return ("quality: the device gave no number",)
    low = -inf if declared.minimum is None else declared.minimum
    high = inf if declared.maximum is None else declared.maximum
    return () if low <= value <= high else (f"range: it is outside {low:g} to {high:g}",)
