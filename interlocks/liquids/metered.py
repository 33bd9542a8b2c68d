"""How a liquid was measured out, as far as that could make its amounts wrong."""

from collections.abc import Mapping
from math import ceil
from typing import NamedTuple

from protocol.events import Amount

WORST_DRIFT = 0.25
"""A pump may be off by as much as calibration could ever correct."""

ByReagent = Mapping[str, float]


class Metered(NamedTuple):
    unproven: Mapping[str, ByReagent]
    """For each pump, the nanolitres that rest on its strokes since its last passed check."""
    rounding: ByReagent
    """The nanolitres by which whole plunger steps have come to more than was asked, or less."""

    def plus(self, other: "Metered") -> "Metered":
        if not (other.unproven or other.rounding):
            return self
        if self is UNMETERED:
            return other
        unproven = {**self.unproven}
        for pump, volumes in other.unproven.items():
            unproven[pump] = _added(unproven[pump], volumes) if pump in unproven else volumes
        rounding = _added(self.rounding, other.rounding) if other.rounding else self.rounding
        return Metered(unproven, rounding)

    def divided(
        self, parts: Mapping[str, Amount], least: float, most: float
    ) -> tuple["Metered", "Metered"]:
        """For what is drawn off, which is between these shares of the whole, and what stays."""
        if len(parts) == 1 or not (self.unproven or self.rounding):
            return UNMETERED, self
        whole = sum(part.high for part in parts.values()) or 1
        drawn: dict[str, ByReagent] = {}
        left: dict[str, ByReagent] = {}
        for pump, volumes in self.unproven.items():
            # An error in the whole changes the share that a fixed volume takes of every part.
            shift = most * sum(volumes.values()) / whole
            for kept, share in ((drawn, most), (left, 1 - least)):
                kept[pump] = {
                    name: ceil(
                        (volumes.get(name, 0) * share + part.high * shift) / (1 - WORST_DRIFT)
                    )
                    for name, part in parts.items()
                }
        taken = {name: round(volume * most) for name, volume in self.rounding.items()}
        stays = {name: volume - taken[name] for name, volume in self.rounding.items()}
        return Metered(drawn, taken), Metered(left, stays)

    def proven(self, pump: str) -> "Metered":
        rest = {name: volumes for name, volumes in self.unproven.items() if name != pump}
        return Metered(rest, self.rounding)


UNMETERED = Metered({}, {})


def by_stroke(pump: str, parts: Mapping[str, Amount], rounding_nl: int) -> Metered:
    """What one stroke adds to the liquid that it moves, or to the liquid that it leaves."""
    if len(parts) == 1:
        ((name, part),) = parts.items()
        rounding = {name: rounding_nl if part.high else 0} if rounding_nl else {}
        return Metered({pump: {name: part.high}}, rounding)
    volumes = {name: part.high for name, part in parts.items()}
    if not rounding_nl:
        return Metered({pump: volumes}, {})
    whole = sum(volumes.values()) or 1
    shares = {name: round(rounding_nl * volume / whole) for name, volume in volumes.items()}
    return Metered({pump: volumes}, shares)


def _added(some: ByReagent, more: ByReagent) -> ByReagent:
    summed = {**some}
    for name, volume in more.items():
        summed[name] = summed.get(name, 0) + volume
    return summed
