"""The real station in this process, under a virtual clock."""

from harness.virtual.station import VirtualStation
from stationd_gym.virtual.loop import Killed

__all__ = ["Killed", "VirtualStation"]
