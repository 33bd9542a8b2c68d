"""Lets routine polls on a shared line wait for a moment at which they hold nothing up."""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager, suppress

LONGEST_WAIT_S = 0.15


class Lulls:
    """Only a courtesy: a poll goes after a short wait in any case, and a halt never waits."""

    def __init__(self) -> None:
        self._at_work = 0
        self._lull = asyncio.Event()

    @contextmanager
    def working(self) -> Iterator[None]:
        self._at_work += 1
        try:
            yield
        finally:
            self._at_work -= 1
            self.allow()

    def allow(self) -> None:
        """The device at work is only being waited for."""
        self._lull.set()
        self._lull.clear()

    async def wait(self) -> None:
        if self._at_work:
            with suppress(TimeoutError):
                async with asyncio.timeout(LONGEST_WAIT_S):
                    await self._lull.wait()
