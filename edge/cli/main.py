"""The `stationd` command."""

import gc
import os
import sys
from importlib import import_module
from pkgutil import iter_modules
from typing import TYPE_CHECKING

import edge.cli
from edge.cli.serving import folder_to_run, serve

if TYPE_CHECKING:
    import typer

# Imports make many objects and little garbage.
_OBJECTS_BETWEEN_COLLECTIONS = 10_000


def build(only: str | None = None) -> "typer.Typer":
    """Every module of this package that has a `register` adds its commands, or `only` that one."""
    import typer

    app = typer.Typer(
        help="Puts a hard interlock between a planner and a wet-lab bench.",
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
    )
    for name in [only] if only else [found.name for found in iter_modules(edge.cli.__path__)]:
        if register := getattr(import_module(f"edge.cli.{name}"), "register", None):
            register(app)
    return app


def main() -> None:
    # Our matrices are small, and a pool of spinning threads would starve the event loop.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    if folder := folder_to_run(sys.argv[1:]):
        serve(folder)
    else:
        build(only="run" if sys.argv[1:2] in (["run"], ["sim"]) else None)(prog_name="stationd")
