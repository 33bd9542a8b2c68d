"""Keeps one station in the fleet. After any failure it starts afresh from what the broker and the
journal hold, so a lost connection and a killed bridge are the same case."""

import asyncio
import ssl
from collections.abc import Awaitable
from contextlib import closing, suppress
from pathlib import Path
from urllib.parse import urlsplit

import nats.errors
import structlog
from nats.aio.client import Client

from edge.upstream.fleet import events
from edge.upstream.fleet.broker import WORD, Broker, is_first_with
from edge.upstream.fleet.queue import Taker
from protocol.model import InputError
from protocol.service import is_loopback
from stationd_client import AsyncClient, Description, StationError
from stationd_client.link import pauses

log = structlog.get_logger()

_PAUSES_S = (0.2, 10)
_PING_S = 10


class Bridge:
    def __init__(self, url: str, kinds: list[str], ca_file: Path | None) -> None:
        """Raises InputError."""
        try:
            parts = urlsplit(url)
            host, _ = parts.hostname, parts.port
        except ValueError:
            host = None
        if not host or parts.scheme not in ("nats", "tls"):
            raise InputError("must be an address such as tls://host:4222", "BROKER")
        if parts.scheme == "nats" and not is_loopback(host):
            raise InputError("must start with tls://; nats:// is only for loopback", "BROKER")
        if not all(map(WORD.fullmatch, kinds)):
            raise InputError("takes letters, digits, - and _", "--kind")
        try:
            self._tls = ssl.create_default_context(cafile=ca_file) if ca_file else None
        except OSError as error:
            raise InputError(f"is not a certificate: {error}", "--broker-ca-file") from None
        self._url, self._kinds = url, list(dict.fromkeys(kinds))
        self._problem: str | None = None

    async def run(self, station: AsyncClient, description: Description) -> None:
        """For ever. Raises InputError if the fleet knows another journal by this name."""
        with closing(await station.events("station", after=0)) as past:
            born = (await anext(past)).time
        pause = pauses(*_PAUSES_S)
        while True:
            try:
                await self._session(station, description.name, born)
            except (nats.errors.Error, OSError, StationError) as error:
                if self._problem is None:
                    pause = pauses(*_PAUSES_S)
                if self._problem != (problem := str(error) or type(error).__name__):
                    log.warning("out of the fleet, and trying again", reason=problem)
                self._problem = problem
            await asyncio.sleep(next(pause))

    async def _session(self, station: AsyncClient, name: str, born: str) -> None:
        connection, closed = Client(), asyncio.Event()

        async def on_close() -> None:
            closed.set()

        async def on_error(error: Exception) -> None:
            log.debug("broker error", error=str(error))

        async def until_closed() -> None:
            await closed.wait()
            raise nats.errors.ConnectionClosedError

        try:
            await connection.connect(
                self._url,
                name=f"stationd {name}",
                tls=self._tls,
                allow_reconnect=False,
                ping_interval=_PING_S,
                closed_cb=on_close,
                error_cb=on_error,
            )
            broker = await Broker.over(connection)
            # Two benches of one name would each take the other's claims for its own.
            if not await is_first_with(broker.stations, f"{name}.journal", born.encode()):
                raise InputError(
                    f"the fleet knows another journal as '{name}': give this station a name of "
                    "its own in station.toml"
                )
            with closing(await events.unpublished(station, name, broker)) as stream:
                log.info("in the fleet", station=name, kinds=" ".join(self._kinds))
                self._problem = None
                work = [until_closed(), events.publish(stream, name, broker)]
                if self._kinds:
                    work.append(Taker(station, name, broker).run(self._kinds))
                await _until_one_fails(*work)
        finally:
            with suppress(nats.errors.Error, OSError):
                await connection.close()


async def _until_one_fails(*work: Awaitable[None]) -> None:
    tasks = [asyncio.ensure_future(each) for each in work]
    try:
        await asyncio.gather(*tasks)
    finally:
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
