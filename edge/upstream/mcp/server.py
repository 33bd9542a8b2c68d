"""The two transports."""

import asyncio
import secrets
import socket
from collections.abc import Callable
from contextlib import nullcontext
from typing import Any

import uvicorn
from mcp import types
from mcp.server.auth.provider import AccessToken
from mcp.server.auth.settings import AuthSettings
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server
from pydantic import AnyHttpUrl

from edge.upstream.mcp import tools
from edge.version import VERSION
from stationd_client import AsyncClient, Description

HOST = "127.0.0.1"

_INSTRUCTIONS = (
    "These tools work a wet-lab bench, behind a safety interlock that you cannot change. Call "
    "`describe` first, then `history`, which has any task that was set for you and your work so "
    "far. `check` steps before "
    "you `submit` them. When something is refused, follow its remedy or `ask_technician`. "
    "Report only what was measured, and say so if its provenance is `sim`."
)


def server_for(
    station: AsyncClient, description: Description, on_call: Callable[[], None] = lambda: None
) -> Server[Any]:
    listing = types.ListToolsResult(tools=tools.listing(description))

    async def list_tools(context: object, params: object) -> types.ListToolsResult:
        return listing

    async def call_tool(context: object, params: types.CallToolRequestParams) -> tools.Result:
        on_call()
        return await tools.call(station, params.name, params.arguments or {})

    return Server(
        "stationd",
        version=VERSION,
        title=f"Lab station {description.name}",
        instructions=_INSTRUCTIONS,
        on_list_tools=list_tools,
        on_call_tool=call_tool,
    )


async def over_stdio(server: Server[Any]) -> None:
    async with stdio_server() as (incoming, outgoing):
        await server.run(incoming, outgoing, server.create_initialization_options())


class _SameToken:
    """A caller gets the rights of this process's token, so it must hold that very token."""

    def __init__(self, token: str) -> None:
        self._token = token.encode()

    async def verify_token(self, token: str) -> AccessToken | None:
        is_same = secrets.compare_digest(token.strip().encode(errors="replace"), self._token)
        return AccessToken(token=token, client_id="coordinator", scopes=[]) if is_same else None


async def over_http(
    server: Server[Any], port: int, token: str, announce: Callable[[str], None]
) -> None:
    with socket.create_server((HOST, port)) as listening:
        origin = f"http://{HOST}:{listening.getsockname()[1]}"
        app = server.streamable_http_app(
            host=HOST,  # which turns on the SDK's checks of Host and Origin
            stateless_http=True,
            # Nothing is issued here, but the SDK checks tokens only when it has an issuer.
            auth=AuthSettings(issuer_url=AnyHttpUrl(origin), resource_server_url=None),
            token_verifier=_SameToken(token),
        )
        announce(f"{origin}/mcp")
        await _serve(app, listening)


async def to_anyone(server: Server[Any], listening: socket.socket, path: str) -> None:
    """With no token: whoever can reach the socket, and knows the path, has this process's."""
    host = listening.getsockname()[0]
    app = server.streamable_http_app(host=host, stateless_http=True, streamable_http_path=path)
    await _serve(app, listening, _Embedded)


class _Embedded(uvicorn.Server):
    def capture_signals(self) -> Any:
        """They are for the program that it is part of."""
        return nullcontext()


async def _serve(
    app: Any, listening: socket.socket, kind: type[uvicorn.Server] = uvicorn.Server
) -> None:
    config = uvicorn.Config(app, log_config=None, access_log=False, timeout_graceful_shutdown=2)
    http = kind(config)
    serving = asyncio.create_task(http.serve([listening]))
    try:
        await asyncio.shield(serving)
    finally:  # uvicorn takes being cancelled for a crash
        http.should_exit = True
        await asyncio.shield(serving)
