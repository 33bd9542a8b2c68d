"""Finds one line that fits several patterns, for a query whose reply holds several values."""

import re
from typing import NamedTuple


class Gap(NamedTuple):
    """Any characters but these."""

    barred: frozenset[str] = frozenset()


class Slot(NamedTuple):
    """A value, by the patterns that find it here."""

    patterns: frozenset[str]


Line = tuple[str | Gap | Slot, ...]
# Better is: fewer values that share a slot, more room left for other patterns, then shorter.
_Fit = tuple[int, int, int, Line]


def line_of(pattern: str) -> Line:
    parts = re.findall(r"\{value\}|\{any\}|\{column\}|.", " ".join(pattern.split()))

    def piece(at: int, part: str) -> str | Gap | Slot:
        if part == "{column}":
            beside = parts[at + 1 : at + 2] or parts[:at][-1:] or [" "]
            return Gap(frozenset(beside))
        if part == "{value}":
            return Slot(frozenset([pattern]))
        return Gap() if part == "{any}" else part

    return tuple(piece(at, part) for at, part in enumerate(parts))


def lines_for(patterns: list[str]) -> list[Line]:
    """As few as can be. Patterns that no one line fits are the lines of a longer reply."""
    lines: list[Line] = []
    for new in map(line_of, dict.fromkeys(patterns)):
        for at, line in enumerate(lines):
            if (both := _fitting(line, new)) is not None:
                lines[at] = both
                break
        else:
            lines.append(new)
    return lines


def _fitting(one: Line, other: Line) -> Line | None:
    """`best[i, j]` fits `one[i:]` and `other[j:]`."""
    best: dict[tuple[int, int], _Fit] = {(len(one), len(other)): (0, 0, 0, ())}
    for i in range(len(one), -1, -1):
        for j in range(len(other), -1, -1):
            steps = _steps(one[i] if i < len(one) else None, other[j] if j < len(other) else None)
            fits = [
                (rest[0] + shares, rest[1] - gaps, rest[2] + len(made), made + rest[3])
                for down, along, made in steps
                if (rest := best.get((i + down, j + along)))
                for shares in [down and along and isinstance(one[i], Slot)]
                for gaps in [any(isinstance(each, Gap) for each in made)]
            ]
            if fits:
                best[i, j] = min(fits, key=lambda fit: fit[:3])
    return best[0, 0][3] if (0, 0) in best else None


def _steps(a: str | Gap | Slot | None, b: str | Gap | Slot | None) -> list[tuple[int, int, Line]]:
    """How far each line can advance, and what that adds to the one that fits both."""
    if isinstance(a, Gap) and isinstance(b, Gap):
        both = (Gap(a.barred | b.barred),)
        return [(1, 0, both), (0, 1, both)]
    if isinstance(a, Gap):
        return [(1, 0, ())] + ([(0, 1, (b,))] if b and b not in a.barred else [])
    if isinstance(b, Gap):
        return [(along, down, made) for down, along, made in _steps(b, a)]
    if isinstance(a, Slot) and isinstance(b, Slot):
        return [(1, 1, (Slot(a.patterns | b.patterns),))]
    return [(1, 1, (a,))] if a and a == b else []


def spelled(line: Line, values: dict[str, str]) -> str:
    """`values` is by pattern. Of those that share a slot, the last holds."""

    def text(piece: str | Gap | Slot) -> str:
        if isinstance(piece, Slot):
            return [value for pattern, value in values.items() if pattern in piece.patterns][-1]
        return "x" if isinstance(piece, Gap) else piece

    return "".join(map(text, line))
