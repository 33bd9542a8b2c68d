"""Runs a SiLA profile. A server works on calls side by side, so a halt can overtake a command."""

from collections.abc import Mapping
from dataclasses import replace

from drivers.base import Sensed, Setup
from drivers.confirm import after_acting, before_acting, looks
from drivers.errors import DeviceError, NotDone
from drivers.links.sila import SilaLink
from drivers.links.sila_security import ChannelOptions
from drivers.profiles.driver import Order, ProfileDriver, reading_of, safe_orders
from drivers.profiles.model import Command
from drivers.profiles.sila import SilaCommand, SilaMeasurement, SilaProfile
from drivers.sila.bus import SilaBus
from drivers.sila.server import Server
from protocol.devices import Measurement
from protocol.model import InputError
from protocol.operations import Sense, SetControl
from protocol.permit import Permit
from protocol.readings import Reading


class SilaDriver(ProfileDriver):
    kinds = ("instrument", "heater", "reader")
    _profile: SilaProfile
    _bus: SilaBus

    def __init__(self, setup: Setup, profile: SilaProfile) -> None:
        if setup.device.kind == "reader" and profile.commands:  # It has no `moves_material`.
            problem = 'a reader has no controls; give them to a second device, an "instrument"'
            raise InputError(problem, "kind")
        link = SilaLink(setup, ChannelOptions.model_validate(setup.device.options))
        self._server = Server(setup.name, link)
        super().__init__(setup, profile, SilaBus(setup.name, profile, self._server))
        measurements = {
            name: Measurement(each.unit, each.well is not None, each.min, each.max)
            for name, each in profile.measurements.items()
        }
        self.capabilities = replace(self.capabilities, measurements=measurements)
        self._unfinished: set[str] = set()
        """The controls with a command that was not seen to end, and so may yet take effect."""
        self._made_safe: set[str] = set()

    async def poll(self) -> Mapping[str, Reading]:
        if not self._polled:
            await self._server.about("ServerUUID")
        for name in sorted(self._unfinished & self._made_safe):
            command = self._profile.commands[name]
            if await self._unconfirmed(safe_orders(command), 0) and name in self._made_safe:
                await self._halt([command])
                raise DeviceError(f"{self.name}'s {name} came on after it had been made safe")
        return await super().poll()

    async def perform(self, permit: Permit) -> Sensed | None:
        work, profile, commands = permit.operation, self._profile, self._profile.commands
        if isinstance(work, Sense) and work.reading in profile.measurements:
            return await self._measure(permit, work, profile.measurements[work.reading])
        if isinstance(work, SetControl) and work.value is not None and work.control in commands:
            await self._switch_on(permit, work, commands[work.control])
            return None
        return await super().perform(permit)

    async def cut_off(self, control: str) -> None:
        await self._halt([self._profile.commands[control]])

    async def _switch_on(self, permit: Permit, work: SetControl, command: SilaCommand) -> None:
        name = work.control
        was_unfinished, was_safe = name in self._unfinished, name in self._made_safe
        self._unfinished.add(name)
        self._made_safe.discard(name)
        try:
            await super().perform(permit)
        except NotDone:
            if was_safe:
                self._made_safe.add(name)
            if not was_unfinished:
                self._unfinished.discard(name)
            raise
        if command.stop and not command.start and work.value not in (0, command.safe):
            await self._require_running(name, command, Order.to_switch(command.stop))
        runs_on = any(each and each.done_when == "running" for each in (command, command.start))
        if not (was_unfinished or runs_on):
            self._unfinished.discard(name)

    async def _require_running(self, name: str, command: SilaCommand, stop: Order) -> None:
        """A setpoint can be taken by a device that stays stopped."""
        with after_acting():
            async for _ in looks(command.confirm_s):
                (sample,) = await self._bus.read([stop.read_back])
                is_sound = sample.raw is not None and sample.quality == "good"
                if is_sound and not stop.is_confirmed_by(sample):
                    return
        raise DeviceError(f"{self.name} took {name}, and did not start")

    async def _measure(self, permit: Permit, work: Sense, point: SilaMeasurement) -> Sensed:
        async def take(vessel: str = "") -> Sensed:
            sample = await self._bus.measure(permit, point, vessel.rpartition("/")[2])
            if (value := reading_of(point, sample).value) is None:
                return Sensed(faults=(f"quality: {sample.raw} is no number within its range",))
            return Sensed({"value": value})

        with before_acting():
            await self._require_fit()
        if point.well:
            sensed = Sensed(wells={vessel: await take(vessel) for vessel in work.wells})
        else:
            sensed = await take()
        await self._check_settings()
        faults = self._active_faults(await self._read(self._profile.faults))
        return replace(sensed, faults=(*sensed.faults, *(f"fault: {f}" for f in faults.values())))

    async def _send(self, permit: Permit, order: Order) -> None:
        """No read-back outweighs a server's word that the command failed, or has not ended."""
        await self._bus.act(permit, order.point, order.raw)

    async def _make_safe(self, commands: Mapping[str, Command]) -> None:
        await super()._make_safe(commands)
        self._made_safe.update(commands)
