"""One device's link to a SiLA 2 server. It is found by its address, and never by multicast."""

import asyncio
import re
from collections.abc import Awaitable, Callable
from itertools import count
from typing import TypeVar

from drivers.base import Setup
from drivers.errors import DeviceError
from drivers.links import sila_security
from drivers.links.common import NotSent, check_identity, check_permit, trace
from drivers.links.sila_channel import Answer, Channel, Request
from drivers.links.sila_security import ChannelOptions
from drivers.traces.entries import of_error
from protocol.model import InputError
from protocol.permit import Permit

T = TypeVar("T")

_ADDRESS = re.compile(r"sila://((?:[A-Za-z0-9._-]+|\[[0-9A-Fa-f:.]+\]):([0-9]{1,5}))/?")
_QUICK_BYTES = 1024

_requests = count(1)


class SilaLink:
    """Read, act and halt. Nothing is sent twice, and nothing waits behind another request."""

    def __init__(self, setup: Setup, options: ChannelOptions) -> None:
        self._device, self._identity, self._tap = setup.name, setup.device.identity, setup.links.tap
        self._address, self.timeout_s = setup.device.link.address, setup.device.link.timeout_s
        self._identified = False
        target, pin = "", None
        if not self._tap.stand_in:
            found = _ADDRESS.fullmatch(self._address)
            if not (found and 0 < int(found[2]) < 2**16):
                raise InputError("must be like sila://HOST:PORT", "link", "address")
            target, pin = found[1], sila_security.load(options, setup.folder)
        self._channel = Channel(setup.name, target, pin)

    async def identify(self, first: Request, discover: Callable[[Answer], Awaitable[str]]) -> str:
        """Connect afresh. `discover` takes the answer to `first`, and returns the identity."""
        await self.close()
        identity = await discover(await self._ask(first, lambda: self._channel.open(first)))
        check_identity(self._device, identity, self._identity)
        self._identified = True
        return identity

    async def read(self, request: Request) -> Answer:
        return await self._ask(request, lambda: self._channel.ask(request))

    async def act(self, permit: Permit, request: Request) -> Answer:
        """The permit is checked again once the call has a connection."""

        def check() -> None:
            check_permit(permit, self._device)

        check()
        self._require_identity()
        return await self._ask(request, lambda: self._channel.ask(request, check))

    async def halt(self, request: Request) -> Answer:
        self._require_identity()
        return await self._ask(request, lambda: self._channel.ask(request))

    async def decode(self, decoder: Callable[[bytes], T], message: bytes) -> T:
        """A long message would hold up the event loop. A replay's clock waits for no thread."""
        if len(message) <= _QUICK_BYTES or self._tap.stand_in:
            return decoder(message)
        return await asyncio.to_thread(decoder, message)

    async def close(self) -> None:
        self._identified = False
        await self._channel.close()

    def _require_identity(self) -> None:
        if not self._identified:
            raise NotSent(f"{self._device} has not passed its identity check")

    async def _ask(self, request: Request, send: Callable[[], Awaitable[Answer]]) -> Answer:
        if self._tap.stand_in:
            return Answer(*map(bytes.fromhex, await self._tap.stand_in.answer(str(request))))
        trace(self._address, "out", request)
        self._tap.note(
            self._address, "request", number=(number := next(_requests)), request=str(request)
        )
        try:
            answer = await send()
        except DeviceError as error:
            self._tap.note(self._address, "answer", number=number, **of_error(error))
            raise
        self._tap.note(self._address, "answer", number=number, values=[p.hex() for p in answer])
        trace(self._address, "in", answer.error or answer.message)
        return answer
