"""Profiles for Modbus RTU and TCP."""

from collections.abc import Callable, Mapping, Sequence
from functools import cache
from typing import Annotated, Any, Self, TypeVar, cast

from pydantic import Field, create_model, model_validator

from drivers.base import Driver, Setup
from drivers.errors import NotDone
from drivers.links.modbus import ModbusLink, Unit
from drivers.links.modbus_exceptions import NoSuchAddress, NoSuchFunction
from drivers.links.modbus_frames import Read
from drivers.profiles.driver import Bus, Sample
from drivers.profiles.kinds import driver_for
from drivers.profiles.model import Check, Command, Fault, Point, Profile, Sensor, Setting, Switch
from drivers.profiles.registers import Register, Writable, spans
from protocol.model import InputError, Model, Name
from protocol.names import require
from protocol.permit import Permit


class RegisterCheck(Register, Check):
    @model_validator(mode="after")
    def _compares_like_with_like(self) -> Self:
        if self.matches is not None and self.type != "text":
            raise InputError('needs type = "text"; for a number, give equals', "matches")
        return self


class Identity(RegisterCheck):
    equals_unit: bool = False
    """In `identity`: the register holds the device's own unit address."""

    @model_validator(mode="before")
    @classmethod
    def _awaits_the_unit(cls, data: Any) -> Any:
        if isinstance(data, dict) and data.get("equals_unit") is True:
            if "equals" in data:
                raise InputError("cannot be given with equals_unit", "equals")
            return {**data, "equals": 0}
        return data


class RegisterSetting(RegisterCheck, Setting):
    optional: bool = False
    """In a setting that some models lack: one that answers "no such address" passes."""
    for_each: Name | None = None
    """In a setting: a reading or command with channels. It repeats, and is read for those in
    use."""

    @property
    def may_be_absent(self) -> bool:
        return self.optional


class Bank(Register):
    channels: Annotated[int, Field(ge=1, le=256)] | None = None
    """A reading or command repeats at consecutive addresses. `station.toml` names those in use: for
    `[readings.inputs]`, `options.inputs = { door_closed = 0 }`."""

    @model_validator(mode="after")
    def _ends_in_range(self) -> Self:
        if self.address + self.count * (self.channels or 1) > 0x10000:
            raise InputError("run past address 65535", "channels")
        return self


class RegisterSensor(Bank, Sensor):
    pass


class RegisterFault(Register, Fault):
    pass


class RegisterSwitch(Writable, Switch):
    value: float
    read_back: RegisterCheck | None = None


class RegisterCommand(Writable, Bank, Command):
    start: RegisterSwitch | None = None
    stop: RegisterSwitch | None = None
    read_back: Register | None = None

    @model_validator(mode="after")
    def _channels_are_alike(self) -> Self:
        if self.channels and (self.start or self.read_back):
            raise InputError("cannot be given with start, stop or read_back", "channels")
        return self


class Options(Model):
    unit: Unit = 1
    """Its Modbus address: 1 to 247 on a serial line, and 0 to 255 over `tcp://`."""


BankT = TypeVar("BankT", bound=Bank)


