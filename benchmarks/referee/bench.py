"""A random bench, written down twice: as the station is told it, and as it physically is."""

from dataclasses import dataclass
from random import Random

from protocol.devices import Capabilities, Control
from protocol.labware import LabwareDefinition
from protocol.layout import Layout
from protocol.station import StationFile
from simulators.config import BenchConfig
from simulators.world import Syringe, World
from simulators.world.syringe import Port

DYES = ("red", "green", "blue")
CLASSES = {"acid": ["acid", "strong-acid"], "bleach": ["hypochlorite"]}
REAGENTS = (*DYES, "water", *CLASSES)
SOLUTES = {
    "water": [],
    "red": [{"molar": 0.1, "pka": [4.76]}],
    "green": [{"molar": 0.05, "charge": 1}],
    "blue": [{"molar": 0.05, "pka": [2.15, 7.2, 12.35]}, {"molar": 0.075, "charge": 1}],
    "acid": [{"molar": 0.05, "charge": -1}],
    "bleach": [{"molar": 0.05, "pka": [7.53]}, {"molar": 0.05, "charge": 1}],
}
"""On a bench with a pH zone the dyes are acetic acid, sodium hydroxide and a phosphate buffer."""
NEEDLE, FUMES = "needle", "air.fumes"
TOLERANCE, TOLERANCE_UL = 0.01, 0.1
"""What every pump declares: a share of the dose, and a part that does not grow with it."""
TRAVEL = {"x": [0, 300], "y": [0, 200], "z": [0, 120]}
PITCH_MM, WELL_MM, DEPTH_MM, PLATE_MM = 9, 6.86, 10.67, 14.22


@dataclass(frozen=True)
class Bench:
    """What a person standing at the bench would know of it."""

    config: BenchConfig
    reagents: tuple[str, ...]
    wells: tuple[str, ...]
    """The few that coordinators use, so that their steps often meet."""
    reserved: tuple[str, ...]
    wastes: tuple[str, ...]
    hover_mm: float

    @property
    def has_needle(self):
        return NEEDLE in self.config.head.nozzles_mm

    @property
    def pumps(self):
        return [f"pump-{nozzle}" for nozzle in self.config.head.nozzles_mm]


def members(group):
    """The reagents that have this name or class."""
    return {name for name in REAGENTS if group in (name, *CLASSES.get(name, ()))}


