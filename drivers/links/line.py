"""Takes turns on one port, and matches each frame to the request that it answers.

A request that goes unanswered leaves a debt. A frame that could pay a debt is never an answer,
since most protocols give no way to tell a late reply from a prompt one. The request whose answer
it might have been is then in doubt. However short its own timeout, its reply may come until the
link's has passed, and meanwhile only halts are sent.
"""

import asyncio
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Literal

from drivers.errors import DeviceError, LinkDown, NoReply, NotDone
from drivers.links.common import NotSent, trace
from drivers.links.framing import Framing, Request
from drivers.links.port import Port
from protocol.devices import Link

MAX_QUEUED = 64
MAX_DEBTS = 64
MAX_FRAMES = 256
MAX_UNFRAMED_BYTES = 16384
DEBT_LIFE_S = 60.0

Verb = Literal["identify", "read", "act", "halt"]


class Unanswered(NoReply):
    def __init__(self, message: str, heard: bytes, maybe_discarded: bool) -> None:
        super().__init__(message)
        self.heard = heard
        self.maybe_discarded = maybe_discarded
        """A frame was taken for a late reply meanwhile, and may have been this one's."""


@dataclass(eq=False)
class Exchange:
    device: str
    verb: Verb
    request: Request[Any]
    admit: Callable[[], None]
    """Called just before the write, which it prevents by raising."""
    result: asyncio.Future[Any] = field(default_factory=asyncio.Future)
    frames: deque[bytes] = field(default_factory=lambda: deque(maxlen=MAX_FRAMES))
    heard: bytes = b""
    discarded: bytes | None = None
    """A frame that paid a debt, and that may have been this one's answer."""
    crossed: bool = False
    """Its reply may have changed places with another device's: two need not answer in order."""
    timer: asyncio.TimerHandle | None = None
    sent_at: float = 0.0

    def offer(self, frame: bytes) -> bool:
        """Whether this frame completes the reply."""
        assert self.request.parse is not None
        if self.crossed and self.would_take(frame):
            self.give_up()
        self.frames.append(frame)
        try:
            answer = self.request.parse(tuple(self.frames))
        except Exception as error:
            self.fail(error)
            return True
        if answer is not None and not self.result.done():
            self.result.set_result(answer)
        return answer is not None

    def would_take(self, frame: bytes) -> bool:
        assert self.request.parse is not None
        try:
            return self.request.parse((*self.frames, frame)) is not None
        except DeviceError:
            return True

    def give_up(self) -> None:
        message = f"{self.device} did not answer"
        self.fail(Unanswered(message, self.heard, self.discarded is not None))

    def fail(self, error: Exception) -> None:
        if not self.result.done():
            self.result.set_exception(error)


