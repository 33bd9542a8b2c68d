"""Steps that move labware, and put lids on and take them off."""

from typing import TypeVar

from edge.planning.latching import give_up_on, set_latch
from edge.planning.steps.base import Company, StepKind
from edge.planning.unplannable import Operations
from interlocks.access import astray, site_of
from interlocks.circumstances import Circumstances
from interlocks.footprint import Doing, Footprint
from interlocks.gripping import Grip, grip_of
from interlocks.ledger import Ledger
from interlocks.scene import scene_of
from protocol.layout import Layout
from protocol.model import InputError
from protocol.names import require
from protocol.operations import Carry, CarryByHand, SetControl, SetLid
from protocol.sites import SHAKE
from protocol.steps import Cover, MoveLabware, Uncover

HandlingT = TypeVar("HandlingT", MoveLabware, Cover, Uncover)
LidT = TypeVar("LidT", Cover, Uncover)


class _Handling(StepKind[HandlingT]):
    @staticmethod
    def observation(step: HandlingT, footprint: Footprint) -> str | None:
        return "manual" if footprint.doing is Doing.BY_HAND else None


class MoveLabwareKind(_Handling[MoveLabware]):
    model = MoveLabware

    @staticmethod
    def is_possible(layout: Layout) -> bool:
        return bool(layout.homes)

    @staticmethod
    def check_names(step: MoveLabware, layout: Layout) -> None:
        require(step.labware, layout.station.labware, "labware", "labware")
        if step.labware not in layout.homes:
            raise InputError("stays put: station.toml gives it no site", "labware")
        require(step.to, layout.station.sites, "site", "to")

    def plan(
        self, step: MoveLabware, vessel: str | None, ledger: Ledger, given: Circumstances
    ) -> Operations:
        layout, name = self.layout, step.labware
        give_up_on(astray(name, layout, ledger))
        if (source := site_of(name, layout, ledger)) == step.to:
            return
        sites = [site for site in (source, step.to) if site]
        for site, device in layout.shaken:
            if site in sites and site in scene_of(layout, ledger).shaking:
                yield SetControl(device, SHAKE, None)
        pick, place = grip_of(layout, name, source), grip_of(layout, name, step.to)
        if source and pick and place and not step.by_hand:
            yield from self._by_gripper(step, source, pick, place, ledger)
        else:
            yield from self._by_hand(step, source, sites, ledger)
        for site in sites:
            yield from set_latch(site, layout, ledger, closed=True)

    def _unlatch(self, sites: list[str], ledger: Ledger) -> Operations:
        for site in sites:
            if self.layout.station.sites[site].latch:
                yield from self.head.rise_clear_of(site, ledger)
                yield from set_latch(site, self.layout, ledger, closed=False)

    def _by_gripper(
        self, step: MoveLabware, source: str, pick: Grip, place: Grip, ledger: Ledger
    ) -> Operations:
        layout, gripper = self.layout, self.head.gantry.gripper
        source_mm, target_mm = (layout.origin_on(step.labware, at) for at in (source, step.to))
        assert gripper and source_mm and target_mm
        yield from self.head.rise_clear_of(source, ledger)
        yield from self._unlatch([source, step.to], ledger)
        yield from self.head.travel(pick.head_mm, ledger)
        yield Carry(
            layout.gantry_name,
            step.labware,
            source,
            step.to,
            source_mm,
            target_mm,
            pick.grip_mm,
            place.grip_mm,
            gripper.carry_mm,
            place.head_mm,
        )

    def _by_hand(
        self, step: MoveLabware, source: str | None, sites: list[str], ledger: Ledger
    ) -> Operations:
        name = step.labware
        source_mm, target_mm = (self.layout.origin_on(name, at) for at in (source, step.to))
        if source_mm or target_mm:
            yield from self.head.park(ledger)
        yield from self._unlatch(sites, ledger)
        whence = f" from site {source}" if source else ""
        instruction = f"Move {_called(name, ledger)}{whence} to site {step.to}."
        yield CarryByHand(instruction, name, source, step.to, source_mm, target_mm)


class _Lid(_Handling[LidT]):
    company = Company.ANY

    @staticmethod
    def holder(step: LidT) -> str | None:
        return step.vessel

    @staticmethod
    def check_names(step: LidT, layout: Layout) -> None:
        require_holder(step.vessel, layout)

    def plan(
        self, step: LidT, vessel: str | None, ledger: Ledger, given: Circumstances
    ) -> Operations:
        name, covers = step.vessel, isinstance(step, Cover)
        if ledger.deck.is_covered(name) is covers:
            return
        if name in scene_of(self.layout, ledger).layout.solids:
            yield from self.head.park(ledger)
        verb = "Cover" if covers else "Uncover"
        yield SetLid(f"{verb} {_called(name, ledger)}.", name, covers)


class CoverKind(_Lid[Cover]):
    model = Cover


class UncoverKind(_Lid[Uncover]):
    model = Uncover


def require_holder(name: str, layout: Layout) -> None:
    if (place := layout.vessels.get(name)) and place.labware:
        raise InputError(f"a lid covers every well, so name '{place.labware}'", "vessel")
    require(name, [*layout.station.vessels, *layout.station.labware], "vessel or labware", "vessel")


def _called(name: str, ledger: Ledger) -> str:
    barcode = ledger.deck.identity(name).barcode
    return f"{name} (barcode {barcode})" if barcode else name


KINDS = (MoveLabwareKind, CoverKind, UncoverKind)
