"""Installing and uninstalling the service, as a list of changes that can be shown or made."""

import os
import re
import shlex
import subprocess
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import NamedTuple

from edge.files.bundled import SYSTEMD
from edge.files.folder import Folder, write_atomically
from edge.service.backup import copy_station
from protocol.model import InputError
from protocol.names import require

STATIONS = Path("/var/lib/stationd")
UNIT = Path("/etc/systemd/system/stationd@.service")
UDEV_RULES = Path("/etc/udev/rules.d/70-stationd.rules")
SYSUSERS = Path("/etc/sysusers.d")

_TEMPLATE_PYTHON = "/opt/stationd/bin/python"
# "stationd-" and the name make a user name, which has at most 31 characters.
_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9_-]{0,21}")
# What the unit's ProtectHome and PrivateTmp hide.
_HIDDEN = ("/home", "/root", "/run/user", "/tmp", "/var/tmp")


class Change(NamedTuple):
    description: str
    make: Callable[[], object]


def out_of_reach(*others: str) -> Path | None:
    """A part of this installation, or one of these, that the service could not see."""
    if relative := next((each for each in others if not Path(each).is_absolute()), None):
        return Path(relative)  # an environment is not copied with the station's folder
    needed = (*others, sys.executable, sys.base_prefix, __file__)
    paths = (path for each in needed for path in (Path(each), Path(each).resolve()))
    return next((path for path in paths if any(map(path.is_relative_to, _HIDDEN))), None)


def installed_names(root: Path) -> list[str]:
    files = _under(root, SYSUSERS).glob("stationd-*.conf")
    return sorted(path.stem.removeprefix("stationd-") for path in files)


def _under(root: Path, path: Path) -> Path:
    return root / path.relative_to("/")


@dataclass(frozen=True)
class Installation:
    name: str
    root: Path
    """Anything but `/` is an image of a system: nothing there is started or stopped."""

    def __post_init__(self) -> None:
        if not _NAME.fullmatch(self.name):
            problem = f"must be 1 to 22 letters, digits, - and _, not {self.name!r}"
            raise InputError(problem, "name")

    @property
    def is_live(self) -> bool:
        return self.root == Path("/")

    @property
    def folder(self) -> Folder:
        return Folder(_under(self.root, STATIONS / self.name))

    @property
    def user(self) -> str:
        return f"stationd-{self.name}"

    @property
    def unit(self) -> str:
        return f"stationd@{self.name}.service"

    @property
    def _user_file(self) -> Path:
        return _under(self.root, SYSUSERS / f"{self.user}.conf")

    def install(self, source: Folder | None) -> Iterator[Change]:
        """Only fills an empty folder from `source`, and never restarts a running station."""
        users = _template("sysusers.conf").replace("NAME", self.name)
        yield from _write(self._user_file, users)
        yield _run("systemd-sysusers", *self._root_option(), self._user_file.name)
        if not self.folder.root.exists():
            yield Change(f"make {self.folder.root}, owned by {self.user}", self._make_folder)
        has_station = self.folder.station_file.exists()
        if source and not has_station:
            what = f"copy the station in {source.root.absolute()} to {self.folder.root}"
            yield Change(what, partial(copy_station, source, self.folder))
        python = '"' + re.sub(r'([\\"])', r"\\\1", sys.executable).replace("%", "%%") + '"'
        unit = _template(UNIT.name).replace(_TEMPLATE_PYTHON, python)
        yield from _write(_under(self.root, UNIT), unit)
        yield from _write(_under(self.root, UDEV_RULES), _template(UDEV_RULES.name))
        yield _run("systemctl", *self._root_option(), "enable", "--quiet", self.unit)
        if self.is_live and (source or has_station):
            yield _run("systemctl", "start", self.unit)

    def uninstall(self) -> Iterator[Change]:
        """Keeps the folder, and the user who owns it."""
        names = installed_names(self.root)
        if self.name not in names:
            if names and not self.folder.root.exists():
                require(self.name, names, "station", "name")
            return
        if self.is_live:
            yield _run("systemctl", "stop", self.unit)
        yield _run("systemctl", *self._root_option(), "disable", "--quiet", self.unit)
        shared = [_under(self.root, path) for path in (UNIT, UDEV_RULES) if names == [self.name]]
        for path in (*shared, self._user_file):
            yield Change(f"remove {path}", partial(path.unlink, missing_ok=True))
        if self.is_live:
            yield _run("systemctl", "daemon-reload")

    def _root_option(self) -> list[str]:
        return [] if self.is_live else [f"--root={self.root}"]

    def _make_folder(self) -> None:
        passwd = (self.root / "etc/passwd").read_text(errors="replace")
        if not (entry := re.search(rf"^{self.user}:[^:]*:(\d+):(\d+):", passwd, re.MULTILINE)):
            raise OSError(f"{self.user} is not in {self.root / 'etc/passwd'}")
        self.folder.root.mkdir(0o750, parents=True)
        if os.geteuid() == 0:  # otherwise systemd hands it over at the first start
            os.chown(self.folder.root, int(entry[1]), int(entry[2]))


def _template(name: str) -> str:
    return (SYSTEMD / name).read_text(encoding="utf-8")


def _write(path: Path, text: str) -> Iterator[Change]:
    def write() -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        write_atomically(path, text.encode())

    if not path.exists() or path.read_bytes() != text.encode():
        yield Change(f"write {path}", write)


def _run(*command: str) -> Change:
    def run() -> None:
        done = subprocess.run(command, capture_output=True, text=True)
        if done.returncode:
            raise OSError(f"{command[0]} failed: {done.stderr.strip()}")

    return Change(f"run {shlex.join(command)}", run)
