"""`stationd report`."""

import gc
import re
from contextlib import closing
from pathlib import Path
from typing import Annotated

import typer

from edge.cli.common import HERE, Dir, reporting
from edge.files.folder import Folder

# Nearly all that a report makes is kept to the end, so collecting finds nothing.
_OBJECTS_BETWEEN_COLLECTIONS = 1_000_000


def report(
    run: Annotated[str, typer.Argument(metavar="RUN", help="As `run.list` gives it.")],
    out: Annotated[
        Path | None, typer.Option(help="The folder to write to. report-RUN, if left out.")
    ] = None,
    directory: Dir = HERE,
) -> None:
    """Write a run's report.html, report.json, samples.csv and trajectory.json (ATIF)."""
    from edge.files.station_heading import read_heading
    from edge.journal.store import Store
    from edge.runs.documents import DOCUMENTS
    from edge.runs.history import RunHistory
    from edge.runs.report import report_on

    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    folder = Folder(directory)
    with reporting():
        station = read_heading(folder)
        with closing(Store(folder.journal)) as store:
            found = report_on(RunHistory.read(store, run), station)
        contents = {name: b"".join(make(found)) for name, make in DOCUMENTS.items()}
        # A run's name is a client's text, and must not choose the place.
        out = out or Path("report-" + re.sub(r"[^\w.-]", "_", run, flags=re.ASCII))
        out.mkdir(parents=True, exist_ok=True)
        for name, content in contents.items():
            (out / name).write_bytes(content)
            typer.echo(out / name)


def register(app: typer.Typer) -> None:
    app.command()(report)
