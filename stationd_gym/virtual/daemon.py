"""One life of the real station, with other drivers and another clock."""

import asyncio
from collections.abc import Callable
from contextvars import Context, copy_context
from dataclasses import replace
from pathlib import Path
from typing import Any

from drivers.base import Driver
from edge import clock
from edge.api.registry import Peer
from edge.api.session import Session
from edge.files.folder import Folder
from edge.files.station_file import load_station
from edge.station.station import Station
from protocol.service import Role

Equip = Callable[[Driver, Any], Driver]
"""Given each real driver and its table in `station.toml`, it returns the one to use."""


def with_clock(own_clock: clock.Clock | None) -> Context:
    context = copy_context()
    if own_clock:
        context.run(clock.source.set, own_clock)
    return context


class Daemon:
    def __init__(self, directory: Path, equip: Equip, own_clock: clock.Clock | None = None) -> None:
        folder, self.context = Folder(directory), with_clock(own_clock)
        folder.make_state()
        equipment = load_station(folder)
        self._equip, self._specs, self._links = equip, equipment.layout.devices, equipment.links
        equipment = replace(equipment, drivers=self._equipped(equipment.drivers))
        self.station = self.context.run(Station.load, folder, equipment)

    async def serve(self, serving: asyncio.Future[None], ending: asyncio.Future[None]) -> None:
        """Sets the first future once it serves, and shuts down when the second is set."""
        async with self.station.running():
            serving.set_result(None)
            await asyncio.shield(ending)

    def session(self, client: str, role: Role, peer: Peer) -> Session:
        return Session(self.station, client, role, peer)

    def drop_files(self) -> None:
        """As the kernel does when a process is killed."""
        journal = self.station.journal
        journal._reader.close()
        journal._writer.close()

    def keep_no_mark(self) -> None:
        """For a station that will never start again, and so cannot miss its journal."""
        self.station.journal._mark = None

    def by_hand(self) -> bool:
        """Whether the state would show work that waits for a technician."""
        started = self.station.book.started
        return any(each.hand_work and not each.hand_work.answer.done() for each in started)

    def _equipped(self, drivers: dict[str, Driver]) -> dict[str, Driver]:
        return {name: self._equip(real, self._specs[name]) for name, real in drivers.items()}
