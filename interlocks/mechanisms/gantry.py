"""The gantry, which carries the head in straight lines."""

from dataclasses import dataclass
from math import dist, hypot

from interlocks.access import cannot_enter, in_the_gripper
from interlocks.circumstances import Circumstances
from interlocks.footprint import Doing, Footprint, Sweep
from interlocks.head_shape import lowering
from interlocks.ledger import Ledger
from interlocks.ledger.part import Part
from interlocks.ledger.renaming import Renaming
from interlocks.liquids.contents import NOTHING
from interlocks.mechanisms.base import Mechanism, unknown_position, unsound
from interlocks.plumbing.carry_over import film_of
from interlocks.plumbing.tubes import tube_at
from interlocks.scene import scene_of
from protocol import events
from protocol.devices import Pump
from protocol.events import Event, Flow
from protocol.geometry import Point, minus, plus, spoken_point
from protocol.layout import syringe_of
from protocol.operations import Grant, Home, Travel
from protocol.records import Violation
from protocol.volume import nanolitres

_ACTUATING, _LIFT = Doing.ACTUATING, Grant.LIFT  # an enum's members are slow to look up


@dataclass
class Head(Part):
    position_mm: Point | None = None
    """None until the gantry is homed, and again after a stop."""
    rest_mm: Point | None = None
    """Where a stop found the head at rest. Good for finding a way home, and for nothing else."""
    inside: str | None = None
    """The vessel that a nozzle was last sent into or out of."""

    @property
    def last_known_mm(self) -> Point | None:
        return self.position_mm or self.rest_mm

    def fold(self, event: Event, ledger: Ledger, now_s: float) -> None:
        match event:
            case events.Started() | events.Stopped():
                self.position_mm, self.rest_mm = None, self.last_known_mm
            case events.Ended() if ledger.stop:
                self.position_mm, self.rest_mm = None, self.last_known_mm
            case (
                events.DeviceLost(carries_head=True)
                | events.HeadLost()
                | events.Restored()
                | events.JournalLost()
            ):
                self.position_mm = self.rest_mm = None

    def rename(self, new: Renaming) -> None:
        self.inside = self.inside and new.vessel(self.inside)


