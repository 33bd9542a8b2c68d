from itertools import combinations
from math import inf
from typing import Annotated, Literal, NamedTuple

from pydantic import Field

from interlocks.circumstances import Circumstances
from interlocks.ledger import Ledger
from interlocks.liquids.change import Change
from interlocks.liquids.contents import NOTHING
from interlocks.rules.base import Check, Patterns, Rule
from interlocks.rules.hazards import Hazard, Meeting
from interlocks.rules.strictness import EXCEPTIONS, MEMBERS, VESSELS
from protocol.layout import Layout, pump_of, spoken_vessel
from protocol.model import InputError, Model, Reference
from protocol.names import matching
from protocol.records import Violation
from protocol.volume import Microlitres, nanolitres


class Exemption(Model):
    """Lets some reagents meet in some vessels, as in a titration."""

    vessels: Patterns
    """Where."""
    reagents: Annotated[list[Reference], Field(min_length=2)] | None = None
    """Only these reagents or classes. Any, if left out."""
    max_ul: Microlitres | None = None
    """Only while the vessel holds at most this much of the lesser of the two. A solid is never
    the lesser."""


class IncompatibleRule(Rule):
    """Reagents of two of these classes may never meet, even as residue, until a recorded clean."""

    kind: Literal["incompatible"]
    classes: Annotated[list[Reference], Field(min_length=2, max_length=32), MEMBERS]
    """Standard or declared classes, or reagents' names."""
    vessels: Annotated[Patterns, VESSELS] = "*"
    """The vessels. `*` includes waste, syringes (`PUMP:syringe`), the lines of continuous pumps
    (`PUMP:tube-line`) and tips (`PIPETTE:tip-1`)."""
    exceptions: Annotated[list[Exemption], EXCEPTIONS] = Field(default_factory=list)
    """Where they may meet all the same."""

    def bind(self, layout: Layout) -> Check:
        if len(set(self.classes)) < len(self.classes):
            raise InputError("names one class twice", "classes")
        return IncompatibleCheck(self, layout)


class _Allowance(NamedTuple):
    vessels: frozenset[str]
    reagents: frozenset[str]
    most_nl: int | None


class IncompatibleCheck(Check):
    minds_order = False

    def __init__(self, rule: IncompatibleRule, layout: Layout) -> None:
        super().__init__(rule)
        holders = [*layout.vessels, *layout.inner_vessels]
        self.vessels = matching(rule.vessels, holders, "vessel", "vessels")
        members = {name: sorted(layout.reagents_in(name, "classes")) for name in rule.classes}
        self._pairs = [
            (one, one_class, other, other_class)
            for one_class, other_class in combinations(rule.classes, 2)
            for one in members[one_class]
            for other in members[other_class]
            if one != other
        ]
        everything = list(layout.station.reagents)
        self._allowances = [
            _Allowance(
                matching(exemption.vessels, holders, "vessel", "exceptions", index, "vessels"),
                layout.reagents_in(exemption.reagents or everything, "exceptions", index),
                None if exemption.max_ul is None else nanolitres(exemption.max_ul),
            )
            for index, exemption in enumerate(rule.exceptions)
        ]

    def change(self, change: Change, ledger: Ledger, given: Circumstances) -> Violation | None:
        traces = change.after.traces
        for one, one_class, other, other_class in self._pairs:
            if one in traces and other in traces and not self._allowed(change, one, other):
                remedy = (
                    f"Use another vessel, or have {change.vessel} cleaned and the clean recorded."
                )
                if pump_of(change.vessel):
                    remedy = (
                        "Use another device, or have a technician clean that part, and record "
                        f"it as `{change.vessel}` with `vessel.set`."
                    )
                if change.adds and not change.before.traces & {one, other}:
                    remedy = (
                        "One is left in the pump or its tube. A technician can clean those, and "
                        "record each as `PUMP:syringe` or `PUMP:tube-PORT` with `vessel.set`."
                    )
                return self.refuse(
                    f"{_named(one, one_class)} and {_named(other, other_class)} would meet in "
                    f"{spoken_vessel(change.vessel)}. Residue counts.",
                    remedy,
                )
        return None

    def covers(self, hazard: Hazard) -> bool:
        """An exception counts: the officer has thought about that vessel."""
        return (
            isinstance(hazard, Meeting)
            and hazard.vessel in self.vessels
            and any(hazard.reagents == {one, other} for one, _, other, _ in self._pairs)
        )

    def _allowed(self, change: Change, *pair: str) -> bool:
        parts, solids = change.after.parts, change.after.solids
        lesser = min(inf if name in solids else parts.get(name, NOTHING).high for name in pair)
        return any(
            change.vessel in allowance.vessels
            and allowance.reagents.issuperset(pair)
            and (allowance.most_nl is None or lesser <= allowance.most_nl)
            for allowance in self._allowances
        )


def _named(reagent: str, its_class: str) -> str:
    return reagent if reagent == its_class else f"{reagent} ({its_class})"


RULE = IncompatibleRule
