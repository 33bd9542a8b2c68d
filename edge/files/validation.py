"""Turns pydantic's errors into one that names the field, the value and what would pass."""

import reprlib
from collections.abc import Iterator
from typing import Any, TypeVar, get_args

from pydantic import BaseModel, ValidationError
from pydantic.fields import FieldInfo
from pydantic_core import ErrorDetails

from edge.files.other_units import in_another_unit
from protocol.model import NAME_PATTERN, InputError
from protocol.names import suggestion

ModelT = TypeVar("ModelT", bound=BaseModel)

MAX_DEPTH = 16
REQUIRED = "is required"

_BOUNDS = {"gt": "above", "ge": "at least", "lt": "below", "le": "at most"}
_LENGTHS = {"too_short": "at least", "too_long": "at most"}
_WORDS = {
    "missing": REQUIRED,
    "float_type": "must be a number",
    "int_type": "must be a whole number",
    "bool_type": "must be true or false",
    "string_type": "must be text, in quotes",
    "string_too_short": "must not be empty",
    "finite_number": "must be a finite number",
    "list_type": "must be a list",
    "tuple_type": "must be a list",
    "dict_type": "must be a table of keys and values",
    "model_type": "must be a table of keys and values",
    "model_attributes_type": "must be a table of keys and values",
}


def require_modest(data: object, most_keys: int) -> None:
    """Quick, where validating would list every one of thousands of unknown keys."""
    level: list[tuple[tuple[str | int, ...], Any]] = [((), data)]
    while level := [(path, value) for path, value in level if isinstance(value, dict | list)]:
        for path, value in level:
            if len(path) >= MAX_DEPTH:
                raise InputError(f"is nested more than {MAX_DEPTH} deep", path[0])
            if isinstance(value, dict) and len(value) > most_keys:
                raise InputError(f"must have at most {most_keys} keys", *path)
        level = [
            ((*path, key), item)
            for path, value in level
            for key, item in (value.items() if isinstance(value, dict) else enumerate(value))
            if isinstance(item, dict | list)
        ]


def validate(model: type[ModelT], data: object) -> ModelT:
    try:
        return model.model_validate(data)
    except ValidationError as error:
        raise explain(error, data, model) from None


def each_mistake(model: type[BaseModel], data: object) -> Iterator[InputError]:
    try:
        model.model_validate(data)
    except ValidationError as error:
        found = error.errors(include_url=False)
        is_misspelt = any(each["type"] == "extra_forbidden" for each in found)
        for details in found:
            if not (is_misspelt and details["type"] == "missing"):
                yield _explained(details, data, model)


def explain(
    error: ValidationError, data: object, model: type[BaseModel] | None = None
) -> InputError:
    # A misspelt key is also a missing one, and the misspelling is the more useful to hear of.
    details = min(
        error.errors(include_url=False), key=lambda item: item["type"] != "extra_forbidden"
    )
    return _explained(details, data, model)


def _explained(details: ErrorDetails, data: object, model: type[BaseModel] | None) -> InputError:
    path, keys, field = _follow(details, data, model)
    kind, context = details["type"], details.get("ctx", {})
    cause = context.get("error")
    if isinstance(cause, InputError):
        return cause.under(*path)
    if kind == "extra_forbidden":
        typed = str(path[-1])
        hint = f"; {in_another_unit(typed, keys) or suggestion(typed, keys)}" if keys else ""
        return InputError(f"unknown key{hint}", *path)
    if kind.startswith("union_tag"):
        key = context["discriminator"].strip("'")
        if "tag" not in context:
            return InputError(REQUIRED, *path, key)
        known = [tag.strip("' ") for tag in context["expected_tags"].split(",")]
        tag = context["tag"]
        return InputError(
            f"unknown value {reprlib.repr(tag)}; {suggestion(tag, known)}", *path, key
        )
    problem = _WORDS.get(kind) or str(cause or details["msg"]).replace("Input should", "must")
    if context.get("pattern") == NAME_PATTERN:
        problem = "must be letters, digits, - and _, and start with a letter or digit"
    if kind in _LENGTHS and (count := context.get("min_length", context.get("max_length"))):
        problem = f"must have {_LENGTHS[kind]} {count} {'item' if count == 1 else 'items'}"
    if field and _BOUNDS.keys() & context.keys() and (allowed := _allowed_range(field)):
        problem = f"must be {allowed}"
    if kind != "missing" and not isinstance(details["input"], dict | list):
        problem += f", not {reprlib.repr(details['input'])}"
    return InputError(problem, *path)


def _allowed_range(field: FieldInfo) -> str:
    limits = (
        f"{words} {getattr(constraint, bound):g}"
        for bound, words in _BOUNDS.items()
        for constraint in [*field.metadata, *_constraints_in(field.annotation)]
        if hasattr(constraint, bound)
    )
    return " and ".join(dict.fromkeys(limits))


def _constraints_in(annotation: Any) -> list[Any]:
    """Those of an optional value, or of a table's values, are inside the annotation."""
    if isinstance(annotation, FieldInfo):
        return annotation.metadata
    return [found for argument in get_args(annotation) for found in _constraints_in(argument)]


def _models_in(annotation: Any) -> list[type[BaseModel]]:
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        return [annotation]
    return [model for argument in get_args(annotation) for model in _models_in(argument)]


def _has_tag(model: type[BaseModel], tag: str | int) -> bool:
    field = model.model_fields.get("do") or model.model_fields.get("kind")
    return field is not None and get_args(field.annotation) == (tag,)


def _follow(
    details: ErrorDetails, data: Any, root: type[BaseModel] | None
) -> tuple[list[str | int], list[str], FieldInfo | None]:
    """The path as the user wrote it (without pydantic's union labels), the keys known at its end,
    and its field."""
    path: list[str | int] = []
    models, keys, field = [root] if root else [], [], None
    at_tag = False
    for position, key in enumerate(details["loc"], start=1):
        tag = data.get("do", data.get("kind")) if isinstance(data, dict) else None
        if at_tag and key == tag:
            models, at_tag = [model for model in models if _has_tag(model, key)], False
            continue
        in_dict = isinstance(data, dict) and key in data
        in_list = isinstance(data, list) and isinstance(key, int) and key < len(data)
        is_missing = details["type"] == "missing" and position == len(details["loc"])
        if not (in_dict or in_list or is_missing):
            continue
        path.append(key)
        data = None if is_missing else data[key]
        fields = {
            info.alias or name: info
            for model in (models if len(models) == 1 else [])
            for name, info in model.model_fields.items()
        }
        keys, field = list(fields), fields.get(str(key))
        if field:
            models = _models_in(field.annotation)
        at_tag = len(models) > 1
    return path, keys, field
