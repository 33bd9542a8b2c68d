import asyncio
from contextlib import suppress
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from edge.api.blind.views import view_for
from edge.api.loader import require_no_calibration
from edge.api.methods.station import Reasoned
from edge.api.registry import ANYONE, LOADERS, OFFICER, SUBMITTERS, TECHNICIAN, Call, method
from edge.api.replies import page_of
from edge.errors import NotAllowed, NotNow
from edge.journal.replay import record_from
from edge.journal.store import Store
from edge.planning.rehearsal import Request
from edge.station import by_hand, settling
from edge.station.action_book import Confirmation
from protocol.model import InputError, Model, Name, NonNegative, Number, Text
from protocol.records import Record
from protocol.steps import Recipe, Seconds, Steps
from protocol.units import all_counted, asked_in
from protocol.volume import Microlitres

Id = Annotated[str, Field(min_length=1, max_length=200, pattern=r"^[^\x00-\x1f]+$")]


class Named(Model):
    id: Id
    """Chosen by the client. Station-wide and final."""


class CheckParams(Model):
    steps: Steps
    """The steps."""
    run: Id | None = None
    """As for `action.submit`."""
    overlap: bool = False
    """As for `action.submit`."""


class SubmitParams(Named):
    steps: Steps
    """The steps."""
    wait: bool = False
    """Answer with the final record."""
    run: Id | None = None
    """A label. A client that has an open run is always in that one."""
    reasoning: Annotated[str, Field(max_length=65536)] | None = None
    """Stored, and never interpreted."""
    overlap: bool = False
    """It may run beside actions that touch nothing of its own."""


class WaitParams(Named):
    timeout_s: Seconds | None = None
    """Answer with the record as it then is."""


class CancelParams(Named):
    reason: Text | None = None
    """Stored in the record."""


class ApproveParams(Named):
    reason: Text = ""
    """Stored in the journal."""


class ListParams(Model):
    limit: Annotated[int, Field(ge=1, le=200)] = 50
    """How many."""
    before: Annotated[int, Field(ge=1, le=2**62)] | None = None
    """The `next` of an earlier answer."""


class ConfirmParams(Named):
    instruction: Text | None = None
    """The one that was carried out. Give it and `step`, so that if the action has gone on to other
    work, that is not confirmed unseen."""
    step: Annotated[int, Field(ge=0)] | None = None
    """Its step, as `by_hand` in the state gave it."""
    actual_ul: Recipe | None = None
    """What was really added, in the order in which it went in, if not what was asked."""
    results: Annotated[dict[Name, Number], Field(max_length=32)] = Field(default_factory=dict)
    """A number for each of the step's `results`."""
    note: Text | None = None
    """Stored in the observation."""
    actual_mg: NonNegative | None = None
    """Only if `by_hand` `asks_for` it: how much of the solid went in, by your own weighing."""
    dissolved: bool | None = None
    """Only if `by_hand` `asks_for` it: whether no solid is left to be seen."""


class ReconcileParams(Named, Reasoned):
    outcome: Literal["done", "not_done"] | None = None
    """What became of the interrupted operation."""
    delivered_ul: Microlitres | None = None
    """Or how much of its liquid arrived."""
    delivered_mg: NonNegative | None = None
    """For a weighing: how much of the solid went in. `done` will not do, as it gives no figure."""

    @model_validator(mode="after")
    def _says_one_thing(self) -> Self:
        if [self.outcome, self.delivered_ul, self.delivered_mg].count(None) != 2:
            raise InputError(
                "give either outcome or delivered_ul, or delivered_mg for a solid", "outcome"
            )
        return self


async def known_record(call: Call, action_id: str) -> Record:
    record = await call.station.book.record_of(action_id, is_urgent=False)
    if record is None or not view_for(call).has(record):
        raise InputError(f"there is no action '{action_id}'", "id")
    return record


async def _ended(call: Call, record: Record, timeout_s: float | None = None) -> Record:
    if action := call.station.book.open.get(record.id):
        await call.step_aside()
        with suppress(TimeoutError):
            async with asyncio.timeout(timeout_s), action.watchers:
                await asyncio.wait([action.ended])
    return record


@method("action.check", ANYONE)
async def check(call: Call, params: CheckParams) -> object:
    """Judges steps as if they were submitted now, and moves nothing. Returns the verdict, with
    the time that they would take and what each vessel would then hold."""
    return await call.station.admission.check(
        Request(params.steps, call.client, call.role, params.run, params.overlap)
    )


