"""What the daemon tells systemd: see sd_notify(3). Started any other way, it says nothing."""

import os
import socket
import time
from contextlib import suppress

from edge.text import printable

_FEEDS_PER_TIMEOUT = 10


class Notifier:
    def __init__(self) -> None:
        address = os.environ.get("NOTIFY_SOCKET", "")
        self._address = "\0" + address[1:] if address.startswith("@") else address
        self._feed_s = int(os.environ.get("WATCHDOG_USEC", 0)) / 1e6 / _FEEDS_PER_TIMEOUT or 1.0
        self._due = 0.0

    def send(self, *assignments: str) -> bool:
        """Never waits. False if systemd did not take it."""
        if not self._address:
            return True
        with suppress(OSError), socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as channel:
            channel.setblocking(False)
            channel.sendto("\n".join(assignments).encode(), self._address)
            return True
        return False

    def feed_watchdog(self, status: str) -> None:
        """`status` is what `systemctl status` shows."""
        now = time.monotonic()
        if now >= self._due and self.send("WATCHDOG=1", f"STATUS={printable(status[:300])}"):
            self._due = now + self._feed_s
