"""The lab's side of the gateway's HTTP API. Nothing here retries."""

import json
from typing import Any, Self

import aiohttp
from pydantic import BaseModel, ValidationError

from protocol.model import InputError
from protocol.service import require_private
from stationd_client import AccessError

MAX_BODY_BYTES = 65_536
_TIMEOUT_S = 30


class Ticket(BaseModel):
    seq: int
    run_id: str
    payload: Any = None
    reasoning: str | None = None
    claim_id: str | None = None

    @property
    def execution_id(self) -> str:
        return f"wetlab:{self.run_id}:{self.seq}"


class Declined(Exception):
    """The ticket is gone, its run is sealed, or it already has another result."""


def encoded(body: dict[str, Any]) -> bytes:
    return json.dumps(body, separators=(",", ":")).encode()


class Gateway:
    """Raises AccessError, Declined, or ConnectionError when the outcome is not known."""

    def __init__(self, url: str, token: str) -> None:
        require_private(url, "http", "GATEWAY")
        token = token.strip()
        if not (token and token.isascii() and token.isprintable()):
            raise InputError("must hold the gateway's admin token", "AISLE_TOKEN")
        self._url, self._token = url.rstrip("/"), token

    async def __aenter__(self) -> Self:
        self._http = aiohttp.ClientSession(
            headers={"Authorization": f"Bearer {self._token}", "Content-Type": "application/json"},
            timeout=aiohttp.ClientTimeout(total=_TIMEOUT_S),
            # A kept connection that has gone stale would cost a claim its one answer.
            connector=aiohttp.TCPConnector(force_close=True),
        )
        return self

    async def __aexit__(self, *exception: object) -> None:
        await self._http.close()

    async def tickets(self, status: str) -> list[Ticket]:
        try:
            answer = await self._ask("GET", f"/admin/{status}")
            return [Ticket.model_validate(each) for each in answer["tickets"]]
        except (Declined, KeyError, TypeError, ValidationError) as error:
            raise ConnectionError(f"the gateway gives no list of tickets: {error}") from None

    async def claim(self, ticket: Ticket, claim_id: str) -> bool:
        """Whether to do the work. It is true once at most."""
        path = f"/admin/tickets/{ticket.seq}/claim"
        answer = await self._ask("POST", path, {"claim_id": claim_id})
        if answer.get("execution_id") != ticket.execution_id:
            raise Declined(f"its execution_id is not {ticket.execution_id}")
        return answer.get("execute") is True

    async def complete(self, ticket: Ticket, body: dict[str, Any]) -> None:
        await self._ask("POST", f"/admin/tickets/{ticket.seq}/complete", body)

    async def _ask(
        self, verb: str, path: str, body: dict[str, Any] | None = None
    ) -> dict[str, Any]:
        data = None if body is None else encoded(body)
        try:
            async with self._http.request(
                verb, self._url + path, data=data, allow_redirects=False
            ) as response:
                status, text = response.status, await response.read()
            if status == 401:
                raise AccessError("The gateway does not know the token in AISLE_TOKEN.")
            problem = f"HTTP {status}: {text[:200].decode(errors='replace')}"
            if status in (400, 404, 409):
                raise Declined(problem)
            if status != 200:
                raise ValueError(problem)
            return dict(json.loads(text))
        except (aiohttp.ClientError, OSError, ValueError, TypeError) as error:
            why = str(error) or type(error).__name__
            raise ConnectionError(f"no answer from the gateway: {why}") from None
