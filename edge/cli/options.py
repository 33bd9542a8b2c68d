"""The options that come before a command."""

import os
from pathlib import Path
from typing import Annotated

import typer


def _print_version(asked: bool) -> None:
    if asked:
        from edge.version import VERSION

        typer.echo(f"stationd {VERSION}")
        raise typer.Exit


def _options(
    directory: Annotated[
        Path | None, typer.Option("--dir", readable=False, help="The station's folder.")
    ] = None,
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    if directory:
        os.environ["STATIOND_DIR"] = str(directory)


def register(app: typer.Typer) -> None:
    app.callback()(_options)
