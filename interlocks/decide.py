"""The interlock: judges operations against the physical limits and the rules."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, NamedTuple

from interlocks.barrier import Barrier
from interlocks.circumstances import Circumstances
from interlocks.footprint import Doing, Footprint
from interlocks.ledger import Ledger
from interlocks.ledger.additions import Additions, arrivals_of
from interlocks.liquids.change import Change
from interlocks.liquids.inflow import Arrival, Intake
from interlocks.mechanisms import leases
from interlocks.mechanisms.base import Mechanism
from interlocks.mechanisms.registry import Mechanisms, carry_out, leave_in_doubt
from interlocks.permits import IssuedPermit, Permits
from interlocks.plumbing.capacity import vessel_limits
from interlocks.plumbing.changes import changes_by
from interlocks.prediction.outcomes import Outcomes
from interlocks.rulebook import RuleBook
from interlocks.rules.base import Check, Rule
from interlocks.rules.calibration import never_valid
from interlocks.scene import Scene
from interlocks.thermometry import Thermometry
from protocol.events import Flow
from protocol.layout import Layout
from protocol.operations import Grant, Operation
from protocol.records import OfVolume, Violation
from protocol.volume import spoken

_WAITING = Doing.WAITING  # an enum's members are slow to look up


class Decision(NamedTuple):
    permit: IssuedPermit | None
    flows: tuple[Flow, ...]
    violations: list[Violation]
    is_early: bool = False
    """It is refused only until the sensors have caught up with the last command, or until another
    action's operation has ended."""


Touch = tuple[bool, frozenset[str]]
"""Whether a step adds to a vessel, and the traces that it leaves there."""


@dataclass(slots=True)
class Rehearsed:
    """One step, played against a ledger."""

    operations: list[Operation] = field(default_factory=list)
    footprints: list[Footprint] = field(default_factory=list)
    """One for each operation."""
    changes: dict[str, Change] = field(default_factory=dict)
    """A plan drops these once it has judged them, since they are most of its memory."""
    touched: dict[str, Touch] = field(default_factory=dict)
    """What it keeps of them."""
    intakes: dict[str, Intake] = field(default_factory=dict)
    """For the vessels whose rules mind how fast things come."""
    violations: list[Violation] = field(default_factory=list)
    duration_s: float = 0.0
    relies_on: dict[str, Check] = field(default_factory=dict)
    """The pumps that must be proved just before it, each with a rule that its drift could break."""
    proofs: list[Operation] = field(default_factory=list)
    """The check-weighings that prove them."""


def stopped(cause: str) -> Violation:
    return Violation(
        "station:stopped",
        "stopped",
        f"The station is stopped: {cause}",
        "A technician must reset it and home it: `stationd commission`.",
    )


