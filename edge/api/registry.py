"""One definition for each method, whatever transport it is called over."""

import asyncio
from collections.abc import Awaitable, Callable, Coroutine
from dataclasses import dataclass
from functools import cache
from importlib import import_module
from inspect import cleandoc
from pkgutil import iter_modules
from typing import Any, Protocol, TypeVar, get_args, get_type_hints

from edge.station.station import Station
from protocol.model import Model
from protocol.service import Role

ANYONE: tuple[Role, ...] = get_args(Role)
SUBMITTERS: tuple[Role, ...] = ("coordinator", "technician")
TECHNICIAN: tuple[Role, ...] = ("technician",)
OFFICER: tuple[Role, ...] = ("safety_officer",)
PEOPLE: tuple[Role, ...] = ("technician", "safety_officer")


class Peer(Protocol):
    """The other end of a connection."""

    async def send_text(self, text: str) -> None: ...

    async def send_bytes(self, data: bytes) -> None: ...


@dataclass(frozen=True)
class Call:
    station: Station
    client: str
    role: Role
    peer: Peer
    stream: Callable[[str, Callable[[], Coroutine[Any, Any, None]] | None], None]
    """Once the reply is sent, run this for as long as the connection lasts. It replaces the
    connection's earlier stream of the same name; None only ends that."""
    gone: asyncio.Future[None]
    """Done when the connection has closed, so that a long wait can give up."""


class NoParams(Model):
    pass


Handler = Callable[[Call, Any], Awaitable[object]]
HandlerT = TypeVar("HandlerT", bound=Handler)


@dataclass(frozen=True)
class Method:
    name: str
    roles: tuple[Role, ...]
    params: type[Model]
    handler: Handler
    summary: str
    writes: bool
    """It is turned down while the journal cannot be written."""


_methods: dict[str, Method] = {}


def method(
    name: str, roles: tuple[Role, ...], *, writes: bool = False
) -> Callable[[HandlerT], HandlerT]:
    """Registers `async def handler(call: Call, params: SomeModel)`. Its docstring is its manual."""

    def register(handler: HandlerT) -> HandlerT:
        params, summary = get_type_hints(handler)["params"], cleandoc(handler.__doc__ or "")
        _methods[name] = Method(name, roles, params, handler, summary, writes)
        return handler

    return register


@cache
def methods() -> dict[str, Method]:
    package = import_module("edge.api.methods")
    for module in iter_modules(package.__path__):
        import_module(f"{package.__name__}.{module.name}")
    return dict(sorted(_methods.items()))
