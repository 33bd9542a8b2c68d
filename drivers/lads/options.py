"""The names that LADS leaves to a reader's maker, as `station.toml` gives them."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from drivers.links.opcua_security import SessionOptions
from protocol.model import InputError, Model, Positive

Words = Annotated[str, Field(min_length=1, max_length=200)]


class Program(Model):
    template: Words
    """The name of a program in the reader's `ProgramTemplateSet`."""
    version: Words | None = None
    """What the template's `Version` must be."""
    properties: Annotated[dict[Words, Words], Field(max_length=32)] = Field(default_factory=dict)
    """Given to `StartProgram`."""


class SpectrumProgram(Program):
    wavelengths: Words
    """A path in the result's `VariableSet`, in which {well} stands for the sample's id."""
    counts: Words
    """The path of the counts at those wavelengths."""


class FluorescenceProgram(Program):
    rfu: Words
    """The path of the result, as for `wavelengths`."""


class Programs(Model):
    light: SpectrumProgram | None = None
    """The scan with the lamp on. Give it together with `dark`."""
    dark: SpectrumProgram | None = None
    """The scan with the lamp off."""
    fluorescence: FluorescenceProgram | None = None
    """The scan that gives one fluorescence value."""

    @property
    def by_kind(self) -> dict[str, SpectrumProgram | FluorescenceProgram]:
        return {kind: program for kind, program in self if program}

    @model_validator(mode="after")
    def _can_measure(self) -> Self:
        if (self.light is None) != (self.dark is None):
            raise InputError("give both light and dark, or neither: absorbance needs the two")
        if not self.by_kind:
            raise InputError("give light and dark, or fluorescence")
        return self


class Options(SessionOptions):
    device: str | None = None
    """The device's browse name, if the server has several."""
    unit: str | None = None
    """The functional unit's browse name, if the device has several."""
    programs: Programs | None = None
    """What to run for each kind of scan."""
    position: Literal["name", "number"] = "name"
    """How a sample's position is given: as "B3", or counted by rows from 1."""
    columns: Annotated[int, Field(ge=1, le=48)] = 12
    """Wells in a row of the plate."""
    full_scale: Positive = 65535
    """The count at which the detector saturates."""
    scan_s: Positive = 60
    """The longest that a scan may take."""
