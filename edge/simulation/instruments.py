"""The simulated balances, heaters, probes, readers, cameras and guard."""

from edge.simulation.materials import celsius_per_s
from edge.simulation.parts import Derived, Facts, Table, rounded
from edge.simulation.resting import resting
from protocol.geometry import minus, plus
from protocol.layout import Layout
from protocol.model import InputError

_SERIAL_NUMBER = "SIM-1"
_SPECTRUM = {"wavelengths": "Wavelengths", "counts": "Spectrum"}
_PROGRAMS = {
    "light": {"template": "Transmission", **_SPECTRUM},
    "dark": {"template": "Dark", **_SPECTRUM},
    "fluorescence": {"template": "Fluorescence", "rfu": "Fluorescence"},
}
# The card that the simulated camera sees, from the middle of its view.
_MARKERS = ((-82, 36), (82, 36), (82, -36), (-82, -36))
_WHITE = (240, 240, 240)
_ROWS = {
    56: (_WHITE, (190, 60, 60), (70, 160, 80), _WHITE, (55, 70, 170), (45, 45, 45), _WHITE),
    -56: (_WHITE, (40, 160, 190), (195, 85, 160), _WHITE, (235, 205, 50), (125, 125, 125), _WHITE),
}
_PATCHES = {(-82, 0): _WHITE, (82, 0): _WHITE} | {
    (18 * place - 54, y): srgb for y, row in _ROWS.items() for place, srgb in enumerate(row)
}


def guard(name: str, facts: Facts) -> Derived:
    return Derived({"kind": "guard"})


def balance(name: str, facts: Facts) -> Derived:
    vessel = facts.layout.balances[name].vessel
    full_g = facts.layout.vessels[vessel].capacity_nl / 1e6
    own = {"vessel": vessel, "capacity_g": max(120, 2 * full_g)}
    return Derived({"kind": "mt_sics", "serial_number": _SERIAL_NUMBER, **own})


def e5cc(name: str, facts: Facts) -> Derived:
    options = facts.layout.devices[name].options
    return Derived({"kind": "e5cc", **options})


def hotplate(name: str, facts: Facts) -> Derived:
    return Derived({"kind": "ika_namur", "celsius_per_s": celsius_per_s(facts.layout, name)})


def glovebox(name: str, facts: Facts) -> Derived:
    spec, usual = facts.layout.devices[name], {"oxygen": 0.5, "moisture": 0.2}
    levels = {
        f"{gas}_ppm": resting(f"{name}.{gas}", facts, ppm, 0)
        for gas, ppm in usual.items()
        if gas in facts.layout.capabilities[name].readings
    }
    return Derived({"kind": spec.driver.replace("-", "_"), **spec.options, **levels})


def _one_vessel(name: str, facts: Facts) -> str:
    layout = facts.layout
    served = layout.served.get(name) or {
        key for key, place in layout.vessels.items() if place.role == "sample"
    }
    vessels = [each for each in layout.vessels if each in served]
    if not vessels:
        raise InputError("is needed to simulate it: the vessel that it reads", "vessels")
    if len(vessels) > 1:
        facts.notes.append(f"{name} reads {vessels[0]}, whichever vessel is asked for.")
    return vessels[0]


def ph_probe(name: str, facts: Facts) -> Derived:
    return Derived({"kind": "ezo_ph", "vessel": _one_vessel(name, facts)})


def spectrometer(name: str, facts: Facts) -> Derived:
    own = {"serial_number": _SERIAL_NUMBER, "vessel": _one_vessel(name, facts)}
    return Derived({"kind": "ocean_sts", **own})


def _plates(name: str, layout: Layout) -> list[str]:
    served = {layout.vessels[vessel].labware for vessel in layout.served.get(name, ())}
    return [plate for plate in layout.station.labware if plate in served]


def reader(name: str, facts: Facts) -> Derived:
    layout = facts.layout
    if not (plates := _plates(name, layout)):
        raise InputError("names no well, and this reader reads only wells", "vessels")
    sites = layout.sites_of.get(name, [])
    has_one_place = len(sites) + sum(plate not in layout.homes for plate in plates) == 1
    table = {
        "kind": "lads_reader",
        "serial_number": _SERIAL_NUMBER,
        "plate": plates[0],
        "site": sites[0] if sites else None,
        "reads_any_plate": not has_one_place,
    }
    kinds = layout.capabilities[name].senses & _PROGRAMS.keys()
    return Derived(table, {"programs": {kind: _PROGRAMS[kind] for kind in sorted(kinds)}})


def camera(name: str, facts: Facts) -> Derived:
    """The station's own markers, patches and corners describe another picture."""
    layout, options = facts.layout, facts.layout.devices[name].options
    grid: Table = options.get("plate", {})
    plate = grid.get("name", "plate")
    if (a1 := layout.vessels.get(f"{plate}/A1")) is None or a1.mouth is None:
        return Derived({"kind": "camera", "plate": ""}, {"latency_s": 0.2})
    site = next(iter(layout.sites_of.get(name, [])), None)
    origin = layout.declared_origin(plate)
    moved = minus(layout.origin_on(plate, site) or origin, origin)
    low, high = layout.solids[plate].moved(moved)
    x, y = (round((low[axis] + high[axis]) / 2) for axis in (0, 1))
    card = {
        "latency_s": 0.2,
        "plate": grid | {"a1_mm": rounded(*plus(a1.mouth.centre_mm, moved)[:2])},
        "markers": [
            {"id": number, "centre_mm": [x + right, y + back], "size_mm": 14}
            for number, (right, back) in enumerate(_MARKERS)
        ],
        "patches": [
            {"centre_mm": [x + right, y + back], "size_mm": 10, "srgb": list(srgb)}
            for (right, back), srgb in _PATCHES.items()
            if "patches" in layout.capabilities[name].senses
        ],
    }
    return Derived({"kind": "camera", "plate": plate, "site": site, "centre_mm": [x, y]}, card)
