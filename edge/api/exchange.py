"""One request, from its text to its reply."""

import json
from collections.abc import Iterator
from contextlib import AsyncExitStack
from typing import Any

from edge.api import messages
from edge.api.blind.answers import answer
from edge.api.errors import NOT_ALLOWED, UNKNOWN_METHOD, RpcError
from edge.api.registry import Call, Method, methods
from edge.files.validation import require_modest, validate
from edge.journal.store import JournalError
from edge.sharing.slices import in_slices
from edge.sharing.turns import turn
from edge.station.station import Station
from protocol.model import Model
from protocol.names import suggestion

_QUICKLY_PARSED_BYTES = 8192
# The memory that a pending request may use, beyond its text.
_REQUEST_BYTES = 8192


class Exchange:
    def __init__(self, message: bytes, stops_seen: int) -> None:
        self.message, self.stops_seen = message, stops_seen
        self.envelope: dict[str, Any] = messages.glance(message)
        self.size = _REQUEST_BYTES + (0 if self.is_stop else len(message))
        self.may_be_dropped = True
        """It has begun no change, so it can end wherever it is if its client leaves."""
        self.has_stopped, self.is_in_lane = False, True
        self._params: Model | None = None

    @property
    def method(self) -> Method | None:
        return methods().get(self.envelope["method"])

    @property
    def is_stop(self) -> bool:
        return bool(self.envelope["method"] == messages.STOP)

    async def read(self, call: Call, held: AsyncExitStack) -> None:
        """Parses and validates it. Raises RpcError or InputError."""
        await turn()
        if messages.has_many_values(self.message):
            await held.enter_async_context(call.share.large_request())
        if len(self.message) > _QUICKLY_PARSED_BYTES:
            await in_slices(self._reading(call))
        else:
            await turn()
            for _ in self._reading(call):
                pass

    async def perform(self, call: Call) -> object:
        method, journal = self.method, call.station.journal
        params, self._params = self._params, None
        assert method
        await turn()
        if method.writes:
            call.share.require_disk()
            if journal.failure or journal.is_backlogged:
                await journal.flush()
        self.may_be_dropped = method.atomic or not method.changes
        return await answer(method, call, params)

    async def be_on_disk(self, station: Station) -> None:
        """Nothing is reported before it is recorded."""
        try:
            await station.journal.flush()
        except JournalError:
            if self.method and self.method.writes:
                raise

    def _reading(self, call: Call) -> Iterator[None]:
        message, self.message = self.message, b""
        request = messages.parse(message)
        self.envelope = messages.envelope_of(request)
        if self.is_stop:
            self.message = message
            return
        try:
            messages.check_envelope(request)
        except RpcError:
            self.envelope.setdefault("id", None)
            raise
        if (method := self.method) is None:
            raise RpcError(
                UNKNOWN_METHOD, f"unknown method; {suggestion(request['method'], methods())}"
            )
        if call.role not in method.roles:
            raise RpcError(NOT_ALLOWED, f"{method.name} is for: {', '.join(method.roles)}")
        params = {} if request.get("params") is None else request["params"]
        yield
        require_modest(params, messages.MAX_KEYS)
        self._params = validate(method.params, params)


def reply(request_id: object, key: str, *body: bytes) -> bytes:
    head = f'{{"jsonrpc":"2.0","id":{json.dumps(request_id)},"{key}":'
    return b"".join((head.encode(), *body, b"}"))


def error_reply(request_id: object, error: RpcError) -> bytes:
    return reply(request_id, "error", json.dumps(error.body).encode())