@method("action.submit", SUBMITTERS, atomic=True)
async def submit(call: Call, params: SubmitParams) -> object:
    """Admits or refuses the whole action. Returns its record; a known id returns the one it has."""
    if call.was_overtaken and not call.station.ledger.stop:
        raise NotNow("the station was stopped or reset after this was sent; send it again")
    request = Request(params.steps, call.client, call.role, params.run, params.overlap)
    record = await call.station.admission.submit(params.id, request, params.reasoning)
    return await _ended(call, record) if params.wait else record


@method("action.get", ANYONE)
async def get(call: Call, params: Named) -> object:
    """The record."""
    return await known_record(call, params.id)


@method("action.wait", ANYONE)
async def wait(call: Call, params: WaitParams) -> object:
    """The final record."""
    return await _ended(call, await known_record(call, params.id), params.timeout_s)


@method("action.list", ANYONE)
async def list_actions(call: Call, params: ListParams) -> object:
    """The latest records as `actions`, newest first, and `next` to go further back. Large records
    come fewer to a page."""
    view = view_for(call)

    def page(store: Store) -> object:
        rows = view.newest(store, "action", "submitted", params.before)
        firsts = filter(store.is_first_of_action, rows)
        records = ((row.seq, record_from(store.each_of_action(row.action or ""))) for row in firsts)
        shown = ((seq, view.record(record)) for seq, record in records if record)
        actions, further = page_of(shown, params.limit)
        return {"actions": actions, "next": further}

    return await call.station.journal.browse(page)


@method("action.cancel", SUBMITTERS)
async def cancel(call: Call, params: CancelParams) -> object:
    """Takes effect between steps, between the strokes of a `prime`, or at once in a wait. A
    coordinator may cancel only its own. Returns the record."""
    book, record = call.station.book, await known_record(call, params.id)
    if call.role != "technician" and record.client != call.client:
        raise NotAllowed(f"action '{params.id}' belongs to another client")
    if action := book.open.get(params.id):
        book.cancel(action, f"{call.client} ({params.reason})" if params.reason else call.client)
    return record


@method("action.approve", OFFICER, writes=True)
async def approve(call: Call, params: ApproveParams) -> object:
    """Says yes to this action's exact steps. The other rules judge it again. Returns the record."""
    record = await known_record(call, params.id)
    await call.station.admission.approve(params.id, call.client, params.reason)
    return record


@method("action.deny", OFFICER, writes=True)
async def deny(call: Call, params: ApproveParams) -> object:
    """Refuses an action that waits for an approval. Returns the record."""
    book, record = call.station.book, await known_record(call, params.id)
    action = call.station.admission.awaiting_approval(params.id)
    book.progress(action, "refused", f"Denied by {call.client}: {params.reason}", record.violations)
    return record


@method("action.confirm", LOADERS, writes=True)
async def confirm(call: Call, params: ConfirmParams) -> object:
    """Says that the work by hand which an action waits for is done. What was really added enters
    the ledger even if it breaks a rule, and then the station stops. A loader may not confirm the
    work of a calibration. Returns the record."""
    station, record = call.station, await known_record(call, params.id)
    action = station.book.open.get(params.id)
    if action is None or action.hand_work is None or action.hand_work.answer.done():
        raise NotNow(f"action '{params.id}' is not waiting for work by hand")
    work, answer, _ = action.hand_work
    step = action.record.steps_done
    if call.role != "technician":
        require_no_calibration(action.request.steps[step])
    if params.instruction not in (None, work.instruction) or params.step not in (None, step):
        raise NotNow(f"action '{params.id}' now waits for other work: {work.instruction}")
    all_counted(asked_in("actual", ul=params.actual_ul or {}), station.layout.station.reagents)
    said = params.actual_ul, params.results, params.note, params.actual_mg, params.dissolved
    by_hand.confirm(action.hand_work, Confirmation(call.client, *said))
    while action.hand_work and action.hand_work.answer is answer:  # noqa: ASYNC110
        await asyncio.sleep(0.01)
    return record


@method("action.reconcile", TECHNICIAN, writes=True)
async def reconcile(call: Call, params: ReconcileParams) -> object:
    """Settles an `unknown` action and narrows the ledger. It becomes `done` if that completes it,
    and otherwise `failed`. Returns the record."""
    seen = settling.Seen(params.outcome, params.delivered_ul, params.delivered_mg)
    record = await known_record(call, params.id)
    settling.reconcile(call.station.journal, record, seen, params.reason, call.client)
    return await known_record(call, params.id)
