"""What those who take work from a shared queue have in common."""

import json
from collections import Counter
from typing import Any

from protocol.model import InputError
from stationd_client import AsyncClient, Record, StationError, Violation

_BAD_INPUT_CODES = (-32600, -32602, -32001, -32002)
_STATIONS_OWN_KINDS = (
    "stopped", "calibration", "device", "position", "sensor", "run", "lockout", "journal", "queue"
)  # fmt: skip
_SUPPLY_RULES = ("station:empty", "station:volume", "station:samples")
_MAX_DEPTH = 16


def is_bad_input(error: StationError) -> bool:
    """The station has done nothing, and would say the same again."""
    return error.code in _BAD_INPUT_CODES


def parse_json(text: str | bytes) -> Any:
    """Raises InputError. A repeated key is one: dropping either would adjust the recipe."""

    def table(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        for key, count in Counter(key for key, _ in pairs).most_common(1):
            if count > 1:
                raise ValueError(f"the key {key[:80]!r} is given twice")
        return dict(pairs)

    try:
        whole = text.removeprefix("\ufeff") if isinstance(text, str) else text
        parsed = json.loads(whole, object_pairs_hook=table)
    except (ValueError, RecursionError) as error:
        raise InputError(f"not valid JSON: {error}") from None
    _require_shallow(parsed, _MAX_DEPTH)
    return parsed


def _require_shallow(value: Any, levels: int) -> None:
    """What can only just be parsed here could not be sent on, and would block the queue."""
    if isinstance(value, dict | list):
        if not levels:
            raise InputError(f"is nested more than {_MAX_DEPTH} deep")
        for item in value.values() if isinstance(value, dict) else value:
            _require_shallow(item, levels - 1)


async def known_record(station: AsyncClient, action_id: str) -> Record | None:
    try:
        return await station.get(action_id)
    except StationError as error:
        if is_bad_input(error):
            return None
        raise


async def hindrance(station: AsyncClient, steps: list[Any]) -> str | None:
    """Why this station should leave the work for later or for another, if it should. A stopped or
    dry station would otherwise empty the queue with refusals. Work that is itself at fault is
    taken, so that its refusal is recorded and it is not offered round until some rule is laxer."""
    # A check of ours would be charged to the planner, so there the state must do.
    if run := await _run_that_counts_checks(station):
        state = await station.state()
        if run["status"] != "open":
            return f"The run '{run['run']}' is closed."
        return f"The station is stopped: {state['cause']}" if state.mode == "stopped" else None
    try:
        violations = (await station.check(steps)).violations
    except StationError as error:
        if is_bad_input(error):
            return None
        raise
    own = [found for found in violations if _is_stations_own(found, steps[found.step])]
    if not own and all(map(_is_short_of_supplies, violations)):
        own = violations
    return own[0].message if own else None


async def _run_that_counts_checks(station: AsyncClient) -> dict[str, Any] | None:
    try:
        run: dict[str, Any] = await station.call("run.history", limit=1)
    except StationError as error:
        if is_bad_input(error):
            return None
        raise
    return run if run.get("checks_used") is not None else None


def _is_stations_own(found: Violation, step: dict[str, Any]) -> bool:
    may_not_calibrate = (found.kind, step["do"]) == ("calibration", "calibrate")
    return found.kind in _STATIONS_OWN_KINDS and not may_not_calibrate


def _is_short_of_supplies(found: Violation) -> bool:
    below_reserve = found.kind == "volume" and (found["value"] or 0) < (found["limit"] or 0)
    return found.rule in _SUPPLY_RULES or below_reserve
