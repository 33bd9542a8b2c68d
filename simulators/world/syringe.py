"""The wet side of a syringe pump."""

from collections import deque
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Self

from pydantic import Field, model_validator

from simulators.config import Table
from simulators.world.liquid import AIR, Liquid, Tube, blend, scaled, take, volume_of, without_air

if TYPE_CHECKING:
    from simulators.world.world import World

DOSES_KEPT = 1000
Progress = Callable[[float], None]


class Port(Table):
    """Where a valve port's tube ends: at a nozzle on the head, or fixed in a vessel."""

    nozzle: str | None = None
    vessel: str | None = None
    tube_ul: float = Field(default=0, ge=0)

    @model_validator(mode="after")
    def _one_end(self) -> Self:
        if (self.nozzle is None) == (self.vessel is None):
            raise ValueError("give either nozzle or vessel")
        return self


@dataclass
class Dose:
    port: str
    nominal_ul: float
    delivered_ul: float = 0.0  # the liquid that left the tube
    vessel: str | None = None


def _as_air(liquid: Liquid) -> Liquid:
    return {AIR: volume_of(liquid)} if liquid else {}


class Syringe:
    """Volumes passed in are nominal: what the plunger's steps would move in a perfect pump."""

    def __init__(
        self, world: "World", name: str, ports: Mapping[str, Port], residue_ul: float = 0
    ) -> None:
        for key, port in ports.items():
            world.check_port(port, f"devices.{name}.ports.{key}")
        self._world, self.name, self.ports = world, name, ports
        self.error = world.add_pump_error(name)
        self.tubes = {key: Tube(port.tube_ul) for key, port in ports.items()}
        self.plunger_ul = 0.0
        self.doses: deque[Dose] = deque(maxlen=DOSES_KEPT)
        self.dose_count = 0
        self._held: Liquid = {}
        self._residue: Liquid = {AIR: residue_ul} if residue_ul else {}
        world.syringes[name] = self

    @property
    def liquid_ul(self) -> float:
        return volume_of(without_air(self._held))

    def wash_by_hand(self, port: str | None = None) -> None:
        """Leave a port's tube, or else the syringe and valve, with nothing but air."""
        if port is None:
            self._held, self._residue = (_as_air(each) for each in (self._held, self._residue))
            return
        self.tubes[port] = Tube(self.ports[port].tube_ul)
        if self._world.head and (nozzle := self.ports[port].nozzle):
            self._world.head.films[nozzle].clear()

    def draw(self, port: str, nominal_ul: float) -> None:
        wanted_ul = nominal_ul * self.error.gain * self.error.drift
        drawn = self._world.suck(self.ports[port], wanted_ul, self.name)
        if (short_ul := wanted_ul - volume_of(drawn)) > 1e-6:
            drawn[AIR] = short_ul
        blend(self._held, self.tubes[port].pull(drawn))
        self.plunger_ul += nominal_ul

    def push(self, port: str, nominal_ul: float) -> Dose:
        self.begin_push(port, nominal_ul)(1.0)
        return self.doses[-1]

    def begin_push(self, port: str, nominal_ul: float) -> Progress:
        """Start a stroke. Call the result with each further share of it that has been made."""
        dose = Dose(port, min(nominal_ul, self.plunger_ul))
        # Before the stroke's volume is settled, so that a drift which it cues is in it.
        if dose.nominal_ul > 0 and (vessel := self._world.vessel_fed_by(self.ports[port])):
            self._world.cues.note_dose(vessel)
        true_ul = self.error.delivered_ul(dose.nominal_ul)
        self.doses.append(dose)
        self.dose_count += 1
        if residue_ul := volume_of(self._residue):
            blend(self._held, self._residue)
            self._residue = take(self._held, residue_ul)

        def progress(share: float) -> None:
            moved_ul = min(self.plunger_ul, dose.nominal_ul * share)
            if moved_ul <= 0:
                return
            portion = take(self._held, volume_of(self._held) * moved_ul / self.plunger_ul)
            self.plunger_ul -= moved_ul
            if portion:
                # Offset and noise come out of the dead volume, which is not tracked.
                portion = scaled(portion, true_ul * share / volume_of(portion))
            for liquid in filter(None, map(without_air, self.tubes[port].displace(portion))):
                dose.delivered_ul += volume_of(liquid)
                dose.vessel = self._world.release(self.ports[port], liquid, self.name)

        return progress
