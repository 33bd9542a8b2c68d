"""An Omron E5CC temperature controller, from its manual H175. Never tried on hardware."""

import struct
from collections.abc import Mapping
from contextlib import suppress
from enum import IntFlag
from typing import Annotated, NamedTuple

from pydantic import Field

from drivers.base import Driver, Setup
from drivers.confirm import after_acting, before_acting, looks
from drivers.errors import DeviceError, Misconfigured, NoReply, NotDone, WrongDevice
from drivers.links.modbus import ModbusLink, Unit
from drivers.links.modbus_exceptions import ExceptionReply, NoSuchAddress
from drivers.links.modbus_frames import Read, Write
from protocol.devices import Capabilities, Control, Heater
from protocol.model import InputError, Model
from protocol.operations import SetControl
from protocol.permit import Permit
from protocol.readings import Reading

STATE = Read("holding", 0x0000, 6)
OUTPUT = Read("holding", 0x2004)
SETPOINT = Read("holding", 0x2103)
DECIMALS = Read("holding", 0x2410)
WIDE_DECIMALS = Read("holding", 0x0420, 2)
TEMPERATURE_UNIT = Read("holding", 0x2C01)
ENABLE_WRITING, RUN, STOP, RAM_MODE, AUTOMATIC = (
    Write("holding", 0, (command,)) for command in (0x0001, 0x0100, 0x0101, 0x0401, 0x0900)
)
# Stored settings that must not be above 0, and what to do about one that is.
SETTINGS = {
    0x2D12: "would heat when it is too hot: set Direct/Reverse Operation to reverse",
    0x2D16: "would start and stop by its own timer: set Program Pattern to OFF",
    0x270F: "would heat while it is stopped: set MV at Stop to 0",
}
STOPS_WITHIN_S = 0.5


class Flag(IntFlag):
    CONVERTER_ERROR = 1 << 2
    SENSOR_ERROR = 1 << 6
    RAM_MODE = 1 << 20
    IN_ITS_SETUP_MENU = 1 << 22
    AUTOTUNING = 1 << 23
    STOPPED = 1 << 24
    WRITING_ENABLED = 1 << 25
    MANUAL = 1 << 26


BLIND = Flag.CONVERTER_ERROR | Flag.SENSOR_ERROR
UNFIT = BLIND | Flag.IN_ITS_SETUP_MENU | Flag.AUTOTUNING | Flag.MANUAL


class Told(NamedTuple):
    """What it last confirmed."""

    running: bool
    highest_setpoint: int = 0


class Options(Model):
    unit: Unit = 1
    """Its Modbus address."""
    decimals: Annotated[int, Field(ge=0, le=3)] = 1
    """The decimals that its input type gives. Checked against the controller at every poll."""


def parse_state(words: list[int]) -> tuple[int, Flag, int]:
    """The process value, the status and the active setpoint."""
    value, flags, setpoint = struct.unpack(">iIi", struct.pack(">6H", *words))
    return value, Flag(flags), setpoint


