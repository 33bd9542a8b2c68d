"""A continuous pump, under the station's own `Runner`, and a selector valve."""

import asyncio
from functools import cached_property
from typing import TYPE_CHECKING, Any, cast

from drivers.errors import DeviceError, LinkDown, NoReply, NotDone
from drivers.pump_runner import Motor, Runner
from protocol.operations import (
    Run,
    Select,
)
from protocol.permit import Permit
from protocol.readings import Reading
from simulators.device import Fault
from simulators.world.flow_path import FlowPath, Valve
from simulators.world.rotor import Rotor
from simulators.world.syringe import Port
from stationd_gym.virtual.stand_ins.base import TIMEOUT_S, Options, StandIn

if TYPE_CHECKING:
    from stationd_gym.virtual.stand_ins.bench import StandInBench


_EXCHANGE_S, _TURN_S = 0.001, 0.25
_LONGEST_S = 1e6


class _Powered(StandIn):
    def __init__(self, name: str, options: Options, bench: "StandInBench") -> None:
        super().__init__(name, options, bench)
        self.NEEDS_POWER = options.get("on_guard_power", False)
        self.world.watchers.append(self._follow_power)

    def _follow_power(self) -> None:
        if self.NEEDS_POWER and not self.world.power:
            self.power_cycle()


class FlowPump(_Powered):
    """It keeps the station's time, whatever the bench's speed."""

    FAULTS = StandIn.FAULTS | {"drift", "stall", "lost_stop"}

    def __init__(self, name: str, options: Options, bench: "StandInBench") -> None:
        super().__init__(name, options, bench)
        ends = options["inlet"], options["outlet"]
        self.wet = FlowPath(self.world, name, *ends, options.get("tube_ul", 0))
        self._rotor, self._ahead_s = Rotor(self.wet, bench.loop.now_s), 0.0

    @cached_property
    def runner(self) -> Runner:
        return Runner(self, self.capabilities.watchdog_s)

    def update(self) -> None:
        self._rotor.advance(self.bench.loop.now_s + self._ahead_s)

    def run_on(self, guard_s: float) -> None:
        """To the very end, which a restart might have forestalled."""
        if self._rotor.is_running:
            rotor = self._rotor
            ends_s = min(filter(None, (rotor.timer_s, rotor.watchdog_s)), default=_LONGEST_S)
            self._ahead_s += min(ends_s, guard_s if self.NEEDS_POWER else ends_s)
            self.update()

    def power_cycle(self) -> None:
        self.update()
        self._rotor.power_cycle()

    def alarm(self) -> str | None:
        return self.runner.alarm()

    def note_halt(self) -> None:
        self.runner.note_halt()

    def halt(self) -> None:
        self.update()
        if not (self._rotor.is_running and "lost_stop" in self.faults):
            self._rotor.is_running = False

    def confirm_safe(self) -> None:
        if self._rotor.is_running:
            raise DeviceError(f"{self.name} did not make rate safe")

    def inject(self, fault: Fault) -> None:
        if fault.kind == "drift" and fault.gain is not None:
            self.wet.error.drift = fault.gain
        elif fault.kind == "stall":
            self._rotor.will_stall = True
        else:
            super().inject(fault)

    def clear(self) -> None:
        super().clear()
        self.wet.error.drift = 1.0
        self._rotor.will_stall = self._rotor.is_stalled = False

    def truth(self) -> dict[str, Any]:
        gain = self.wet.error.gain * self.wet.error.drift
        return {**super().truth(), "gain": gain, "running": self._rotor.is_running}

    def readings(self) -> dict[str, Reading]:
        self.update()
        rotor = self._rotor
        self.runner.require_idle(Motor(rotor.is_running), self.runner.changes)
        values = {"rate": rotor.rate_ul_s, "elapsed": rotor.elapsed_s, "fault": rotor.is_stalled}
        return {name: Reading(float(values[name])) for name in self.capabilities.readings}

    async def perform(self, permit: Permit) -> None:
        await self.runner.perform(permit, cast(Run, permit.operation))

    async def prepare(self, permit: Permit, run: Run) -> None:
        await self._reached()
        permit.check(self.name)
        self._rotor.rate_ul_s = run.told_ul_s
        self._rotor.set_timer(run.seconds * run.is_timed)
        self._rotor.feed(self.capabilities.watchdog_s or 0)

    async def start(self, permit: Permit) -> None:
        await self._reached()
        permit.check(self.name)
        self.actuations += 1
        if not self._use("ignore"):
            self._rotor.start()
        if self._use("drop_reply"):
            await asyncio.sleep(TIMEOUT_S)
            raise NoReply(f"{self.name} did not answer")

    async def feed(self, permit: Permit) -> None:
        await self._reached()
        permit.check(self.name)
        self._rotor.feed(self.capabilities.watchdog_s or 0)

    async def stop(self) -> None:
        await self._reached()
        self.halt()

    async def look(self) -> Motor:
        await self._reached()
        rotor, is_timed = self._rotor, "seconds" in self.capabilities.driven
        fault = "a stalled motor" if rotor.is_stalled else None
        return Motor(rotor.is_running, rotor.elapsed_s * is_timed, fault)

    async def _reached(self) -> None:
        await asyncio.sleep(_EXCHANGE_S)
        await self.answer()
        self.update()


class SelectorValve(_Powered):
    FAULTS = StandIn.FAULTS | {"stall"}

    def __init__(self, name: str, options: Options, bench: "StandInBench") -> None:
        super().__init__(name, options, bench)
        ports = {key: Port(**port) for key, port in options["ports"].items()}
        self._valve = self.world.valves[name] = Valve(ports)

    def power_cycle(self) -> None:
        StandIn.halt(self)

    def halt(self) -> None:
        """A turn goes on to its end."""

    def readings(self) -> dict[str, Reading]:
        self.update()
        return {"position": Reading(float(self._valve.position))}

    def truth(self) -> dict[str, Any]:
        return {**super().truth(), "position": self._valve.position}

    async def perform(self, permit: Permit) -> None:
        port = cast(Select, permit.operation).port
        try:
            await self.answer()
        except (NoReply, LinkDown) as error:
            raise NotDone(str(error)) from error
        self.world.sync()
        if self._valve.position == port:
            return
        await self.command(permit)
        self.world.sync()
        self._valve.position, is_stuck = 0, self._use("stall")

        def progress(_: float) -> None:
            if self.motion is None and not is_stuck:
                self._valve.position = port

        await self.move(_TURN_S, progress)
        await self.read_back()
        if self._valve.position != port:
            raise DeviceError(f"{self.name} did not take position")
