from typing import Annotated, Literal

from pydantic import Field

from interlocks.case import Case
from interlocks.ledger import Calibration, Ledger
from interlocks.rules.base import Check, Patterns, Rule
from protocol.layout import Layout
from protocol.model import Positive
from protocol.names import matching
from protocol.operations import Draw, Operation, Push, Sense
from protocol.records import Violation

Count = Annotated[int, Field(ge=1, le=10**9)]


class CalibrationRule(Rule):
    """Says when a calibration runs out. One that is missing, failed or drifted never counts."""

    kind: Literal["calibration"]
    devices: Patterns
    """Pumps, readers, cameras or pH probes."""
    max_age_h: Positive | None = None
    """Hours for which a calibration holds."""
    max_uses: Count | None = None
    """Doses or measurements for which it holds."""
    check_every_uses: Count | None = None
    """The station weighs a pump's output before its next dose, after this many doses."""
    check_every_h: Positive | None = None
    """The same, after this many hours."""
    coordinator_may_calibrate: bool = False
    """Whether a coordinator may submit a `calibrate` step. It can never supply the numbers."""

    def bind(self, layout: Layout) -> Check:
        return CalibrationCheck(self, layout)


def relies_on_calibration(operation: Operation, case: Case) -> bool:
    if isinstance(operation, Draw | Push):
        return operation.calibrated
    return (
        isinstance(operation, Sense)
        and operation.kind in ("light", "colour", "fluorescence", "ph")
        and case.step_kind != "calibrate"
    )


def calibration_remedy(device: str, *, by_coordinator: bool = False) -> str:
    if by_coordinator:
        return f'Submit {{"do": "calibrate", "device": "{device}"}}. Do not compensate.'
    return f"Ask a technician to calibrate {device}: `stationd commission`. Do not compensate."


def inherent_problem(calibration: Calibration | None) -> str | None:
    return "it has never been calibrated" if calibration is None else calibration.problem


class CalibrationCheck(Check):
    def __init__(self, rule: CalibrationRule, layout: Layout) -> None:
        super().__init__(rule)
        self.rule = rule
        what = "device that takes a calibration"
        self.devices = matching(rule.devices, sorted(layout.calibratable), what, "devices")

    def lapse(self, device: str, ledger: Ledger, now_s: float) -> Violation | None:
        calibration, rule = ledger.calibrations.get(device), self.rule
        value = limit = None
        if calibration is None or calibration.problem:
            problem = inherent_problem(calibration)
        elif rule.max_age_h and not calibration.age_known:
            problem = "the PC's clock went backwards, so its calibration's age is not known"
        elif rule.max_age_h and now_s - calibration.made_s > rule.max_age_h * 3600:
            value, limit = (now_s - calibration.made_s) / 3600, rule.max_age_h
            problem = f"its calibration is {value:.4g} h old, and holds for {limit:g} h"
        elif rule.max_uses and calibration.uses >= rule.max_uses:
            value, limit = calibration.uses + 1, rule.max_uses
            problem = f"its calibration holds for {limit} uses, and this would be use {value}"
        else:
            return None
        remedy = calibration_remedy(device, by_coordinator=rule.coordinator_may_calibrate)
        return self.refuse(f"{device} needs calibration: {problem}.", remedy, value, limit)

    def check_is_due(self, calibration: Calibration, now_s: float) -> bool:
        uses, hours = self.rule.check_every_uses, self.rule.check_every_h
        return bool(
            (uses and calibration.uses_since_check >= uses)
            or (hours and now_s - calibration.checked_s > hours * 3600)
        )

    def operation(self, operation: Operation, ledger: Ledger, case: Case) -> Violation | None:
        if not relies_on_calibration(operation, case):
            return None
        return self.lapse(operation.device, ledger, case.now_s)
