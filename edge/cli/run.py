"""`stationd run` and `stationd sim`."""

import os
import secrets
import shlex
import sys
import tempfile
from pathlib import Path
from typing import Annotated

import typer

from edge.cli.common import HERE, Dir, reporting, say, station_folder
from edge.cli.serving import serve
from edge.files.folder import Folder


def run(directory: Dir = HERE) -> None:
    """Run the daemon."""
    serve(station_folder(directory.absolute()))


def sim(
    speed: Annotated[float, typer.Option(help="How many times faster than real time.")] = 1,
    seed: Annotated[int | None, typer.Option(help="Chooses the bench's hidden errors.")] = None,
    directory: Dir = HERE,
    copy: Annotated[
        Path | None, typer.Option(help="Simulate a copy of the station, in this new folder.")
    ] = None,
    rules: Annotated[
        Path | None, typer.Option(help="Simulate a copy, with this file as its rules.")
    ] = None,
) -> None:
    """Run the simulated bench. With no bench.toml, it is derived, for a copy of the station."""
    from edge.simulation.written import is_whole, read_bench

    with reporting():
        if copy or rules or not is_whole(read_bench(directory)):
            directory = _copy_of(station_folder(directory), copy, rules)
    arguments = [
        f"--dir={directory}",
        f"--speed={speed}",
        *([] if seed is None else [f"--seed={seed}"]),
    ]
    # A process of its own, so that nothing of the daemon is loaded beside it.
    os.execv(sys.executable, [sys.executable, "-P", "-m", "simulators", *arguments])


def _copy_of(original: Folder, target: Path | None, rules: Path | None) -> Path:
    from edge.simulation.copy import write_copy

    name = f"stationd-sim-{secrets.token_hex(4)}"
    target = (target or Path(tempfile.gettempdir(), name)).absolute()
    for note in write_copy(original, target, rules):
        say(f"Note: {note}")
    say(
        f"The simulated copy of {original.root.absolute()} is in {target}.\n"
        "`stationd run` in the original would still open the real devices. "
        "To use the copy, in another terminal:\n"
        f"  export STATIOND_DIR={shlex.quote(str(target))}; unset STATIOND_URL STATIOND_CA_FILE\n"
        "  stationd run &\n"
        "  export STATIOND_TOKEN=$(stationd token add technician --role technician)\n"
        f'  {shlex.quote(sys.executable)} "$STATIOND_DIR/technician.py" &    # the work by hand\n'
        "  stationd commission    # once all have started"
    )
    return target


def register(app: typer.Typer) -> None:
    app.command()(run)
    app.command()(sim)
