"""Labware goes from one site to another, in the gripper or in a person's hands."""

from math import dist, inf

from interlocks.access import astray, in_the_gripper, labware_violation, shaking, site_of
from interlocks.arrangement import box_at
from interlocks.circumstances import Circumstances
from interlocks.footprint import Doing, Footprint, Placing, Sweep
from interlocks.gripping import LOAD, envelope, grip_of
from interlocks.ledger import Ledger
from interlocks.ledger.deck import Spot, Whereabouts
from interlocks.mechanisms.base import Mechanism, unknown_position, unsound
from interlocks.mechanisms.gantry import Head
from interlocks.mechanisms.head_room import in_the_way_of_hands
from interlocks.scene import scene_of
from protocol.geometry import Box
from protocol.operations import Carry, CarryByHand
from protocol.records import Violation
from protocol.sites import misfit

Carrying = Carry | CarryByHand

# A rough figure for going down, gripping and coming up twice, as station.toml gives no speed.
_HANDLING_S = 10.0
_SEATING_MM = 0.5


class CarryingMechanism(Mechanism[Carrying]):
    operations = (Carry, CarryByHand)

    def footprint(self, operation: Carrying, ledger: Ledger, given: Circumstances) -> Footprint:
        placing = Placing(operation.labware, operation.target)
        if isinstance(operation, CarryByHand):
            return Footprint(operation.device, Doing.BY_HAND, placing=placing)
        sweep = self._sweep(operation, ledger)
        return Footprint(operation.device, Doing.ACTUATING, sweep, placing=placing)

    def limits(self, operation: Carrying, ledger: Ledger, given: Circumstances) -> Violation | None:
        layout, name = self.layout, operation.labware
        ends = (operation.source, operation.target)
        if name not in layout.homes or operation.target not in layout.station.sites:
            return unsound(f"{name} cannot be moved to {operation.target}.")
        if violation := astray(name, layout, ledger) or in_the_gripper(layout, ledger):
            return violation
        origins = tuple(layout.origin_on(name, site) for site in ends)
        if (site_of(name, layout, ledger), *origins) != (
            operation.source,
            operation.source_mm,
            operation.target_mm,
        ):
            return unsound(f"{name} is not where it is to be taken from.")
        if violation := self._has_room(name, operation.target, ledger):
            return violation
        for site in filter(None, ends):
            if violation := shaking(site, layout, ledger):
                return violation
            if layout.station.sites[site].latch and ledger.deck.latched.get(site) is not False:
                return unsound(f"The latch of site {site} is opened before a move.")
        if isinstance(operation, Carry):
            return self._can_grip(operation, ledger)
        is_covered = ledger.may_be_covered(name)
        boxes = [box_at(layout, name, site, covered=is_covered) for site in ends if site]
        return in_the_way_of_hands(name, list(filter(None, boxes)), layout, ledger)

    def duration_s(self, operation: Carrying, ledger: Ledger) -> float:
        if isinstance(operation, CarryByHand) or self.layout.gantry is None:
            return 0.0
        across_mm = dist(operation.pick_mm, operation.place_mm)
        return _HANDLING_S + across_mm / self.layout.gantry.speed_mm_s

    def longest_s(self, operation: Carrying, ledger: Ledger) -> float:
        return inf if isinstance(operation, CarryByHand) else self.duration_s(operation, ledger)

    @staticmethod
    def handles(operation: Carrying) -> str | None:
        return operation.labware

    @staticmethod
    def carry_out(operation: Carrying, ledger: Ledger, now_s: float, action: str) -> None:
        ledger.temperatures.lift(operation.labware, ledger.deck, now_s)
        arrived = Whereabouts((Spot(operation.target, operation.target_mm),))
        ledger.deck.moved[operation.labware], ledger.deck.moved_s = arrived, now_s
        if isinstance(operation, Carry):
            head = ledger.of(Head)
            head.position_mm, head.rest_mm, head.inside = operation.end_mm, None, None

    @staticmethod
    def leave_in_doubt(operation: Carrying, ledger: Ledger, now_s: float, action: str) -> None:
        source = Spot(operation.source, operation.source_mm)
        target, is_gripped = Spot(operation.target, operation.target_mm), bool(operation.device)
        ledger.deck.moved[operation.labware] = Whereabouts((source, target), action, is_gripped)
        if is_gripped:
            head = ledger.of(Head)
            head.position_mm = head.rest_mm = None

    def _has_room(self, name: str, site: str, ledger: Ledger) -> Violation | None:
        scene, is_covered = scene_of(self.layout, ledger), ledger.may_be_covered(name)
        for other in scene.on(site):
            return astray(other, self.layout, ledger) or labware_violation(
                f"{other} stands on site {site}.", "Move that first, or choose a free site."
            )
        if problem := misfit(self.layout, name, site, covered=is_covered):
            return labware_violation(f"{problem}.", "Choose another site.")
        if box := box_at(self.layout, name, site, covered=is_covered):
            for other, solid in scene.layout.solids.items():
                if other != name and self._off_its_seat(box, site).overlaps(solid):
                    message = f"On site {site}, {name} would run into {other}."
                    return labware_violation(message, "Choose another site.")
        return None

    def _off_its_seat(self, box: Box, site: str) -> Box:
        """Without its very bottom, which rests on whatever the site is part of."""
        origin = self.layout.station.sites[site].origin_mm
        assert origin
        return Box((*box.low[:2], max(box.low[2], origin[2]) + _SEATING_MM), box.high)

    def _sweep(self, carry: Carry, ledger: Ledger) -> Sweep | None:
        start, name = ledger.of(Head).position_mm, carry.labware
        if start is None or name not in self.layout.homes:
            return None
        if grip_of(self.layout, name, carry.source) is None:
            return None
        ends, is_covered = (carry.pick_mm, carry.place_mm), ledger.may_be_covered(name)
        swept = envelope(self.layout, name, carry.source, ends, covered=is_covered)
        return Sweep(start, carry.end_mm, ledger.deck.shape, envelope=swept)

    def _can_grip(self, carry: Carry, ledger: Ledger) -> Violation | None:
        layout, name, position = self.layout, carry.labware, ledger.of(Head).position_mm
        if position is None:
            return unknown_position(layout.gantry_name)
        grips = [grip_of(layout, name, site) for site in (carry.source, carry.target)]
        gripper = layout.gantry and layout.gantry.gripper
        if (
            grips != [(carry.pick_mm, position), (carry.place_mm, carry.end_mm)]
            or (carry.device, carry.carry_mm) != (layout.gantry_name, gripper and gripper.carry_mm)
            or (sweep := self._sweep(carry, ledger)) is None
        ):
            return unsound(f"The gripper is not placed to carry {name}.")
        scene, ends = scene_of(layout, ledger), (carry.source, carry.target)
        swept = [(part, box) for part, box in sweep.envelope if part != LOAD]
        *columns, across = (box for part, box in sweep.envelope if part == LOAD)
        swept += [(LOAD, box) for box in (*map(self._off_its_seat, columns, ends), across)]
        for other, solid in scene.layout.solids.items():
            touching = [part for part, box in swept if other != name and box.overlaps(solid)]
            if contact := scene.clearance.solids[other].homing_contact(position, carry.end_mm):
                touching.append(contact.part)
            if touching:
                message = f"From {carry.source} to {carry.target}, {touching[0]} could hit {other}."
                remedy = "Clear the way, choose another site, or move it with `by_hand`."
                return Violation("station:obstacle", "zone", message, remedy)
        return None


MECHANISM = CarryingMechanism
