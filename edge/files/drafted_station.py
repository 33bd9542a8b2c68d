"""Writes a new station's folder from what an Opentrons robot has."""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from yarl import URL

from drivers.errors import NoReply
from drivers.opentrons import first_files, survey
from drivers.opentrons.robot import Robot
from edge.files.folder import Folder, inherit_owner
from edge.files.labware_file import labware_json
from edge.files.station_file import load_station
from edge.files.toml_file import FileError
from protocol.devices import Link
from protocol.model import InputError
from protocol.names import require

_PORT, _TIMEOUT_S = 31950, 10.0


async def write_draft(
    address: str, labware: Sequence[str], modules: Sequence[str], folder: Folder
) -> tuple[list[str], survey.Survey]:
    """Returns the files' names. It writes a valid station or nothing, and never overwrites."""
    named = first_files.by_slot(labware, "--labware")
    said = first_files.by_slot(modules, "--module")
    own, file_of = _own_definitions(named.values()), _file_names(named.values())
    _require_absent([folder.station_file.name, folder.rules_file.name], folder)
    address = _with_port(address)
    robot = Robot(Link(address=address, timeout_s=_TIMEOUT_S))
    try:
        found = await survey.survey(robot.link)
        first_files.place_modules(found, said)
        for slot in named:
            require(slot, found.model.slots_mm, "slot", "--labware")
        standard = (name for name in named.values() if name not in own)
        definitions = own | await survey.definitions(robot.link, standard)
    except NoReply as error:
        raise NoReply(
            f"{error} at {address}. Check the address, and that the robot has started. "
            "Behind a guard it has no power until its station is reset."
        ) from None
    finally:
        await robot.close()
    placed = [
        first_files.Placed(slot, file_of[name], definitions[name]) for slot, name in named.items()
    ]
    files = first_files.first_files(address, found, placed)
    _require_valid(files)
    for name in own:
        if _is_in(folder, Path(name)):
            del files[file_of[name]]
    _require_absent(files, folder)
    _write(files, folder.root)
    return list(files), found


def _own_definitions(names: Iterable[str]) -> dict[str, dict[str, Any]]:
    return {name: labware_json(Path(name)) for name in names if name.endswith(".json")}


def _file_names(names: Iterable[str]) -> dict[str, str]:
    """What the definition of each load name or file is called in the station's folder."""
    files: dict[str, str] = {}
    for name in dict.fromkeys(names):
        if not (name.endswith(".json") or re.fullmatch(r"[a-z0-9][a-z0-9._]*", name)):
            raise InputError(f"{name!r} is neither a load name nor a .json file", "--labware")
        if (file := Path(name).name.removesuffix(".json") + ".json") in files.values():
            raise InputError(f"two definitions would both be named {file}", "--labware")
        files[name] = file
    return files


def _with_port(address: str) -> str:
    try:
        url = URL(address)
        return str(url.with_port(url.explicit_port or _PORT))
    except ValueError:
        raise InputError("The robot's address must be like http://HOST") from None


def _is_in(folder: Folder, file: Path) -> bool:
    return file.parent.resolve() == folder.root.resolve()


def _require_valid(files: dict[str, str]) -> None:
    with TemporaryDirectory() as trial:
        _write(files, Path(trial))
        try:
            load_station(Folder(Path(trial)))
        except FileError as error:
            raise InputError(f"Nothing is written. The draft would be refused: {error}") from None


def _require_absent(files: Iterable[str], folder: Folder) -> None:
    for path in (folder.root / file for file in files):
        if path.exists() or path.is_symlink():
            raise FileError(str(path), "already exists; choose another folder")


def _write(files: dict[str, str], directory: Path) -> None:
    directory.mkdir(parents=True, exist_ok=True)
    for file, text in files.items():
        with (directory / file).open("x", encoding="utf-8") as written:
            written.write(text)
        inherit_owner(directory / file)
