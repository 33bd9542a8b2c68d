"""What a caller sees of the journal: all of it, or only its own blind run."""

import asyncio
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import takewhile
from pathlib import Path

from edge.api.blind.rows import blind_observation, blind_rows, has_artifact, opening_of
from edge.api.blind.state import sensors_on_samples
from edge.api.registry import Call
from edge.errors import NotAllowed
from edge.journal.store import Row, Store
from edge.station.station import Station
from protocol.records import Record


@dataclass(frozen=True)
class View:
    station: Station
    run: str = ""
    """The blind run, if it is a view of one."""

    def has(self, record: Record) -> bool:
        return True

    def record(self, record: Record) -> Record:
        return record

    def require_run(self, run: str) -> None:
        """Raises NotAllowed if it may not see this one."""

    def newest(
        self, store: Store, topic: str, event: str | None, before: int | None
    ) -> Iterator[Row]:
        """Blocking."""
        return store.each_newest(topic, event, None, before)

    async def streamed(self, rows: list[Row]) -> list[Row]:
        return rows

    async def artifact(self, digest: str) -> Path | None:
        return await asyncio.to_thread(self.station.artifacts.find, digest)


class BlindView(View):
    def has(self, record: Record) -> bool:
        return record.run == self.run

    def record(self, record: Record) -> Record:
        return replace(record, observations=list(map(blind_observation, record.observations)))

    def require_run(self, run: str) -> None:
        if run != self.run:
            raise NotAllowed(f"run: you are in the blind run '{self.run}', and may see no other")

    def newest(
        self, store: Store, topic: str, event: str | None, before: int | None
    ) -> Iterator[Row]:
        opening = opening_of(self.run, store)
        rows = takewhile(
            lambda row: row.seq >= opening, super().newest(store, topic, event, before)
        )
        return blind_rows(rows, self.run, set(), store)

    async def streamed(self, rows: list[Row]) -> list[Row]:
        if not rows:
            return rows
        unread = sensors_on_samples(self.station)
        return await self.station.journal.browse(
            lambda store: list(blind_rows(rows, self.run, unread, store))
        )

    async def artifact(self, digest: str) -> Path | None:
        is_own = await self.station.journal.browse(partial(has_artifact, digest, self.run))
        return await super().artifact(digest) if is_own else None


def blind_run(station: Station, client: str, role: str) -> str | None:
    return station.ledger.governance.blind_run_of(client) if role == "coordinator" else None


def view_of(station: Station, client: str, role: str) -> View:
    run = blind_run(station, client, role)
    return BlindView(station, run) if run else View(station)


def view_for(call: Call) -> View:
    return view_of(call.station, call.client, call.role)
