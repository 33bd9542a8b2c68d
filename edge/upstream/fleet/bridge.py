"""Keeps one station in the fleet. After any failure it starts afresh from what the broker and the
journal hold, so a lost connection and a killed bridge are the same case."""

import asyncio
import random
import re
import ssl
from collections.abc import Awaitable
from contextlib import closing, suppress
from itertools import cycle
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
_CANCEL_AGAIN_S = 0.1
_USUAL_REPLICAS = 3
# A password may hold a comma.
_BETWEEN_URLS = re.compile(r",\s*(?=\w+://)")


class Bridge:
    def __init__(
        self, urls: str, kinds: list[str], ca_file: Path | None, replicas: int | None = None
    ) -> None:
        """`urls` are the servers of one cluster, with commas between. Raises InputError."""
        self._urls = list(dict.fromkeys(url.strip() for url in _BETWEEN_URLS.split(urls)))
        for url in self._urls:
            _require_safe(url)
        self._replicas = replicas or (_USUAL_REPLICAS if len(self._urls) >= _USUAL_REPLICAS else 1)
        if not all(map(WORD.fullmatch, kinds)):
            raise InputError("takes letters, digits, - and _", "--kind")
        try:
            self._tls = ssl.create_default_context(cafile=ca_file) if ca_file else None
        except OSError as error:
            raise InputError(f"is not a certificate: {error}", "--broker-ca-file") from None
        self._kinds = list(dict.fromkeys(kinds))
        self._problem: str | None = None

    async def run(self, station: AsyncClient, description: Description) -> None:
        """For ever. Raises InputError if the fleet knows another journal by this name."""
        with closing(await station.events("station", after=0)) as past:
            born = (await anext(past)).time
        pause = pauses(*_PAUSES_S)
        # Move on after any failure: a server that is cut off from its cluster still connects.
        for url in cycle(random.sample(self._urls, len(self._urls))):
            try:
                await self._session(url, station, description.name, born)
            except (nats.errors.Error, OSError, StationError) as error:
                if self._problem is None:
                    pause = pauses(*_PAUSES_S)
                if self._problem != (problem := str(error) or type(error).__name__):
                    log.warning("out of the fleet, and trying again", reason=problem)
                self._problem = problem
            await asyncio.sleep(next(pause))

    async def _session(self, url: str, station: AsyncClient, name: str, born: str) -> None:
        connection, closed, last_error = Client(), asyncio.Event(), ""

        async def on_close() -> None:
            closed.set()

        async def on_error(error: Exception) -> None:
            nonlocal last_error
            last_error = str(error) or type(error).__name__
            log.debug("broker error", error=last_error)

        async def until_closed() -> None:
            await closed.wait()
            raise nats.errors.ConnectionClosedError

        try:
            await connection.connect(
                url,
                name=f"stationd {name}",
                tls=self._tls,
                allow_reconnect=False,
                # Or it would wait two minutes for a dead server.
                max_reconnect_attempts=1,
                reconnect_time_wait=0,
                ping_interval=_PING_S,
                closed_cb=on_close,
                error_cb=on_error,
            )
            broker = await Broker.over(connection, self._replicas)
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
        except nats.errors.NoServersError:
            raise OSError(f"cannot connect: {last_error}") from None
        finally:
            with suppress(nats.errors.Error, OSError):
                await connection.close()


def _require_safe(url: str) -> None:
    try:
        parts = urlsplit(url)
        host, _ = parts.hostname, parts.port
    except ValueError:
        host = None
    if not host or "," in host or parts.scheme not in ("nats", "tls"):
        raise InputError(
            "must be an address such as tls://host:4222, or a list with commas", "BROKER"
        )
    if parts.scheme == "nats" and not is_loopback(host):
        raise InputError("must start with tls://; nats:// is only for loopback", "BROKER")


async def _until_one_fails(*work: Awaitable[None]) -> None:
    tasks = [asyncio.ensure_future(each) for each in work]
    try:
        ended, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
        await asyncio.gather(*ended)
    finally:
        # Again and again: the NATS client swallows a cancellation that comes with an answer.
        while [task for task in tasks if task.cancel()]:
            await asyncio.wait(tasks, timeout=_CANCEL_AGAIN_S)
        await asyncio.gather(*tasks, return_exceptions=True)
