"""The simulated gantries, robots, pumps, valves and dosers."""

from edge.simulation.deck import spans
from edge.simulation.parts import Derived, Facts, Table, rounded
from protocol.devices import PowderDoser, Pump, Selector, ValvePort
from protocol.geometry import Box
from protocol.layout import Layout

_SWITCH_BEYOND_MM = 1  # where the simulated switches are, from the ends of the head's travel
_DIRECTIONS, _PULL_OFF = "23", "27"


def _homing(layout: Layout) -> tuple[Box, float, int]:
    """A travel, a pull-off and a mask of directions with which homing ends at `home_mm`."""
    gantry = layout.gantry
    assert gantry
    axes = list(zip(*Box.of(gantry.travel_mm), gantry.home_mm, strict=True))
    spare = max(min(home - low, high - home) for low, high, home in axes)
    seeks_low = [home - low < high - home for low, high, home in axes]
    x, y, z = (
        (home - spare, high) if is_low else (low, home + spare)
        for (low, high, home), is_low in zip(axes, seeks_low, strict=True)
    )
    mask = sum(is_low << axis for axis, is_low in enumerate(seeks_low))
    return Box((x[0], y[0], z[0]), (x[1], y[1], z[1])), spare + _SWITCH_BEYOND_MM, mask


def head_of(layout: Layout) -> Table | None:
    if (gantry := layout.gantry) is None or gantry.driver != "grbl":
        return None
    return {
        "travel_mm": spans(_homing(layout)[0]),
        "start_mm": gantry.home_mm,
        "body_mm": spans(Box.of(gantry.body_mm)),
        "nozzles_mm": layout.nozzles,
        "nozzle_radius_mm": min(nozzle.radius_mm for nozzle in gantry.nozzles.values()),
        "nozzle_length_mm": min(nozzle.length_mm for nozzle in gantry.nozzles.values()),
    }


def grbl(name: str, facts: Facts) -> Derived:
    gantry = facts.layout.gantry
    assert gantry
    travel, pull_off_mm, mask = _homing(facts.layout)
    table = {
        "kind": "grbl",
        "max_mm_per_min": 60 * gantry.speed_mm_s,
        "settings": {_DIRECTIONS: mask, _PULL_OFF: round(pull_off_mm, 3)},
    }
    return Derived(table, {"origin_mm": rounded(*travel.grown(_SWITCH_BEYOND_MM).high)})


def robot(name: str, facts: Facts) -> Derived:
    layout, options = facts.layout, facts.layout.devices[name].options
    fitted = {key: spec for key, spec in layout.devices.items() if spec.driver == "opentrons"}
    table = {
        "kind": "opentrons",
        "model": options["model"],
        "gripper": options.get("gripper"),
        "trash_slot": str(options.get("trash", "A3")).upper(),
        "pipettes": {key: spec.options for key, spec in fitted.items() if spec.kind == "pipette"},
        "modules": {
            key: {
                "model": spec.options["model"],
                "slot": str(spec.options["slot"]).upper(),
                "serial_number": spec.identity,
            }
            for key, spec in fitted.items()
            if spec.kind == "heater"
        },
    }
    return Derived(table)


def _tube(name: str, port: ValvePort, layout: Layout) -> Table:
    pump = layout.pumps[name]
    is_nozzle = pump.nozzle is not None and port == pump.nozzle_port
    # Priming fills it with some to spare, and commissioning primes only what it weighs.
    usual_ul = pump.prime_ul / 2 if is_nozzle and layout.balance_for(name) else 0
    held_ul = pump.hold_up_at(port)
    end = {"nozzle" if is_nozzle else "vessel": pump.tube_ends[port]}
    return end | {"tube_ul": usual_ul if held_ul is None else held_ul}


def cavro(name: str, facts: Facts) -> Derived:
    pump: Pump = facts.layout.pumps[name]
    table = {
        "kind": "cavro",
        "address": chr(ord("0") + pump.options.get("address", 1)),
        "syringe_ul": pump.syringe_ul,
        "steps": pump.stroke_steps // 8 if pump.stroke_steps >= 24_000 else pump.stroke_steps,
        "valve_ports": max(port if isinstance(port, int) else 0 for port in pump.tube_ends),
        "residue_ul": pump.carry_over_ul / 2,
        "ports": {str(port): _tube(name, port, facts.layout) for port in pump.tube_ends},
    }
    return Derived(table)


def ne1000(name: str, facts: Facts) -> Derived:
    pump = facts.layout.pumps[name]
    (port,) = pump.tube_ends
    table = {
        "kind": "ne1000",
        "address": pump.options.get("address"),
        "diameter_mm": pump.options["diameter_mm"],
        "barrel": pump.barrel,
        "outlet": _tube(name, port, facts.layout),
    }
    return Derived(table)


def line_of(name: str, layout: Layout) -> Table:
    pump = layout.lines[name].pump
    return {"inlet": pump.inlet, "outlet": pump.outlet, "tube_ul": pump.hold_up_ul}


def ports_of(name: str, layout: Layout) -> Table:
    valve = layout.of_kind(Selector)[name]
    return {
        str(port): {"vessel": vessel, "tube_ul": valve.hold_up_to(vessel)}
        for vessel, port in valve.ports.items()
    }


def auger_of(name: str, layout: Layout) -> Table:
    doser: PowderDoser = layout.powder_dosers[name]
    return {
        "hopper": doser.hopper,
        "powder": layout.vessels[doser.hopper].holds,
        "balance": doser.balance,
        "into_boat": doser.into_boat,
        "flow_mg_s": 2 * doser.flow_mg_s,
        "error_percent": doser.tolerance_percent / 2,
    }


def flow_pump(name: str, facts: Facts) -> Derived:
    layout = facts.layout
    own = {"unit": layout.devices[name].options.get("unit"), **line_of(name, layout)}
    return Derived({"kind": "flow_pump", "on_guard_power": name in layout.on_guard_power, **own})


def selector_valve(name: str, facts: Facts) -> Derived:
    layout = facts.layout
    own = {"on_guard_power": name in layout.on_guard_power, "ports": ports_of(name, layout)}
    return Derived({"kind": "selector_valve", **own})


def powder_doser(name: str, facts: Facts) -> Derived:
    return Derived({"kind": "powder_doser", **auger_of(name, facts.layout)})
