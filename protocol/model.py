"""The base of everything that people or programs write, and the field types they share."""

from typing import Annotated, Any, Self

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    GetCoreSchemaHandler,
    GetJsonSchemaHandler,
    Strict,
    model_validator,
)

from protocol.field_docs import field_docs


class Model(BaseModel):
    """Strict and frozen: "50" and true are not numbers, and an unknown key is an error."""

    model_config = ConfigDict(
        strict=True,
        frozen=True,
        extra="forbid",
        allow_inf_nan=False,
        defer_build=True,
    )

    @classmethod
    def __get_pydantic_core_schema__(cls, source: Any, handler: GetCoreSchemaHandler) -> Any:
        schema = handler(source)
        _end_at_the_first_error(schema)
        return schema

    @classmethod
    def __get_pydantic_json_schema__(cls, schema: Any, handler: GetJsonSchemaHandler) -> Any:
        written = handler(schema)
        properties = handler.resolve_ref_schema(written).get("properties", {})
        for name, text in field_docs(cls).items():
            if (field := cls.model_fields.get(name)) and field.description is None:
                properties.get(field.alias or name, {})["description"] = text
        return written


def _end_at_the_first_error(schema: object) -> None:
    """Only one error is ever told, and listing one for each of 100,000 items takes seconds."""
    if isinstance(schema, dict):
        if schema.get("type") in ("list", "dict"):
            schema["fail_fast"] = True
        schema = [part for key, part in schema.items() if key not in ("default", "metadata")]
    if isinstance(schema, list | tuple):
        for part in schema:
            _end_at_the_first_error(part)


class InputError(ValueError):
    """Bad input, with the path of keys that leads to the value at fault."""

    def __init__(self, problem: str, *path: str | int) -> None:
        super().__init__(problem)
        self.problem = problem
        self.path = path

    def under(self, *parents: str | int) -> "InputError":
        return InputError(self.problem, *parents, *self.path)

    @property
    def field(self) -> str:
        parts = (f"[{key}]" if isinstance(key, int) else f".{key}" for key in self.path)
        return "".join(parts).removeprefix(".")

    def __str__(self) -> str:
        return f"{self.field}: {self.problem}" if self.path else self.problem


NAME_PATTERN = r"^[A-Za-z0-9][A-Za-z0-9_-]*$"
Name = Annotated[str, Field(pattern=NAME_PATTERN, max_length=64)]
"""Declares a device, reagent or vessel. No "/" or ".": those join a name to its parts."""

Reference = Annotated[str, Field(min_length=1, max_length=160)]
"""Names, or matches, something that is declared elsewhere."""

Text = Annotated[str, Field(max_length=4000)]
Positive = Annotated[float, Field(gt=0, le=1e9)]
NonNegative = Annotated[float, Field(ge=0, le=1e9)]
Number = Annotated[float, Field(ge=-1e9, le=1e9)]
Millimetres = Annotated[float, Field(ge=-1e5, le=1e5)]

# JSON and TOML have no tuples, so a list is accepted; its items stay strict.
Triple = Annotated[tuple[Millimetres, Millimetres, Millimetres], Strict(False)]
Span = Annotated[tuple[Millimetres, Millimetres], Strict(False)]


class BoxMm(Model):
    """A box with its sides along the deck's axes."""

    x: Span
    """From left to right."""
    y: Span
    """From front to back."""
    z: Span
    """From bottom to top."""

    @model_validator(mode="after")
    def _rises(self) -> Self:
        for axis, (low, high) in (("x", self.x), ("y", self.y), ("z", self.z)):
            if low > high:
                raise InputError(f"write the lower end first: [{high:g}, {low:g}]", axis)
        return self
