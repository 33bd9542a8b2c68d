"""`stationd doctor`."""

import asyncio
import os
import re
from collections import Counter
from typing import TYPE_CHECKING, Annotated

import typer

from edge.cli.common import HERE, REFUSED, Dir, fail, reporting
from edge.cli.remote import with_station
from edge.files.folder import Folder, InUse, sole_use
from edge.text import printable

if TYPE_CHECKING:
    from edge.doctor.finding import Finding
    from edge.files.station_file import Equipment


def doctor(
    devices: Annotated[list[str] | None, typer.Argument(help="All, if none is named.")] = None,
    guard: Annotated[
        bool, typer.Option("--guard", help="Probe the guard too, which restarts its board.")
    ] = False,
    find_baud: Annotated[
        bool, typer.Option("--find-baud", help="Ask an unreadable device at other speeds.")
    ] = False,
    trace: Annotated[
        bool, typer.Option("--trace", help="Log every byte in hex, on standard error.")
    ] = False,
    directory: Dir = HERE,
) -> None:
    """List the serial ports, probe each device with reads only, and explain what fails."""
    from edge.doctor.probe import Examination
    from edge.files.station_file import load_station
    from edge.service.logs import logging_to_stderr
    from protocol.names import require

    folder = Folder(directory.absolute())
    if trace:
        os.environ["STATIOND_TRACE"] = "1"
    _list_ports()
    with reporting():
        if not devices and not folder.station_file.exists():
            _say(f"There is no station.toml in {folder.root}, so no device was probed.")
            return
        equipment = load_station(folder)
        known = equipment.layout.devices
        names = [require(name, known, "device") for name in dict.fromkeys(devices or known)]
        try:
            # The daemon's own lock: it cannot start while a port is being probed.
            with sole_use(folder), logging_to_stderr():
                examination = Examination(equipment, folder.root)
                findings = asyncio.run(examination.run(names, guard=guard, find_baud=find_baud))
        except InUse:
            findings = _ask_the_station(folder, equipment, names, probing=trace or find_baud)
    _report(findings, equipment)


def _ask_the_station(
    folder: Folder, equipment: "Equipment", names: list[str], *, probing: bool
) -> "dict[str, Finding]":
    from edge.doctor.probe import from_state

    _say("The station is running and holds the ports, so none was opened.")
    if probing:
        fail("Stop it first. To trace a running station, start it with STATIOND_TRACE=1.")
    state = with_station(folder.root, lambda station: station.call("station.state"))
    return {name: from_state(name, state, equipment.layout) for name in names}


def _list_ports() -> None:
    from edge.doctor.serial_ports import attached, stable_name

    ports = attached()
    _say("Serial ports" if ports else "No serial port is attached.")
    for port, adapter in ports.items():
        stable = stable_name(port)
        _say(f"  {stable}  {'' if stable == port else f'({port})  '}{adapter}".rstrip())


def _report(findings: "dict[str, Finding]", equipment: "Equipment") -> None:
    _say("Devices")
    width = max(map(len, findings), default=0)
    for name, finding in findings.items():
        _say(f"  {name:<{width}}  {finding.status:<9}  {finding.summary}")
        caveats = equipment.layout.capabilities[name].caveats.values()
        for note in (*finding.notes, *(f"It {words}." for words in caveats)):
            _say(f"  {'':<{width + 11}}  {note}")
    counts = Counter(finding.status for finding in findings.values())
    _say(f"{counts['ok']} ok, {counts['failed']} failed, {counts['unchecked']} unchecked.")
    if counts["failed"]:
        raise typer.Exit(REFUSED)


def _say(line: str) -> None:
    """People paste this into bug reports, and devices choose some of its words."""
    typer.echo(printable(re.sub(r"(?<=://)[^/\s]*@", "", line)))


def register(app: typer.Typer) -> None:
    app.command()(doctor)
