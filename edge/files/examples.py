"""The bundled example stations."""

import json
from functools import cache
from pathlib import Path
from string import Template

from edge.files.bundled import EXAMPLES
from edge.files.folder import inherit_owner
from edge.files.ports import ChoosePorts, free_ports
from edge.files.rules_file import rules_schema
from edge.files.toml_file import FileError
from protocol.names import require

RULES_SCHEMA = "rules.schema.json"


def example_names() -> list[str]:
    return sorted(path.parent.name for path in EXAMPLES.glob("*/station.toml"))


def write_example(name: str, directory: Path, choose: ChoosePorts = free_ports) -> list[str]:
    return write_bundled(EXAMPLES / require(name, example_names(), "example"), directory, choose)


def write_bundled(station: Path, directory: Path, choose: ChoosePorts) -> list[str]:
    """Returns the names of the files. Never overwrites one."""
    sources = sorted(path for path in station.iterdir() if path.is_file())
    texts = {path.name: path.read_text(encoding="utf-8") for path in sources}
    for shared in ("plate.json", "technician.py"):
        if shared in texts["station.toml"]:
            texts[shared] = (EXAMPLES / shared).read_text(encoding="utf-8")
    for file in texts:
        if (directory / file).exists():
            raise FileError(str(directory / file), "already exists; choose another folder")
    templates = {file: Template(text) for file, text in texts.items() if file.endswith(".toml")}
    names = sorted({key for each in templates.values() for key in each.get_identifiers()})
    ports = dict(zip(names, choose(len(names)), strict=True))
    texts |= {file: template.substitute(ports) for file, template in templates.items()}
    texts[RULES_SCHEMA] = _schema_text()
    directory.mkdir(parents=True, exist_ok=True)
    for file, text in texts.items():
        (directory / file).write_text(text, encoding="utf-8")
        inherit_owner(directory / file)
    return list(texts)


@cache
def _schema_text() -> str:
    """Slow to make, and every training episode writes a station."""
    return json.dumps(rules_schema(), indent=1)
