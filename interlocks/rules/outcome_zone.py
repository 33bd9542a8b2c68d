"""What the rules on a vessel's predicted outcome share."""

from abc import ABC, abstractmethod
from collections.abc import Container
from typing import Annotated

from pydantic import Field, Strict

from interlocks.ledger import Ledger
from interlocks.liquids.change import Change
from interlocks.liquids.contents import PartsUl
from interlocks.liquids.metered import WORST_DRIFT
from interlocks.plumbing.tubes import unsized, unsized_tubes
from interlocks.prediction.outcomes import Outcomes
from interlocks.rules.base import Check, Patterns, Rule
from interlocks.rules.strictness import VESSELS, WAIVER
from protocol.layout import Layout, tube_of
from protocol.model import NonNegative, Text
from protocol.names import matching
from protocol.records import InOutcomeZone, Violation
from protocol.volume import microlitres

Band = Annotated[tuple[NonNegative, NonNegative], Strict(False)]

# A bound over a wide range of volumes is loose, so one that touches is tried again in halves.
_HALVINGS = 4


class OutcomeZoneRule(Rule):
    vessels: Annotated[Patterns, VESSELS]
    """Sample vessels."""
    trust_pumps_because: Annotated[Annotated[Text, Field(pattern=r"\S")] | None, WAIVER] = None
    """Why pumps may be trusted between checks. If left out, a step that a drifting pump could
    bring into the zone first has that pump check-weighed."""


class OutcomeZoneCheck(Check, ABC):
    violation = InOutcomeZone
    judges_outcome = True

    def __init__(self, rule: OutcomeZoneRule, layout: Layout) -> None:
        super().__init__(rule)
        samples = [name for name, place in layout.vessels.items() if place.role == "sample"]
        self.vessels = matching(rule.vessels, samples, "sample vessel", "vessels")
        self._layout, self._trusts_pumps = layout, rule.trust_pumps_because is not None
        self._unsized = [
            (pump, end, tube_of(pump, layout.pumps[pump].outlets[end]))
            for pump, end in unsized_tubes(layout)
            if end in self.vessels and end in layout.pumps[pump].outlets
        ]

    def refuse(
        self, message: str, remedy: str, value: float | None = None, limit: float | None = None
    ) -> Violation:
        if not self.is_blind:
            return super().refuse(message, remedy, value, limit)
        return super().refuse(
            "A vessel is, or could end up, in the zone that this rule forbids.",
            "Choose amounts that end further from it. In a blind run the station says no more.",
        )

    def unknowable(self, change: Change, ledger: Ledger) -> Violation | None:
        """Any part of a dose through such a tube may be the last liquid, or stay behind."""
        for pump, end, tube in self._unsized if change.adds else ():
            if end == change.vessel and ledger.contents(tube).traces:
                return self.refuse(
                    f"What {end} would hold cannot be predicted: {unsized(pump, end)}.",
                    "Have a technician measure the tube, and declare it.",
                )
        return None

    @abstractmethod
    def might_be_inside(self, parts_ul: PartsUl, ledger: Ledger, outcomes: Outcomes) -> bool:
        """True also if it cannot be predicted."""

    def is_vague(self, parts_ul: PartsUl, ledger: Ledger, outcomes: Outcomes) -> bool:
        """Then halving it would take seconds, and seldom spare a weighing."""
        return False

    def relies_on(
        self, change: Change, known: Container[str], ledger: Ledger, outcomes: Outcomes
    ) -> list[str]:
        if self._trusts_pumps or not change.after.total.high:
            return []
        unproven, sound = change.after.metered.unproven, change.after.possible_ul()
        if not unproven:
            return []
        # A pump that has drifted may drive another liquid out of its tube.
        strays = {name for each in unproven.values() for name in each} & change.after.traces
        sound |= dict.fromkeys(sorted(strays - sound.keys()), (0.0, 0.0))

        def reaches(parts_ul: PartsUl, halvings: int) -> bool:
            if not self.might_be_inside(parts_ul, ledger, outcomes):
                return False
            return not halvings or any(
                reaches(half, halvings - 1) for half in _halves(parts_ul, sound)
            )

        pumps, halvings = [], 0 if self.is_vague(sound, ledger, outcomes) else _HALVINGS
        for pump, measured_nl in unproven.items():
            drifted = dict(sound)
            for reagent in measured_nl.keys() & sound.keys():
                (low, high), error = sound[reagent], WORST_DRIFT * microlitres(measured_nl[reagent])
                drifted[reagent] = (max(0.0, low - error), high + error)
            if pump not in known and reaches(drifted, halvings):
                pumps.append(pump)
        return pumps

    def cautions(self) -> list[str]:
        refusals = [
            f"refuses additions to {end} once a tube has been used: {unsized(pump, end)}"
            for pump, end, _ in self._unsized
        ]
        return refusals + self._cautions_of_pumps()

    def _cautions_of_pumps(self) -> list[str]:
        layout = self._layout
        if self._trusts_pumps:
            return ["trusts the pumps, so one that drifts between checks can break it"]
        unprovable = [
            name
            for name in layout.dosers
            if not layout.balance_for(name)
            and any(layout.reaches(name, vessel) for vessel in self.vessels)
        ]
        return [
            f"has no way to prove {pump}, which cannot dose onto a balance. Steps that a drift of "
            f"{WORST_DRIFT:.0%} could bring into the zone are refused, unless the rule gives "
            "`trust_pumps_because`"
            for pump in unprovable
        ]


def cannot_prove(check: Check, pump: str) -> Violation:
    return check.refuse(
        f"The step is safe only while {pump} is in tolerance, and {pump} cannot dose onto a "
        "balance to prove that.",
        f"Choose amounts that stay outside the zone even if {pump} is {WORST_DRIFT:.0%} out.",
    )


def _halves(parts_ul: PartsUl, sound: PartsUl) -> tuple[PartsUl, PartsUl]:
    """Cuts the range that is widest beside what it would be with sound pumps."""

    def stretch(reagent: str) -> float:
        (low, high), (least, most) = parts_ul[reagent], sound[reagent]
        return (high - low - (most - least)) / most if most else 0.0

    reagent = max(parts_ul, key=stretch)
    low, high = parts_ul[reagent]
    middle = (low + high) / 2
    return {**parts_ul, reagent: (low, middle)}, {**parts_ul, reagent: (middle, high)}
