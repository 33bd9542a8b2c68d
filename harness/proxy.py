"""A TCP proxy on loopback that breaks connections: on demand, or at random in mid-message."""

import asyncio
import random
from contextlib import suppress


class CuttingProxy:
    def __init__(self, target_port, mean_bytes=None, seed=0):
        """With `mean_bytes`, each direction of a connection is cut after about that many."""
        self.target_port, self.mean_bytes = target_port, mean_bytes
        self._random, self._transports = random.Random(seed), set()
        self.cuts = self.connections = 0
        self.swallow_reply = False
        """Cut in place of the next thing that the target sends."""

    async def __aenter__(self):
        self._server = await asyncio.start_server(self._serve, "127.0.0.1", 0)
        self.port = self._server.sockets[0].getsockname()[1]
        return self

    async def __aexit__(self, *exception):
        self._server.close()
        self.cut()
        await self._server.wait_closed()

    def cut(self):
        for transport in self._transports:
            transport.abort()

    async def _serve(self, reader, writer):
        self.connections += 1
        ends = {writer.transport}
        self._transports |= ends
        with suppress(OSError):
            far_reader, far_writer = await asyncio.open_connection("127.0.0.1", self.target_port)
            ends.add(far_writer.transport)
            self._transports |= ends
            pipes = [
                asyncio.create_task(self._pipe(reader, far_writer, from_target=False)),
                asyncio.create_task(self._pipe(far_reader, writer, from_target=True)),
            ]
            await asyncio.wait(pipes, return_when=asyncio.FIRST_COMPLETED)
            for pipe in pipes:
                pipe.cancel()
        self._transports -= ends
        for transport in ends:
            transport.abort()

    async def _pipe(self, reader, writer, from_target):
        left = round(self._random.expovariate(1 / self.mean_bytes)) if self.mean_bytes else 2**62
        with suppress(OSError):
            while data := await reader.read(65536):
                if from_target and self.swallow_reply:
                    self.swallow_reply, left = False, 0
                writer.write(data[:left])
                await writer.drain()
                if (left := left - len(data)) < 0:
                    self.cuts += 1
                    return


class SlowProxy(CuttingProxy):
    """A distant link. While it `is_down`, it carries nothing."""

    def __init__(self, target_port, round_trip_s):
        super().__init__(target_port)
        self._delay_s, self.is_down = round_trip_s / 2, False

    async def _serve(self, reader, writer):
        if self.is_down:
            writer.transport.abort()
        else:
            await super()._serve(reader, writer)

    async def _pipe(self, reader, writer, from_target):
        loop = asyncio.get_running_loop()
        with suppress(OSError):
            while data := await reader.read(65536):
                loop.call_later(self._delay_s, _write_if_open, writer, data)
        await asyncio.sleep(self._delay_s)


def _write_if_open(writer, data):
    if not writer.is_closing():
        writer.write(data)