class Interlock:
    """One station's limits and one set of rules. Raises InputError if they do not fit."""

    def __init__(
        self, layout: Layout, rules: Sequence[Rule], outcomes: Outcomes, *, is_blind: bool = False
    ) -> None:
        self.layout, self.outcomes = layout, outcomes
        self.book, self.mechanisms = RuleBook(rules, layout), Mechanisms(layout)
        for check in self.book.checks:
            check.is_blind = is_blind
        self.thermometry = Thermometry(layout)
        self._unruled = {*layout.calibratable}.difference(self.book.on_calibration)
        self._zones = {
            f"the zone '{check.name}'": barrier
            for check in self.book.checks
            if (barrier := check.keeps_out_of)
        }

    def barriers(self, scene: Scene) -> dict[str, Barrier]:
        """All that the head must always keep out of, by the words for it."""
        zones = {words: barrier.fitted(scene.shape) for words, barrier in self._zones.items()}
        return zones | scene.clearance.solids

    def decide(
        self, operation: Operation, ledger: Ledger, given: Circumstances, permits: Permits
    ) -> Decision:
        """The last word before an operation is sent, and the only source of permits."""
        if operation not in self.mechanisms:
            return Decision(None, (), [_unowned(operation)])
        flows: tuple[Flow, ...] = ()
        doing = self.mechanisms[operation].footprint(operation, ledger, given).doing
        if doing is Doing.ARMING:
            violations = self.watch_unpowered(ledger, given)
        elif ledger.stop and doing is not Doing.SWITCHING_OFF:
            violations = [stopped(ledger.stop.cause)]
        else:
            live = replace(given, is_live=True, is_throwaway=True)
            flows, violations = self._play_alone(operation, _at_worst(ledger, given), live)
            if violations:
                _, once_settled = self._play_alone(operation, ledger.copy(), replace(given))
                return Decision(None, flows, violations, is_early=not once_settled)
        return Decision(None if violations else permits.issue(operation), flows, violations)

    def rehearse(
        self,
        operations: Iterable[Operation],
        ledger: Ledger,
        given: Circumstances,
        run: str | None = None,
    ) -> Rehearsed:
        """Play a step on a scratch ledger, which it changes. `operations` may read that ledger."""
        step = Rehearsed()
        for operation in operations:
            self.rehearse_next(step, operation, ledger, given, run)
        self.end_rehearsal(step, ledger, given)
        return step

    def rehearse_next(
        self,
        step: Rehearsed,
        operation: Operation,
        ledger: Ledger,
        given: Circumstances,
        run: str | None,
    ) -> None:
        if (mechanism := self.mechanisms.owners.get(type(operation))) is None:
            step.violations.append(_unowned(operation))
            return
        step.operations.append(operation)
        flows = self._play(mechanism, operation, ledger, given, step)
        if run:
            ledger.governance.count_samples(run, flows)

    def end_rehearsal(self, step: Rehearsed, ledger: Ledger, given: Circumstances) -> None:
        """Judge what the whole step has done."""
        if step.intakes:
            step.violations[:0] = self.judge_intakes(step.intakes.values(), ledger, given)
        for vessel, change in step.changes.items():
            step.touched[vessel] = change.adds, change.after.traces
            if step.violations:
                # Give the volume of the whole step, not that of the stroke which crossed the limit.
                broken = {found.rule for found in step.violations if isinstance(found, OfVolume)}
                whole = self.judge_change(change, ledger, given)
                step.violations[:0] = [found for found in whole if found.rule in broken]
            if vessel in self.book.on_step:
                step.violations += self.judge_step(change, ledger, given.grant)
            if self.book.judges_outcomes:
                self._note_reliance(step, self.book.on_step, change, ledger, given)

    def project(
        self, operations: Iterable[Operation], ledger: Ledger, now_s: float, run: str | None
    ) -> None:
        """Carry out admitted work on a scratch ledger, without judging it again."""
        given = Circumstances(now_s)
        for operation in operations:
            mechanism = self.mechanisms[operation]
            flows = mechanism.flows(operation, ledger)
            _foresee(mechanism, operation, ledger, now_s)
            carry_out(ledger, operation, flows, now_s)
            ledger.governance.count_samples(run, flows)
            mechanism.assume(operation, ledger, given)

    def judge_change(self, change: Change, ledger: Ledger, given: Circumstances) -> list[Violation]:
        checks = self.book.on_change.get(change.vessel, [])
        if self.book.judges_outcomes and self._is_reference(change.vessel, given.grant):
            checks = [check for check in checks if not check.judges_outcome]
        violations = []
        for check in checks:  # as `_ask`, without its extra calls
            try:
                if violation := check.change(change, ledger, given):
                    violations.append(violation)
            except Exception as error:
                violations.append(_unanswered(check, error))
        if violation := vessel_limits(change, self.layout):
            violations.append(violation)
        return violations

    def judge_step(self, change: Change, ledger: Ledger, grant: Grant) -> list[Violation]:
        if not (checks := self.book.on_step.get(change.vessel)):
            return []
        if self._is_reference(change.vessel, grant) and not change.before.traces:
            checks = [check for check in checks if not check.judges_outcome]
        return _ask(checks, lambda check: check.step(change, ledger, self.outcomes))

    def judge_intakes(
        self, intakes: Iterable[Intake], ledger: Ledger, given: Circumstances
    ) -> list[Violation]:
        def judge(intake: Intake) -> list[Violation]:
            checks = self.book.on_intake.get(intake.vessel, [])
            return _ask(checks, lambda check: check.intake(intake, ledger, given))

        return [violation for intake in intakes for violation in judge(intake)]

    def judge_measurement(self, vessel: str, values: Mapping[str, Any]) -> list[Violation]:
        checks = self.book.on_measurement.get(vessel, [])
        return _ask(checks, lambda check: check.measurement(vessel, values))

    def watch(self, ledger: Ledger, given: Circumstances) -> list[Violation]:
        return _ask(self.book.watching, lambda check: check.watch(ledger, given))

    def unmet(self, given: Circumstances) -> list[Violation]:
        return _ask(self.book.on_surroundings, lambda check: check.unmet(given))

    def watch_unpowered(self, ledger: Ledger, given: Circumstances) -> list[Violation]:
        """Without the rules that read a device which cannot answer until the guard is armed."""
        checks = [
            check
            for check in self.book.watching
            if not any(each.partition(".")[0] in self.layout.boots_s for each in check.sensors)
        ]
        return _ask(checks, lambda check: check.watch(ledger, given))

    def calibration_lapses(self, device: str, ledger: Ledger, now_s: float) -> list[Violation]:
        checks = self.book.on_calibration.get(device, [])
        lapses = [lapse for check in checks if (lapse := check.lapse(device, ledger, now_s))]
        return lapses or never_valid(device, ledger)

    def weighing_is_due(self, pump: str, ledger: Ledger, now_s: float) -> bool:
        last = ledger.metrology.calibrations[pump]
        checks = self.book.on_calibration.get(pump, [])
        return last.needs_weighing or any(check.weighing_is_due(last, now_s) for check in checks)

    def cautions(self) -> list[str]:
        return [f"'{each.name}' {text}." for each in self.book.checks for text in each.cautions()]

    def _play_alone(
        self, operation: Operation, ledger: Ledger, given: Circumstances
    ) -> tuple[tuple[Flow, ...], list[Violation]]:
        played = Rehearsed()
        flows = self._play(self.mechanisms[operation], operation, ledger, given, played)
        return flows, played.violations + self.judge_intakes(played.intakes.values(), ledger, given)

    def _play(
        self,
        mechanism: Mechanism[Any],
        operation: Operation,
        ledger: Ledger,
        given: Circumstances,
        step: Rehearsed,
    ) -> tuple[Flow, ...]:
        """Judge an operation and carry it out on the ledger, whatever the verdict."""
        footprint = mechanism.footprint(operation, ledger, given)
        step.footprints.append(footprint)
        device = footprint.device
        for check in self.book.on_operation.get(device, ()):  # as `_ask`, without its extra calls
            try:
                if violation := check.operation(footprint, ledger, given):
                    step.violations.append(violation)
            except Exception as error:
                step.violations.append(_unanswered(check, error))
        if footprint.needs_calibration and device in self._unruled:
            step.violations += never_valid(device, ledger)
        if violation := mechanism.limits(operation, ledger, given):
            step.violations.append(violation)
        if device in given.offline:
            step.violations.append(_offline(device, given.offline[device]))
        step.duration_s += (duration_s := mechanism.duration_s(operation, ledger))
        if footprint.doing is _WAITING:  # other work may be quicker than was foreseen
            ledger.temperatures.ahead_s += duration_s
        flows = mechanism.flows(operation, ledger)
        _foresee(mechanism, operation, ledger, given.now_s)
        if flows:
            self._play_flows(flows, operation.device, ledger, given, step)
        mechanism.carry_out(operation, ledger, given.now_s, "")
        mechanism.assume(operation, ledger, given)
        return flows

    def _play_flows(
        self,
        flows: tuple[Flow, ...],
        device: str,
        ledger: Ledger,
        given: Circumstances,
        step: Rehearsed,
    ) -> None:
        book, changes, poured = self.book, step.changes, []
        for flow in flows:
            overrun = flow.overrun_nl and self._judge_overrun(flow, device, ledger, given, step)
            for change in changes_by(flow, device, ledger, given.now_s):
                if violations := self.judge_change(change, ledger, given):
                    step.violations += violations
                if book.judges_outcomes:
                    self._note_reliance(step, book.on_change, change, ledger, given)
                earlier = changes.get(change.vessel)
                changes[change.vessel] = earlier.then(change) if earlier else change
                if change.adds and (flow.target in book.on_intake or not given.is_throwaway):
                    poured.append((flow, change.arrived))
            if overrun:
                step.violations += overrun
        if poured:
            self._note_intakes(arrivals_of(poured), step, ledger.of(Additions), given.now_s)

    def _judge_overrun(
        self, flow: Flow, device: str, ledger: Ledger, given: Circumstances, step: Rehearsed
    ) -> list[Violation]:
        """Every limit must still hold if the daemon dies, and the pump runs on."""
        found, scratch = [], ledger.copy()
        for change in changes_by(flow.overrunning(), device, scratch, given.now_s):
            earlier = step.changes.get(change.vessel)
            whole = earlier.then(change) if earlier else change
            checks = self.book.on_step.get(change.vessel, [])
            found += self.judge_change(change, scratch, given) + _ask(
                [check for check in checks if not check.judges_outcome],
                partial(_at_its_end, whole, scratch, self.outcomes),
            )
            if change.adds and change.vessel in self.book.on_intake:
                arrivals = arrivals_of([(flow, change.arrived)]).values()
                intake = scratch.of(Additions).intake(change.vessel, given.now_s, *arrivals)
                found += self.judge_intakes([intake], scratch, given)
        because = f"If the daemon died, {device} could run on by {spoken(flow.overrun_nl)}. Then "
        return [replace(each, message=because + each.message) for each in found]

    def _note_intakes(
        self, arrivals: dict[str, Arrival], step: Rehearsed, additions: Additions, now_s: float
    ) -> None:
        for vessel, arrival in arrivals.items():
            if vessel in self.book.on_intake:
                intake = step.intakes.setdefault(vessel, additions.intake(vessel, now_s))
                intake.arrivals.append(arrival)
        additions.note(arrivals, now_s)

    def _is_reference(self, vessel: str, grant: Grant) -> bool:
        if grant is not Grant.REFERENCE:
            return False
        return vessel in self.layout.vessels and self.layout.vessels[vessel].reserved

    def _note_reliance(
        self,
        step: Rehearsed,
        hooked: Mapping[str, list[Check]],
        change: Change,
        ledger: Ledger,
        given: Circumstances,
    ) -> None:
        if step.violations or given.is_live:
            return

        def note(check: Check) -> None:
            pumps = check.relies_on(change, step.relies_on, ledger, self.outcomes)
            step.relies_on |= dict.fromkeys(pumps, check)

        if not self._is_reference(change.vessel, given.grant):
            step.violations += _ask(hooked.get(change.vessel, []), note)


