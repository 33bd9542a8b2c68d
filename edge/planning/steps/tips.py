"""Steps that only a pipette can do: mixing in place, and driving the tip itself."""

from typing import TypeVar

from edge.planning.pacing import paced
from edge.planning.steps.base import Company, Earlier, StepKind
from edge.planning.unplannable import Operations, Unplannable
from interlocks.circumstances import Circumstances
from interlocks.ledger import Ledger
from protocol.layout import Layout
from protocol.model import InputError
from protocol.names import require
from protocol.steps import AspirateStep, DropTipStep, ExpelStep, PickUpTipStep, PipetteMix
from protocol.volume import nanolitres

TipStepT = TypeVar("TipStepT", PipetteMix, PickUpTipStep, AspirateStep, ExpelStep, DropTipStep)


class _TipStep(StepKind[TipStepT]):
    company = Company.ON_OTHER_DEVICES

    @staticmethod
    def is_possible(layout: Layout) -> bool:
        return bool(layout.pipettes)

    @staticmethod
    def check_names(step: TipStepT, layout: Layout) -> None:
        if not layout.pipettes:
            raise InputError("this station has no pipette", "do")
        if step.device:
            require(step.device, layout.pipettes, "pipette", "device")


class PipetteMixKind(_TipStep[PipetteMix]):
    model = PipetteMix
    company = Company.ANY

    @staticmethod
    def check_names(step: PipetteMix, layout: Layout) -> None:
        _TipStep.check_names(step, layout)
        require(step.vessel, layout.vessels, "vessel", "vessel")

    def vessel(self, step: PipetteMix, earlier: Earlier, ledger: Ledger) -> str | None:
        return step.vessel

    def plan(
        self, step: PipetteMix, vessel: str | None, ledger: Ledger, given: Circumstances
    ) -> Operations:
        if not (volume_nl := nanolitres(step.volume_ul)):
            return
        able = (
            each
            for each in self.dosing.pipettes_for(volume_nl)
            if self.layout.reaches(each, step.vessel)
        )
        if (name := step.device or next(able, None)) is None:
            message = f"No pipette with one channel fits {step.vessel}."
            raise Unplannable("plumbing", message, "Name a `device`, or choose another vessel.")
        yield from self.dosing.pipetting.mix(
            name, step.vessel, volume_nl, step.times, ledger, given, keep_tip=step.keep_tip
        )


class PickUpTipKind(_TipStep[PickUpTipStep]):
    model = PickUpTipStep

    @staticmethod
    def check_names(step: PickUpTipStep, layout: Layout) -> None:
        _TipStep.check_names(step, layout)
        if step.at:
            racks = layout.channels[step.device].racks
            tips = [f"{name}/{well}" for name, rack in racks.items() for well in rack.tops_mm]
            require(step.at, tips, f"tip for {step.device}", "at")

    def plan(
        self, step: PickUpTipStep, vessel: str | None, ledger: Ledger, given: Circumstances
    ) -> Operations:
        return self.dosing.pipetting.pick_up_tip(step.device, ledger, at=step.at)


class AspirateKind(_TipStep[AspirateStep]):
    model = AspirateStep

    @staticmethod
    def check_names(step: AspirateStep, layout: Layout) -> None:
        _TipStep.check_names(step, layout)
        require(step.source, layout.vessels, "vessel", "from")
        if step.air_gap_ul and not step.volume_ul:
            raise InputError("follows liquid, so needs a volume_ul above 0", "air_gap_ul")

    def plan(
        self, step: AspirateStep, vessel: str | None, ledger: Ledger, given: Circumstances
    ) -> Operations:
        if volume_nl := nanolitres(step.volume_ul):
            air_nl, pipetting = nanolitres(step.air_gap_ul), self.dosing.pipetting
            yield from pipetting.aspirate(
                step.device, step.source, volume_nl, ledger, air_nl=air_nl
            )


class ExpelKind(_TipStep[ExpelStep]):
    model = ExpelStep

    @staticmethod
    def check_names(step: ExpelStep, layout: Layout) -> None:
        _TipStep.check_names(step, layout)
        require(step.to, layout.vessels, "vessel", "to")

    @staticmethod
    def fills(step: ExpelStep) -> bool:
        return True

    @staticmethod
    def named_target(step: ExpelStep) -> str | None:
        return step.to

    def named_vessels(self, step: ExpelStep) -> tuple[str, ...]:
        return self.dosing.filled_with(step.to, step.device)

    def plan(
        self, step: ExpelStep, vessel: str | None, ledger: Ledger, given: Circumstances
    ) -> Operations:
        if volume_nl := nanolitres(step.volume_ul):
            dose = self.dosing.pipetting.expel(step.device, step.to, volume_nl, ledger)
            yield from paced(dose, step.rate_ul_s, self.named_vessels(step), self.interlock, ledger)


class DropTipKind(_TipStep[DropTipStep]):
    model = DropTipStep

    def plan(
        self, step: DropTipStep, vessel: str | None, ledger: Ledger, given: Circumstances
    ) -> Operations:
        return self.dosing.pipetting.drop_tip(step.device, ledger, given)


KINDS = (PipetteMixKind, PickUpTipKind, AspirateKind, ExpelKind, DropTipKind)
