"""Takes an action from the head of the queue to its one ending, by a table of transitions."""

from collections.abc import Callable, Generator, Sequence
from contextlib import suppress
from dataclasses import replace
from enum import Enum, auto
from typing import Any, TypeVar

from drivers.base import Sensed
from edge.engine.action import Action, Ending, broken_in_a_vessel, cancellation, refusal
from edge.engine.hindsight import breaches_by_hand, breaches_by_weighing, breaches_in
from edge.engine.needs import (
    Compute,
    Defer,
    Learn,
    Need,
    Observe,
    Perform,
    Rehearse,
    Reserve,
    Start,
    Weigh,
)
from edge.planning.caveats import new_caveats
from edge.planning.planner import Planner
from edge.planning.rehearsal import STATION, Plan, Rehearsal, Request, basis_of
from edge.planning.rules_in_force import RulesInForce
from interlocks.circumstances import Circumstances
from interlocks.decide import Rehearsed, at_step
from interlocks.footprint import Doing
from interlocks.ledger import Ledger
from interlocks.metrology.accusation import accusation
from interlocks.prediction.lessons import Lessons
from protocol.events import Breached, Observed, Warned
from protocol.operations import Operation
from protocol.records import InOutcomeZone, Violation

T = TypeVar("T")
Asking = Generator[Need, Any, T]


class State(Enum):
    STARTING = auto()
    BETWEEN_STEPS = auto()
    PLANNING = auto()
    WEIGHING = auto()
    OPERATING = auto()
    LOOKING_BACK = auto()
    CLOSING = auto()
    ENDED = auto()
    HANDED_BACK = auto()
    """Nothing has moved, and admission must park it or refuse it."""


class Turn(Enum):
    GO_ON = auto()
    AGAIN = auto()
    NO_LONGER_SOUND = auto()
    NO_STEP_LEFT = auto()
    PUMP_DUE = auto()
    CUT_SHORT = auto()


TRANSITIONS = {
    (State.STARTING, Turn.GO_ON): State.BETWEEN_STEPS,
    (State.STARTING, Turn.NO_LONGER_SOUND): State.HANDED_BACK,
    (State.STARTING, Turn.CUT_SHORT): State.ENDED,
    (State.BETWEEN_STEPS, Turn.GO_ON): State.PLANNING,
    (State.BETWEEN_STEPS, Turn.NO_STEP_LEFT): State.CLOSING,
    (State.BETWEEN_STEPS, Turn.CUT_SHORT): State.ENDED,
    (State.PLANNING, Turn.GO_ON): State.OPERATING,
    (State.PLANNING, Turn.AGAIN): State.PLANNING,
    (State.PLANNING, Turn.PUMP_DUE): State.WEIGHING,
    (State.PLANNING, Turn.CUT_SHORT): State.ENDED,
    (State.WEIGHING, Turn.GO_ON): State.PLANNING,
    (State.WEIGHING, Turn.CUT_SHORT): State.ENDED,
    (State.OPERATING, Turn.AGAIN): State.OPERATING,
    (State.OPERATING, Turn.GO_ON): State.BETWEEN_STEPS,
    (State.OPERATING, Turn.CUT_SHORT): State.LOOKING_BACK,
    (State.LOOKING_BACK, Turn.GO_ON): State.ENDED,
    (State.CLOSING, Turn.GO_ON): State.ENDED,
}


