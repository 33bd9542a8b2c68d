"""How much of a reagent was used in any recent window, in bounded memory."""

from bisect import bisect_right
from typing import NamedTuple

_MAX_MARKS = 512


class Usage(NamedTuple):
    total_nl: float = 0
    marks: tuple[tuple[float, float], ...] = ()
    """For each burst of use: a time by which it was over, and the total before it."""

    def plus(self, volume_nl: float, now_s: float) -> "Usage":
        marks = self.marks
        if not marks or marks[-1][0] < now_s:
            marks = (*_thinned(marks), (now_s + 1, self.total_nl))
        return Usage(self.total_nl + volume_nl, marks)

    def then(self, later: "Usage") -> "Usage":
        marks = tuple((time_s, self.total_nl + before_nl) for time_s, before_nl in later.marks)
        return Usage(self.total_nl + later.total_nl, self.marks + marks)

    def since(self, start_s: float) -> float:
        first = bisect_right(self.marks, start_s, key=lambda mark: mark[0])
        return self.total_nl - self.marks[first][1] if first < len(self.marks) else 0


UNUSED = Usage()


def _thinned(marks: tuple[tuple[float, float], ...]) -> tuple[tuple[float, float], ...]:
    """Merge the two bursts that are closest for their age. Use only ever moves later in time."""
    if len(marks) < _MAX_MARKS:
        return marks
    newest = marks[-1][0] + 1

    def blur(i: int) -> float:
        return (marks[i + 1][0] - marks[i - 1][0]) / (newest - marks[i][0])

    i = min(range(1, len(marks) - 1), key=blur)
    return (*marks[:i], (marks[i + 1][0], marks[i][1]), *marks[i + 2 :])
