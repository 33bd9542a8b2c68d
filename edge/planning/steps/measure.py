"""The steps that take a measurement."""

from dataclasses import replace

from edge.journal.camera_marks import CameraMarks
from edge.planning.head_moves import HeadMoves
from edge.planning.measuring import (
    OF_A_SAMPLE,
    is_a_plate,
    measurers,
    sense_kind,
    tells_wells_apart,
    units_of,
    wells_of,
)
from edge.planning.steps.base import Company, Earlier, StepKind
from edge.planning.unplannable import Operations, Unplannable
from interlocks.circumstances import Circumstances
from interlocks.footprint import Doing, Footprint
from interlocks.ledger import Ledger
from interlocks.scene import scene_of
from protocol.devices import Camera
from protocol.layout import Layout
from protocol.model import InputError
from protocol.names import require
from protocol.operations import (
    Sense,
)
from protocol.steps import MEASURE_KINDS, DarkScan, Measure


def served_by(device: str, layout: Layout, ledger: Ledger) -> frozenset[str]:
    """Now; or if that is nothing, what it is meant for, so that the refusal says what is away."""
    now = scene_of(layout, ledger).layout.served.get(device)
    return now or layout.served.get(device, frozenset())


def look(device: str, kind: str, vessel: str | None, head: HeadMoves, ledger: Ledger) -> Operations:
    return _in_view(Sense(device, kind, vessel), head, ledger)


def _in_view(sense: Sense, head: HeadMoves, ledger: Ledger) -> Operations:
    """The head parks before a camera looks."""
    if isinstance(head.layout.devices[sense.device], Camera):
        yield from head.park(ledger)
    corners = ledger.of(CameraMarks).corners_px.get(sense.device)
    yield replace(sense, reference={"corners_px": corners}) if corners else sense


def _able(step: Measure, layout: Layout) -> list[str]:
    able = [step.device] if step.device else measurers(step.kind, layout, step.reading)
    return [name for name in able if not step.vessels or tells_wells_apart(name, step, layout)]


class MeasureKind(StepKind[Measure]):
    model = Measure
    company = Company.ANY

    @staticmethod
    def is_possible(layout: Layout) -> bool:
        return any(measurers(kind, layout) for kind in MEASURE_KINDS)

    @staticmethod
    def check_names(step: Measure, layout: Layout) -> None:
        if step.vessel is not None:
            if is_a_plate(step.vessel, layout):
                whole = f'"vessels": ["{step.vessel.removesuffix("/*")}/*"]'
                raise InputError(f"is one well; for the whole plate, give {whole}", "vessel")
            require(step.vessel, layout.vessels, "vessel", "vessel")
        if not (able := measurers(step.kind, layout)):
            raise InputError(f"no device of this station measures {step.kind}", "kind")
        if step.device:
            able = [require(step.device, able, f"device for {step.kind}", "device")]
        if step.reading:
            known = [reading for name in able for reading in units_of(name, layout)]
            require(step.reading, known, f"reading of {step.device or 'any device'}", "reading")
        if not _able(step, layout):
            problem = f"{step.reading or step.kind} is one value, and not one for each well"
            raise InputError(f"{problem}; give one `vessel`, or none", "vessels")

    @staticmethod
    def measurements(step: Measure, layout: Layout) -> int:
        return len(wells_of(step, layout)) or 1

    @staticmethod
    def follows_a_fill(step: Measure) -> bool:
        return step.kind in OF_A_SAMPLE and not (step.vessel or step.vessels)

    @staticmethod
    def observation(step: Measure, footprint: Footprint) -> str | None:
        return step.kind if footprint.doing is Doing.SENSING else None

    def vessel(self, step: Measure, earlier: Earlier, ledger: Ledger) -> str | None:
        if step.vessels:
            return None
        if step.vessel or self.follows_a_fill(step):
            return step.vessel or earlier.last_filled
        device = _able(step, self.layout)[0]
        served = served_by(device, self.layout, ledger)
        if len(served) == 1:
            return min(served)
        if tells_wells_apart(device, step, self.layout):
            return earlier.last_filled
        now = scene_of(self.layout, ledger).layout.served.get(device, ())
        return earlier.last_filled if earlier.last_filled in now else None

    def plan(
        self, step: Measure, vessel: str | None, ledger: Ledger, given: Circumstances
    ) -> Operations:
        wells = (vessel,) if vessel else wells_of(step, self.layout)
        device = self._device(step, wells, ledger)
        kind = sense_kind(device, step.kind, self.layout) or ""
        is_by_well = tells_wells_apart(device, step, self.layout)
        if is_by_well and not wells:
            message = f"{device} measures {step.reading} well by well, and no well is named."
            raise Unplannable("plumbing", message, "Give `vessel` or `vessels`.")
        at_once = step.vessels and kind in self.layout.capabilities[device].senses_at_once
        if is_by_well and (step.reading or at_once):
            senses = [Sense(device, kind, reading=step.reading, wells=wells)]
        else:
            senses = [Sense(device, kind, each, reading=step.reading) for each in wells or [None]]
        for sense in senses:
            yield from _in_view(sense, self.head, ledger)

    def _device(self, step: Measure, wells: tuple[str, ...], ledger: Ledger) -> str:
        layout, able = self.layout, _able(step, self.layout)
        # One that could serve them only after a move is left for the interlock to refuse.
        for served in (scene_of(layout, ledger).layout.served, layout.served):
            for device in able:
                if step.kind == "image" or served.get(device, frozenset()).issuperset(wells):
                    return device
        well = next(each for each in wells if each not in layout.served.get(able[0], ()))
        what = step.reading or step.kind
        message = f"{step.device or 'The station'} cannot measure the {what} of {well}."
        raise Unplannable("plumbing", message, "Choose a vessel that the device serves.")


def _dark_scanners(layout: Layout) -> list[str]:
    return [name for name in layout.served if "dark" in layout.capabilities[name].senses]


class DarkScanKind(StepKind[DarkScan]):
    model = DarkScan
    for_technicians = True

    @staticmethod
    def is_possible(layout: Layout) -> bool:
        return bool(_dark_scanners(layout))

    @staticmethod
    def check_names(step: DarkScan, layout: Layout) -> None:
        require(step.device, _dark_scanners(layout), "reader that takes a dark scan", "device")

    @staticmethod
    def observation(step: DarkScan, footprint: Footprint) -> str | None:
        return "dark" if footprint.doing is Doing.SENSING else None

    def plan(
        self, step: DarkScan, vessel: str | None, ledger: Ledger, given: Circumstances
    ) -> Operations:
        yield Sense(step.device, "dark", min(served_by(step.device, self.layout, ledger)))


KINDS = (MeasureKind, DarkScanKind)
