"""An event loop with no I/O and no threads, whose clock jumps to the next timer."""

# Its callbacks are lighter than asyncio's handles, and it has only what the station calls.
# mypy: disable-error-code="override, assignment"

import asyncio
from collections import deque
from collections.abc import Callable, Coroutine
from contextlib import suppress
from contextvars import Context, copy_context
from heapq import heappop, heappush
from itertools import count
from math import inf
from random import Random
from typing import Any

from edge.clock import Clock

_EPOCH_S = 1_800_000_000.0
# Work takes time too, or a long rehearsal would never come to the end of a slice.
_READING_S = 0.00005
_THREAD_S = (0.00005, 0.0006)
_MOST_CANCELS, _CALLBACKS_A_TASK = 50, 20


class Killed(Exception):
    """The daemon was killed before it answered."""


class Callback:
    __slots__ = ("args", "context", "due_s", "function")

    def __init__(
        self,
        function: Callable[..., object],
        args: Any,
        context: Context | None,
        due_s: float = 0.0,
    ) -> None:
        self.function: Callable[..., object] | None = function
        self.args, self.due_s = args, due_s
        self.context = copy_context() if context is None else context

    def cancel(self) -> None:
        self.function = self.args = None

    def cancelled(self) -> bool:
        return self.function is None

    def when(self) -> float:
        return self.due_s


class VirtualLoop(asyncio.AbstractEventLoop, Clock):
    """Also the station's `Clock`. A thread's job runs whole, after a delay drawn from the seed."""

    def __init__(self, seed: int) -> None:
        self.now_s = 0.0
        self.wall_offset_s = _EPOCH_S
        self.callbacks_left = inf
        """When this runs out, `run` raises Killed."""
        self._random = Random(f"{seed}/threads")
        self._ready: deque[Callback] = deque()
        self._timers: list[tuple[float, int, Callback]] = []
        self._order = count()
        self._busy_until_s: dict[object, float] = {}
        self._errors: list[BaseException] = []
        self._dying = False

    def monotonic_s(self) -> float:
        self.now_s += _READING_S
        return self.now_s

    def uptime_s(self) -> float:
        return self.now_s

    def wall_s(self) -> float:
        return self.now_s + self.wall_offset_s

    def run(self, future: asyncio.Future[Any], until_s: float = inf) -> None:
        """Until the future is done, or the clock gets there."""
        outer = asyncio._get_running_loop()
        asyncio._set_running_loop(self)
        ready, timers, is_done = self._ready, self._timers, future.done
        try:
            while not is_done():
                if not ready:
                    if not timers or timers[0][0] > until_s:
                        assert until_s < inf, "nothing is left that could end the wait"
                        self.now_s = max(self.now_s, until_s)
                        break
                    if self.callbacks_left <= 0:  # at some moment of the wait, such as mid-dose
                        self.now_s += self._random.random() * max(0, timers[0][0] - self.now_s)
                        raise Killed
                    self.now_s = max(self.now_s, timers[0][0])
                while timers and timers[0][0] <= self.now_s:
                    ready.append(heappop(timers)[2])
                callback = ready.popleft()
                if callback.function:
                    if self.callbacks_left <= 0:
                        ready.appendleft(callback)
                        raise Killed
                    self.callbacks_left -= 1
                    callback.context.run(callback.function, *callback.args)
        finally:
            asyncio._set_running_loop(outer)
        if self._errors:
            raise self._errors.pop()

    def abandon(self) -> None:
        """Forget every task. No job that has not yet run will run, so nothing more is written."""
        self._dying, tasks = True, asyncio.all_tasks(self)
        for _ in range(_MOST_CANCELS):
            if not tasks:
                break
            self._timers.clear()
            for task in tasks:
                task.cancel()
                task.add_done_callback(lambda task: task.cancelled() or task.exception())
            # A task may wait in circles for another that was cancelled before it could tidy up.
            self.callbacks_left = _CALLBACKS_A_TASK * len(tasks)
            with suppress(Killed):
                self.run(self.create_future(), self.now_s)
            tasks = asyncio.all_tasks(self)
        self._timers.clear()
        self._busy_until_s.clear()
        self.callbacks_left = inf
        self.run(self.create_future(), self.now_s)
        self._dying = False

    def run_in_executor(
        self, executor: object, function: Callable[..., object], *args: Any
    ) -> asyncio.Future[Any]:
        future = self.create_future()

        def work() -> None:
            if future.done() or self._dying:
                return
            try:
                future.set_result(function(*args))
            except Exception as error:
                future.set_exception(error)

        start_s = max(self.now_s, self._busy_until_s.get(executor, 0.0))
        self._busy_until_s[executor] = end_s = start_s + self._random.uniform(*_THREAD_S)
        self.call_at(end_s, work)
        return future

    def call_soon(
        self, function: Callable[..., object], *args: Any, context: Context | None = None
    ) -> Any:
        callback = Callback(function, args, context)
        self._ready.append(callback)
        return callback

    call_soon_threadsafe = call_soon

    def call_later(
        self,
        delay: float,
        function: Callable[..., object],
        *args: Any,
        context: Context | None = None,
    ) -> Any:
        return self.call_at(self.now_s + delay, function, *args, context=context)

    def call_at(
        self,
        when: float,
        function: Callable[..., object],
        *args: Any,
        context: Context | None = None,
    ) -> Any:
        callback = Callback(function, args, context, when)
        heappush(self._timers, (when, next(self._order), callback))
        return callback

    def call_exception_handler(self, context: dict[str, Any]) -> None:
        error = context.get("exception") or RuntimeError(context["message"])
        # What `abandon` cancelled may be reported long after, when it is collected.
        if not (self._dying or isinstance(error, asyncio.CancelledError)):
            self._errors.append(error)

    def create_future(self) -> asyncio.Future[Any]:
        return asyncio.Future(loop=self)

    def create_task(self, coroutine: Coroutine[Any, Any, Any], **options: Any) -> asyncio.Task[Any]:
        return asyncio.Task(coroutine, loop=self, **options)

    def time(self) -> float:
        return self.now_s

    def get_debug(self) -> bool:
        return False

    def is_running(self) -> bool:
        return True

    def is_closed(self) -> bool:
        return False
