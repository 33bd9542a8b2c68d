"""What a vessel holds, as intervals, and the arithmetic of moving it."""

from collections.abc import Mapping
from functools import lru_cache
from math import ceil, floor
from typing import NamedTuple

from interlocks.liquids.metered import UNMETERED, WORST_DRIFT, Metered
from interlocks.liquids.provenance import NO_PROVENANCE, Provenance
from interlocks.liquids.solids import (
    NO_SOLIDS,
    Solids,
    as_known,
    divided,
    loose_nl,
    shares,
    together,
)
from protocol.events import Amount
from protocol.volume import in_microlitres, microlitres

NOTHING = Amount(0, 0, 0)
# Whole nanolitres would lose a part that is diluted again and again.
_FINE_BELOW_NL = 1000

PartsUl = Mapping[str, tuple[float, float]]
"""The least and the most of each reagent."""


class Slug(NamedTuple):
    """A length of a tube. Every piece of it holds its share of these parts."""

    length_nl: float
    parts: Mapping[str, Amount]
    blur_nl: float = 0
    """How far pump error may have put its ends from where they should be."""


class Contents(NamedTuple):
    total: Amount
    """Its upper end has the room that the solids may take."""
    parts: Mapping[str, Amount]
    """The liquids."""
    traces: frozenset[str]
    """Every reagent that has been here since the last recorded clean."""
    unchecked: frozenset[str] = frozenset()
    """The pumps that have added to it since their last passed check."""
    suspect: bool = False
    """A drifted pump is behind it. Its provenance names that pump, unless it was vouched for."""
    provenance: Provenance = NO_PROVENANCE
    metered: Metered = UNMETERED
    solids: Solids = NO_SOLIDS

    @staticmethod
    def of(parts: Mapping[str, Amount]) -> "Contents":
        present = {reagent: amount for reagent, amount in parts.items() if amount.high}
        return Contents(total_of(list(present.values())), present, frozenset(present))

    @property
    def reagents(self) -> set[str]:
        """Those of which it may hold an amount, and not just a trace."""
        return {*self.parts, *self.solids}

    @property
    def is_exact(self) -> bool:
        return not self.solids and all(part.low == part.high for part in self.parts.values())

    def lots_by_reagent(self) -> dict[str, str | None]:
        """Of each liquid that is surely there, as a dose records them."""
        present = (reagent for reagent, part in self.parts.items() if part.low)
        return {each: ", ".join(self.provenance.lots_of(each)) or None for each in present}

    def error_nl(self, amount: Amount) -> float:
        """How far the truth may lie outside the interval of the total, or of a part."""
        return amount.slack + (amount.high * WORST_DRIFT if self.suspect else 0)

    def possible_ul(self) -> dict[str, tuple[float, float]]:
        """What may truly be there of each reagent, pump error included. A solid has the room that
        it may take, so that no prediction overlooks it."""
        ranges = {}
        for reagent, part in self.parts.items():
            low, high, error = part.low, part.high, self.error_nl(part)
            ranges[reagent] = in_microlitres((low - error if low > error else 0, high + error))
        for reagent, solid in self.solids.items():
            room_nl = solid.room_nl * (1 + WORST_DRIFT * self.suspect)
            ranges[reagent] = (0.0, ranges.get(reagent, NOTHING)[1] + microlitres(room_nl))
        return ranges

    def as_stepped(self) -> "Contents":
        """Each interval widened to take in what the plungers' whole steps came to."""
        if not (rounding := self.metered.rounding):
            return self
        total, parts, traces, unchecked, suspect, provenance, metered, solids = self
        total, parts = _widened(total, sum(rounding.values())), {**parts}
        for name, by_nl in rounding.items():
            if name in parts:
                parts[name] = _widened(parts[name], by_nl)
        return Contents(total, parts, traces, unchecked, suspect, provenance, metered, solids)

    @property
    def stepped_total(self) -> Amount:
        rounding = self.metered.rounding
        return _widened(self.total, sum(rounding.values())) if rounding else self.total

    def plus(self, added: "Contents") -> "Contents":
        total, parts, traces, unchecked, suspect, provenance, metered, solids = self
        if solids or added.solids:
            solids = together(solids, added.solids, liquids_meet=bool(parts and added.parts))
        elif total is NOTHING and traces <= added.traces and self == emptied(traces):
            return added  # as in a syringe or a tip, at every stroke
        summed = {**parts}
        for reagent, amount in added.parts.items():
            summed[reagent] = _sum(parts[reagent], amount) if reagent in parts else amount
        return Contents(
            _sum(total, added.total) if total is not NOTHING else added.total,
            summed,
            traces if added.traces <= traces else traces | added.traces,
            unchecked | added.unchecked if unchecked else added.unchecked,
            suspect or added.suspect,
            provenance.plus(added.provenance),
            metered.plus(added.metered),
            solids or NO_SOLIDS,
        )

    def split(self, taken: Amount) -> tuple["Contents", "Contents"]:
        """What is drawn off and what stays, taking the liquid to be well mixed."""
        (low, high, slack), parts, traces, unchecked, suspect, provenance, metered, solids = self
        low_left, high_left = low - taken.high, high - taken.low
        left = Amount(
            low_left if low_left > 0 else 0, high_left if high_left > 0 else 0, slack + taken.slack
        )
        if len(parts) == 1 and not solids:
            (reagent,) = parts
            remains = {reagent: left} if high_left > 0 else {}
            return (
                Contents(taken, {reagent: taken}, traces, unchecked, suspect, provenance),
                Contents(left, remains, traces, unchecked, suspect, provenance, metered),
            )
        rest = traces, unchecked, suspect, provenance
        least = min(1.0, taken.low / high) if high else 0.0
        most = min(1.0, taken.high / low) if low else 1.0
        drawn_solids = left_solids = NO_SOLIDS
        if self.solids:
            known = as_known(self.solids, self.parts)
            drawn_solids, left_solids = divided(known, self.total, taken)
            loose = loose_nl(known)  # so much of what is drawn, or of what stays, may be no liquid
            least = min(1.0, max(0, taken.low - loose) / high) if high else 0.0
            most = min(1.0, taken.high / (low - loose)) if low > loose else 1.0
        drawn_parts, left_parts = {}, {}
        for reagent, part in self.parts.items():
            # An error in any other part changes this one's share of what is drawn.
            fullest = part.high + part.slack
            richest = fullest / max(fullest, low - slack, 1)
            error = rounded_up((taken.slack + slack * most) * richest)
            drawn_parts[reagent] = _share(part, least, most, error, taken.high)
            left_parts[reagent] = _share(part, 1 - most, 1 - least, error, left.high)
        left_parts = {reagent: part for reagent, part in left_parts.items() if part.high}
        drawn, stays = self.metered.divided(self.parts, least, most)
        return (
            Contents(taken, drawn_parts, *rest, drawn, drawn_solids),
            Contents(left, left_parts, *rest, stays, left_solids),
        )

    def perhaps(self) -> "Contents":
        """Anything from none of this to all of it."""
        parts = {reagent: part._replace(low=0) for reagent, part in self.parts.items()}
        solids = shares(self.solids, 0, 1) if self.solids else NO_SOLIDS
        return self._replace(total=self.total._replace(low=0), parts=parts, solids=solids)

    def narrowed(
        self, doubted: "Contents", fraction: float, *, may_be_all: bool = False
    ) -> "Contents":
        """It was known to have between none and all of `doubted`; it has this fraction of the most
        that that could be. If it `may_be_all` that there was, a small part may have come whole."""

        def narrow(held: Amount, part: Amount) -> Amount:
            absent = part.high * (1 - fraction)
            if may_be_all and part.high < doubted.total.high:
                absent = max(0, part.high - doubted.total.high * fraction)
            high = max(0, held.high - floor(absent))
            return Amount(min(high, held.low + floor(part.low * fraction)), high, held.slack)

        parts = {
            reagent: narrow(held, doubted.parts.get(reagent, NOTHING))
            for reagent, held in self.parts.items()
        }
        present = {reagent: part for reagent, part in parts.items() if part.high}
        return self._replace(total=narrow(self.total, doubted.total), parts=present)


