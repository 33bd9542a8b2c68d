"""Everything that is physically true of the bench."""

from collections.abc import Callable, Hashable, Mapping
from dataclasses import asdict, dataclass
from functools import partial
from typing import TYPE_CHECKING, Any, Protocol

from simulators.chemistry import BLANK_UL, Chemistry
from simulators.colour import Lab
from simulators.config import BenchConfig, BenchError, Point, validate
from simulators.pump_error import USUAL_PERCENT, PumpError
from simulators.world.cues import Cues
from simulators.world.deck import Deck
from simulators.world.flow_path import FlowPath, Valve
from simulators.world.head import Head
from simulators.world.heater import Heater
from simulators.world.labware import Labware, Mouth, Rack, Vessel
from simulators.world.liquid import Liquid, blend, scaled, take, volume_of, without_air
from simulators.world.powders import Powders
from simulators.world.referee import Referee
from simulators.world.syringe import Port, Syringe
from simulators.world.thermal import Thermal

if TYPE_CHECKING:
    from simulators.world.robot import Robot

_ROUNDING_UL = 1e-6


class _Signal:
    """A flag that brings the world up to date before it changes, and tells watchers after."""

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    def __get__(self, world: "World", owner: type) -> bool:
        return self._name in world.raised

    def __set__(self, world: "World", value: bool) -> None:
        if value != (self._name in world.raised):
            world.sync()
            world.raised ^= {self._name}
            for watcher in world.watchers:
                watcher()


@dataclass
class Probe:
    buffer_ph: float | None = None  # none while it stands in its own vessel
    moved_s: float = 0.0


class Witness(Protocol):
    """Is told of each change before it is made."""

    def touching(self, vessel: Vessel) -> None: ...

    def moving(self, start: Point, end: Point) -> None: ...


