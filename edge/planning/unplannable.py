"""What a plan is made of, and how planning gives up."""

from collections.abc import Iterator
from math import ceil

from protocol.operations import Operation
from protocol.records import Violation

MAX_STROKES = 250

Operations = Iterator[Operation]
"""A plan reads the scratch ledger as it goes, where all that it has yielded is carried out."""


class Unplannable(Exception):
    def __init__(
        self, kind: str, message: str, remedy: str, violation: type[Violation] = Violation
    ) -> None:
        super().__init__(message)
        self.violation = violation(f"station:{kind}", kind, message, remedy)


def stroke_volumes_nl(volume_nl: int, largest_nl: int) -> list[int]:
    """A dose in as few strokes as will do, all of nearly one size."""
    strokes = ceil(volume_nl / largest_nl)
    # The interlock refuses one that is too large, with every limit that it breaks.
    if strokes == 1 or strokes > MAX_STROKES:
        return [volume_nl]
    return [volume_nl // strokes + (index < volume_nl % strokes) for index in range(strokes)]
