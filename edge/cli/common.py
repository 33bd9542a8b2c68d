"""What every command shares: the station's folder, and the exit statuses."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, NoReturn

import typer

from edge.files.folder import Folder
from edge.text import printable_lines

REFUSED = 1
BAD_INPUT = 2

HERE = Path()
# readable=False: a closed folder is for each command to explain, above all for `stop`.
Dir = Annotated[
    Path, typer.Option("--dir", envvar="STATIOND_DIR", readable=False, help="The station's folder.")
]
"""Use as `directory: Dir = HERE`."""


def say(text: str, *, err: bool = False) -> None:
    """For output that holds words from a client, a device or a file."""
    typer.echo(printable_lines(text), err=err)


def fail(message: str, status: int = REFUSED) -> NoReturn:
    say(message, err=True)
    raise typer.Exit(status)


def station_folder(directory: Path) -> Folder:
    folder = Folder(directory)
    try:
        folder.station_file.stat()
    except PermissionError:
        fail(f"{directory.absolute()} is closed to this user; use sudo.")
    except OSError:
        fail(
            f"{directory.absolute()} is not a station's folder: it has no station.toml.\n"
            "Name one with --dir or STATIOND_DIR, or make one with `stationd init`.",
            BAD_INPUT,
        )
    return folder


@contextmanager
def reporting() -> Iterator[None]:
    """Turns what can go wrong with files and input into a message and the right exit status."""
    try:
        yield
    except Exception as error:
        if (status := status_of(error)) is None:
            raise
        fail(str(error), status)


def status_of(error: Exception) -> int | None:
    """None for an error that is no fault of the files or the input."""
    from edge.files.toml_file import FileError
    from edge.journal.store import JournalError
    from protocol.model import InputError

    if isinstance(error, FileError | InputError):
        return BAD_INPUT
    return REFUSED if isinstance(error, JournalError | OSError) else None
