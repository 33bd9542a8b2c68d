"""What a model is shown. Its context is dear, and a refusal must say what to do next."""

from collections.abc import Mapping
from itertools import groupby
from typing import Any

from stationd_client import Check, Description, Observation, Record, Run, State, Violation

_CURVES = ("wavelengths_nm", "absorbance")
_NEXT = {
    "refused": "Nothing was done. Correct the steps as the remedies say, `check` them, and submit "
    "them with a new id. A limit holds however the work is split, so do not try to get round it.",
    "waiting": "A person must act first. Call `wait` with this id; do not submit it again.",
    "queued": "It has not started. Call `wait` with this id; do not submit it again.",
    "running": "It is under way. Call `wait` with this id; do not submit it again.",
    "failed": "Call `state`, and use a fresh vessel and a new id.",
    "cancelled": "Call `state` before you go on.",
    "unknown": "A technician must look at the bench. Say so with `ask_technician`.",
}
_MEANING = {
    "failed": "Part of it may have been done.",
    "cancelled": "The steps before `steps_done` were done.",
    "unknown": "The station cannot tell whether the last operation happened. Never repeat it.",
}
_SUSPECT = "A `suspect` pump has drifted, so no claim can rest on what it made here."
STOPPED = (
    "The station is stopped, and only a technician can start it again. Until then it refuses every "
    "step, so submit nothing. Say what you need with `ask_technician`, and tell the person that "
    "you work for. `state` shows when it is ready."
)
_UNCALIBRATED = (
    "Nothing was done. A device needs calibration: never change amounts to make up for it. Follow "
    "the remedy, and use `ask_technician` if it is not yours to do. Then use a new id."
)
_BOUND = (
    "`lab` is predicted, not measured. `bound` is the most ΔE00 by which the true colour may "
    "differ from it, with pumps in tolerance. A colour within its bound of a zone is refused."
)


def tidy(value: Any) -> Any:
    """Without empty fields and meaningless digits. A null in a list is a datum, and stays."""
    if isinstance(value, Mapping):
        return {key: tidy(item) for key, item in value.items() if item not in (None, [], {})}
    if isinstance(value, list):
        return [tidy(item) for item in value]
    return float(f"{value:.7g}") if isinstance(value, float) else value


def _only(table: Mapping[str, Any], *keys: str) -> dict[str, Any]:
    return {key: table.get(key) for key in keys}


def description(told: Description) -> dict[str, Any]:
    def kind_of(name: str) -> dict[str, Any]:
        return _only(told.vessels[name], "role", "holds", "capacity_ul", "labware", "reserved")

    in_order = sorted(told.vessels, key=lambda name: str(kind_of(name)))
    shown = (
        "kind",
        "measures",
        "controls",
        "readings",
        "measurements",
        "min_dose_ul",
        "min_dose_mg",
        "resolution_ul",
        "max_ul",
        "channels",
        "caveats",
    )
    return {
        **_only(told, "name", "simulated", "you", "reagents", "rules"),
        "vessels": [
            {"names": " ".join(names), **kind} for kind, names in groupby(in_order, kind_of)
        ],
        "devices": {name: _only(device, *shown) for name, device in told.devices.items()},
        "travel_mm": told["workspace"]["travel_mm"],
        **({"movable": told["movable"], "sites": _sites(told)} if told.get("sites") else {}),
    }


def _sites(told: Description) -> dict[str, Any]:
    return {
        name: {"on_deck": site["origin_mm"] is not None, **_only(site, "device")}
        for name, site in told["sites"].items()
    }


def state(told: State, client: str | None = None) -> dict[str, Any]:
    """Of the requests it has only the client's own: others' words have no place here."""
    lists = ("running", "queue", "waiting", "unknown", "suspended", "runs")
    return {
        **_only(told, "mode", "cause", "simulated", *lists),
        **{key: told[key] for key in ("sites", "lids") if told.get(key)},
        **(_tips(told) if told.get("racks") else {}),
        "vessels_in_use": {
            name: _only(held, "volume_ul", "contents_ul", "contents_mg", "undissolved")
            for name, held in told.vessels.items()
            if held["volume_ul"][1] > 0 and not held.get("withheld")
        },
        "not_yours": " ".join(name for name, held in told.vessels.items() if held.get("withheld"))
        or None,
        **({"warm_celsius": warm} if (warm := _warm(told)) else {}),
        "calibration": {
            name: _only(each, "status", "reason") for name, each in told.calibration.items()
        },
        "sensors": {
            name: _only(each, "value", "unit", "quality") for name, each in told.sensors.items()
        },
        "offline": [name for name, device in told["devices"].items() if not device["online"]],
        "your_requests": [
            _only(each, "request", "text")
            for each in told.get("requests", ())
            if each["by"] == client
        ],
    }


