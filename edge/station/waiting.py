"""How an action waits."""

import asyncio
from collections.abc import Callable
from contextlib import suppress

from edge.devices.sensors import Sensors
from edge.engine.action import cancellation, not_reached
from edge.station.action_book import OpenAction
from protocol.operations import Assess, AwaitReading, Pause

GLANCE_S = 0.05


async def until(action: OpenAction, is_over: Callable[[], bool], timeout_s: float | None) -> bool:
    """A wait moves nothing, so a cancel need not sit it out."""
    with suppress(TimeoutError):
        async with asyncio.timeout(timeout_s):
            while not is_over():
                if action.cancelled_by:
                    raise cancellation(action)
                await asyncio.sleep(GLANCE_S)
            return True
    return False


async def sit_out(
    action: OpenAction, operation: Pause | AwaitReading | Assess, now_s: float, sensors: Sensors
) -> None:
    """Raises Ending if it is cancelled, or if the reading does not come."""
    if isinstance(operation, Pause) and operation.seconds:
        action.pause_ends_s = now_s + operation.seconds
        try:
            await until(action, lambda: False, operation.seconds)
        finally:
            action.pause_ends_s = None
    elif isinstance(operation, AwaitReading):

        def is_reached() -> bool:
            state = sensors[f"{operation.device}.{operation.reading}"]
            usable = state.quality == "good" and state.value is not None
            return usable and operation.low <= (state.value or 0) <= operation.high

        if not await until(action, is_reached, operation.timeout_s):
            raise not_reached(operation)
