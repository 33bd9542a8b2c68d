"""One OPC UA device of `station.toml`, whose profile need not exist yet."""

from drivers.base import Setup
from drivers.links.opcua import OpcUaLink
from drivers.links.opcua_security import SessionOptions
from drivers.links.pool import LinkPool
from edge.files.folder import Folder
from edge.files.toml_file import located, parse, read_text
from edge.files.validation import validate
from protocol.model import InputError
from protocol.names import require
from protocol.station import STATION_FORMAT, StationFile


def opcua_link(folder: Folder, name: str) -> OpcUaLink:
    """Opens nothing. Raises FileError."""
    file, text = folder.station_file.name, read_text(folder.station_file)
    with located(file, text):
        devices = validate(StationFile, parse(file, text, STATION_FORMAT)).devices
        device = devices[require(name, devices, "device")]
        try:
            options = validate(SessionOptions, {"security": device.options.get("security")})
        except InputError as error:
            raise error.under("devices", name, "options") from None
        try:
            setup = Setup(name, device, folder.root, LinkPool(folder.root))
            return OpcUaLink(setup, options.security)
        except InputError as error:
            raise error.under("devices", name) from None
