"""A blocking client of a station in this process. It speaks JSON-RPC, with no socket."""

import asyncio
import json
from itertools import count
from typing import TYPE_CHECKING, Any

from pydantic_core import from_json

from edge.api.session import Session
from protocol.service import Role
from stationd_client.errors import StationError
from stationd_gym.virtual.daemon import Daemon

if TYPE_CHECKING:
    from stationd_gym.virtual.station import VirtualStation

Reply = asyncio.Future[dict[str, Any]]


class Caller:
    """It outlasts restarts. The station's time passes only while some call waits."""

    is_behind = False

    def __init__(self, station: "VirtualStation", client: str, role: Role) -> None:
        self._station, self.client, self.role = station, client, role
        self._daemon: Daemon | None = None
        self._session: Session | None = None
        self._numbers = count(1)
        self._waiting: dict[int, Reply] = {}
        self.notifications: list[Any] = []

    def send(self, method: str, /, **params: Any) -> Reply:
        """Returns at once, with a future for `result`."""
        station, number = self._station, next(self._numbers)
        text = json.dumps({"jsonrpc": "2.0", "id": number, "method": method, "params": params})
        if self._daemon is not station.daemon:
            self._daemon, self._session, self._waiting = station.daemon, None, {}

        async def deliver() -> None:
            assert self._daemon
            self._session = self._session or self._daemon.session(self.client, self.role, self)
            await self._session.receive(text.encode())

        station.spawn(deliver())
        self._waiting[number] = station.loop.create_future()
        return self._waiting[number]

    def result(self, future: Reply) -> Any:
        reply = self._station.wait_for(future)
        if error := reply.get("error"):
            raise StationError(error["code"], error["message"], error.get("data"))
        return reply["result"]

    def call(self, method: str, /, **params: Any) -> Any:
        return self.result(self.send(method, **params))

    def submit(self, *steps: Any, **params: Any) -> Any:
        params = {"id": self._station.new_id(), "steps": list(steps), **params}
        return self.call("action.submit", **params)

    async def caught_up(self) -> None:
        """It reads everything at once."""

    def abort(self) -> None:
        """It has no connection to end."""

    async def send_text(self, text: str | bytes) -> None:
        message = from_json(text)
        if "id" in message:
            self._waiting.pop(message["id"]).set_result(message)
        else:
            self.notifications.append(message["params"])

    async def send_bytes(self, data: bytes) -> None:
        self.notifications.append(data)
