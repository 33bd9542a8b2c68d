"""The bundled example stations."""

import json
import random
import socket
from collections.abc import Container
from contextlib import ExitStack, suppress
from functools import cache
from pathlib import Path
from string import Template

from edge.files.bundled import EXAMPLES
from edge.files.folder import inherit_owner
from edge.files.rules_file import rules_schema
from edge.files.toml_file import FileError
from protocol.names import require

RULES_SCHEMA = "rules.schema.json"


def example_names() -> list[str]:
    return sorted(path.parent.name for path in EXAMPLES.glob("*/station.toml"))


def write_example(name: str, directory: Path) -> list[str]:
    return write_bundled(EXAMPLES / require(name, example_names(), "example"), directory)


def write_bundled(station: Path, directory: Path) -> list[str]:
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
    ports = free_ports({key for each in templates.values() for key in each.get_identifiers()})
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


def free_ports(names: set[str], barred: Container[int] = ()) -> dict[str, int]:
    """From below the range that the kernel gives to outgoing connections, any of which could
    otherwise take a port between now and the start of its server."""
    ports: dict[str, int] = {}
    with ExitStack() as held:
        for name in names:
            while name not in ports:
                port, probe = random.randrange(10_000, 32_000), held.enter_context(socket.socket())
                with suppress(OSError):
                    probe.bind(("127.0.0.1", port))
                    if port not in barred:
                        ports[name] = port
    return ports
