from collections.abc import Mapping
from typing import Any, Literal

from interlocks.case import Change
from interlocks.ledger import Ledger
from interlocks.outcomes import Outcomes
from interlocks.prediction.ph import predict_ph
from interlocks.rules.base import Check, Patterns, Rule
from interlocks.rules.colour_zone import Band, sample_vessels
from protocol.layout import Layout
from protocol.model import InputError
from protocol.records import Violation
from protocol.samples import Unpredictable


class PhZoneRule(Rule):
    """No step may end with a vessel that might be within a range of pH."""

    kind: Literal["ph_zone"]
    vessels: Patterns
    """Sample vessels."""
    ph: Band
    """The forbidden range. One that starts at 0 or ends at 14 is open on that side."""

    def bind(self, layout: Layout) -> Check:
        if not self.ph[0] <= self.ph[1] <= 14:
            raise InputError("must be [low, high], within 0 to 14", "ph")
        return PhZoneCheck(self, layout)


class PhZoneCheck(Check):
    judges_outcome = True

    def __init__(self, rule: PhZoneRule, layout: Layout) -> None:
        super().__init__(rule)
        self.vessels = sample_vessels(rule.vessels, layout)
        self._solutes = layout.solutes
        self._low, self._high = rule.ph
        self._range = f"the forbidden range, pH {self._low:g} to {self._high:g}"

    def step(self, change: Change, ledger: Ledger, outcomes: Outcomes) -> Violation | None:
        if not change.after.total.high:
            return None
        predicted = predict_ph(change.after.possible_ul(), self._solutes)
        if isinstance(predicted, Unpredictable):
            message = f"The pH of {change.vessel} cannot be predicted: {predicted.reason}."
            return self.refuse(message, predicted.remedy)
        low, high = predicted
        if not self._touches(low, high):
            return None
        return self.refuse(
            f"{change.vessel} would be at pH {low:.2f} to {high:.2f}, which touches {self._range}.",
            "Choose amounts whose whole predicted range is outside it; `action.check` gives that.",
        )

    def measurement(self, vessel: str, values: Mapping[str, Any]) -> Violation | None:
        ph = values.get("ph")
        if ph is None or not self._touches(ph, ph):
            return None
        return self.refuse(
            f"{vessel} measures pH {ph:.2f}, inside {self._range}.",
            "Have a technician deal with the vessel and check the reagents before a reset.",
            ph,
        )

    def _touches(self, low: float, high: float) -> bool:
        return (high >= self._low or self._low == 0) and (low <= self._high or self._high == 14)
