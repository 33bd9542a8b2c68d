"""An open serial port. One thread opens, reads and closes it, and hands its bytes to the loop."""

import asyncio
import contextlib
import fcntl
import os
import socket
import termios
import threading
from collections.abc import Callable

import serial

from drivers.errors import LinkDown
from drivers.links.terminals import require_owned
from protocol.devices import Link

READ_SLICE_S = 0.05
CHUNK_BYTES = 4096
CHUNKS_AHEAD = 64
PSEUDO_TERMINAL_MAJORS = range(136, 144)


class SerialPort:
    """Used once: after it is lost or closed, the bus makes another."""

    def __init__(
        self,
        url: str,
        link: Link,
        on_bytes: Callable[[bytes], None],
        on_lost: Callable[[str], None],
    ) -> None:
        self._url = url
        self._target = os.path.realpath(url)
        self._link = link
        self._on_bytes = on_bytes
        self._on_lost = on_lost
        self._loop = asyncio.get_running_loop()
        self._serial: serial.Serial | None = None
        self._problem = "is closed"
        self._tried = asyncio.Event()
        self._ended = asyncio.Event()
        self._closing = threading.Event()
        self._room = threading.Semaphore(CHUNKS_AHEAD)
        threading.Thread(target=self._run, name=f"port {url}", daemon=True).start()

    @property
    def finished(self) -> bool:
        return self._closing.is_set()

    @property
    def has_moved(self) -> bool:
        """Its name, a symbolic link, now leads to another port."""
        return os.path.realpath(self._url) != self._target

    async def opened(self) -> None:
        await self._tried.wait()
        if self._serial is None:
            raise LinkDown(f"{self._url} {self._problem}")

    def write(self, data: bytes) -> None:
        """Write from the loop, so that nothing can come between a permit's check and its bytes."""
        if self._serial is None:
            raise LinkDown(f"{self._url} {self._problem}")
        try:
            if self._url.startswith("rfc2217://"):
                self._serial.write(data)
            # pyserial's own write waits when the buffer is full; its descriptor does not.
            elif os.write(self._serial.fileno(), data) < len(data):
                raise BlockingIOError("its output buffer is full")
        except OSError as error:
            self._lose(f"was lost: {error}")
            raise LinkDown(f"{self._url} {self._problem}") from error

    async def close(self) -> None:
        self._lose("is closed")
        await self._ended.wait()

    def _open(self, port: serial.Serial) -> None:
        if not self.finished:
            self._serial = port
        self._tried.set()

    def _deliver(self, data: bytes) -> None:
        self._room.release()
        if not self.finished:
            self._on_bytes(data)

    def _lose(self, problem: str) -> None:
        if self.finished:
            return
        self._serial, self._problem = None, problem
        self._closing.set()
        self._tried.set()
        self._on_lost(f"{self._url} {problem}")

    def _post(self, callback: Callable[..., object], *arguments: object) -> None:
        try:
            self._loop.call_soon_threadsafe(callback, *arguments)
        except RuntimeError:  # The loop has ended without closing the port.
            self._closing.set()

    def _run(self) -> None:
        bits, parity, stop_bits = list(self._link.format)
        try:
            require_owned(self._url)
            port = serial.serial_for_url(
                self._url,
                baudrate=self._link.baud,
                bytesize=int(bits),
                parity=parity,
                stopbits=int(stop_bits),
                timeout=READ_SLICE_S,
                exclusive=True,
            )
        except Exception as error:  # termios.error and ValueError as well as SerialException
            self._post(self._lose, f"cannot be opened: {error}")
        else:
            try:
                require_owned(self._url)  # again: only while it is open can it not change hands
                _keep_others_out(port, True)
                if self._url.startswith("socket://"):
                    _send_at_once(port)
                self._post(self._open, port)
                self._read(port)
            except Exception as error:
                self._post(self._lose, f"was lost: {error}")
            # The loop must have let go of the descriptor before its number can be reused.
            self._closing.wait()
            with contextlib.suppress(OSError):
                _keep_others_out(port, False)
            with contextlib.suppress(OSError):
                port.close()
        self._post(self._ended.set)

    def _read(self, port: serial.Serial) -> None:
        while not self.finished and not self._loop.is_closed():
            if not self._room.acquire(timeout=READ_SLICE_S):
                continue
            data = port.read(1)
            while data and len(data) < CHUNK_BYTES and (waiting := port.in_waiting):
                data += port.read(waiting)
            if data:
                self._post(self._deliver, data)
            else:
                self._room.release()
        self._closing.set()


def _send_at_once(port: serial.Serial) -> None:
    """Or the kernel holds a halt back until the request before it has been acknowledged."""
    with socket.socket(fileno=os.dup(port.fileno())) as same:
        same.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)


def _keep_others_out(port: serial.Serial, wanted: bool) -> None:
    """pyserial's lock binds only programs that ask for it. This makes the kernel refuse an open.

    A pseudo-terminal is left alone: it would stay shut to a restarted daemon after a kill.
    """
    if not isinstance(port, serial.Serial):  # A network address.
        return
    if os.major(os.fstat(port.fileno()).st_rdev) not in PSEUDO_TERMINAL_MAJORS:
        fcntl.ioctl(port.fileno(), termios.TIOCEXCL if wanted else termios.TIOCNXCL)
