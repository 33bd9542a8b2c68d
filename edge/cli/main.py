"""The `stationd` command."""

import gc
import os
import sys
from importlib import import_module
from pathlib import Path
from pkgutil import iter_modules
from typing import Annotated

import typer

import edge.cli

# Imports make many objects and little garbage.
_OBJECTS_BETWEEN_COLLECTIONS = 10_000


def build(only: str | None = None) -> typer.Typer:
    """Every module of this package that has a `register` adds its commands, or `only` that one."""
    app = typer.Typer(
        help="Puts a hard interlock between a planner and a wet-lab bench.",
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
    )
    app.callback()(_options)
    for name in [only] if only else [found.name for found in iter_modules(edge.cli.__path__)]:
        if register := getattr(import_module(f"edge.cli.{name}"), "register", None):
            register(app)
    return app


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


def main() -> None:
    # Our matrices are small, and a pool of spinning threads would starve the event loop.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    build(only="run" if sys.argv[1:2] in (["run"], ["sim"]) else None)(prog_name="stationd")
