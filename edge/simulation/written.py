"""A `bench.toml` that the station's folder has already. It wins over what is derived."""

from difflib import get_close_matches
from pathlib import Path

from edge.files.toml_file import FileError, parse, read_text
from edge.simulation.parts import Table

BENCH_FILE, BENCH_FORMAT = "bench.toml", 1
_STATION_FILE = "station.toml"


def read_bench(directory: Path) -> Table | None:
    """Raises FileError. The simulator judges the rest of it."""
    if not (path := directory / BENCH_FILE).exists():
        return None
    bench = parse(BENCH_FILE, read_text(path), BENCH_FORMAT)
    for key in get_close_matches("extends", bench.keys() - {"extends"}, cutoff=0.7):
        raise FileError(BENCH_FILE, "unknown key; did you mean 'extends'?", key=key)
    if bench.get("extends", _STATION_FILE) != _STATION_FILE:
        raise FileError(BENCH_FILE, f'can only be "{_STATION_FILE}"', key="extends")
    devices = bench.get("devices", {})
    if not (isinstance(devices, dict) and all(isinstance(each, dict) for each in devices.values())):
        raise FileError(BENCH_FILE, "must have a table for each device", key="devices")
    return bench


def take_stand_ins(bench: Table | None, station: Table) -> None:
    """Moves each `stand_in` from the bench's table into the station's. Raises FileError."""
    told, tables = station.get("devices"), (bench or {}).get("devices", {})
    for name, table in list(tables.items()):
        if "stand_in" in table:
            stand_in, key = table.pop("stand_in"), f"devices.{name}.stand_in"
            if not (isinstance(told, dict) and isinstance(told.get(name), dict)):
                raise FileError(BENCH_FILE, f"{_STATION_FILE} has no such device", key=key)
            if not (isinstance(stand_in, dict) and stand_in.keys() - {"options"} == {"driver"}):
                raise FileError(BENCH_FILE, "must have driver, and may have options", key=key)
            told[name] |= {"options": {}, **stand_in}
            if not table:
                del tables[name]


def is_whole(bench: Table | None) -> bool:
    return bench is not None and "extends" not in bench


def extended(derived: Table, written: Table) -> Table:
    """Key by key. A table of another `kind` has other keys, so it stands alone."""
    merged = dict(derived)
    for key, value in written.items():
        old = derived.get(key)
        are_tables = isinstance(old, dict) and isinstance(value, dict)
        is_alike = are_tables and value.get("kind", derived[key].get("kind")) == derived[key].get(
            "kind"
        )
        merged[key] = extended(derived[key], value) if is_alike else value
    return merged