class ModbusProfile(Profile):
    identity: Identity
    marks: Mapping[Name, RegisterCheck] = Field(default_factory=dict)
    settings: Mapping[Name, RegisterSetting] = Field(default_factory=dict)
    readings: Mapping[Name, RegisterSensor] = Field(default_factory=dict)
    faults: Mapping[Name, RegisterFault] = Field(default_factory=dict)
    commands: Mapping[Name, RegisterCommand] = Field(default_factory=dict)

    @model_validator(mode="after")
    def _is_unambiguous(self) -> Self:
        writers: dict[tuple[str, int], str] = {}
        for name, command in self.commands.items():
            for step in range(command.count * (command.channels or 1)):
                other = writers.setdefault((command.table, command.address + step), name)
                if other != name:
                    raise InputError(f"is also written by {other}", "commands", name, "address")
        for table, points in (("readings", self.readings), ("commands", self.commands)):
            if "unit" in points and points["unit"].channels:
                raise InputError("is taken by the option for the Modbus address", table, "unit")
        for name, fault in self.faults.items():
            if any(self.readings[spoilt].channels for spoilt in fault.spoils or ()):
                raise InputError("cannot name channels; leave it out", "faults", name, "spoils")
        for name, setting in self.settings.items():
            if bank := setting.for_each:
                require(bank, self._banks, "table with channels", "settings", name, "for_each")
                if setting.address + setting.count * self._banks[bank] > 0x10000:
                    raise InputError("runs past address 65535", "settings", name, "for_each")
        return self

    @property
    def _banks(self) -> dict[str, int]:
        points: dict[str, Bank] = {**self.readings, **self.commands}
        return {name: point.channels for name, point in points.items() if point.channels}

    def driver(self, setup: Setup) -> Driver:
        profile, unit = self.as_fitted(setup.device.options)
        return driver_for(setup, profile, ModbusBus(setup, unit))

    def as_fitted(self, written: Mapping[str, Any]) -> tuple[Self, int]:
        """With the channels that a device's options name; and its unit."""
        banks = self._banks
        model = _options_with(tuple(banks.items()))
        options = model.model_validate(written).model_dump(by_alias=True)
        unit, taken = options["unit"], {*self.faults, *self.readings, *self.commands} - {*banks}
        named = {
            "readings": _name_channels(self.readings, options, taken),
            "commands": _name_channels(self.commands, options, taken),
        }
        if not any(named.values()):
            raise InputError(f"name the channels in use, in {' or '.join(banks)}", "options")
        identity = self.identity
        if identity.equals_unit:
            # Units 0 and 255 mean "whoever is at this host", whatever its own address.
            wanted = {"equals": None, "between": (1, 255)} if unit in (0, 255) else {"equals": unit}
            identity = identity.model_copy(update=wanted)
        settings = _settings_in_use(self.settings, options)
        profile = self.model_copy(update={**named, "identity": identity, "settings": settings})
        return profile, unit


@cache
def _options_with(banks: tuple[tuple[str, int], ...]) -> type[Options]:
    fields: dict[str, Any] = {
        f"bank_{index}": (
            dict[Name, Annotated[int, Field(ge=0, lt=channels)]],
            Field(default_factory=dict, alias=name),
        )
        for index, (name, channels) in enumerate(banks)
    }
    return create_model("Options", __base__=Options, **fields)


def _name_channels(
    points: Mapping[str, BankT], options: Mapping[str, Any], taken: set[str]
) -> dict[str, BankT]:
    named = {key: point for key, point in points.items() if not point.channels}
    for key, bank in points.items():
        channels: dict[str, int] = options[key] if bank.channels else {}
        for name, channel in channels.items():
            if name in taken:
                raise InputError("is already the name of a reading", "options", key, name)
            if isinstance(bank, Command) and list(channels.values()).count(channel) > 1:
                raise InputError(f"channel {channel} has two names", "options", key, name)
            taken.add(name)
            named[name] = bank.model_copy(update={"address": bank.address + channel * bank.count})
    return named


def _settings_in_use(
    settings: Mapping[str, RegisterSetting], options: Mapping[str, Any]
) -> dict[str, RegisterSetting]:
    in_use = {key: setting for key, setting in settings.items() if not setting.for_each}
    for key, setting in settings.items():
        for name, channel in (options[setting.for_each] if setting.for_each else {}).items():
            address = setting.address + channel * setting.count
            in_use[f"{key} of {name}"] = setting.model_copy(update={"address": address})
    return in_use


class ModbusBus(Bus):
    writes_at_once = True

    def __init__(self, setup: Setup, unit: int) -> None:
        self._device = setup.name
        self._link = ModbusLink(setup, unit)

    async def identify(self, point: Check, describe: Callable[[Sample], str]) -> str:
        assert isinstance(point, Register)
        query = Read(point.table, point.address, point.count)
        return await self._link.identify(query, lambda words: describe(Sample(point.decode(words))))

    async def read(self, points: Sequence[Point]) -> list[Sample]:
        samples = []
        for query, registers in spans(cast(Sequence[Register], points)):
            words = await self._link.read(query)
            for each in registers:
                start = each.address - query.address
                samples.append(Sample(each.decode(words[start : start + each.count])))
        return samples

    async def read_if_there(self, point: Point) -> Sample | None:
        try:
            return await super().read_if_there(point)
        except (NoSuchAddress, NoSuchFunction):
            return None

    async def act(self, permit: Permit, point: Point, raw: float | None) -> None:
        assert isinstance(point, Writable) and raw is not None
        try:
            await self._link.act(self._device, permit, point.encode(raw))
        except NoSuchFunction as error:
            raise NotDone(f"{error}; the profile's key `function` chooses another") from error

    async def halt(self, point: Point, raw: float | None) -> None:
        assert isinstance(point, Writable) and raw is not None
        await self._link.halt(point.encode(raw))


PROFILE = ModbusProfile
