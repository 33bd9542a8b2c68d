"""What each device truly measures, and which wells a step means."""

from collections import defaultdict
from functools import lru_cache

from protocol.devices import Camera
from protocol.layout import Layout
from protocol.model import InputError
from protocol.names import require
from protocol.steps import MAX_MEASURED, MEASURE_KINDS, Measure

OF_A_SAMPLE = ("colour", "spectrum", "fluorescence")
_SENSES = {"colour": ("light", "colour"), "spectrum": ("light",)}
# One number can be these. A reading that is called `light` or `colour` is no colour.
_FROM_A_READING = ("fluorescence", "mass", "temperature", "ph")
_NOT_CELSIUS = ("f", "°f", "degf", "fahrenheit", "k", "kelvin")


def units_of(device: str, layout: Layout) -> dict[str, str]:
    """Of all that a `measure` of the kind `reading` can name."""
    can = layout.capabilities[device]
    return {**can.readings, **{name: each.unit for name, each in can.measurements.items()}}


def is_read_back(device: str, reading: str, layout: Layout) -> bool:
    can = layout.capabilities[device]
    return reading in can.read_backs or reading in can.driven


def sense_kind(device: str, kind: str, layout: Layout) -> str | None:
    """How the device would take this kind of measurement, if it can."""
    can = layout.capabilities[device]
    if kind == "reading":
        return kind if can.readings or can.measurements else None
    if kind in OF_A_SAMPLE and not (layout.served.get(device) or device in layout.sites_of):
        return None
    if sense := next((each for each in _SENSES.get(kind, (kind,)) if each in can.senses), None):
        return sense
    if kind not in _FROM_A_READING or kind not in can.readings:
        return None
    is_misread = kind == "temperature" and can.readings[kind].lower() in _NOT_CELSIUS
    return None if is_misread or kind in can.faults or is_read_back(device, kind, layout) else kind


def kinds_measured(device: str, layout: Layout) -> list[str]:
    """Apart from `reading`, for which a description lists the readings themselves."""
    return [
        kind for kind in MEASURE_KINDS if kind != "reading" and sense_kind(device, kind, layout)
    ]


def measurers(kind: str, layout: Layout, reading: str | None = None) -> list[str]:
    able = [name for name in layout.devices if sense_kind(name, kind, layout)]
    if reading:
        able = [name for name in able if reading in units_of(name, layout)]
    return sorted(able, key=lambda name: isinstance(layout.devices[name], Camera))


def tells_wells_apart(device: str, step: Measure, layout: Layout) -> bool:
    """Otherwise it has one value for all that it serves."""
    can = layout.capabilities[device]
    if step.reading:
        return step.reading in can.measurements and can.measurements[step.reading].per_well
    return step.kind in OF_A_SAMPLE and sense_kind(device, step.kind, layout) in can.senses


def wells_of(step: Measure, layout: Layout) -> tuple[str, ...]:
    """Its `vessels`, each once, with every plate spelt out. Raises InputError."""
    wells: list[str] = []
    plates = _plates(layout)
    for index, name in enumerate(step.vessels or ()):
        if plate := plates.get(name.removesuffix("/*")):
            wells += plate
        else:
            known = layout.vessels if "*" not in name else [f"{each}/*" for each in plates]
            wells.append(require(name, known, "vessel", "vessels", index))
        if len(wells) > MAX_MEASURED:
            raise InputError(f"names more than {MAX_MEASURED} wells", "vessels")
    return tuple(dict.fromkeys(wells))


def is_a_plate(name: str, layout: Layout) -> bool:
    return name.removesuffix("/*") in _plates(layout)


@lru_cache(4)
def _plates(layout: Layout) -> dict[str, list[str]]:
    plates = defaultdict(list)
    for name, place in layout.vessels.items():
        if place.labware:
            plates[place.labware].append(name)
    return dict(plates)
