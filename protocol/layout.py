"""The station as the interlock sees it: every vessel, solid and device, with names resolved."""

from collections.abc import Mapping
from dataclasses import replace
from typing import TypeVar

from protocol.channels import Channels
from protocol.devices import (
    Balance,
    BaseDevice,
    Camera,
    Capabilities,
    Doser,
    Gantry,
    Guard,
    Heater,
    Instrument,
    Pipette,
    PowderDoser,
    Pump,
    Reader,
    Selector,
    ValvePort,
)
from protocol.geometry import ORIGIN, Box, Point, plus
from protocol.heating import heating_of
from protocol.labware import LabwareDefinition
from protocol.model import InputError
from protocol.names import matching, require
from protocol.places import Mouth, Place, Rack
from protocol.powders import check_solids
from protocol.pump_lines import lines_of
from protocol.reagents import STANDARD_CLASSES
from protocol.sites import SHAKE, check_sites, site_key, sites_by_device
from protocol.station import StationFile, WellUse
from protocol.volume import microlitres, nanolitres

DeviceT = TypeVar("DeviceT", bound=BaseDevice)


def syringe_of(pump: str) -> str:
    """The name under which the ledger keeps what a pump's syringe holds."""
    return f"{pump}:syringe"


def tube_of(pump: str, port: ValvePort) -> str:
    """The same for the tube at one of its ports."""
    return f"{pump}:tube-{port}"


def boat_of(balance: str) -> str:
    """The same for the weighing boat that was last put on a balance."""
    return f"{balance}:boat"


def is_boat(vessel: str) -> bool:
    return vessel.endswith(":boat")


def pump_of(vessel: str) -> str | None:
    """The pump whose syringe or tube this is, or the pipette whose tip."""
    pump, colon, _ = vessel.partition(":")
    return pump if colon else None


def spoken_vessel(vessel: str) -> str:
    """For a message. Only the ledger calls a pump's syringe `PUMP:syringe`."""
    device, _, part = vessel.partition(":")
    match part.split("-"):
        case [""]:
            return vessel
        case ["tube", "line"]:
            return f"{device}'s line"
        case ["tube", *port]:
            return f"{device}'s tube at {' '.join([*port[:-1], 'port', port[-1]])}"
        case words:
            return f"{device}'s {' '.join(words)}"


def nozzle_key(nozzle: str) -> str:
    """The name under which a nozzle's taught offset is kept."""
    return f"nozzle:{nozzle}"


