"""A Waveshare Modbus relay and input module, from the maker's wiki. Never tried on hardware."""

import asyncio
from collections.abc import Mapping
from contextlib import suppress
from typing import Annotated, Literal

from pydantic import Field

from drivers.base import Driver, Setup
from drivers.confirm import after_acting
from drivers.errors import DeviceError, NoReply, NotDone, WrongDevice
from drivers.links.modbus import ModbusLink, Unit
from drivers.links.modbus_frames import Read, Write
from protocol.devices import Capabilities, Control
from protocol.model import InputError, Model, Name
from protocol.operations import SetControl
from protocol.permit import Permit
from protocol.readings import Reading

UNIT_ADDRESS = Read("holding", 0x4000)

Channels = dict[Name, Annotated[int, Field(ge=0, le=31)]]


class Options(Model):
    unit: Unit = 1
    """Its Modbus address."""
    inputs: Channels = Field(default_factory=dict)
    """A reading's name, and its input's number from 0."""
    outputs: Channels = Field(default_factory=dict)
    """A control's name, and its relay's number from 0."""


class WaveshareRelay(Driver):
    kinds = ("instrument",)

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        options = Options.model_validate(setup.device.options)
        self._unit, self._inputs, self._outputs = options.unit, options.inputs, options.outputs
        if not (self._inputs or self._outputs):
            raise InputError("give inputs, outputs or both", "options")
        for name, relay in self._outputs.items():
            if name in self._inputs:
                raise InputError("is also the name of an input", "options", "outputs", name)
            if list(self._outputs.values()).count(relay) > 1:
                raise InputError(f"relay {relay} has two names", "options", "outputs", name)
        self.capabilities = Capabilities(
            readings=dict.fromkeys([*self._inputs, *self._outputs], ""),
            controls=dict.fromkeys(self._outputs, Control("", 0, 1, resolution=1)),
            safe_state="relays off" if self._outputs else Capabilities.safe_state,
        )
        self._link = ModbusLink(setup, self._unit)

    async def connect(self) -> str:
        def describe(words: list[int]) -> str:
            if words != [self._unit]:
                raise WrongDevice(f"{self.name} does not have a Waveshare module's registers")
            return f"Waveshare relay unit {self._unit}"

        return await self._link.identify(UNIT_ADDRESS, describe)

    async def poll(self) -> Mapping[str, Reading]:
        states = await self._read("coil", self._outputs) | await self._read(
            "discrete", self._inputs
        )
        return {name: Reading(float(state)) for name, state in states.items()}

    async def perform(self, permit: Permit) -> None:
        operation = permit.operation
        if not (isinstance(operation, SetControl) and operation.control in self._outputs):
            await super().perform(permit)
            return
        if operation.value not in (None, 0, 1):
            raise NotDone(f"{self.name}'s {operation.control} is either 0 or 1")
        wanted = int(operation.value or 0)
        with suppress(NoReply):
            write = Write("coil", self._outputs[operation.control], (wanted,))
            await self._link.act(self.name, permit, write)
        with after_acting():
            states = await self._read("coil", self._outputs)
        if states[operation.control] != wanted:
            raise NotDone(f"{self.name}'s {operation.control} did not switch")

    async def halt(self) -> None:
        # All are queued at once, so that one which fails does not keep the rest on.
        halts = [self._link.halt(Write("coil", relay, (0,))) for relay in self._outputs.values()]
        for failure in await asyncio.gather(*halts, return_exceptions=True):
            if failure:
                raise failure

    async def make_safe(self) -> None:
        with suppress(NoReply):
            await self.halt()
        states = await self._read("coil", self._outputs)
        if still_on := [name for name, on in states.items() if on]:
            raise DeviceError(f"{self.name} did not switch off {', '.join(still_on)}")

    async def _read(
        self, table: Literal["coil", "discrete"], channels: Mapping[str, int]
    ) -> dict[str, int]:
        if not channels:
            return {}
        states = await self._link.read(Read(table, 0, max(channels.values()) + 1))
        return {name: states[number] for name, number in channels.items()}


DRIVER = WaveshareRelay
