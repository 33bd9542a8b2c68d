"""The true temperature of each vessel, and what boils."""

import fnmatch
from collections.abc import Hashable, Iterator, Mapping
from dataclasses import dataclass
from math import exp
from typing import TYPE_CHECKING

from simulators.config import BenchError
from simulators.world.labware import Vessel
from simulators.world.liquid import volume_of

if TYPE_CHECKING:
    from simulators.world.world import World

_SETTLED_CELSIUS = 0.01
_WALLS = 0.1  # they take as much heat as this share of the capacity in liquid


@dataclass
class _Body:
    """Something that is not at the room's temperature."""

    celsius: float
    heater: str  # the one that it came from, by whose clock it cools


class Thermal:
    """What boils is reported, and neither evaporates nor holds the temperature down."""

    def __init__(self, world: "World") -> None:
        self._world, self._config = world, world.config.heat
        self._ambient = world.config.ambient_celsius
        self._bodies: dict[Hashable, _Body] = {}  # vessels by name, and what pumps and tips hold
        self._boiling: set[str] = set()
        self._fixed: dict[str, list[Vessel]] = {}
        for heater, pattern in self._config.vessels.items():
            names = fnmatch.filter(world.vessels, pattern) if isinstance(pattern, str) else pattern
            self._fixed[heater] = [world.vessel(name, f"heat.vessels.{heater}") for name in names]
            if not self._fixed[heater]:
                raise BenchError(f"heat.vessels.{heater}: the bench has no vessel {pattern!r}")

    def celsius(self, name: Hashable) -> float:
        body = self._bodies.get(name)
        return body.celsius if body else self._ambient

    def warmer_than(self, celsius: float) -> dict[str, float]:
        bodies = self._bodies.items()
        return {
            n: body.celsius for n, body in bodies if isinstance(n, str) and body.celsius > celsius
        }

    def on(self, heater: str) -> Iterator[Vessel]:
        world = self._world
        yield from self._fixed.get(heater, ())
        for name, site in world.config.sites.items():
            if heater == (site.heated_by or site.shaken_by):
                for labware in world.labware.values():
                    if labware.name not in world.racks and world.deck.stands_on(labware, name):
                        yield from labware.vessels

    def advance(self, heater: str, block_celsius: float, seconds: float) -> None:
        if not self._bodies and abs(block_celsius - self._ambient) < _SETTLED_CELSIUS:
            return
        standing = {vessel.name: vessel for vessel in self.on(heater)}
        lags, stays = (exp(-seconds / s) for s in (self._config.lag_s, self._config.in_air_s))
        for name, vessel in standing.items():
            celsius = block_celsius + (self.celsius(name) - block_celsius) * lags
            self._bodies[name] = _Body(celsius, heater)
            self._world.chemistry.stand(vessel.contents_ul, vessel.progress, celsius, seconds)
            self.inspect(vessel)
        for key, body in list(self._bodies.items()):
            if body.heater == heater and key not in standing:
                body.celsius = self._ambient + (body.celsius - self._ambient) * stays
                if abs(body.celsius - self._ambient) < _SETTLED_CELSIUS:
                    del self._bodies[key]

    def draw(self, carrier: Hashable, vessel: Vessel) -> None:
        """A pump or tip is at the temperature of what it last drew."""
        self._bodies.pop(carrier, None)
        if body := self._bodies.get(vessel.name):
            self._bodies[carrier] = _Body(body.celsius, body.heater)

    def mix(self, vessel: Vessel, liquid: Mapping[str, float], carrier: Hashable) -> None:
        """Call once the liquid is in. It meets the vessel's heat before it takes any away."""
        self.inspect(vessel)
        if body := self._bodies.get(carrier) or self._bodies.get(vessel.name):
            share = volume_of(liquid) / (vessel.volume_ul + _WALLS * vessel.capacity_ul)
            was = self.celsius(vessel.name)
            celsius = was + (self.celsius(carrier) - was) * share
            self._bodies[vessel.name] = _Body(celsius, body.heater)
            self.inspect(vessel)

    def replace(self, vessel: Vessel) -> None:
        self._bodies.pop(vessel.name, None)

    def inspect(self, vessel: Vessel) -> None:
        config, celsius = self._config, self.celsius(vessel.name)
        open_celsius = celsius - config.cap_holds_celsius * vessel.covered
        boiling = [
            name
            for name, point in config.boiling_celsius.items()
            if open_celsius > point and vessel.contents_ul.get(name, 0.0) >= config.least_ul
        ]
        if not boiling:
            self._boiling.discard(vessel.name)
        elif vessel.name not in self._boiling:
            self._boiling.add(vessel.name)
            message = f"{boiling[0]} boiled in {vessel.name}, at {celsius:.1f} °C"
            self._world.referee.report("boiling", vessel.name, message)