def _warm(told: State) -> dict[str, Any]:
    """The vessels that may be warmer than the room. Those that are alike share an entry."""
    alike: dict[tuple[float, ...], list[str]] = {}
    for name, held in told.vessels.items():
        if "celsius" in held and held["celsius"][1] > told["room_celsius"][1]:
            alike.setdefault((*held["celsius"],), []).append(name)
    return {" ".join(names): list(celsius) for celsius, names in alike.items()}


def _tips(told: State) -> dict[str, Any]:
    return {
        "tips_left": {name: rack["tips_left"] for name, rack in told["racks"].items()},
        "pipettes": {
            name: {
                "tip": device["tip"],
                "contents_ul": [each["contents_ul"] for each in device["tip_contents"]],
            }
            for name, device in told["devices"].items()
            if "tip" in device
        },
    }


def check(told: Check) -> dict[str, Any]:
    """A blind run's has nothing `predicted`."""
    vessels = (told.get("predicted") or {}).get("vessels", {})
    return {
        **_only(told, "allowed", "violations", "needs_approval", "vessels", "predicted"),
        "note": _BOUND if any("bound" in each for each in vessels.values()) else None,
    }


def progress(told: Run) -> dict[str, Any]:
    shown = _only(told, "run", "samples_used", "max_samples", "checks_used", "max_checks", "best")
    if (told.get("finish") or {}).get("max_trials") and "samples" in told:
        shown["trials_used"] = sum(sample["trials"] for sample in told["samples"])
    return shown


def run(told: Run) -> dict[str, Any]:
    terms = _only(told, "status", "task", "target", "finish", "plan", "rules", "verdict")
    if finish := terms["finish"]:
        terms["finish"] = {**finish, "ripens": finish.get("ripens") or None}
    return {**progress(told), **terms, "blind": told.get("blind") or None}


def record(told: Record, its_run: Run | None, *, in_history: bool = False) -> dict[str, Any]:
    """With distances from the run's target, since a model cannot work out CIEDE2000 unaided."""
    distances = {
        (each["step"], sample["vessel"]): each["distance"]
        for sample in (its_run.samples if its_run else ())
        for each in sample["measurements"]
        if each["action"] == told.id
    }
    return {
        **_only(told, "id", "status", "detail", "vessels", "violations", "suspect"),
        "vouched": [_only(each, "vessel", "device") for each in told.get("vouched", ())],
        "warnings": [each["message"] for each in told.get("warnings", ())] or None,
        **(_only(told, "steps", "reasoning") if in_history else {}),
        "steps_done": None if told.status == "done" else told["steps_done"],
        "observations": [
            {
                **_observation(each, in_history),
                "distance": distances.get((each.step, each.get("vessel"))),
            }
            for each in told.observations
        ],
        "meaning": None if in_history else _meaning(told),
        "next": None if in_history else _next(told),
    }


def _meaning(told: Record) -> str | None:
    return _MEANING.get(told.status, _SUSPECT if told.get("suspect") else None)


def _next(told: Record) -> str | None:
    is_uncalibrated = any(each.kind == "calibration" for each in told.violations)
    return _UNCALIBRATED if told.status == "refused" and is_uncalibrated else _NEXT.get(told.status)


def _observation(told: Observation, in_history: bool) -> dict[str, Any]:
    left_out = _CURVES if in_history or told.kind == "colour" else ()
    images = [each for each in told.artifacts if each["media_type"].startswith("image/")]
    return {
        **{key: value for key, value in told.items() if key not in left_out},
        "provenance": _only(told["provenance"], "kind", "device"),
        "artifacts": [_only(each, "name", "sha256") for each in images if each["url"]],
    }


def refusal(head: str, violations: list[Violation], detail: str | None = None) -> str:
    lines = [head, *filter(None, [detail])]
    is_stopped = any(found.kind == "stopped" for found in violations)
    for found in violations:
        lines.append(f"- steps[{found.step}] breaks '{found.rule}': {found.message}")
        if not is_stopped:  # then there is one thing to do, whatever else is wrong
            lines.append(f"  Remedy: {found.remedy}")
    return "\n".join(lines)
