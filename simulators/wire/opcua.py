"""The base of every device on OPC UA.

The server sits behind a relay of bytes, which is where link faults are made.
"""

import asyncio
from contextlib import suppress

from asyncua import Server, ua

from simulators.device import Context
from simulators.wire.pacer import Pacer
from simulators.wire.tcp import LOOPBACK, TcpDevice, TcpOptions


class OpcUaDevice(TcpDevice):
    def __init__(self, name: str, options: TcpOptions, context: Context) -> None:
        super().__init__(name, options, context)
        self.opcua = Server()

    async def build(self) -> None:
        """Add the device's nodes."""
        raise NotImplementedError

    async def start(self) -> None:
        server = self.opcua
        await server.init()
        server.set_security_policy([ua.SecurityPolicyType.NoSecurity])
        await self.build()
        await super().start()
        server.set_endpoint(f"opc.tcp://{LOOPBACK}:{self.port}")
        server.socket_address = LOOPBACK, 0
        await server.start()

    async def stop(self) -> None:
        await super().stop()
        if self.opcua.bserver:
            await self.opcua.stop()

    async def clear(self) -> None:
        if "silent" in self.faults:
            self.hang_up()  # their streams have holes in them
        await super().clear()

    async def converse(self, reader: asyncio.StreamReader, outbox: Pacer) -> None:
        answers, requests = await asyncio.open_connection(LOOPBACK, self.opcua.bserver.port)

        async def relay_answers() -> None:
            with suppress(ConnectionError):
                while data := await answers.read(1 << 16):
                    self.transmit(data, outbox)
            reader.set_exception(ConnectionResetError())

        relay = asyncio.create_task(relay_answers())
        try:
            while data := await reader.read(1 << 16):
                if self.hears:
                    self.commands += 1
                    requests.write(data)
                    await requests.drain()
        finally:
            relay.cancel()
            requests.close()
