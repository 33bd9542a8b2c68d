"""What a model is shown. Its context is dear, and a refusal must say what to do next."""

from collections.abc import Mapping
from itertools import groupby
from typing import Any

from edge.planning.steps.registry import KINDS
from stationd_client import Check, Description, Observation, Record, Run, State, Violation

_CURVES = ("wavelengths_nm", "absorbance")
_NEXT = {
    "refused": "Nothing was done. Correct the steps as the remedies say, `check` them, and submit "
    "them with a new id. A limit holds however the work is split, so do not try to get round it.",
    "waiting": "A person must act first. Call `wait` with this id; do not submit it again.",
    "queued": "It has not started. Call `wait` with this id; do not submit it again.",
    "running": "It is under way. Call `wait` with this id; do not submit it again.",
    "failed": "Part of it may have been done. Call `state`, and use a fresh vessel and a new id.",
    "cancelled": "The steps before `steps_done` were done. Call `state` before you go on.",
    "unknown": "The station cannot tell whether the last operation happened. Do not repeat it: a "
    "technician must look at the bench. Tell the person that you work for.",
}


def tidy(value: Any) -> Any:
    """Without empty fields and meaningless digits. A null in a list is a datum, and stays."""
    if isinstance(value, Mapping):
        return {key: tidy(item) for key, item in value.items() if item not in (None, [], {})}
    if isinstance(value, list):
        return [tidy(item) for item in value]
    return float(f"{value:.7g}") if isinstance(value, float) else value


def _only(table: Mapping[str, Any], *keys: str) -> dict[str, Any]:
    return {key: table.get(key) for key in keys}


def steps_schema(description: Description) -> dict[str, Any]:
    """The station's own, without technicians' steps."""
    whole = description["steps_schema"]
    closed = {model.__name__ for model, kind in KINDS.items() if kind.for_technicians}
    kinds = [kind for name, kind in whole["$defs"].items() if name not in closed]
    return {"type": "array", "minItems": 1, "items": {"anyOf": [*map(plain_schema, kinds)]}}


def plain_schema(whole: dict[str, Any]) -> dict[str, Any]:
    """Without titles, or references, which some hosts drop."""

    def plain(part: Any) -> Any:
        if isinstance(part, list):
            return [plain(item) for item in part]
        if not isinstance(part, dict):
            return part
        if "$ref" in part:
            return plain(whole["$defs"][part["$ref"].rpartition("/")[2]])
        return {key: plain(item) for key, item in part.items() if key not in ("title", "$defs")}

    return dict(plain(whole))


def description(told: Description) -> dict[str, Any]:
    def kind_of(name: str) -> dict[str, Any]:
        return _only(told.vessels[name], "role", "holds", "capacity_ul", "labware", "reserved")

    in_order = sorted(told.vessels, key=lambda name: str(kind_of(name)))
    shown = (
        "kind",
        "measures",
        "controls",
        "readings",
        "min_dose_ul",
        "min_dose_mg",
        "resolution_ul",
        "max_ul",
        "channels",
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


def state(told: State) -> dict[str, Any]:
    lists = ("running", "queue", "waiting", "unknown", "suspended", "runs")
    return {
        **_only(told, "mode", "cause", "simulated", *lists),
        **{key: told[key] for key in ("sites", "lids") if told.get(key)},
        **(_tips(told) if told.get("racks") else {}),
        "vessels_in_use": {
            name: _only(held, "volume_ul", "contents_ul", "contents_mg", "undissolved")
            for name, held in told.vessels.items()
            if held["volume_ul"][1] > 0
        },
        **({"warm_celsius": warm} if (warm := _warm(told)) else {}),
        "calibration": {
            name: _only(each, "status", "reason") for name, each in told.calibration.items()
        },
        "sensors": {
            name: _only(each, "value", "unit", "quality") for name, each in told.sensors.items()
        },
        "offline": [name for name, device in told["devices"].items() if not device["online"]],
        "next": "Only a technician can reset it. Tell the person that you work for."
        if told.mode == "stopped"
        else None,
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
    return _only(told, "allowed", "violations", "needs_approval", "vessels", "predicted")


def progress(told: Run) -> dict[str, Any]:
    return _only(told, "run", "samples_used", "max_samples", "best")


def run(told: Run) -> dict[str, Any]:
    return {**progress(told), **_only(told, "status", "task", "target", "plan", "rules", "verdict")}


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
        "next": None if in_history else _NEXT.get(told.status),
    }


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
    for found in violations:
        lines.append(f"- steps[{found.step}] breaks '{found.rule}': {found.message}")
        lines.append(f"  Remedy: {found.remedy}")
    return "\n".join(lines)
