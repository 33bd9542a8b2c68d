"""The part of the Opentrons labware format, schema 2, that the station needs."""

from typing import Annotated, Literal, Self

from pydantic import ConfigDict, Field, model_validator
from pydantic.alias_generators import to_camel

from protocol.model import InputError, Millimetres, Model, Name, NonNegative, Positive


class _Foreign(Model):
    model_config = ConfigDict(extra="ignore", alias_generator=to_camel)


class Dimensions(_Foreign):
    x_dimension: Positive
    y_dimension: Positive
    z_dimension: NonNegative


class Offset(_Foreign):
    x: Millimetres
    y: Millimetres
    z: Millimetres


class Well(Offset):
    depth: NonNegative
    total_liquid_volume: NonNegative
    shape: Literal["circular", "rectangular"]
    diameter: Positive | None = None
    x_dimension: Positive | None = None
    y_dimension: Positive | None = None

    @property
    def mouth_mm(self) -> float:
        """The diameter of the largest circle that fits the opening."""
        if self.shape == "circular":
            return self.diameter or 0
        return min(self.x_dimension or 0, self.y_dimension or 0)

    @model_validator(mode="after")
    def _has_a_size(self) -> Self:
        if not self.mouth_mm:
            needed = "diameter" if self.shape == "circular" else "xDimension and yDimension"
            raise InputError(f"a {self.shape} well needs {needed}")
        return self


class LabwareDefinition(_Foreign):
    schema_version: Literal[2]
    dimensions: Dimensions
    corner_offset_from_slot: Offset
    wells: Annotated[dict[Name, Well], Field(max_length=10_000)]
