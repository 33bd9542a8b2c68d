"""Claims a ticket, runs it under its execution id, and completes it.

Each round starts from what the gateway and the station hold, so a lost reply and a restart need no
handling of their own. The one thing that lives only here is the gateway's leave to do the work.
"""

import asyncio
from contextlib import suppress
from uuid import uuid4

import structlog

from edge.upstream.aisle.gateway import Declined, Gateway, Ticket
from edge.upstream.aisle.tickets import asked_by, completion, failure
from edge.upstream.readiness import hindrance, is_bad_input, known_record
from protocol.model import InputError
from protocol.names import require
from protocol.steps import MEASURE_KINDS
from stationd_client import AsyncClient, Description, StationError

log = structlog.get_logger()

POLL_S = 1.0


class Worker:
    def __init__(self, gateway: Gateway, measure: str) -> None:
        require(measure, MEASURE_KINDS, "kind", "--measure")
        self._gateway, self._measure = gateway, measure
        self._granted: set[str] = set()
        """Those for which this process was told `execute`, and which it has not completed."""
        self._told: set[tuple[str, str]] = set()
        self._still_so: set[tuple[str, str]] = set()

    async def run(self, station: AsyncClient, description: Description) -> None:
        self._station, self._mark = station, f"stationd:{description.name}:"
        self._reagents = list(description.reagents)
        async with self._gateway:
            while True:
                try:
                    is_busy = await self._follow_up() or await self._take_one()
                except (OSError, StationError) as error:
                    self._warn("trying again", str(error))
                    is_busy = False
                self._told, self._still_so = self._still_so, set()
                if not is_busy:
                    await asyncio.sleep(POLL_S)

    async def _follow_up(self) -> bool:
        """Whether a ticket of ours is still at work."""
        running = {
            ticket.execution_id: ticket
            for ticket in await self._gateway.tickets("running")
            if (ticket.claim_id or "").startswith(self._mark)
        }
        for action_id in self._granted - running.keys():
            if await known_record(self._station, action_id):
                await self._station.cancel(action_id, "its ticket is no longer running")
            self._granted.discard(action_id)
        return any([await self._advance(ticket) for ticket in running.values()])

    async def _advance(self, ticket: Ticket) -> bool:
        station, action_id = self._station, ticket.execution_id
        if await known_record(station, action_id) is None:
            if action_id not in self._granted:
                self._warn("a person must settle a ticket", f"{action_id} was claimed, and not run")
                return False
            if problem := await self._submit(ticket):
                await self._complete(ticket, failure(f"refused: {problem}"))
                return False
        self._granted.add(action_id)  # after a restart too, sealing its run cancels it
        record = await station.wait(action_id, POLL_S)
        if record.status == "unknown":
            self._warn("a technician must reconcile an action", action_id)
        elif record.is_final:
            await self._complete(ticket, completion(record))
        return not record.is_final

    async def _submit(self, ticket: Ticket) -> str | None:
        """What is wrong with the ticket, if it cannot even be judged."""
        try:
            steps, reasoning = asked_by(ticket, self._measure, self._reagents)
            await self._station.submit(steps, id=ticket.execution_id, reasoning=reasoning)
        except InputError as error:
            return str(error)
        except StationError as error:
            if not is_bad_input(error):
                raise
            return str(error)
        return None

    async def _complete(self, ticket: Ticket, body: dict[str, object]) -> None:
        try:
            await self._gateway.complete(ticket, body)
            log.info("ticket completed", id=ticket.execution_id, failed="failed" in body)
        except Declined as error:
            self._warn("a result was not taken", f"{ticket.execution_id}: {error}")
        self._granted.discard(ticket.execution_id)

    async def _take_one(self) -> bool:
        held_back = set()  # a run's later tickets may rest on its earlier ones
        for ticket in await self._gateway.tickets("pending"):
            if ticket.run_id in held_back:
                continue
            if reason := await self._hindrance(ticket):
                self._warn("leaving tickets for later", reason)
                held_back.add(ticket.run_id)
                continue
            try:
                if await self._gateway.claim(ticket, self._mark + uuid4().hex):
                    self._granted.add(ticket.execution_id)
                    return True
            except Declined as error:
                self._warn("a claim was declined", f"{ticket.execution_id}: {error}")
        return False

    async def _hindrance(self, ticket: Ticket) -> str | None:
        with suppress(InputError):
            asked = asked_by(ticket, self._measure, self._reagents)
            return await hindrance(self._station, asked.steps)
        return None

    def _warn(self, event: str, reason: str) -> None:
        """Once for as long as it stays so."""
        if (event, reason) not in self._told | self._still_so:
            log.warning(event, reason=reason)
        self._still_so.add((event, reason))
