"""Where a station's links can be listened to, and where a replay stands in for the wire."""

from collections.abc import Callable
from random import Random
from typing import Any, Protocol


class Port(Protocol):
    @property
    def finished(self) -> bool: ...

    @property
    def has_moved(self) -> bool: ...

    async def opened(self) -> None: ...

    def write(self, data: bytes) -> None: ...

    async def close(self) -> None: ...


class StandIn(Protocol):
    """Reaches no device."""

    def port(self, on_bytes: Callable[[bytes], None], on_lost: Callable[[str], None]) -> Port: ...

    async def answer(self, request: str) -> list[str]:
        """An OPC UA or SiLA server's values, each encoded in hex."""


class Wiretap:
    def __init__(self) -> None:
        self.listeners: dict[str, Callable[..., None]] = {}
        """By the link's location. Each takes an event's name, and its details as keywords."""
        self.stand_in: StandIn | None = None
        self.random = Random()
        """For whatever a driver draws at its making, so that a replay draws the same."""

    def note(self, location: str, event: str, **details: Any) -> None:
        if listener := self.listeners.get(location):
            listener(event, **details)
