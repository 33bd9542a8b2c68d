"""What every profile says, whatever its protocol. Each protocol adds how a point is addressed."""

import re
from collections.abc import Mapping
from decimal import Decimal
from math import inf, isclose
from typing import Annotated, Literal, Self

from pydantic import Field, Strict, model_validator

from drivers.base import Driver, Setup
from drivers.profiles.patterns import VALUE, Pattern
from protocol.model import InputError, Model, Name, NonNegative, Number, Positive
from protocol.names import require

PROFILE_FORMAT = 1
MAX_POINTS = 128
_RATE_UNITS_UL_S = {"µL/s": 1, "µL/min": 1 / 60, "mL/min": 1000 / 60, "mL/h": 1000 / 3600}

Words = Annotated[str, Field(min_length=1, max_length=200)]
UnitName = Annotated[str, Field(max_length=32)]

# The first of each is required.
_COMMANDS_OF = {
    "continuous_pump": ("rate", "seconds", "watchdog"),
    "selector": ("position",),
    "powder_doser": ("mass",),
}

# float32 keeps about seven digits.
_FLOAT_ERROR = 2e-7


def in_ul_s(unit: str) -> float:
    """One of a pump's units of rate. Keyboards have two signs for micro, and often neither."""
    spelled = unit.replace("u", "µ").replace("\N{GREEK SMALL LETTER MU}", "µ").replace("l", "L")
    known = spelled if spelled in _RATE_UNITS_UL_S else unit
    return _RATE_UNITS_UL_S[require(known, _RATE_UNITS_UL_S, "unit", "commands", "rate", "unit")]


def is_multiple(value: float, step: float) -> bool:
    return not step or isclose(value / step, round(value / step), rel_tol=0, abs_tol=1e-6)


class Point(Model):
    """One value on a device: value = raw × scale + offset."""

    scale: Positive = 1
    """The value is raw × scale + offset."""
    offset: Number = 0
    """See `scale`."""

    @property
    def raw_step(self) -> float:
        """The least difference that the wire can carry; 0 for floating point."""
        return 0

    @property
    def raw_range(self) -> tuple[float, float]:
        return -inf, inf

    @property
    def reads_itself(self) -> bool:
        """What is written here can be read from here."""
        return False

    def to_raw(self, value: float) -> float:
        return (value - self.offset) / self.scale

    def from_raw(self, raw: float) -> float:
        # 3 × 0.1 must be 0.3, or a reading right at a rule's limit would break it.
        return float(Decimal(str(raw)) * Decimal(str(self.scale)) + Decimal(str(self.offset)))

    def agrees(self, found: float, wanted: float, tolerance: float = 0) -> bool:
        floating = 0 if self.raw_step else abs(wanted - self.offset) * _FLOAT_ERROR
        return abs(found - wanted) <= tolerance + max(floating, self.scale * 1e-9)

    def require_writable(self, value: float, key: str) -> None:
        low, high = map(self.from_raw, self.raw_range)
        if not low <= value <= high:
            raise InputError(f"{value:g} does not fit; this type holds {low:g} to {high:g}", key)
        if not is_multiple(self.to_raw(value), self.raw_step):
            step = self.raw_step * self.scale
            raise InputError(f"{value:g} cannot be sent exactly, in steps of {step:g}", key)


class Check(Point):
    """A point, and what it must read."""

    equals: float | None = None
    """For a number."""
    between: Annotated[tuple[Number, Number], Strict(False)] | None = None
    """For a number, inclusive."""
    matches: Pattern | None = None
    """For text: the whole of it, with {any} for any characters."""

    @model_validator(mode="after")
    def _expects_something(self) -> Self:
        if [self.equals, self.between, self.matches].count(None) != 2:
            raise InputError("give either equals (a number) or matches (text), or else between")
        if self.between and self.between[0] > self.between[1]:
            raise InputError("write the lower end first", "between")
        if self.matches and VALUE in self.matches:
            raise InputError(f"cannot have {VALUE}", "matches")
        return self

    @property
    def wanted(self) -> str:
        if self.between:
            return "{:.15g} to {:.15g}".format(*self.between)
        return self.matches or f"{self.equals:.15g}"


