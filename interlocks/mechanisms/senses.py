"""Measurements, and the verdict on those that a calibration has taken."""

from interlocks.access import astray, labware_violation, off_the_deck
from interlocks.circumstances import Circumstances
from interlocks.footprint import Doing, Footprint
from interlocks.ledger import Ledger
from interlocks.ledger.metrology import Calibration
from interlocks.mechanisms.base import Mechanism
from interlocks.scene import scene_of
from protocol.operations import Assess, Sense
from protocol.records import Violation

_CALIBRATED_KINDS = ("light", "colour", "fluorescence", "ph")
# A rough figure, as station.toml gives no speed for it.
_MEASUREMENT_S = 1.0


def _is_calibrated(sense: Sense) -> bool:
    """Asking for a pH as a reading is no way round the probe's calibration."""
    return (sense.reading or sense.kind) in _CALIBRATED_KINDS


class SensesMechanism(Mechanism[Sense | Assess]):
    operations = (Sense, Assess)

    def footprint(
        self, operation: Sense | Assess, ledger: Ledger, given: Circumstances
    ) -> Footprint:
        if isinstance(operation, Assess):
            return Footprint(operation.device, Doing.ASSESSING)
        needs_calibration = _is_calibrated(operation) and not given.is_calibrating
        vessels = operation.vessels
        return Footprint(
            operation.device, Doing.SENSING, needs_calibration=needs_calibration, vessels=vessels
        )

    def limits(
        self, operation: Sense | Assess, ledger: Ledger, given: Circumstances
    ) -> Violation | None:
        if not isinstance(operation, Sense):
            return None
        found = (self._out_of_view(operation, vessel, ledger) for vessel in operation.vessels)
        return next(filter(None, found), None)

    def _out_of_view(self, operation: Sense, vessel: str, ledger: Ledger) -> Violation | None:
        layout, device = self.layout, operation.device
        if not layout.homes or (labware := layout.vessels[vessel].labware) not in layout.homes:
            return None
        if vessel in scene_of(layout, ledger).layout.served.get(device, ()):
            return astray(vessel, layout, ledger)
        if operation.kind == "image" and vessel not in layout.served.get(device, ()):
            return off_the_deck(vessel, layout, ledger)
        sites = " or ".join(layout.sites_of.get(device, ["the device"]))
        message = f"{labware} is not where {device} serves it."
        return labware_violation(message, f"`move_labware` to {sites} first.")

    def duration_s(self, operation: Sense | Assess, ledger: Ledger) -> float:
        return _MEASUREMENT_S if isinstance(operation, Sense) else 0.0

    def assume(self, operation: Sense | Assess, ledger: Ledger, given: Circumstances) -> None:
        """It passes. What follows is judged again once the real result is known."""
        if not isinstance(operation, Assess):
            return
        ledger.vessels.prove(operation.device)
        if not operation.check_only:
            calibrations = ledger.metrology.calibrations
            last = calibrations.get(operation.device)
            correction = last.correction if last else {}
            calibrations[operation.device] = Calibration(correction, given.now_s, given.now_s)

    @staticmethod
    def carry_out(operation: Sense | Assess, ledger: Ledger, now_s: float, action: str) -> None:
        if isinstance(operation, Sense) and _is_calibrated(operation):
            ledger.metrology.count_use(operation.device)
        SensesMechanism.leave_in_doubt(operation, ledger, now_s, action)

    @staticmethod
    def leave_in_doubt(
        operation: Sense | Assess, ledger: Ledger, now_s: float, action: str
    ) -> None:
        if isinstance(operation, Sense) and operation.kind == "buffer":
            # The probe is out of its vessel, and its circuit has dropped the old points.
            problem = "a calibration was begun and not finished"
            ledger.metrology.amend(operation.device, problem=problem)


MECHANISM = SensesMechanism
