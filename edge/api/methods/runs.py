import asyncio
import json
from typing import Annotated, Any, Self

from pydantic import Field, model_validator

from edge.api.blind.views import view_for
from edge.api.methods.actions import Id, ListParams
from edge.api.registry import ANYONE, PEOPLE, Call, method
from edge.api.replies import MAX_PAGE_BYTES, page_of
from edge.api.tokens import Tokens
from edge.errors import NotAllowed
from edge.journal.store import Store
from edge.planning.run_rules import MAX_RUN_RULES_CHARACTERS
from edge.runs.history import RunHistory
from edge.runs.plans import check_plan
from edge.runs.samples import best_of, samples_of
from edge.runs.targets import Target
from protocol.events import RunOpened
from protocol.model import InputError, Model, Name, NonNegative, Number, Reference, Text
from protocol.names import require
from protocol.service import Role
from protocol.steps import DEFAULT_LEASE_S, MAX_STEPS, Lease, Recipe

_SAMPLES_BYTES = 4 * MAX_PAGE_BYTES

RUNNERS: tuple[Role, ...] = ("coordinator", *PEOPLE)

Budget = Annotated[int, Field(ge=0, le=10**6)]
Value = Number | list[Number]
Planned = Annotated[
    dict[Name, Text | Number | bool | Recipe | list[Name] | None], Field(max_length=8)
]


class Answer(Model):
    value: Number
    """The right one. No client is ever sent it."""
    within: NonNegative
    """How far from it a claim may be."""


class Finish(Model):
    within: NonNegative | None = None
    """The claimed result, or else the best, must be this near the `target`."""
    samples: Annotated[int, Field(ge=1, le=10**6)] | None = None
    """So many sound samples must have been made and measured."""
    answers: Annotated[dict[Name, Answer], Field(max_length=32)] = Field(default_factory=dict)
    """Numbers that the claim must give."""
    matches: Annotated[int, Field(ge=1, le=10**6)] | None = None
    """So many sound samples must each have been `within` the target at their last trial."""
    max_trials: Annotated[int, Field(ge=1, le=10**6)] | None = None
    """It must take no more trials than this."""
    ripens: bool = False
    """Samples change by themselves, so a hold of a minute begins a new trial."""

    @model_validator(mode="after")
    def _asks_something(self) -> Self:
        if self.within is None and self.samples is None and not self.answers:
            raise InputError("asks for nothing: give within, samples or answers")
        if self.matches and self.within is None:
            raise InputError("needs within, which says what a match is", "matches")
        return self


class OpenParams(Model):
    run: Id
    """Chosen by the client. Station-wide and final."""
    task: Annotated[str, Field(min_length=1, max_length=65536)]
    """What it is for. Stored, and never interpreted."""
    target: Target | None = None
    """What progress is measured from: `{"lab": [L, a, b]}`, `{"srgb": [r, g, b]}` or `"#8050a0"`,
    `{"srgb_box": {"r": [150, 200], "g": …, "b": …}}`, or one number such as `{"ph": 7}`."""
    max_samples: Budget | None = None
    """How many sample vessels it may fill. No limit, if left out."""
    lease_s: Lease = DEFAULT_LEASE_S
    """Its sole use lasts this long after its last action or renewal."""
    plan: Annotated[list[Planned], Field(min_length=1, max_length=MAX_STEPS)] | None = None
    """The steps that it means to take. Any key but `do` may be left open. Not enforced."""
    rules: Annotated[str, Field(max_length=MAX_RUN_RULES_CHARACTERS)] | None = None
    """A rules file, judged beside the station's."""
    client: Reference | None = None
    """The coordinator that a person opens it for."""
    blind: bool = False
    """Its coordinator is given no prediction, no twin and nobody else's samples."""
    max_checks: Budget | None = None
    """How many recipes its coordinator may ask `action.check` about. No limit, if left out."""
    finish: Finish | None = None
    """What counts as finished. The verdict says whether it was."""

    @model_validator(mode="after")
    def _makes_sense(self) -> Self:
        check_plan(self.plan or [])
        finish = self.finish
        if finish and finish.within is not None and self.target is None:
            raise InputError("needs a target", "finish", "within")
        for key in ("samples", "matches") if finish else ():
            if (most := self.max_samples) is not None and (getattr(finish, key) or 0) > most:
                raise InputError(f"must be at most max_samples, {most}", "finish", key)
        return self


class RenewParams(Model):
    run: Id
    """The run."""
    max_samples: Budget | None = None
    """A new budget. A coordinator cannot raise one that a person set."""


class Claim(Model):
    action: Id
    """The action that measured the result."""
    step: Annotated[int, Field(ge=0, lt=MAX_STEPS)] | None = None
    """Which of its steps. Any, if left out."""
    vessel: Reference | None = None
    """Which of the vessels that were measured. Any, if left out."""
    results: Annotated[dict[Name, Value], Field(min_length=1, max_length=32)]
    """Values of the observation, such as `lab` or `ph`, or its `distance` from the target."""
    answers: Annotated[dict[Name, Number], Field(max_length=32)] = Field(default_factory=dict)
    """The numbers that the run's `finish` asks for."""


