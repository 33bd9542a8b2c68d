"""A ticket's text as steps, and a record as a ticket's result."""

import json
from collections.abc import Collection
from typing import Any, NamedTuple

from edge.upstream.aisle.gateway import MAX_BODY_BYTES, Ticket, encoded
from edge.upstream.readiness import parse_json
from protocol.model import InputError
from stationd_client import Record

_MAX_ERROR_CHARACTERS = 4000
_MAX_REASONING_CHARACTERS = 65_536
_LONGEST_SHORT_LIST = 8


class Asked(NamedTuple):
    steps: list[Any]
    reasoning: str | None


def asked_by(ticket: Ticket, measure: str, reagents: Collection[str]) -> Asked:
    """Raises InputError. The station judges the steps; nothing here rounds or tops up a recipe."""
    text = ticket.payload.get("expr") if isinstance(ticket.payload, dict) else None
    asked = parse_json(text) if isinstance(text, str) else None
    reasons = [ticket.reasoning]
    if isinstance(asked, dict) and isinstance(asked.get("reasoning", 0), str | None):
        reasons.append(asked.pop("reasoning"))
    reasoning = "\n\n".join(dict.fromkeys(filter(None, reasons)))[:_MAX_REASONING_CHARACTERS]
    steps = [_spelt(step, reagents) for step in _steps(asked, measure)]
    return Asked(steps, reasoning or None)


def _steps(asked: Any, measure: str) -> list[Any]:
    match asked:
        case list():
            return asked
        case {"steps": list(steps), **rest} if not rest:
            return steps
        case {"recipe": dict(recipe), **rest} if not rest:
            pass
        case dict(recipe) if recipe and not any(isinstance(v, dict | list) for v in asked.values()):
            pass
        case _:
            forms = '{reagent: µL}, {"recipe": {reagent: µL}}, {"steps": […]} or a list of steps'
            raise InputError(f"a ticket is {forms}")
    return [{"do": "mix", "recipe_ul": recipe}, {"do": "measure", "kind": measure}]


def _spelt(step: Any, reagents: Collection[str]) -> Any:
    """With each reagent in the station's own letter case."""
    if not isinstance(step, dict):
        return step
    step = dict(step)
    for key, value in step.items():
        if key == "reagent" and isinstance(value, str):
            step[key] = _reagent(value, reagents)
        elif key.startswith(("recipe_", "add_")) and isinstance(value, dict):
            step[key] = {}
            for given, amount in value.items():
                if (name := _reagent(given, reagents)) in step[key]:
                    raise InputError(f"the reagent '{name}' is given twice", key)
                step[key][name] = amount
    return step


def _reagent(given: str, reagents: Collection[str]) -> str:
    alike = [name for name in reagents if name.lower() == given.lower()]
    if given in alike or not alike:
        return given
    if len(alike) > 1:
        raise InputError(f"'{given}' could be {' or '.join(alike)}; write one of those exactly")
    return alike[0]


def failure(why: str) -> dict[str, Any]:
    return {"failed": True, "result": None, "error": why[:_MAX_ERROR_CHARACTERS]}


def completion(record: Record) -> dict[str, Any]:
    if record.status != "done":
        reasons = [record.detail, *map(repr, record.violations)]
        return failure(" ".join([f"{record.status}:", *filter(None, reasons)]))
    head = {key: record[key] for key in ("id", "status", "submitted", "ended", "rules")}
    whole = {**head, **{key: record[key] for key in ("vessels", "doses", "observations")}}
    # Each observation still has its raw file's hash, and the station has the whole record.
    no_curves = [
        {k: v for k, v in each.items() if not _is_curve(v)} for each in record.observations
    ]
    for result in (whole, {**whole, "observations": no_curves, "truncated": True}):
        body = {"result": json.dumps(result, separators=(",", ":"))}
        if len(encoded(body)) <= MAX_BODY_BYTES:
            return body
    return {"result": json.dumps({**head, "truncated": True})}


def _is_curve(value: object) -> bool:
    return isinstance(value, list) and len(value) > _LONGEST_SHORT_LIST
