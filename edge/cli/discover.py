"""`stationd discover`."""

from typing import Annotated

import typer

from edge.cli.common import BAD_INPUT, HERE, Dir, fail, reporting, say
from edge.files.folder import Folder


def discover(
    device: Annotated[
        str, typer.Argument(help="Its name in station.toml, or a robot's http:// address.")
    ],
    browse_name: Annotated[
        str | None, typer.Option(help="Which device, if the server has several.")
    ] = None,
    directory: Dir = HERE,
    labware: Annotated[
        list[str] | None,
        typer.Option(help="SLOT=LOAD_NAME or SLOT=FILE.json, for labware."),
    ] = None,
    module: Annotated[
        list[str] | None, typer.Option(help="SLOT=MODEL or SLOT=SERIAL, for an OT-2's modules.")
    ] = None,
) -> None:
    """Print a draft profile of a SiLA or OPC UA LADS device, or draft an Opentrons station."""
    from drivers.errors import DeviceError

    is_robot = ":" in device  # No name has one.
    if browse_name and is_robot:
        fail("--browse-name is only for an OPC UA device.", BAD_INPUT)
    if (labware or module) and not is_robot:
        fail("A robot is given by its address, such as http://HOST.", BAD_INPUT)
    try:
        if is_robot:
            _draft_station(device, labware or [], module or [], Folder(directory))
        else:
            _draft_profile(device, browse_name, Folder(directory))
    except DeviceError as error:
        fail(str(error))


def _draft_profile(device: str, browse_name: str | None, folder: Folder) -> None:
    import asyncio

    from edge.files.undrafted_device import drafter_for
    from edge.service.logs import logging_to_stderr

    with reporting():
        draft = drafter_for(folder, device, browse_name)
    with logging_to_stderr():  # Standard output is the profile.
        say(asyncio.run(draft()).removesuffix("\n"))


def _draft_station(address: str, labware: list[str], modules: list[str], folder: Folder) -> None:
    import asyncio

    from edge.files.drafted_station import write_draft

    with reporting():
        written, found = asyncio.run(write_draft(address, labware, modules, folder))
    say(f"Wrote {', '.join(written)} in {folder.root.absolute()}.")
    say("Add your reagents, a balance and a guard to station.toml, then run `stationd check`.")
    say("With no balance, record each pipette's calibration with `stationd calibrated`.")
    if found.modules:
        say("The robot cannot see an adapter on a module. Give each one's height as adapter_mm.")
    if not found.is_calibrated:
        say("The station will refuse this robot until its deck is calibrated in the Opentrons App.")


def register(app: typer.Typer) -> None:
    app.command()(discover)
