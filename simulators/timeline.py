"""Motion that takes time. Everything that moves advances together, on the bench's clock."""

import asyncio
import time
from collections.abc import Callable
from dataclasses import dataclass

from simulators.world import World

_TICK_S = 0.03  # real time
_SLICE_S = 0.02  # bench time by which two things that move at once may be out of step
_MOST_SLICES = 50


@dataclass(eq=False)
class Activity:
    start_s: float
    end_s: float
    finish: Callable[[], None]
    progress: Callable[[float], None] | None
    done: float = 0.0


class Timeline:
    def __init__(self, world: World, speed: float) -> None:
        self._world, self._speed = world, speed
        self._origin = time.monotonic()
        self._activities: list[Activity] = []
        self._timer: asyncio.TimerHandle | None = None
        self._advancing = False
        self.moving_s = 0.0
        """The bench time of every motion begun, added up."""
        world.updaters.append(self._catch_up)

    def begin(
        self,
        seconds: float,
        finish: Callable[[], None],
        progress: Callable[[float], None] | None = None,
    ) -> Activity:
        """Start something that lasts `seconds` of bench time.

        `progress` gets each further share of it; the shares add up to one.
        """
        self._catch_up()
        now_s = self._world.now_s
        activity = Activity(now_s, now_s + seconds, finish, progress)
        self._activities.append(activity)
        self.moving_s += seconds
        self._schedule()
        return activity

    def cancel(self, activity: Activity | None) -> None:
        """Stop it where the last `World.sync` left it, without calling `finish`."""
        if activity in self._activities:
            self._activities.remove(activity)

    def _catch_up(self) -> None:
        if self._advancing:
            return
        self._advancing = True
        try:
            target_s = (time.monotonic() - self._origin) * self._speed
            slice_s = max(_SLICE_S, (target_s - self._world.now_s) / _MOST_SLICES)
            while self._activities and self._world.now_s < target_s:
                until_s = min(target_s, *(activity.end_s for activity in self._activities))
                if len(self._activities) > 1:
                    until_s = min(until_s, self._world.now_s + slice_s)
                self._advance(until_s)
            self._world.now_s = target_s
        finally:
            self._advancing = False
        self._schedule()

    def _advance(self, now_s: float) -> None:
        self._world.now_s = now_s
        for activity in list(self._activities):
            ended = now_s >= activity.end_s
            length_s = activity.end_s - activity.start_s
            done = 1.0 if ended else (now_s - activity.start_s) / length_s
            share, activity.done = done - activity.done, done
            if activity.progress and share > 0 and activity in self._activities:
                activity.progress(share)
            if ended and activity in self._activities:
                self._activities.remove(activity)
                activity.finish()

    def _schedule(self) -> None:
        if self._timer:
            self._timer.cancel()
            self._timer = None
        if self._activities:
            left_s = min(activity.end_s for activity in self._activities) - self._world.now_s
            wait_s = min(_TICK_S, left_s / self._speed)
            self._timer = asyncio.get_running_loop().call_later(wait_s, self._catch_up)