@lru_cache(256)
def emptied(traces: frozenset[str]) -> Contents:
    """Nothing, and no history, but these traces."""
    return Contents(NOTHING, {}, traces)


EMPTY = emptied(frozenset())


def total_of(amounts: list[Amount]) -> Amount:
    return Amount(*map(sum, zip(NOTHING, *amounts, strict=True)))


def _sum(a: Amount, b: Amount) -> Amount:
    return Amount(a[0] + b[0], a[1] + b[1], a[2] + b[2])


def _widened(amount: Amount, by_nl: float) -> Amount:
    if by_nl < 0:
        low = amount.low + by_nl
        return Amount(low if low > 0 else 0, amount.high, amount.slack)
    return Amount(amount.low, amount.high + by_nl, amount.slack) if by_nl else amount


def _share(part: Amount, least: float, most: float, error: float, ceiling: float) -> Amount:
    high = min(ceiling, rounded_up(part.high * most))
    return Amount(
        min(high, _rounded_down(part.low * least)), high, rounded_up(part.slack * most) + error
    )


def rounded_up(volume_nl: float) -> float:
    return volume_nl if 0 < volume_nl < _FINE_BELOW_NL else ceil(volume_nl)


def _rounded_down(volume_nl: float) -> float:
    return volume_nl if 0 < volume_nl < _FINE_BELOW_NL else floor(volume_nl)