class Layout:
    """Raises InputError when the station's file names something that is not there.

    Labware with a `site` is here as it is declared, and within reach even if that is off the deck.
    `interlocks.scene` has it where it really is."""

    def __init__(
        self,
        station: StationFile,
        definitions: Mapping[str, LabwareDefinition],
        capabilities: Mapping[str, Capabilities],
        offsets_mm: Mapping[str, Point] | None = None,
    ) -> None:
        self.station = station
        self.devices = station.devices
        self.capabilities = capabilities
        self.definitions = definitions
        self._offsets = offsets_mm or {}
        self.pumps, self.pipettes = self.of_kind(Pump), self.of_kind(Pipette)
        self.dosers = {name: each for name, each in self.devices.items() if isinstance(each, Doser)}
        self.balances, self.powder_dosers = self.of_kind(Balance), self.of_kind(PowderDoser)
        self.boats = [boat_of(name) for name, each in self.balances.items() if each.error_mg]
        self.gantry_name, self.gantry = self._only(Gantry)
        self.guard_name, self.guard = self._only(Guard)
        self.head_movers = frozenset([self.gantry_name, *self.pipettes])
        self.homes = {name: each.site for name, each in station.labware.items() if each.site}
        """For the labware that can move, the site on which it starts."""
        check_sites(self)
        self.vessels: dict[str, Place] = {}
        self.solids: dict[str, Box] = {}
        self.racks: dict[str, Rack] = {}
        self._place_everything()
        self.nozzles: dict[str, Point] = {
            name: plus(nozzle.offset_mm, self._offsets.get(nozzle_key(name), ORIGIN))
            for name, nozzle in (self.gantry.nozzles if self.gantry else {}).items()
        }
        self.sensors = {
            f"{device}.{reading}": unit
            for device, can in capabilities.items()
            for reading, unit in can.readings.items()
        }
        self.liquids = {name for name, each in station.reagents.items() if not each.is_solid}
        self.classes = STANDARD_CLASSES | set(station.classes)
        self.solutes = {
            name: reagent.solutes
            for name, reagent in station.reagents.items()
            if reagent.solutes is not None
        }
        self.lines = lines_of(self.devices, capabilities, self.vessels)
        """By continuous pump."""
        self.on_guard_power = [
            *self.pumps,
            *(name for name, line in self.lines.items() if line.pump.on_guard_power),
            *(name for name, valve in self.of_kind(Selector).items() if valve.on_guard_power),
        ]
        """The devices that may say nothing while the station is stopped."""
        self.boots_s = {
            name: each.boot_s
            for name, each in capabilities.items()
            if each.boot_s is not None and self.guard
        }
        """The devices whose controller is off during a stop, and how long each takes to start."""
        self.served = self._served_vessels()
        self.sites_of = sites_by_device(self)
        self.heating = heating_of(self)
        self.shaken = [
            (site, device)
            for device, sites in self.sites_of.items()
            if SHAKE in capabilities[device].controls
            for site in sites
            if station.sites[site].orbit_mm
        ]
        self.calibratable = frozenset(
            name
            for name, can in capabilities.items()
            if name in self.dosers or can.senses & {"dark", "patches", "buffer"}
        )
        self._check_references()
        check_solids(self)
        self.channels = {
            name: Channels(name, pipette, self.gantry, self.vessels, self.racks)
            for name, pipette in self.pipettes.items()
        }
        self.inner_vessels = [
            *map(syringe_of, self.pumps),
            *(line.tube for line in self.lines.values()),
            *(tip for each in self.channels.values() for tip in each.tips),
            *self.boats,
        ]
        """The syringes, continuous pumps' lines, tips and weighing boats."""

    @property
    def may_move_material(self) -> list[str]:
        """The instruments with controls that do not say whether they do."""
        return [
            name
            for name, instrument in self.of_kind(Instrument).items()
            if self.capabilities[name].controls and instrument.moves_material is None
        ]

    def taught(self, offsets_mm: Mapping[str, Point]) -> "Layout":
        return Layout(self.station, self.definitions, self.capabilities, offsets_mm)

    def origin_on(self, labware: str, site: str | None) -> Point | None:
        """As taught. None off the deck."""
        spec = self.station.sites.get(site or "")
        if site is None or spec is None or spec.origin_mm is None:
            return None
        # What was taught before the labware was given a site holds only there.
        earlier = self._offsets.get(labware, ORIGIN) if site == self.homes.get(labware) else ORIGIN
        return plus(spec.origin_mm, self._offsets.get(site_key(site), earlier))

    def declared_origin(self, labware: str) -> Point:
        spec = self.station.labware[labware]
        return spec.origin_mm or self.origin_on(labware, spec.site) or ORIGIN

    def shaken_by(self, device: str) -> list[str]:
        return [site for site, shaker in self.shaken if shaker == device]

    def of_kind(self, kind: type[DeviceT]) -> dict[str, DeviceT]:
        return {name: spec for name, spec in self.devices.items() if isinstance(spec, kind)}

    def reagents_in(self, group: str | list[str], *path: str | int) -> frozenset[str]:
        """The reagents that have any of these classes or names."""
        reagents = self.station.reagents
        words = [group] if isinstance(group, str) else group
        for word in words:
            require(word, [*reagents, *sorted(self.classes)], "reagent or class", *path)
        return frozenset(
            name for name, reagent in reagents.items() if {name, *reagent.classes} & set(words)
        )

    def reaches(self, doser: str, vessel: str) -> bool:
        if channels := self.channels.get(doser):
            return channels.over(vessel) is not None
        if line := self.lines.get(doser):
            return vessel in line.outlets
        return self._leads_to(self.pumps[doser], vessel)

    def _leads_to(self, pump: Pump, vessel: str) -> bool:
        on_deck = self.vessels[vessel].mouth is not None
        return vessel in pump.outlets or (pump.nozzle is not None and on_deck)

    def stocks_of(self, doser: str) -> list[str]:
        """The sources that it can draw on."""
        if channels := self.channels.get(doser):
            return channels.stocks
        if line := self.lines.get(doser):
            return line.stocks
        return [source for source in self.pumps[doser].sources if self.vessels[source].holds]

    def stock_to_weigh(self, doser: str) -> str:
        stocks = self.stocks_of(doser)
        if (pipette := self.pipettes.get(doser)) is None:
            return stocks[0]
        waters = (stock for stock in stocks if self.vessels[stock].holds == "water")
        return pipette.weighs_from or next(waters, stocks[0])

    def stroke_ul(self, doser: str) -> float:
        """The most that it can always take at once."""
        if channels := self.channels.get(doser):
            return microlitres(min(map(channels.capacity_nl, channels.racks)))
        return self.dosers[doser].stroke_ul

    def balance_for(self, doser: str) -> tuple[str, str] | None:
        """A balance onto which it can dose a stock, and the vessel on its pan."""
        channels = self.channels.get(doser)
        for name, balance in self.of_kind(Balance).items() if self.stocks_of(doser) else ():
            cup = balance.vessel
            if channels.all_enter(cup) if channels else self.reaches(doser, cup):
                return name, cup
        return None

    def _only(self, kind: type[DeviceT]) -> tuple[str, DeviceT | None]:
        found = list(self.of_kind(kind).items())
        if len(found) > 1:
            raise InputError(f"a station has one {kind.__name__.lower()}", "devices", found[1][0])
        return found[0] if found else ("", None)

    def _add_solid(self, table: str, name: str, box: Box) -> None:
        if name in self.solids or name in self.vessels:
            raise InputError("the name is already in use", table, name)
        self.solids[name] = box

    def _place_everything(self) -> None:
        for name in self.station.labware:
            self._place_labware(name)
        for name, vessel in self.station.vessels.items():
            mouth = None
            if vessel.box_mm:
                low, high = box = Box.of(vessel.box_mm).moved(self._offsets.get(name, ORIGIN))
                self._add_solid("vessels", name, box)
                if size := vessel.mouth_mm:
                    centre = ((low[0] + high[0]) / 2, (low[1] + high[1]) / 2, high[2])
                    across, sides = (min(size), size) if isinstance(size, tuple) else (size, None)
                    body = (high[0] - low[0]) * (high[1] - low[1])
                    mouth = Mouth(
                        name, centre, across, high[2] - (vessel.depth_mm or 0), sides, body
                    )
            capacity, dead = nanolitres(vessel.capacity_ul), nanolitres(vessel.dead_ul)
            self.vessels[name] = Place(
                capacity, vessel.role, dead, vessel.holds, mouth, fill_ul=vessel.fill_ul
            )
        for name, obstacle in self.station.obstacles.items():
            self._add_solid("obstacles", name, Box.of(obstacle.box_mm))

    def _place_labware(self, name: str) -> None:
        labware, definition = self.station.labware[name], self.definitions[name]
        corner = plus(self.declared_origin(name), definition.corner_offset_from_slot.point)
        if labware.site is None:
            corner = plus(corner, self._offsets.get(name, ORIGIN))
        self._add_solid("labware", name, definition.box.moved(corner))
        reserved = matching(labware.reserved, definition.wells, "well", "labware", name, "reserved")
        by_rows = sorted(definition.vessel_wells.items(), key=lambda at: (-at[1].y, at[1].x))
        if definition.is_tip_rack:
            self.racks[name] = _rack(definition, corner, reserved)
        for well_name, use in labware.wells.items():
            require(well_name, definition.vessel_wells, "well", "labware", name, "wells")
            if use.fill_ul > (capacity_ul := definition.wells[well_name].total_liquid_volume):
                problem = f"must be at most the well's capacity, {capacity_ul:g}"
                raise InputError(problem, "labware", name, "wells", well_name, "fill_ul")
        for well_name, well in by_rows:
            rim = plus(corner, (well.x, well.y, well.z + well.depth))
            body = well.total_liquid_volume / well.depth if well.depth else 0
            place = Place(
                capacity_nl=nanolitres(well.total_liquid_volume),
                role="sample",
                dead_nl=nanolitres(labware.dead_ul),
                mouth=Mouth(name, rim, well.mouth_mm, corner[2] + well.z, well.rectangle_mm, body),
                labware=name,
                reserved=well_name in reserved,
                choosable=well.total_liquid_volume > 0 and not definition.is_bin,
            )
            self.vessels[f"{name}/{well_name}"] = _as_used(place, labware.wells.get(well_name))

    def _served_vessels(self) -> dict[str, frozenset[str]]:
        """For each device that is tied to vessels, the ones that it measures or acts on."""
        served = {}
        for name, spec in self.devices.items():
            if isinstance(spec, Balance):
                require(spec.vessel, self.vessels, "vessel", "devices", name, "vessel")
                served[name] = frozenset([spec.vessel])
            elif isinstance(spec, Reader | Camera | Instrument | Heater) and spec.vessels:
                path = ("devices", name, "vessels")
                served[name] = matching(spec.vessels, self.vessels, "vessel", *path)
        return served

    @property
    def colorimeters(self) -> dict[str, Reader | Camera]:
        """The devices that can measure reference colours, the more exact first."""
        return {**self.of_kind(Reader), **self.of_kind(Camera)}

    def _check_references(self) -> None:
        station = self.station
        if station.unguarded != (self.guard is None):
            problem = "must be true when there is no guard device, and only then"
            raise InputError(problem, "unguarded")
        for name, can in self.capabilities.items():
            if can.is_made_up and not station.simulated:
                raise InputError(f"must be true while {name} makes its numbers up", "simulated")
        for name, reagent in station.reagents.items():
            for word in reagent.classes:
                require(word, sorted(self.classes), "class", "reagents", name, "classes")
        for name, vessel in station.vessels.items():
            if vessel.holds:
                require(vessel.holds, station.reagents, "reagent", "vessels", name, "holds")
        for name, labware in station.labware.items():
            for well, use in labware.wells.items():
                if use.holds:
                    path = ("labware", name, "wells", well, "holds")
                    require(use.holds, station.reagents, "reagent", *path)
        for name, reader in self.colorimeters.items():
            if reader.dyes and not reader.vessels:
                raise InputError("is required with dyes", "devices", name, "vessels")
            for dye in reader.dyes:
                require(dye, station.reagents, "reagent", "devices", name, "dyes")
            if reader.blank or reader.dyes:
                require(reader.blank or "", station.reagents, "reagent", "devices", name, "blank")
        for name, instrument in self.of_kind(Instrument).items():
            moving = instrument.moves_material
            for control in moving if isinstance(moving, list) else ():
                controls = self.capabilities[name].controls
                require(control, controls, "control", "devices", name, "moves_material")
        for name, pump in self.pumps.items():
            try:
                self._check_plumbing(pump)
            except InputError as error:
                raise error.under("devices", name) from None

    def _check_plumbing(self, pump: Pump) -> None:
        sources = {name: place.holds for name, place in self.vessels.items() if place.holds}
        for vessel in pump.inlets:
            require(vessel, self.vessels, "vessel", "inlets")
        for vessel in pump.outlets:
            require(vessel, self.vessels, "vessel", "outlets")
        if pump.barrel:
            require(pump.barrel, sources, "source", "barrel")
        if pump.nozzle:
            require(pump.nozzle, self.nozzles, "nozzle", "nozzle")
            if self.gantry and (self.gantry.own_z or self.gantry.nozzles[pump.nozzle].channels > 1):
                raise InputError("a pump's nozzle has one channel, and no Z of its own", "nozzle")
        if pump.wash_with:
            on_tap = [held for name, held in sources.items() if name in pump.inlets]
            require(pump.wash_with, on_tap, "reagent among its inlets", "wash_with")
        wastes = [name for name, place in self.vessels.items() if place.role == "waste"]
        if pump.inlets and not any(self._leads_to(pump, waste) for waste in wastes):
            raise InputError('reaches no vessel with role = "waste", so it cannot be initialised')


def _as_used(place: Place, use: WellUse | None) -> Place:
    if use is None:
        return place
    dead_nl = place.dead_nl if use.dead_ul is None else nanolitres(use.dead_ul)
    role = use.role or "source"
    return replace(place, role=role, holds=use.holds, dead_nl=dead_nl, fill_ul=use.fill_ul)


def _rack(definition: LabwareDefinition, corner: Point, reserved: frozenset[str]) -> Rack:
    tips = sorted(definition.present_wells.items(), key=lambda at: (at[1].x, -at[1].y))
    return Rack(
        {name: plus(corner, (tip.x, tip.y, tip.z + tip.depth)) for name, tip in tips},
        reserved,
        nanolitres(min((tip.total_liquid_volume for _, tip in tips), default=0)),
        definition.parameters.tip_length,
        definition.parameters.tip_overlap,
    )
