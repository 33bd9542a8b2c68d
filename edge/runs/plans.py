"""A run's declared plan: steps, of which any key but `do` may be left open."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, get_args

from protocol.model import InputError
from protocol.names import require
from protocol.records import Record
from protocol.steps import STEP_KINDS, STEPS, AnyStep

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


def departures_from(
    plan: Sequence[Mapping[str, Any]], records: Sequence[Record], *, is_over: bool
) -> list[dict[str, Any]]:
    """The fewest changes that turn the plan into the steps that were carried out."""
    from edge.runs.alignment import Move, best_moves, differing  # numpy, only where there is a plan

    taken = [step for record in records for step in _taken(record)]
    moves = best_moves(plan, [each["taken"] for each in taken], is_over=is_over)
    departures: list[dict[str, Any]] = []
    i = j = 0
    while i < len(plan) or j < len(taken):
        planned = {"plan_step": i, "planned": plan[i]} if i < len(plan) else {}
        done = taken[j] if j < len(taken) else {}
        if (move := moves.item(i, j)) == Move.PAIR:
            if keys := differing(plan[i], done["taken"]):
                departures.append({"kind": "changed", **planned, **done, "keys": keys})
            i, j = i + 1, j + 1
        elif move == Move.UNPLANNED:
            departures.append({"kind": "unplanned", **done})
            j += 1
        else:
            if done or is_over:
                departures.append({"kind": "skipped", **planned})
            i += 1
    return departures


def _taken(record: Record) -> Iterator[dict[str, Any]]:
    """With defaults, and the vessels that the station chose, filled in."""
    done = record.steps[: record.steps_done]
    for index, step in enumerate(STEPS.validate_python(done) if done else []):
        keys = step.model_dump(by_alias=True)
        keys |= {key: record.vessels[index] for key in ("to", "vessel") if key in keys}
        given = {key: value for key, value in keys.items() if value is not None}
        yield {"action": record.id, "step": index, "taken": given}
