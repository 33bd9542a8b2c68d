"""The tools' schemas. A model pays for them in every request, so they say only what helps it to
write a call. The station checks the rest, and its error names the limit."""

import re
from typing import Any

from edge.planning.steps.registry import KINDS
from stationd_client import Description

_NOISE = (
    "title", "$defs", "minLength", "maxLength", "minItems", "maxItems", "maxProperties",
    "minimum", "maximum", "exclusiveMinimum", "propertyNames", "pattern",
)  # fmt: skip
_NULL = {"type": "null"}


def steps_schema(description: Description) -> dict[str, Any]:
    """The steps that a coordinator can have this station do, with the keys of use there."""
    kinds = [_step(plain_schema(kind), description) for kind in _offered(description)]
    return {"type": "array", "items": {"anyOf": kinds}}


def _step(kind: dict[str, Any], description: Description) -> dict[str, Any]:
    name, keys = _name(kind), kind["properties"]
    useless = keys.keys() - description.get("steps", {}).get(name, keys)
    keys = {key: _unless_obvious(each) for key, each in keys.items() if key not in useless}
    keys["do"] = {"const": name}
    if name == "measure":
        devices = description.devices.values()
        able = {each for device in devices for each in device["measures"]}
        able |= {"reading" for each in devices if each["readings"] or each.get("measurements")}
        keys["kind"] = {"enum": [each for each in keys["kind"]["enum"] if each in able]}
    sentences = re.split(r"(?<=\.) ", kind["description"])
    kept = (each for each in sentences if not any(f"`{key}`" in each for key in useless))
    return {**kind, "description": " ".join(kept), "properties": keys}


def _unless_obvious(key: dict[str, Any]) -> dict[str, Any]:
    """Words such as "The vessel." add nothing to its name."""
    is_obvious = re.fullmatch(r"(The|A) \w+\.", key.get("description", ""))
    return {word: each for word, each in key.items() if not (is_obvious and word == "description")}


def steps_in_brief(description: Description) -> dict[str, Any]:
    do = {"enum": [_name(kind) for kind in _offered(description)]}
    step = {"type": "object", "properties": {"do": do}, "additionalProperties": True}
    return {"type": "array", "description": "Exactly as for `submit`.", "items": step}


def _offered(description: Description) -> list[dict[str, Any]]:
    closed = {model.__name__ for model, kind in KINDS.items() if kind.for_technicians}
    possible = description.get("steps")  # which a station of 1.0 does not give
    return [
        kind
        for name, kind in description["steps_schema"]["$defs"].items()
        if name not in closed and (possible is None or _name(kind) in possible)
    ]


def _name(kind: dict[str, Any]) -> str:
    return str(kind["properties"]["do"]["const"])


def plain_schema(whole: dict[str, Any]) -> dict[str, Any]:
    """Without references, which some hosts drop."""

    def plain(part: Any) -> Any:
        if isinstance(part, list):
            return [plain(item) for item in part]
        if not isinstance(part, dict):
            return part
        part = dict(part)
        if "default" in part and part["default"] is None:  # to leave it out says the same
            del part["default"]
            others = [each for each in part.pop("anyOf", []) if each != _NULL]
            part = {**(others[0] if len(others) == 1 else {"anyOf": others}), **part}
        if reference := part.pop("$ref", None):
            part = {**whole["$defs"][reference.rpartition("/")[2]], **part}
        if part.get("additionalProperties") is False:
            del part["additionalProperties"]
        if "description" in part:
            part["description"] = " ".join(part["description"].split())
        return {
            key: {name: plain(each) for name, each in item.items()}
            if key == "properties"
            else plain(item)
            for key, item in part.items()
            if key not in _NOISE
        }

    return dict(plain(whole))
