"""The gantry's head: where it truly is, where it has been and what it runs into."""

from collections import deque
from collections.abc import Iterator, Mapping
from math import inf
from random import Random

from simulators.config import Box, HeadConfig, Point
from simulators.world.geometry import Segment, box_hits, clip, disc_hits, shifted
from simulators.world.labware import Labware, Vessel
from simulators.world.liquid import Liquid

_END_STOP_MM = 1.5  # how far past its travel an axis can go
_SEGMENTS_KEPT = 100_000
DECK = Box.model_construct(x=(-1e6, 1e6), y=(-1e6, 1e6), z=(-inf, 0.0))


class Head:
    def __init__(self, config: HeadConfig, seed: int) -> None:
        self.config = config
        travel, random = config.travel_mm, Random(f"{seed}/head")
        x, y, z = (
            high - random.uniform(0.05, 0.2) * (high - low)
            for low, high in (travel.x, travel.y, travel.z)
        )
        self.position_mm: Point = config.start_mm or (x, y, z)
        self.films: dict[str, Liquid] = {nozzle: {} for nozzle in config.nozzles_mm}
        self.path: deque[Segment] = deque(maxlen=_SEGMENTS_KEPT)
        self.segments_travelled = 0
        body, radius = config.body_mm, config.nozzle_radius_mm
        tips = zip(*config.nozzles_mm.values(), (0, 0, 0), strict=True)
        # On each axis, how far any part stands out. What lies beyond needs no exact test.
        self._reach = [
            (min(low, *along) - radius, max(high, *along) + radius)
            for (low, high), along in zip((body.x, body.y, body.z), tips, strict=True)
        ]

    def tip_mm(self, nozzle: str) -> Point:
        return shifted(self.position_mm, self.config.nozzles_mm[nozzle])

    def within_end_stops(self, point: Point) -> Point:
        travel = self.config.travel_mm
        x, y, z = (
            min(high + _END_STOP_MM, max(low - _END_STOP_MM, value))
            for value, (low, high) in zip(point, (travel.x, travel.y, travel.z), strict=True)
        )
        return x, y, z

    def go(self, to: Point, same_line: bool) -> None:
        if same_line and self.path:
            self.path[-1] = self.path[-1][0], to
        else:
            self.path.append((self.position_mm, to))
            self.segments_travelled += 1
        self.position_mm = to

    def hits(
        self, to: Point, solids: Mapping[str, Box], labware: Mapping[str, Labware]
    ) -> Iterator[str]:
        """The name of everything that a straight move from here would strike."""
        path = self.position_mm, to
        present = {name: item.solid for name, item in labware.items() if item.present}
        (left, right), (front, back), (bottom, _) = (
            (min(start, end) + low, max(start, end) + high)
            for start, end, (low, high) in zip(*path, self._reach, strict=True)
        )
        for name, box in {"deck": DECK, **solids, **present}.items():
            near = left < box.x[1] and right > box.x[0] and front < box.y[1] and back > box.y[0]
            if (near and bottom < box.z[1]) and (
                box_hits(path, self.config.body_mm, box)
                or self._nozzle_hits(path, box, labware.get(name))
            ):
                yield name

    def _nozzle_hits(self, path: Segment, box: Box, labware: Labware | None) -> bool:
        radius, length = self.config.nozzle_radius_mm, self.config.nozzle_length_mm
        for offset in self.config.nozzles_mm.values():
            tip_path = shifted(path[0], offset), shifted(path[1], offset)
            level = clip(tip_path, 2, box.z[0] - length, box.z[1])
            if level and disc_hits(level, radius, box) and not in_mouth(level, radius, labware):
                return True
        return False


def in_mouth(path: Segment, radius: float, labware: Labware | None) -> Vessel | None:
    """A mouth is convex, so a path that starts and ends inside one never leaves it."""
    vessel = labware.vessel_at(path[0][0], path[0][1], radius) if labware else None
    mouth = vessel.mouth if vessel else None
    if mouth and all(mouth.holds(x, y, radius) and z >= mouth.bottom for x, y, z in path):
        return vessel
    return None
