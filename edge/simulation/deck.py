"""The bench's solids, sites, labware and vessels."""

from fnmatch import fnmatchcase
from string import ascii_uppercase

from edge.simulation.parts import Table, rounded
from protocol.geometry import Box, minus, plus
from protocol.labware import Well
from protocol.layout import Layout

_FLOOR_SHARE = 0.05  # of a vessel's height, where no depth is given
_LEAST_MM = 0.001
_SAME_MM = 0.01


def spans(box: Box) -> Table:
    return {axis: rounded(*ends) for axis, *ends in zip("xyz", *box, strict=True)}


def deck_of(layout: Layout) -> Table:
    station = layout.station
    shut = [name for name, each in station.vessels.items() if each.box_mm and not each.mouth_mm]
    return {
        "solids": {name: spans(layout.solids[name]) for name in (*station.obstacles, *shut)},
        "sites": {name: _site(name, layout) for name in station.sites},
        "plates": {
            name: _plate(name, layout) for name in station.labware if name not in layout.racks
        },
        "racks": {name: _rack(name, layout) for name in layout.racks},
        "vessels": {name: _vessel(name, layout) for name in station.vessels},
    }


def _site(name: str, layout: Layout) -> Table:
    heaters = (heater for heater, source in layout.heating.sources.items() if name in source.sites)
    return {
        "origin_mm": layout.station.sites[name].origin_mm,
        "shaken_by": dict(layout.shaken).get(name),
        "heated_by": next(heaters, None),
    }


def _use(name: str, layout: Layout) -> Table:
    return {
        "waste": layout.vessels[name].role in ("waste", "cup"),
        "takes_tips": any(name in each.bins for each in layout.channels.values()),
    }


def _vessel(name: str, layout: Layout) -> Table:
    spec, mouth = layout.station.vessels[name], layout.vessels[name].mouth
    table = {
        "capacity_ul": spec.capacity_ul,
        "contents_ul": {spec.holds: spec.fill_ul} if spec.fill_ul else None,
        "contents_mg": {spec.holds: spec.fill_mg} if spec.fill_mg else None,
        **{key: True for key, is_so in _use(name, layout).items() if is_so},
    }
    if mouth is None:
        return table
    low, high = box = layout.solids[name]
    place = {
        "box_mm": spans(box),
        "centre_mm": rounded(*mouth.centre_mm[:2]),
        **_shape(mouth.diameter_mm, mouth.rectangle_mm),
        "depth_mm": spec.depth_mm or max((1 - _FLOOR_SHARE) * (high[2] - low[2]), _LEAST_MM),
    }
    return table | {"place": place, "lid_mm": spec.lid_mm}


def _shape(diameter_mm: float, rectangle_mm: tuple[float, float] | None) -> Table:
    return {"size_mm": rectangle_mm} if rectangle_mm else {"diameter_mm": diameter_mm}


def _plate(name: str, layout: Layout) -> Table:
    wells, uses = layout.definitions[name].present_wells, layout.station.labware[name].wells
    return _grid(name, layout) | {
        "capacity_ul": max([1, *(well.total_liquid_volume for well in wells.values())]),
        "contents_ul": {key: {use.holds: use.fill_ul} for key, use in uses.items() if use.fill_ul},
    }


def _rack(name: str, layout: Layout) -> Table:
    rack, table = layout.racks[name], _grid(name, layout)
    overlaps = (
        pipette.tip_overlap_mm
        for pipette in layout.pipettes.values()
        if pipette.tip_overlap_mm and any(fnmatchcase(name, like) for like in pipette.racks)
    )
    table["place"]["depth_mm"] = rack.length_mm or table["place"]["depth_mm"]
    return table | {
        "tip_ul": rack.capacity_nl / 1000 or 1,
        "overlap_mm": next(overlaps, rack.overlap_mm or _LEAST_MM),
    }


def _grid(name: str, layout: Layout) -> Table:
    """As rows and columns where those say it all, and otherwise well by well."""
    definition, origin = layout.definitions[name], layout.declared_origin(name)
    box, corner = layout.solids[name], plus(origin, definition.corner_offset_from_slot.point)

    def opening(well: Well) -> Table:
        return {
            "centre_mm": rounded(corner[0] + well.x, corner[1] + well.y),
            **_shape(well.mouth_mm, well.rectangle_mm),
            "depth_mm": well.depth or _LEAST_MM,
        }

    wells = definition.present_wells
    first = next((opening(wells[key]) for key in ("A1", *wells) if key in wells), None)
    place = {
        "box_mm": spans(box),
        **(first or {"centre_mm": box.low[:2], "diameter_mm": _LEAST_MM, "depth_mm": _LEAST_MM}),
        "from_site_mm": rounded(*minus(box.low, origin)),
    }
    spec = layout.station.labware[name]
    table = {"place": place, "site": spec.site, "lid_mm": spec.lid_mm}
    has_waste = any(use.role for use in spec.wells.values())
    if not has_waste and (grid := _regular(wells, definition.box.high[2])):
        return table | grid
    listed = {
        key: {
            **opening(well),
            "rim_mm": round(corner[2] + well.z + well.depth, 6),
            "capacity_ul": well.total_liquid_volume,
            **(_use(f"{name}/{key}", layout) if key in spec.wells else {}),
        }
        for key, well in wells.items()
    }
    return table | {"rows": 1, "columns": 1, "pitch_mm": 9, "wells": listed}


def _regular(wells: dict[str, Well], top_mm: float) -> Table | None:
    rows = sum(f"{row}1" in wells for row in ascii_uppercase)
    columns = sum(f"A{column + 1}" in wells for column in range(48))
    if not rows or rows * columns != len(wells) or (first := wells.get("A1")) is None:
        return None
    second = wells.get("A2") or wells.get("B1")
    pitch_mm = round(abs(second.x - first.x) + abs(second.y - first.y), 6) if second else 9

    def fits(row: int, column: int) -> bool:
        well = wells.get(f"{ascii_uppercase[row]}{column + 1}")
        return (
            well is not None
            and well.model_copy(update={"x": first.x, "y": first.y}) == first
            and abs(well.x - first.x - column * pitch_mm) < _SAME_MM
            and abs(first.y - well.y - row * pitch_mm) < _SAME_MM
        )

    is_plain = first.total_liquid_volume and abs(first.z + first.depth - top_mm) < _SAME_MM
    if pitch_mm and is_plain and all(fits(r, c) for r in range(rows) for c in range(columns)):
        return {"rows": rows, "columns": columns, "pitch_mm": pitch_mm}
    return None
