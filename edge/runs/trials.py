"""Tells a new trial from the same sample measured again."""

from collections import defaultdict
from collections.abc import Sequence
from math import inf
from typing import Protocol

RIPENING_S = 60
"""A sample that has been held for this long may have changed by itself."""


class _Measured(Protocol):
    distance: float | None
    trial: int
    counts: bool


class Trials:
    """Told what happens to each vessel, in order."""

    def __init__(self, *, only_first_counts: bool) -> None:
        self._only_first_counts = only_first_counts
        self._ripened_s: defaultdict[str, float] = defaultdict(float)
        """Since the vessel's latest trial began."""
        self._has_a_distance: set[str] = set()

    def added_to(self, vessel: str) -> None:
        self._ripened_s[vessel] = inf

    def held(self, vessel: str, seconds: float) -> None:
        self._ripened_s[vessel] += seconds

    def number(self, vessel: str, measured: _Measured, earlier: Sequence[_Measured]) -> None:
        is_new = self._ripened_s[vessel] >= RIPENING_S
        if is_new:
            self._ripened_s[vessel] = 0
            self._has_a_distance.discard(vessel)
        measured.trial = earlier[-1].trial + is_new if earlier else 1
        if measured.distance is not None and self._only_first_counts:
            measured.counts = vessel not in self._has_a_distance
            self._has_a_distance.add(vessel)
