"""A simulated bench and its daemon, each in a process of its own."""

import json
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from edge.files.folder import Folder

_START_S = 90


@contextmanager
def simulation(
    folder: Folder, speed: float, seed: int, *, apart: bool = False
) -> Iterator[tuple[str, str]]:
    """Gives the daemon's address and the bench's. Edits the folder, so that must be a copy.
    `apart` keeps a terminal's Ctrl-C from them. Raises OSError if either process does not start."""
    directory = folder.root
    # The bench shares a PC with whatever else is running, and must not trip for that.
    text = folder.station_file.read_text(encoding="utf-8")
    patient = text.replace("heartbeat_timeout_ms = 500", "heartbeat_timeout_ms = 2000")
    folder.station_file.write_text(patient, encoding="utf-8")
    with (
        _process(directory, apart, "sim", f"--speed={speed}", f"--seed={seed}") as sim,
        _process(directory, apart, "run") as daemon,
    ):
        sim_url = _url_in(directory / "sim.json", sim, directory / "sim.log")
        yield _url_in(folder.endpoint, daemon, directory / "run.log"), sim_url


@contextmanager
def _process(
    directory: Path, apart: bool, name: str, *options: str
) -> Iterator[subprocess.Popen[bytes]]:
    command = [sys.executable, "-P", "-m", "edge", name, f"--dir={directory}", *options]
    with (
        (directory / f"{name}.log").open("wb") as log,
        subprocess.Popen(
            command, stdin=subprocess.DEVNULL, stdout=log, stderr=log, start_new_session=apart
        ) as process,
    ):
        try:
            yield process
        finally:
            process.terminate()


def _url_in(path: Path, process: subprocess.Popen[bytes], log: Path) -> str:
    deadline = time.monotonic() + _START_S
    while not path.exists():
        if process.poll() is not None or time.monotonic() > deadline:
            raise OSError(
                f"`stationd {log.stem}` did not start:\n{log.read_text(encoding='utf-8')}"
            )
        time.sleep(0.05)
    return str(json.loads(path.read_bytes())["url"])
