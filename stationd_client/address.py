"""Where a station is, and how to be let in."""

import json
import os
import ssl
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from pathlib import Path

import aiohttp
from yarl import URL

from stationd_client.connection import Connection, open_connection
from stationd_client.errors import AccessError

HEARTBEAT_S = 10
_SCHEMES = {"ws": "ws", "wss": "wss", "http": "ws", "https": "wss"}

Where = str | os.PathLike[str]


class Address:
    def __init__(self, where: Where | None, token: str | None, ca_file: Where | None) -> None:
        setting = os.environ.get
        self._where = os.fspath(where or setting("STATIOND_URL") or setting("STATIOND_DIR") or ".")
        self._url = _websocket_url(self._where) if "://" in self._where else None
        self._folder = Path(self._where).expanduser().absolute()
        self._token = (setting("STATIOND_TOKEN", "") if token is None else token).strip()
        if not self._token:
            raise AccessError(
                "Set STATIOND_TOKEN or pass `token`. "
                "`stationd token add NAME --role ROLE` makes a token."
            )
        if not (self._token.isascii() and self._token.isprintable()):
            raise AccessError("The token has a character that no token has.")
        self._tls = None
        if ca_file := ca_file or setting("STATIOND_CA_FILE"):
            try:
                self._tls = ssl.create_default_context(cafile=ca_file)
            except OSError as error:
                raise AccessError(f"{ca_file} cannot be read as a certificate: {error}") from None

    def __str__(self) -> str:
        return self._url or str(self._folder)

    @asynccontextmanager
    async def dial(self) -> AsyncIterator[Connection]:
        """Raises AccessError, or OSError for what may pass."""
        url = self._url or self._url_in_folder()
        async with AsyncExitStack() as stack:
            try:
                opening = open_connection(url, self._token, ssl=self._tls, heartbeat_s=HEARTBEAT_S)
                connection = await stack.enter_async_context(opening)
            except aiohttp.ClientConnectorCertificateError as error:
                raise AccessError(
                    f"The certificate of {url} is not trusted ({error.certificate_error}). "
                    "Pass `ca_file` or set STATIOND_CA_FILE."
                ) from None
            except aiohttp.ClientError as error:
                if isinstance(error, aiohttp.WSServerHandshakeError) and error.status == 401:
                    raise AccessError("The station does not know this token.") from None
                raise ConnectionError(str(error)) from None
            yield connection

    def _url_in_folder(self) -> str:
        """Read at each attempt: a restarted station may have another port."""
        endpoint = self._folder / "state" / "endpoint.json"
        try:
            return str(json.loads(endpoint.read_bytes())["url"])
        except FileNotFoundError:
            raise ConnectionError(
                "none is running in that folder (an address starts with ws:// or wss://)"
            ) from None


def _websocket_url(text: str) -> str:
    url = URL(text.strip())
    if url.scheme not in _SCHEMES or not url.host or url.user or url.password:
        raise ValueError("a station's address is ws://HOST:PORT or wss://HOST:PORT")
    url = url.with_scheme(_SCHEMES[url.scheme])
    return str(url.with_path("/ws") if url.path == "/" else url)
