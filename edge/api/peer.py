"""A WebSocket as the peer of a session."""

import asyncio
from collections.abc import Awaitable, Callable

from aiohttp import ClientWebSocketResponse, WSMsgType, web

from edge.api.session import Session

SEND_DEADLINE_S = 30


class SocketPeer:
    """A peer that stops reading blocks only its own sends, and is cut off after a deadline."""

    def __init__(
        self, socket: web.WebSocketResponse | ClientWebSocketResponse, abort: Callable[[], object]
    ) -> None:
        self._socket, self.abort = socket, abort
        self._sending = asyncio.Lock()

    async def serve(self, session: Session) -> None:
        try:
            async for message in self._socket:
                if message.type in (WSMsgType.TEXT, WSMsgType.BINARY):
                    await session.receive(message.data)
        finally:
            await session.close()

    async def send_text(self, text: str) -> None:
        await self._send(lambda: self._socket.send_str(text))

    async def send_bytes(self, data: bytes) -> None:
        await self._send(lambda: self._socket.send_bytes(data))

    async def _send(self, send: Callable[[], Awaitable[None]]) -> None:
        try:
            async with self._sending, asyncio.timeout(SEND_DEADLINE_S):
                await send()
        except TimeoutError:
            self.abort()  # close() would wait for the same peer
            raise ConnectionResetError("the peer stopped reading") from None
