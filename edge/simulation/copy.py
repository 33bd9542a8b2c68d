"""Writes the folder of a simulated copy. The original is only read, and its `state/` not even."""

import shutil
import tempfile
from copy import deepcopy
from pathlib import Path, PurePath

import tomlkit

from edge.files.bundled import EXAMPLES
from edge.files.folder import Folder
from edge.files.profile_file import read_profiles
from edge.files.rules_file import parse_rules, read_rules
from edge.files.station_file import equipment_from, filled_in
from edge.files.toml_file import FileError, located, parse, read_text
from edge.files.validation import validate
from edge.simulation.bench import bench_for
from edge.simulation.parts import Facts, Table
from edge.simulation.wiring import rewire
from edge.simulation.written import BENCH_FILE, read_bench, take_stand_ins
from interlocks.rules.sensor import SensorRule
from protocol.station import STATION_FORMAT, StationFile

_TECHNICIAN = "technician.py"
_OWN = ("station.toml", "rules.toml", BENCH_FILE, _TECHNICIAN, "state", "sim", "sim.json")
_HEADING = "# Written by `stationd sim`, for a simulated copy. Edit the original, not this.\n"


def write_copy(original: Folder, target: Path, rules_file: Path | None = None) -> list[str]:
    """Returns notes of where the simulation falls short. Raises FileError or OSError."""
    with tempfile.TemporaryDirectory() as scratch:
        notes = _write(original, Folder(Path(scratch)), rules_file or original.rules_file)
        for name in (*_OWN, "journal.mark", *(path.name for path in Path(scratch).iterdir())):
            if (target / name).exists() or (target / name).is_symlink():
                raise FileError(str(target / name), "already exists; choose another folder")
        target.mkdir(mode=0o700, parents=True, exist_ok=True)
        for path in list(Path(scratch).iterdir()):
            shutil.move(path, target)
    return notes


def _write(original: Folder, copy: Folder, rules_file: Path) -> list[str]:
    file, text = original.station_file.name, read_text(original.station_file)
    bench, rules_text = read_bench(original.root), read_rules(rules_file)
    with located(file, text):
        written = parse(file, text, STATION_FORMAT) | {"simulated": True}
        take_stand_ins(bench, written)
        station = validate(StationFile, filled_in(deepcopy(written), original))
        texts = read_profiles(original, station)
        wiring = rewire(written, station, texts, original.root)
        for name, labware in wiring.station.get("labware", {}).items():
            labware["definition"] = _inside(source := labware["definition"], f"labware/{name}.json")
            _save(copy.root / labware["definition"], read_text(original.root / source))
        for number, (source, profile) in enumerate(texts.items()):
            _save(copy.root / (kept := _inside(source, f"profiles/{number}.toml")), profile)
            for device in wiring.station["devices"].values():
                device["driver"] = kept if device["driver"] == source else device["driver"]
        layout = equipment_from(deepcopy(wiring.station), text, copy).layout
        rules = parse_rules(rules_text, layout, rules_file.name).file.rule
        facts = Facts(layout, [rule for rule in rules if isinstance(rule, SensorRule)])
        bench = bench_for(facts, wiring, bench)
    _save(copy.station_file, _as_toml(wiring.station))
    _save(copy.root / BENCH_FILE, _as_toml(bench))
    _save(copy.rules_file, rules_text)
    # Never the station's own, which is anyone's code.
    shutil.copyfile(EXAMPLES / _TECHNICIAN, copy.root / _TECHNICIAN)
    return [*wiring.replaced.values(), *facts.notes]


def _inside(file: str, otherwise: str) -> str:
    """A file keeps its name, unless that leads out of the copy or is one of the copy's own."""
    path = PurePath(file)
    is_plain = path.parts and not (
        path.is_absolute() or ".." in path.parts or path.parts[0] in _OWN
    )
    return file if is_plain else otherwise


def _save(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, encoding="utf-8")


def _as_toml(table: Table) -> str:
    return _HEADING + tomlkit.dumps(_given(table))


def _given(table: Table) -> Table:
    """TOML has no null."""
    return {
        key: _given(value) if isinstance(value, dict) else value
        for key, value in table.items()
        if value is not None
    }
