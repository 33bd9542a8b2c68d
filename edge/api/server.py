"""The HTTP server."""

import asyncio
from asyncio import selector_events, sslproto
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib import import_module
from pkgutil import iter_modules
from typing import TYPE_CHECKING

import structlog
from aiohttp import web

from edge.api import routes
from edge.api.access import FAILURES, KEYRING, STATION, check_origin, take_turns
from edge.api.health import Health
from edge.api.logins import Failures, Keyring
from edge.api.metrics import Tally
from edge.api.routes.monitoring import HEALTH, TALLY
from edge.api.routes.websocket import PEERS
from edge.api.tokens import Tokens
from edge.files.endpoint import url_of
from edge.station.station import Station

if TYPE_CHECKING:
    from ssl import SSLContext

log = structlog.get_logger()

_REVOCATION_S = 0.25
_IDLE_HTTP_S = 75
_READ_BYTES = 8 * 1024


def application(station: Station) -> web.Application:
    """Raises FileError if the tokens cannot be read."""
    app = web.Application(middlewares=[take_turns, check_origin])
    app[STATION], app[PEERS] = station, {}
    app[KEYRING], app[FAILURES] = Keyring(Tokens(station.folder)), Failures()
    app[HEALTH], app[TALLY] = Health(station), Tally(station.journal.durable_seq)
    for module in iter_modules(routes.__path__):
        app.add_routes(import_module(f"{routes.__name__}.{module.name}").routes)
    app.on_shutdown.append(_drop_peers)
    return app


@asynccontextmanager
async def serving(app: web.Application, tls: "SSLContext | None" = None) -> AsyncIterator[str]:
    """Yields the WebSocket's URL. Raises OSError if the port cannot be had."""
    settings = app[STATION].layout.station.server
    runner = web.AppRunner(app, access_log=None, shutdown_timeout=2, keepalive_timeout=_IDLE_HTTP_S)
    await runner.setup()
    _read_in_small_pieces()
    revoking = asyncio.create_task(_drop_revoked_peers(app))
    try:
        await web.TCPSite(runner, settings.host, settings.port, ssl_context=tls).start()
        yield url_of(settings.host, runner.addresses[0][1], has_tls=tls is not None)
    finally:
        revoking.cancel()
        await runner.cleanup()


def _read_in_small_pieces() -> None:
    """In each round, asyncio reads and parses up to 256 KiB from every socket that has any. It has
    no public setting for that."""
    selector_events._SelectorTransport.max_size = _READ_BYTES  # type: ignore[attr-defined]
    sslproto.SSLProtocol.max_size = _READ_BYTES


async def _drop_revoked_peers(app: web.Application) -> None:
    keyring, peers = app[KEYRING], app[PEERS]
    while True:
        await asyncio.sleep(_REVOCATION_S)
        if peers:
            await keyring.refresh()
        for peer, holder in list(peers.items()):
            if holder not in keyring:
                log.warning("connection ended: its token was revoked", client=holder.name)
                peer.abort()


async def _drop_peers(app: web.Application) -> None:
    for peer in app[PEERS]:
        peer.abort()
