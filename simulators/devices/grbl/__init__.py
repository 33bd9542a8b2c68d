"""A GRBL controller driving the head, and the buttons, switches and hands around it.

It has the factory's settings, and over them a builder's: homing, soft limits, held motors and the
head's travel. `factory_settings` leaves the builder's out, and `settings = { 21 = 1 }` changes any.
`hal` gives grblHAL's banner and `$22` mask.
"""

from simulators.config import BenchError
from simulators.device import Fault
from simulators.devices.grbl import settings as stored
from simulators.devices.grbl.firmware import Firmware

_EVENTS = frozenset({"feed_hold", "cycle_start", "limit_switch", "press_head"})


class Grbl(Firmware):
    FAULTS = Firmware.FAULTS | _EVENTS | {"dead_switch"}

    async def inject(self, fault: Fault) -> None:
        if fault.kind == "dead_switch" and fault.value not in ("X", "Y", "Z"):
            raise BenchError("value: must be X, Y or Z")
        if fault.kind not in _EVENTS:
            await super().inject(fault)
        elif fault.kind == "press_head":
            self._press_head(fault.value)
        elif fault.kind == "limit_switch":
            if self._settings[stored.HARD_LIMITS] and self._mode.startswith(("Ready", "Hold")):
                self._alarm(1)
        else:
            self._real_time(ord("!" if fault.kind == "feed_hold" else "~"))

    def _press_head(self, down_mm: float | str | None) -> None:
        """A hand pushes the head down. It gives way only if its motors have let go."""
        if not isinstance(down_mm, float):
            raise BenchError("value: must be a distance in mm")
        is_held = self._settings[stored.IDLE_DELAY] == stored.NEVER_RELEASED or self._axes.moving
        if not (is_held and self.world.power):
            x, y, z = self._head.position_mm
            self.world.move_head((x, y, z - down_mm))


Model = Grbl
