"""`stationd install`, `uninstall` and `firmware`."""

import os
import shutil
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from edge.cli.common import BAD_INPUT, HERE, Dir, fail, reporting
from edge.files.folder import Folder

if TYPE_CHECKING:
    from edge.service.install import Change, Installation

_UNNAMED = "bench"
_THIS_PC = Path("/")

Name = Annotated[
    str | None,
    typer.Argument(help=f"Names the service. Default: the name in station.toml, or {_UNNAMED}."),
]
DryRun = Annotated[bool, typer.Option("--dry-run", help="Show the changes, and make none.")]
Root = Annotated[
    Path, typer.Option(help="Work on the system under this folder, and start or stop nothing.")
]


def install(
    name: Name = None, dry_run: DryRun = False, root: Root = _THIS_PC, directory: Dir = HERE
) -> None:
    """Run a station as a systemd service, from a copy of its folder in /var/lib/stationd.

    It can be run again: it never changes a station that is already there, or restarts one.
    """
    from edge.files.rules_file import parse_rules, read_rules
    from edge.files.station_file import load_station
    from edge.service.install import out_of_reach

    with reporting():
        target, source = _installation(name, root, directory), Folder(directory)
        has_source, has_station = source.station_file.exists(), target.folder.station_file.exists()
        pythons = []
        if has_source and not has_station:
            parse_rules(read_rules(source.rules_file), layout := load_station(source).layout)
            named = (device.options.get("python") for device in layout.devices.values())
            pythons = [each for each in named if isinstance(each, str)]
        if hidden := out_of_reach(*pythons):
            what = "that environment" if hidden in map(Path, pythons) else "stationd"
            problem = f"The service could not read {hidden}. Install {what} under /opt."
            if target.is_live and not dry_run:
                fail(problem)
            typer.echo(problem, err=True)
        _make(target.install(source if has_source else None), target, dry_run)
    if dry_run:
        return
    place = target.folder.root
    if has_station:
        typer.echo(f"The station in {place} was left as it is.")
        typer.echo(f"After an upgrade, when the bench is idle: systemctl restart {target.unit}")
    elif has_source:
        typer.echo(f"The station's folder is now {place}. Edit that one, and give it as --dir.")
    else:
        typer.echo(f"Next: `stationd init --dir {place}` or `stationd restore`, and then")
        typer.echo(f"`systemctl start {target.unit}`.")


def uninstall(
    name: Name = None, dry_run: DryRun = False, root: Root = _THIS_PC, directory: Dir = HERE
) -> None:
    """Stop a station's service and remove it. Its folder, journal and user are kept."""
    with reporting():
        target = _installation(name, root, directory)
        if not (changes := list(target.uninstall())):
            typer.echo(f"{target.name} is not installed.")
            return
        _make(changes, target, dry_run)
    typer.echo(f"keep {target.folder.root}, and its user {target.user}")


def _installation(name: str | None, root: Path, directory: Path) -> "Installation":
    from edge.files.toml_file import parse, read_text
    from edge.service.install import STATIONS, Installation
    from protocol.station import STATION_FORMAT

    root, file = root.resolve(), Folder(directory).station_file
    if name is None and directory.resolve().parent == root / STATIONS.relative_to("/"):
        name = directory.resolve().name
    elif name is None and file.exists():
        name = str(parse(file.name, read_text(file), STATION_FORMAT).get("name", _UNNAMED))
    return Installation(_UNNAMED if name is None else name, root)


def _make(changes: "Iterable[Change]", target: "Installation", dry_run: bool) -> None:
    if target.is_live and not dry_run:
        if os.geteuid() != 0:
            fail("This needs root: use sudo. --dry-run shows what it would do.")
        if not Path("/run/systemd/system").is_dir():  # sd_booted(3)
            fail("systemd is not running on this PC. `stationd run` runs the daemon without it.")
    umask = os.umask(0o022)  # the service's user has to pass through the folders made here
    try:
        for change in list(changes):
            typer.echo(f"would {change.description}" if dry_run else change.description)
            if not dry_run:
                change.make()
    finally:
        os.umask(umask)


def firmware(directory: Dir = HERE) -> None:
    """Write the source of the guard's firmware to the folder `firmware`."""
    from edge.files.bundled import FIRMWARE

    target = directory / "firmware"
    with reporting():
        if target.exists():
            fail(f"{target} already exists; choose another folder.", BAD_INPUT)
        # Fresh files, with neither the package's modes nor an old build.
        ignore = shutil.ignore_patterns("build")
        shutil.copytree(FIRMWARE, target, ignore=ignore, copy_function=shutil.copyfile)
    typer.echo(f"Wrote {target}. `make -C {target} flash PORT=/dev/ttyACM0` builds and flashes it.")


def register(app: typer.Typer) -> None:
    for command in (install, uninstall, firmware):
        app.command()(command)
