"""What admission concludes from a request and its rehearsal, on the bench and in the twin."""

from collections.abc import Sequence
from hashlib import sha256

from edge.errors import IdConflict, NotAllowed
from edge.planning.rehearsal import Plan, Request
from edge.planning.steps.registry import check_names, kind_of
from interlocks.decide import Interlock
from interlocks.ledger import Ledger
from protocol.events import Suspended
from protocol.layout import Layout
from protocol.records import Record, Shortage, Status, Violation
from protocol.steps import STEPS, AnyStep


def vet(request: Request, layout: Layout) -> None:
    for index, step in enumerate(request.steps):
        if kind_of(step).for_technicians and request.role != "technician":
            raise NotAllowed(f"steps[{index}]: only a technician may `{step.do}`")
    check_names(request.steps, layout)


def digest(steps: Sequence[AnyStep]) -> str:
    """Of their JSON, in which 50 is 50.0, a default is as if left out, and order matters."""
    return sha256(STEPS.dump_json(list(steps), exclude_defaults=True)).hexdigest()


def require_same_steps(known: Record, request: Request) -> None:
    if not (known.steps or known.steps_sha256):
        return  # they were lost with a journal
    if (known.steps_sha256 or digest(STEPS.validate_python(known.steps))) != digest(request.steps):
        raise IdConflict(f"id '{known.id}' is already used for other steps")


def may_try_again(known: Record, request: Request, ledger: Ledger) -> bool:
    """A refusal for a failing disk is not final, though it is written down once the disk recovers.
    Nothing moved, so its own client may send it again, within the same run."""
    own_run = ledger.governance.run_of(request.client) if request.role == "coordinator" else None
    is_the_same = (known.client, known.run) == (request.client, own_run or request.run)
    kinds = {violation.kind for violation in known.violations}
    return known.status == "refused" and kinds == {"journal"} and is_the_same


def journal_violation(failure: str) -> Violation:
    message = f"Nothing can be recorded, so nothing may be done: {failure}."
    return Violation("station:journal", "journal", message, "Have a technician free disk space.")


def verdict(request: Request, plan: Plan) -> tuple[Status, str | None]:
    if not plan.violations:
        return "queued", None
    if plan.only_needs_approval:
        return "waiting", "Waiting for a safety officer's approval."
    if all(
        isinstance(found, Shortage) and kind_of(request.steps[found.step]).waits_for_room
        for found in plan.violations
    ):
        return "waiting", "Waiting for a technician to empty or refill a vessel."
    return "refused", None


def suspension(client: str, interlock: Interlock, ledger: Ledger, now_s: float) -> Suspended | None:
    """What a coordinator's latest refusal has earned it."""
    for check in interlock.book.checks:
        if client not in ledger.governance.suspended and check.suspends(client, ledger, now_s):
            return Suspended(client, check.name)
    return None
