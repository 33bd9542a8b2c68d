"""Profiles for SiLA 2. Reading one needs no SiLA library; `drivers.sila` runs it."""

import re
from collections.abc import Iterator, Mapping
from importlib import import_module
from math import inf
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from drivers.base import Driver, Setup
from drivers.profiles.model import (
    MAX_POINTS,
    Check,
    Command,
    Fault,
    Point,
    Profile,
    Sensor,
    Setting,
    Switch,
    Words,
)
from drivers.sila import require_library
from protocol.model import InputError, Name

SERVICE = "org.silastandard/core/SiLAService/v1"
_NAME = "[A-Z][A-Za-z0-9]*"
FEATURE = rf"[a-z][a-z0-9.]*/[a-z][a-z0-9.]*/{_NAME}/v[0-9]+"


def _written_as(pattern: str, like: str) -> AfterValidator:
    def check(text: str) -> str:
        if not re.fullmatch(pattern, text):
            raise InputError(f"must be as the server writes it, like {like}, not {text!r}")
        return text

    return AfterValidator(check)


FeatureName = Annotated[
    str, Field(max_length=800), _written_as(FEATURE, "'org.example/lab/Shaker/v1'")
]
Identifier = Annotated[str, Field(max_length=255), _written_as(_NAME, "'SetSpeed'")]
Place = Annotated[
    str, Field(max_length=800), _written_as(rf"{_NAME}(\.{_NAME})*", "'Speed' or 'Status.Fault'")
]
"""An identifier, and then a dot before each element of a structure."""
Argument = bool | Annotated[int, Field(ge=-(2**63), lt=2**63)] | float | str


class OfAFeature(Point):
    feature: FeatureName | None = None
    """Its fully qualified name. Left out, that of the table above it, or of the file. For
    `identity` it is SiLAService."""


class Property(OfAFeature):
    property: Place
    """For a reading, fault, check or read-back. `Status.Fault` is an element of a structure."""
    words: dict[Words, int] = Field(default_factory=dict)
    """For a string: the number that each value stands for."""


class PropertyCheck(Property, Check):
    pass


class Identity(PropertyCheck):
    feature: FeatureName | None = SERVICE


class PropertySetting(Property, Setting):
    pass


class PropertySensor(Property, Sensor):
    pass


class PropertyFault(Property, Fault):
    pass


class Invocation(OfAFeature):
    command: Identifier
    """For a command, switch or measurement: its identifier."""
    arguments: dict[Place, Argument] = Field(default_factory=dict)
    """The parameters that are the same each time."""
    refusals: list[Identifier] = Field(default_factory=list)
    """The defined errors that mean that nothing was done."""
    within_s: Annotated[float, Field(gt=0, le=3600)] = 10
    """How long it may take."""
    done_when: Literal["finished", "running"] = "finished"
    """For an observable command. Some run for as long as their output is on."""


class SilaSwitch(Invocation, Switch):
    value: None = None
    read_back: PropertyCheck | None = None


class SilaCommand(Invocation, Command):
    parameter: Place | None = None
    """The one that takes the value. Left out, the one that `arguments` does not give."""
    type: Literal["real", "integer", "boolean", "string"] = "real"
    """Of the value. A string needs `words`."""
    words: dict[Words, int] = Field(default_factory=dict)
    """For a string: what is sent for each number."""
    start: SilaSwitch | None = None
    stop: SilaSwitch | None = None
    read_back: Property | None = None

    @property
    def raw_step(self) -> float:
        return 0 if self.type == "real" else 1

    @property
    def raw_range(self) -> tuple[float, float]:
        if self.words:
            return min(self.words.values()), max(self.words.values())
        return {"boolean": (0, 1), "integer": (-(2**53), 2**53)}.get(self.type, (-inf, inf))

    @property
    def may_start_itself(self) -> bool:
        return True

    def to_send(self, raw: float) -> Argument:
        if self.words:
            return next(word for word, number in self.words.items() if number == round(raw))
        if self.type == "real":  # Without the last digit's error, which `scale` and `offset` bring.
            return float(f"{raw:.15g}")
        return bool(round(raw)) if self.type == "boolean" else round(raw)

    @model_validator(mode="after")
    def _has_a_word_for_each_number(self) -> Self:
        if (self.type == "string") != bool(self.words):
            raise InputError('goes with type = "string": give both or neither', "words")
        numbers = sorted(self.words.values())
        if numbers and numbers != list(range(numbers[0], numbers[0] + len(numbers))):
            raise InputError("must be numbered with no gap, and each number used once", "words")
        return self


class SilaMeasurement(Invocation, Sensor):
    """A command that is run for its response, and leaves nothing on."""

    response: Place | None = None
    """In a measurement: the response that is the result. Left out, the only one."""
    well: Place | None = None
    """For a `reader`, which has no commands: the string parameter that takes a well's name."""
    done_when: Literal["finished"] = "finished"


class SilaProfile(Profile):
    drives: Literal["instrument"] = "instrument"
    feature: FeatureName | None = None
    """For the points that name none."""
    identity: Identity
    marks: Mapping[Name, PropertyCheck] = Field(default_factory=dict)
    settings: Mapping[Name, PropertySetting] = Field(default_factory=dict)
    readings: Mapping[Name, PropertySensor] = Field(default_factory=dict)
    faults: Mapping[Name, PropertyFault] = Field(default_factory=dict)
    commands: Mapping[Name, SilaCommand] = Field(default_factory=dict)
    measurements: Annotated[dict[Name, SilaMeasurement], Field(max_length=MAX_POINTS)] = Field(
        default_factory=dict
    )
    """Commands that are run for their response, by name. They take a reading's keys too."""

    def driver(self, setup: Setup) -> Driver:
        require_library()
        driver: Driver = import_module("drivers.sila.driver").SilaDriver(setup, self)
        return driver

    @property
    def measures_on_demand(self) -> bool:
        return bool(self.measurements)

    def points(self) -> Iterator[tuple[tuple[str, ...], OfAFeature, str | None]]:
        """Each with the keys that lead to it, and its feature, which is its parent's if need be."""

        def within(
            keys: tuple[str, ...], point: OfAFeature, inherited: str | None
        ) -> Iterator[tuple[tuple[str, ...], OfAFeature, str | None]]:
            yield keys, point, (feature := point.feature or inherited)
            for key, value in point:
                if isinstance(value, OfAFeature):
                    yield from within((*keys, key), value, feature)

        yield from within(("identity",), self.identity, None)
        for table in ("marks", "settings", "readings", "faults", "commands", "measurements"):
            for name, point in getattr(self, table).items():
                yield from within((table, name), point, self.feature)

    @model_validator(mode="after")
    def _each_point_has_a_feature_and_a_name(self) -> Self:
        for keys, _, feature in self.points():
            if feature is None:
                raise InputError("is required, here or at the top of the file", *keys, "feature")
        for name in self.measurements.keys() & {*self.readings, *self.faults, *self.commands}:
            raise InputError("is used twice; each one is a reading's name", "measurements", name)
        return self


PROFILE = SilaProfile
