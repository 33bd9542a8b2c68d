"""Where an exam is sat: on a simulated bench made for it, or on a station that is running."""

import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from edge.api.tokens import Tokens
from edge.exams.file import Exam
from edge.exams.fit import require_fit
from edge.files.bundled import EXAMPLES, EXAMS
from edge.files.examples import write_bundled
from edge.files.folder import Folder
from edge.files.ports import ChoosePorts, free_ports
from edge.files.station_file import load_station
from edge.files.toml_file import FileError, parse, read_text
from edge.service.simulation import simulation

_COMMISSIONING_S = 1800
# What a station that has run leaves in its folder.
_LEFT_BEHIND = ("state", "sim", "sim.json", "journal.mark", "*.log", "*.token", ".*", "__pycache__")


@dataclass(frozen=True)
class Bench:
    folder: Folder
    token: str | None = None
    """A person's. $STATIOND_TOKEN, if None."""
    control_url: str | None = None
    """The simulator's, if the bench was made for the exam."""
    seed: int | None = None


def is_bundled(station: Path) -> bool:
    return station.resolve().parent in (EXAMPLES.resolve(), EXAMS.resolve())


def is_simulated(station: Path) -> bool:
    if is_bundled(station):
        return True
    told = parse("station.toml", read_text(Folder(station).station_file), 1)
    return told.get("simulated") is True and (station / "bench.toml").is_file()


def write_station(exam: Exam, directory: Path, choose: ChoosePorts = free_ports) -> None:
    """The exam's station, as it was before it first ran."""
    if is_bundled(exam.station):
        write_bundled(exam.station, directory, choose)
        return
    if directory.resolve().is_relative_to(exam.station):
        raise FileError(str(directory), "is inside the station's folder; choose another")
    fresh = shutil.ignore_patterns(*_LEFT_BEHIND)
    shutil.copytree(exam.station, directory, ignore=fresh, dirs_exist_ok=True)


@contextmanager
def simulated_bench(exam: Exam, seed: int, speed: float) -> Iterator[Bench]:
    """Commissioned, in a temporary folder. Raises OSError, FileError or InputError."""
    with ExitStack() as stack:
        folder = Folder(Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="stationd-"))))
        write_station(exam, folder.root)
        require_fit(exam, load_station(folder).layout)
        token = Tokens(folder).add("examiner", "technician")
        _, control_url = stack.enter_context(simulation(folder, speed, seed, apart=True))
        own = {"STATIOND_DIR": str(folder.root), "STATIOND_TOKEN": token}
        environment = {**without_our_settings(), **own}
        technician = stack.enter_context(_technician(environment))
        _commission(environment)
        if not exam.file.attended:
            technician.terminate()
        yield Bench(folder, token, control_url, seed)


def sample_vessels(described: dict[str, Any]) -> list[str]:
    return [name for name, each in described.items() if each["role"] == "sample"]


def without_our_settings() -> dict[str, str]:
    return {key: value for key, value in os.environ.items() if not key.startswith("STATIOND_")}


@contextmanager
def _technician(environment: dict[str, str]) -> Iterator[subprocess.Popen[bytes]]:
    command = [sys.executable, "-P", str(EXAMPLES / "technician.py")]
    with subprocess.Popen(command, env=environment, stdout=subprocess.DEVNULL) as process:
        try:
            yield process
        finally:
            process.terminate()


def _commission(environment: dict[str, str]) -> None:
    command = [sys.executable, "-P", "-m", "edge", "commission", "--yes"]
    try:
        subprocess.run(
            command, env=environment, capture_output=True, check=True, timeout=_COMMISSIONING_S
        )
    except subprocess.SubprocessError as error:
        said = (getattr(error, "stderr", None) or b"It took too long.").decode(errors="replace")
        raise OSError(f"The simulated bench could not be commissioned:\n{said}") from None
