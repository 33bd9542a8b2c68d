"""The tools. Each is a few calls of the client, so the station's roles and rules decide."""

import base64
import json
from collections.abc import Awaitable, Callable
from contextlib import suppress
from inspect import cleandoc
from typing import Annotated, Any, NamedTuple, TypeVar, get_type_hints

from mcp import types
from pydantic import Field

from edge.api.methods.runs import Claim
from edge.files.validation import validate
from edge.runs.targets import Target
from edge.upstream.mcp import schemas, views
from protocol.model import InputError, Model
from protocol.names import require
from stationd_client import AccessError, AsyncClient, Description, Record, Run, StationError

Result = types.CallToolResult


class Answer(NamedTuple):
    view: dict[str, Any] | None = None
    text: str | None = None
    """In place of the view as JSON. What to do next is added to it."""
    is_error: bool = False
    image: types.ImageContent | None = None
    advice: str | None = None
    """What to do next, where there is no view to have that as its `next`."""


Handler = Callable[[AsyncClient, Any], Awaitable[Answer]]
HandlerT = TypeVar("HandlerT", bound=Handler)

_BAD_PARAMS, _ID_CONFLICT = -32602, -32002
_PICTURE_WIDTH_PX = 1024
_IMAGE_TYPES = {b"\xff\xd8": "image/jpeg", b"\x89P": "image/png"}
_HISTORY_LOOKS_AT = 200


class Tool(NamedTuple):
    arguments: type[Model]
    handler: Handler
    reads_only: bool


_tools: dict[str, Tool] = {}


def _tool(*, reads_only: bool) -> Callable[[HandlerT], HandlerT]:
    def register(handler: HandlerT) -> HandlerT:
        _tools[handler.__name__] = Tool(get_type_hints(handler)["given"], handler, reads_only)
        return handler

    return register


def listing(description: Description) -> list[types.Tool]:
    found = []
    for name, tool in _tools.items():
        schema = schemas.plain_schema(tool.arguments.model_json_schema())
        if "steps" in schema["properties"]:
            steps = schemas.steps_schema if name == "submit" else schemas.steps_in_brief
            schema["properties"]["steps"] = steps(description)
        hints = types.ToolAnnotations(
            read_only_hint=tool.reads_only, idempotent_hint=True, open_world_hint=False
        )
        text = " ".join(cleandoc(tool.handler.__doc__ or "").split())
        found.append(
            types.Tool(name=name, description=text, input_schema=schema, annotations=hints)
        )
    return found


async def call(
    station: AsyncClient,
    name: str,
    arguments: dict[str, Any],
    is_stopped: Callable[[], bool] | None = None,
) -> Result:
    """Whatever goes wrong is a result, since a model is not shown the protocol's errors.
    `is_stopped` spares it a request for the whole state."""
    try:
        answer = await _attempt(station, name, arguments)
    except (OSError, AccessError) as error:
        again = "An action may be under way: call again later with the same id, never a new one."
        text = f"{error}\n{again}" if name in ("submit", "wait") else str(error)
        return _result(Answer(text=text, is_error=True), None)
    stopped = is_stopped() if is_stopped else await _is_stopped(station, answer)
    return _result(answer, views.STOPPED if stopped else None)


async def _attempt(station: AsyncClient, name: str, arguments: dict[str, Any]) -> Answer:
    if name == "stop":  # never turned down for its arguments
        arguments = {"reason": str(arguments.get("reason") or "no reason given")}
    try:
        tool = _tools[require(name, _tools, "tool")]
        return await tool.handler(station, validate(tool.arguments, arguments))
    except InputError as error:
        return Answer(text=f"Nothing was done. {error}", is_error=True)
    except StationError as error:
        advice = {_BAD_PARAMS: "Correct that, and call again.", _ID_CONFLICT: "Use a new id."}
        text = f"The station says: {str(error).rstrip('.')}."
        return Answer(text=text, is_error=True, advice=advice.get(error.code))


async def _is_stopped(station: AsyncClient, answer: Answer) -> bool:
    if answer.view and "mode" in answer.view:
        return bool(answer.view["mode"] == "stopped")
    try:
        return (await station.state()).mode == "stopped"
    except (StationError, OSError, AccessError):  # the answer in hand must not be lost
        return False


