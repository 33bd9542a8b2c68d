"""`state/endpoint.json`: where the running daemon serves. Blocking."""

import json
from contextlib import suppress

from yarl import URL

from edge.files.folder import Folder, write_atomically

CHECK_EVERY_S = 1.0
_LOOPBACK_FOR = {"0.0.0.0": "127.0.0.1", "::": "::1"}


def url_of(host: str, port: int, *, has_tls: bool) -> str:
    scheme = "wss" if has_tls else "ws"
    return str(URL.build(scheme=scheme, host=_LOOPBACK_FOR.get(host, host), port=port, path="/ws"))


def announce(folder: Folder, url: str, certificate: str | None) -> None:
    """Writes the file, unless it says this already."""
    served = {"url": url, **({"certificate": certificate} if certificate else {})}
    content = json.dumps(served).encode()
    with suppress(OSError):
        if folder.endpoint.read_bytes() == content:
            return
    write_atomically(folder.endpoint, content)
