"""A key that is right but for its unit. Renaming it alone would change what its number means."""

from collections.abc import Collection

# Each as a key ends in it, with its symbol and its size in the least of its kind.
_UNITS = (
    {
        "nl": ("nL", 1),
        "ul": ("µL", 10**3),
        "µl": ("µL", 10**3),
        "ml": ("mL", 10**6),
        "l": ("L", 10**9),
    },
    {"ug": ("µg", 1), "mg": ("mg", 10**3), "g": ("g", 10**6), "kg": ("kg", 10**9)},
    {"umol": ("µmol", 1), "mmol": ("mmol", 10**3), "mol": ("mol", 10**6)},
    {"mm": ("mm", 1), "cm": ("cm", 10), "m": ("m", 1000)},
    {
        "ms": ("ms", 1),
        "s": ("s", 1000),
        "min": ("min", 60_000),
        "h": ("h", 3_600_000),
        "days": ("day", 86_400_000),
    },
)


def in_another_unit(key: str, known: Collection[str]) -> str | None:
    """Advice, if a known key has the same stem and a unit of the same kind."""
    stem, _, typed = key.lower().rpartition("_")
    for units in (each for each in _UNITS if typed in each):
        given, given_size = units[typed]
        for ending, (symbol, size) in units.items():
            if (right := f"{stem}_{ending}") in known and size != given_size:
                if given_size > size:
                    factor = f"1 {given} is {given_size // size} {symbol}"
                else:
                    factor = f"1 {symbol} is {size // given_size} {given}"
                return f"write '{right}', and convert the number: {factor}"
    return None
