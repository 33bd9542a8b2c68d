"""Gives every device an address on the simulated bench, or refuses the station.

This is an allow-list. The copy's table is built from the keys and drivers that are named here, so
that whatever else can reach beyond the folder is left behind.
"""

import re
from copy import deepcopy
from dataclasses import dataclass, field
from pathlib import Path

from drivers import profiles
from edge.files.examples import free_ports
from edge.files.profile_file import parse_profile
from edge.files.station_file import STAND_IN
from edge.simulation import foreign, instruments, movers
from edge.simulation.parts import HTTP, MJPEG, MODBUS_TCP, OPC_UA, SERIAL, Simulator, Table
from edge.simulation.profiles import simulator_for
from protocol.devices import Device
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
    ports, lines = free_ports(set(station.devices), taken), dict[str, str]()
    for name, spec in station.devices.items():
        table = wiring.station["devices"][name] = deepcopy(written["devices"][name])
        table.get("options", {}).pop("security", None)
        table.get("link", {}).pop("address", None)
        if spec.kind == "guard":
            table["heartbeat_timeout_ms"] = _HEARTBEAT_MS
        if spec.driver == "opentrons" and spec.kind != "gantry":
            continue  # its driver gives it the robot's address
        simulator = wiring.simulators[name] = _simulator(
            name, _moved(spec, ports[name]), table, profile_texts, folder
        )
        if is_replaced := table["driver"] != spec.driver:
            wiring.replaced[name] = f"{name} has {table['driver']} in place of {spec.driver}."
        if simulator.address == SERIAL:
            # Those that share a line still do.
            line = name if is_replaced else f"at {spec.link.address}"
            address = lines.setdefault(line, SERIAL.format(name=name))
            wiring.ports[name] = {"port": address, "baud": spec.link.baud}
            if spec.link.address.startswith("tcp://") and table.get("options", {}).get("unit") in (
                0,
                255,
            ):
                table["options"]["unit"] = 1
        else:
            address = simulator.address.format(port=ports[name])
            wiring.ports[name] = {"port": ports[name]}
        table["link"]["address"] = address
    return wiring


def _moved(spec: Device, port: int) -> Device:
    """Only the kind of its address is kept, so that no plug-in learns where its device is."""
    scheme, is_url, _ = spec.link.address.partition("://")
    address = f"{scheme}://127.0.0.1:{port}" if is_url else SERIAL.format(name=port)
    return spec.model_copy(update={"link": spec.link.model_copy(update={"address": address})})


def _simulator(
    name: str, spec: Device, table: Table, profile_texts: dict[str, str], folder: Path
) -> Simulator:
    """A driver that has none is taken out of `table`."""
    if (driver := spec.driver) in SIMULATORS:
        return SIMULATORS[driver]
    profile = profiles.bundled(driver) if driver in profiles.names() else None
    if driver in profile_texts:
        profile = parse_profile(driver, profile_texts[driver])
    if profile and (simulator := simulator_for(profile, spec.link.address)):
        return simulator
    table |= foreign.replacement(name, spec, profile, folder)
    table.pop("identity", None)
    return SIMULATORS[table["driver"]]
