"""The streams and buckets that a fleet shares, and their names."""

import json
import re
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Self

import structlog
from nats.aio.client import Client
from nats.js import JetStreamContext, api
from nats.js.errors import KeyNotFoundError, KeyWrongLastSequenceError, NotFoundError
from nats.js.kv import KeyValue

log = structlog.get_logger()

ACTIONS, EVENTS = "STATIOND_ACTIONS", "STATIOND_EVENTS"
CLAIMS, RECORDS, STATIONS = "stationd_claims", "stationd_records", "stationd_stations"
WORD = re.compile(r"[A-Za-z0-9_-]{1,128}")
"""Fit for one token of a subject or key."""

_HEADER_BYTES = 1024
_STREAMS = (
    api.StreamConfig(
        name=ACTIONS,
        subjects=["stationd.actions.*"],
        retention=api.RetentionPolicy.WORK_QUEUE,
        # A full queue turns a new action down, and never drops an old one.
        discard=api.DiscardPolicy.NEW,
        max_msgs=100_000,
        max_msg_size=512 * 1024,
    ),
    api.StreamConfig(name=EVENTS, subjects=["stationd.events.*.*"], max_msgs_per_subject=1_000_000),
)


@dataclass(frozen=True)
class Broker:
    streams: JetStreamContext
    claims: KeyValue
    """An action's id, and the station that took it. Written once, and kept for ever."""
    records: KeyValue
    stations: KeyValue
    max_bytes: int

    @classmethod
    async def over(cls, connection: Client, replicas: int = 1) -> Self:
        """Makes what is missing. What an administrator has made is kept as it is."""
        streams = connection.jetstream()
        for config in _STREAMS:
            try:
                _note_if_short(await streams.stream_info(config.name or ""), replicas)
            except NotFoundError:
                await streams.add_stream(config.evolve(num_replicas=replicas))
        claims, records, stations = [
            await _bucket(streams, name, replicas) for name in (CLAIMS, RECORDS, STATIONS)
        ]
        return cls(streams, claims, records, stations, connection.max_payload - _HEADER_BYTES)

    def fitted(self, whole: dict[str, Any], brief: dict[str, Any]) -> bytes:
        """A message that the broker will never take must not hold up those behind it."""
        data = json.dumps(whole, separators=(",", ":")).encode()
        if len(data) > self.max_bytes:
            data = json.dumps({**brief, "truncated": True}).encode()
        return data


async def _bucket(streams: JetStreamContext, name: str, replicas: int) -> KeyValue:
    try:
        _note_if_short(await streams.stream_info(f"KV_{name}"), replicas)
    except NotFoundError:
        return await streams.create_key_value(bucket=name, replicas=replicas)
    return await streams.key_value(name)


def _note_if_short(stream: api.StreamInfo, replicas: int) -> None:
    if (found := stream.config.num_replicas or 1) < replicas:
        log.warning(
            "a stream has too few replicas, so losing one server can stop the fleet",
            stream=stream.config.name,
            replicas=found,
            wanted=replicas,
        )


async def value_of(bucket: KeyValue, key: str) -> bytes | None:
    with suppress(KeyNotFoundError):
        return (await bucket.get(key)).value or b""
    return None


async def is_first_with(bucket: KeyValue, key: str, value: bytes) -> bool:
    """Whether the key's one write is ours, made now or in a try whose answer was lost."""
    try:
        await bucket.create(key, value)
    except KeyWrongLastSequenceError:
        return (await bucket.get(key)).value == value
    return True
