"""A replay's two clocks: one fires the loop's timers, and the other is the one that drivers read.

A timer fires late on a busy PC, and a driver then judges its deadlines by that late time. So the
drivers are shown the recorded time of whatever they do next, however soon their timers fire.
"""

import asyncio
import time
from collections.abc import Awaitable, Coroutine
from typing import Any, TypeVar

T = TypeVar("T")

_TICK_S = 0.002
_READ_S = 1e-7
_TURNS = 12
_ENDS_WITHIN_S = 10.0


class Clocks:
    def __init__(self) -> None:
        self._start = time.monotonic()
        self._timers_s = self._drivers_s = 0.0
        self._lag_s = 0.0
        """How far the timers' clock is behind the recording."""

    def run(self, work: Coroutine[Any, Any, T]) -> T:
        real_clock, loop = time.monotonic, asyncio.new_event_loop()
        loop.time = lambda: self._start + self._timers_s  # type: ignore[method-assign]
        time.monotonic = self._read_by_a_driver
        try:
            with asyncio.Runner(loop_factory=lambda: loop) as runner:
                return runner.run(work)
        finally:
            time.monotonic = real_clock

    def _read_by_a_driver(self) -> float:
        """As on a real clock, no two readings are the same."""
        self._drivers_s += _READ_S
        return self._start + self._drivers_s

    @property
    def timers_s(self) -> float:
        """On the recording's scale."""
        return self._timers_s + self._lag_s

    def show_drivers(self, recorded_s: float) -> None:
        self._drivers_s = recorded_s

    def jump_to(self, recorded_s: float) -> None:
        self._timers_s = max(self._timers_s, recorded_s - self._lag_s)

    def call_it(self, recorded_s: float) -> None:
        """This moment was recorded at that time. No timer comes nearer or goes further."""
        self._lag_s = recorded_s - self._timers_s

    async def tick(self, *, only_timers: bool = False) -> None:
        self._timers_s += _TICK_S
        if not only_timers:
            self._drivers_s = max(self._drivers_s, self.timers_s)
        await self.settle()

    async def wait_for(self, *work: Awaitable[object]) -> None:
        """Whatever comes of it. Its timers would never fire if it were simply awaited."""
        ending = asyncio.gather(*work, return_exceptions=True)
        give_up = self._timers_s + _ENDS_WITHIN_S
        while not ending.done() and self._timers_s < give_up:
            await self.tick()

    @staticmethod
    async def settle() -> None:
        """After two idle turns running, nothing is ready and no timer is due."""
        ready, idle = asyncio.get_running_loop()._ready, 0  # type: ignore[attr-defined]
        for _ in range(_TURNS):
            await asyncio.sleep(0)
            idle = 0 if ready else idle + 1
            if idle == 2:
                return
