"""Shares out devices and vessels, a step at a time, among the actions that have started."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from math import inf

from edge.engine.action import cancellation
from edge.engine.hold_account import ON_TIME_S
from edge.engine.needs import Perform
from edge.planning.claims import Names
from edge.station.action_book import ActionBook, OpenAction
from edge.station.schedule import MAX_SIDE_BY_SIDE, Schedule
from interlocks.decide import Rehearsed
from interlocks.footprint import Doing
from protocol.events import Warned
from protocol.records import Notice

# A step is kept this far clear of the end of another action's hold.
_MARGIN, _MARGIN_S = 1.25, 0.2
_MEMORY = 0.9


@dataclass
class _Standing:
    step: int = -1
    parts: list[Rehearsed] = field(default_factory=list)
    """What the step has been planned as, and its check-weighings."""
    turns: Names | None = None
    has_them: bool = False
    is_waiting: bool = False
    due_s: float | None = None
    """When its hold ends, and the next step must start."""
    asked_s: float | None = None
    """When the step that follows a hold was ready to start."""
    planned_at: int = 0
    deferred_at: int | None = None
    is_in_hold: bool = False
    passed_over: int = 0
    """How many holds later actions have begun while this step waited for its turn."""

    @property
    def wanted_by_s(self) -> float:
        """Infinite for a step that is in no hurry."""
        if self.due_s is not None:
            return self.due_s
        return -inf if self.passed_over >= MAX_SIDE_BY_SIDE else inf


class StepTurns:
    def __init__(self, book: ActionBook, schedule: Schedule, now_s: Callable[[], float]) -> None:
        self._book, self._schedule, self._now_s = book, schedule, now_s
        self._standings: dict[OpenAction, _Standing] = {}
        self._progress = 0
        """Rises whenever a step or an action ends."""
        self._spent_s = self._foreseen_s = 0.0

    def join(self, action: OpenAction) -> None:
        self._standings[action] = _Standing()

    def leave(self, action: OpenAction) -> None:
        self._end_step(action, self._standings.pop(action))

    async def reserve(self, action: OpenAction, step: int, part: Rehearsed) -> bool:
        """Whether it had to wait. It has no turn meanwhile, so that no two block each other."""
        standing = self._standings[action]
        if step != standing.step:
            self._end_step(action, standing)
            standing.step, standing.parts = step, []
            if standing.due_s is not None:
                standing.asked_s = self._now_s()
        if not any(each is part for each in standing.parts):
            standing.parts.append(part)
            standing.turns = None
        if has_waited := not self._may_have(action, standing):
            standing.has_them, standing.is_waiting = False, True
            self._book.changed.send()
            try:
                while not self._may_have(action, standing):
                    await self._change(action)
            finally:
                standing.is_waiting = False
        if not standing.has_them:
            standing.has_them, standing.due_s, action.step_began_s = True, None, self._now_s()
        standing.planned_at = self._progress
        return has_waited

    async def defer(self, action: OpenAction) -> bool:
        """Waits for another action to get further. False if none can."""
        standing, progress = self._standings[action], self._progress
        others = (each for each in self._standings.values() if each is not standing)
        if (
            all(each.deferred_at == progress for each in others)
            and not self._schedule.next_to_start()
        ):
            return False
        standing.has_them, standing.deferred_at = False, progress
        self._book.changed.send()
        try:
            while self._progress == progress:
                await self._change(action)
        finally:
            standing.deferred_at = None
        return True

    def has_moved_on(self, action: OpenAction) -> bool:
        """Whether a step of another action has ended since this one's was last planned."""
        return self._standings[action].planned_at != self._progress

    @contextmanager
    def performing(self, action: OpenAction, need: Perform) -> Iterator[None]:
        if (standing := self._standings.get(action)) is None:  # the station's own check-weighing
            yield
            return
        self._note_if_late(action, standing, need.step)
        footprint, kind = need.footprint, self._schedule.outline(action).kinds[need.step]
        if is_in_hold := kind.stands_aside and footprint.doing is Doing.WAITING:
            standing.has_them, standing.is_in_hold = False, True
            if footprint.hold_s is not None:
                for other, theirs in self._standings.items():
                    theirs.passed_over += theirs.is_waiting and other.place < action.place
                action.step_began_s = self._now_s()
                standing.due_s = self._now_s() + footprint.hold_s
        if is_in_hold or (action.request.overlap and footprint.doing is Doing.BY_HAND):
            action.is_aside = True
            self._book.changed.send()
        try:
            yield
        finally:
            action.is_aside = False

    async def _change(self, action: OpenAction) -> None:
        if action.cancelled_by:
            raise cancellation(action)
        await self._book.changed.wait()

    def _end_step(self, action: OpenAction, standing: _Standing) -> None:
        if standing.has_them and action.step_began_s is not None:
            self._learn_pace(standing.parts[-1], self._now_s() - action.step_began_s)
        standing.has_them, action.step_began_s = False, None
        standing.is_in_hold, standing.passed_over = False, 0
        self._progress += 1
        self._book.changed.send()

    def _learn_pace(self, step: Rehearsed, took_s: float) -> None:
        """Links slow a real bench down, and a simulated one may run faster."""
        waits = (each.doing in (Doing.WAITING, Doing.BY_HAND) for each in step.footprints)
        if step.duration_s and not any(waits):
            self._spent_s = _MEMORY * self._spent_s + took_s
            self._foreseen_s = _MEMORY * self._foreseen_s + step.duration_s

    def _turns(self, action: OpenAction, standing: _Standing) -> Names:
        if standing.turns is None:
            outline = self._schedule.outline(action)
            each = (outline.claims(standing.step, part).turns for part in standing.parts)
            standing.turns = frozenset[str]().union(*each)
        return standing.turns

    def _may_have(self, action: OpenAction, standing: _Standing) -> bool:
        """What follows a hold goes first, in the order of their ends, and then the action that was
        admitted first. Holds that keep coming put an earlier action off only for so long."""
        for other, theirs in self._standings.items():
            if other is action:
                continue
            wanted = self._turns(action, standing)
            # A step may have come to need more than it claimed, such as the cup for a weighing.
            if theirs.is_in_hold and wanted & self._schedule.outline(other).steps[theirs.step].held:
                return False
            goes_first = (theirs.wanted_by_s, other.place) < (standing.wanted_by_s, action.place)
            is_in_the_way = theirs.has_them or (
                theirs.is_waiting and goes_first and not standing.has_them
            )
            if is_in_the_way and not wanted.isdisjoint(self._turns(other, theirs)):
                return False
            if (
                standing.wanted_by_s == inf
                and not standing.has_them
                and self._would_delay(other, theirs, standing, wanted)
            ):
                return False
        return True

    def _would_delay(
        self, other: OpenAction, theirs: _Standing, standing: _Standing, wanted: Names
    ) -> bool:
        following = self._schedule.outline(other).steps[theirs.step + 1 : theirs.step + 2]
        if theirs.due_s is None or theirs.is_waiting or not following:
            return False
        step, pace = standing.parts[-1], self._spent_s / self._foreseen_s if self._foreseen_s else 1
        busy_s = step.duration_s - sum(each.hold_s or 0 for each in step.footprints)
        free_at_s = self._now_s() + _MARGIN * pace * busy_s + _MARGIN_S
        return free_at_s > theirs.due_s and not wanted.isdisjoint(following[0].turns)

    def _note_if_late(self, action: OpenAction, standing: _Standing, step: int) -> None:
        asked_s, standing.asked_s = standing.asked_s, None
        if asked_s is not None and (late_s := self._now_s() - asked_s) > ON_TIME_S:
            message = f"A step began {late_s:.1f} s after the hold before it had ended."
            self._book.note(Warned(action.id, Notice("late", message, step, "", "")))