class Setting(Check):
    """Stored in the device. With another value it could act unasked, or change its units."""

    advice: Words | None = None
    """What to do about another value."""

    @property
    def may_be_absent(self) -> bool:
        return False


class Sensor(Point):
    unit: UnitName = ""
    """Text, for people."""
    min: Number | None = None
    """Below this the reading is bad, as is one that is not finite."""
    max: Number | None = None
    """Above this the reading is bad."""

    @model_validator(mode="after")
    def _has_a_range(self) -> Self:
        if self.min is not None and self.max is not None and self.min >= self.max:
            raise InputError("must be above min", "max")
        return self


class Fault(Point):
    """While it is not `healthy`, commands are refused and readings are bad."""

    healthy: float
    """With any other value, or none, commands are refused. Switching off still works."""
    codes: dict[str, Words] = Field(default_factory=dict)
    """What each code means."""
    spoils: list[Name] | None = None
    """The readings that it makes bad. All, if left out."""

    @model_validator(mode="after")
    def _codes_are_numbers(self) -> Self:
        for code in self.codes:
            if not re.fullmatch("0|-?[1-9][0-9]*", code):
                raise InputError("a code is a whole number, in decimal", "codes", code)
        return self


class Switch(Point):
    """A fixed message that starts or stops an output."""

    value: Number | None = None
    """What to write."""
    read_back: Check | None = None
    """Left out, the point itself must read `value`."""

    @model_validator(mode="after")
    def _can_be_confirmed(self) -> Self:
        if self.value is not None:
            self.require_writable(self.value, "value")
        if self.read_back is None and (self.value is None or not self.reads_itself):
            raise InputError("is required, to confirm that the device obeyed", "read_back")
        return self


class Command(Point):
    """A control: a number within bounds."""

    unit: UnitName = ""
    """Text, for people. A command in °C counts as a heater."""
    min: Number
    """A lower value is refused, and so is one finer than the device's resolution."""
    max: Number
    """A higher value is refused."""
    choices: Annotated[list[Number], Field(max_length=256)] = Field(default_factory=list)
    """The only values that it takes, if it does not take all from min to max."""
    safe: Number | None = None
    """The value that makes it safe. Required unless there is a `stop`."""
    start: Switch | None = None
    """Sent once the value is confirmed, unless the output is already running."""
    stop: Switch | None = None
    """Makes it safe. It needs a `start`, unless a SiLA command itself starts the output."""
    read_back: Point | None = None
    """The point that confirms the value. Left out, the point itself."""
    tolerance: NonNegative = 0
    """How far the read-back may be from the value."""
    confirm_s: Annotated[float, Field(ge=0, le=8)] = 1
    """How long a read-back may take to agree. The station allows a safe state 10 s."""

    @property
    def resolution(self) -> float:
        return self.raw_step * self.scale

    @property
    def may_start_itself(self) -> bool:
        """Sending the value can undo `stop`."""
        return False

    @model_validator(mode="after")
    def _is_bounded_and_can_be_confirmed(self) -> Self:
        if self.min >= self.max:
            raise InputError("must be above min", "max")
        if self.start and not self.stop:
            raise InputError("is required, to undo start", "stop")
        if self.stop and not (self.start or self.may_start_itself):
            raise InputError("is required, or it would stay stopped", "start")
        if self.read_back is None and not self.reads_itself:
            raise InputError("is required, to confirm that the device obeyed", "read_back")
        if not is_multiple(self.offset, self.resolution):
            raise InputError(f"must be a multiple of {self.resolution:g}", "offset")
        if 2 * self.tolerance >= self.max - self.min:
            raise InputError("must be less than half of the range from min to max", "tolerance")
        for key in ("min", "max", "safe"):
            if (value := getattr(self, key)) is not None:
                self.require_writable(value, key)
        for value in self.choices:
            self.require_writable(value, "choices")
        if self.choices and (min(self.choices), max(self.choices)) != (self.min, self.max):
            raise InputError("must have min as its least value, and max as its most", "choices")
        if self.start and self.start == self.stop:
            raise InputError("is the same as start", "stop")
        return self


