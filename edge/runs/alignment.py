"""Lines a plan up with the steps that were taken, by edit distance."""

from collections.abc import Hashable, Mapping, Sequence
from enum import IntEnum
from typing import Any

import numpy as np
from numpy.typing import NDArray

Step = Mapping[str, Any]
_OF_ANOTHER_KIND = 3
"""More than it costs to skip one step and add another, so the two are never paired."""


class Move(IntEnum):
    PAIR = 0
    UNPLANNED = 1
    SKIP = 2


def best_moves(plan: Sequence[Step], taken: Sequence[Step], *, is_over: bool) -> NDArray[np.uint8]:
    """For each tail of the plan and of the steps taken, how the fewest changes begin. While a run
    is open, the plan's end is yet to come, and costs nothing."""
    values, places = _Values(taken), np.arange(len(taken) + 1, dtype=np.int32)
    moves = np.full((len(plan) + 1, len(places)), Move.SKIP, np.uint8)
    moves[-1], below = Move.UNPLANNED, places[::-1]
    for index in reversed(range(len(plan))):
        paired = below[1:] + values.pairing_costs(plan[index])
        now = np.append(np.minimum(paired, below[:-1] + 1), below[-1] + is_over)
        # Or it is paired or skipped further on, and each step until then is unplanned.
        costs = np.minimum.accumulate((now + places)[::-1])[::-1] - places
        moves[index, :-1][costs[:-1] == costs[1:] + 1] = Move.UNPLANNED
        moves[index, :-1][costs[:-1] == paired] = Move.PAIR
        below = costs
    return moves


def differing(planned: Step, taken: Step) -> list[str]:
    return [key for key in _fixed(planned) if _in_order(planned[key]) != _in_order(taken.get(key))]


def _fixed(step: Step) -> list[str]:
    return [key for key, value in step.items() if value is not None]


def _in_order(value: object) -> object:
    """A recipe's order matters."""
    return list(value.items()) if isinstance(value, dict) else value


def _hashable(value: object) -> Hashable:
    if isinstance(value, dict):
        return frozenset((key, _hashable(each)) for key, each in value.items())
    if isinstance(value, list | tuple):
        return isinstance(value, list), *map(_hashable, value)
    return value


class _Values:
    """Numbers the values in the steps taken, so that a planned step meets all of them at once."""

    def __init__(self, taken: Sequence[Step]) -> None:
        self._numbers: dict[Hashable, int] = {}
        self._absent = np.zeros(len(taken), np.int32)
        self._columns = {key: self._absent.copy() for key in {key for s in taken for key in s}}
        for place, step in enumerate(taken):
            for key, value in step.items():
                number = self._numbers.setdefault(
                    _hashable(_in_order(value)), len(self._numbers) + 1
                )
                self._columns[key][place] = number

    def pairing_costs(self, planned: Step) -> NDArray[np.int32]:
        unlike = {
            key: self._columns.get(key, self._absent)
            != self._numbers.get(_hashable(_in_order(planned[key])), -1)
            for key in _fixed(planned)
        }
        is_changed = np.any(list(unlike.values()), axis=0)
        return np.where(unlike["do"], np.int32(_OF_ANOTHER_KIND), is_changed)
