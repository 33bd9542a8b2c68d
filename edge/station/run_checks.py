"""Counts and limits the checks of a run that is blind, or has `max_checks`."""

from edge.errors import NotAllowed
from edge.journal.journal import Journal
from edge.planning.rehearsal import Plan, Request
from edge.sharing.share import payer
from interlocks.ledger import Ledger
from interlocks.ledger.governance import Run
from protocol.events import RunChecked
from protocol.layout import Layout


def require_a_check_left(request: Request, ledger: Ledger) -> None:
    if (run := _counting(request, ledger)) is None:
        return
    if run.sealed:
        raise NotAllowed(f"the run '{run.opened.run}' is closed, and takes no more checks")
    if run.opened.max_checks is not None and run.checks_used >= run.opened.max_checks:
        raise NotAllowed(f"the run has used all {run.opened.max_checks} of its checks")
    if share := payer.get():
        share.require_disk()


def count_check(request: Request, plan: Plan, layout: Layout, journal: Journal) -> None:
    """Raises NotAllowed if it asks about more than the run may."""
    if run := _counting(request, journal.ledger):
        samples = sum(
            adds and name in layout.vessels and layout.vessels[name].role == "sample"
            for step in plan.steps
            for name, (adds, _) in step.touched.items()
        )
        checked, most = (
            RunChecked(run.opened.run, samples, not plan.violations),
            run.opened.max_checks,
        )
        if most is not None and checked.count > (left := most - run.checks_used):
            raise NotAllowed(
                f"each of these {checked.count} recipes is a check, and the run has {left} left"
            )
        journal.append(checked)


def _counting(request: Request, ledger: Ledger) -> Run | None:
    run = ledger.governance.runs.get(request.run or "")
    return run if run and run.opened.counts_checks else None
