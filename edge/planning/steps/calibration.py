"""The steps that calibrate a device, and that prime a pump."""

from math import ceil

from edge.planning.steps.base import Company, StepKind
from edge.planning.steps.measure import look
from edge.planning.steps.reference_colours import ReservedWells
from edge.planning.strokes import Strokes
from edge.planning.unplannable import MAX_STROKES, Operations, Unplannable
from interlocks.circumstances import Circumstances
from interlocks.footprint import Doing, Footprint
from interlocks.ledger import Ledger
from interlocks.mechanisms.tips import Tips
from interlocks.metrology.gravimetry import check_level_ul, levels_ul
from interlocks.metrology.plunger import steps_for
from interlocks.rulebook import RUN_PREFIX
from protocol.devices import Reader
from protocol.layout import Layout
from protocol.names import require
from protocol.operations import (
    Assess,
    ByHand,
    Grant,
    Operation,
    Push,
    Sense,
)
from protocol.records import Violation
from protocol.steps import Calibrate, Prime
from protocol.volume import microlitres, nanolitres

CHECK_WEIGHINGS = 3
PH_BUFFERS = (("mid", 7.0), ("low", 4.0), ("high", 10.0))

Trial = tuple[int, int]
"""A volume to weigh, in nanolitres, and the steps that the doser is told."""


def _nominal_steps(name: str, volume_nl: int, layout: Layout) -> int:
    return round(microlitres(volume_nl) / layout.dosers[name].resolution_ul)


def _prime(
    name: str, volume_ul: float | None, strokes: Strokes, ledger: Ledger, given: Circumstances
) -> Operations:
    pump = strokes.layout.pumps[name]
    total_nl = nanolitres(pump.prime_ul if volume_ul is None else volume_ul)
    count = ceil(total_nl / nanolitres(pump.syringe_ul))
    if count > MAX_STROKES:
        remedy = f"Prime with at most {MAX_STROKES * pump.syringe_ul:g} µL."
        raise Unplannable("range", f"That is too much to prime {name} with.", remedy)
    # The last tube to be primed is the one that calibration goes on to use.
    for source in reversed(strokes.layout.stocks_of(name) if count else []):
        yield from strokes.prepare(name, source, ledger, given)
        waste, volume_nl = strokes.waste_for(name, source, ledger, given), total_nl // count
        steps = _nominal_steps(name, volume_nl, strokes.layout)
        for _ in range(count):
            yield from strokes.stroke(name, source, waste, volume_nl, steps, ledger, False)


class PrimeKind(StepKind[Prime]):
    model = Prime
    for_technicians = True
    calibrates = True

    @staticmethod
    def is_possible(layout: Layout) -> bool:
        return bool(layout.pumps or layout.lines)

    @staticmethod
    def check_names(step: Prime, layout: Layout) -> None:
        require(step.device, [*layout.pumps, *layout.lines], "pump", "device")

    def grant(self, step: Prime) -> Grant:
        return Grant.SERVICE

    def may_end_after(self, operation: Operation) -> bool:
        return isinstance(operation, Push)

    def plan(
        self, step: Prime, vessel: str | None, ledger: Ledger, given: Circumstances
    ) -> Operations:
        if step.device in self.layout.lines:
            return self.dosing.running.prime(step.device, step.volume_ul, ledger, given)
        return _prime(step.device, step.volume_ul, self.dosing.strokes, ledger, given)