def _result(answer: Answer, instead: str | None) -> Result:
    """`instead` takes the place of whatever the tool would have said to do next."""
    advice = instead or answer.advice or (answer.view or {}).get("next")
    view = answer.view and views.tidy({**answer.view, "next": advice})
    text = "\n".join(filter(None, [answer.text, advice]))
    if view and not answer.text:
        text = json.dumps(view, ensure_ascii=False, separators=(",", ":"))
    content = [*filter(None, [answer.image, types.TextContent(text=text) if text else None])]
    return Result(content=[*content], structured_content=view, is_error=answer.is_error)


async def _run_named(station: AsyncClient, name: str | None) -> Run | None:
    """None names the caller's open run, which it may not have."""
    try:
        return Run(await station.call("run.history", run=name, limit=1))
    except StationError as error:
        if error.code != _BAD_PARAMS:
            raise
        return None


async def _outcome(station: AsyncClient, record: Record, note: str | None = None) -> Answer:
    run = await _run_named(station, record["run"]) if record["run"] else None
    view = {"note": note, **views.record(record, run), "run": run and views.progress(run)}
    if record.status != "refused":
        return Answer(view, is_error=record.status in ("failed", "unknown"))
    text = views.refusal(f"Action '{record.id}' was refused.", record.violations, record.detail)
    return Answer(view, "\n".join(filter(None, [note, text])), is_error=True)


class Nothing(Model):
    pass


class Plan(Model):
    steps: list[Any]


class Named(Model):
    id: str
    """The action's id."""


class Awaited(Named):
    wait_s: Annotated[float, Field(ge=0, le=3600)] = 45
    """How long to wait for its end before answering."""


class Submission(Plan, Awaited):
    id: str
    """A name that you choose, new for each action, such as `teal-match-03`. If you are unsure
    whether a call got through, send it again with the same id: it is never done twice."""
    reasoning: str | None = None
    """Why you are doing this. It is kept in the record, and `history` gives it back to you."""
    overlap: bool = False
    """Let it run beside your other actions, where they touch nothing in common."""


class Span(Model):
    limit: Annotated[int, Field(ge=1, le=200)] = 20
    """How many of the latest actions."""


class View(Model):
    sha256: str | None = None
    """One of an observation's `artifacts`. The live view, if left out."""
    device: str | None = None
    """The camera for the live view. The first, if left out."""


class Opening(Model):
    run: str
    """A name that you choose, new for each run."""
    task: str
    """What you mean to do, in enough words to carry on from if you lose your place."""
    target: Target | None = None
    """What you aim at: `{"lab": [L, a, b]}`, `{"srgb": [r, g, b]}`, an `srgb_box`, or one number
    such as `{"ph": 7}`."""
    max_samples: int | None = None
    """How many sample vessels you may fill."""


class Closing(Model):
    run: str
    """Your run's name, as `history` gives it."""
    claim: Claim | None = None
    reason: str = ""
    """What you conclude, or why you give up."""


class Request(Model):
    text: str
    """What you need, and why."""
    device: str | None = None
    """The device that it concerns."""


class Reason(Model):
    reason: str
    """Shown to the technician."""


@_tool(reads_only=True)
async def describe(station: AsyncClient, given: Nothing) -> Answer:
    """The bench's reagents, vessels and devices, and the safety rules in force. Call it first."""
    return Answer(views.description(await station.describe()))


@_tool(reads_only=True)
async def state(station: AsyncClient, given: Nothing) -> Answer:
    """Whether the station is ready, busy or stopped; what vessels hold, as [least, most] µL (those
    not listed are empty); calibrations and sensors."""
    told = await station.state()
    me = (await station.describe())["you"]["name"] if told.get("requests") else None
    return Answer(views.state(told, me))


@_tool(reads_only=True)
async def check(station: AsyncClient, given: Plan) -> Answer:
    """Asks whether steps would be allowed. It moves nothing and uses no sample, but a run may
    count and limit checks. Unless the run is blind, it also predicts: a colour's `bound` is the
    most ΔE00 by which the true colour may differ from the predicted `lab`."""
    verdict = await station.check(given.steps)
    head = "These steps would not be allowed as they are."
    text = None if verdict else views.refusal(head, verdict.violations)
    return Answer(views.check(verdict), text)


