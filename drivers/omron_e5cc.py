"""An Omron E5CC temperature controller, from its manual H175. Never tried on hardware."""

import struct
from collections.abc import Mapping
from contextlib import suppress
from enum import IntFlag
from typing import Annotated

from pydantic import Field

from drivers.base import Driver, Setup
from drivers.confirm import after_acting, before_acting
from drivers.errors import DeviceError, NoReply, NotDone, WrongDevice
from drivers.links.modbus import ModbusLink
from drivers.links.modbus_frames import ExceptionReply, Read, Write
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
ENABLE_WRITING, RUN, STOP, RAM_MODE = (
    Write("holding", 0, (command,)) for command in (0x0001, 0x0100, 0x0101, 0x0401)
)


class Flag(IntFlag):
    SENSOR_ERROR = 1 << 6
    RAM_MODE = 1 << 20
    AUTOTUNING = 1 << 23
    STOPPED = 1 << 24
    WRITING_ENABLED = 1 << 25
    MANUAL = 1 << 26


class Options(Model):
    unit: Annotated[int, Field(ge=1, le=99)] = 1
    """Its Modbus address."""
    decimals: Annotated[int, Field(ge=0, le=3)] = 1
    """The decimals that its input type gives. Checked against the controller."""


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
            controls={"celsius": self._celsius},
            safe_state="control stopped, output off",
        )
        self._link = ModbusLink(setup, self._options.unit)

    async def connect(self) -> str:
        def describe(words: list[int]) -> str:
            # Over Modbus it gives no model name; few other devices have this register.
            if words[0] or words[1] > 3:
                raise WrongDevice(f"{self.name} does not have an E5CC's registers")
            return f"E5CC unit {self._options.unit}"

        identity = await self._link.identify(WIDE_DECIMALS, describe)
        await self._check_decimals()
        return identity

    async def poll(self) -> Mapping[str, Reading]:
        await self._check_decimals()
        (output,) = await self._link.read(OUTPUT)
        value, flags, setpoint = parse_state(await self._link.read(STATE))
        broken = Flag.SENSOR_ERROR in flags
        return {
            "temperature": Reading(None, "bad") if broken else Reading(value / self._scale),
            "setpoint": Reading(setpoint / self._scale),
            "output": Reading(int.from_bytes(output.to_bytes(2), signed=True) / 10),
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
            if Flag.STOPPED not in await self._flags():
                raise DeviceError(f"{self.name} did not stop")

    async def _heat(self, permit: Permit, setpoint: int) -> None:
        with before_acting():
            await self._check_decimals()
            flags = await self._flags()
            if unfit := flags & (Flag.SENSOR_ERROR | Flag.AUTOTUNING | Flag.MANUAL):
                raise NotDone(f"{self.name} reports {str(unfit.name).lower().replace('_', ' ')}")
            if Flag.WRITING_ENABLED not in flags:
                await self._write(permit, ENABLE_WRITING)
            if Flag.RAM_MODE not in flags:  # Spares its memory, which wears with each write.
                await self._write(permit, RAM_MODE)
            (before,) = await self._link.read(SETPOINT)
        await self._write(permit, Write("holding", SETPOINT.address, (setpoint,)))
        with after_acting():
            (after,) = await self._link.read(SETPOINT)
        if after != setpoint:
            failure = NotDone if after == before else DeviceError
            raise failure(f"{self.name} did not take the setpoint")
        if Flag.STOPPED in flags:
            await self._write(permit, RUN)
        with after_acting():
            flags = await self._flags()
        if Flag.STOPPED in flags:
            raise NotDone(f"{self.name} did not start")

    async def _write(self, permit: Permit, write: Write) -> None:
        """Send once. Read-back says what came of it."""
        with suppress(NoReply, ExceptionReply):
            await self._link.act(self.name, permit, write)

    async def _flags(self) -> Flag:
        return parse_state(await self._link.read(STATE))[1]

    async def _check_decimals(self) -> None:
        """They can be changed on the panel at any time, and every value would be ten times out."""
        (found,) = await self._link.read(DECIMALS)
        if found != self._options.decimals:
            raise DeviceError(
                f"{self.name} has {found} decimals; options.decimals is {self._options.decimals}"
            )


DRIVER = OmronE5cc
