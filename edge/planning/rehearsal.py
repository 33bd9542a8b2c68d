"""Plays a whole action against a scratch ledger. It is admitted entirely or refused entirely."""

from collections.abc import Container, Generator, Iterator, Sequence
from dataclasses import dataclass, field, replace

from edge.planning.caveats import new_caveats
from edge.planning.others_samples import discreet, keep_off, others_samples
from edge.planning.planner import Planner
from edge.planning.steps.base import Earlier
from edge.planning.unplannable import Unplannable
from interlocks.circumstances import Circumstances
from interlocks.decide import Interlock, Rehearsed, at_step, stopped
from interlocks.ledger import Ledger
from interlocks.mechanisms import leases
from interlocks.rules.outcome_zone import cannot_prove
from protocol.records import ApprovalNeeded, Notice, Violation
from protocol.steps import AnyStep, Calibrate

MAX_OPERATIONS = 30_000
_OPERATIONS_AT_ONCE = 20
STATION = "station"
"""The client and role of the work that the station starts by itself."""


@dataclass(frozen=True)
class Request:
    steps: Sequence[AnyStep]
    client: str
    role: str
    run: str | None = None
    overlap: bool = False


def check_weighing(pump: str) -> Request:
    return Request([Calibrate(do="calibrate", device=pump, check_only=True)], STATION, STATION)


def basis_of(interlock: Interlock, ledger: Ledger) -> tuple[object, ...]:
    """All that a plan rests on, but for the time and the sensors, which each permit asks anew."""
    return ledger.work.revision, interlock, id(interlock.outcomes.latest)


@dataclass
class Plan:
    vessels: list[str | None] = field(default_factory=list)
    steps: list[Rehearsed] = field(default_factory=list)
    violations: list[Violation] = field(default_factory=list)
    """The first of each rule."""
    warnings: list[Notice] = field(default_factory=list)
    basis: tuple[object, ...] = ()
    """While `basis_of` gives the same, playing it again would change nothing."""

    @property
    def approvals_needed(self) -> list[str]:
        return [each.rule for each in self.violations if isinstance(each, ApprovalNeeded)]

    @property
    def only_needs_approval(self) -> bool:
        return 0 < len(self.approvals_needed) == len(self.violations)

    @property
    def duration_s(self) -> float:
        """At real speed, without waiting for people or temperatures."""
        return round(sum(step.duration_s for step in self.steps), 1)

    def add(self, violations: list[Violation], step: int) -> None:
        known = {violation.rule for violation in self.violations}
        self.violations += [found for found in at_step(violations, step) if found.rule not in known]


