"""Copies the journal to the broker, in order and once."""

import json
from contextlib import suppress

from nats.js.errors import NotFoundError

from edge.upstream.fleet.broker import EVENTS, Broker
from protocol.model import InputError
from stationd_client import AsyncClient, AsyncEvents

TOPICS = ("action", "observation", "operation", "station")


async def unpublished(station: AsyncClient, name: str, broker: Broker) -> AsyncEvents:
    """The broker's last message is the only cursor, so there is none to lose or to disagree."""
    after = 0
    for topic in TOPICS:
        with suppress(NotFoundError):
            last = await broker.streams.get_last_msg(EVENTS, f"stationd.events.{name}.{topic}")
            after = max(after, json.loads(last.data or b"")["seq"])
    if after > (newest := (await station.state())["journal"]["seq"]):
        raise InputError(
            f"the fleet has events of '{name}' up to {after}, and this journal ends at {newest}. "
            "Restored from a backup, it may have forgotten work that it did: give it a new name"
        )
    return await station.events(*TOPICS, after=after)


async def publish(events: AsyncEvents, name: str, broker: Broker) -> None:
    async for event in events:
        whole = {"station": name, **event}
        brief = {**whole, "data": {key: event.data.get(key) for key in ("event", "id", "status")}}
        await broker.streams.publish(
            f"stationd.events.{name}.{event.topic}",
            broker.fitted(whole, brief),
            headers={"Nats-Msg-Id": f"{name}:{event.seq}"},
        )
