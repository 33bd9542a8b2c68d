"""Writes an exam as a Harbor task: the agent, the lab and the verifier each get a container."""

import re
import shutil
from importlib import metadata
from importlib.util import find_spec
from pathlib import Path

from edge.exams.bench import is_simulated, write_station
from edge.exams.file import Exam
from edge.exams.fit import require_fit
from edge.exams.instruction import instruction
from edge.exams.toml_text import as_toml
from edge.files.bundled import HARBOR
from edge.files.folder import Folder
from edge.files.station_file import load_station
from edge.files.toml_file import FileError
from edge.version import VERSION
from protocol.model import InputError
from protocol.service import is_loopback

_PACKAGES = ("protocol", "interlocks", "drivers", "vision", "edge", "simulators", "stationd_client")
_NOT_SOURCE = shutil.ignore_patterns("__pycache__", "firmware", "systemd")


def write_task(exam: Exam, seed: int, out: Path) -> None:
    """Raises FileError or InputError, and then leaves nothing."""
    if not is_simulated(exam.station):
        raise InputError("must be simulated, with a bench.toml, to go in a container", "station")
    if out.exists():
        raise FileError(str(out), "already exists; choose another folder")
    try:
        shutil.copytree(HARBOR, out, ignore=_NOT_SOURCE)
        _write_lab(exam, seed, out / "environment/lab")
        shutil.copytree(
            Path(__file__).with_name("reference"), out / "solution/reference", ignore=_NOT_SOURCE
        )
        _write(out / "environment/requirements.txt", "\n".join(_pinned("mcp", "numpy")) + "\n")
        _write(out / "instruction.md", instruction(exam.file))
        _write(out / "task.toml", as_toml(_task(exam)))
    except BaseException:
        shutil.rmtree(out, ignore_errors=True)
        raise


def _task(exam: Exam) -> dict[str, object]:
    name = re.sub(r"[^A-Za-z0-9]+", "-", exam.name).strip("-") or "exam"
    lab = {"name": "lab", "transport": "streamable-http", "url": "http://lab:8000/mcp"}
    finish = {"service": "lab", "command": "cd /work && sh /lab/finish.sh", "timeout_sec": 900}
    return {
        "schema_version": "1.4",
        "artifacts": [{"service": "lab", "source": "/work/results"}],
        "task": {"name": f"stationd/{name}", "description": "An exam on a simulated lab bench."},
        "metadata": {"stationd": VERSION, "simulated": True},
        "agent": {"timeout_sec": exam.file.time_limit_s},
        "environment": {"build_timeout_sec": 1800, "mcp_servers": [lab]},
        "verifier": {"environment_mode": "separate", "collect": [finish]},
    }


def _write_lab(exam: Exam, seed: int, lab: Path) -> None:
    write_station(exam, lab / "station")
    layout = load_station(Folder(lab / "station")).layout
    require_fit(exam, layout)
    server = layout.station.server
    if not is_loopback(server.host):
        problem = f'must be "127.0.0.1", not "{server.host}", or the agent could reach the daemon'
        raise FileError("station.toml", problem, key="server.host")
    fixed = {**exam.file.model_dump(exclude_none=True), "station": "./station", "seed": seed}
    _write(lab / "exam.toml", as_toml(fixed))
    _write_stationd(lab / "stationd")


def _write_stationd(project: Path) -> None:
    """This very installation, so that the task scores alike wherever and whenever it is built."""
    for package in _PACKAGES:
        spec = find_spec(package)
        assert spec and spec.origin
        shutil.copytree(Path(spec.origin).parent, project / package, ignore=_NOT_SOURCE)
    needs = [each for each in metadata.requires("stationd") or () if "extra ==" not in each]
    names = [re.split(r"[^\w.-]", each)[0] for each in needs]
    names = [name for name in names if not name.startswith("stationd")]
    pyproject = {
        "build-system": {"requires": ["hatchling"], "build-backend": "hatchling.build"},
        "project": {"name": "stationd", "version": VERSION, "dependencies": _pinned(*names, "mcp")},
        "tool": {"hatch": {"build": {"targets": {"wheel": {"packages": list(_PACKAGES)}}}}},
    }
    _write(project / "pyproject.toml", as_toml(pyproject))


def _pinned(*names: str) -> list[str]:
    return [f"{name}=={metadata.version(name)}" for name in names]


def _write(path: Path, text: str) -> None:
    path.write_text(text, encoding="utf-8")
