"""What a `bench.toml` that extends the station says, and would say to no effect."""

from collections.abc import Collection

from edge.simulation.parts import Table
from protocol.model import InputError
from protocol.names import suggestion

# A new one has this key, so one without it is meant to change one that is derived.
_OF_A_NEW = {"devices": "kind", "vessels": "capacity_ul", "plates": "rows", "racks": "rows"}
_REAGENT_TABLES = ("contents_ul", "contents_mg")


def require_fit(derived: Table, written: Table, reagents: Collection[str]) -> None:
    """Raises InputError."""
    for group, mark in _OF_A_NEW.items():
        known = derived.get(group, {})
        for name, table in _tables_in(written.get(group)).items():
            if name not in known and mark not in table:
                raise _unknown(name, known, group)
    for name, table in _tables_in(written.get("devices")).items():
        device = derived["devices"].get(name, {})
        if "readings" in device and table.get("kind", device["kind"]) == device["kind"]:
            for reading in _tables_in(table.get("readings")).keys() - device["readings"].keys():
                raise _unknown(reading, device["readings"], "devices", name, "readings")
    _require_alike(derived, written, {each.lower(): each for each in reagents}, ())


def _tables_in(group: object) -> Table:
    found = group.items() if isinstance(group, dict) else ()
    return {name: each for name, each in found if isinstance(each, dict)}


def _unknown(name: str, known: Collection[str], *path: str) -> InputError:
    what = path[-1].removesuffix("s")
    problem = f"the derived bench has no such {what}; {suggestion(name, known)}"
    return InputError(problem, *path, name)


def _require_alike(
    derived: Table, written: Table, reagents: dict[str, str], path: tuple[str, ...]
) -> None:
    """The bench may hold a liquid that the station does not know, but not a respelt one."""
    for key, value in written.items():
        old = derived.get(key)
        if isinstance(value, dict):
            _require_alike(old if isinstance(old, dict) else {}, value, reagents, (*path, key))
        elif isinstance(value, str) and isinstance(old, int | float) and key != "port":
            raise InputError(f"must not be text: it replaces {old}", *path, key)
        elif (
            any(each in _REAGENT_TABLES for each in path)
            and key.lower() in reagents
            and key not in reagents.values()
        ):
            raise InputError(f"the station writes it '{reagents[key.lower()]}'", *path, key)
