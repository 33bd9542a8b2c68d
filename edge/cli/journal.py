"""`stationd journal`."""

from contextlib import closing

import typer

from edge.cli.common import HERE, Dir, reporting
from edge.files.folder import Folder

commands = typer.Typer(help="The station's record.", no_args_is_help=True)


@commands.command()
def verify(directory: Dir = HERE) -> None:
    """Check the hash chain from the first event to the last."""
    from edge.journal.store import Store

    with reporting(), closing(Store(Folder(directory).journal)) as store:
        count = sum(1 for _ in store.verified())
        head = store.head()
    typer.echo(f"The chain is whole: {count} events. Event {head.seq} has the hash {head.hash}.")


def register(app: typer.Typer) -> None:
    app.add_typer(commands, name="journal")
