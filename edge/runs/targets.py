"""What a run aims at, and how far a measurement is from it."""

from collections.abc import Mapping
from functools import lru_cache
from itertools import product
from typing import Annotated, Any

from pydantic import BeforeValidator, Field, ValidationError

from protocol.model import InputError, Name, Number
from protocol.srgb import Hex, SrgbBox, channels

_NOT_RESULTS = ("step",)


def _checked(target: object) -> object:
    if not isinstance(target, dict) or len(target) != 1:
        return target
    ((name, value),) = target.items()
    try:
        if name == "srgb":
            channels(value)
            return target
        if name == "srgb_box":
            return {name: SrgbBox.model_validate(value)}
    except InputError as error:
        raise error.under(name) from None
    except ValidationError as error:
        problem = 'write each range from 0 to 255, lower end first: {"r": [150, 200], "g": …}'
        raise InputError(problem, name, *error.errors()[0]["loc"]) from None
    is_lab = isinstance(value, list) and len(value) == 3
    if not is_lab if name == "lab" else isinstance(value, list | str | dict):
        raise InputError("lab is three numbers, and anything else is one", name)
    return target


Target = Annotated[
    dict[Name, Number | list[Number] | Hex | SrgbBox],
    Field(min_length=1, max_length=1),
    BeforeValidator(_checked),
]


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


def is_colour(target: Mapping[str, Any] | None) -> bool:
    """Release 1.0 took `srgb` for the name of one number."""
    return any(isinstance(wanted, list | str | dict) for wanted in (target or {}).values())


def lab_of(target: Mapping[str, Any]) -> list[float]:
    """The colour of a target that `is_colour`. For a box, that of its middle."""
    from protocol.colour import srgb_to_lab  # numpy, only where there is colour

    ((name, wanted),) = target.items()
    if name == "lab":
        return list(wanted)
    srgb = channels(wanted) if name == "srgb" else [sum(wanted[each]) / 2 for each in "rgb"]
    return [float(each) for each in srgb_to_lab(srgb)]


def distance(target: Mapping[str, Any] | None, results: Mapping[str, Any]) -> float | None:
    """CIEDE2000 from a colour or from the nearest one in a box, and otherwise the difference."""
    if not target:
        return None
    ((name, wanted),) = target.items()
    found = results.get("lab" if is_colour(target) else name)
    if found is None or isinstance(found, list) != is_colour(target):
        return None
    if not is_colour(target):
        return round(float(abs(found - wanted)), 6)
    from protocol.colour import delta_e

    if name == "srgb_box":
        return round(_from_box(tuple(found), SrgbBox.model_validate(wanted)), 3)
    return round(float(delta_e(found, lab_of(target))), 3)


@lru_cache(maxsize=1024)
def _from_box(lab: tuple[float, ...], box: SrgbBox) -> float:
    import numpy as np

    from protocol.colour import delta_e, displayed, srgb_to_lab

    if box.holds(shown := displayed(lab)):
        return 0.0
    low, high = np.array(box.spans).T
    nearest, around = np.clip(shown, low, high), np.array(list(product(range(-2, 3), repeat=3)))
    for stride in (64, 32, 16, 8, 4, 2, 1, 1):
        tried = np.clip(nearest + stride * around, low, high)
        distances = delta_e(lab, srgb_to_lab(tried))
        nearest = tried[distances.argmin()]
    return float(distances.min())
