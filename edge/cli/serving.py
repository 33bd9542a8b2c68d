"""Starts the daemon without the command line's library, which it would hold for all its life."""

import os
import signal
import sys
from pathlib import Path

from edge.cli.lean_imports import lean_imports
from edge.files.folder import Folder
from edge.files.openssl_need import needs_openssl


def folder_to_run(arguments: list[str]) -> Folder | None:
    """For the usual ways to write `stationd run`. Any other, and any mistake, is left to typer."""
    match arguments:
        case ["run"]:
            directory = os.environ.get("STATIOND_DIR", "")
        case ["run", "--dir", directory] | ["--dir", directory, "run"]:
            pass
        case _:
            return None
    folder = Folder(Path(directory).absolute())
    return folder if os.access(folder.station_file, os.R_OK) else None


def serve(folder: Folder) -> None:
    try:
        with lean_imports(with_openssl=needs_openssl(folder)):
            from edge import daemon
        daemon.run(folder)
    except KeyboardInterrupt:  # before the daemon took over the signal
        sys.exit(128 + signal.SIGINT)
    except Exception as error:
        from edge.cli.common import say, status_of

        if (status := status_of(error)) is None:
            raise
        say(str(error), err=True)
        sys.exit(status)
