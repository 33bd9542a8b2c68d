import asyncio
import json
import time
from functools import partial
from typing import Annotated, Protocol, runtime_checkable

from pydantic import Field

from drivers.errors import DeviceError
from edge.api.blind.views import blind_run
from edge.api.notifications import notification
from edge.api.registry import ANYONE, Call, method
from edge.sharing.turns import turn
from protocol.model import InputError, Model, Reference
from protocol.names import require

_LOOK_AGAIN_S = 0.005
_FAULT_PAUSE_S = 0.5


@runtime_checkable
class LiveCamera(Protocol):
    async def jpeg(self, width_px: int | None = None) -> tuple[int, bytes]: ...


class FramesParams(Model):
    device: Reference | None = None
    """The camera. The first, if left out."""
    fps: Annotated[float, Field(ge=0, le=60)] = 2
    """At most this many frames a second. 0 ends the stream."""
    width_px: Annotated[int, Field(ge=16, le=8192)] | None = None
    """At most this wide. Full size, if left out."""


def cameras_of(call: Call) -> dict[str, LiveCamera]:
    drivers = call.station.devices.drivers
    return {name: driver for name, driver in drivers.items() if isinstance(driver, LiveCamera)}


@method("frames.subscribe", ANYONE)
async def subscribe(call: Call, params: FramesParams) -> object:
    """Starts the connection's one camera stream. Each frame is an `event` of topic `frame`, then
    one binary JPEG message. It is always the newest: a slow client misses frames, which `dropped`
    counts. A camera at fault gives an event with `fault`, and no picture. Returns the `device`."""
    if not (cameras := cameras_of(call)):
        raise InputError("this station has no camera", "device")
    device = require(params.device or next(iter(cameras)), cameras, "camera", "device")
    call.stream("frames", partial(_stream, call, device, params) if params.fps else None)
    return {"device": device}


async def _stream(call: Call, device: str, params: FramesParams) -> None:
    journal, loop = call.station.journal, asyncio.get_running_loop()
    period_s, due, last, dropped = 1 / params.fps, loop.time(), None, 0

    async def announce(**data: object) -> None:
        text = json.dumps({"device": device, **data})
        await call.peer.send_text(notification(journal.durable_seq, time.time(), "frame", text))

    while True:
        try:
            if blind_run(call.station, call.client, call.role):
                raise DeviceError("the run is blind, so there is no live picture")
            camera = cameras_of(call)[device]  # a reconnection replaces the driver
            number, jpeg = await camera.jpeg(params.width_px)
        except DeviceError as error:
            await announce(fault=str(error))
            await asyncio.sleep(max(period_s, _FAULT_PAUSE_S))
            continue
        if number == last:
            await asyncio.sleep(max(_LOOK_AGAIN_S, period_s / 8))
            continue
        await turn("streaming")
        last, began = number, loop.time()
        await announce(frame=number, bytes=len(jpeg), dropped=dropped)
        await call.peer.send_bytes(jpeg)
        dropped += int((loop.time() - began) / period_s)
        due = max(due + period_s, loop.time() - period_s)
        await asyncio.sleep(due - loop.time())
