"""Takes actions from the fleet's queues, one at a time.

The broker may deliver an action many times, to any station. What makes it run at most once is the
claim: a key that can be written only once, and that is written before the station hears of it.
"""

import asyncio
from contextlib import suppress
from itertools import cycle
from typing import Annotated, Any

import structlog
from nats.aio.msg import Msg
from nats.js import api
from nats.js.errors import KeyNotFoundError
from pydantic import Field

from edge.files.validation import validate
from edge.upstream.fleet.broker import ACTIONS, WORD, Broker, is_first_with, value_of
from edge.upstream.readiness import hindrance, is_bad_input, known_record, parse_json
from protocol.model import InputError, Model
from stationd_client import AsyncClient, Record, StationError

log = structlog.get_logger()

ID_PREFIX = "fleet:"
# A message is held only until it is claimed, not while it runs.
_ACK_WAIT_S = 5
_FETCH_S = 1
_LOOK_AGAIN_S = 1
_MOST_LOOKS = 10


class Order(Model):
    id: Annotated[str, Field(pattern=f"^{WORD.pattern}$")]
    steps: list[Any]
    reasoning: str | None = None


class Taker:
    def __init__(self, station: AsyncClient, name: str, broker: Broker) -> None:
        self._station, self._name, self._broker = station, name, broker
        self._hindrance: str | None = None
        self._key, self._revision = f"{name}.taking", 0

    async def run(self, kinds: list[str]) -> None:
        in_hand = b""
        try:
            noted = await self._broker.stations.get(self._key)
        except KeyNotFoundError:
            self._revision = await self._broker.stations.create(self._key, in_hand)
        else:
            in_hand, self._revision = noted.value or b"", noted.revision or 0
            await self._note(in_hand)
        if in_hand:
            order = validate(Order, parse_json(in_hand))
            if await self._claim(order):
                await self._see_through(order)
        config = api.ConsumerConfig(ack_wait=_ACK_WAIT_S)
        queues = [
            await self._broker.streams.pull_subscribe(
                f"stationd.actions.{kind}", kind, ACTIONS, config, pending_msgs_limit=16
            )
            for kind in kinds
        ]
        for queue in cycle(queues):
            if (state := await self._station.state()).mode == "stopped":
                await self._hold_back(state.cause)
                continue
            messages = []
            with suppress(TimeoutError):
                messages = await queue.fetch(1, _FETCH_S)
            for message in messages:
                await self._take(message)

    async def _take(self, message: Msg) -> None:
        try:
            order = validate(Order, parse_json(message.data))
        except InputError as error:
            await self._report(_key_for_unreadable(message), error=str(error))
            await message.term()
            return
        if await value_of(self._broker.claims, order.id) is not None:
            # Whoever holds the claim has the action in hand, or has finished it.
            await message.ack()
            return
        if reason := await hindrance(self._station, order.steps):
            # The broker offers it again before any newer order. So it stays away for longer each
            # time, or it would keep from this station the work that it can do.
            looks = min(message.metadata.num_delivered, _MOST_LOOKS)
            await message.nak(delay=looks * _LOOK_AGAIN_S)
            await self._hold_back(reason, _LOOK_AGAIN_S / 10)
            return
        self._hindrance = None
        # Before the claim, so that a restart finds whatever this station has claimed.
        await self._note(message.data)
        is_ours = await self._claim(order)
        await message.ack()
        if is_ours:
            await self._see_through(order)

    async def _note(self, in_hand: bytes) -> None:
        """Raises unless it replaces what was last read or written. In a cluster a read can be out
        of date, and a write that timed out can land later: either would lose a claimed order."""
        self._revision = await self._broker.stations.update(self._key, in_hand, self._revision)

    async def _claim(self, order: Order) -> bool:
        return await is_first_with(self._broker.claims, order.id, self._name.encode())

    async def _see_through(self, order: Order) -> None:
        """Safe to do again from any point: the station answers a known id with its record."""
        if await value_of(self._broker.records, order.id) is not None:
            return
        action_id = ID_PREFIX + order.id
        if await known_record(self._station, action_id) is None:
            # A station that restarted just after the claim is stopped, and would only refuse.
            while reason := await hindrance(self._station, order.steps):
                await self._hold_back(reason)
        try:
            record = await self._station.execute(
                order.steps, id=action_id, reasoning=order.reasoning
            )
        except StationError as error:
            if not is_bad_input(error):
                raise
            await self._report(order.id, error=str(error))
        else:
            await self._report(order.id, record)

    async def _report(self, key: str, record: Record | None = None, error: str = "") -> None:
        status = record.status if record else "refused"
        brief = {"id": key, "station": self._name, "status": status, "error": error[:2000] or None}
        data = self._broker.fitted({**brief, "record": record}, {**brief, "record": None})
        await is_first_with(self._broker.records, key, data)
        log.info("action ended", id=key, status=status, **({"error": error} if error else {}))

    async def _hold_back(self, reason: str | None, pause_s: float | None = None) -> None:
        if reason != self._hindrance:
            log.warning("not taking work", reason=reason)
        self._hindrance = reason
        await asyncio.sleep(pause_s or _LOOK_AGAIN_S)


def _key_for_unreadable(message: Msg) -> str:
    """Not the id that it may hold: that could be a sound action's."""
    return f"unreadable.{message.metadata.sequence.stream}"
