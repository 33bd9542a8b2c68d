"""What a pipette can physically do, whatever the rules say."""

from math import ceil, dist, floor

from interlocks.access import cannot_enter
from interlocks.circumstances import Circumstances
from interlocks.head_shape import lowering, nozzle_part, tip_part
from interlocks.ledger import Ledger
from interlocks.mechanisms.base import out_of_range, unknown_position, unsound
from interlocks.mechanisms.gantry import Head
from interlocks.mechanisms.pipette_reach import ROUNDING_MM, Reach
from interlocks.mechanisms.tips import Tip, Tips
from interlocks.metrology.plunger import delivered_ul, steps_for
from interlocks.plumbing.capacity import runs_dry
from interlocks.scene import scene_of
from protocol.devices import Pipette
from protocol.events import Amount
from protocol.geometry import Point, minus
from protocol.layout import Layout
from protocol.operations import Aspirate, DropTip, Expel, Grant, MixInPlace, PickUpTip
from protocol.records import Shortage, Violation
from protocol.volume import microlitres, nanolitres, spoken

Handling = PickUpTip | Aspirate | Expel | MixInPlace | DropTip

_LEAST_FLOOR_GAP_MM = 0.5
_MOST_TIP_FALL_MM = 30.0


def floor_gap_mm(layout: Layout) -> float:
    """How near a tip may come to a vessel's floor."""
    return max(_LEAST_FLOOR_GAP_MM, layout.gantry.tolerance_mm if layout.gantry else 0)


def nominal_nl(ledger: Ledger, name: str, pipette: Pipette, volume_nl: int) -> int:
    return nanolitres(steps_for(ledger, name, pipette, volume_nl) * pipette.resolution_ul)


def largest_nl(ledger: Ledger, name: str, pipette: Pipette, room_nl: int) -> int:
    """The most that fits, both as it is asked for and as the pipette must be told."""
    steps = floor(microlitres(room_nl) / pipette.resolution_ul) - 1
    return max(0, min(room_nl, nanolitres(delivered_ul(ledger, name, pipette, steps))))


def drawn_amount(draw: Aspirate | MixInPlace, pipette: Pipette) -> Amount:
    """What clings to the tip leaves the vessel too."""
    slack = pipette.error_nl(draw.volume_nl) + nanolitres(pipette.carry_over_ul)
    if isinstance(draw, MixInPlace) or draw.calibrated:
        return Amount(draw.volume_nl, draw.volume_nl, slack)
    error = pipette.max_error_percent / 100
    return Amount(floor(draw.nominal_nl * (1 - error)), ceil(draw.nominal_nl * (1 + error)), slack)


def tip_violation(message: str, remedy: str) -> Violation:
    return Violation("station:tip", "tip", message, remedy)


