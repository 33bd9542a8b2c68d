"""What every command shares: the station's folder, and the exit statuses."""

from pathlib import Path
from typing import Annotated, NoReturn

import typer

REFUSED = 1
BAD_INPUT = 2

HERE = Path()
Dir = Annotated[Path, typer.Option("--dir", envvar="STATIOND_DIR", help="The station's folder.")]
"""Use as `directory: Dir = HERE`."""


def fail(message: str, status: int = REFUSED) -> NoReturn:
    typer.echo(message, err=True)
    raise typer.Exit(status)
