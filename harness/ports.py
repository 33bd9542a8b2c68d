"""Ports that stay a station's own for as long as it exists, whether or not its servers run."""

import socket
from contextlib import ExitStack

from edge.files.ports import free_ports


class HeldPorts(ExitStack):
    def take(self, count, barred=()):
        """A server can still bind them, since these sockets do not listen."""
        ports = free_ports(count, barred)
        for port in ports:
            holder = self.enter_context(socket.socket())
            holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
            holder.bind(("127.0.0.1", port))
        return ports
