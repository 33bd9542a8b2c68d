"""A stand-in's table, from a profile's own declarations."""

from collections.abc import Callable
from typing import TYPE_CHECKING, cast

from drivers.profiles.model import Check, Command, Point, Profile, Sensor, Switch, in_ul_s
from drivers.profiles.patterns import ANY, COLUMN
from edge.simulation import movers
from edge.simulation.materials import ambient_celsius, celsius_per_s
from edge.simulation.parts import MODBUS_TCP, OPC_UA, SERIAL, Derived, Facts, Simulator, Table
from edge.simulation.resting import resting
from protocol.devices import Control, Heater
from protocol.heating import is_in_celsius

if TYPE_CHECKING:
    from drivers.profiles.line import LineProfile
    from drivers.profiles.modbus import ModbusProfile
    from drivers.profiles.nodes import Node
    from drivers.profiles.opcua import OpcUaProfile

Locate = Callable[[Point], Table]
# The readings that follow the bench's own door, leak and e-stop, and what each is at rest.
_SIGNALS = {"door_closed": 1, "door_open": 0, "leak": 0, "estop": 0}
_REGISTER = {"table", "address", "type", "word_order", "bit", "length"}
_MESSAGE = {"send", "reply", "words"}


def simulator_for(profile: Profile, address: str, options: Table | None = None) -> Simulator | None:
    """None for a protocol that no stand-in speaks."""
    is_tcp = address.startswith("tcp://")

    def modbus(name: str, facts: Facts) -> Derived:
        written = facts.layout.devices[name].options if options is None else options
        fitted, unit = cast("ModbusProfile", profile).as_fitted(written)
        table = _table(name, fitted, facts, lambda point: _keys(point, _REGISTER))
        return Derived(
            {"kind": "stand_in_tcp" if is_tcp else "stand_in_rtu", "unit": unit, **table}
        )

    def line(name: str, facts: Facts) -> Derived:
        table = _table(name, profile, facts, lambda point: _keys(point, _MESSAGE))
        ending = cast("LineProfile", profile).ending
        return Derived({"kind": "stand_in_lines", "ending": ending, **table})

    def opcua(name: str, facts: Facts) -> Derived:
        whole = cast("OpcUaProfile", profile)
        table = _table(name, whole, facts, lambda point: _node(cast("Node", point), whole))
        return Derived({"kind": "stand_in_opcua", **table})

    return {
        "modbus": Simulator(MODBUS_TCP if is_tcp else SERIAL, modbus),
        "line": Simulator(SERIAL, line),
        "opcua": Simulator(OPC_UA, opcua),
    }.get(profile.protocol)


def _keys(point: Point, keys: set[str]) -> Table:
    return point.model_dump(include={"scale", "offset", *keys}, exclude_defaults=True)


def _node(node: "Node", profile: "OpcUaProfile") -> Table:
    from drivers.profiles.nodes import parse_node, parse_path

    def path(*parts: str | None) -> list[list[str]]:
        text = "/".join(filter(None, parts))
        return list(map(list, parse_path(text, profile.namespaces))) if text else []

    table = _keys(node, set()) | {"method": path(getattr(node, "method", None)) or None}
    if node.node is None:
        return table | {"path": path(profile.root, node.path)}
    namespace, identifier = parse_node(node.node)
    return table | {"node": [namespace, identifier.to_string()]}


def _table(name: str, profile: Profile, facts: Facts, at: Locate) -> Table:
    work = _work(name, profile, facts)
    checks: dict[str, Check] = {"identity": profile.identity, **profile.marks, **profile.settings}
    readings = {
        key: {"at": at(sensor), **_reading(name, key, sensor, profile, work, facts)}
        for key, sensor in profile.readings.items()
    } | {key: {"at": at(fault), "value": fault.healthy} for key, fault in profile.faults.items()}
    for key, check in checks.items():
        # Last, so that no reading at the same spot makes the device a stranger.
        free = f"{key} (checked)" if key in {*readings, *profile.commands} else key
        readings[free] = {"at": at(check), "value": _passing(check)}
    controls = {key: _control(command, at) for key, command in profile.commands.items()}
    return {**work, "readings": readings, "controls": controls}


def _work(name: str, profile: Profile, facts: Facts) -> Table:
    layout, spec = facts.layout, facts.layout.devices[name]
    table: Table = {"on_guard_power": name in layout.on_guard_power}
    if profile.drives == "continuous_pump":
        unit_ul_s = in_ul_s(profile.commands["rate"].unit)
        return table | {"pumps": {**movers.line_of(name, layout), "unit_ul_s": unit_ul_s}}
    if profile.drives == "selector":
        return table | {"selects": movers.ports_of(name, layout)}
    if profile.drives == "powder_doser":
        return table | {"doses": movers.auger_of(name, layout)}
    controls = layout.capabilities[name].controls
    if setpoints := [key for key, control in controls.items() if is_in_celsius(key, control)]:
        table["heats"] = {
            "control": "celsius" if "celsius" in setpoints else setpoints[0],
            "celsius_per_s": celsius_per_s(layout, name),
            "cools": isinstance(spec, Heater) and spec.room_celsius is not None,
        }
    return table


def _reading(
    device: str, name: str, sensor: Sensor, profile: Profile, work: Table, facts: Facts
) -> Table:
    is_warmth = name == "temperature" or is_in_celsius("", Control(sensor.unit, 0, 0))
    usual = ambient_celsius(facts.layout) if is_warmth else _SIGNALS.get(name, 0)
    grid = sensor.raw_step * sensor.scale, sensor.offset
    value = resting(f"{device}.{name}", facts, usual, sensor.min, sensor.max, grid)
    is_measured = {"temperature": "heats", "elapsed": "pumps"}.get(name) in work
    if is_measured or _SIGNALS.get(name) == value:
        return {"value": value, "follows": name}
    is_feedback = (
        sensor.unit.lower() == "rpm" or name in facts.layout.capabilities[device].read_backs
    )
    alike = (key for key, command in profile.commands.items() if sensor.unit in (key, command.unit))
    return {"value": value, "follows": next(alike, None) if is_feedback else None}


def _control(command: Command, at: Locate) -> Table:
    def switch(each: Switch | None) -> Table | None:
        if each is None:
            return None
        check = each.read_back or Check(equals=each.value)
        return {
            "at": at(each),
            "value": each.value,
            "read_back": at(each.read_back or each),
            "shows": _passing(check),
            "otherwise": _failing(check, each.read_back or each),
        }

    return {
        "at": at(command),
        "read_back": at(command.read_back or command),
        "safe": command.safe,
        "start": switch(command.start),
        "stop": switch(command.stop),
    }


def _bounds(check: Check) -> tuple[float, float]:
    return check.between or (check.equals or 0, check.equals or 0)


def _passing(check: Check) -> float | str:
    if check.matches:
        return check.matches.replace(ANY, "0").replace(COLUMN, "0")
    low, high = _bounds(check)
    worded = map(check.from_raw, getattr(check, "words", {}).values())
    return next((each for each in worded if low <= each <= high), (low + high) / 2)


def _failing(check: Check, point: Point) -> float | str:
    if check.matches:
        return "?"
    low, high = _bounds(check)
    near = map(point.from_raw, (*getattr(point, "words", {}).values(), 0, 1))
    return next((each for each in near if not low <= each <= high), high + point.scale)