@_tool(reads_only=False)
async def submit(station: AsyncClient, given: Submission) -> Answer:
    """Does steps on the bench, as one action, and returns what was measured. It cannot be undone.
    The whole action is admitted or refused, and never adjusted; a refusal is recorded against you.
    Example: [{"do": "mix", "recipe_ul": {"red": 40, "water": 160}}, {"do": "measure", "kind":
    "colour"}] fills the next clean well and measures its CIELAB."""
    note = None
    with suppress(StationError):
        await station.get(given.id)
        note = "This id was used before: this is that action's record, and nothing new was done."
    record = await station.submit(
        given.steps, id=given.id, reasoning=given.reasoning, overlap=given.overlap
    )
    if not record.is_final:
        record = await station.wait(given.id, given.wait_s)
    return await _outcome(station, record, note)


@_tool(reads_only=True)
async def wait(station: AsyncClient, given: Awaited) -> Answer:
    """Waits for an action to end, and returns its whole record."""
    return await _outcome(station, await station.wait(given.id, given.wait_s))


@_tool(reads_only=False)
async def cancel(station: AsyncClient, given: Named) -> Answer:
    """Ends one of your actions after its present step. The station stays ready."""
    return await _outcome(station, await station.cancel(given.id))


@_tool(reads_only=True)
async def history(station: AsyncClient, given: Span) -> Answer:
    """Your earlier actions, oldest first, with their steps, reasoning and results; and your run's
    task, target, budget and best sample, if you have one. Call it if you have lost your place."""
    if run := await _run_named(station, None):
        records = (await station.history(run.id)).actions
    else:
        records = (await station.actions(_HISTORY_LOOKS_AT))[::-1]
    # Only its own: another client's free text has no place in a model's context.
    me = (await station.describe())["you"]["name"]
    own = [each for each in records if each["client"] == me]
    return Answer(
        {
            "run": run and views.run(run),
            "actions": [views.record(each, run, in_history=True) for each in own[-given.limit :]],
            "earlier_left_out": max(0, len(own) - given.limit),
        }
    )


@_tool(reads_only=False)
async def open_run(station: AsyncClient, given: Opening) -> Answer:
    """Starts an experiment of your own, with sole use of the station. The station then keeps your
    task, counts your samples, and gives each measurement's distance from the target. A person may
    have opened one for you already: `history` shows it."""
    opened = await station.open_run(
        given.task, id=given.run, target=given.target, max_samples=given.max_samples
    )
    return Answer(views.run(opened))


@_tool(reads_only=False)
async def close_run(station: AsyncClient, given: Closing) -> Answer:
    """Ends your run, for good. Claim only what one action measured: the station checks the claim
    against its journal, and there is no second try. Leave it out if you have no result. Give the
    claim any `answers` that the run's `finish` asks for."""
    claim = given.claim.model_dump(exclude_unset=True) if given.claim else None
    return Answer(views.run(await station.close_run(given.run, claim=claim, reason=given.reason)))


@_tool(reads_only=True)
async def picture(station: AsyncClient, given: View) -> Answer:
    """What the camera sees now, or a picture or plot that a measurement stored. Nothing moves."""
    if given.sha256:
        content = await station.artifact(given.sha256)
    else:
        content = await station.picture(given.device, _PICTURE_WIDTH_PX)
    if (media_type := _IMAGE_TYPES.get(content[:2])) is None:
        raise InputError("is not a picture", "sha256")
    data = base64.b64encode(content).decode()
    return Answer(image=types.ImageContent(data=data, mime_type=media_type))


@_tool(reads_only=False)
async def ask_technician(station: AsyncClient, given: Request) -> Answer:
    """Leaves a request for the technician, such as for a reset, a calibration or a refill. It
    works while the station is stopped. It changes nothing, and no reply comes: watch `state`."""
    return Answer(await station.call("technician.request", text=given.text, device=given.device))


@_tool(reads_only=False)
async def stop(station: AsyncClient, given: Reason) -> Answer:
    """Halts the whole bench at once. Use it if anything seems unsafe. Only a technician can start
    it again, so use `cancel` for an action that you merely no longer want."""
    return Answer(views.state(await station.stop(given.reason)))
