"""How bytes reach a simulated device: pseudo-terminals and loopback sockets."""
