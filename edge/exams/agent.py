"""Starts an agent's command, and ends it with all that it started."""

import asyncio
import os
import re
import signal
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, suppress

from edge.exams.bench import without_our_settings

_DYING_S = 5


@asynccontextmanager
async def started(
    command: Sequence[str], url: str, task: str
) -> AsyncIterator[asyncio.subprocess.Process]:
    """No shell is involved, so the task stays text."""
    given = {"{url}": url, "{task}": task}
    words = [re.sub(r"\{(url|task)\}", lambda found: given[found[0]], word) for word in command]
    process = await asyncio.create_subprocess_exec(
        *words,
        env={**without_our_settings(), "STATIOND_MCP_URL": url},
        stdin=asyncio.subprocess.DEVNULL,
        start_new_session=True,
    )
    try:
        yield process
    finally:
        for ending in (signal.SIGTERM, signal.SIGKILL):
            with suppress(ProcessLookupError, TimeoutError):
                os.killpg(process.pid, ending)
                await asyncio.wait_for(process.wait(), _DYING_S)
