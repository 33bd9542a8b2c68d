"""The shape of the head, which changes with the nozzle in use and the tips that are on."""

from functools import lru_cache
from typing import NamedTuple

from protocol.geometry import Box, plus
from protocol.layout import Layout


class Shape(NamedTuple):
    lowered: str | None = None
    """Where each nozzle has a Z axis of its own: the one in use, if not the first."""
    tips_mm: tuple[tuple[str, float], ...] = ()
    """By nozzle, how far a tip may hang below it. One that is not listed has never been seen
    bare, and counts as having its longest."""

    def with_tip(self, nozzle: str, length_mm: float) -> "Shape":
        return _with_tip(self, nozzle, length_mm)

    def tip_mm(self, nozzle: str, layout: Layout) -> float:
        for name, length_mm in self.tips_mm:
            if name == nozzle:
                return length_mm
        on_it = (each for each in layout.channels.values() if each.pipette.nozzle == nozzle)
        return max((each.tip_mm(rack) for each in on_it for rack in each.racks), default=0.0)


UNSEEN = Shape()


@lru_cache(256)
def _with_tip(shape: Shape, nozzle: str, length_mm: float) -> Shape:
    tips_mm = {**dict(shape.tips_mm), nozzle: length_mm}
    return shape._replace(tips_mm=tuple(sorted(tips_mm.items())))


class HeadPart(NamedTuple):
    box: Box
    """From the head's position."""
    stays_up: bool
    """It is at the height of home, whatever that of the head's position."""


def nozzle_part(nozzle: str) -> str:
    return f"nozzle '{nozzle}'"


def tip_part(nozzle: str) -> str:
    return f"the tip on '{nozzle}'"


def lowering(nozzle: str, layout: Layout) -> str | None:
    """What `Shape.lowered` is while this nozzle is in use."""
    has_own_z = layout.gantry and layout.gantry.own_z
    return nozzle if has_own_z and nozzle != next(iter(layout.nozzles)) else None


def parts_of(layout: Layout, shape: Shape) -> dict[str, HeadPart]:
    gantry, parts = layout.gantry, {}
    assert gantry
    for name, nozzle in gantry.nozzles.items():
        end, radius = layout.nozzles[name], nozzle.radius_mm
        stays_up = gantry.own_z and lowering(name, layout) != shape.lowered
        left, front, _ = plus(end, (-radius, -radius - nozzle.span_mm, 0.0))
        right, back, bottom = plus(end, (radius, radius, 0.0))
        if tip_mm := shape.tip_mm(name, layout):
            tip = Box((left, front, bottom - tip_mm), (right, back, bottom))
            parts[tip_part(name)] = HeadPart(tip, stays_up)
        tube = Box((left, front, bottom), (right, back, bottom + nozzle.length_mm))
        parts[nozzle_part(name)] = HeadPart(tube, stays_up)
        if nozzle.body_mm:
            parts[f"the body of '{name}'"] = HeadPart(Box.of(nozzle.body_mm).moved(end), stays_up)
    if gripper := gantry.gripper:
        idle = (*gripper.offset_mm, gripper.carry_mm - gantry.home_mm[2])
        for number, box in enumerate(gripper.parts_mm, start=1):
            parts[f"part {number} of the gripper"] = HeadPart(Box.of(box).moved(idle), True)
    return {**parts, "the head": HeadPart(Box.of(gantry.body_mm), gantry.own_z)}
