"""JSON-RPC 2.0 for one connection, over any transport."""

import asyncio
import json
from collections import Counter
from collections.abc import Callable, Coroutine
from contextlib import suppress
from math import isfinite
from typing import Any

import structlog
from pydantic_core import to_json

from edge.api.registry import Call, Method, Peer, methods
from edge.files.toml_file import FileError
from edge.files.validation import validate
from edge.journal.store import JournalError
from edge.station.errors import IdConflict, NotAllowed, NotNow
from edge.station.station import Station
from protocol.model import InputError
from protocol.names import suggestion
from protocol.service import Role

log = structlog.get_logger()

MAX_MESSAGE_BYTES = 1024 * 1024
MAX_PENDING_REQUESTS = 512
STOP = "station.stop"

PARSE_ERROR, INVALID_REQUEST, UNKNOWN_METHOD, BAD_PARAMS, INTERNAL = (
    -32700,
    -32600,
    -32601,
    -32602,
    -32603,
)
NOT_ALLOWED, ID_CONFLICT, NOT_NOW, TOO_MANY = -32001, -32002, -32003, -32004

Stream = Callable[[], Coroutine[Any, Any, None]]


class RpcError(Exception):
    def __init__(self, code: int, message: str, **data: object) -> None:
        super().__init__(message)
        self.body = {"code": code, "message": message[:2000], **({"data": data} if data else {})}


class Session:
    def __init__(self, station: Station, client: str, role: Role, peer: Peer) -> None:
        self._station, self._client, self._role, self._peer = station, client, role, peer
        self._pending: set[asyncio.Task[None]] = set()
        self._streams: dict[str, asyncio.Task[None]] = {}
        self._gone = asyncio.Future[None]()

    async def receive(self, text: str | bytes) -> None:
        """Requests run side by side, so a stop never waits behind one."""
        request_id = None
        try:
            request = _parse(text)
            request_id = request.get("id")
            _check_envelope(request)
            if len(self._pending) >= MAX_PENDING_REQUESTS * (2 if request["method"] == STOP else 1):
                raise RpcError(TOO_MANY, f"more than {MAX_PENDING_REQUESTS} requests are pending")
        except RpcError as error:
            await self._reply(
                request_id if _is_id(request_id) else None, "error", json.dumps(error.body)
            )
        else:
            task = asyncio.create_task(self._answer(request))
            self._pending.add(task)
            task.add_done_callback(self._pending.discard)
        await asyncio.sleep(0)  # a flood from one client must not hold the loop

    async def close(self) -> None:
        """Waits and streams end. A change that has begun is finished, though nobody will hear."""
        self._gone.set_result(None)
        for stream in self._streams.values():
            stream.cancel()
        await asyncio.gather(*self._streams.values(), *self._pending, return_exceptions=True)

    async def _answer(self, request: dict[str, Any]) -> None:
        streams: dict[str, Stream | None] = {}
        call = Call(
            self._station, self._client, self._role, self._peer, streams.__setitem__, self._gone
        )
        try:
            key, body = "result", await invoke(call, request["method"], request.get("params"))
        except RpcError as error:
            key, body = "error", json.dumps(error.body)
        for name in streams.keys() & self._streams.keys():
            self._streams.pop(name).cancel()
        if "id" in request:
            await self._reply(request["id"], key, body)
        for name, stream in streams.items():
            if earlier := self._streams.pop(name, None):
                earlier.cancel()
            if stream and not self._gone.done():
                self._streams[name] = asyncio.create_task(_until_disconnected(stream))

    async def _reply(self, request_id: object, key: str, body: str) -> None:
        with suppress(ConnectionError):
            await self._peer.send_text(
                f'{{"jsonrpc":"2.0","id":{json.dumps(request_id)},"{key}":{body}}}'
            )


async def invoke(call: Call, name: str, params: object) -> str:
    """The result as JSON, once what it reports is on disk. Raises RpcError."""
    if (definition := methods().get(name)) is None:
        raise RpcError(UNKNOWN_METHOD, f"unknown method; {suggestion(name, methods())}")
    if call.role not in definition.roles:
        raise RpcError(NOT_ALLOWED, f"{name} is for: {', '.join(definition.roles)}")
    try:
        return await _run(definition, call, {} if params is None else params)
    except InputError as error:
        raise RpcError(BAD_PARAMS, str(error), field=error.field) from None
    except FileError as error:
        raise RpcError(
            BAD_PARAMS, f"text: {error}", field="text", line=error.line, key=error.key
        ) from None
    except NotAllowed as error:
        raise RpcError(NOT_ALLOWED, str(error)) from None
    except IdConflict as error:
        raise RpcError(ID_CONFLICT, str(error)) from None
    except (NotNow, JournalError) as error:
        raise RpcError(NOT_NOW, str(error)) from None
    except Exception:
        log.exception("a request failed", method=name, client=call.client)
        raise RpcError(INTERNAL, "internal error; the station's log has the details") from None


async def _run(definition: Method, call: Call, params: object) -> str:
    journal = call.station.core.journal
    if definition.name == STOP:
        params = _any_reason(params)
    elif definition.writes and (journal.failure or journal.is_backlogged):
        await journal.flush()
    result = to_json(await definition.handler(call, validate(definition.params, params)))
    try:
        await journal.flush()
    except JournalError:
        if definition.writes:
            raise
    return result.decode()


def _any_reason(params: object) -> dict[str, str]:
    """A stop is never turned down for its parameters."""
    reason = params.get("reason") if isinstance(params, dict) else None
    return (
        {"reason": reason[:4000].encode(errors="replace").decode()}
        if isinstance(reason, str)
        else {}
    )


def _parse(text: str | bytes) -> dict[str, Any]:
    try:
        request = json.loads(text, object_pairs_hook=_without_repeats)
    except (ValueError, RecursionError) as error:
        raise RpcError(PARSE_ERROR, f"not valid JSON: {error}") from None
    if not isinstance(request, dict):
        raise RpcError(INVALID_REQUEST, "a request is one JSON object; batches are not supported")
    return request


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    table = dict(pairs)
    if len(table) < len(pairs):
        (key, _), *_ = Counter(key for key, _ in pairs).most_common(1)
        raise ValueError(f"the key {key[:80]!r} is given twice")
    return table


def _is_id(value: object) -> bool:
    return value is None or type(value) in (str, int) or (type(value) is float and isfinite(value))


def _check_envelope(request: dict[str, Any]) -> None:
    if not isinstance(request.get("method"), str):
        raise RpcError(INVALID_REQUEST, "method must be text")
    if request["method"] != STOP and request.get("jsonrpc") != "2.0":
        raise RpcError(INVALID_REQUEST, 'jsonrpc must be "2.0"')
    if not _is_id(request.get("id")):
        raise RpcError(INVALID_REQUEST, "id must be text or a number")


async def _until_disconnected(stream: Stream) -> None:
    with suppress(ConnectionError):
        await stream()
