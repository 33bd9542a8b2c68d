"""Every kind of step. A step that has none cannot be submitted."""

from collections.abc import Sequence
from importlib import import_module
from typing import Any, get_args

from edge.planning.steps.base import StepKind
from protocol.layout import Layout
from protocol.model import InputError, Model
from protocol.steps import MAX_MEASURED, AnyStep

MODULES = (
    "liquids",
    "tips",
    "labware",
    "motion",
    "controls",
    "hold",
    "measure",
    "homing",
    "calibration",
    "reference_colours",
)
"""Of this package, each with its `KINDS`."""

KINDS: dict[type[Model], type[StepKind[Any]]] = {
    kind.model: kind for name in MODULES for kind in import_module(f"{__package__}.{name}").KINDS
}


def kind_of(step: AnyStep) -> type[StepKind[Any]]:
    if (kind := KINDS.get(type(step))) is None:
        raise InputError(f"this station cannot `{step.do}`", "do")
    return kind


def possible_steps(layout: Layout) -> dict[str, list[str]]:
    """Each step that this station can do, with the keys that are of use on it."""
    possible = {}
    for model, kind in KINDS.items():
        if kind.is_possible(layout):
            (name,), useless = (
                get_args(model.model_fields["do"].annotation),
                kind.useless_keys(layout),
            )
            keys = (field.alias or key for key, field in model.model_fields.items())
            possible[name] = [key for key in keys if key not in useless]
    return possible


def check_names(steps: Sequence[AnyStep], layout: Layout) -> None:
    has_filled, measurements = False, 0
    for index, step in enumerate(steps):
        try:
            kind = kind_of(step)
            kind.check_names(step, layout)
            measurements += kind.measurements(step, layout)
            if measurements > MAX_MEASURED:
                problem = f"would be measurement {measurements}; an action takes {MAX_MEASURED}"
                raise InputError(f"{problem} at most, so split it")
            if kind.follows_a_fill(step) and not has_filled:
                raise InputError("is required, as no earlier step fills a vessel", "vessel")
        except InputError as error:
            raise error.under("steps", index) from None
        has_filled = has_filled or kind.fills(step)
