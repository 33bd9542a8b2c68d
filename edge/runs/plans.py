"""A run's declared plan: steps, of which any key but `do` may be left open."""

from collections.abc import Mapping, Sequence
from typing import Any, get_args

from protocol.model import InputError
from protocol.names import require
from protocol.steps import STEP_KINDS, AnyStep

_KEYS = {
    kind: [field.alias or name for name, field in step.model_fields.items()]
    for kind, step in zip(STEP_KINDS, get_args(AnyStep), strict=True)
}


def check_plan(plan: Sequence[Mapping[str, Any]]) -> None:
    for index, step in enumerate(plan):
        if not isinstance(kind := step.get("do"), str):
            raise InputError("is required", "plan", index, "do")
        keys = _KEYS[require(kind, STEP_KINDS, "kind of step", "plan", index, "do")]
        for key in step:
            require(key, keys, "key", "plan", index, key)
