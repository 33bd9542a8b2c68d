"""The HTTP server."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib import import_module
from pkgutil import iter_modules

from aiohttp import web
from yarl import URL

from edge.api import routes
from edge.api.access import STATION, TOKENS
from edge.api.routes.websocket import PEERS
from edge.api.tokens import Tokens
from edge.station.station import Station


def application(station: Station) -> web.Application:
    app = web.Application()
    app[STATION], app[TOKENS], app[PEERS] = station, Tokens(station.folder), {}
    for module in iter_modules(routes.__path__):
        app.add_routes(import_module(f"{routes.__name__}.{module.name}").routes)
    app.on_shutdown.append(_drop_peers)
    return app


@asynccontextmanager
async def serving(app: web.Application) -> AsyncIterator[str]:
    """Yields the WebSocket's URL. Raises OSError if the port cannot be had."""
    settings = app[STATION].core.layout.station.server
    runner = web.AppRunner(app, access_log=None, shutdown_timeout=2)
    await runner.setup()
    try:
        await web.TCPSite(runner, settings.host, settings.port).start()
        host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(settings.host, settings.host)
        yield str(URL.build(scheme="ws", host=host, port=runner.addresses[0][1], path="/ws"))
    finally:
        await runner.cleanup()


async def _drop_peers(app: web.Application) -> None:
    for peer in app[PEERS]:
        peer.abort()
