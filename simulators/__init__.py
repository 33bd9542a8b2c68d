"""A physical world, the devices on it and a referee. Imports nothing of the daemon."""