class GantryMechanism(Mechanism[Travel | Home]):
    operations = (Travel, Home)
    part = Head

    def footprint(
        self, operation: Travel | Home, ledger: Ledger, given: Circumstances
    ) -> Footprint:
        start, end, sweep = ledger.of(Head).last_known_mm, operation.end_mm, None
        shape = ledger.deck.shape
        if start and isinstance(operation, Travel):
            lifts = given.grant is _LIFT and end[2] > start[2] and start[:2] == end[:2]
            if operation.nozzle != shape.lowered:
                shape = shape._replace(lowered=operation.nozzle)
            sweep = Sweep(start, end, shape, may_leave_a_zone=lifts)
        elif start and isinstance(operation, Home) and not operation.moved_by_hand:
            sweep = Sweep(start, end, shape, is_homing=True, may_leave_a_zone=True)
        return Footprint(operation.device, _ACTUATING, sweep)

    def limits(
        self, operation: Travel | Home, ledger: Ledger, given: Circumstances
    ) -> Violation | None:
        if self.layout.gantry is None or operation.device != self.layout.gantry_name:
            return unsound(f"{operation.device} does not carry the head.")
        if ledger.deck.moved and (violation := in_the_gripper(self.layout, ledger)):
            return violation
        clearance, head, end = (
            scene_of(self.layout, ledger).clearance,
            ledger.of(Head),
            operation.end_mm,
        )
        start = head.position_mm or (head.rest_mm if given.grant is Grant.SERVICE else None)
        if isinstance(operation, Home):
            if given.grant is not Grant.SERVICE or end != clearance.gantry.home_mm:
                message = "Only the station's own procedure may home."
                return Violation("station:permit", "permit", message, "Ask a technician.")
            if start is None or operation.moved_by_hand:
                return None
            return clearance.homing_collision(start, end)
        is_in_range = 0 < operation.speed_mm_s <= clearance.gantry.speed_mm_s
        if not (clearance.travel.contains(end) and is_in_range):
            message = f"{spoken_point(end)} is beyond the gantry's travel or speed."
            return Violation(
                "station:travel", "zone", message, f"Stay within {clearance.travel} mm."
            )
        if start is None:
            return unknown_position(operation.device)
        goes_into = operation.inside if end[2] < start[2] else None
        if goes_into and (violation := cannot_enter(goes_into, self.layout, ledger)):
            return violation
        if (nozzle := operation.nozzle) != ledger.deck.shape.lowered:
            is_known = (
                nozzle is None or nozzle == lowering(nozzle, self.layout) in self.layout.nozzles
            )
            if not is_known or start[2] != clearance.gantry.home_mm[2]:
                return unsound("A nozzle is raised before another is lowered.")
            shape = ledger.deck.shape._replace(lowered=nozzle)
            clearance = scene_of(self.layout, ledger, shape).clearance
        return clearance.collision(start, end, operation.inside)

    def flows(self, operation: Travel | Home, ledger: Ledger) -> tuple[Flow, ...]:
        """A nozzle that goes into a vessel is wetted, whether or not its pump then draws."""
        layout, vessel = self.layout, operation.inside if isinstance(operation, Travel) else None
        if (
            vessel is None
            or (mouth := scene_of(layout, ledger).layout.vessels[vessel].mouth) is None
        ):
            return ()
        flows = []
        for name, pump in layout.pumps.items():
            if pump.nozzle:
                tip = plus(operation.end_mm, layout.nozzles[pump.nozzle])
                x, y, z = minus(tip, mouth.centre_mm)
                if z < 0 and hypot(x, y) < mouth.diameter_mm / 2:
                    flows.append(self._dip(name, pump, vessel, ledger))
        return tuple(flows)

    def _dip(self, name: str, pump: Pump, vessel: str, ledger: Ledger) -> Flow:
        syringe, carry_over_nl = syringe_of(name), nanolitres(pump.carry_over_ul)
        film = film_of(syringe, ledger.contents(vessel), carry_over_nl, ledger.vessels)
        return Flow(
            syringe,
            NOTHING,
            vessel,
            dips=True,
            carry_over_nl=carry_over_nl,
            tube=tube_at(name, pump.nozzle_port, self.layout, inward=True),
            film_nl=film if carry_over_nl else None,
        )

    def duration_s(self, operation: Travel | Home, ledger: Ledger) -> float:
        start = ledger.of(Head).position_mm
        if start is None or isinstance(operation, Home) or not operation.speed_mm_s:
            return 0.0
        return dist(start, operation.end_mm) / operation.speed_mm_s

    def unhomed(self, ledger: Ledger) -> list[str]:
        is_lost = self.layout.gantry and ledger.of(Head).position_mm is None
        return [self.layout.gantry_name] if is_lost else []

    def make_ready(self, ledger: Ledger) -> None:
        ledger.of(Head).position_mm = self.layout.gantry.home_mm if self.layout.gantry else None

    @staticmethod
    def carry_out(operation: Travel | Home, ledger: Ledger, now_s: float, action: str) -> None:
        head = ledger.of(Head)
        head.inside, lowered = (
            (operation.inside, operation.nozzle) if isinstance(operation, Travel) else (None, None)
        )
        if lowered != ledger.deck.shape.lowered:
            ledger.deck.shape = ledger.deck.shape._replace(lowered=lowered)
        if head.rest_mm and isinstance(operation, Travel):
            head.rest_mm = operation.end_mm
        else:
            head.position_mm, head.rest_mm = operation.end_mm, None

    @staticmethod
    def leave_in_doubt(operation: Travel | Home, ledger: Ledger, now_s: float, action: str) -> None:
        head = ledger.of(Head)
        head.position_mm = head.rest_mm = None


MECHANISM = GantryMechanism