class OmronE5cc(Driver):
    kinds = ("heater",)

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        heater = setup.device
        assert isinstance(heater, Heater)
        self._options = Options.model_validate(heater.options)
        self._scale: int = 10**self._options.decimals
        for key, limit in (
            ("min_celsius", heater.min_celsius),
            ("max_celsius", heater.max_celsius),
        ):
            if abs(limit) * self._scale > 0x7FFF:
                raise InputError(f"must be within ±{0x7FFF / self._scale:g}", key)
        self._celsius = Control("°C", heater.min_celsius, heater.max_celsius, 1 / self._scale)
        self.capabilities = Capabilities(
            readings={"temperature": "°C", "setpoint": "°C", "output": "%", "running": ""},
            read_backs=frozenset({"setpoint"}),
            controls={"celsius": self._celsius},
            safe_state="control stopped, output off",
        )
        self._link = ModbusLink(setup, self._options.unit)
        self._told: Told | None = None

    async def connect(self) -> str:
        def describe(words: list[int]) -> str:
            # Over Modbus it gives no model name; few other devices have this register.
            if words[0] or words[1] > 3:
                raise WrongDevice(f"{self.name} does not have an E5CC's registers")
            return f"E5CC unit {self._options.unit}"

        self._told = None
        identity = await self._link.identify(WIDE_DECIMALS, describe)
        await self._check_settings()
        return identity

    async def poll(self) -> Mapping[str, Reading]:
        told = self._told
        await self._check_units()
        output = await self._output()
        value, flags, setpoint = parse_state(await self._link.read(STATE))
        if told and told is self._told:
            self._check_obedience(told, flags, setpoint)
        broken = flags & BLIND
        return {
            "temperature": Reading(None, "bad") if broken else Reading(value / self._scale),
            "setpoint": Reading(setpoint / self._scale),
            "output": Reading(output),
            "running": Reading(float(Flag.STOPPED not in flags)),
        }

    async def perform(self, permit: Permit) -> None:
        operation = permit.operation
        if not (isinstance(operation, SetControl) and operation.control == "celsius"):
            await super().perform(permit)
        elif operation.value is None:
            await self.make_safe()
        elif not self._celsius.minimum <= operation.value <= self._celsius.maximum:
            raise NotDone(f"{operation.value:g} °C is outside {self.name}'s range")
        else:
            await self._heat(permit, round(operation.value * self._scale) & 0xFFFF)

    async def halt(self) -> None:
        try:
            await self._link.halt(STOP)
        except ExceptionReply:  # With writing switched off it refuses even to stop.
            await self._link.halt(ENABLE_WRITING)
            await self._link.halt(STOP)

    async def make_safe(self) -> None:
        with suppress(NoReply):
            await self.halt()
        with after_acting():
            flags = await self._flags()
            if Flag.STOPPED not in flags or Flag.MANUAL in flags:
                await self._insist(flags)
            async for _ in looks(STOPS_WITHIN_S):
                if (output := await self._output()) <= 0:
                    self._told = Told(running=False)
                    return
        raise DeviceError(f"{self.name} has stopped, and its output is {output:g} %")

    async def _insist(self, flags: Flag) -> None:
        """Its refusal of the stop may have been lost. And manual mode outranks a stop."""
        for command in (ENABLE_WRITING, STOP, *[AUTOMATIC] * (Flag.MANUAL in flags)):
            with suppress(NoReply, ExceptionReply):
                await self._link.halt(command)
        if (await self._flags()) & (Flag.STOPPED | Flag.MANUAL) != Flag.STOPPED:
            raise DeviceError(f"{self.name} did not stop")

    async def _heat(self, permit: Permit, setpoint: int) -> None:
        with before_acting():
            await self._check_settings()
            value, flags, active = parse_state(await self._link.read(STATE))
            if unfit := flags & UNFIT:
                raise NotDone(f"{self.name} reports {str(unfit.name).lower().replace('_', ' ')}")
            if Flag.WRITING_ENABLED not in flags:
                await self._write(permit, ENABLE_WRITING)
            if Flag.RAM_MODE not in flags:  # Spares its memory, which wears with each write.
                await self._write(permit, RAM_MODE)
            (before,) = await self._link.read(SETPOINT)
        self._told = None
        await self._write(permit, Write("holding", SETPOINT.address, (setpoint,)))
        with after_acting():
            (after,) = await self._link.read(SETPOINT)
        if after != setpoint:
            failure = NotDone if after == before else DeviceError
            raise failure(f"{self.name} did not take the setpoint")
        if Flag.STOPPED in flags:
            await self._write(permit, RUN)
        # A ramp sets out from the temperature, or from the setpoint that was in force.
        highest = max(_signed(setpoint), value + self._scale)
        if Flag.STOPPED not in flags:
            highest = max(highest, active)
        with after_acting():
            flags = await self._flags()
        if Flag.STOPPED in flags:
            raise NotDone(f"{self.name} did not start")
        self._told = Told(True, highest)

    async def _write(self, permit: Permit, write: Write) -> None:
        """Send once. Read-back says what came of it."""
        with suppress(NoReply, ExceptionReply):
            await self._link.act(self.name, permit, write)

    async def _flags(self) -> Flag:
        return parse_state(await self._link.read(STATE))[1]

    async def _output(self) -> float:
        return _signed((await self._link.read(OUTPUT))[0]) / 10

    async def _check_units(self) -> None:
        """They can be changed on the panel at any time, and every value would be wrong."""
        (found,) = await self._link.read(DECIMALS)
        if found != self._options.decimals:
            raise Misconfigured(
                f"{self.name} has {found} decimals; options.decimals is {self._options.decimals}"
            )
        if any(await self._link.read(TEMPERATURE_UNIT)):
            raise Misconfigured(f"{self.name} is in °F: set Temperature Unit to °C")

    async def _check_settings(self) -> None:
        await self._check_units()
        for address, problem in SETTINGS.items():
            with suppress(NoSuchAddress):  # Not every model has each.
                (found,) = await self._link.read(Read("holding", address))
                if _signed(found) > 0:
                    raise Misconfigured(f"{self.name} {problem}")

    def _check_obedience(self, told: Told, flags: Flag, setpoint: int) -> None:
        running = Flag.STOPPED not in flags
        if Flag.MANUAL in flags:
            change = "was put in manual mode"
        elif running and not told.running:
            change = "was started"
        elif running and setpoint > told.highest_setpoint:
            change = f"had its setpoint raised to {setpoint / self._scale:g} °C"
        else:
            return
        raise DeviceError(f"{self.name} {change}, from its panel or an event input")


def _signed(word: int) -> int:
    return int.from_bytes(word.to_bytes(2), signed=True)


DRIVER = OmronE5cc
