"""A stand-in is a device and its driver in one. It outlasts the daemon; its `Link` does not."""

import asyncio
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from random import Random
from typing import TYPE_CHECKING, Any

from drivers.base import GuardDriver, GuardStatus, Sensed
from drivers.errors import DeviceError, LinkDown, NoReply, NotDone
from protocol.devices import Capabilities
from protocol.operations import Outcome
from protocol.permit import Permit
from protocol.readings import Reading
from simulators.device import Fault
from simulators.wire.talker import COMMAND_FAULTS

if TYPE_CHECKING:
    from simulators.world.barrel import Barrel
    from simulators.world.pipette import Pipette
    from simulators.world.syringe import Syringe
    from stationd_gym.virtual.stand_ins.bench import StandInBench


TIMEOUT_S = 0.25

Options = Mapping[str, Any]
"""A device's table in `bench.toml`."""
Progress = Callable[[float], object]
"""Told each further share of a motion that has been made."""


@dataclass
class Motion:
    start_s: float
    end_s: float
    progress: Progress
    done: float = 0.0


class StandIn:
    FAULTS = COMMAND_FAULTS | {"delay_reply", "silent", "unplug", "power_cycle"}
    NEEDS_POWER = False
    """It is behind the guard's relay, and says nothing without it."""

    def __init__(self, name: str, options: Options, bench: "StandInBench") -> None:
        self.name, self.options, self.bench, self.world = name, options, bench, bench.world
        self.random = Random(f"{self.world.seed}/{name}")
        self.faults: dict[str, Fault] = {}
        self.parts: dict[str, Any] = {}
        self.actuations = 0
        self.spec: Any = None
        """Its table in `station.toml`, once a daemon has taken it up."""
        self.capabilities = Capabilities()
        self.motion: Motion | None = None

    def connect(self) -> None:
        """A daemon has opened its link."""

    def readings(self) -> dict[str, Reading]:
        """May raise what the real driver's `poll` would."""
        return {}

    async def perform(self, permit: Permit) -> Sensed | None:
        raise NotDone(f"{self.name} cannot {permit.operation.op}")

    def settle(self, operation: Any) -> Outcome | None:
        return None

    def halt(self) -> None:
        self.update()
        self.motion = None

    def alarm(self) -> str | None:
        return None

    def beat(self) -> GuardStatus:
        raise DeviceError(f"{self.name} is no guard")

    def note_halt(self) -> None:
        """Its driver has been told to make it safe, whether or not it can be reached."""

    def confirm_safe(self) -> None:
        """Raises if it has not obeyed a halt."""

    def run_on(self, guard_s: float) -> None:
        """The daemon has died. What keeps real time goes on for as long as it may."""

    def cut_off(self, control: str) -> None:
        """Only a device whose real driver can do so."""

    def power_cycle(self) -> None:
        """Lose what a power cut loses."""

    def lose_host(self) -> None:
        """The daemon has gone."""

    def inject(self, fault: Fault) -> None:
        if fault.kind == "power_cycle":
            self.power_cycle()
        else:
            self.faults[fault.kind] = fault

    def clear(self) -> None:
        self.faults.clear()

    def truth(self) -> dict[str, Any]:
        return {"actuations": self.actuations, "faults": sorted(self.faults)}

    def update(self) -> None:
        if motion := self.motion:
            now_s = self.bench.loop.now_s
            length_s = motion.end_s - motion.start_s
            done = 1.0 if now_s >= motion.end_s else (now_s - motion.start_s) / length_s
            share, motion.done = done - motion.done, done
            if done == 1:
                self.motion = None
            if share > 0:
                motion.progress(share)

    async def move(self, seconds: float, progress: Progress) -> bool:
        """Returns whether it came to its end. It goes on if the caller is cancelled."""
        now_s, seconds = self.bench.loop.now_s, seconds / self.bench.speed
        self.motion = motion = Motion(now_s, now_s + seconds, progress)
        await asyncio.sleep(seconds)
        self.update()
        return motion.done == 1

    @property
    def is_reachable(self) -> bool:
        faults = self.faults
        cut_off = faults and ("silent" in faults or "unplug" in faults)
        return not cut_off and (not self.NEEDS_POWER or self.world.power)

    async def answer(self) -> None:
        """Raises unless the device answers a question."""
        if "unplug" in self.faults:
            raise LinkDown(f"{self.name} was lost")
        late = self.faults and self._use("delay_reply")
        if late:
            await asyncio.sleep(min(late.seconds or 0, TIMEOUT_S))
        if not self.is_reachable:
            await asyncio.sleep(TIMEOUT_S)
            raise NoReply(f"{self.name} did not answer")

    async def command(self, permit: Permit, actuates: bool = True) -> None:
        """Returns if the device takes the command. The permit is checked as the bytes leave."""
        try:
            await self.answer()
        except DeviceError as error:
            raise NotDone(str(error)) from error
        permit.check(self.name)
        self.actuations += actuates
        if self.faults and self._use("ignore"):
            raise NotDone(f"{self.name} did not carry out the command")

    async def read_back(self) -> None:
        """A lost reply costs time. A device that has gone leaves the outcome unknown."""
        if self.faults and self._use("drop_reply"):
            await asyncio.sleep(TIMEOUT_S)
        await self.answer()

    def _use(self, kind: str) -> Fault | None:
        fault = self.faults.pop(kind, None)
        if fault and fault.count > 1:
            self.faults[kind] = fault.model_copy(update={"count": fault.count - 1})
        return fault


class Drifting(StandIn):
    """A pump or a pipette, whose gain can drift."""

    FAULTS = StandIn.FAULTS | {"drift"}
    wet: "Syringe | Barrel | Pipette"

    def inject(self, fault: Fault) -> None:
        if fault.kind == "drift" and fault.gain is not None:
            self.wet.error.drift = fault.gain
        else:
            super().inject(fault)

    def clear(self) -> None:
        super().clear()
        self.wet.error.drift = 1.0


class Link(GuardDriver):
    """What one life of the daemon holds in place of a driver."""

    kinds = ()

    def __init__(self, device: StandIn) -> None:
        self.name, self.capabilities = device.name, device.capabilities
        self.device: StandIn | None = device

    async def connect(self) -> str:
        await (device := self._reach()).answer()
        device.connect()
        return f"stand-in {device.spec.identity or self.name}"

    async def poll(self) -> dict[str, Reading]:
        await (device := self._reach()).answer()
        return device.readings()

    async def beat(self) -> GuardStatus:
        await (device := self._reach()).answer()
        return device.beat()

    async def perform(self, permit: Permit) -> Sensed | None:
        return await self._reach().perform(permit)

    async def settle(self, operation: Any) -> Outcome:
        await (device := self._reach()).answer()
        return device.settle(operation) or await super().settle(operation)

    def alarm(self) -> str | None:
        return self.device.alarm() if self.device else None

    async def halt(self) -> None:
        self._reach().note_halt()
        if (device := self._reach()).is_reachable:
            device.halt()

    async def cut_off(self, control: str) -> None:
        if (device := self._reach()).is_reachable:
            device.cut_off(control)

    async def make_safe(self) -> None:
        (device := self._reach()).note_halt()
        await device.answer()
        device.halt()
        device.confirm_safe()

    def _reach(self) -> StandIn:
        if self.device is None:
            raise LinkDown("the daemon is dead")
        return self.device
