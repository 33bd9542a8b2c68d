"""Which run a new action is in, and whether the runs that are open let it in."""

from dataclasses import replace

from edge.planning.admission import Request
from edge.station.core import Core
from edge.station.errors import NotAllowed, NotNow
from protocol.records import Violation


async def enter_run(core: Core, request: Request) -> tuple[Request, list[Violation]]:
    """Asked once, under admission's lock: what is admitted is never turned out for a later run."""
    ledger, named = core.ledger, request.run
    own = ledger.run_of(request.client) if request.role == "coordinator" else None
    if named is not None and named != own:
        if named in ledger.runs:
            raise NotAllowed(f"run: '{named}' belongs to another client")
        first = await core.journal.read(lambda store: store.of_run(named, None, 0, 1))
        if first and first[0].topic == "station":
            raise NotNow(f"run: '{named}' is closed")
    if request.role != "coordinator":
        return request, []
    # Work is in its client's open run whatever it says, so a budget cannot be sidestepped.
    return replace(request, run=own or named), _barred(core, own)


def _barred(core: Core, own: str | None) -> list[Violation]:
    ledger, now_s = core.ledger, core.journal.now_s()
    release = "A technician or safety officer can release you from it: `run.close`."
    if own and ledger.runs[own].sealed:
        message, remedy = f"The run '{own}' that was set for you is closed.", release
    elif own in core.rules.unfit_runs:
        message = f"The run '{own}' no longer fits the station: {core.rules.unfit_runs[own]}"
        remedy = release if ledger.runs[own].assigned else "Close it, and open another."
    elif (holder := ledger.sole_user(now_s)) and holder != own:
        left_s = ledger.runs[holder].until_s - now_s
        message = f"The run '{holder}' has sole use of the station."
        remedy = f"Wait until it closes or its lease ends, in {max(left_s, 0):.0f} s or more."
    else:
        return []
    return [Violation("station:run", "run", message, remedy)]
