"""A deck with sites and a gripper, and a person who moves labware on it."""

from functools import cache

from protocol.operations import CarryByHand
from tests.interlocks.bench import Bench, box
from tests.labware import deck

PARK = (420, 360, 240)


@cache
def layout_of(obstacle=None, park_mm=None, has_gripper=True, shaker_mm=(140, 90, 20)):
    """The plate is 128 by 86 by 14 mm, and its lid adds 10."""
    table = deck.station_table(has_gripper)
    table["devices"]["robot"]["park_mm"] = park_mm
    table["sites"]["shaker"] = {**table["sites"]["shaker"], "origin_mm": shaker_mm}
    table["sites"]["oven"] = {"device": "door"}
    if obstacle:
        table["obstacles"]["post"] = {"box_mm": box(*obstacle)}
    return deck.layout_from(table)


def parked(**changes):
    layout = layout_of(**changes)
    return Bench(layout=layout).ready().at(*layout.gantry.park_mm or PARK)


def by_hand(to, source="1", labware="plate"):
    origins = (layout_of().origin_on(labware, site) for site in (source, to))
    return CarryByHand("", labware, source, to, *origins)