class Rehearsal:
    """Iterate to play it, a little at a time, so that a long action need not hold up the caller.

    It is given a scratch ledger. Its own `ledger` ends as the action would leave the station's.
    """

    def __init__(
        self,
        planner: Planner,
        request: Request,
        ledger: Ledger,
        given: Circumstances,
        *,
        vessels: Sequence[str | None] = (),
        taken: frozenset[str] = frozenset(),
        proved: Container[str] = (),
    ) -> None:
        """`vessels` were chosen at an earlier rehearsal; `taken` are promised to other actions;
        `proved` are the pumps that have been weighed for this very step."""
        self._planner, self._request = planner, request
        # The readings of one moment, like the clock. Each operation meets the live ones later.
        watched = planner.interlock.book.sensors
        readings = {name: state for name in watched if (state := given.sensors.get(name))}
        self._given = replace(given, sensors=readings)
        self._chosen, self._taken, self._proved = vessels, set(taken), proved
        self.ledger = ledger
        self.plan = Plan(basis=basis_of(planner.interlock, ledger))

    def play(self) -> Plan:
        for _ in self:
            pass
        return self.plan

    def __iter__(self) -> Iterator[None]:
        plan, planner, steps = self.plan, self._planner, self._request.steps
        plan.add(standing_violations(self._request, self.ledger), 0)
        # A well that the action names is not "clean" for its own mixes, even before it is filled.
        self._taken.update(name for step in steps for name in planner[step].named_vessels(step))
        last_filled, operations, used = None, 0, set[str]()
        others = others_samples(self._request.run, planner.layout, self.ledger)
        for index, step in enumerate(steps):
            kind, already_out = planner[step], leases.run_out(self.ledger)
            plan.warnings += kind.warnings(step, index, self.ledger)
            try:
                vessel = self._chosen[index] if self._chosen else None
                vessel = vessel or kind.vessel(step, Earlier(last_filled, self._taken), self.ledger)
                rehearsed = yield from self._prove_and_play(
                    step, vessel, MAX_OPERATIONS - operations
                )
                if others:
                    handled = (name for each in rehearsed.footprints for name in each.vessels)
                    keep_off(others, (vessel, *rehearsed.touched, *handled))
                operations += len(rehearsed.proofs) + len(rehearsed.operations)
            except Unplannable as problem:
                plan.add(discreet([problem.violation], others), index)
                return
            plan.vessels.append(vessel)
            plan.steps.append(rehearsed)
            if rehearsed.violations:
                plan.add(discreet(rehearsed.violations, others), index)
            if self.ledger.controls.settings:
                self._warn_of_leases(already_out, index)
            for footprint in rehearsed.footprints:
                if (device := footprint.device) not in used:
                    used.add(device)
                    plan.warnings += new_caveats(device, index, planner.layout, plan.warnings)
            if vessel and kind.fills(step):
                last_filled = vessel
                self._taken.add(vessel)
            yield

    def _prove_and_play(
        self, step: AnyStep, vessel: str | None, most_operations: int
    ) -> Generator[None, None, Rehearsed]:
        """A step that relies on a pump is played again after that pump's check-weighing, so that
        the cup, the bottle and the time are all counted."""
        layout = self._planner.layout
        before = self.ledger.copy() if self._planner.interlock.book.judges_outcomes else self.ledger
        first = yield from self._play_step(step, vessel, most_operations, self._request)
        due = {pump: rule for pump, rule in first.relies_on.items() if pump not in self._proved}
        if first.violations or not due:
            return first
        for pump, rule in due.items():
            if pump not in layout.dosers or not layout.balance_for(pump):
                first.violations.append(cannot_prove(rule, pump))
                return first
        self.ledger, proofs = before, []
        for pump, rule in due.items():
            request = check_weighing(pump)
            proof = yield from self._play_step(request.steps[0], None, most_operations, request)
            because = f"'{rule.name}' needs {pump} to be weighed first. "
            proof.violations = [
                replace(each, message=because + each.message) for each in proof.violations
            ]
            proofs.append(proof)
        rehearsed = yield from self._play_step(step, vessel, most_operations, self._request)
        rehearsed.relies_on = first.relies_on
        for proof in proofs:
            rehearsed.proofs += proof.operations
            rehearsed.violations += proof.violations
            rehearsed.duration_s += proof.duration_s
        return rehearsed

    def _play_step(
        self, step: AnyStep, vessel: str | None, most_operations: int, request: Request
    ) -> Generator[None, None, Rehearsed]:
        kind, given = self._planner[step], self._planner.enter(step, self._given)
        interlock, ledger, rehearsed = self._planner.interlock, self.ledger, Rehearsed()
        for count, operation in enumerate(kind.plan(step, vessel, ledger, given), start=1):
            if count > most_operations:
                message = f"The action needs more than {MAX_OPERATIONS} device operations."
                raise Unplannable("size", message, "Split it into smaller actions.")
            interlock.rehearse_next(rehearsed, operation, ledger, given, request.run)
            if count % _OPERATIONS_AT_ONCE == 0:
                yield
        interlock.end_rehearsal(rehearsed, ledger, given)
        rehearsed.changes.clear()
        if request.role not in ("technician", STATION) and (barred := kind.bars_coordinator(step)):
            rehearsed.violations.append(barred)
        if rehearsed.touched:
            rehearsed.violations.extend(self._within_budget())
        return rehearsed

    def _warn_of_leases(self, already_out: list[tuple[str, str]], step: int) -> None:
        """Once for each control."""
        known = [*already_out, *((each.device, each.control) for each in self.plan.warnings)]
        self.plan.warnings += [
            leases.lease_may_run_out(*control, step)
            for control in leases.run_out(self.ledger)
            if control not in known
        ]

    def _within_budget(self) -> list[Violation]:
        run = self.ledger.governance.runs.get(self._request.run or "")
        if run is None or run.max_samples is None or run.samples_used <= run.max_samples:
            return []
        return [
            Violation(
                "station:samples",
                "budget",
                f"This would be sample {run.samples_used}; the run's budget is {run.max_samples}.",
                "Work with the samples that the run has, or ask a person to raise its budget.",
                run.samples_used,
                run.max_samples,
            )
        ]


def standing_violations(request: Request, ledger: Ledger) -> list[Violation]:
    """What refuses an action whatever its steps are."""
    violations = [stopped(ledger.stop.cause)] if ledger.stop else []
    if request.role != "coordinator":
        return violations
    if rule := ledger.governance.suspended.get(request.client):
        message = f"{request.client} is suspended after repeated refusals."
        remedy = "A technician or safety officer can let it back: `client.reinstate`."
        violations.append(Violation(rule, "lockout", message, remedy))
    return violations
