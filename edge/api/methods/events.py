import asyncio
import json
from functools import partial
from typing import Annotated

from pydantic import Field

from edge.api.registry import ANYONE, Call, method
from edge.journal.replay import timestamp
from edge.journal.store import Row
from protocol.events import TOPICS
from protocol.model import InputError, Model
from protocol.names import require

_ROWS_PER_TURN = 20


class SubscribeParams(Model):
    topics: Annotated[list[str], Field(max_length=32)]
    """Of `action`, `observation`, `operation`, `station`, `sensor` and `frame`. `[]` ends it."""
    after: Annotated[int, Field(ge=0)] | None = None
    """Replay from just past this sequence number. Only new events, if left out."""


def notification(seq: int, time: float, topic: str, data: str) -> str:
    params = f'{{"seq":{seq},"time":"{timestamp(time)}","topic":"{topic}","data":{data}}}'
    return f'{{"jsonrpc":"2.0","method":"event","params":{params}}}'


def data_of(row: Row) -> str:
    if row.topic != "observation":
        return row.data
    event = json.loads(row.data)
    return json.dumps({**event.pop("observation"), **event})


@method("events.subscribe", ANYONE)
async def subscribe(call: Call, params: SubscribeParams) -> object:
    """Starts `event` notifications, in place of the connection's earlier subscription. Returns the
    `seq` that they follow."""
    for index, topic in enumerate(params.topics):
        require(topic, TOPICS, "topic", "topics", index)
    newest = call.station.core.journal.durable_seq
    if params.after is not None and params.after > newest:
        raise InputError(f"must be at most {newest}, this station's latest", "after")
    after = newest if params.after is None else params.after
    topics = frozenset(params.topics)
    call.stream("events", partial(_stream, call, topics, after) if topics else None)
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
