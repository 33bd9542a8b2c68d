from math import ceil
from typing import Annotated

from pydantic import Field

from edge.api.registry import SUBMITTERS, TECHNICIAN, Call, method
from edge.errors import NotNow
from interlocks.ledger.requests import Request, Requests
from protocol.events import TechnicianDismissed, TechnicianRequested
from protocol.model import Model, Reference, Text
from protocol.names import require

MAX_REQUEST_CHARACTERS = 1000
# Of one client's requests that nobody has dismissed.
MAX_WAITING, MAX_RECENT, RECENT_S = 20, 5, 600


class RequestParams(Model):
    text: Annotated[str, Field(min_length=1, max_length=MAX_REQUEST_CHARACTERS)]
    """What you need, and why. Shown as text, and never interpreted."""
    device: Reference | None = None
    """The device that it concerns."""


class DismissParams(Model):
    request: Annotated[int, Field(ge=1, le=2**62)]
    """Its number."""
    reason: Text = ""
    """Stored in the journal."""


@method("technician.request", SUBMITTERS, writes=True)
async def request(call: Call, params: RequestParams) -> object:
    """Leaves a request, in any mode. It does nothing but wait in the state's `requests` until a
    technician dismisses it. Returns its number as `request`; the same request again changes
    nothing. A client may have 20 waiting, and 5 from any ten minutes."""
    ledger, journal = call.station.ledger, call.station.journal
    if params.device is not None:
        require(params.device, call.station.layout.devices, "device", "device")
    requests, run = ledger.of(Requests), ledger.governance.run_of(call.client)
    own = [each for each in requests.waiting.values() if each.asked.by == call.client]
    for asked, _ in own:
        if (asked.text, asked.device, asked.run) == (params.text, params.device, run):
            return {"request": asked.request}
    _require_room(own, journal.now_s())
    number = requests.count + 1
    journal.append(TechnicianRequested(params.text, params.device, call.client, run, number))
    return {"request": number}


def _require_room(own: list[Request], now_s: float) -> None:
    if len(own) >= MAX_WAITING:
        raise NotNow(f"{MAX_WAITING} of your requests are waiting; a technician must dismiss one")
    if len(own) >= MAX_RECENT and (left_s := own[-MAX_RECENT].at_s + RECENT_S - now_s) > 0:
        raise NotNow(
            f"you have left {MAX_RECENT} requests in {RECENT_S} s, and they are still shown; "
            f"another is taken in {ceil(left_s)} s"
        )


@method("technician.dismiss", TECHNICIAN, writes=True)
async def dismiss(call: Call, params: DismissParams) -> object:
    """Takes a request off the list, and does nothing else. Returns the state."""
    if params.request not in call.station.ledger.of(Requests).waiting:
        raise NotNow(f"request {params.request} is not waiting")
    call.station.journal.append(TechnicianDismissed(params.request, params.reason, call.client))
    return call.station.state()
