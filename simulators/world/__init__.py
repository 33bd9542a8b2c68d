"""The physical bench. It has no I/O and never waits, so campaigns can drive it in-process."""

from simulators.world.syringe import Syringe
from simulators.world.world import World

__all__ = ["Syringe", "World"]
