"""Steps that only move the head."""

from typing import TypeVar

from edge.planning.steps.base import Company, StepKind
from edge.planning.unplannable import Operations
from interlocks.circumstances import Circumstances
from interlocks.ledger import Ledger
from interlocks.mechanisms.gantry import Head
from protocol.devices import Gantry
from protocol.geometry import Point, plus
from protocol.layout import Layout
from protocol.model import InputError
from protocol.names import require
from protocol.operations import (
    Grant,
    Travel,
)
from protocol.steps import Hover, Jog, Lift, Move

MotionT = TypeVar("MotionT", Move, Jog, Lift, Hover)


class _Motion(StepKind[MotionT]):
    @staticmethod
    def is_possible(layout: Layout) -> bool:
        return layout.gantry is not None

    @staticmethod
    def check_names(step: MotionT, layout: Layout) -> None:
        if layout.gantry is None:
            raise InputError("this station has no gantry", "do")

    @property
    def gantry(self) -> Gantry:
        assert self.layout.gantry
        return self.layout.gantry

    def here(self, ledger: Ledger) -> Point:
        """With no known position the interlock refuses, whatever is planned."""
        return ledger.of(Head).position_mm or self.gantry.home_mm


class MoveKind(_Motion[Move]):
    model = Move
    company = Company.ON_OTHER_DEVICES

    def plan(
        self, step: Move, vessel: str | None, ledger: Ledger, given: Circumstances
    ) -> Operations:
        end = (step.x_mm, step.y_mm, step.z_mm)
        if ledger.deck.shape.lowered:
            yield from self.head.rise(ledger)
        yield Travel(self.layout.gantry_name, end, self.gantry.speed_mm_s)


class JogKind(_Motion[Jog]):
    model = Jog
    for_technicians = steers = True

    def plan(
        self, step: Jog, vessel: str | None, ledger: Ledger, given: Circumstances
    ) -> Operations:
        end = plus(self.here(ledger), (step.dx_mm, step.dy_mm, step.dz_mm))
        speed_mm_s = min(self.gantry.jog_mm_s, self.gantry.speed_mm_s)
        yield self.head.straight(end, ledger, speed_mm_s=speed_mm_s)


class LiftKind(_Motion[Lift]):
    model = Lift
    for_technicians = steers = True

    def grant(self, step: Lift) -> Grant:
        return Grant.LIFT

    def plan(
        self, step: Lift, vessel: str | None, ledger: Ledger, given: Circumstances
    ) -> Operations:
        end = (*self.here(ledger)[:2], self.gantry.travel_mm.z[1])
        yield self.head.straight(end, ledger, inside=ledger.of(Head).inside)


class HoverKind(_Motion[Hover]):
    model = Hover
    for_technicians = steers = True

    @staticmethod
    def check_names(step: Hover, layout: Layout) -> None:
        require(step.vessel, layout.vessels, "vessel", "vessel")
        _Motion.check_names(step, layout)
        if step.nozzle:
            require(step.nozzle, layout.nozzles, "nozzle", "nozzle")
        if layout.vessels[step.vessel].mouth is None:
            raise InputError("has no mouth on the deck", "vessel")

    def plan(
        self, step: Hover, vessel: str | None, ledger: Ledger, given: Circumstances
    ) -> Operations:
        nozzle = step.nozzle or next(iter(self.gantry.nozzles))
        return self.head.hover(nozzle, step.vessel, ledger)


KINDS = (MoveKind, JogKind, LiftKind, HoverKind)
