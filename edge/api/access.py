"""Who is asking, for every route."""

import asyncio

from aiohttp import hdrs, web

from edge.api.tokens import Holder, Tokens
from edge.station.station import Station

STATION = web.AppKey("station", Station)
TOKENS = web.AppKey("tokens", Tokens)

# A browser cannot set a WebSocket's headers, so it offers the token as a second subprotocol.
SUBPROTOCOL = "stationd"
_TOKEN_SUBPROTOCOL = "bearer."


async def authenticate(request: web.Request) -> Holder:
    """Raises HTTP 401."""
    scheme, _, token = request.headers.get(hdrs.AUTHORIZATION, "").partition(" ")
    if scheme.lower() != "bearer":
        _, _, token = request.headers.get(hdrs.SEC_WEBSOCKET_PROTOCOL, "").partition(
            _TOKEN_SUBPROTOCOL
        )
    holder = await asyncio.to_thread(request.app[TOKENS].holder_of, token.strip())
    if holder is None:
        raise web.HTTPUnauthorized(
            text="A valid token is needed.", headers={hdrs.WWW_AUTHENTICATE: "Bearer"}
        )
    return holder
