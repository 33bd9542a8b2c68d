"""An admitted action, and the ways in which it can end."""

from collections import deque
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

from edge.planning.rehearsal import Plan, Request
from interlocks.decide import Rehearsed
from interlocks.ledger import Ledger
from protocol.operations import AwaitReading, Operation
from protocol.records import OPEN_STATUSES, Record, Status, Violation


@dataclass(eq=False)
class Action:
    request: Request
    record: Record
    plan: Plan
    remaining: deque[Operation] = field(default_factory=deque)
    """What it has still to do, for admitting the actions behind it."""
    approved: frozenset[str] = frozenset()
    cancelled_by: str | None = None
    has_begun: bool = False
    """Something of it may have reached a device or a person."""

    @property
    def id(self) -> str:
        return self.record.id

    @property
    def is_open(self) -> bool:
        return self.record.status in OPEN_STATUSES

    def adopt(self, plan: Plan) -> None:
        self.plan = plan
        self.expect(plan.steps)

    def expect(self, steps: Iterable[Rehearsed]) -> None:
        self.remaining = deque(op for step in steps for op in (*step.proofs, *step.operations))


class Ending(Exception):
    """How an action ends. Whatever cuts it short raises one."""

    def __init__(
        self,
        status: Status,
        detail: str | None,
        violations: Sequence[Violation] = (),
        stop: str | None = None,
    ) -> None:
        """`stop` is the cause for which the station must stop."""
        super().__init__(detail)
        self.status, self.detail, self.violations, self.stop = status, detail, [*violations], stop


def refusal(action: Action, violations: list[Violation]) -> Ending:
    """`refused` promises that nothing moved."""
    if action.has_begun:
        return Ending("failed", "The interlock refused to go on.", violations)
    return Ending("refused", None, violations)


def cancellation(action: Action) -> Ending:
    return Ending("cancelled", f"Cancelled by {action.cancelled_by}.")


def not_reached(wait: AwaitReading) -> Ending:
    sensor, band = f"{wait.device}.{wait.reading}", f"{wait.low:g} to {wait.high:g}"
    return Ending("failed", f"{sensor} did not reach {band} in {wait.timeout_s:g} s.")


def broken(violations: Sequence[Violation]) -> str:
    """As the cause of a stop."""
    return f"rule '{violations[0].rule}' was broken. {violations[0].message}"


def broken_in_a_vessel(violations: Sequence[Violation], ledger: Ledger) -> str:
    """A blind run's coordinator is told the cause too, and the vessel may be somebody else's."""
    if any(map(ledger.governance.is_blind, ledger.governance.runs)):
        return f"rule '{violations[0].rule}' was broken. The action's record says how."
    return broken(violations)


def as_sent(request: Request) -> list[dict[str, Any]]:
    return [step.model_dump(by_alias=True, exclude_unset=True) for step in request.steps]
