"""Whether the head clears what stands on the deck, and whether a nozzle reaches a vessel."""

from functools import lru_cache
from math import hypot

from interlocks.barrier import Barrier
from interlocks.head_shape import Shape, lowering, nozzle_part, tip_part
from protocol.devices import Gantry
from protocol.geometry import Box, Point, plus, spoken_point
from protocol.layout import Layout
from protocol.places import Mouth
from protocol.records import Violation

BOTTOM_CLEARANCE_MM = 1.0
# From higher than this a drop may miss or splash.
_MAX_DROP_MM = 15.0
_PATHS_KEPT = 2048


class Clearance:
    def __init__(self, layout: Layout, gantry: Gantry, shape: Shape) -> None:
        self._layout, self.gantry = layout, gantry
        self.travel = Box.of(gantry.travel_mm)
        self.max_drop_mm = max(_MAX_DROP_MM, 2 * gantry.hover_mm)
        self.solids = {
            name: Barrier(box.grown(gantry.tolerance_mm), layout, shape)
            for name, box in layout.solids.items()
        }
        self._lowest_mm = {
            nozzle: length_mm + gantry.tolerance_mm - end[2]
            for nozzle, end in layout.nozzles.items()
            if lowering(nozzle, layout) == shape.lowered
            and (length_mm := shape.tip_mm(nozzle, layout))
        }
        # The head goes between the same wells again and again.
        self.collision = lru_cache(_PATHS_KEPT)(self._collision)
        self.obstruction = lru_cache(_PATHS_KEPT)(self._obstruction)
        self.is_over = lru_cache(_PATHS_KEPT)(self._is_over)

    def _collision(self, start: Point, end: Point, inside: str | None) -> Violation | None:
        if not (mouth := self._layout.vessels[inside].mouth if inside else None):
            return self.obstruction(start, end) or self._hits_deck(end)
        if found := self.obstruction(start, end, mouth.solid, (self._dipping(mouth, start, end),)):
            narrow = (self._too_narrow(each, inside or "", end) for each in self._layout.nozzles)
            return next(filter(None, narrow), found)
        return self._hits_deck(end)

    def _obstruction(
        self, start: Point, end: Point, entered: str = "", by: tuple[str, ...] = ()
    ) -> Violation | None:
        """The solid `entered` may be touched `by` these parts of the head."""
        for name, solid in self.solids.items():
            if contact := solid.contact(start, end, by if name == entered else ()):
                return Violation(
                    "station:obstacle",
                    "zone",
                    f"On the way from {spoken_point(start)} to {spoken_point(end)}, "
                    f"{contact.part} would hit {name} at {spoken_point(contact.at_mm)}.",
                    f"Pass above z = {solid.extent.high[2]:g} mm, or go around {solid.box} mm.",
                )
        return None

    def _hits_deck(self, end: Point) -> Violation | None:
        """The gantry's travel keeps a bare nozzle off the deck, but not a tip."""
        for nozzle, lowest_mm in self._lowest_mm.items():
            if end[2] < lowest_mm:
                message = f"At {spoken_point(end)}, {tip_part(nozzle)} would hit the deck."
                return Violation(
                    "station:obstacle", "zone", message, f"Stay above z = {lowest_mm:g} mm."
                )
        return None

    def homing_collision(self, start: Point, end: Point) -> Violation | None:
        for name, solid in self.solids.items():
            if contact := solid.homing_contact(start, end):
                return Violation(
                    "station:obstacle",
                    "zone",
                    f"Homing from {spoken_point(start)}, {contact.part} could hit {name}.",
                    "Move the head clear by hand, and home with `moved_by_hand`.",
                )
        return None

    def _is_over(self, nozzle: str, vessel: str, position: Point, *, dipped: bool) -> bool:
        """Whether liquid from the nozzle lands in the vessel; if dipped, whether it can draw."""
        mouth = self._layout.vessels[vessel].mouth
        if mouth is None or not self._fits(nozzle, mouth, position):
            return False
        height = position[2] + self._layout.nozzles[nozzle][2]
        if dipped:
            return height <= min(mouth.bottom_mm + 2 * BOTTOM_CLEARANCE_MM, mouth.centre_mm[2])
        return height <= mouth.centre_mm[2] + self.max_drop_mm

    def why_unfit(self, nozzle: str, vessel: str, position: Point) -> Violation | None:
        """What it is about the vessel, if anything, that keeps the nozzle from serving it."""
        if (mouth := self._layout.vessels[vessel].mouth) is None:
            return None
        sunk_mm = self._layout.solids[mouth.solid].high[2] - mouth.centre_mm[2]
        if (drop_mm := sunk_mm + self.gantry.hover_mm) <= self.max_drop_mm:
            return self._too_narrow(nozzle, vessel, position)
        return Violation(
            "station:plumbing",
            "plumbing",
            f"The rim of {vessel} is {sunk_mm:g} mm below the top of {mouth.solid}, so liquid "
            f"would fall {drop_mm:g} mm to it. More than {self.max_drop_mm:g} mm may splash.",
            "Choose a taller vessel, or put this one in a rack of its own.",
        )

    def _too_narrow(self, nozzle: str, vessel: str, position: Point) -> Violation | None:
        """If the nozzle is at the vessel's mouth, and would not fit it however well centred."""
        mouth, tolerance_mm = self._layout.vessels[vessel].mouth, self.gantry.tolerance_mm
        needed_mm = 2 * (self.gantry.nozzles[nozzle].radius_mm + tolerance_mm)
        if mouth is None or mouth.diameter_mm >= needed_mm:
            return None
        if self._off_centre(nozzle, mouth, position) > tolerance_mm:
            return None
        return Violation(
            "station:plumbing",
            "plumbing",
            f"{vessel} is too narrow: it is {mouth.diameter_mm:g} mm across, and "
            f"{nozzle_part(nozzle)} needs {needed_mm:g} mm, with the gantry's tolerance.",
            "Choose a wider vessel, or have a technician fit a finer nozzle.",
        )

    def out_of_reach_nl(self, nozzle: str, vessel: str, position: Point) -> float:
        """What lies below a dipped tip, if the vessel is as wide at its floor as at its mouth."""
        mouth = self._layout.vessels[vessel].mouth
        assert mouth
        gap_mm = position[2] + self._layout.nozzles[nozzle][2] - mouth.bottom_mm
        return 1000 * gap_mm * mouth.area_mm2

    def _fits(self, nozzle: str, mouth: Mouth, position: Point) -> bool:
        play = mouth.diameter_mm / 2 - self.gantry.nozzles[nozzle].radius_mm
        return self._off_centre(nozzle, mouth, position) + self.gantry.tolerance_mm <= play

    def _off_centre(self, nozzle: str, mouth: Mouth, position: Point) -> float:
        x, y, _ = plus(position, self._layout.nozzles[nozzle])
        return hypot(x - mouth.centre_mm[0], y - mouth.centre_mm[1])

    def _dipping(self, mouth: Mouth, start: Point, end: Point) -> str:
        """The nozzle, if any, that goes straight in or out through the mouth."""
        if start[:2] != end[:2]:
            return ""
        for nozzle, tip in self._layout.nozzles.items():
            lowest = min(start[2], end[2]) + tip[2]
            clear = lowest >= mouth.bottom_mm + BOTTOM_CLEARANCE_MM / 2
            if clear and self._fits(nozzle, mouth, end):
                return nozzle_part(nozzle)
        return ""
