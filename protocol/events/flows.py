"""What events say of liquids and solids: what moved, and what a vessel held."""

from dataclasses import dataclass, field, replace
from math import ceil
from typing import NamedTuple

from protocol.values import frozen_by_its_type


class Amount(NamedTuple):
    """Nanolitres as requested, widened by interrupted doses. Pump error may add `slack`. They are
    whole, but for the parts of a mixture that dilution has taken below a microlitre."""

    low: int | float
    high: int | float
    slack: int | float = 0


@dataclass(frozen=True, slots=True)
class Tube:
    """The tube that a flow passes through."""

    name: str
    hold_up_nl: int = 0
    """0 if it is not declared. Then only traces are followed."""
    inward: bool = False
    """Towards the pump."""
    primed_with: tuple[str, ...] = ()
    """What it may hold before the station has seen anything go into it."""


@dataclass(frozen=True, slots=True)
class Weight:
    """An amount of a solid, with what was declared of it then."""

    low_ug: int
    high_ug: int
    nl_per_ug: float
    solubility: tuple[tuple[str, float], ...] = ()
    """In mg/mL, by solvent."""
    at_worst_ug: int = 0
    """The most that may have gone in, if it is never weighed."""


@frozen_by_its_type
class Flow:
    """The liquid, or the dry solid, that an operation moves."""

    target: str
    amount: Amount
    source: str | None = None
    reagent: str | None = None
    """What it is, when it has no source in the ledger."""
    empties: bool = False
    """The source is a syringe, and all that it holds goes."""
    dips: bool = False
    """The nozzle is in the source, and leaves its own traces there."""
    makes_sample: bool = False
    """The target is a sample vessel, which counts against a run's budget."""
    may_be_air: bool = False
    """The line may be empty, so any part of the amount may fail to arrive."""
    carry_over_nl: int = 0
    wash_cycles: int = 0
    """If this is a stroke of a wash, how many make a whole one."""
    dips_stock: bool = False
    """The source that it dips into is a stock bottle."""
    tube: Tube | None = None
    film_nl: tuple[tuple[str, int], ...] | None = None
    """The most of each reagent that the syringe adds. If None, `carry_over_nl` of each that is
    new to the liquid."""
    rounding_nl: int = 0
    """What the plunger's whole steps come to, less the amount."""
    from_tip: bool = False
    """The source is a pipette's tip, or a weighing boat."""
    put_back: bool = False
    """All of it returns to its source, unless the operation is cut short."""
    rate_ul_s: float | None = None
    """The fastest that it enters its target, leaving out pump error. None if no device sets the
    pace, as by hand. The flows of one operation run side by side, so their rates add up."""
    weight: Weight | None = None
    """For a dry solid. `amount` is then the room that it takes."""
    line: tuple[Tube, ...] = ()
    """In place of `tube`: several that are joined end to end, from the source."""
    flushes: bool = False
    """It is enough to leave nothing of earlier liquids in that line."""
    from_sample: bool = False
    """That line starts in a vessel that is no stock bottle."""
    overrun_nl: int = 0
    """How much more may go if the daemon dies while it does."""
    is_sure: bool = False
    """Its operation was cut short, and this much had gone by then."""

    @property
    def tubes(self) -> tuple[Tube, ...]:
        return (self.tube,) if self.tube else self.line

    def overrunning(self) -> "Flow":
        low, high, slack = self.amount
        return replace(self, amount=Amount(low, high + self.overrun_nl, slack), overrun_nl=0)

    def in_doubt(self) -> "Flow":
        """No plunger bounds a run, so its interval takes in the pump's tolerance too."""
        if not self.line:
            return self
        most_nl = self.amount.high + self.overrun_nl + ceil(self.amount.slack)
        return replace(self, amount=Amount(most_nl, most_nl, self.amount.slack), overrun_nl=0)

    @property
    def from_stock(self) -> bool:
        if self.from_sample:
            return False
        return not (self.empties or self.from_tip) and (self.dips_stock or not self.dips)


@dataclass(frozen=True, slots=True)
class Liquid:
    """What a sample vessel held at one moment, and where that came from."""

    contents_ul: dict[str, tuple[float, float]]
    """Each reagent, as `[low, high]`."""
    lots: dict[str, list[str]]
    origins: list[str]
    """Who made it: `run:NAME`, `no run`, or `recorded` for what a technician said was there."""
    suspect: list[str]
    """The pumps behind it that had been found to have drifted."""
    unchecked: list[str]
    """The pumps behind it whose next check was still to come."""
    interrupted: bool
    contents_mg: dict[str, tuple[float, float]] = field(default_factory=dict)
    """Each solid, dissolved or not."""
