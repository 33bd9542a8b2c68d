"""The wet side of a pump with no valve: a syringe that is loaded by hand."""

from collections import deque
from collections.abc import Callable

from simulators.world.liquid import AIR, Tube, blend, take, volume_of, without_air
from simulators.world.syringe import DOSES_KEPT, Dose, Port
from simulators.world.world import World

Move = Callable[[float], float]
"""Takes a further share of a stroke, and returns how much of it there was room to make."""


class Barrel:
    def __init__(self, world: World, name: str, vessel: str, outlet: Port) -> None:
        world.check_port(outlet, f"devices.{name}.outlet")
        self._world, self._name, self._outlet = world, name, outlet
        self._vessel = world.vessel(vessel, f"devices.{name}.barrel")
        self.error = world.add_pump_error(name)
        self.tube = Tube(outlet.tube_ul)
        self.doses: deque[Dose] = deque(maxlen=DOSES_KEPT)
        self.dose_count = 0

    def begin_push(self, nominal_ul: float) -> Move:
        dose, true_ul = Dose("outlet", nominal_ul), self.error.delivered_ul(nominal_ul)
        self.doses.append(dose)
        self.dose_count += 1

        def move(share: float) -> float:
            wanted_ul, held_ul = true_ul * share, self._vessel.volume_ul
            self._world.touch(self._vessel)
            portion = take(self._vessel.contents_ul, wanted_ul)
            if portion and (liquid := without_air(self.tube.push(portion))):
                dose.delivered_ul += volume_of(liquid)
                dose.vessel = self._world.release(self._outlet, liquid, self._name)
            if wanted_ul <= held_ul:
                return share
            message = f"{self._name} ran its syringe empty"
            self._world.referee.report("dry_pumping", self._name, message)
            return held_ul / true_ul

        return move

    def begin_draw(self, nominal_ul: float) -> Move:
        true_ul = nominal_ul * self.error.gain * self.error.drift

        def move(share: float) -> float:
            room_ul = self._vessel.capacity_ul - self._vessel.volume_ul
            wanted_ul = min(true_ul * share, room_ul)
            drawn = self._world.suck(self._outlet, wanted_ul, self._name)
            blend(drawn, {AIR: wanted_ul - volume_of(drawn)})
            self._world.touch(self._vessel)
            blend(self._vessel.contents_ul, without_air(self.tube.pull(drawn)))
            return share if true_ul * share <= room_ul else room_ul / true_ul

        return move