class Profile(Model):
    format: Literal[1]
    """The version of this file's format."""
    protocol: str
    """`"modbus"`, `"line"`, `"opcua"` or `"sila"`."""
    drives: Literal["instrument", "continuous_pump", "selector", "powder_doser"] = "instrument"
    """An instrument's commands are controls. The others have commands of fixed names."""
    name: Words
    """The make and model, which begins the device's identity."""
    identity: Check
    """A check that this is the right device. Nothing else is sent until it passes."""
    marks: Mapping[Name, Check] = Field(default_factory=dict)
    """More checks of identity, for a device that gives no model name."""
    settings: Mapping[Name, Setting] = Field(default_factory=dict)
    """What the device must have stored, by name. With the marks, at most 128."""
    readings: Mapping[Name, Sensor] = Field(default_factory=dict)
    """What it senses, by name. With the faults and commands, at most 128."""
    faults: Mapping[Name, Fault] = Field(default_factory=dict)
    """Its fault codes, by name."""
    commands: Mapping[Name, Command] = Field(default_factory=dict)
    """Its controls, by name."""

    def driver(self, setup: Setup) -> Driver:
        """Opens nothing. Raises InputError, or pydantic's ValidationError for the options."""
        raise NotImplementedError

    @property
    def measures_on_demand(self) -> bool:
        return False

    @model_validator(mode="after")
    def _names_are_clear(self) -> Self:
        names = [*self.readings, *self.faults, *self.commands]
        if not (self.readings or self.commands or self.measures_on_demand):
            raise InputError("give readings, commands or both")
        if len(names) > MAX_POINTS:
            raise InputError(f"has more than {MAX_POINTS} readings, faults and commands")
        if len(self.marks) + len(self.settings) > MAX_POINTS:
            raise InputError(f"has more than {MAX_POINTS} marks and settings")
        for table, keys in (("commands", self.commands), ("faults", self.faults)):
            for key in keys:
                if names.count(key) > 1:
                    raise InputError("is used twice; each one is a reading's name", table, key)
        for key, fault in self.faults.items():
            for reading in fault.spoils or ():
                require(reading, self.readings, "reading", "faults", key, "spoils")
        return self

    @model_validator(mode="after")
    def _fits_what_it_drives(self) -> Self:
        commands = self.commands
        if self.drives == "instrument":
            for key, command in commands.items():
                if command.safe is None and not command.stop:
                    problem = "is required: the value that makes it safe (or give stop)"
                    raise InputError(problem, "commands", key, "safe")
            return self
        main, *others = _COMMANDS_OF[self.drives]
        if main not in commands:
            raise InputError(f"is required for a {self.drives}", "commands", main)
        for key, command in commands.items():
            require(key, [main, *others], f"command of a {self.drives}", "commands", key)
            if key in others and command.unit != "s":
                raise InputError('must be "s"; use scale to make it so', "commands", key, "unit")
            if command.choices:
                raise InputError("is only for an instrument's commands", "commands", key, "choices")
            if command.tolerance:
                raise InputError("must be 0: it is read back exactly", "commands", key, "tolerance")
        if self.drives == "powder_doser":
            require(commands[main].unit, ["mg"], "unit", "commands", main, "unit")
            if not commands[main].start:
                raise InputError("is required, with stop", "commands", main, "start")
        if self.drives == "continuous_pump":
            in_ul_s(commands[main].unit)
            if not commands[main].start:
                raise InputError("is required, with stop", "commands", main, "start")
            if "seconds" in commands and "elapsed" not in self.readings:
                raise InputError("is required, to confirm a timed run", "readings", "elapsed")
        return self
