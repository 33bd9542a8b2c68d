"""Tells a new trial from the same sample measured again."""

from collections import defaultdict
from math import inf
from typing import Protocol

from protocol.events import RunOpened

RIPENING_S = 60
"""A sample that has been held for this long may have changed by itself."""


class _Sample(Protocol):
    number: int
    trials: int


class _Measured(Protocol):
    distance: float | None
    trial: int
    counts: bool


class Trials:
    """Told what happens to each sample, in order."""

    def __init__(self, opened: RunOpened) -> None:
        self._only_first_counts = opened.blind or bool(opened.finish)
        # Otherwise a hold would be a way to measure again for luck.
        self._ripens = not opened.finish or opened.finish.get("ripens")
        self._ripened_s: defaultdict[int, float] = defaultdict(float)
        """Since the sample's latest trial began."""
        self._seen: set[int] = set()
        self._has_a_distance: set[int] = set()

    def added_to(self, sample: _Sample) -> None:
        self._ripened_s[sample.number] = inf

    def held(self, sample: _Sample, seconds: float) -> None:
        if self._ripens:
            self._ripened_s[sample.number] += seconds

    def seen(self, sample: _Sample) -> None:
        """By a measurement, or in a picture."""
        if self._ripened_s[sample.number] >= RIPENING_S:
            self._ripened_s[sample.number] = 0
            self._has_a_distance.discard(sample.number)
            sample.trials += sample.number in self._seen
        self._seen.add(sample.number)

    def measured(self, sample: _Sample, measured: _Measured) -> None:
        self.seen(sample)
        measured.trial = sample.trials
        if measured.distance is not None and self._only_first_counts:
            measured.counts = sample.number not in self._has_a_distance
            self._has_a_distance.add(sample.number)