class CloseParams(Model):
    run: Id
    """The run."""
    claim: Claim | None = None
    """What it achieved. Checked against the journal, and final."""
    reason: Text = ""
    """Stored in the journal."""


class HistoryParams(Model):
    run: Id | None = None
    """The caller's own, if left out."""
    limit: Annotated[int, Field(ge=1, le=200)] = 50
    """How many actions."""
    after: Annotated[int, Field(ge=0, le=2**62)] = 0
    """The `next` of an earlier answer."""
    samples_after: Annotated[int, Field(ge=0, le=2**62)] = 0
    """The `samples_next` of an earlier answer."""


def _as_of_now(call: Call, summary: dict[str, Any]) -> dict[str, Any]:
    ledger, now_s = call.station.ledger, call.station.journal.now_s()
    run, sole_use = (
        ledger.governance.runs.get(summary["run"]),
        ledger.sole_user(now_s) == summary["run"],
    )
    return {
        **summary,
        "samples_used": run.samples_used if run else summary["samples_used"],
        "sole_use": sole_use,
        "lease_left_s": max(0.0, run.until_s - now_s) if run and sole_use else 0.0,
    }


async def _summary(call: Call, run: str) -> dict[str, Any]:
    journal = call.station.journal
    return _as_of_now(
        call, await journal.browse(lambda store: RunHistory.read(store, run).summary())
    )


async def _coordinator_for(call: Call, named: str | None) -> str:
    if call.role == "coordinator":
        if named not in (None, call.client):
            raise NotAllowed("client: only a person may open a run for another client")
        return call.client
    if named is None:
        raise InputError("is required: a run is for a coordinator", "client")
    # A mistyped name would leave the real coordinator with no budget at all.
    holders = await asyncio.to_thread(Tokens(call.station.folder).holders)
    known = [holder.name for holder in holders if holder.role == "coordinator"]
    return require(named, [*known, "upstream"], "coordinator", "client")


@method("run.open", RUNNERS, writes=True)
async def open_run(call: Call, params: OpenParams) -> object:
    """Gives a coordinator sole use of the station, and puts all its actions in the run. Returns
    the run; the same request again changes nothing."""
    answers = params.finish.answers if params.finish else {}
    left_out: Any = {"client": True, "finish": {"answers": {"__all__": {"value"}}}}
    event = RunOpened(
        **params.model_dump(exclude=left_out),
        key={name: answer.value for name, answer in answers.items()},
        client=await _coordinator_for(call, params.client),
        by=call.client,
    )
    await call.station.run_keeper(call.client, call.role).open(event)
    return await _summary(call, params.run)


@method("run.renew", RUNNERS, writes=True)
async def renew(call: Call, params: RenewParams) -> object:
    """Starts the lease afresh, and may change the budget. Returns the run."""
    await call.station.run_keeper(call.client, call.role).renew(params.run, params.max_samples)
    return await _summary(call, params.run)


@method("run.close", RUNNERS, writes=True)
async def close(call: Call, params: CloseParams) -> object:
    """Ends the run. Returns it, with the `verdict` on its claim. A coordinator that closes a run
    which a person set may do nothing more until a person closes it too."""
    claim = None
    if params.claim:  # without what 1.0 did not store, so that such a claim can be sent again
        unused = {key for key in ("vessel", "answers") if not getattr(params.claim, key)}
        claim = params.claim.model_dump(exclude=unused)
    await call.station.run_keeper(call.client, call.role).close(params.run, claim, params.reason)
    return await _summary(call, params.run)


@method("run.history", ANYONE)
async def history(call: Call, params: HistoryParams) -> object:
    """The run, its `plan` and `rules`, its `samples` and the `best`; and its records as
    `actions`, oldest first, with `next` to go on. Past 4 MiB of samples, `samples_next` leads to
    the rest."""
    if (run := params.run or call.station.ledger.governance.run_of(call.client)) is None:
        raise InputError("is required, as you have no open run", "run")
    view = view_for(call)

    view.require_run(run)

    def page(store: Store) -> dict[str, Any]:
        history = RunHistory.read(store, run)
        samples = samples_of(history)
        rows = history.submissions(params.after)
        records = ((row.seq, view.record(history.record(row))) for row in rows)
        actions, further = page_of(records, params.limit)
        later = enumerate(samples[params.samples_after :], params.samples_after + 1)
        some, more = page_of(later, len(samples) + 1, _SAMPLES_BYTES)
        return {
            **history.summary(),
            "plan": history.opened.plan,
            "rules": history.opened.rules,
            "samples": some,
            "samples_next": more,
            "best": best_of(samples),
            "actions": actions,
            "next": further,
        }

    return _as_of_now(call, await call.station.journal.browse(page))


@method("run.list", ANYONE)
async def list_runs(call: Call, params: ListParams) -> object:
    """The latest `runs`, newest first, and `next` to go further back."""
    view = view_for(call)

    def page(store: Store) -> tuple[list[dict[str, Any]], int | None]:
        rows = view.newest(store, "station", "run_opened", params.before)
        summaries = ((row.seq, RunHistory.read(store, row.run or "").summary()) for row in rows)
        runs, further = page_of(summaries, params.limit)
        return json.loads(runs.json), further

    runs, further = await call.station.journal.browse(page)
    return {"runs": [_as_of_now(call, run) for run in runs], "next": further}
