"""Who is asking, for every route."""

import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

from aiohttp import hdrs, web
from aiohttp.typedefs import Handler
from yarl import URL

from edge.api.blind.views import blind_run
from edge.api.logins import Failures, Keyring
from edge.api.tokens import Holder
from edge.sharing.share import payer
from edge.sharing.turns import turn
from edge.station.station import Station

STATION = web.AppKey("station", Station)
KEYRING = web.AppKey("keyring", Keyring)
FAILURES = web.AppKey("failures", Failures)

# A browser cannot set a WebSocket's headers, so it offers the token as a second subprotocol.
SUBPROTOCOL = "stationd"
_TOKEN_SUBPROTOCOL = "bearer."


async def authenticate(request: web.Request, *, even_if_blind: bool = False) -> Holder:
    """Raises HTTP 401, or 429 to an address that keeps giving wrong tokens, or 403 to the
    coordinator of a blind run."""
    scheme, _, token = request.headers.get(hdrs.AUTHORIZATION, "").partition(" ")
    if scheme.lower() != "bearer":
        _, _, token = request.headers.get(hdrs.SEC_WEBSOCKET_PROTOCOL, "").partition(
            _TOKEN_SUBPROTOCOL
        )
    if token := token.strip():
        if holder := await request.app[KEYRING].holder_of(token):
            payer.set(request.app[STATION].shares.of(holder.name))
            if blind_run(request.app[STATION], holder.name, holder.role) and not even_if_blind:
                raise web.HTTPForbidden(text="This is not for the coordinator of a blind run.")
            return holder
        if wait_s := request.app[FAILURES].count(request.remote or "", time.monotonic()):
            refusal = web.HTTPTooManyRequests(
                text="Too many wrong tokens.", headers={hdrs.RETRY_AFTER: str(wait_s)}
            )
            refusal.force_close()
            raise refusal
    raise web.HTTPUnauthorized(
        text="A valid token is needed.", headers={hdrs.WWW_AUTHENTICATE: "Bearer"}
    )


@asynccontextmanager
async def making_a_page(request: web.Request) -> AsyncIterator[Holder]:
    """Authenticates, then waits until the token's earlier pages have been made."""
    holder = await authenticate(request)
    async with request.app[STATION].shares.of(holder.name).http:
        await turn()
        require_still_there(request)
        yield holder


def require_still_there(request: web.Request) -> None:
    if request.transport is None:
        raise web.HTTPRequestTimeout(text="The client has left.")


@web.middleware
async def take_turns(request: web.Request, handler: Handler) -> web.StreamResponse:
    """Until a token is known, all callers are one. Those who connect, perhaps to stop the station,
    do not wait behind those who fetch."""
    payer.set(None)
    await turn("connecting" if hdrs.UPGRADE in request.headers else "fetching")
    return await handler(request)


@web.middleware
async def check_origin(request: web.Request, handler: Handler) -> web.StreamResponse:
    """A browser says which page is asking. Other clients say nothing, and pass."""
    origin = request.headers.get(hdrs.ORIGIN)
    if origin is not None and not _is_welcome(origin, request):
        raise web.HTTPForbidden(text="This page's origin is not in server.origins.")
    return await handler(request)


def _is_welcome(origin: str, request: web.Request) -> bool:
    listed = request.app[STATION].layout.station.server.origins
    with suppress(ValueError):
        page = _site(origin)
        # The page's own scheme, as a proxy in front of the station may have taken the TLS off.
        own = f"{page[0]}://{request.headers.get(hdrs.HOST, '')}"
        return page[0] in ("http", "https") and any(page == _site(url) for url in (own, *listed))
    return False


def _site(text: str) -> tuple[str, str | None, int | None]:
    url = URL(text)
    return url.scheme, url.host, url.port
