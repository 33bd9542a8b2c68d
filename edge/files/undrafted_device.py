"""One OPC UA or SiLA device of `station.toml`, whose profile need not exist yet."""

from collections.abc import Callable, Coroutine
from functools import partial
from typing import Any, TypeVar

from drivers.base import Setup
from drivers.links.pool import LinkPool
from edge.files.folder import Folder
from edge.files.toml_file import located, parse, read_text
from edge.files.validation import validate
from protocol.model import InputError, Model
from protocol.names import require
from protocol.station import STATION_FORMAT, StationFile

Drafter = Callable[[], Coroutine[Any, Any, str]]
M = TypeVar("M", bound=Model)


def drafter_for(folder: Folder, name: str, browse_name: str | None = None) -> Drafter:
    """Opens nothing. Raises FileError."""
    file, text = folder.station_file.name, read_text(folder.station_file)
    with located(file, text):
        devices = validate(StationFile, parse(file, text, STATION_FORMAT)).devices
        device = devices[require(name, devices, "device")]
        setup = Setup(name, device, folder.root, LinkPool(folder.root))
        try:
            if device.link.address.startswith("opc.tcp://"):
                return _lads(setup, browse_name)
            if not device.link.address.startswith("sila://"):
                raise InputError("must start with opc.tcp:// or sila://", "link", "address")
            if browse_name:
                raise InputError("is a SiLA device, and --browse-name is only for OPC UA")
            return _sila(setup)
        except InputError as error:
            raise error.under("devices", name) from None


def _lads(setup: Setup, browse_name: str | None) -> Drafter:
    from drivers.links.opcua import OpcUaLink
    from drivers.links.opcua_security import SessionOptions
    from drivers.profiles.lads import draft

    return partial(draft, OpcUaLink(setup, _options(SessionOptions, setup).security), browse_name)


def _sila(setup: Setup) -> Drafter:
    from drivers.sila import require_library

    require_library()
    from drivers.links.sila import SilaLink
    from drivers.links.sila_security import ChannelOptions
    from drivers.sila.draft import draft

    return partial(draft, setup.name, SilaLink(setup, _options(ChannelOptions, setup)))


def _options(model: type[M], setup: Setup) -> M:
    """The link's own. A driver may have others."""
    given = {key: it for key, it in setup.device.options.items() if key in model.model_fields}
    try:
        return validate(model, given)
    except InputError as error:
        raise error.under("options") from None
