"""One device's link over a serial port, `socket://` or `rfc2217://`. Devices may share the port."""

import time
from collections.abc import Callable
from typing import TypeVar, cast

from drivers.base import Setup
from drivers.errors import WrongDevice
from drivers.links.common import check_identity, check_permit
from drivers.links.exchange import Exchange, Verb
from drivers.links.framing import Framing, Request
from drivers.links.serial_bus import SerialBus
from drivers.links.unanswered import Unanswered
from protocol.model import InputError
from protocol.permit import Permit

T = TypeVar("T")

SCHEMES = ("socket", "rfc2217")
MOST_DOUBTS = 8


class SerialLink:
    """Read, act and halt. Until `identify` passes, each raises NotSent and writes nothing.

    `on_frame` is given every frame that arrives, asked for or not, and must not raise. No two
    devices on a port may have the same `bus_address`. `url` replaces the address in the file.
    """

    def __init__(
        self,
        setup: Setup,
        framing: Framing,
        on_frame: Callable[[bytes], None] | None = None,
        *,
        bus_address: int | None = None,
        url: str | None = None,
    ) -> None:
        link = setup.device.link
        scheme, is_url, _ = (url or link.address).partition("://")
        if is_url and scheme not in SCHEMES:
            raise InputError("must be a serial port, socket:// or rfc2217://", "link", "address")
        self._device = setup.name
        self._identity = setup.device.identity
        self._bus = setup.links.get(
            link, SerialBus, lambda at: SerialBus(url or at, link, framing, setup.links.tap, at)
        )
        if self._bus.framing != framing:
            raise InputError("is shared with a device of another protocol", "link")
        holder = self._bus.addresses.setdefault(bus_address, setup.name)
        if holder != setup.name:
            raise InputError(f"is shared with {holder}, which has the same address", "link")
        self.lulls = self._bus.lulls
        if on_frame:
            self._bus.listeners[setup.name] = on_frame

    @property
    def identified(self) -> bool:
        return self._device in self._bus.identified

    @property
    def openings(self) -> int:
        """Changes whenever the port is opened anew, which restarts many boards."""
        return self._bus.openings

    async def recognise(self, query: Request[T], retry_for_s: float = 0.0) -> T:
        """Open the port if need be, and ask what only this kind of device answers.

        For one that cannot give its identity while it is busy. After this, it may be halted.
        """
        await self._bus.open()
        answer = await self._ask("recognise", query, retry_for_s)
        self._bus.recognise(self._device)
        return answer

    @property
    def echoes(self) -> bool:
        """The adapter has been seen to hand back what is sent. See `Framing.may_echo`."""
        return self._bus.echoes

    async def identify(self, query: Request[str], *, retry_for_s: float = 0.0) -> str:
        """Open the port if need be, and read the identity, which `query` must parse.

        The parser raises WrongDevice for another model; `station.toml`'s identity is checked here.
        """
        await self._bus.open()
        try:
            identity = await self._ask("identify", query, retry_for_s)
            check_identity(self._device, identity, self._identity)
        except WrongDevice:
            self.distrust()
            raise
        except Unanswered as error:
            if error.heard and not error.maybe_discarded and not self.identified:
                raise WrongDevice(str(error)) from error
            raise
        self._bus.admit(self._device)
        return identity

    async def read(self, request: Request[T], *, retry_for_s: float = 0.0) -> T:
        """Ask something that changes nothing. Between tries, the bus serves other devices."""
        return await self._ask("read", request, retry_for_s)

    async def act(self, device: str, permit: Permit, request: Request[T]) -> T:
        """Send once, if the permit is live at the moment of writing."""

        def check() -> None:
            check_permit(permit, device)
            check_permit(permit, self._device)

        return await self._run("act", request, check)

    async def halt(self, request: Request[T]) -> T:
        """Send a safe state ahead of everything queued, and drop this device's queued acts."""
        return await self._run("halt", request)

    def distrust(self) -> None:
        """Send nothing more to this device until it passes `identify`."""
        self._bus.identified.discard(self._device)
        self._bus.recognised.discard(self._device)

    def forget_replies(self) -> None:
        """The device has restarted, so the replies that it still owed will never come."""
        self._bus.forget_replies(self._device)

    async def _ask(self, verb: Verb, request: Request[T], retry_for_s: float) -> T:
        give_up, doubts = time.monotonic() + retry_for_s, 0
        misheard: Unanswered | None = None
        while True:
            try:
                return await self._run(verb, request)
            except Unanswered as error:
                if error.heard and not error.maybe_discarded:
                    misheard = error
                if error.maybe_discarded and doubts < MOST_DOUBTS:
                    # Time spent waiting for the bus does not count against the device.
                    give_up, doubts = time.monotonic() + retry_for_s, doubts + 1
                elif time.monotonic() >= give_up:
                    # A last try that met silence must not hide what an earlier one heard.
                    raise misheard or error from None

    async def _run(
        self, verb: Verb, request: Request[T], before_write: Callable[[], None] = lambda: None
    ) -> T:
        return cast(T, await self._bus.run(Exchange(self._device, verb, request), before_write))