class Line:
    """Internal to the links: drivers hold a `SerialLink`, which has no raw send."""

    def __init__(self, url: str, link: Link, framing: Framing) -> None:
        self.framing = framing
        self.identified: set[str] = set()
        """The devices that have passed their identity check since the port was opened."""
        self.listeners: dict[str, Callable[[bytes], None]] = {}
        self.addresses: dict[int | None, str] = {}
        self.openings = 0
        self._url = url
        self._link = link
        self._port: Port | None = None
        self._unframed = b""
        self._queued: list[Exchange] = []
        self._flying: list[Exchange] = []
        self._debts: deque[Exchange] = deque(maxlen=MAX_DEBTS)
        self._doubts: list[Exchange] = []
        self._quiet_at = 0.0
        self._gap: asyncio.TimerHandle | None = None

    async def open(self) -> None:
        if (old := self._port) and (old.finished or (not self.identified and old.has_moved)):
            await old.close()
        if self._port is None or (self._port is old and old.finished):
            self._port = Port(self._url, self._link, self._receive, self._lose)
            self.openings += 1
        await self._port.opened()

    async def close(self) -> None:
        if self._port:
            await self._port.close()

    async def run(self, exchange: Exchange) -> Any:
        if exchange.verb == "halt":
            self._queue_halt(exchange)
        elif len(self._queued) >= MAX_QUEUED:
            raise NotSent(f"{self._url} has {MAX_QUEUED} requests waiting")
        else:
            self._queued.append(exchange)
        self._advance()
        try:
            return await exchange.result
        finally:
            # A halt is sent even if whoever asked for it stops waiting.
            if exchange in self._queued and exchange.verb != "halt":
                self._queued.remove(exchange)
            elif exchange in self._flying and self.framing.full_duplex:
                self._abandon(exchange)

    def admit(self, device: str) -> None:
        """The device has given its identity. It answers in order, so it owes nothing older."""
        if self._port and not self._port.finished:
            self.identified.add(device)
        self.forgive(device)

    def forgive(self, device: str) -> None:
        """The device will send no reply to anything that it was asked before now."""
        for debt in [debt for debt in self._debts if debt.device == device]:
            if debt.verb != "identify":
                self._debts.remove(debt)

    def _queue_halt(self, halt: Exchange) -> None:
        for other in [other for other in self._queued if other.device == halt.device]:
            superseded = other.result.done() and other.request.data == halt.request.data
            if other.verb == "act" or superseded:
                self._queued.remove(other)
                other.fail(NotDone(f"{halt.device} was halted before the command was sent"))
        self._queued.insert(sum(other.verb == "halt" for other in self._queued), halt)

    def _advance(self) -> None:
        loop = asyncio.get_running_loop()
        while self._queued:
            if self._flying and not (self.framing.full_duplex and self._queued[0].verb == "halt"):
                return
            if self._queued[0].verb != "halt" and any(each in self._debts for each in self._doubts):
                return
            if self.framing.gap_s and loop.time() < self._quiet_at:
                if self._gap:
                    self._gap.cancel()
                self._gap = loop.call_at(self._quiet_at, self._advance)
                return
            exchange = self._queued.pop(0)
            if exchange.verb == "halt" or not exchange.result.done():
                self._send(exchange)

    def _send(self, exchange: Exchange) -> None:
        try:
            if self._port is None or self._port.finished:
                raise NotSent(f"{self._url} is not open")
            if exchange.verb != "identify" and exchange.device not in self.identified:
                raise NotSent(f"{exchange.device} has not passed its identity check")
            exchange.admit()
            self._port.write(exchange.request.data)
        except Exception as error:
            exchange.fail(error)
            return
        trace(self._url, "out", exchange.request.data)
        for doubt in self._doubts:  # Its answer could no longer be told from this one's.
            doubt.give_up()
        if exchange.request.parse is not None:
            self._flying.append(exchange)
            self._start_timer(exchange)
        elif not exchange.result.done():
            exchange.result.set_result(None)

    def _start_timer(self, exchange: Exchange) -> None:
        loop = asyncio.get_running_loop()
        if exchange.timer:
            exchange.timer.cancel()
        exchange.sent_at = loop.time()
        timeout_s = exchange.request.timeout_s or self._link.timeout_s
        exchange.timer = loop.call_later(timeout_s, self._abandon, exchange)

    def _land(self, exchange: Exchange) -> None:
        self._flying.remove(exchange)
        if exchange.timer:
            exchange.timer.cancel()

    def _abandon(self, exchange: Exchange) -> None:
        self._land(exchange)
        if exchange.verb == "identify":
            # An absent device is probed without end: one debt stands for them all.
            for debt in [debt for debt in self._debts if debt.device == exchange.device]:
                if debt.verb == "identify":
                    self._debts.remove(debt)
        loop, due_at = asyncio.get_running_loop(), exchange.sent_at + self._link.timeout_s
        if exchange.discarded is not None and loop.time() < due_at:
            self._debts.append(exchange)
            self._doubts.append(exchange)
            loop.call_at(due_at, self._write_off, exchange, exchange.discarded)
        else:
            exchange.give_up()
            if exchange.discarded is None:
                self._debts.append(exchange)
        self._advance()

    def _write_off(self, doubt: Exchange, discarded: bytes) -> None:
        """Replies were lost. If their debts stood, each would cost a later request its own."""
        self._doubts.remove(doubt)
        doubt.give_up()
        if doubt in self._debts:
            for debt in list(self._debts):
                if debt is doubt or (debt.sent_at < doubt.sent_at and debt.would_take(discarded)):
                    self._debts.remove(debt)
        self._advance()

    def _receive(self, data: bytes) -> None:
        trace(self._url, "in", data)
        now = asyncio.get_running_loop().time()
        self._quiet_at = now + self.framing.gap_s
        while self._debts and now - self._debts[0].sent_at > DEBT_LIFE_S:
            self._debts.popleft()
        for exchange in self._flying:
            exchange.heard = (exchange.heard + data)[:80]
        frames, rest = self.framing.split(self._unframed + data)
        self._unframed = rest[-MAX_UNFRAMED_BYTES:]
        for frame in frames:
            for listener in self.listeners.values():
                listener(frame)
            self._match(frame)
        self._advance()

    def _match(self, frame: bytes) -> None:
        probing = any(exchange.verb == "identify" for exchange in self._flying)
        for debt in self._debts:
            if not (probing and debt.verb == "identify") and debt.offer(frame):
                self._debts.remove(debt)
                for other in (*self._debts, *self._flying):
                    if other.would_take(frame):
                        other.crossed |= debt.crossed or debt.device != other.device
                        if other in self._flying:
                            other.discarded = frame
                            self._start_timer(other)
                return
        for exchange in self._flying:
            if exchange.offer(frame):
                self._land(exchange)
                return

    def _lose(self, problem: str) -> None:
        self.identified.clear()
        self._debts.clear()
        for doubt in self._doubts:
            doubt.fail(LinkDown(problem))
        self._unframed = b""
        for exchange in list(self._flying):
            self._land(exchange)
            exchange.fail(LinkDown(problem))
        while self._queued:
            self._queued.pop().fail(NotSent(problem))
