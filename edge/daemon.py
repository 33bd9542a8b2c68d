"""The daemon's process: its lock, its signals, and the order in which things start and end."""

import asyncio
import gc
import signal
import sys
from collections.abc import AsyncIterator
from contextlib import AbstractAsyncContextManager, asynccontextmanager, nullcontext, suppress
from functools import partial

import structlog
from aiohttp import web
from pydantic_core import to_json

from edge.api.registry import methods
from edge.api.server import application, serving
from edge.api.tls import Identity, load_identity
from edge.files import endpoint
from edge.files.folder import Folder, sole_use
from edge.files.toml_file import FileError
from edge.service.logs import logging_to_stderr
from edge.service.notify import Notifier
from edge.sharing.allocator import keep_no_spare_memory
from edge.sharing.right_of_way import new_event_loop
from edge.station.state import describe
from edge.station.station import Station
from edge.version import VERSION

log = structlog.get_logger()

# While a worker thread computes, the loop waits up to this long for each of its turns.
_THREAD_SWITCH_S = 0.0001
# A rehearsal makes thousands of small objects and no cycles.
_OBJECTS_BETWEEN_COLLECTIONS = 10_000


def run(folder: Folder) -> None:
    """Returns after SIGTERM or SIGINT. Raises FileError, JournalError or OSError."""
    if not folder.station_file.exists():
        raise FileError(str(folder.station_file), "is missing; `stationd init` writes one")
    keep_no_spare_memory()
    with logging_to_stderr(), sole_use(folder):
        folder.endpoint.unlink(missing_ok=True)
        station = Station.load(folder)
        app = application(station)
        identity = load_identity(folder, station.layout.station.server)
        dialling = _dialling(station)
        warm_up(station)
        try:
            with asyncio.Runner(loop_factory=new_event_loop) as runner:
                runner.run(_serve(station, app, identity, dialling))
        finally:
            folder.endpoint.unlink(missing_ok=True)


def warm_up(station: Station) -> None:
    """Do before the loop starts whatever would otherwise hold it up at first use."""
    for definition in methods().values():
        definition.params.model_rebuild()
    to_json(describe(station.layout, station.rules.rules))
    gc.collect()
    gc.freeze()
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    sys.setswitchinterval(_THREAD_SWITCH_S)


def _dialling(station: Station) -> AbstractAsyncContextManager[None]:
    """Blocking. Raises FileError."""
    if not (upstream := station.layout.station.upstream):
        return nullcontext()
    from edge.upstream.dial_out import DialOut, dialling  # it brings OpenSSL and the client

    return dialling(station, DialOut(station.folder, upstream))


async def _serve(
    station: Station,
    app: web.Application,
    identity: Identity | None,
    dialling: AbstractAsyncContextManager[None],
) -> None:
    loop, signals = asyncio.get_running_loop(), asyncio.Queue[int]()
    for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
        loop.add_signal_handler(number, signals.put_nowait, number)
    systemd, failure = Notifier(), None
    async with station.running(lambda: systemd.feed_watchdog(_status(station))):
        try:
            async with (
                serving(app, identity.context if identity else None) as url,
                dialling,
                _announced(station, url, identity),
                _checking_edits(station),
            ):
                gc.freeze()  # again, now that the devices' libraries have built their tables
                while not systemd.send("READY=1"):  # noqa: ASYNC110
                    await asyncio.sleep(0.1)
                while await signals.get() == signal.SIGHUP:
                    await _reload(station)
                systemd.send("STOPPING=1")
                await station.shut_down()
        except OSError as error:
            failure = error
    if failure:
        raise OSError(f"cannot serve: {failure}")


@asynccontextmanager
async def _announced(station: Station, url: str, identity: Identity | None) -> AsyncIterator[None]:
    """`stationd stop` finds the daemon by this file, so it is mended if anything harms it."""
    certificate = identity.certificate if identity else None
    announce = partial(endpoint.announce, station.folder, url, certificate)

    async def keep_announcing() -> None:
        while True:
            await asyncio.sleep(endpoint.CHECK_EVERY_S)
            with suppress(OSError):
                await asyncio.to_thread(announce)

    await asyncio.to_thread(announce)
    _log_start(station, url, identity)
    keeping = asyncio.create_task(keep_announcing())
    try:
        yield
    finally:
        keeping.cancel()


@asynccontextmanager
async def _checking_edits(station: Station) -> AsyncIterator[None]:
    checking = asyncio.create_task(station.edits.keep_checking())
    try:
        yield
    finally:
        checking.cancel()


def _log_start(station: Station, url: str, identity: Identity | None) -> None:
    layout = station.layout
    log.info("serving", station=layout.station.name, url=url, version=VERSION)
    if layout.guard is None:
        log.warning("this station has no guard: nothing cuts actuator power if the daemon dies")
    if (server := layout.station.server).no_tls_because and not identity:
        log.warning("serving without TLS", host=server.host, because=server.no_tls_because)


def _status(station: Station) -> str:
    mode = "busy" if station.book.running or station.book.queue else "ready"
    mode = f"stopped: {station.ledger.stop.cause}" if station.ledger.stop else mode
    return mode if station.layout.guard else f"NO GUARD; {mode}"


async def _reload(station: Station) -> None:
    try:
        log.info("rules reloaded", hash=(await station.rule_updates.reload()).hash)
    except FileError as error:
        log.error("rules not reloaded; the old ones stay in force", reason=str(error))
