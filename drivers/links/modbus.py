"""One unit's link over Modbus RTU (any serial address) or Modbus TCP (`tcp://HOST:PORT`).

pymodbus's clients are not used: they take a late RTU reply as the next answer, open ports on the
event loop, and wait between a call and its write. Its codec runs over the serial link instead.
"""

import itertools
from collections.abc import Callable
from typing import Annotated
from urllib.parse import urlsplit

from pydantic import Field

from drivers.base import Setup
from drivers.errors import WrongDevice
from drivers.links import modbus_frames as frames
from drivers.links.framing import Framing, Request
from drivers.links.modbus_frames import ExceptionReply, Read, Write
from drivers.links.serial import SerialLink
from protocol.model import InputError
from protocol.permit import Permit

Unit = Annotated[int, Field(ge=1, le=247)]

TCP_PORT = 502
GAP_BITS = 3.5 * 11
LEAST_GAP_S = 0.002

_transactions = itertools.cycle(range(1, 0x10000))


class ModbusLink:
    def __init__(self, setup: Setup, unit: int) -> None:
        link = setup.device.link
        self._device = setup.name
        self._unit = unit
        self._tcp = link.address.startswith("tcp://")
        if self._tcp:
            framing, url = Framing(frames.split_tcp, full_duplex=True), _socket_url(link.address)
        else:
            gap_s = max(GAP_BITS / link.baud, LEAST_GAP_S)
            framing, url = Framing(frames.split_rtu, gap_s=gap_s), None
        self._serial = SerialLink(setup, framing, bus_address=unit, url=url)

    async def identify(self, query: Read, describe: Callable[[list[int]], str]) -> str:
        """`describe` turns the values into an identity, or raises WrongDevice."""
        try:
            return await self._serial.identify(self._request(query).map(describe))
        except ExceptionReply as error:
            self._serial.distrust()
            raise WrongDevice(f"{self._device}'s identity query met {error}") from error

    async def read(self, query: Read) -> list[int]:
        return await self._serial.read(self._request(query))

    async def act(self, device: str, permit: Permit, write: Write) -> None:
        await self._serial.act(device, permit, self._request(write))

    async def halt(self, write: Write) -> None:
        await self._serial.halt(self._request(write))

    def _request(self, message: Read | Write) -> Request[list[int]]:
        transaction = next(_transactions) if self._tcp else None
        return Request(
            frames.encode(message, self._unit, transaction),
            lambda received: frames.decode(received[-1], message, self._unit, transaction),
        )


def _socket_url(address: str) -> str:
    try:
        url = urlsplit(address)
        if url.hostname:
            return f"socket://{url.netloc}" + ("" if url.port else f":{TCP_PORT}")
    except ValueError:
        pass
    raise InputError("must be tcp://HOST or tcp://HOST:PORT", "link", "address")
