"""One life of a child, as the daemon sees it. Nothing that the child does can hold up the loop."""

import asyncio
import json
import os
import signal
import socket
import time
from collections.abc import Mapping
from contextlib import suppress
from itertools import count
from typing import Any

from pydantic import ValidationError

from drivers.child import keeper
from drivers.errors import DeviceError, LinkDown, NotDone
from protocol.model import Model

MOST_BYTES = 256 * 1024
PERMIT_S = 2.0
"""A command that the worker has not taken up by then is never carried out."""
_BEAT_S = 0.2
# No token or other secret of the daemon's is among these.
_INHERITED = ("PATH", "HOME", "LANG", "LC_ALL", "TZ", "TMPDIR", "LD_LIBRARY_PATH")


class Reply(Model):
    id: int
    result: Any = None
    not_done: str | None = None
    fault: str | None = None


class Ending(Model):
    why: str = "its keeper was killed, or could not start"
    made_safe: bool | None = None
    """None if nothing can have been on."""
    output: str = ""


class Child:
    def __init__(
        self, python: str, environment: Mapping[str, str], brief: Mapping[str, Any], may_be_on: bool
    ) -> None:
        self._brief, self._may_be_on = brief, may_be_on
        self.problem: str | None = None
        """Why it takes no more calls."""
        self._ending = asyncio.Event()
        self._numbers = count(1)
        self._awaited: tuple[int, asyncio.Future[Reply | None]] | None = None
        self._started = asyncio.Event()
        self._to_keeper: asyncio.StreamWriter | None = None
        self._to_worker: asyncio.StreamWriter | None = None
        self._permit_fd: int | None = None
        self._life = asyncio.create_task(self._live(python, environment))

    async def call(self, method: str, within_s: float, operation: object = None) -> Any:
        """One at a time. An `operation` is sent with a permit that lasts only for this call.

        A call that fails, times out or is cancelled ends the child: the library's next answer
        from the device could be the late one to this.
        """
        await self._started.wait()
        if self.problem:
            raise LinkDown(self.problem)
        assert self._to_worker and self._permit_fd is not None
        number, now = next(self._numbers), time.monotonic()
        request: dict[str, object] = {"id": number, "method": method}
        if operation:
            os.pwrite(self._permit_fd, b"%d" % number, 0)
            limits = {"start_by": now + PERMIT_S, "end_by": now + within_s}
            request |= {"operation": operation, **limits}
        answer = asyncio.get_running_loop().create_future()
        self._awaited = number, answer
        self._to_worker.write(json.dumps(request).encode() + b"\n")
        try:
            async with asyncio.timeout(within_s):
                reply: Reply | None = await answer
        except TimeoutError:
            raise self.end(f"its process did not answer within {within_s:g} s") from None
        except asyncio.CancelledError:
            self.end("its process was ended in the middle of a call")
            raise
        finally:
            self._awaited = None
            self.revoke()
        if reply is None:
            raise LinkDown(self.problem)
        if reply.fault is not None:
            raise self.end(reply.fault[:300])
        if reply.not_done is not None:
            raise NotDone(reply.not_done[:300])
        return reply.result

    def revoke(self) -> None:
        if self._permit_fd is not None:
            os.ftruncate(self._permit_fd, 0)

    def note_may_be_on(self, may_be_on: bool) -> None:
        self._may_be_on = may_be_on
        self._beat()

    def end(self, problem: str) -> DeviceError:
        """Never waits. The keeper then makes the device safe, if it may be on."""
        self.problem = self.problem or problem
        self.revoke()
        self._ending.set()
        self._started.set()
        if self._awaited and not self._awaited[1].done():
            self._awaited[1].set_result(None)
        return LinkDown(self.problem)

    async def ended(self) -> Ending:
        """Waits until none of its processes is left."""
        return await asyncio.shield(self._life)

    async def _live(self, python: str, environment: Mapping[str, str]) -> Ending:
        ours, theirs = socket.socketpair()
        self._permit_fd = permit_fd = os.memfd_create("permit")
        inherited = {key: os.environ[key] for key in _INHERITED if key in os.environ}
        fds = {"calls_fd": theirs.fileno(), "permit_fd": permit_fd}
        try:
            with theirs:
                process = await asyncio.create_subprocess_exec(
                    *(python, "-I", keeper.__file__),
                    stdin=asyncio.subprocess.PIPE,
                    stdout=asyncio.subprocess.PIPE,
                    env={**inherited, **environment},
                    cwd="/",
                    pass_fds=[*fds.values()],
                    start_new_session=True,  # it outlives the daemon, to make its device safe
                )
            return await self._accompany(process, ours, fds)
        except (OSError, ValueError) as error:
            self.end(f"its process could not be started: {error}")
            return Ending()
        finally:
            self._permit_fd = None
            os.close(permit_fd)
            ours.close()

    async def _accompany(
        self, process: asyncio.subprocess.Process, line: socket.socket, fds: Mapping[str, int]
    ) -> Ending:
        reader, self._to_worker = await asyncio.open_connection(sock=line, limit=MOST_BYTES)
        assert process.stdin and process.stdout
        process.stdin.write(json.dumps({**self._brief, **fds}).encode() + b"\n")
        self._to_keeper = process.stdin
        self._started.set()
        listening = asyncio.create_task(self._listen(reader))
        last_words = asyncio.create_task(process.stdout.readline())
        last_words.add_done_callback(lambda _: self.end("its process has ended"))
        try:
            while not self.problem:
                self._beat()
                with suppress(TimeoutError):
                    async with asyncio.timeout(_BEAT_S):
                        await self._ending.wait()
        finally:
            listening.cancel()
            self._to_worker.transport.abort()
            process.stdin.close()
        ending = Ending()
        longest_s = self._brief["start_s"] + 2 * keeper.SAFE_WITHIN_S + 6 * keeper.HEARS_WITHIN_S
        with suppress(TimeoutError, ValueError):
            ending = Ending.model_validate_json(await asyncio.wait_for(last_words, longest_s))
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        await process.wait()
        return ending

    def _beat(self) -> None:
        if self._to_keeper and not self._to_keeper.is_closing():
            self._to_keeper.write(keeper.MAY_BE_ON if self._may_be_on else keeper.IS_OFF)

    async def _listen(self, reader: asyncio.StreamReader) -> None:
        """It may say one thing for each call, so it cannot flood the daemon."""
        try:
            while line := await reader.readline():
                reply = Reply.model_validate_json(line)
                if not self._awaited or self._awaited[0] != reply.id or self._awaited[1].done():
                    self.end("its process said what it was not asked")
                    return
                self._awaited[1].set_result(reply)
        except ValidationError:
            self.end("its process sent something unreadable")
        except ValueError:
            self.end(f"its process sent a message of over {MOST_BYTES // 1024} KiB")
        except OSError:
            pass
        self.end("its process has ended")