def random_bench(seed, with_ph=False):
    """The bench, the station's layout of it, and the world in which it stands."""
    random = Random(f"{seed}/bench")
    nozzles = {name: [n % 3 * 6, n // 3 * 6, 0] for n, name in enumerate(REAGENTS)}
    hover_mm = random.choice([2, 4])
    if random.random() < 0.5:
        # It reaches a well's floor while the others clear the plate, so they dose from higher up.
        nozzles[NEEDLE], hover_mm = [18, 3, -11], 13
    body = {"x": [-random.randint(4, 10), 22], "y": [-random.randint(4, 10), 14], "z": [19, 60]}
    definition, plate, origin = _plate(random)
    solids = _obstacles(random)
    stands = {"cup": (244, 100, 50, 4e4), "waste": (244, 170, 60, random.choice([2e4, 1e5]))}
    if random.random() < 0.7:
        stands["waste-2"] = (244, 30, 40, 5e4)
    told, real = _vessels(stands, random.choice([2e4, 9e4]))
    pumps = {f"pump-{nozzle}": _pump(nozzle, random) for nozzle in nozzles}
    gantry = {
        "travel_mm": TRAVEL,
        "home_mm": [300, 200, 120],
        "body_mm": body,
        "hover_mm": hover_mm,
        "nozzles": {name: {"offset_mm": offset} for name, offset in nozzles.items()},
    }
    reader = {"vessels": "plate/*", "blank": "water", "dyes": list(DYES)}
    devices = {
        "gantry": _device("gantry", gantry),
        "balance": _device("balance", {"vessel": "cup"}),
        "reader": _device("reader", reader),
        "heater": _device("heater", {"min_celsius": 20, "max_celsius": 95}),
        "air": _device("instrument", {}),
        **pumps,
    }
    last = plate["columns"]
    reserved = [f"{row}{column}" for row in "ABCDEFGH" for column in (last - 1, last)]
    station = StationFile.model_validate(
        {
            "format": 1,
            "name": "random",
            "unguarded": True,
            "reagents": {
                name: {"classes": CLASSES.get(name, []), "solutes": SOLUTES[name]}
                for name in REAGENTS
            },
            "labware": {"plate": {"definition": "", "origin_mm": origin, "reserved": reserved}},
            "vessels": told,
            "obstacles": {name: {"box_mm": box} for name, box in solids.items()},
            "devices": devices,
        }
    )
    head = {"travel_mm": TRAVEL, "body_mm": body, "nozzles_mm": nozzles}
    things = {"head": head, "solids": solids, "plates": {"plate": plate}, "vessels": real}
    if with_ph:
        stocks = {name: {"solutes": solutes} for name, solutes in SOLUTES.items()}
        things["chemistry"] = {"kind": "acid_base", "reagents": stocks}
    config = BenchConfig.model_validate({"format": 1, **things})
    world = World(config, seed)
    for name, pump in pumps.items():
        ports = {"input": Port(vessel=next(iter(pump["inlets"])))}
        ports["output"] = Port(nozzle=pump["nozzle"], tube_ul=pump["prime_ul"] / 2)
        Syringe(world, name, ports)
    free = [f"plate/{well}" for well in definition.wells if well not in reserved]
    bench = Bench(
        config,
        REAGENTS,
        tuple(random.sample(free, 16)),
        tuple(f"plate/{well}" for well in reserved),
        tuple(name for name in stands if name != "cup"),
        hover_mm,
    )
    capabilities = dict.fromkeys(devices, Capabilities())
    capabilities["reader"] = Capabilities(senses=frozenset({"dark", "light"}))
    capabilities["heater"] = Capabilities(controls={"celsius": Control("°C", 0, 100)})
    capabilities["air"] = Capabilities(readings={"fumes": "ppm"})
    return bench, Layout(station, {"plate": definition}, capabilities), world


def _device(kind, keys):
    return {"kind": kind, "driver": "in-process", "link": {"address": "none"}, **keys}


def _pump(nozzle, random):
    keys = {
        "inlets": {"bottle-water" if nozzle == NEEDLE else f"bottle-{nozzle}": "input"},
        "nozzle": nozzle,
        "syringe_ul": random.choice([250, 500]),
        "min_dose_ul": 1,
        "tolerance_percent": 100 * TOLERANCE,
        "tolerance_ul": TOLERANCE_UL,
        "prime_ul": 0 if nozzle == NEEDLE else 200,
        "calibration_ul": [20, 100, 200],
    }
    if nozzle == NEEDLE:
        keys |= {"wash_with": "water", "carry_over_ul": random.choice([0, 0.1])}
    return _device("pump", keys)


def _plate(random):
    columns, capacity_ul = random.randint(5, 12), random.choice([240, 300, 360])
    x, y, z = random.uniform(20, 40), random.uniform(70, 100), random.uniform(2, 20)
    width, length = 20 + PITCH_MM * (columns - 1), 20 + PITCH_MM * 7
    wells = {
        f"{letter}{column + 1}": {
            "x": 10 + PITCH_MM * column,
            "y": length - 10 - PITCH_MM * row,
            "z": PLATE_MM - DEPTH_MM,
            "depth": DEPTH_MM,
            "totalLiquidVolume": capacity_ul,
            "shape": "circular",
            "diameter": WELL_MM,
        }
        for row, letter in enumerate("ABCDEFGH")
        for column in range(columns)
    }
    definition = LabwareDefinition.model_validate(
        {
            "schemaVersion": 2,
            "dimensions": {"xDimension": width, "yDimension": length, "zDimension": PLATE_MM},
            "cornerOffsetFromSlot": {"x": 0, "y": 0, "z": 0},
            "wells": wells,
        }
    )
    place = {
        "box_mm": {"x": [x, x + width], "y": [y, y + length], "z": [z, z + PLATE_MM]},
        "centre_mm": [x + 10, y + length - 10],
        "diameter_mm": WELL_MM,
        "depth_mm": DEPTH_MM,
    }
    plate = {"capacity_ul": capacity_ul, "rows": 8, "columns": columns, "pitch_mm": PITCH_MM}
    return definition, {**plate, "place": place}, [x, y, z]


def _obstacles(random):
    # The deck is listed, for a needle that hangs below the first nozzle could reach it.
    solids = {"table": {"x": [-50, 350], "y": [-50, 250], "z": [-20, 0]}}
    if random.random() < 0.6:
        solids["wall"] = {"x": [195, 196], "y": [20, 180], "z": [0, random.uniform(30, 90)]}
    if random.random() < 0.6:
        x = random.uniform(20, 150)
        solids["rack"] = {"x": [x, x + 20], "y": [5, 35], "z": [0, random.uniform(20, 100)]}
    return solids


def _vessels(stands, fill_ul):
    told, real = {}, {}
    for reagent in REAGENTS:
        name, source = f"bottle-{reagent}", {"role": "source", "holds": reagent}
        told[name] = {**source, "capacity_ul": 1e5, "fill_ul": fill_ul, "dead_ul": 500}
        real[name] = {"capacity_ul": 1e5, "contents_ul": {reagent: fill_ul}}
    for name, (x, y, top, capacity_ul) in stands.items():
        box = {"x": [x - 22, x + 22], "y": [y - 22, y + 22], "z": [0, top]}
        role = "cup" if name == "cup" else "waste"
        told[name] = {"role": role, "capacity_ul": capacity_ul, "box_mm": box, "mouth_mm": 40}
        place = {"box_mm": box, "centre_mm": [x, y], "diameter_mm": 40, "depth_mm": top - 2}
        real[name] = {"capacity_ul": capacity_ul, "place": place}
    return told, real
