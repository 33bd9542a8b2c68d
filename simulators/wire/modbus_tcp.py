"""The base of every device on Modbus TCP."""

import asyncio
import struct

from pydantic import Field

from simulators.device import Context, Fault
from simulators.wire import modbus_path
from simulators.wire.pacer import Pacer
from simulators.wire.tcp import TcpDevice, TcpOptions

_HEADER = struct.Struct(">HHHB")


class ModbusTcpOptions(TcpOptions):
    unit: int = Field(default=1, ge=0, le=255)


class ModbusTcpDevice(TcpDevice):
    FAULTS = TcpDevice.FAULTS | modbus_path.FAULTS

    def __init__(self, name: str, options: ModbusTcpOptions, context: Context) -> None:
        super().__init__(name, options, context)
        self.unit = options.unit

    def handle(self, function: int, address: int, count: int, data: bytes) -> bytes:
        """Answer one request, or raise `ModbusError`. See `modbus.respond`."""
        raise NotImplementedError

    async def inject(self, fault: Fault) -> None:
        modbus_path.check(fault)
        await super().inject(fault)

    async def converse(self, reader: asyncio.StreamReader, outbox: Pacer) -> None:
        while True:
            tag, protocol, length, unit = _HEADER.unpack(await reader.readexactly(_HEADER.size))
            if protocol != 0 or not 2 <= length <= 254:
                return
            request = await reader.readexactly(length - 1)
            if unit == self.unit and self.hears:
                self.commands += 1
                answer = modbus_path.answer(self, request, self.handle)
                if not self.reply_is_dropped():
                    self.transmit(_HEADER.pack(tag, 0, len(answer) + 1, unit) + answer, outbox)
