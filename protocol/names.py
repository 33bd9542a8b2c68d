"""Looks up names and patterns, and suggests the near miss."""

import re
from collections.abc import Collection, Iterable
from difflib import get_close_matches
from fnmatch import fnmatchcase

from protocol.model import InputError


def suggestion(name: str, known: Iterable[str]) -> str:
    by_lower_case = {candidate.lower(): candidate for candidate in known}
    typed = name[:80].lower()
    ending_so = [each for each in by_lower_case if re.split("[-/.]", each)[-1] == typed]
    if close := ending_so if len(ending_so) == 1 else get_close_matches(typed, by_lower_case, n=1):
        return f"did you mean '{by_lower_case[close[0]]}'?"
    listed = [
        f"{names[0]} to {names[-1]}" if len(names) > 1 else names[0]
        for names in _by_labware(by_lower_case.values()).values()
    ]
    if not listed:
        return "there is none"
    return f"choose from {', '.join(listed[:16])}{' …' if len(listed) > 16 else ''}"


def _by_labware(names: Iterable[str]) -> dict[str, list[str]]:
    """The wells of each plate together, and every other name alone."""
    groups: dict[str, list[str]] = {}
    for name in names:
        groups.setdefault(name.partition("/")[0], []).append(name)
    return groups


def _pattern_suggestion(pattern: str, known: Collection[str]) -> str:
    """Never one well alone as the near miss of a plate: that rule would pass, and guard little."""
    groups = _by_labware(known)
    for close in get_close_matches(pattern.partition("/")[0][:80].lower(), groups, n=1):
        if "/" in (first := groups[close][0]):
            return f"write '{close}/*' for every well, '{first}' for one, or a list of them"
    return suggestion(pattern, known)


def require(name: str, known: Collection[str], what: str, *path: str | int) -> str:
    if name not in known:
        raise InputError(f"unknown {what} '{name}'; {suggestion(name, known)}", *path)
    return name


def matching(
    patterns: str | list[str], known: Collection[str], what: str, *path: str | int
) -> frozenset[str]:
    """The names that match. A pattern that matches nothing guards nothing, so it is an error."""
    found: set[str] = set()
    for pattern in [patterns] if isinstance(patterns, str) else patterns:
        names = [name for name in known if fnmatchcase(name, pattern)]
        if not names:
            hint = _pattern_suggestion(pattern, known)
            raise InputError(f"'{pattern}' matches no {what}; {hint}", *path)
        found.update(names)
    return frozenset(found)
