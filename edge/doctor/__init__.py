"""Finds out why a device does not answer, with reads only."""
