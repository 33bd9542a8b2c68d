"""Loopback ports for a simulated station's files, whose servers start a little later."""

import socket
from collections.abc import Callable, Container
from contextlib import suppress
from secrets import choice

# Below the range that the kernel gives to outgoing connections, any of which could take one.
_PORTS = range(10_000, 32_000)
_TRIES = 10_000

ChoosePorts = Callable[[int], list[int]]


def free_ports(count: int, barred: Container[int] = ()) -> list[int]:
    """For the next minute, no other call in any process gives one of them. Raises OSError."""
    ports: list[int] = []
    for _ in range(_TRIES):
        if len(ports) == count:
            return ports
        if (port := choice(_PORTS)) not in barred:
            with suppress(OSError):
                _set_aside(port)
                ports.append(port)
    raise OSError(f"127.0.0.1 has too few free ports from {_PORTS[0]} to {_PORTS[-1]}")


def any_ports(count: int) -> list[int]:
    """For a station under the virtual clock, which opens none."""
    return list(_PORTS[:count])


def _set_aside(port: int) -> None:
    """A closed connection lingers on its port. That fails a plain bind, such as this one, and lets
    a server bind, since servers set SO_REUSEADDR."""
    with socket.socket() as listener:
        listener.bind(("127.0.0.1", port))
        listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        listener.listen()
        with socket.create_connection(("127.0.0.1", port)):
            listener.accept()[0].close()
