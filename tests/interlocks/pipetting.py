"""A pipetting robot's operations, written out by hand, and benches that are ready for each."""

from dataclasses import replace
from functools import cache

from protocol.devices import Capabilities, Control
from protocol.layout import Layout
from protocol.operations import Aspirate, DropTip, Expel, MixInPlace, PickUpTip
from protocol.station import StationFile
from tests.interlocks.bench import Bench, box
from tests.pipettes import robot

WATER, WELL = "reservoir/A2", "plate/A1"
COLUMN = tuple(f"plate/{row}1" for row in "ABCDEFGH")
# A tip hangs 50 mm. The trough's floor is at 4 and its rim at 30; the well's at 3 and 14.
OVER_TIPS, OVER_WATER = (14, 254, 100), (158, 43, 82)
OVER_WELL, OVER_BIN = (14, 74, 66), (345, 325, 140)

PICK = PickUpTip("single", "right", "tips-1", ("A1",), (14, 254, 65), 240, 50, 300_000)
PICK_EIGHT = PickUpTip(
    "multi", "left", "tips-1", tuple(w[-2:] for w in COLUMN), (48, 222.5, 63), 240, 50, 300_000
)
DRAW = Aspirate("single", (WATER,), 55, 100_000, 100_000)
MIX = MixInPlace("single", (WATER,), 55, 100_000, 100_000, 3)
EXPEL = Expel("single", (WELL,), 100_000, 100_000, empties=True)
DROP = DropTip("single", "right", "bin")


@cache
def layout_of(lowest_mm=0, tolerance_mm=0.5, obstacle=None, bin_depth_mm=None, **pipette):
    base = robot.layout_of()
    table = base.station.model_dump(exclude_unset=True)
    gantry, vessels = table["devices"]["robot"], table["vessels"]
    gantry["travel_mm"]["z"], gantry["tolerance_mm"] = (lowest_mm, 240), tolerance_mm
    gantry["nozzles"]["left"]["offset_mm"] = (-34, 31.5, 2)
    vessels["bin"]["depth_mm"] = bin_depth_mm
    vessels["flask"] = {"capacity_ul": 500}
    beaker = {"box_mm": box((300, 340), (120, 160), (0, 40)), "mouth_mm": 30}
    vessels["beaker"] = {"capacity_ul": 500, **beaker}
    table["obstacles"] = {"post": {"box_mm": box(*obstacle)}} if obstacle else {}
    for name in ("single", "multi"):
        table["devices"][name] |= pipette
    paced = Capabilities(speed=Control("µL/s", 2, 500))
    capabilities = {**base.capabilities, "single": paced}
    return Layout(StationFile.model_validate(table), base.definitions, capabilities)


def bare(layout=None):
    return Bench(layout=layout or layout_of()).ready().at(*OVER_TIPS)


def tipped(layout=None):
    return bare(layout).do(PICK).at(*OVER_WATER)


def filled(**keys):
    return tipped().do(replace(DRAW, **keys)).at(*OVER_WELL)


def lower(bench, nozzle):
    bench.ledger.deck.shape = bench.ledger.deck.shape._replace(lowered=nozzle)
    return bench


def with_eight():
    return lower(bare(), "left").do(PICK_EIGHT).at(192, 43, 80)
