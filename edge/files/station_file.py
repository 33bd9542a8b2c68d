"""Loads `station.toml` into a layout and its drivers, without opening any device."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from importlib import import_module
from typing import Any

from pydantic import ValidationError

from drivers import registry
from drivers.base import Driver, Setup
from drivers.draft import Draft
from drivers.links.pool import LinkPool
from edge.files.folder import Folder
from edge.files.labware_file import labware_json, load_labware
from edge.files.profile_file import parse_profile, read_profiles
from edge.files.toml_file import located, parse, read_text
from edge.files.validation import explain, validate
from protocol.devices import Heater
from protocol.layout import Layout
from protocol.model import InputError
from protocol.station import STATION_FORMAT, StationFile

STAND_IN = "stand-in"


@dataclass(frozen=True)
class Equipment:
    text: str
    layout: Layout
    drivers: dict[str, Driver]
    links: LinkPool
    profiles: dict[str, str]
    """The text of each profile in the folder that a device uses, by its file."""


def filled_in(table: dict[str, Any], folder: Folder) -> dict[str, Any]:
    """Adds to the table what the drivers know of their makers' devices. Raises InputError."""
    read_labware = cache(lambda file: labware_json(folder.root / file))
    registry.fill_in(Draft(table, validate, read_labware))
    return table


def load_station(folder: Folder) -> Equipment:
    """Raises FileError."""
    text = read_text(folder.station_file)
    return equipment_from(parse(folder.station_file.name, text, STATION_FORMAT), text, folder)


def equipment_from(table: dict[str, Any], text: str, folder: Folder) -> Equipment:
    """Raises FileError, which points into `text`."""
    with located(folder.station_file.name, text):
        station = validate(StationFile, filled_in(table, folder))
        definitions = {
            name: load_labware(folder.root / labware.definition)
            for name, labware in station.labware.items()
        }
        links, profiles = LinkPool(folder.root), read_profiles(folder, station)
        drivers = {
            name: create_driver(Setup(name, device, folder.root, links), profiles)
            for name, device in station.devices.items()
        }
        capabilities = {name: driver.capabilities for name, driver in drivers.items()}
        layout = Layout(station, definitions, capabilities)
        return Equipment(text, layout, drivers, links, profiles)


@contextmanager
def explained(setup: Setup) -> Iterator[None]:
    """Turns what is wrong with a device's table into an InputError that gives the whole key."""
    try:
        yield
    except ValidationError as error:
        raise explain(error, setup.device.options).under("devices", setup.name, "options") from None
    except InputError as error:
        raise error.under("devices", setup.name) from None


def create_driver(setup: Setup, profiles: dict[str, str]) -> Driver:
    with explained(setup):
        if (file := setup.device.driver) in profiles:
            driver = parse_profile(file, profiles[file]).driver(setup)
        elif file == STAND_IN:
            driver = import_module("edge.devices.stand_in").DRIVER(setup)
        else:
            driver = _camera(setup) if setup.device.kind == "camera" else registry.create(setup)
    can = driver.capabilities
    heats = "celsius" in can.controls
    if isinstance(setup.device, Heater) != heats or (heats and "temperature" not in can.readings):
        problem = 'a device is a "heater" exactly when it sets celsius and reads temperature'
        raise InputError(problem, "devices", setup.name, "kind")
    return driver


def _camera(setup: Setup) -> Driver:
    if setup.device.driver != "camera":
        return registry.create(setup)
    # OpenCV is loaded only where there is a camera.
    driver: Driver = import_module("edge.devices.camera.driver").DRIVER(setup)
    return driver