class Engine:
    """For one action. `ledger` is the live one, which only the driver's events change."""

    def __init__(
        self,
        action: Action,
        rules: RulesInForce,
        ledger: Ledger,
        circumstances: Callable[[frozenset[str]], Circumstances],
    ) -> None:
        self._action, self._rules, self._ledger = action, rules, ledger
        self._circumstances = circumstances
        self._ending = Ending("done", None)
        self._breaches: list[Violation] = []
        # These describe the current step.
        self._index, self._rehearsed, self._before = -1, Rehearsed(), ledger
        self._done: list[tuple[Operation, Sensed | None]] = []
        self._weighed: list[str] = []

    def run(self) -> Asking[Ending | None]:
        """Returns None if the action is handed back, with its new plan."""
        work: dict[State, Callable[[], Turn | Asking[Turn]]] = {
            State.STARTING: self._start,
            State.BETWEEN_STEPS: self._take_next_step,
            State.PLANNING: self._plan,
            State.WEIGHING: self._weigh,
            State.OPERATING: self._operate,
            State.LOOKING_BACK: self._look_back,
            State.CLOSING: self._close,
        }
        state = State.STARTING
        while state in work:
            try:
                begun = work[state]()
                turn = begun if isinstance(begun, Turn) else (yield from begun)
            except Ending as ending:
                self._ending, turn = ending, Turn.CUT_SHORT
            state = TRANSITIONS[state, turn]
        if state is State.HANDED_BACK:
            return None
        self._ending.violations += self._breaches
        return self._ending

    @property
    def _planner(self) -> Planner:
        """Looked up each time, since the rules may change while the action runs."""
        return self._rules.planner_for(self._action.request.run)

    def _given(self) -> Circumstances:
        step = self._action.request.steps[self._index]
        return self._planner.enter(step, self._circumstances(self._action.approved))

    def _plan_is_current(self) -> bool:
        basis = basis_of(self._planner.interlock, self._ledger)
        return self._rules.has_learnt and self._action.plan.basis == basis

    def _rehearsal(
        self, request: Request, vessels: Sequence[str | None]
    ) -> Callable[[Ledger], Rehearsal]:
        def make(scratch: Ledger) -> Rehearsal:
            given, proved = self._circumstances(self._action.approved), (*self._weighed,)
            given = replace(given, is_throwaway=True)
            return Rehearsal(self._planner, request, scratch, given, vessels=vessels, proved=proved)

        return make

    def _start(self) -> Asking[Turn]:
        action = self._action
        if not self._plan_is_current():
            whole = self._rehearsal(action.request, action.record.vessels)
            action.adopt((yield Rehearse(whole, after_others=True)))
            if action.plan.violations:
                return Turn.NO_LONGER_SOUND
        yield Start()
        return Turn.GO_ON

    def _take_next_step(self) -> Turn:
        action = self._action
        self._index, self._done, self._weighed = self._index + 1, [], []
        action.record.steps_done = self._index
        if self._index == len(action.request.steps):
            return Turn.NO_STEP_LEFT
        if action.cancelled_by:
            raise cancellation(action)
        return Turn.GO_ON

    def _plan(self) -> Asking[Turn]:
        """From the bench as it now is, under the rules now in force."""
        action, index = self._action, self._index
        admitted = self._rehearsed = action.plan.steps[index]
        yield Reserve(index, admitted)
        if index or self._weighed or not self._plan_is_current():
            alone = replace(action.request, steps=[action.request.steps[index]])
            make = self._rehearsal(alone, [action.record.vessels[index]])
            plan: Plan = yield Rehearse(make)
            if plan.violations:
                if (yield Defer(make)):
                    return Turn.AGAIN
                raise refusal(action, at_step(plan.violations, index))
            (fresh,) = plan.steps
            if (yield Reserve(index, fresh)):
                return Turn.AGAIN
            if self._weighed or (fresh.proofs, fresh.operations) != (
                admitted.proofs,
                admitted.operations,
            ):
                action.expect([fresh, *action.plan.steps[index + 1 :]])
            self._rehearsed = fresh
        if self._pumps_due():
            return Turn.PUMP_DUE
        self._before = self._ledger.copy()
        return Turn.GO_ON

    def _pumps_due(self) -> list[str]:
        interlock, now_s = self._planner.interlock, self._circumstances(frozenset()).now_s
        metering: dict[str, bool] = {}
        for each in self._rehearsed.footprints:
            if each.needs_calibration:
                metering.setdefault(each.device, each.is_mid_dose)
        due = [
            pump
            for pump, is_mid_dose in metering.items()
            if pump in interlock.layout.dosers
            and not is_mid_dose
            and interlock.weighing_is_due(pump, self._ledger, now_s)
        ]
        return [pump for pump in (*due, *self._rehearsed.relies_on) if pump not in self._weighed]

    def _weigh(self) -> Asking[Turn]:
        for pump in self._pumps_due()[:1]:
            yield Weigh(self._index, pump)
            self._weighed.append(pump)
        return Turn.GO_ON

    def _operate(self) -> Asking[Turn]:
        operations, place = self._rehearsed.operations, len(self._done)
        if place == len(operations):
            return Turn.GO_ON
        step = self._action.request.steps[self._index]
        is_cancelled = place and self._action.cancelled_by
        if is_cancelled and self._planner[step].may_end_after(operations[place - 1]):
            raise cancellation(self._action)
        is_last, footprint = place + 1 == len(operations), self._rehearsed.footprints[place]
        warned = self._action.record.warnings
        for caveat in new_caveats(footprint.device, self._index, self._planner.layout, warned):
            yield Warned(self._action.id, caveat)
        sensed = yield Perform(self._index, operations[place], self._given(), is_last, footprint)
        self._done.append((operations[place], sensed))
        doing = footprint.doing
        kind = (
            "weighing" if footprint.is_weighed else self._planner[step].observation(step, footprint)
        )
        if not kind:
            return Turn.AGAIN
        # Every well is put on record before any is judged, since a breach ends the action.
        wells, observations = footprint.vessels if doing is Doing.SENSING else (), []
        for count, well in enumerate(wells or [None], start=1):
            observations.append((yield Observe(self._index, kind, self._done, well)))
            is_whole = is_last and doing is Doing.SENSING and count >= len(wells)
            yield Observed(self._action.id, observations[-1], steps_done=self._index + is_whole)
        for observation in observations:
            yield from self._take_in(observation, doing)
        return Turn.AGAIN

    def _take_in(self, observation: dict[str, Any], doing: Doing) -> Asking[None]:
        if doing is Doing.SENSING:
            yield from self._judge_measurement(observation)
        elif doing is Doing.ASSESSING and observation["problem"]:
            device = self._done[-1][0].device
            raise Ending("failed", f"{device} did not pass: {observation['problem']}.")
        elif doing is Doing.BY_HAND or self._was_weighed:
            yield from self._judge_in_hindsight(observation)
            if self._breaches:
                cause = broken_in_a_vessel(self._breaches, self._ledger)
                raise Ending("failed", "What was added breaks a rule.", stop=cause)
            if problem := observation.get("problem"):
                raise Ending("failed", f"{self._done[-1][0].device} missed its target: {problem}")
            self._before = self._ledger.copy()

    @property
    def _was_weighed(self) -> bool:
        return self._rehearsed.footprints[len(self._done) - 1].is_weighed

    def _judge_measurement(self, observation: dict[str, Any]) -> Asking[None]:
        ledger, interlock, vessel = (
            self._ledger,
            self._planner.interlock,
            observation["vessel"] or "",
        )
        is_reference = self._planner[self._action.request.steps[self._index]].makes_references
        if not is_reference and vessel not in ledger.of(Lessons).reference_wells:
            if accused := accusation(observation, interlock.layout, ledger, interlock.outcomes):
                yield accused
            if found := interlock.judge_measurement(vessel, observation):
                drifted = sorted(ledger.contents(vessel).provenance.drifted)
                yield from self._record_breach(found, accused.devices if accused else drifted)
                cause = broken_in_a_vessel(found, ledger)
                raise Ending("failed", "A measurement is in a forbidden zone.", stop=cause)
        yield Learn(observation, is_reference)

    def _look_back(self) -> Asking[Turn]:
        """A step that was cut short has left what nobody admitted."""
        if not self._breaches:
            with suppress(Ending):  # the first reason for ending is kept
                yield from self._judge_in_hindsight()
        in_zone = [each for each in self._breaches if isinstance(each, InOutcomeZone)]
        if in_zone and not self._ledger.stop:
            # Stop, so that a person hears of a mix that was abandoned inside a zone.
            self._ending.stop = self._ending.stop or broken_in_a_vessel(in_zone, self._ledger)
        doubt = self._ledger.work.doubts.get(self._action.id)
        if doubt and (doubt.began.flows or doubt.began.operation.device):
            self._ending.status = "unknown"
        return Turn.GO_ON

    def _close(self) -> Asking[Turn]:
        """Weighs the pumps that its measurements have accused."""
        if self._action.request.role == STATION:  # it is one of those weighings itself
            return Turn.GO_ON
        calibrations, pumps = self._ledger.metrology.calibrations, self._planner.layout.dosers
        accused = [name for name, last in calibrations.items() if last.needs_weighing]
        for pump in accused if self._action.record.observations else []:
            with suppress(Ending):  # the pump is weighed before its next dose instead
                if pump in pumps:
                    yield Weigh(self._index - 1, pump)
        return Turn.GO_ON

    def _judge_in_hindsight(self, by_hand: dict[str, Any] | None = None) -> Asking[None]:
        interlock, given, before = self._planner.interlock, self._given(), self._before
        filled, after = self._action.record.vessels[self._index], self._ledger.copy()
        touched, found = [*self._rehearsed.touched, *filter(None, [filled])], list[Violation]()

        def judge() -> None:
            found.extend(breaches_in(touched, interlock, before, after, given))
            if by_hand and self._was_weighed:
                found.extend(breaches_by_weighing(by_hand, interlock, before, after, given))
            elif by_hand:
                found.extend(breaches_by_hand(by_hand, interlock, before, given))

        interruption = None
        try:
            if interlock.book.judges_outcomes:
                yield Compute(judge)  # an uncertain colour takes too long for the loop
            else:
                judge()
        except Ending as ending:
            interruption = ending
        if found:
            yield from self._record_breach(found)
        if interruption:
            raise interruption

    def _record_breach(self, found: list[Violation], accused: Sequence[str] = ()) -> Asking[None]:
        violations = at_step(found, self._index)
        self._breaches += violations
        yield Breached(self._action.id, violations, [*accused])


class Driving:
    """The engine, one need at a time, for a loop that can wait between them."""

    def __init__(self, engine: Engine) -> None:
        self._run = engine.run()
        self.need: Need | None = None
        """None once the action has ended, or been handed back."""
        self.ending: Ending | None = None
        self.answer(None)

    def answer(self, answer: object) -> None:
        try:
            self.need = (
                self._run.throw(answer) if isinstance(answer, Ending) else self._run.send(answer)
            )
        except StopIteration as end:
            self.need, self.ending = None, end.value
