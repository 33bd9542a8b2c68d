"""What drivers share in finding out whether an operation happened."""

import asyncio
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from contextlib import contextmanager

from drivers.errors import DeviceError, NotDone, Restarted
from protocol.readings import Reading

SHORTEST_PAUSE_S = 0.001
LONGEST_PAUSE_S = 0.2
MOST_READS = 4


class NotHomed(NotDone, Restarted):
    """Nothing was sent, because the device must first be homed or initialised."""


@contextmanager
def before_acting() -> Iterator[None]:
    """Whatever goes wrong in here, the operation has not begun."""
    try:
        yield
    except NotDone:
        raise
    except Restarted as error:
        raise NotHomed(str(error)) from error
    except DeviceError as error:
        raise NotDone(str(error)) from error


@contextmanager
def after_acting() -> Iterator[None]:
    """A read-back that could not be sent says nothing of the command before it."""
    try:
        yield
    except NotDone as error:
        raise DeviceError(str(error)) from error


async def looks(within_s: float) -> AsyncIterator[float]:
    """When to look for an operation's end: often at first, and once more after the time is up.

    Yields the time that has passed.
    """
    began = time.monotonic()
    while True:
        elapsed_s = time.monotonic() - began
        yield elapsed_s
        if elapsed_s > within_s:
            return
        await asyncio.sleep(min(max(elapsed_s / 30, SHORTEST_PAUSE_S), LONGEST_PAUSE_S))


class Corroborated:
    """A number that comes with no checksum, believed only if it is near the one before it."""

    def __init__(self, within: float) -> None:
        self._within = within
        self._last: float | None = None

    async def read(self, ask: Callable[[], Awaitable[float]]) -> Reading:
        """Asks again after a jump. If no two in a row agree, the last is `uncertain`."""
        before = self._last
        for _ in range(MOST_READS):
            value = await ask()
            if before is not None and abs(value - before) <= self._within:
                self._last = value
                return Reading(value)
            before = value
        return Reading(before, "uncertain")
