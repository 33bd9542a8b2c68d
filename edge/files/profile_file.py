"""Loads the profiles that are in the station's folder."""

from pathlib import PurePath

from drivers import profiles
from drivers.profiles.model import PROFILE_FORMAT, Profile
from edge.files.folder import Folder
from edge.files.toml_file import located, parse, read_text
from edge.files.validation import validate
from protocol.model import InputError
from protocol.station import StationFile


def read_profiles(folder: Folder, station: StationFile) -> dict[str, str]:
    """The text of each file that a device names as its driver."""
    texts = {}
    for name, device in station.devices.items():
        file = PurePath(device.driver)
        if file.suffix.lower() != ".toml":
            continue
        # A profile sets limits, so only those who control the folder may be able to write it.
        if file.is_absolute() or ".." in file.parts or not (folder.root / file).is_file():
            problem = f"there is no file {device.driver!r} inside the station's folder"
            raise InputError(problem, "devices", name, "driver")
        texts[device.driver] = read_text(folder.root / file)
    return texts


def parse_profile(file: str, text: str) -> Profile:
    """Raises FileError."""
    with located(file, text):
        data = parse(file, text, PROFILE_FORMAT)
        return validate(profiles.model_for(data), data)