class PipetteLimits:
    """Judges one operation, on the ledger as it is before it."""

    def __init__(
        self, name: str, reach: Reach, layout: Layout, ledger: Ledger, given: Circumstances
    ) -> None:
        self._name, self._ledger, self._grant = name, ledger, given.grant
        self._station, self._reach, self._scene = layout, reach, reach.scene
        self._layout, self._tips = self._scene.layout, ledger.of(Tips)
        self._channels = self._layout.channels[name]
        self._pipette, self._nozzle = self._channels.pipette, self._channels.pipette.nozzle

    def judge(self, operation: Handling) -> Violation | None:
        homes = isinstance(operation, DropTip) and operation.homes
        if homes and self._grant is not Grant.SERVICE:
            return unsound("A pipette is homed only by a technician.")
        if not homes and self._name not in self._tips.homed:
            return unknown_position(self._name)
        if (head := self._ledger.of(Head).position_mm) is None:
            return unknown_position(self._layout.gantry_name)
        if self._scene.shape.lowered != lowering(self._nozzle, self._layout):
            return unsound(f"{self._name} is not the pipette that is lowered.")
        tip = self._tips.fitted.get(self._name)
        if isinstance(operation, PickUpTip):
            if tip:
                return tip_violation(f"{self._name} has a tip already.", "`drop_tip` first.")
            return self._pick_up(operation, head)
        if isinstance(operation, DropTip) and (tip or homes):
            return self._drop(operation, head)
        if tip is None or isinstance(operation, DropTip):
            return tip_violation(f"{self._name} has no tip.", "`pick_up_tip` first.")
        if isinstance(operation, Expel):
            return self._expel(operation, tip, head)
        vessels = operation.sources if isinstance(operation, Aspirate) else operation.vessels
        return (
            self._cannot_draw_from(vessels[0])
            or self._keeps_clean(tip, vessels)
            or self._draw(operation, tip)
            or self._dip(operation, vessels, head)
        )

    def _pick_up(self, pick: PickUpTip, head: Point) -> Violation | None:
        channels, rack = self._channels, self._channels.racks.get(pick.rack)
        if rack is None or channels.picks[pick.rack].get(pick.wells[0]) != pick.wells:
            return unsound(f"{self._name}'s channels do not meet those tips.")
        if violation := cannot_enter(pick.rack, self._station, self._ledger):
            return violation
        if not self._tips.has(pick.rack, pick.wells):
            message = f"{pick.rack}/{pick.wells[0]} has no tip on record for every channel."
            remedy = "Choose another, or have the rack replaced: `labware.replace`."
            return Shortage("station:tips", "tip", message, remedy)
        if self._grant is Grant.NONE and not rack.reserved.isdisjoint(pick.wells):
            message = f"The tip at {pick.rack}/{pick.wells[0]} is kept for commissioning."
            return tip_violation(message, "Choose another.")
        seat = minus(rack.tops_mm[pick.wells[0]], self._layout.nozzles[self._nozzle])
        as_it_is = (self._nozzle, channels.tip_mm(pick.rack), channels.capacity_nl(pick.rack))
        if (
            dist(seat, pick.seat_mm) + dist(seat[:2], head[:2]) > ROUNDING_MM
            or (pick.nozzle, pick.length_mm, pick.capacity_nl) != as_it_is
            or pick.top_mm != self._scene.clearance.travel.high[2]
        ):
            return unsound(f"{self._name} is not over the tips that it is to pick up.")
        pressed, top = (*head[:2], seat[2] - self._pipette.press_mm), (*head[:2], pick.top_mm)
        shape = self._scene.shape.with_tip(self._nozzle, pick.length_mm)
        with_tip = scene_of(self._station, self._ledger, shape).clearance
        entering = (nozzle_part(self._nozzle), tip_part(self._nozzle))
        seated = (*head[:2], seat[2] - (rack.length_mm - pick.length_mm))
        return (
            self._within_travel(pressed)
            or self._scene.clearance.obstruction(head, pressed, pick.rack, entering)
            or with_tip.obstruction(seated, top, pick.rack, entering)
        )

    def _drop(self, drop: DropTip, head: Point) -> Violation | None:
        if drop.target not in self._channels.bins or drop.nozzle != self._nozzle:
            return unsound("A tip is dropped only into its pipette's bin.")
        # With no tip known to be on, the nozzle is held as high as one would need.
        fall_mm = _MOST_TIP_FALL_MM + drop.homes * max(
            map(self._channels.tip_mm, self._channels.racks)
        )
        return self._is_over((drop.target,) * len(self._channels.tips), head, fall_mm)

    def _expel(self, expel: Expel, tip: Tip, head: Point) -> Violation | None:
        name, held = self._name, self._ledger.contents(self._channels.tips[0]).total
        if expel.calibrated and expel.volume_nl > held.low:
            return out_of_range(
                f"{name}'s tip holds only {spoken(held.low)}.",
                f"Expel at most {spoken(held.low)}.",
                microlitres(expel.volume_nl),
                microlitres(held.low),
            )
        if not expel.calibrated:
            allowed = ("waste", "cup") if self._grant is Grant.SERVICE else ("waste",)
            if any(self._layout.vessels[each].role not in allowed for each in expel.targets):
                return unsound(f"{name} may dose uncalibrated only into the cup or waste.")
        if violation := self._too_small(expel.volume_nl):
            return violation
        if expel.empties:
            is_all = not expel.calibrated or expel.volume_nl == held.low == held.high
            is_sound = is_all and expel.nominal_nl == tip.nominal_nl
        else:
            told_nl = tip.air_nl + nominal_nl(self._ledger, name, self._pipette, expel.volume_nl)
            is_sound = expel.calibrated and expel.nominal_nl == told_nl
            if told_nl >= tip.nominal_nl:
                message = f"That would leave too little in {name}'s tip to measure."
                return tip_violation(message, f"Expel all {spoken(held.low)}, or less than this.")
        if not is_sound:
            return unsound(f"The stroke does not match what {name} drew.")
        return self._is_over(expel.targets, head, self._scene.clearance.max_drop_mm)

    def _cannot_draw_from(self, vessel: str) -> Violation | None:
        mouth, remedy = self._layout.vessels[vessel].mouth, "Choose another vessel"
        if any(vessel in each.bins for each in self._layout.channels.values()):
            message = f"{vessel} takes used tips, so no tip may go down into it."
        elif mouth and not mouth.has_depth:
            message = f"It is not known how deep {vessel} is, so no tip may go down into it."
            remedy += ", or have its depth_mm put in station.toml"
        else:
            return None
        return Violation("station:plumbing", "plumbing", message, f"{remedy}.")

    def _keeps_clean(self, tip: Tip, vessels: tuple[str, ...]) -> Violation | None:
        if tip.may_enter(vessels):
            return None
        return Violation(
            "station:contamination",
            "contamination",
            f"{self._name}'s tip is used, and would carry other liquid into {vessels[0]}.",
            "`drop_tip`, then `pick_up_tip`.",
        )

    def _draw(self, draw: Aspirate | MixInPlace, tip: Tip) -> Violation | None:
        name, mixes = self._name, isinstance(draw, MixInPlace)
        if tip.air_nl or (mixes and tip.nominal_nl):
            held = "an air gap" if tip.air_nl else "liquid"
            return tip_violation(f"{name}'s tip holds {held}.", "`expel` first.")
        if violation := self._too_small(draw.volume_nl):
            return violation
        air_nl = draw.air_nl if isinstance(draw, Aspirate) else 0
        held_nl = self._ledger.contents(self._channels.tips[0]).total.high
        filled_nl = max(held_nl + draw.volume_nl, tip.nominal_nl + draw.nominal_nl) + air_nl
        if filled_nl > tip.capacity_nl:
            room_nl = tip.capacity_nl - air_nl - ceil(max(held_nl, tip.nominal_nl))
            most_nl = largest_nl(self._ledger, name, self._pipette, max(0, room_nl))
            return out_of_range(
                f"{name} would draw {spoken(filled_nl)} in all, with any air and its calibration, "
                f"and with this tip it holds {spoken(tip.capacity_nl)}.",
                f"Draw at most {spoken(most_nl)} of liquid.",
                microlitres(filled_nl),
                microlitres(tip.capacity_nl),
            )
        if isinstance(draw, Aspirate) and not draw.calibrated:
            is_sound = self._grant is Grant.SERVICE
        else:
            is_sound = draw.nominal_nl == nominal_nl(
                self._ledger, name, self._pipette, draw.volume_nl
            )
        return None if is_sound else unsound(f"The stroke does not match {name}'s calibration.")

    def _dip(
        self, draw: Aspirate | MixInPlace, vessels: tuple[str, ...], head: Point
    ) -> Violation | None:
        clearance, places = self._scene.clearance, self._layout.vessels
        if violation := self._is_over(vessels, head, clearance.max_drop_mm):
            return violation
        lowest, drawn = (*head[:2], draw.dip_mm), drawn_amount(draw, self._pipette)
        x, y, tip_z = self._reach.tip_at(lowest)
        nozzle_z = draw.dip_mm + self._layout.nozzles[self._nozzle][2]
        for vessel in dict.fromkeys(vessels):
            mouth, held, count = (
                places[vessel].mouth,
                self._ledger.contents(vessel),
                vessels.count(vessel),
            )
            assert mouth
            if (gap_mm := tip_z - mouth.bottom_mm) < floor_gap_mm(self._layout) - ROUNDING_MM:
                return unsound(f"{self._name}'s tip would strike the floor of {vessel}.")
            # A tip that came out of the liquid would draw air, and the ledger would be wrong.
            below_nl = 1000 * gap_mm * mouth.widest_mm2
            spare_nl = held.total.low - held.error_nl(held.total) - count * drawn.slack - below_nl
            if violation := runs_dry(vessel, count * drawn.high, spare_nl):
                return violation
            surface_mm = mouth.bottom_mm + held.total.high / 1000 / mouth.area_mm2
            if min(surface_mm, mouth.centre_mm[2]) > nozzle_z:
                message = f"{self._name}'s nozzle could go under the liquid in {vessel}."
                remedy = "Use a longer tip, or one channel where the wells' levels differ."
                return Violation("station:contamination", "contamination", message, remedy)
        assert mouth
        entering = [tip_part(self._nozzle)]
        needs_mm = clearance.gantry.nozzles[self._nozzle].radius_mm + clearance.gantry.tolerance_mm
        if self._reach.all_admit(vessels, x, y, needs_mm):
            entering.append(nozzle_part(self._nozzle))
        return self._within_travel(lowest) or clearance.obstruction(
            head, lowest, mouth.solid, tuple(entering)
        )

    def _is_over(
        self, vessels: tuple[str, ...], head: Point, most_above_mm: float
    ) -> Violation | None:
        # The channels' vessels are all in one labware, or they would not all be under them.
        if vessels and (violation := cannot_enter(vessels[0], self._station, self._ledger)):
            return violation
        return self._reach.is_over(vessels, head, most_above_mm)

    def _within_travel(self, head: Point) -> Violation | None:
        if self._scene.clearance.travel.contains(head):
            return None
        message = f"{self._name} cannot go as low as z = {head[2]:g} mm."
        return Violation("station:travel", "zone", message, "Choose labware that stands higher.")

    def _too_small(self, volume_nl: int) -> Violation | None:
        if volume_nl >= nanolitres(least_ul := self._pipette.min_dose_ul):
            return None
        return out_of_range(
            f"{spoken(volume_nl)} is below {self._name}'s least dose, {least_ul:g} µL.",
            f"Ask for 0, or for at least {least_ul:g} µL.",
            microlitres(volume_nl),
            least_ul,
        )
