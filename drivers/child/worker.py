"""Runs a device's program, and through it the vendor's library. The keeper starts it.

It answers the daemon's calls one at a time, each a line of JSON, until the keeper tells it to end.
"""

from __future__ import annotations

import asyncio
import importlib.util
import inspect
import json
import os
import signal
import socket
import sys
import time
import traceback
import types
from collections.abc import Awaitable, Generator
from contextlib import suppress
from pathlib import Path
from typing import Any, NoReturn

_MOST_BYTES = 1 << 20
_UNWIND_S = 0.5


class NotDone(Exception):
    pass


class Permit:
    """Live while the daemon shows its number in a file that both hold open, so that a stop need
    not wait in a pipe. The monotonic clock is the same in every process."""

    def __init__(self, fd: int, call: dict[str, Any]) -> None:
        self._fd, self._number, self._end_by = fd, b"%d" % call["id"], call["end_by"]

    @property
    def is_live(self) -> bool:
        return os.pread(self._fd, 32, 0) == self._number and time.monotonic() < self._end_by

    def check(self) -> None:
        if not self.is_live:
            raise PermissionError("its permit was revoked, or has expired")

    def refuse(self, reason: str) -> NoReturn:
        raise NotDone(reason)


@types.coroutine
def _while_live(work: Awaitable[Any], permit: Permit) -> Generator[Any, None, Any]:
    """A library knows nothing of permits, so it is checked each time that its call would go on."""
    steps = work.__await__()
    error: BaseException | None = None
    while True:
        if error is None and not permit.is_live:
            error = asyncio.CancelledError()
        try:
            waits_for = steps.throw(error) if error else steps.send(None)
        except StopIteration as end:
            return end.value
        try:
            error = None
            yield waits_for
        except asyncio.CancelledError as cancellation:
            error = cancellation


async def _result(returned: Any) -> Any:
    return await returned if inspect.isawaitable(returned) else returned


def _load(file: Path, name: str) -> types.ModuleType:
    """By its path, so that its neighbours shadow nothing in this environment."""
    spec = importlib.util.spec_from_file_location(name, file)
    assert spec and spec.loader
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


class Host:
    def __init__(self, brief: dict[str, Any]) -> None:
        self._brief = brief
        self.device: Any = None
        """Once it is connected."""
        self.may_be_on = False

    async def connect(self) -> Any:
        brief = self._brief
        terminals = Path(__file__).parents[1] / "links" / "terminals.py"
        _load(terminals, "stationd_terminals").require_owned(brief["address"])
        program = _load(Path(brief["program"]), "stationd_program")
        device = program.Device(brief["address"], brief["settings"])
        identity = await _result(device.connect())
        if brief["identity"] is None or brief["identity"] in identity:
            self.device = device
        return identity

    async def answer(self, line: socket.socket) -> None:
        reader, writer = await asyncio.open_connection(sock=line, limit=_MOST_BYTES)
        while request := await reader.readline():
            call = json.loads(request)
            try:
                reply = json.dumps({"id": call["id"], "result": await self._do(call)})
            except NotDone as refusal:
                reply = json.dumps({"id": call["id"], "not_done": str(refusal)[:300]})
            except Exception as error:
                traceback.print_exc()
                fault = f"{type(error).__name__}: {error}"[:300]
                reply = json.dumps({"id": call["id"], "fault": fault})
            writer.write(reply.encode() + b"\n")
            await writer.drain()

    async def _do(self, call: dict[str, Any]) -> Any:
        if call["method"] == "connect":
            return await self.connect()
        if call["method"] == "poll":
            return await _result(self.device.poll())
        if call["method"] == "make_safe":
            await _result(self.device.make_safe())
            self.may_be_on = False
            return None
        permit = Permit(self._brief["permit_fd"], call)
        if not permit.is_live or time.monotonic() > call["start_by"]:
            permit.refuse("its permit had ended before the command could be taken up")
        self.may_be_on = hasattr(self.device, "make_safe")
        work = self.device.perform(call["operation"], permit)
        return await _while_live(work, permit) if inspect.isawaitable(work) else work


async def serve(brief: dict[str, Any], keeper: socket.socket) -> None:
    host = Host(brief)
    if brief["calls_fd"] is None:
        await host.connect()
        must_make_safe = True
    else:
        os.set_inheritable(brief["calls_fd"], False)
        answering = asyncio.ensure_future(host.answer(socket.socket(fileno=brief["calls_fd"])))
        keeper.setblocking(False)
        order = await asyncio.get_running_loop().sock_recv(keeper, 1)
        must_make_safe = order == b"s" or host.may_be_on
        _tell(keeper, b"heard")
        answering.cancel()
        if (await asyncio.wait([answering], timeout=_UNWIND_S))[1]:
            return  # a call that will not end could undo the safe state
    if host.device is None:
        return
    if must_make_safe:
        await _result(host.device.make_safe())
        _tell(keeper, b"safe")
    if hasattr(host.device, "close"):
        await _result(host.device.close())


def _tell(keeper: socket.socket, word: bytes) -> None:
    with suppress(OSError):  # with no keeper, it goes on alone
        keeper.send(word)


def main() -> None:
    # systemd sends this to every process of the unit, and the keeper decides what follows.
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    # If memory runs out, the kernel takes this process and not the daemon.
    Path("/proc/self/oom_score_adj").write_text("1000")
    keeper = socket.socket(fileno=int(sys.argv[1]))
    keeper.set_inheritable(False)
    with keeper.makefile("rb", buffering=0) as from_keeper:
        brief = json.loads(from_keeper.readline())
    try:
        asyncio.new_event_loop().run_until_complete(serve(brief, keeper))
    except Exception:
        traceback.print_exc()
    finally:
        os._exit(0)  # an ordinary exit would wait for the library's threads


if __name__ == "__main__":
    main()
