"""A pipetting robot: its gantry, pipettes and modules, each answering as a driver would."""

import asyncio
from collections.abc import Iterator
from math import dist
from typing import TYPE_CHECKING, Any, cast

from drivers.confirm import NotHomed
from drivers.errors import DeviceError, NotDone, Restarted
from protocol.geometry import Point
from protocol.operations import (
    Aspirate,
    Carry,
    DropTip,
    Expel,
    MixInPlace,
    Outcome,
    PickUpTip,
    SetControl,
    Travel,
)
from protocol.permit import Permit, PermitError
from protocol.readings import Reading
from simulators.devices.opentrons.hardware import MODULES, TEMPERATURE, RobotOptions
from simulators.world import motions, pipette
from simulators.world.geometry import shifted
from simulators.world.mount import RobotConfig
from simulators.world.robot import Robot
from stationd_gym.virtual.stand_ins.base import TIMEOUT_S, Drifting, Options, Progress, StandIn
from stationd_gym.virtual.stand_ins.outputs import Controller

if TYPE_CHECKING:
    from stationd_gym.virtual.stand_ins.bench import StandInBench


_LATCH_S = 1.5

Legs = Iterator[motions.Leg]


class Carriage(StandIn):
    """Of no maker: its options are a `RobotConfig`, and the names of its `modules`.

    A command that has begun runs to its end unless the power is cut. Its computer has a supply of
    its own, and says so if its motors have none.
    """

    def __init__(self, name: str, options: Options, bench: "StandInBench") -> None:
        super().__init__(name, options, bench)
        self.back_off_mm = 0.0
        self.robot = Robot(self.world, self._config())
        self.parts = {key: Pipette(key, self, bench) for key in self.robot.pipettes}
        self.parts |= {key: Module(key, self, bench) for key in options.get("modules", ())}
        self.is_homed = self._restarted = False
        self._legs: Legs = iter(())
        self._leg: tuple[float, float, Progress | None, float] | None = None
        self._cuts = 0
        self.world.watchers.append(self._follow_power)

    def _config(self) -> RobotConfig:
        return RobotConfig(**{key: each for key, each in self.options.items() if key != "modules"})

    def _follow_power(self) -> None:
        if not self.world.power:
            self.power_cycle()

    def power_cycle(self) -> None:
        self.update()
        self._restarted, self.is_homed = self._restarted or self.is_homed, False
        self._legs, self._leg, self._cuts = iter(()), None, self._cuts + 1
        for part in self.parts.values():
            part.lose_power()

    def connect(self) -> None:
        self._restarted = False

    def halt(self) -> None:
        """It cannot."""

    def readings(self) -> dict[str, Reading]:
        if self._restarted:
            self._restarted = False
            raise Restarted(f"{self.name} must be homed: it restarted")
        return {}

    def update(self) -> None:
        now_s = self.bench.loop.now_s
        while self._leg:
            start_s, end_s, progress, before = self._leg
            done = 1.0 if now_s >= end_s else (now_s - start_s) / (end_s - start_s)
            self._leg = start_s, end_s, progress, done
            if progress and done > before:
                progress(done - before)
            if done < 1:
                return
            self._next_leg(end_s)

    def _next_leg(self, start_s: float) -> None:
        self._leg = None
        if leg := next(self._legs, None):
            self._leg = start_s, start_s + leg.seconds / self.bench.speed, leg.progress, 0.0
        else:
            self._legs = iter(())  # a generator cannot be copied

    async def _finish(self) -> None:
        while self._leg:
            await asyncio.sleep(max(1e-9, self._leg[1] - self.bench.loop.now_s))
            self.update()

    async def carry_out(
        self, device: StandIn, permit: Permit, *commands: Legs, needs_home: bool = True
    ) -> None:
        """Each command is an iterator of legs, and is sent only while the permit lives."""
        await self._finish()
        if needs_home and not self.is_homed:
            raise NotHomed(f"{self.name} must be homed: its position is unknown")
        await device.command(permit)
        self.require_power()
        cuts = self._cuts
        for index, legs in enumerate(commands):
            if index and not (device.is_reachable and _is_live(permit, device.name)):
                raise DeviceError(f"{device.name} was stopped part-way")
            self._legs = legs
            self._next_leg(self.bench.loop.now_s)
            await self._finish()
            if self._cuts != cuts:
                await asyncio.sleep(TIMEOUT_S)
                raise Restarted(f"{self.name} must be homed: it lost power while it moved")
        await device.read_back()

    def require_power(self) -> None:
        if not self.world.power:
            raise NotDone(f"{self.name} has no power")

    def pipette_on(self, nozzle: str | None) -> "Pipette":
        nozzle = nozzle or next(iter(self.spec.nozzles))
        pipettes = (part for part in self.parts.values() if isinstance(part, Pipette))
        return next(part for part in pipettes if part.spec.nozzle == nozzle)

    def settle(self, operation: Any) -> Outcome | None:
        self.update()
        if operation.op != "travel" or self._leg or not self.is_homed:
            return None
        pipette = self.pipette_on(operation.nozzle)
        is_there = dist(pipette.wet.position_mm, pipette.nozzle_mm(operation.end_mm)) < 1e-3
        return Outcome.DONE if is_there else None

    async def perform(self, permit: Permit) -> None:
        operation = permit.operation
        if operation.op == "home":
            await self.carry_out(self, permit, self._home(), needs_home=False)
        elif operation.op == "carry":
            await self.carry_out(self, permit, self._carry(operation))
        else:
            await self.carry_out(self, permit, self._travel(cast(Travel, operation)))

    def _carry(self, carry: Carry) -> Legs:
        yield from motions.fetch(self.robot, carry.pick_mm)
        yield from motions.deliver(self.robot, carry.place_mm)

    def _home(self) -> Legs:
        self.is_homed = False
        yield from motions.home(self.robot, back_off_mm=self.back_off_mm)
        self.is_homed, self._restarted = True, False

    def _travel(self, travel: Travel) -> Legs:
        pipette = self.pipette_on(travel.nozzle)
        others = [mount for mount in self.robot.mounts if mount is not pipette.wet]
        yield from motions.retract(self.robot, others)
        to = pipette.nozzle_mm(travel.end_mm)
        yield from motions.line(self.robot, pipette.wet, to, travel.speed_mm_s)


