"""The station calls its coordinator, for a lab PC that nothing can call."""

import asyncio
import socket
import ssl
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

import aiohttp
import structlog

from edge.api.messages import MAX_MESSAGE_BYTES
from edge.api.peer import SocketPeer
from edge.api.session import Session
from edge.files.folder import Folder
from edge.files.toml_file import FileError, read_text
from edge.station.station import Station
from protocol.service import Upstream
from stationd_client.address import HEARTBEAT_S
from stationd_client.link import pauses
from stationd_client.listener import NAME_HEADER

log = structlog.get_logger()

CLIENT = "upstream"
_PAUSES_S = (0.2, 30)
_HANDSHAKE_S = 15
_CLOSE_S = 1
# For the coordinator to hear how the shutdown ended its actions.
_LAST_WORDS_S = 0.2


class DialOut:
    def __init__(self, folder: Folder, settings: Upstream) -> None:
        """Blocking. Raises FileError."""
        self._folder, self._settings = folder, settings
        self._credentials()
        ca_file = folder.root / settings.ca_file if settings.ca_file else None
        try:
            self._tls = ssl.create_default_context(cafile=ca_file)
        except OSError as error:
            raise FileError(str(ca_file), f"cannot be read as a certificate: {error}") from None

    async def run(self, station: Station) -> None:
        """For ever. Whatever becomes of the connection, the station and its actions go on."""
        pause, told = pauses(*_PAUSES_S), None
        async with aiohttp.ClientSession(middlewares=[_no_redirects]) as http:
            while True:
                try:
                    await self._converse(http, station)
                    pause, problem = pauses(*_PAUSES_S), "the connection ended"
                    told = None
                except Exception as error:
                    problem = _reason(error)
                if told != (told := problem):
                    log.warning("upstream is away", url=self._settings.url, reason=problem)
                await asyncio.sleep(next(pause))

    async def _converse(self, http: aiohttp.ClientSession, station: Station) -> None:
        credentials = await asyncio.to_thread(self._credentials)
        async with asyncio.timeout(_HANDSHAKE_S):
            opened = await http.ws_connect(
                self._settings.url,
                headers={NAME_HEADER: station.layout.station.name, **credentials},
                ssl=self._tls,
                heartbeat=HEARTBEAT_S,
                autoping=False,
                decode_text=False,
                max_msg_size=MAX_MESSAGE_BYTES,
                timeout=aiohttp.ClientWSTimeout(ws_close=_CLOSE_S),
            )
        raw = opened.get_extra_info("socket")

        def abort() -> None:
            with suppress(OSError):
                raw.shutdown(socket.SHUT_RDWR)

        try:
            log.info("upstream is connected", url=self._settings.url, role=self._settings.role)
            peer = SocketPeer(opened, abort)
            await peer.serve(Session(station, CLIENT, self._settings.role, peer))
        finally:
            if raw:
                abort()  # a polite close would wait for a peer that may not be reading
            await opened.close()

    def _credentials(self) -> dict[str, str]:
        """Read at each attempt, so that a token can be changed without a restart."""
        if not self._settings.token_file:
            return {}
        path = self._folder.root / self._settings.token_file
        token = read_text(path).strip()
        if not (token and token.isascii() and token.isprintable()):
            raise FileError(str(path), "must hold one token, on one line")
        return {"Authorization": f"Bearer {token}"}


@asynccontextmanager
async def dialling(station: Station, dial_out: DialOut) -> AsyncIterator[None]:
    task = asyncio.create_task(dial_out.run(station))
    try:
        yield
    finally:
        await asyncio.sleep(_LAST_WORDS_S)
        task.cancel()
        await asyncio.wait([task], timeout=2 * _CLOSE_S)


async def _no_redirects(
    request: aiohttp.ClientRequest, send: aiohttp.ClientHandlerType
) -> aiohttp.ClientResponse:
    """Whoever answers commands the bench, so it must be the one that station.toml names."""
    response = await send(request)
    if 300 <= response.status < 400:
        response.close()
        raise ConnectionError("it redirects, and a station follows no redirect")
    return response


def _reason(error: Exception) -> str:
    if isinstance(error, aiohttp.WSServerHandshakeError):
        return f"it answers HTTP {error.status}"
    return str(error) or type(error).__name__