def at_step(violations: Iterable[Violation], step: int) -> list[Violation]:
    """The first violation of each rule, marked with the step."""
    first: dict[str, Violation] = {}
    for violation in violations:
        first.setdefault(violation.rule, violation)
    return [replace(violation, step=step) for violation in first.values()]


def _at_worst(ledger: Ledger, given: Circumstances) -> Ledger:
    """A copy, on which other actions' operations in flight may or may not have happened."""
    scratch = ledger.copy()
    for action, began in ledger.work.in_flight.items():
        if action != given.action:
            leave_in_doubt(scratch, began, given.now_s)
    return scratch


def _at_its_end(
    whole: Change, ledger: Ledger, outcomes: Outcomes, check: Check
) -> Violation | None:
    return check.step(whole, ledger, outcomes)


def _unowned(operation: Operation) -> Violation:
    message = f"No mechanism of this station carries out {type(operation).__name__}."
    return Violation("station:operation", "plan", message, "Report this as a fault in stationd.")


def _offline(device: str, reason: str) -> Violation:
    remedy = "Have a technician check its power and cable. It reconnects by itself."
    return Violation("station:device", "device", f"{device} is not available: {reason}", remedy)


def _foresee(mechanism: Mechanism[Any], operation: Operation, ledger: Ledger, now_s: float) -> None:
    """The scratch ledger runs ahead of the bench, for as long as the operation may take."""
    ledger.work.revision = -1
    if ledger.controls.settings:
        leases.let_run(ledger, mechanism.longest_s(operation, ledger), now_s)


def _ask(checks: list[Check], hook: Callable[[Check], Violation | None]) -> list[Violation]:
    violations = []
    for check in checks:
        try:
            violation = hook(check)
        except Exception as error:
            violation = _unanswered(check, error)
        if violation:
            violations.append(violation)
    return violations


def _unanswered(check: Check, error: Exception) -> Violation:
    """A rule that cannot answer has not said yes."""
    return check.refuse(f"The rule could not be judged: {error!r}.", "Tell the safety officer.")
