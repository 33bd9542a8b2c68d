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
    taken = [step for record in records for step in _taken(record)]
    costs = _costs(plan, taken, is_over)
    departures: list[dict[str, Any]] = []
    i = j = 0
    while i < len(plan) or j < len(taken):
        planned = {"plan_step": i, "planned": plan[i]} if i < len(plan) else {}
        done = taken[j] if j < len(taken) else {}
        cost = _pairing_cost(plan[i], done["taken"]) if planned and done else None
        if cost is not None and costs[i][j] == cost + costs[i + 1][j + 1]:
            if cost:
                keys = _differing(plan[i], done["taken"])
                departures.append({"kind": "changed", **planned, **done, "keys": keys})
            i, j = i + 1, j + 1
        elif done and costs[i][j] == 1 + costs[i][j + 1]:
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


def _differing(planned: Mapping[str, Any], taken: Mapping[str, Any]) -> list[str]:
    def in_order(value: object) -> object:
        return list(value.items()) if isinstance(value, dict) else value

    return [
        key
        for key, value in planned.items()
        if value is not None and in_order(value) != in_order(taken.get(key))
    ]


def _pairing_cost(planned: Mapping[str, Any], taken: Mapping[str, Any]) -> int | None:
    return int(bool(_differing(planned, taken))) if planned["do"] == taken["do"] else None


def _costs(
    plan: Sequence[Mapping[str, Any]], taken: Sequence[dict[str, Any]], is_over: bool
) -> list[list[int]]:
    """Edit distances between the tails. While a run is open, the plan's end is yet to come."""
    rows = [list(range(len(taken), -1, -1))]
    for planned in reversed(plan):
        below, row = rows[-1], [0] * len(taken) + [rows[-1][-1] + is_over]
        for j in reversed(range(len(taken))):
            row[j] = 1 + min(below[j], row[j + 1])
            if (cost := _pairing_cost(planned, taken[j]["taken"])) is not None:
                row[j] = min(row[j], cost + below[j + 1])
        rows.append(row)
    return rows[::-1]
