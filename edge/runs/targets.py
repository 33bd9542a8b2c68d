"""How far a measurement is from what a run aims at."""

from collections.abc import Mapping
from typing import Any

_NOT_RESULTS = ("step",)


def results_of(observation: Mapping[str, Any]) -> dict[str, Any]:
    """Its colour and its single numbers, those that a technician reported included."""
    if observation.get("kind") == "reading":
        # A setpoint that is read back shows what was asked for, not what was achieved.
        is_a_result = observation["value"] is not None and not observation["read_back"]
        return {observation["reading"]: observation["value"]} if is_a_result else {}
    values = {**observation, **observation.get("results", {})}
    return {
        name: value
        for name, value in values.items()
        if name not in _NOT_RESULTS
        and (type(value) in (int, float) or (name in ("lab", "srgb") and value))
    }


def distance(target: Mapping[str, Any] | None, results: Mapping[str, Any]) -> float | None:
    """CIEDE2000 for a colour, and otherwise the difference."""
    if not target:
        return None
    ((name, wanted),) = target.items()
    found = results.get(name)
    if found is None or isinstance(found, list) != isinstance(wanted, list):
        return None
    if name == "lab":
        from protocol.colour import delta_e  # numpy, only where there is colour

        return round(float(delta_e(found, wanted)), 3)
    return round(float(abs(found - wanted)), 6)
