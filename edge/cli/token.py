"""`stationd token`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from edge.cli.common import BAD_INPUT, HERE, Dir, fail, reporting
from edge.files.folder import Folder

if TYPE_CHECKING:
    from edge.api.tokens import Tokens

commands = typer.Typer(help="Who may connect.", no_args_is_help=True)


def _tokens(directory: Path) -> "Tokens":
    from edge.api.tokens import Tokens

    if not Folder(directory).station_file.exists():
        fail(
            f"{directory.absolute()} is not a station's folder: it has no station.toml.", BAD_INPUT
        )
    return Tokens(Folder(directory))


@commands.command()
def add(
    name: Annotated[str, typer.Argument(help="Who it is for. The journal gives this name.")],
    role: Annotated[str, typer.Option(help="observer, coordinator, technician or safety_officer.")],
    directory: Dir = HERE,
) -> None:
    """Make a token and print it. It cannot be shown again."""
    with reporting():
        typer.echo(_tokens(directory).add(name, role))


def register(app: typer.Typer) -> None:
    app.add_typer(commands, name="token")
