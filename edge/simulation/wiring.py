"""Gives every device an address on the simulated bench, or refuses the station.

This is an allow-list. The copy's table is built from the keys and drivers that are named here, so
that whatever else can reach beyond the folder is left behind.
"""

import re
from copy import deepcopy
from dataclasses import dataclass, field
from pathlib import Path

from drivers import profiles
from drivers.profiles.model import Profile
from edge.files.ports import free_ports
from edge.files.profile_file import parse_profile
from edge.files.station_file import STAND_IN
from edge.simulation import foreign, instruments, movers
from edge.simulation.parts import HTTP, MJPEG, MODBUS_TCP, OPC_UA, SERIAL, Simulator, Table
from edge.simulation.profiles import simulator_for
from protocol.station import StationFile

KEPT = (
    "format", "name", "unguarded", "classes", "storage", "heat",
    "reagents", "vessels", "sites", "labware", "obstacles",
)  # fmt: skip
SIMULATORS = {
    "camera": Simulator(MJPEG, instruments.camera),
    "cavro": Simulator(SERIAL, movers.cavro),
    "ezo-ph": Simulator(SERIAL, instruments.ph_probe),
    "flow-pump": Simulator(SERIAL, movers.flow_pump),
    "glovebox": Simulator(MODBUS_TCP, instruments.glovebox),
    "glovebox-oxygen": Simulator(MODBUS_TCP, instruments.glovebox),
    "grbl": Simulator(SERIAL, movers.grbl),
    "guard": Simulator(SERIAL, instruments.guard),
    "ika-namur": Simulator(SERIAL, instruments.hotplate),
    "lads-reader": Simulator(OPC_UA, instruments.reader),
    "mt-sics": Simulator(SERIAL, instruments.balance),
    "ne1000": Simulator(SERIAL, movers.ne1000),
    "ocean-sts": Simulator(SERIAL, instruments.spectrometer),
    "omron-e5cc": Simulator(SERIAL, instruments.e5cc),
    "opentrons": Simulator(HTTP, movers.robot),
    "powder-doser": Simulator(SERIAL, movers.powder_doser),
    "selector-valve": Simulator(SERIAL, movers.selector_valve),
    STAND_IN: Simulator(SERIAL, foreign.stand_in),
}
# A busy machine can miss a half-second heartbeat, and there is no bench to harm.
_HEARTBEAT_MS = 2000
_ONLY_OVER_TCP = (0, 255)  # Modbus units


@dataclass
class Wiring:
    station: Table
    """The copy's station.toml."""
    simulators: dict[str, Simulator] = field(default_factory=dict)
    """By device. A robot's pipettes and modules have none of their own."""
    ports: dict[str, Table] = field(default_factory=dict)
    """Each one's `port` in bench.toml, and its `baud` if it is serial."""
    replaced: dict[str, str] = field(default_factory=dict)
    """The devices that have another driver in the copy, and that in words."""


def rewire(
    written: Table, station: StationFile, profile_texts: dict[str, str], folder: Path
) -> Wiring:
    """`station` is `written`, filled in and validated. Raises InputError or FileError."""
    copy = {key: deepcopy(written[key]) for key in KEPT if key in written}
    wiring = Wiring(copy | {"simulated": True, "server": {"port": 0}, "devices": {}})
    # A real device may be on loopback too, and be switched off just now.
    taken = {int(digits) for digits in re.findall(r"\b\d{5}\b", str(written))}
    ports = dict(zip(station.devices, free_ports(len(station.devices), taken), strict=True))
    lines: dict[str, str] = {}
    for name, spec in station.devices.items():
        table = wiring.station["devices"][name] = deepcopy(written["devices"][name])
        table.get("options", {}).pop("security", None)
        table.get("link", {}).pop("address", None)
        if spec.kind == "guard":
            table["heartbeat_timeout_ms"] = _HEARTBEAT_MS
        if spec.driver == "opentrons" and spec.kind != "gantry":
            continue  # its driver gives it the robot's address
        profile = _profile_of(spec.driver, profile_texts)
        simulator = simulator_for(profile, spec.link.address) if profile else None
        simulator = SIMULATORS.get(spec.driver, simulator)
        is_replaced = simulator is None
        if simulator is None:
            # With whatever its own driver would have filled in, but none of its options.
            table |= spec.model_dump(mode="json", exclude_unset=True)
            table |= foreign.replacement(name, spec, profile, folder, ports[name])
            table.pop("identity", None)
            wiring.replaced[name] = f"{name}'s driver is {table['driver']}, not {spec.driver}."
            simulator = SIMULATORS[table["driver"]]
        wiring.simulators[name] = simulator
        if simulator.address == SERIAL:
            # Those that share a line still do.
            line = name if is_replaced else f"at {spec.link.address}"
            address = lines.setdefault(line, SERIAL.format(name=name))
            wiring.ports[name] = {"port": address, "baud": spec.link.baud}
            if table.get("options", {}).get("unit") in _ONLY_OVER_TCP:
                table["options"]["unit"] = 1
        else:
            address = simulator.address.format(port=ports[name])
            wiring.ports[name] = {"port": ports[name]}
        table["link"]["address"] = address
    return wiring


def _profile_of(driver: str, texts: dict[str, str]) -> Profile | None:
    if driver in texts:
        return parse_profile(driver, texts[driver])
    return profiles.bundled(driver) if driver in profiles.names() else None
