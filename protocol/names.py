"""Looks up names and patterns, and suggests the near miss."""

from collections.abc import Collection, Iterable
from difflib import get_close_matches
from fnmatch import fnmatchcase

from protocol.model import InputError


def suggestion(name: str, known: Iterable[str]) -> str:
    by_lower_case = {candidate.lower(): candidate for candidate in known}
    if close := get_close_matches(name[:80].lower(), by_lower_case, n=1):
        return f"did you mean '{by_lower_case[close[0]]}'?"
    listed = list(by_lower_case.values())
    if not listed:
        return "there is none"
    return f"choose from {', '.join(listed[:16])}{' …' if len(listed) > 16 else ''}"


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
            raise InputError(f"'{pattern}' matches no {what}; {suggestion(pattern, known)}", *path)
        found.update(names)
    return frozenset(found)
