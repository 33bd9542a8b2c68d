"""The child that the daemon starts. It runs none of the vendor's code, so nothing can block it.

It starts the worker, drains the worker's output, and listens to the daemon's heartbeat. Whatever
ends the session, a device that may be on is made safe: by that worker if it can, or else by a new
one. Standard input brings one line of JSON, the brief, and then a byte for each heartbeat.
"""

from __future__ import annotations

import fcntl
import json
import os
import select
import signal
import socket
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

MAY_BE_ON, IS_OFF = b"1", b"0"
HEARS_WITHIN_S = 1.0
SAFE_WITHIN_S = 8.0
_TICK_S = 0.02
_KEPT_BYTES = 2000


class Worker:
    def __init__(self, brief: dict[str, Any], fds: list[int]) -> None:
        self.line, theirs = socket.socketpair()
        program = str(Path(__file__).with_name("worker.py"))
        with theirs:
            self._process = subprocess.Popen(
                [sys.executable, "-I", "-u", program, str(theirs.fileno())],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                pass_fds=[theirs.fileno(), *fds],
            )
        self.output = self.said = b""
        self.line.settimeout(brief["start_s"])
        self.tell(json.dumps(brief).encode() + b"\n")

    @property
    def status(self) -> int | None:
        return self._process.poll()

    def tell(self, message: bytes) -> None:
        with suppress(OSError):  # it has ended, which `status` says
            self.line.sendall(message)

    def attend(self) -> None:
        """Takes one tick, so a flood of output is slowed to what a pipe holds for each."""
        assert self._process.stdout
        output, line = self._process.stdout.fileno(), self.line.fileno()
        time.sleep(_TICK_S)
        ready = select.select([output, line], [], [], 0)[0]
        if output in ready:
            self.output = (self.output + os.read(output, 1 << 16))[-_KEPT_BYTES:]
        if line in ready:
            with suppress(OSError):
                self.said = (self.said + os.read(line, 16))[-16:]

    def says(self, word: bytes, within_s: float) -> bool:
        deadline = time.monotonic() + within_s
        while word not in self.said:
            is_last = self.status is not None or time.monotonic() > deadline
            self.attend()
            if is_last:
                break
        return word in self.said

    def end(self, grace_s: float) -> None:
        deadline = time.monotonic() + grace_s
        while self.status is None and time.monotonic() < deadline:
            self.attend()
        self._process.kill()
        with suppress(subprocess.TimeoutExpired):  # stuck in the kernel
            self._process.wait(HEARS_WITHIN_S)


class Heartbeat:
    def __init__(self, timeout_s: float) -> None:
        self._timeout_s, self._heard_at = timeout_s, time.monotonic()
        self.may_be_on = False

    def problem(self) -> str | None:
        while select.select([0], [], [], 0)[0]:
            if not (beats := os.read(0, 4096)):
                return "the daemon has let go of it"
            self._heard_at, self.may_be_on = time.monotonic(), beats.endswith(MAY_BE_ON)
        is_late = time.monotonic() - self._heard_at > self._timeout_s
        return "the daemon's heartbeat ended" if is_late else None


def keep(brief: dict[str, Any]) -> dict[str, Any]:
    signals: list[int] = []
    for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP, signal.SIGABRT):
        signal.signal(number, lambda number, frame: signals.append(number))
    # The child of a daemon that was killed may still be making this device safe.
    Path(brief["lock"]).parent.mkdir(0o750, exist_ok=True)
    lock = os.open(brief["lock"], os.O_RDONLY | os.O_CREAT, 0o644)
    fcntl.flock(lock, fcntl.LOCK_EX)

    worker = Worker(brief, [lock, brief["calls_fd"], brief["permit_fd"]])
    os.close(brief["calls_fd"])
    heartbeat = Heartbeat(brief["heartbeat_timeout_s"])
    while not (why := heartbeat.problem()) and not signals and worker.status is None:
        worker.attend()
    if worker.status is not None:
        why = f"its worker ended with status {worker.status}"
    os.ftruncate(brief["permit_fd"], 0)
    heartbeat.problem()  # a command is always sent after the beat that warns of it

    worker.tell(b"s" if heartbeat.may_be_on else b"q")
    has_heard = worker.says(b"heard", HEARS_WITHIN_S)
    is_safe = heartbeat.may_be_on and has_heard and worker.says(b"safe", SAFE_WITHIN_S)
    worker.end(HEARS_WITHIN_S if has_heard else 0)
    output = worker.output
    if heartbeat.may_be_on and not is_safe:
        rescuer = Worker({**brief, "calls_fd": None}, [lock])
        is_safe = rescuer.says(b"safe", brief["start_s"] + SAFE_WITHIN_S)
        rescuer.end(HEARS_WITHIN_S)
        output = output if is_safe else rescuer.output
    return {
        "why": why or f"it was sent signal {signals[0]}",
        "made_safe": is_safe if heartbeat.may_be_on else None,
        "output": output.decode(errors="replace"),
    }


def main() -> None:
    # Unbuffered, so that no heartbeat is read along with it.
    with open(0, "rb", buffering=0, closefd=False) as from_daemon:
        brief = json.loads(from_daemon.readline())
    ending = keep(brief)
    try:
        os.write(1, json.dumps(ending).encode())
    except BrokenPipeError:
        with suppress(OSError):
            os.write(2, json.dumps({"device": brief["name"], **ending}).encode() + b"\n")
    os.killpg(os.getpid(), signal.SIGKILL)  # with whatever the library has started


if __name__ == "__main__":
    main()