class World:
    power = _Signal()  # of the pumps, the gantry's motors and the heaters' load
    estop = _Signal()  # pressed
    door_open = _Signal()
    reset_button = _Signal()  # held down
    leak = _Signal()
    light = _Signal()

    def __init__(self, config: BenchConfig, seed: int | None = None) -> None:
        self.config = config
        self.seed = config.seed if seed is None else seed
        self.now_s = 0.0  # the bench's time, which runs faster with --speed
        self.raised = {"power"}
        self.watchers: list[Callable[[], None]] = []  # called after any signal changes
        self.updaters: list[Callable[[], None]] = []  # called by `sync`
        self.witness: Witness | None = None
        self.cues = Cues()
        self.chemistry = _chemistry(config, self.seed)
        self.referee = Referee(config.referee, self.chemistry)
        self.head = Head(config.head, self.seed) if config.head else None
        self.robot: Robot | None = None  # a device builds it, on a bench with no head
        self.syringes: dict[str, Syringe] = {}
        self.valves: dict[str, Valve] = {}
        self.flow_paths: dict[str, FlowPath] = {}
        self.pump_errors: dict[str, PumpError] = {}
        self.heaters: dict[str, Heater] = {}
        self.probes: dict[str, Probe] = {}
        self.plates = {name: Labware.plate(name, plate) for name, plate in config.plates.items()}
        self.labware = dict(self.plates)
        self.vessels = {well.name: well for plate in self.plates.values() for well in plate.vessels}
        self._wells = set(self.vessels)
        for name, entry in config.vessels.items():
            if name in self.vessels or name in self.plates:
                raise BenchError(f"vessels.{name}: a plate or well has that name")
            mouth = Mouth.at(entry.place) if entry.place else None
            vessel = Vessel(name, entry.capacity_ul, mouth, dict(entry.contents_ul))
            vessel.waste, vessel.takes_tips = entry.waste or entry.takes_tips, entry.takes_tips
            self.vessels[name], vessel.covered = vessel, entry.covered
            if entry.place:
                self.labware[name] = Labware(name, entry.place, [[vessel]], lid_mm=entry.lid_mm)
                self.labware[name].cover(entry.covered)
        self.racks = {name: Rack.full(name, rack) for name, rack in config.racks.items()}
        for name in self.racks.keys() & {*self.labware, *self.vessels}:
            raise BenchError(f"racks.{name}: a plate or vessel has that name")
        self.labware.update(self.racks)
        self.deck, self.powders = Deck(self), Powders(self)
        self.thermal = Thermal(self)

    def sync(self) -> None:
        """Bring whatever is in motion up to the present. Call it before reading the world."""
        for update in self.updaters:
            update()

    def vessel(self, name: str, where: str = "vessel") -> Vessel:
        if name not in self.vessels:
            raise BenchError(f"{where}: the bench has no vessel {name!r}")
        return self.vessels[name]

    def check_port(self, port: Port, where: str) -> None:
        if port.vessel is not None:
            self.vessel(port.vessel, where)
        elif not self.head or port.nozzle not in self.head.films:
            raise BenchError(f"{where}: the head has no nozzle {port.nozzle!r}")

    def add_heater(self, name: str) -> Heater:
        ambient, warms = self.config.ambient_celsius, partial(self.thermal.advance, name)
        heat = self.config.heat
        self.heaters[name] = Heater(
            ambient, ambient, heat.celsius_per_s, cooling_s=heat.block_s, warms=warms
        )
        return self.heaters[name]

    def add_pump_error(self, name: str) -> PumpError:
        most_percent = self.config.gain_error_percent.get(name, USUAL_PERCENT)
        self.pump_errors[name] = PumpError(self.seed, name, most_percent)
        return self.pump_errors[name]

    def add_probe(self, name: str) -> Probe:
        return self.probes.setdefault(name, Probe())

    def move_head(self, to: Point, same_line: bool = False) -> None:
        """Move in a straight line. `same_line` says that this carries on the last move."""
        assert self.head, "this bench has no head"
        reached = self.head.within_end_stops(to)
        struck = list(self.head.hits(reached, self.config.solids, self.labware))
        for name in struck if reached == to else [*struck, "end stop"]:
            message = f"the head struck {name} on its way to {tuple(round(v, 2) for v in to)}"
            self.referee.report("collision", name, message)
        if self.witness:
            self.witness.moving(self.head.position_mm, reached)
        self.head.go(reached, same_line)
        for nozzle, film in self.head.films.items():
            vessel, above_tip_ul = self._dipped(nozzle)
            if vessel and above_tip_ul > 0:
                self.touch(vessel)
                blend(vessel.contents_ul, take(film, volume_of(film)))
                self.referee.inspect(vessel)
                blend(film, take(vessel.contents_ul, self.head.config.film_ul))

    def vessel_under(self, nozzle: str) -> Vessel | None:
        assert self.head
        x, y, _ = self.head.tip_mm(nozzle)
        return self.vessel_at(x, y)

    def vessel_fed_by(self, port: Port) -> Vessel | None:
        if port.nozzle is None:
            return self.vessels[str(port.vessel)]
        return self.vessel_under(port.nozzle)

    def vessel_at(self, x: float, y: float) -> Vessel | None:
        """The open vessel that a drop would fall into."""
        for labware in self.labware.values():
            if (vessel := labware.vessel_at(x, y)) and labware.name not in self.racks:
                return vessel
        return None

    def touch(self, vessel: Vessel) -> None:
        """Call before changing what a vessel holds."""
        if self.witness:
            self.witness.touching(vessel)

    def pour(self, vessel: Vessel, liquid: Mapping[str, float], carrier: Hashable = None) -> None:
        """`carrier` is the pump or tip that it comes out of."""
        self.cues.note_dose(vessel)
        self.touch(vessel)
        if self.powders.kinds:
            self.powders.note_arrival(vessel, liquid)
        blend(vessel.contents_ul, liquid)
        self.thermal.mix(vessel, liquid, carrier)
        self.chemistry.react(vessel.contents_ul, liquid)
        self.referee.inspect(vessel)
        vessel.disturbed_s = self.now_s
        if (excess_ul := vessel.volume_ul - vessel.capacity_ul) > _ROUNDING_UL:
            take(vessel.contents_ul, excess_ul)
            self.referee.report("overflow", vessel.name, f"{vessel.name} overflowed", excess_ul)

    def release(self, port: Port, liquid: Liquid, pump: str) -> str | None:
        """Let liquid out of a tube's end. Returns the name of the vessel that caught it."""
        vessel = self.vessel_fed_by(port)
        if port.nozzle is not None:
            assert self.head
            if film := self.head.films[port.nozzle]:
                film_ul = volume_of(film)
                blend(liquid, take(film, film_ul))
                blend(film, without_air(take(liquid, film_ul)))
        if vessel is None:
            self.referee.report("spill", pump, f"{pump} dosed onto the deck", volume_of(liquid))
            return None
        self.pour(vessel, liquid, ("pump", pump))
        return vessel.name

    def suck(self, port: Port, volume_ul: float, pump: str) -> Liquid:
        """Draw at a tube's end. A nozzle in the open draws air, which is no incident."""
        if port.nozzle is None:
            vessel: Vessel | None = self.vessels[str(port.vessel)]
            within_reach_ul = volume_ul
        else:
            vessel, within_reach_ul = self._dipped(port.nozzle)
        if vessel is None:
            return {}
        self.touch(vessel)
        self.thermal.draw(("pump", pump), vessel)
        liquid = self.powders.draw(vessel, min(volume_ul, within_reach_ul))
        vessel.disturbed_s = self.now_s
        if (air_ul := volume_ul - volume_of(liquid)) > _ROUNDING_UL:
            self.referee.report("dry_pumping", pump, f"{pump} drew air from {vessel.name}", air_ul)
        return liquid

    def _dipped(self, nozzle: str) -> tuple[Vessel | None, float]:
        """The vessel that a tip is inside, and how much liquid stands above the tip."""
        assert self.head
        vessel, z = self.vessel_under(nozzle), self.head.tip_mm(nozzle)[2]
        if vessel is None or vessel.mouth is None or z >= vessel.mouth.rim:
            return None, 0.0
        return vessel, vessel.volume_ul - vessel.mouth.volume_below_ul(z)

    def in_light_path(self, name: str) -> Liquid:
        """A well's contents. For a larger vessel, at most 200 µL of it, as if in a well."""
        contents = self.vessels[name].contents_ul
        if name not in self._wells and volume_of(contents) > BLANK_UL:
            contents = scaled(contents, BLANK_UL / volume_of(contents))
        return contents

    def lab(self, name: str) -> Lab:
        return self.chemistry.lab(self.in_light_path(name))

    def _looks(self, name: str) -> dict[str, Any]:
        return {"lab": self.lab(name), **self.chemistry.properties(self.vessels[name].contents_ul)}

    def truth(self) -> dict[str, Any]:
        self.sync()
        gantry = self.head or self.robot
        # Most wells are empty, and chemistry is dear.
        empty = {"lab": self.chemistry.lab({}), **self.chemistry.properties({})}
        return {
            "vessels": {
                name: {
                    "volume_ul": vessel.volume_ul,
                    **self.powders.truth(vessel),
                    "celsius": self.thermal.celsius(name),
                    **(self._looks(name) if vessel.contents_ul else empty),
                    **vessel.progress,
                }
                for name, vessel in self.vessels.items()
            },
            "chemistry": self.chemistry.secrets(),
            "boats_mg": {
                n: self.powders.masses(b.contents_ul) for n, b in self.powders.boats.items()
            },
            "gantry_mm": gantry.position_mm if gantry else None,
            "labware": self.deck.truth(),
            "covered": [name for name, vessel in self.vessels.items() if vessel.covered],
            "tips_used": self.robot.tips_used if self.robot else 0,
            "power": self.power,
            "heater_on": any(heater.is_on(self.power) for heater in self.heaters.values()),
            "incidents": [asdict(incident) for incident in self.referee.incidents],
            "syringes_ul": {name: syringe.liquid_ul for name, syringe in self.syringes.items()},
            "certificates": {
                name: {"gain": error.gain, "offset_ul": error.offset_ul}
                for name, error in self.pump_errors.items()
                if name in self.config.certified
            },
            "estop": self.estop,
            "door_open": self.door_open,
            "leak": self.leak,
            "light": self.light,
        }


def _chemistry(config: BenchConfig, seed: int) -> Chemistry:
    model = config.chemistry.find_model("chemistry", Chemistry, "simulators.chemistry")
    chemistry: Chemistry = model(
        seed, validate(model.Options, config.chemistry.options, "chemistry")
    )
    return chemistry
