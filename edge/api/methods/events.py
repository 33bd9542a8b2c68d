import asyncio
import json
from functools import partial
from typing import Annotated, Literal

from pydantic import Field

from edge.api.methods import frames
from edge.api.notifications import data_of, event_json, notification
from edge.api.registry import ANYONE, Call, method
from edge.journal.store import Store
from protocol.events import TOPICS
from protocol.model import InputError, Model, Reference
from protocol.names import require

_ROWS_PER_TURN = 20


class SubscribeParams(Model):
    topics: Annotated[list[str], Field(max_length=32)]
    """Of `action`, `observation`, `operation`, `station`, `sensor` and `frame`. `[]` ends it."""
    after: Annotated[int, Field(ge=0)] | None = None
    """Replay from just past this sequence number. Only new events, if left out."""


class HistoryParams(Model):
    topic: Literal["action", "observation", "operation", "station"]
    """The topic."""
    event: Reference | None = None
    """Only events of this kind, such as `calibrated`."""
    limit: Annotated[int, Field(ge=1, le=1000)] = 100
    """How many."""
    before: Annotated[int, Field(ge=1, le=2**62)] | None = None
    """The `next` of an earlier answer."""


@method("events.history", ANYONE)
async def history(call: Call, params: HistoryParams) -> object:
    """Past `events`, newest first, and `next` to go further back."""

    def page(store: Store) -> object:
        rows = store.newest(params.topic, params.event, params.limit, params.before)
        found = [json.loads(event_json(r.seq, r.time, r.topic, data_of(r))) for r in rows]
        return {"events": found, "next": rows[-1].seq if len(rows) == params.limit else None}

    return await call.station.core.journal.browse(page)


@method("events.subscribe", ANYONE)
async def subscribe(call: Call, params: SubscribeParams) -> object:
    """Starts `event` notifications, in place of the connection's earlier subscription. Returns the
    `seq` that they follow. The topic `frame` is `frames.subscribe` with its defaults."""
    for index, topic in enumerate(params.topics):
        require(topic, TOPICS, "topic", "topics", index)
    newest = call.station.core.journal.durable_seq
    if params.after is not None and params.after > newest:
        raise InputError(f"must be at most {newest}, this station's latest", "after")
    after = newest if params.after is None else params.after
    topics = frozenset(params.topics)
    call.stream("events", partial(_stream, call, topics, after) if topics else None)
    if "frame" in topics and frames.cameras_of(call):
        await frames.subscribe(call, frames.FramesParams())
    elif not topics:
        call.stream("frames", None)
    return {"seq": after}


async def _stream(call: Call, topics: frozenset[str], cursor: int) -> None:
    """A subscriber is only a cursor into the journal, so a slow one costs no memory."""
    journal, with_readings = call.station.core.journal, "sensor" in topics
    reported = 0
    while True:
        rows, following, pruned = await journal.following(cursor, with_readings=with_readings)
        if with_readings and pruned > max(cursor, reported):
            gap = {"after": cursor, "until": pruned, "topic": "sensor"}
            await call.peer.send_text(
                json.dumps({"jsonrpc": "2.0", "method": "gap", "params": gap})
            )
            reported = pruned
        for count, row in enumerate((row for row in rows if row.topic in topics), start=1):
            await call.peer.send_text(notification(row.seq, row.time, row.topic, data_of(row)))
            if count % _ROWS_PER_TURN == 0:
                await asyncio.sleep(0)
        cursor = following
        await asyncio.sleep(0)
