"""One WebSocket connection: requests, replies and notifications, with no retries."""

import asyncio
import json
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from itertools import count
from ssl import SSLContext
from typing import Any

import aiohttp


class StationError(Exception):
    """The station answered with a JSON-RPC error."""

    def __init__(self, code: int, message: str, data: Any = None) -> None:
        super().__init__(message)
        self.code, self.data = code, data


class Connection:
    def __init__(self, socket: aiohttp.ClientWebSocketResponse) -> None:
        self._socket, self._ids = socket, count(1)
        self._replies: dict[int, asyncio.Future[dict[str, Any]]] = {}
        self.notifications: asyncio.Queue[dict[str, Any]] = asyncio.Queue()

    async def call(self, method: str, /, **params: Any) -> Any:
        number = next(self._ids)
        self._replies[number] = asyncio.get_running_loop().create_future()
        await self._socket.send_json(
            {"jsonrpc": "2.0", "id": number, "method": method, "params": params}
        )
        reply = await self._replies[number]
        if "error" in reply:
            raise StationError(**reply["error"])
        return reply["result"]

    async def _read(self) -> None:
        async for message in self._socket:
            if message.type == aiohttp.WSMsgType.TEXT:
                body = json.loads(message.data)
                if "method" in body:
                    self.notifications.put_nowait(body)
                elif (reply := self._replies.pop(body["id"], None)) and not reply.done():
                    reply.set_result(body)
        for reply in self._replies.values():
            reply.set_exception(ConnectionError("the station closed the connection"))


@asynccontextmanager
async def open_connection(
    url: str, token: str, *, ssl: SSLContext | None = None
) -> AsyncIterator[Connection]:
    headers = {"Authorization": f"Bearer {token}"}
    async with (
        aiohttp.ClientSession() as http,
        http.ws_connect(url, headers=headers, max_msg_size=0, ssl=ssl or True) as socket,
    ):
        connection = Connection(socket)
        reading = asyncio.create_task(connection._read())
        try:
            yield connection
        finally:
            reading.cancel()
