"""The daemon's process: its lock, its signals, and the order in which things start and end."""

import asyncio
import fcntl
import gc
import json
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager

import structlog
from aiohttp import web

from edge.api.registry import methods
from edge.api.server import application, serving
from edge.files.folder import Folder, write_atomically
from edge.files.toml_file import FileError
from edge.station.state import steps_schema
from edge.station.station import Station

log = structlog.get_logger()

# While a worker thread computes, the loop waits up to this long for each of its turns.
_THREAD_SWITCH_S = 0.0005


class CannotStart(Exception):
    pass


@contextmanager
def sole_use(folder: Folder) -> Iterator[None]:
    """The kernel drops the lock when the process ends, however it ends."""
    folder.make_state()
    with folder.lock.open("a") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise CannotStart(f"another stationd is already running in {folder.root}") from None
        yield


def run(folder: Folder) -> None:
    """Returns after SIGTERM or SIGINT. Raises CannotStart, FileError or JournalError."""
    _configure_logging()
    if not folder.station_file.exists():
        raise FileError(str(folder.station_file), "is missing; `stationd init` writes one")
    with sole_use(folder):
        folder.endpoint.unlink(missing_ok=True)
        station = Station.load(folder)
        app = application(station)
        _warm_up()
        try:
            asyncio.run(_serve(station, app))
        finally:
            folder.endpoint.unlink(missing_ok=True)


def _configure_logging() -> None:
    structlog.configure(
        processors=[
            structlog.processors.add_log_level,
            structlog.processors.TimeStamper(fmt="iso"),
            structlog.processors.format_exc_info,
            structlog.processors.LogfmtRenderer(key_order=["timestamp", "level", "event"]),
        ],
        logger_factory=structlog.PrintLoggerFactory(sys.stderr),
    )


def _warm_up() -> None:
    """Do before the loop starts whatever would otherwise hold it up at first use."""
    for definition in methods().values():
        definition.params.model_rebuild()
    steps_schema()
    gc.collect()
    gc.freeze()
    sys.setswitchinterval(_THREAD_SWITCH_S)


async def _serve(station: Station, app: web.Application) -> None:
    loop, signals = asyncio.get_running_loop(), asyncio.Queue[int]()
    for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
        loop.add_signal_handler(number, signals.put_nowait, number)
    failure = None
    async with station.running():
        try:
            async with serving(app) as url:
                endpoint = json.dumps({"url": url}).encode()
                await asyncio.to_thread(write_atomically, station.folder.endpoint, endpoint)
                log.info("serving", url=url, guarded=station.core.layout.guard is not None)
                while await signals.get() == signal.SIGHUP:
                    await _reload(station)
                await station.shut_down()
        except OSError as error:
            failure = error
    if failure:
        raise CannotStart(f"cannot serve: {failure}")


async def _reload(station: Station) -> None:
    try:
        log.info("rules reloaded", hash=(await station.rule_keeper.reload()).hash)
    except FileError as error:
        log.error("rules not reloaded; the old ones stay in force", reason=str(error))
