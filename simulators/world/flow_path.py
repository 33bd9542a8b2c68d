"""The wet side of a continuous pump, and of the selector valves before and after it."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING

from simulators.config import BenchError
from simulators.world.liquid import AIR, Liquid, Tube, volume_of, without_air
from simulators.world.syringe import Port

if TYPE_CHECKING:
    from simulators.world.world import World

_NOISE = 0.002


@dataclass
class Valve:
    ports: Mapping[str, Port]
    position: int = 1
    """0 between two ports."""


class FlowPath:
    """Each side is a vessel, or a valve that `bench.toml` lists before the pump."""

    def __init__(self, world: "World", name: str, inlet: str, outlet: str, tube_ul: float) -> None:
        self._world, self._name = world, name
        self.error = world.add_pump_error(name)
        self.ends = {"inlet": inlet, "outlet": outlet}
        self._sizes_ul = {"line": tube_ul}
        for side, end in self.ends.items():
            if end not in world.valves and end not in world.vessels:
                raise BenchError(f"devices.{name}.{side}: no vessel or earlier selector is {end!r}")
            for key, port in world.valves[end].ports.items() if end in world.valves else ():
                world.check_port(port, f"devices.{end}.ports.{key}")
                self._sizes_ul[f"{side}-{key}"] = port.tube_ul
        self.tubes = {key: Tube(size_ul) for key, size_ul in self._sizes_ul.items()}
        self._gain = 1.0
        world.flow_paths[name] = self

    def wash_by_hand(self, tube: str | None) -> None:
        self.tubes[str(tube)] = Tube(self._sizes_ul[str(tube)])

    def begin_run(self) -> None:
        self._gain = self.error.gain * self.error.scatter(_NOISE)

    def move(self, nominal_ul: float) -> None:
        world, true_ul = self._world, nominal_ul * self._gain * self.error.drift
        (source, before), (target, after) = self._open_end("inlet"), self._open_end("outlet")
        if source is None or target is None:
            message = f"{self._name} ran against a closed valve"
            world.referee.report("spill", self._name, message, true_ul)
            return
        drawn = world.suck(source, true_ul, self._name)
        pieces: list[Liquid] = [drawn, {AIR: true_ul - volume_of(drawn)}]
        for tube in (*before, self.tubes["line"], *after):
            pieces = [out for each in pieces if volume_of(each) > 0 for out in tube.displace(each)]
        for liquid in filter(None, map(without_air, pieces)):
            world.release(target, liquid, self._name)

    def _open_end(self, side: str) -> tuple[Port | None, list[Tube]]:
        if (valve := self._world.valves.get(self.ends[side])) is None:
            return Port(vessel=self.ends[side]), []
        port = valve.ports.get(str(valve.position))
        return port, [self.tubes[f"{side}-{valve.position}"]] if port else []
