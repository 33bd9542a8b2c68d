"""The methods that a blind coordinator may call, and what it gets from each."""

from collections.abc import Callable
from typing import Any

from edge.api.blind.state import blind_state
from edge.api.blind.views import BlindView, view_for
from edge.api.registry import Call, Method
from edge.errors import IdConflict, NotAllowed, NotNow
from protocol.model import Model
from protocol.records import Record

_OF_A_CHECK = ("allowed", "violations", "warnings", "needs_approval", "vessels", "rules")
# The same for both, or it would confirm a guess at somebody else's steps.
_ID_IN_USE = "that id is already used, for other steps or outside your run"


def _whole(result: Any, view: BlindView) -> object:
    return result


def _check(result: dict[str, Any], view: BlindView) -> object:
    """Even its duration is left out, which tells whether a zone is near enough to need a proof."""
    return {key: result[key] for key in _OF_A_CHECK}


def _record(result: Record, view: BlindView) -> object:
    if not view.has(result):
        raise IdConflict(_ID_IN_USE)
    return view.record(result)


def _run(result: dict[str, Any], view: BlindView) -> object:
    view.require_run(result["run"])
    return result


def _state(result: dict[str, Any], view: BlindView) -> object:
    return blind_state(result, view.run, view.station)


SHOWN: dict[str, Callable[[Any, BlindView], object]] = {
    "action.cancel": _record,
    "action.check": _check,
    "action.get": _record,
    "action.submit": _record,
    "action.wait": _record,
    "protocol.describe": _whole,
    "run.close": _run,
    "run.open": _run,
    "run.renew": _run,
    "station.describe": _whole,
    "station.state": _state,
    "station.stop": _state,
    "technician.request": _whole,
    # These read through the caller's view.
    "action.list": _whole,
    "artifact.get": _whole,
    "events.history": _whole,
    "events.subscribe": _whole,
    "run.history": _whole,
    "run.list": _whole,
}


async def answer(method: Method, call: Call, params: Model | None) -> object:
    before = view_for(call)
    if before.run and method.name not in SHOWN:
        raise NotAllowed(f"{method.name} is not for the coordinator of a blind run")
    if method.name == "run.close":  # or it would confirm a guess at another run's claim
        before.require_run(vars(params)["run"])
    try:
        result = await method.handler(call, params)
    except IdConflict:
        if before.run and method.name == "action.submit":
            raise IdConflict(_ID_IN_USE) from None
        raise
    # Nor may a request that was sent just before the run opened bring anything back.
    if not isinstance(view := view_for(call), BlindView):
        return result
    if view.run != before.run and method.name not in ("run.open", "station.stop"):
        raise NotNow("a blind run was opened for you after this was sent")
    return SHOWN[method.name](result, view)
