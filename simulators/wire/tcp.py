"""The base of every device that listens on a loopback socket."""

import asyncio
from contextlib import suppress
from typing import ClassVar

from simulators.config import Table, TcpPort
from simulators.device import Context, Fault
from simulators.wire.pacer import Pacer
from simulators.wire.talker import Talker

LOOPBACK = "127.0.0.1"
_MOST_UNREAD_BYTES = 1 << 22


class TcpOptions(Table):
    port: TcpPort


class TcpDevice(Talker):
    """A kind implements `converse`, and answers with `transmit`."""

    Options: ClassVar[type[Table]] = TcpOptions

    def __init__(self, name: str, options: TcpOptions, context: Context) -> None:
        super().__init__(name, options, context)
        self.port = options.port
        self._server: asyncio.Server | None = None
        self._clients: set[asyncio.StreamWriter] = set()

    @property
    def hears(self) -> bool:
        return "silent" not in self.faults

    async def converse(self, reader: asyncio.StreamReader, outbox: Pacer) -> None:
        """Serve one connection. The end of its stream may simply raise."""
        raise NotImplementedError

    async def start(self) -> None:
        await self._listen()

    async def stop(self) -> None:
        self._unplug()

    async def inject(self, fault: Fault) -> None:
        await super().inject(fault)
        if fault.kind == "unplug":
            self._unplug()
        elif fault.kind == "power_cycle":
            self.hang_up()

    async def clear(self) -> None:
        await super().clear()
        await self._listen()

    def truth(self) -> dict[str, object]:
        return {**super().truth(), "port": self.port}

    def hang_up(self) -> None:
        for writer in self._clients:
            writer.transport.abort()

    async def _listen(self) -> None:
        if self._server is None:
            self._server = await asyncio.start_server(self._serve, LOOPBACK, self.port)
            self.port = self._server.sockets[0].getsockname()[1]

    def _unplug(self) -> None:
        if self._server:
            self._server.close()
            self._server = None
        self.hang_up()

    async def _serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        def write(data: bytes) -> None:
            if writer.transport.get_write_buffer_size() > _MOST_UNREAD_BYTES:
                writer.transport.abort()
            if not writer.is_closing():
                writer.write(data)

        self._clients.add(writer)
        try:
            with suppress(ConnectionError, asyncio.IncompleteReadError, asyncio.CancelledError):
                await self.converse(reader, Pacer(write))
        finally:
            self._clients.discard(writer)
            writer.close()
