"""For the values that are made, and read, for every operation of a rehearsal."""

from dataclasses import dataclass
from typing import TypeVar, dataclass_transform

T = TypeVar("T")


@dataclass_transform(frozen_default=True)
def frozen_by_its_type(kind: type[T]) -> type[T]:
    """Only mypy refuses to change it. A frozen dataclass is slow to make, and a named tuple is
    slow both to make and to read."""
    return dataclass(slots=True, unsafe_hash=True)(kind)
