"""How commands reach the running station."""

import asyncio
import os
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from edge.cli.common import BAD_INPUT, REFUSED, fail
from edge.files.folder import Folder
from edge.text import printable

if TYPE_CHECKING:
    from stationd_client.connection import Connection

T = TypeVar("T")

CONNECT_S = 5.0
_BAD_INPUT_CODES = (-32700, -32600, -32601, -32602, -32002)


def with_station(directory: Path, work: "Callable[[Connection], Awaitable[T]]") -> T:
    """Exits with a message if the station cannot be reached or answers with an error."""
    import aiohttp

    from edge.files.find_daemon import find_daemon
    from stationd_client.connection import StationError, open_connection

    endpoint = Folder(directory).endpoint
    if not (token := os.environ.get("STATIOND_TOKEN", "").strip()):
        fail("Set STATIOND_TOKEN. `stationd token add NAME --role ROLE` makes a token.", BAD_INPUT)
    try:
        url, trust = find_daemon(Folder(directory))
    except PermissionError:
        fail(f"{endpoint} is closed to this user; join the group that owns the station's folder.")
    except OSError as error:
        if error.strerror is None:
            fail(f"{error}.")
        fail(f"No station is running in {directory.absolute()} ({endpoint}: {error.strerror}).")

    async def connect_and_work() -> T:
        async with (
            asyncio.timeout(CONNECT_S) as connecting,
            open_connection(url, token, ssl=trust) as connection,
        ):
            connecting.reschedule(None)
            return await work(connection)

    try:
        return asyncio.run(connect_and_work())
    except StationError as error:
        fail(
            printable(f"Error {error.code}: {error}"),
            BAD_INPUT if error.code in _BAD_INPUT_CODES else REFUSED,
        )
    except aiohttp.WSServerHandshakeError as error:
        unknown = error.status in (401, 429)
        fail("The station does not know this token." if unknown else str(error))
    except (aiohttp.ClientError, OSError) as error:
        fail(f"The station at {url} does not answer: {str(error) or 'it timed out'}")


def explain(outcome: dict[str, Any]) -> str:
    """Why an action or a reset did not succeed."""
    lines = [outcome["detail"]] if outcome.get("detail") else []
    for violation in outcome.get("violations", []):
        lines += [f"[{violation['rule']}] {violation['message']}", f"  {violation['remedy']}"]
    return "\n".join(map(printable, lines))
