"""`stationd acknowledge`: a safety officer reads what was edited on disk."""

from typing import TYPE_CHECKING, Annotated

import typer

from edge.cli.common import HERE, Dir, fail, say
from edge.cli.remote import with_station
from edge.cli.status import Reason

if TYPE_CHECKING:
    from stationd_client.connection import Connection


def acknowledge(
    yes: Annotated[bool, typer.Option("--yes", help="Do not ask.")] = False,
    reason: Reason = "reviewed",
    directory: Dir = HERE,
) -> None:
    """Show each change to the station's files, and record that a safety officer has seen it."""
    shown = with_station(directory, _changes)
    if not shown:
        say("No change is waiting to be acknowledged.")
        return
    for change in shown:
        say(f"{change['file']}:\n{change['diff']}")
    if not (yes or typer.confirm("Acknowledge these changes?")):
        fail("Nothing was acknowledged.")

    async def record(station: "Connection") -> None:
        if await _changes(station) != shown:
            fail("The changes are no longer those shown. Nothing was acknowledged.")
        await station.call("files.acknowledge", reason=reason)

    with_station(directory, record)
    say("Acknowledged.")


async def _changes(station: "Connection") -> list[dict[str, str]]:
    return list((await station.call("station.state"))["file_changes"])


def register(app: typer.Typer) -> None:
    app.command()(acknowledge)
