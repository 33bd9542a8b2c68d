import asyncio
import base64
import mimetypes
from pathlib import Path
from typing import Annotated

from pydantic import Field

from edge.api.blind.views import view_for
from edge.api.registry import ANYONE, Call, method
from protocol.model import InputError, Model

# Small, since a stop's reply shares the connection.
PART_BYTES = 192 * 1024


class ArtifactParams(Model):
    sha256: Annotated[str, Field(pattern=r"^[0-9a-f]{64}$")]
    """From an observation's `artifacts`."""
    offset: Annotated[int, Field(ge=0, le=2**40)] = 0
    """The `next` of an earlier answer."""


@method("artifact.get", ANYONE)
async def get(call: Call, params: ArtifactParams) -> object:
    """What `/artifacts/SHA256` serves, for a peer that has only the WebSocket: the `media_type`,
    a part of the content as `base64`, and `next` if there is more."""
    path = await view_for(call).artifact(params.sha256)
    if path is None or (part := await asyncio.to_thread(_part, path, params.offset)) is None:
        raise InputError("there is no such artifact, or the quota has dropped it", "sha256")
    return part


def _part(path: Path, offset: int) -> dict[str, object] | None:
    try:
        with path.open("rb") as file:
            file.seek(offset)
            content, more = file.read(PART_BYTES), file.read(1)
    except OSError:
        return None
    return {
        "media_type": mimetypes.guess_type(path)[0] or "application/octet-stream",
        "base64": base64.b64encode(content).decode(),
        "next": offset + len(content) if more else None,
    }
