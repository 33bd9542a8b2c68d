"""`stationd run` and `stationd sim`."""

import os
import sys
from typing import Annotated

import typer

from edge.cli.common import HERE, Dir, fail, reporting, station_folder


def run(directory: Dir = HERE) -> None:
    """Run the daemon."""
    # structlog loads rich if it can: 4 MiB and a slower start, for a renderer that we do not use.
    sys.modules["rich"] = None  # type: ignore[assignment]
    from edge import daemon

    del sys.modules["rich"]
    with reporting():
        try:
            daemon.run(station_folder(directory.absolute()))
        except daemon.CannotStart as error:
            fail(str(error))


def sim(
    speed: Annotated[float, typer.Option(help="How many times faster than real time.")] = 1,
    seed: Annotated[int | None, typer.Option(help="Chooses the bench's hidden errors.")] = None,
    directory: Dir = HERE,
) -> None:
    """Run the simulated bench."""
    arguments = [
        f"--dir={directory}",
        f"--speed={speed}",
        *([] if seed is None else [f"--seed={seed}"]),
    ]
    # A process of its own, so that nothing of the daemon is loaded beside it.
    os.execv(sys.executable, [sys.executable, "-P", "-m", "simulators", *arguments])


def register(app: typer.Typer) -> None:
    app.command()(run)
    app.command()(sim)
