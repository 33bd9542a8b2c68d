"""`stationd mcp`, `stationd nats` and `stationd aisle`: clients that bring work from elsewhere."""

import asyncio
import os
import signal
from collections.abc import Awaitable, Callable
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from edge.cli.common import BAD_INPUT, HERE, Dir, fail, reporting

if TYPE_CHECKING:
    from stationd_client import AsyncClient, Description

Url = Annotated[str | None, typer.Option(help="The station's address, in place of its folder.")]
# Under the time that MCP hosts give a tool.
_PATIENCE_S = 10


def mcp(
    http: Annotated[
        int | None,
        typer.Option(
            metavar="PORT",
            min=0,
            max=65535,
            help="Serve streamable HTTP on this loopback port (0: any), and not stdio.",
        ),
    ] = None,
    url: Url = None,
    directory: Dir = HERE,
) -> None:
    """Offer the running station to a model, as MCP tools."""
    require_extra("mcp")
    from edge.upstream.mcp.server import over_http, over_stdio, server_for

    async def serve(station: "AsyncClient", description: "Description") -> None:
        server = server_for(station, description)
        if http is None:
            await over_stdio(server)
        else:
            await over_http(server, http, os.environ["STATIOND_TOKEN"].strip(), typer.echo)

    # The thread that reads standard input cannot be cancelled, so there a signal just ends it.
    _as_coordinator(url or directory, serve, graceful=http is not None)


def nats(
    broker: Annotated[
        str,
        typer.Argument(
            envvar="NATS_URL",
            help="Such as tls://user:password@host:4222. For a cluster, each server's, with "
            "commas between.",
        ),
    ],
    kind: Annotated[
        list[str] | None,
        typer.Option(help="Take actions of this kind. Only events are sent, if left out."),
    ] = None,
    broker_ca_file: Annotated[
        Path | None, typer.Option(help="The certificate to trust for the broker.")
    ] = None,
    replicas: Annotated[
        int | None,
        typer.Option(
            min=1,
            max=5,
            help="Of each stream that it makes. If left out, 3 given three addresses or more, "
            "and else 1.",
        ),
    ] = None,
    url: Url = None,
    directory: Dir = HERE,
) -> None:
    """Join a fleet: publish the journal to NATS JetStream, and take actions from its queues."""
    require_extra("nats")
    from edge.upstream.fleet.bridge import Bridge

    with reporting():
        bridge = Bridge(broker, kind or [], broker_ca_file, replicas)
    _as_coordinator(url or directory, bridge.run)


def aisle(
    gateway: Annotated[str, typer.Argument(help="Its address. Its token is $AISLE_TOKEN.")],
    measure: Annotated[str, typer.Option(help="What to measure after a recipe.")] = "colour",
    url: Url = None,
    directory: Dir = HERE,
) -> None:
    """Work through the tickets of an AISLE gateway."""
    from edge.upstream.aisle.gateway import Gateway
    from edge.upstream.aisle.worker import Worker

    with reporting():
        worker = Worker(Gateway(gateway, os.environ.get("AISLE_TOKEN", "")), measure)
    _as_coordinator(url or directory, worker.run)


def require_extra(name: str) -> None:
    if find_spec(name) is None:
        fail(f"This needs an extra: pip install 'stationd[{name}]'")


def _as_coordinator(
    where: str | Path,
    work: "Callable[[AsyncClient, Description], Awaitable[None]]",
    *,
    graceful: bool = True,
) -> None:
    """Runs until a signal. An action that is under way then goes on at the station."""
    from edge.service.logs import logging_to_stderr
    from stationd_client import AccessError, AsyncClient, StationError

    try:
        station = AsyncClient(where, patience_s=_PATIENCE_S)
    except (AccessError, ValueError) as error:
        fail(str(error), BAD_INPUT)

    async def connect_and_work() -> None:
        if not graceful:
            signal.signal(signal.SIGINT, signal.SIG_DFL)
        elif task := asyncio.current_task():
            for number in (signal.SIGTERM, signal.SIGINT):
                asyncio.get_running_loop().add_signal_handler(number, task.cancel)
        async with station:
            description = await station.describe()
            # Whoever is upstream acts with this token's rights.
            if (role := description["you"]["role"]) != "coordinator":
                raise AccessError(
                    f"This takes a coordinator's token, and this one's role is {role}."
                )
            await work(station, description)

    with reporting(), logging_to_stderr(), suppress(asyncio.CancelledError):
        try:
            asyncio.run(connect_and_work())
        except (AccessError, StationError) as error:
            fail(str(error))


def register(app: typer.Typer) -> None:
    for command in (mcp, nats, aisle):
        app.command()(command)