class CalibrateKind(StepKind[Calibrate]):
    model = Calibrate
    company = Company.ON_OTHER_DEVICES
    waits_for_room = True
    calibrates = True

    @staticmethod
    def is_possible(layout: Layout) -> bool:
        return bool(layout.calibratable)

    @staticmethod
    def check_names(step: Calibrate, layout: Layout) -> None:
        able = layout.dosers if step.check_only else sorted(layout.calibratable)
        require(step.device, able, "device to calibrate", "device")

    @staticmethod
    def observation(step: Calibrate, footprint: Footprint) -> str | None:
        return "calibration" if footprint.doing is Doing.ASSESSING else None

    def grant(self, step: Calibrate) -> Grant:
        return Grant.SERVICE if step.device in self.layout.dosers else Grant.REFERENCE

    def bars_coordinator(self, step: Calibrate) -> Violation | None:
        checks = self.interlock.book.on_calibration.get(step.device, [])
        against = [check.name for check in checks if not check.lets_coordinator_calibrate]
        # A run's rule may forbid it, and only one of the station's may allow it.
        if not against and any(not check.name.startswith(RUN_PREFIX) for check in checks):
            return None
        message = f"The rules do not let a coordinator calibrate {step.device}."
        rule = against[0] if against else "station:calibration"
        return Violation(rule, "calibration", message, "Ask a technician.")

    def plan(
        self, step: Calibrate, vessel: str | None, ledger: Ledger, given: Circumstances
    ) -> Operations:
        name, senses = step.device, self.layout.capabilities[step.device].senses
        if name in self.layout.dosers:
            yield from self._weigh(name, step.check_only, ledger, given)
        elif "dark" in senses:
            yield from self._dark_and_blank(name, ledger, given)
        elif "patches" in senses:
            yield from look(name, "patches", None, self.head, ledger)
        else:
            rinse = f"Rinse the electrode ({name})"
            for point, ph in PH_BUFFERS:
                yield ByHand(f"{rinse} and stand it in the pH {ph:.2f} buffer.")
                yield Sense(name, "buffer", None, {"point": point, "ph": ph})
            yield ByHand(f"{rinse} and put it back.")
        yield Assess(name, step.check_only)

    def _weigh(
        self, name: str, check_only: bool, ledger: Ledger, given: Circumstances
    ) -> Operations:
        doser = self.layout.dosers[name]
        if (found := self.layout.balance_for(name)) is None:
            remedy = (
                "A technician can weigh doses elsewhere, and record what it delivered over what "
                f"was asked: `stationd calibrated {name} --gain GAIN`, or `calibration.record`."
            )
            raise Unplannable("plumbing", f"{name} cannot dose onto a balance.", remedy)
        stroke_ul = self.layout.stroke_ul(name)
        if check_only:
            calibration = ledger.metrology.calibrations.get(name)
            if calibration is None or calibration.problem:
                message = f"{name} has no good calibration to check."
                raise Unplannable("calibration", message, "Calibrate it.")
            volumes = [check_level_ul(doser, stroke_ul)] * CHECK_WEIGHINGS
        else:
            volumes = [
                level
                for level in levels_ul(doser, stroke_ul)
                for _ in range(doser.calibration_repeats)
            ]
        if name in self.layout.lines:
            weighing, volumes_nl = Sense(found[0], "mass", found[1]), [*map(nanolitres, volumes)]
            yield from self.dosing.running.weigh(
                name, volumes_nl, weighing, ledger, given, corrected=check_only
            )
            return
        trials = [
            (
                volume_nl,
                steps_for(ledger, name, doser, volume_nl)
                if check_only
                else _nominal_steps(name, volume_nl, self.layout),
            )
            for volume_nl in map(nanolitres, volumes)
        ]
        if name in self.layout.pumps and not check_only:
            yield from _prime(name, None, self.dosing.strokes, ledger, given)
        weigh = self._weigh_strokes if name in self.layout.pumps else self._weigh_tipfuls
        yield from weigh(name, trials, Sense(found[0], "mass", found[1]), ledger, given)

    def _weigh_tipfuls(
        self, name: str, trials: list[Trial], weighing: Sense, ledger: Ledger, given: Circumstances
    ) -> Operations:
        """If a coordinator had fitted a tip, it gets a fresh one back."""
        pipetting, source = self.dosing.pipetting, self.layout.stock_to_weigh(name)
        had_tip, resolution_ul = (
            name in ledger.of(Tips).fitted,
            self.layout.pipettes[name].resolution_ul,
        )
        yield from pipetting.put_down_used_tip(name, ledger, given)
        yield weighing
        for volume_nl, steps in trials:
            yield from pipetting.fit_tip_for(name, source, ledger, given)
            told_nl = nanolitres(steps * resolution_ul)
            yield from pipetting.aspirate(name, source, volume_nl, ledger, on_trial_nl=told_nl)
            yield from pipetting.expel(
                name, weighing.vessel or "", volume_nl, ledger, calibrated=False
            )
            yield weighing
        yield from pipetting.drop_tip(name, ledger, given)
        if had_tip:
            yield from pipetting.pick_up_tip(name, ledger, for_service=True)

    def _weigh_strokes(
        self, name: str, trials: list[Trial], weighing: Sense, ledger: Ledger, given: Circumstances
    ) -> Operations:
        pump, strokes = self.layout.pumps[name], self.dosing.strokes
        source, cup = self.layout.stock_to_weigh(name), weighing.vessel or ""
        yield from strokes.prepare(name, source, ledger, given)
        if cup not in pump.outlets:
            yield from strokes.flush(name, source, ledger, given)
        yield from strokes.aim(pump, cup, ledger)
        yield weighing
        for volume_nl, steps in trials:
            yield from strokes.stroke(name, source, cup, volume_nl, steps, ledger, False)
            yield weighing

    def _dark_and_blank(self, name: str, ledger: Ledger, given: Circumstances) -> Operations:
        reader, wells = self.layout.devices[name], ReservedWells(name, self.dosing, ledger)
        assert isinstance(reader, Reader)
        recipe = {reader.blank: nanolitres(reader.blank_ul)} if reader.blank else {}
        well = wells.choose(recipe, wells.reserved or wells.served, ledger)
        yield from wells.fill(well, recipe, ledger, given)
        yield Sense(name, "dark", well)
        yield Sense(name, "light", well)


KINDS = (PrimeKind, CalibrateKind)
