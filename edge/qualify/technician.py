"""A technician's requests to the station, each of which succeeds or says why not."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from typing import Any, Protocol
from uuid import uuid4

from edge.qualify.smallest import Table

REASON = "qualifying a device"
_LEAST_PAUSE_S, _MOST_PAUSE_S = 0.05, 0.25


class Station(Protocol):
    async def call(self, method: str, /, **params: Any) -> Any: ...


class Failed(Exception):
    pass


class Declined(Exception):
    pass


class Technician:
    def __init__(self, station: Station, agree: Callable[[str], Awaitable[bool]]) -> None:
        self.call, self._agree = station.call, agree
        self.has_reset = False

    async def ask(self, question: str) -> None:
        if not await self._agree(f"{question}?"):
            raise Declined(question)

    async def state(self) -> Table:
        state: Table = await self.call("station.state")
        return state

    async def state_once(self, holds: Callable[[Table], object], within_s: float) -> Table:
        """The state as soon as it holds, or else when the time is up."""
        began = time.monotonic()
        while not holds(state := await self.state()):
            if (waited_s := time.monotonic() - began) >= within_s:
                break
            await asyncio.sleep(min(max(waited_s / 4, _LEAST_PAUSE_S), _MOST_PAUSE_S))
        return state

    async def stop(self) -> None:
        await self.call("station.stop", reason=REASON)
        self.has_reset = False

    async def reset(self) -> None:
        self.has_reset = True  # Before, so that one which is cut short is still undone.
        if (state := await self.call("station.reset", reason=REASON))["violations"]:
            raise Failed(_why(state))

    async def do(self, step: Table) -> Table:
        record = await self.call("action.submit", id=f"qualify-{uuid4().hex}", steps=[step])
        if record["status"] == "waiting":
            await self.call("action.cancel", id=record["id"])
        else:
            record = await self.call("action.wait", id=record["id"])
        if record["status"] != "done":
            raise Failed(f"{step['do']} is {record['status']}: {_why(record)}")
        return dict(record)


def _why(outcome: Table) -> str:
    refusals = (f"[{v['rule']}] {v['message']} {v['remedy']}" for v in outcome["violations"])
    return " ".join(filter(None, (outcome.get("detail"), *refusals)))
