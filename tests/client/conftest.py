import asyncio
from contextlib import asynccontextmanager

import pytest

from stationd_client import AsyncClient


@pytest.fixture
def working(rig):
    """Runs a bridge's or worker's `run` against the rig, as its command does."""

    @asynccontextmanager
    async def start(run):
        async with AsyncClient(rig.url, token=rig.tokens["coordinator"]) as station:
            task = asyncio.create_task(run(station, await station.describe()))
            try:
                yield station
            finally:
                if task.done():
                    task.result()
                task.cancel()
                await asyncio.wait([task])

    return start
