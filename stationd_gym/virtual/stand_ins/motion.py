"""The gantry and the pumps. Each answers as its real driver would."""

from math import dist
from typing import TYPE_CHECKING, Any, cast

from drivers.confirm import NotHomed
from drivers.errors import DeviceError, Restarted
from protocol.geometry import Point
from protocol.operations import (
    Draw,
    Home,
    Initialise,
    Outcome,
    Push,
    Travel,
)
from protocol.permit import Permit
from protocol.readings import Reading
from simulators.world.barrel import Barrel
from simulators.world.geometry import between, gap, shifted
from simulators.world.syringe import Port, Syringe
from stationd_gym.virtual.stand_ins.base import Drifting, Options, Progress, StandIn

if TYPE_CHECKING:
    from stationd_gym.virtual.stand_ins.bench import StandInBench


_HOMING_MM_S, _VALVE_S = 25, 0.25


class Gantry(StandIn):
    """Its steppers are open-loop: without power the controller goes on, and the head does not."""

    def __init__(self, name: str, options: Options, bench: "StandInBench") -> None:
        super().__init__(name, options, bench)
        self._believed_mm: Point | None = None
        self._restarted = False

    def connect(self) -> None:
        self.power_cycle()
        self._restarted = False

    def power_cycle(self) -> None:
        self.halt()
        self._restarted, self._believed_mm = self._believed_mm is not None, None

    def readings(self) -> dict[str, Reading]:
        if self._restarted:
            self._restarted = False
            raise Restarted(f"{self.name} must be homed: it restarted")
        return {}

    def settle(self, operation: Any) -> Outcome | None:
        is_there = self._believed_mm and dist(self._believed_mm, operation.end_mm) < 1e-6
        return Outcome.DONE if is_there else None

    async def perform(self, permit: Permit) -> None:
        operation = cast(Travel | Home, permit.operation)
        if operation.op == "travel" and self._believed_mm is None:
            raise NotHomed(f"{self.name} must be homed: its position is unknown")
        await self.command(permit)
        start, self._believed_mm = self._believed_mm, None
        if operation.op == "home":
            await self._home()
        elif start:
            await self._go(gap(start, operation.end_mm), operation.speed_mm_s)
        await self.read_back()
        self._believed_mm = operation.end_mm

    async def _home(self) -> None:
        """Z first. Then X and Y run at one speed, each until it meets its switch."""
        head = self.world.head
        assert head
        travel = head.config.travel_mm
        switches = (travel.x[1], travel.y[1], travel.z[1])
        x, y, z = gap(head.position_mm, switches)
        both = min(x, y)
        for way in ((0, 0, z), (both, both, 0), (x - both, y - both, 0)):
            await self._go(way, _HOMING_MM_S)
        if not self.world.power or dist(head.position_mm, switches) > 1e-6:
            raise Restarted(f"{self.name} must be homed: it did not find its switches")

    async def _go(self, way: Point, speed_mm_s: float) -> None:
        world, origin = self.world, (0.0, 0.0, 0.0)
        same_line = False

        def progress(share: float) -> None:
            nonlocal same_line
            if world.head and world.power and any(way):
                x, y, z = shifted(world.head.position_mm, between(origin, way, share))
                world.move_head((round(x, 9), round(y, 9), round(z, 9)), same_line)
                same_line = True

        if not await self.move(dist(origin, way) / speed_mm_s, progress):
            raise Restarted(f"{self.name} must be homed: it was reset while it moved")


class Pump(Drifting):
    FAULTS = Drifting.FAULTS | {"stall"}
    NEEDS_POWER = True
    wet: Syringe | Barrel

    def __init__(self, name: str, options: Options, bench: "StandInBench") -> None:
        super().__init__(name, options, bench)
        self.world.watchers.append(self._follow_power)

    def _follow_power(self) -> None:
        if not self.world.power:
            self.power_cycle()

    def power_cycle(self) -> None:
        self.halt()

    def truth(self) -> dict[str, Any]:
        return {**super().truth(), "gain": self.wet.error.gain * self.wet.error.drift}

    async def _stroke(
        self,
        volume_ul: float,
        progress: Progress,
        pushes: bool = True,
        speed_ul_s: float | None = None,
    ) -> None:
        reach = 0.5 if pushes and self._use("stall") else 1.0
        seconds = _VALVE_S + volume_ul / (speed_ul_s or self.spec.flow_ul_s)
        ended = await self.move(seconds, lambda share: progress(share * reach))
        await self.read_back()
        if not ended or reach < 1:
            raise DeviceError(f"{self.name}'s plunger stopped short")


class ValvePump(Pump):
    wet: Syringe

    def __init__(self, name: str, options: Options, bench: "StandInBench") -> None:
        super().__init__(name, options, bench)
        ports = {key: Port(**port) for key, port in options["ports"].items()}
        self.wet = Syringe(self.world, name, ports, options.get("residue_ul", 0))
        self._initialised = self._expected = False

    def connect(self) -> None:
        self._expected = False

    def power_cycle(self) -> None:
        super().power_cycle()
        self._initialised = False

    def readings(self) -> dict[str, Reading]:
        if self._expected and not self._initialised:
            self._expected = False
            raise Restarted(f"{self.name} has not been initialised since it was switched on")
        return {}

    def settle(self, operation: Any) -> Outcome | None:
        if self._initialised and self.motion is None:
            start, end = self._ends(operation)
            return {start: Outcome.NOT_DONE, end: Outcome.DONE}.get(self._position)
        return None

    async def perform(self, permit: Permit) -> None:
        operation, wet = cast(Initialise | Draw | Push, permit.operation), self.wet
        port = str(operation.port)
        if operation.op == "initialise":
            await self.command(permit)
            self._initialised = self._expected = False
            await self._stroke(wet.plunger_ul, self._push(port, wet.plunger_ul))
            self._initialised = self._expected = True
            return
        if not self._initialised or self._position != self._ends(operation)[0]:
            raise NotHomed(f"{self.name} must be initialised")
        await self.command(permit)
        volume_ul = operation.steps * self._step_ul
        if operation.op == "draw":
            await self._stroke(volume_ul, lambda share: wet.draw(port, volume_ul * share), False)
        else:
            await self._stroke(volume_ul, self._push(port, volume_ul), True, operation.speed_ul_s)

    def _push(self, port: str, volume_ul: float) -> Progress:
        is_empty = volume_ul < self._step_ul / 2
        return (lambda share: None) if is_empty else self.wet.begin_push(port, volume_ul)

    @property
    def _step_ul(self) -> float:
        return float(self.options["syringe_ul"] / self.spec.stroke_steps)

    @property
    def _position(self) -> int:
        return round(self.wet.plunger_ul / self._step_ul)

    @staticmethod
    def _ends(stroke: Any) -> tuple[int, int]:
        return (0, stroke.steps) if stroke.op == "draw" else (stroke.steps, 0)


class BarrelPump(Pump):
    wet: Barrel

    def __init__(self, name: str, options: Options, bench: "StandInBench") -> None:
        super().__init__(name, options, bench)
        self.wet = Barrel(self.world, name, options["barrel"], Port(**options["outlet"]))

    async def perform(self, permit: Permit) -> None:
        await self.command(permit)
        stroke = cast(Push, permit.operation)
        volume_ul = stroke.steps * self.spec.resolution_ul
        push = self.wet.begin_push(volume_ul)
        await self._stroke(volume_ul, push, True, stroke.speed_ul_s)
