"""One serial port and the devices that share it. Gives `Turns` its bytes and its time."""

import asyncio
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

from drivers.links.common import NotSent, trace
from drivers.links.exchange import PROBES, Exchange
from drivers.links.framing import Framing
from drivers.links.lulls import Lulls
from drivers.links.serial_port import SerialPort
from drivers.links.turns import Turns
from drivers.links.wiretap import Port, Wiretap
from protocol.devices import Link


class _Caller(NamedTuple):
    result: asyncio.Future[Any]
    before_write: Callable[[], None]


class SerialBus:
    """Internal to the links: drivers hold a `SerialLink`, which has no raw send."""

    def __init__(self, url: str, link: Link, framing: Framing, tap: Wiretap, location: str) -> None:
        self.framing = framing
        self.identified: set[str] = set()
        """The devices that have passed their identity check since the port was opened."""
        self.recognised: set[str] = set()
        """Those that have shown their kind, which is enough for a halt."""
        self.listeners: dict[str, Callable[[bytes], None]] = {}
        self.addresses: dict[int | None, str] = {}
        self.openings = 0
        self.lulls = Lulls()
        self._url = url
        self._link = link
        self._tap, self._note = tap, partial(tap.note, location)
        self._port: Port | None = None
        self._turns = Turns(framing, link.timeout_s)
        self._callers: dict[Exchange, _Caller] = {}
        self._timer: asyncio.TimerHandle | None = None

    @property
    def echoes(self) -> bool:
        return self._turns.echo.echoes

    async def open(self) -> None:
        if (old := self._port) and (old.finished or (not self.identified and old.has_moved)):
            await old.close()
        if self._port is None or (self._port is old and old.finished):
            stand_in = self._tap.stand_in
            make = stand_in.port if stand_in else partial(SerialPort, self._url, self._link)
            self._port = make(self._receive, self._lose)
            self.openings += 1
        await self._port.opened()
        self._note("opened")

    async def close(self) -> None:
        if self._port:
            await self._port.close()

    async def run(self, exchange: Exchange, before_write: Callable[[], None]) -> Any:
        """`before_write` is called just before the write, which it prevents by raising."""
        self._withdraw_cancelled()
        result: asyncio.Future[Any] = asyncio.get_running_loop().create_future()
        self._callers[exchange] = _Caller(result, before_write)
        self._turns.submit(exchange)
        self._advance()
        try:
            return await result
        except asyncio.CancelledError:
            self._advance()
            raise

    def admit(self, device: str) -> None:
        """The device has given its identity. It answers in order, so it owes nothing older."""
        if self._port and not self._port.finished:
            self.identified.add(device)
        self.forget_replies(device)

    def recognise(self, device: str) -> None:
        if self._port and not self._port.finished:
            self.recognised.add(device)

    def forget_replies(self, device: str) -> None:
        self._turns.forget_replies(device)

    def _advance(self) -> None:
        self._withdraw_cancelled()
        while exchange := self._turns.next_to_send(_now()):
            self._send(exchange)
        self._answer_callers()
        self._set_timer()

    def _withdraw_cancelled(self) -> None:
        """A cancelled task runs only later, and its request must not be sent meanwhile."""
        for exchange in [each for each, caller in self._callers.items() if caller.result.done()]:
            del self._callers[exchange]
            self._turns.withdraw(exchange, _now())

    def _send(self, exchange: Exchange) -> None:
        try:
            if self._port is None or self._port.finished:
                raise NotSent(f"{self._url} is not open")
            if not self._may_be_sent(exchange):
                raise NotSent(f"{exchange.device} has not passed its identity check")
            if exchange.verb != "halt":
                self._callers[exchange].before_write()
            self._port.write(exchange.request.data)
        except Exception as error:
            exchange.fail(error)
            return
        trace(self._url, "out", exchange.request.data)
        self._note("out", data=exchange.request.data)
        self._turns.sent(exchange, _now())

    def _may_be_sent(self, exchange: Exchange) -> bool:
        if exchange.verb in PROBES or exchange.device in self.identified:
            return True
        return exchange.verb == "halt" and exchange.device in self.recognised

    def _answer_callers(self) -> None:
        for exchange in [each for each in self._callers if each.ended]:
            result = self._callers.pop(exchange).result
            if exchange.error is None:
                result.set_result(exchange.answer)
            else:
                result.set_exception(exchange.error)

    def _set_timer(self) -> None:
        wake_at = self._turns.wake_at()
        # A timer that is due is kept, or a stream of bytes could put it off without end.
        if self._timer and self._timer.when() != wake_at:
            self._timer.cancel()
            self._timer = None
        if self._timer is None and wake_at is not None:
            self._timer = asyncio.get_running_loop().call_at(wake_at, self._wake)

    def _wake(self) -> None:
        self._timer = None
        self._turns.expire(_now())
        self._advance()

    def _receive(self, data: bytes) -> None:
        trace(self._url, "in", data)
        self._note("in", data=data)
        for frame in self._turns.receive(data, _now()):
            for listener in self.listeners.values():
                listener(frame)
            self._turns.match(frame, _now())
        self._advance()

    def _lose(self, problem: str) -> None:
        self._note("lost", message=problem)
        self.identified.clear()
        self.recognised.clear()
        self._turns.lose(problem)
        self._advance()


def _now() -> float:
    return asyncio.get_running_loop().time()
