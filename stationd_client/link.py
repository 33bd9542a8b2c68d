"""A connection that comes back, and that repeats only what is safe to repeat."""

import asyncio
import random
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractAsyncContextManager, AsyncExitStack
from typing import Any

from stationd_client.connection import Connection
from stationd_client.errors import ReplyLost, StationError, Unreachable

Dial = Callable[[], AbstractAsyncContextManager[Connection]]

# Doing one of these twice leaves the station as doing it once does. Any other is never resent.
REPEATABLE = frozenset(
    {
        "action.cancel", "action.check", "action.get", "action.list", "action.submit",
        "action.wait", "artifact.get", "events.history", "protocol.describe", "rules.get",
        "run.close", "run.history", "run.list", "run.open", "run.renew",
        "station.commissioning", "station.describe", "station.state", "station.stop",
        "technician.request", "twin.agreement", "twin.export",
    }
)  # fmt: skip

_ATTEMPT_S = 10
_OVER_SHARE = -32004


def pauses(first_s: float, longest_s: float) -> Iterator[float]:
    """Doubling, and uneven so that those who were cut off together do not return together."""
    while True:
        yield first_s * random.uniform(0.5, 1)
        first_s = min(2 * first_s, longest_s)


class Link:
    def __init__(self, dial: Dial, name: str, patience_s: float) -> None:
        self._dial, self.name, self._patience_s = dial, name, patience_s
        self._current: Connection | None = None
        self._held, self._dialling = AsyncExitStack(), asyncio.Lock()
        self._closed = False
        self.on_connection: Callable[[Connection], None] = lambda connection: None

    @property
    def is_up(self) -> bool:
        return self._current is not None and not self._current.closed.is_set()

    async def connection(self, *, patient: bool = True) -> Connection:
        """Raises Unreachable or AccessError."""
        loop, pause = asyncio.get_running_loop(), pauses(0.02, 2)
        deadline = loop.time() + (self._patience_s if patient else 0)
        while True:
            if self._closed:
                raise RuntimeError("the client is closed")
            try:
                async with asyncio.timeout(_ATTEMPT_S), self._dialling:
                    if not (self.is_up or self._closed):
                        await self._held.aclose()
                        self._current = await self._held.enter_async_context(self._dial())
                        self.on_connection(self._current)
                if self._current and not self._closed:
                    return self._current
            except OSError as error:
                if loop.time() >= deadline:
                    why = str(error) or "it does not answer"
                    raise Unreachable(f"Cannot reach the station at {self.name}: {why}") from None
                await asyncio.sleep(next(pause))

    async def call(self, method: str, params: Mapping[str, Any]) -> Any:
        pause, waited_s = pauses(0.002, 1), 0.0
        while True:
            connection = await self.connection()
            try:
                return await connection.request(method, params)
            except StationError as error:
                # The station has done nothing, and says when it may.
                if error.code != _OVER_SHARE or not error.data:
                    raise
                waited_s += (wait_s := error.data["retry_after_s"] + next(pause))
                if waited_s > self._patience_s:
                    raise
                await asyncio.sleep(wait_s)
                continue
            except ConnectionError:
                connection.abandon()
                if method not in REPEATABLE:
                    raise ReplyLost(
                        f"The connection broke during {method}, which may or may not have been "
                        "done. Look at the state before sending it again."
                    ) from None
            await asyncio.sleep(next(pause))

    async def close(self) -> None:
        self._closed = True
        async with self._dialling:
            await self._held.aclose()
