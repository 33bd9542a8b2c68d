"""One WebSocket connection: requests, replies and notifications, with no retries."""

import asyncio
import json
from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import asynccontextmanager
from itertools import count
from ssl import SSLContext
from typing import TYPE_CHECKING, Any

import aiohttp

from stationd_client.errors import StationError

if TYPE_CHECKING:
    from aiohttp.web import WebSocketResponse

__all__ = ["Connection", "StationError", "open_connection"]

MAX_REQUEST_BYTES = 1024 * 1024
MAX_REPLY_BYTES = 256 * 1024 * 1024
MAX_UNREAD_NOTIFICATIONS = 20_000

_Reply = asyncio.Future[dict[str, Any] | None]


class Connection:
    def __init__(self, socket: "aiohttp.ClientWebSocketResponse | WebSocketResponse") -> None:
        self._socket, self._ids = socket, count(1)
        self._waiting: dict[int, tuple[_Reply, Callable[[], None] | None]] = {}
        self.closed = asyncio.Event()
        self.notifications: asyncio.Queue[dict[str, Any]] = asyncio.Queue(MAX_UNREAD_NOTIFICATIONS)
        """Leaving too many unread ends the connection."""
        self.on_notification: Callable[[dict[str, Any]], None] = self.notifications.put_nowait
        self.on_binary: Callable[[bytes], None] = lambda data: None
        self.on_close: Callable[[], None] = lambda: None

    async def call(self, method: str, /, **params: Any) -> Any:
        return await self.request(method, params)

    async def request(
        self, method: str, params: Mapping[str, Any], on_result: Callable[[], None] | None = None
    ) -> Any:
        """`on_result` runs before any message that follows the result is looked at."""
        number = next(self._ids)
        request = {"jsonrpc": "2.0", "id": number, "method": method, "params": params}
        text = json.dumps(request, default=plain)
        if len(text) >= MAX_REQUEST_BYTES:
            raise StationError(-32600, f"a request must be under {MAX_REQUEST_BYTES} bytes")
        reply: _Reply = asyncio.get_running_loop().create_future()
        self._waiting[number] = reply, on_result
        try:
            body = None
            if not self.closed.is_set():
                await self._socket.send_str(text)
                body = await reply
        finally:
            del self._waiting[number]
        if body is None:
            raise ConnectionError("the station closed the connection")
        if error := body.get("error"):
            raise StationError(error["code"], error["message"], error.get("data"))
        return body["result"]

    async def read(self) -> None:
        """Runs until the connection ends."""
        try:
            async for message in self._socket:
                if message.type == aiohttp.WSMsgType.TEXT:
                    self._take(json.loads(message.data))
                elif message.type == aiohttp.WSMsgType.BINARY:
                    self.on_binary(message.data)
        except (asyncio.QueueFull, ConnectionError):
            pass
        finally:
            self.abandon()

    def abandon(self) -> None:
        """Fails every request that waits, and every later one."""
        self.closed.set()
        for reply, _ in self._waiting.values():
            if not reply.done():
                reply.set_result(None)
        self.on_close()

    def _take(self, body: dict[str, Any]) -> None:
        if "method" in body:
            self.on_notification(body)
        elif waiting := self._waiting.get(body["id"]):
            reply, on_result = waiting
            if on_result and "result" in body:
                on_result()
            if not reply.done():
                reply.set_result(body)


def plain(value: Any) -> Any:
    """Optimisers hand out numpy's numbers and arrays."""
    if hasattr(value, "tolist"):
        return value.tolist()
    if isinstance(value, Mapping):
        return dict(value)
    raise TypeError(f"a {type(value).__name__} cannot be sent as JSON")


@asynccontextmanager
async def open_connection(
    url: str, token: str, *, ssl: SSLContext | None = None, heartbeat_s: float | None = None
) -> AsyncIterator[Connection]:
    async with (
        aiohttp.ClientSession() as http,
        http.ws_connect(
            url,
            headers={"Authorization": f"Bearer {token}"},
            max_msg_size=MAX_REPLY_BYTES,
            ssl=ssl or True,
            heartbeat=heartbeat_s,
        ) as socket,
    ):
        connection = Connection(socket)
        reading = asyncio.create_task(connection.read())
        try:
            yield connection
        finally:
            reading.cancel()
            connection.abandon()
