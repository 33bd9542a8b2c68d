"""Where a command finds the running daemon. Blocking."""

import ssl
import time
import tomllib
from contextlib import suppress

from edge.files.endpoint import CHECK_EVERY_S, url_of
from edge.files.folder import Folder, is_in_use
from stationd_client.address import read_endpoint, trusting_only

_DEFAULT_PORT = 8765

Served = tuple[str, ssl.SSLContext | None]


def find_daemon(folder: Folder) -> Served:
    """Raises OSError. A stop must get through even if the file is damaged or gone."""
    try:
        return read_endpoint(folder.endpoint)
    except OSError as error:
        # With no daemon here, whatever has that port must not be sent the token.
        if isinstance(error, PermissionError) or not is_in_use(folder):
            raise
    if declared := _as_declared(folder):
        return declared
    deadline = time.monotonic() + 3 * CHECK_EVERY_S
    while time.monotonic() < deadline:  # the daemon will write it again
        with suppress(OSError):
            return read_endpoint(folder.endpoint)
        time.sleep(0.05)
    return read_endpoint(folder.endpoint)


def _as_declared(folder: Folder) -> Served | None:
    """Reads only `[server]`, so that a mistake elsewhere in the file does not matter."""
    with suppress(OSError, ValueError, TypeError, AttributeError):
        server = tomllib.loads(folder.station_file.read_text("utf-8-sig")).get("server", {})
        if port := server.get("port", _DEFAULT_PORT):
            file = server.get("certificate_file")
            trust = trusting_only((folder.root / file).read_text()) if file else None
            return url_of(server.get("host", "127.0.0.1"), port, has_tls=bool(file)), trust
    return None