class Opentrons(Carriage):
    """Without power, no part of it answers."""

    NEEDS_POWER = True

    def __init__(self, name: str, options: Options, bench: "StandInBench") -> None:
        self._fitted = RobotOptions(**options)
        super().__init__(name, options, bench)
        self.back_off_mm = self._fitted.machine.back_off_mm
        for key, module in self._fitted.modules.items():
            self.parts[key].heater.cools = MODULES[module.model].type == TEMPERATURE

    def _config(self) -> RobotConfig:
        return self._fitted.in_world()

    def readings(self) -> dict[str, Reading]:
        return {**super().readings(), "door_closed": Reading(float(not self.world.door_open))}


class Pipette(Drifting):
    wet: pipette.Pipette

    def __init__(self, name: str, carriage: Carriage, bench: "StandInBench") -> None:
        super().__init__(name, {}, bench)
        self._carriage, self._robot = carriage, carriage.robot
        self.NEEDS_POWER = carriage.NEEDS_POWER
        self.wet = carriage.robot.pipettes[name]

    def power_cycle(self) -> None:
        self._carriage.power_cycle()

    def lose_power(self) -> None:
        """It keeps its tips, and their liquid."""

    def truth(self) -> dict[str, Any]:
        return {**super().truth(), **self.wet.truth()}

    def nozzle_mm(self, head_mm: Point) -> Point:
        x, y, z = shifted(head_mm, self._carriage.spec.nozzles[self.spec.nozzle].offset_mm)
        return round(x, 9), round(y, 9), round(z, 9)

    async def perform(self, permit: Permit) -> None:
        commands = getattr(self, f"_{permit.operation.op}")(permit.operation)
        await self._carriage.carry_out(self, permit, *commands)

    def _pick_up_tip(self, pick: PickUpTip) -> list[Legs]:
        robot, wet = self._robot, self.wet

        def legs() -> Legs:
            yield from motions.line(robot, wet, self.nozzle_mm(pick.seat_mm))
            yield from motions.pick_up_tips(robot, wet, self.spec.press_mm)
            yield from motions.retract(robot, [wet])

        return [legs()]

    def _aspirate(self, draw: Aspirate) -> list[Legs]:
        strokes = [self._draw(draw.nominal_nl)]
        return [*self._dipped(draw.dip_mm, strokes), self._draw(draw.air_nl)]

    def _mix_in_place(self, mix: MixInPlace) -> list[Legs]:
        strokes = [
            stroke(mix.nominal_nl) for _ in range(mix.times) for stroke in (self._draw, self._push)
        ]
        return self._dipped(mix.dip_mm, strokes)

    def _expel(self, expel: Expel) -> list[Legs]:
        return [self._push(expel.nominal_nl, expel.speed_ul_s)]

    def _drop_tip(self, drop: DropTip) -> list[Legs]:
        return [motions.drop_tips(self.wet)]

    def _dipped(self, dip_mm: float, strokes: list[Legs]) -> list[Legs]:
        top, bottom = self.wet.position_mm[2], self.nozzle_mm((0, 0, dip_mm))[2]
        down, up = (motions.upright(self._robot, self.wet, z) for z in (bottom, top))
        return [down, *strokes, up]

    def _draw(self, volume_nl: int) -> Legs:
        return motions.draw(self.wet, volume_nl / 1000, self.spec.flow_ul_s)

    def _push(self, volume_nl: int, speed_ul_s: float | None = None) -> Legs:
        return motions.expel(self.wet, volume_nl / 1000, speed_ul_s or self.spec.flow_ul_s)


class Module(Controller):
    """A block that heats, and may shake. It has the robot's power."""

    def __init__(self, name: str, carriage: Carriage, bench: "StandInBench") -> None:
        super().__init__(name, {}, bench)
        self._carriage, self.NEEDS_POWER = carriage, carriage.NEEDS_POWER

    def lose_power(self) -> None:
        self.halt()

    def power_cycle(self) -> None:
        self._carriage.power_cycle()

    def _latch(self, closed: bool) -> Legs:
        yield motions.Leg(_LATCH_S)
        self.heater.latched = closed

    async def perform(self, permit: Permit) -> None:
        if (operation := permit.operation).op == "latch":
            legs = self._latch(operation.closed)
            await self._carriage.carry_out(self, permit, legs, needs_home=False)
            return
        if cast(SetControl, operation).value is not None:
            self._carriage.require_power()
        try:
            await super().perform(permit)
        finally:
            if self.heater.rpm:
                self._carriage.robot.notice_shaking()


def _is_live(permit: Permit, name: str) -> bool:
    try:
        permit.check(name)
    except PermitError:
        return False
    return True
