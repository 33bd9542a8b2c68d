import json
from functools import partial
from typing import Annotated, Literal

from pydantic import Field

from edge.api.blind.views import view_for
from edge.api.methods import frames
from edge.api.notifications import data_of, event_json, notification
from edge.api.registry import ANYONE, Call, method
from edge.api.replies import Encoded, page_of
from edge.journal.store import Row, Store
from edge.sharing.turns import turn
from protocol.events import TOPICS
from protocol.model import InputError, Model, Reference
from protocol.names import require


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
    """Past `events`, newest first, and `next` to go further back. Large events come fewer to a
    page."""
    view = view_for(call)

    def page(store: Store) -> object:
        rows = view.newest(store, params.topic, params.event, params.before)
        texts = ((r.seq, event_json(r.seq, r.time, r.topic, data_of(r))) for r in rows)
        events, further = page_of(((seq, Encoded(t.encode())) for seq, t in texts), params.limit)
        return {"events": events, "next": further}

    return await call.station.journal.browse(page)


@method("events.subscribe", ANYONE)
async def subscribe(call: Call, params: SubscribeParams) -> object:
    """Starts `event` notifications, in place of the connection's earlier subscription. Returns the
    `seq` that they follow. The topic `frame` is `frames.subscribe` with its defaults."""
    for index, topic in enumerate(params.topics):
        require(topic, TOPICS, "topic", "topics", index)
    newest = call.station.journal.durable_seq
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
    journal, with_readings = call.station.journal, "sensor" in topics
    reported = 0
    while True:
        await call.share.room()
        rows, following, pruned = await journal.following(cursor, with_readings=with_readings)
        if with_readings and pruned > max(cursor, reported):
            gap = {"after": cursor, "until": pruned, "topic": "sensor"}
            await call.peer.send_text(
                json.dumps({"jsonrpc": "2.0", "method": "gap", "params": gap})
            )
            reported = pruned
        rows = await view_for(call).streamed([row for row in rows if row.topic in topics])
        rows.reverse()
        while rows:  # free what was sent, as the next send may block for long
            await call.peer.caught_up()
            await turn("streaming")
            await _send(call, _notification(rows.pop()))
        cursor = following
        await turn("streaming")


def _notification(row: Row) -> bytes:
    return notification(row.seq, row.time, row.topic, data_of(row)).encode()


async def _send(call: Call, text: bytes) -> None:
    with call.share.sending(len(text)):
        await call.peer.send_text(text)
