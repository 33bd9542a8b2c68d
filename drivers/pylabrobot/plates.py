"""A plate as a reader needs it, taken from the station's own labware so that the two agree."""

import re
from string import ascii_uppercase
from typing import Any

from protocol.labware import LabwareDefinition, Schema3Definition
from protocol.model import Model

ROWS = [*ascii_uppercase, *(f"A{letter}" for letter in "ABCDEF")]
_WITHIN_MM = 0.1


class Grid(Model):
    rows: int
    columns: int
    size_mm: list[float]
    first_mm: list[float]
    """The middle of the bottom of the front left well."""
    pitch_mm: list[float]
    well_mm: list[float]
    is_round: bool


def grid_of(labware: dict[str, Any]) -> Grid | None:
    """From the contents of a valid labware file. None unless its wells are a full, even grid."""
    if labware["schemaVersion"] == 3:
        labware = Schema3Definition.model_validate(labware).as_schema_2()
    definition = LabwareDefinition.model_validate(labware)
    wells = definition.vessel_wells
    rows = sum(f"{row}1" in wells for row in ROWS)
    columns = sum(bool(re.fullmatch(r"A\d+", name)) for name in wells)
    places = {f"{ROWS[r]}{c + 1}": (r, c) for r in range(rows) for c in range(columns)}
    if not wells or places.keys() != wells.keys():
        return None
    back_left, front_right = wells["A1"], wells[f"{ROWS[rows - 1]}{columns}"]
    across = (front_right.x - back_left.x) / max(columns - 1, 1)
    down = (back_left.y - front_right.y) / max(rows - 1, 1)
    for name, (row, column) in places.items():
        x, y = back_left.x + column * across, back_left.y - row * down
        if max(abs(wells[name].x - x), abs(wells[name].y - y)) > _WITHIN_MM:
            return None
    size = definition.dimensions
    return Grid(
        rows=rows,
        columns=columns,
        size_mm=[size.x_dimension, size.y_dimension, size.z_dimension],
        first_mm=[back_left.x, front_right.y, back_left.z],
        pitch_mm=[across, down],
        well_mm=[*(back_left.rectangle_mm or [back_left.mouth_mm] * 2), back_left.depth],
        is_round=back_left.rectangle_mm is None,
    )
