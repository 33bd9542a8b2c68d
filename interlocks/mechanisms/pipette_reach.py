"""Where a pipette's tips are, and what they are over. That rests on the scene alone."""

from functools import lru_cache

from interlocks.mechanisms.base import unsound
from interlocks.scene import Scene
from protocol.geometry import Point, plus
from protocol.records import Violation

ROUNDING_MM = 1e-6
_PLACES_KEPT = 1024


class Reach:
    """Of one pipette in one scene, where it goes to the same vessels again and again."""

    def __init__(self, scene: Scene, name: str) -> None:
        self.scene = scene
        self._name, self._layout, self._channels = name, scene.layout, scene.layout.channels[name]
        nozzle = self._channels.pipette.nozzle
        self._nozzle_mm = scene.layout.nozzles[nozzle]
        self._tip_mm = scene.shape.tip_mm(nozzle, scene.layout)
        self.is_over = lru_cache(_PLACES_KEPT)(self._is_over)
        self.all_admit = lru_cache(_PLACES_KEPT)(self._all_admit)

    def _is_over(
        self, vessels: tuple[str, ...], head: Point, most_above_mm: float
    ) -> Violation | None:
        x, y, z = self.tip_at(head)
        if len(vessels) != len(self._channels.tips) or not self.all_admit(
            vessels, x, y, self._channels.needs_mm
        ):
            return unsound(f"{self._name}'s channels are not over {vessels[0]}.")
        for vessel in vessels:
            mouth = self._layout.vessels[vessel].mouth
            if mouth and not 0 < (fall_mm := z - mouth.centre_mm[2]) <= most_above_mm:
                return Violation(
                    "station:plumbing",
                    "plumbing",
                    f"{self._name}'s tip would be {fall_mm:g} mm above {vessel}; more than "
                    f"{most_above_mm:g} mm may splash.",
                    "Choose a taller vessel, or put this one in a rack of its own.",
                )
        return None

    def _all_admit(self, vessels: tuple[str, ...], x: float, y: float, radius_mm: float) -> bool:
        for vessel, along in zip(vessels, self._channels.ys_mm(y), strict=True):
            mouth = self._layout.vessels[vessel].mouth
            if mouth is None or not mouth.admits(x, along, radius_mm - ROUNDING_MM):
                return False
        return True

    def tip_at(self, head: Point) -> Point:
        x, y, z = plus(head, self._nozzle_mm)
        return x, y, z - self._tip_mm
