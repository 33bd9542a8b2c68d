"""Finds a way for the head: straight if it can, else over, else around."""

from heapq import heappop, heappush
from itertools import pairwise
from math import dist

from interlocks.barrier import Barrier
from protocol.geometry import Box, Point

_CLEARANCE_MM = 1.0
# Going around is quadratic in corners, and admission must stay quick.
_MAX_OBSTRUCTIONS = 12


class Router:
    def __init__(self, travel: Box, barriers: list[Barrier]) -> None:
        self._travel, self._barriers = travel, barriers
        ceiling = travel.high[2]
        tops = {barrier.extent.high[2] + _CLEARANCE_MM for barrier in barriers}
        self._heights = sorted({min(top, ceiling) for top in tops} | {ceiling})

    def route(self, start: Point, end: Point) -> list[Point]:
        """The points after `start`. If there is no way, the plainest path, for the interlock to
        refuse with the name of what is in the way."""
        if start == end:
            return []
        level = max(start[2], end[2])
        plain = _via(start, [], end, level)
        if self._is_clear(start, plain):
            return plain
        higher = [height for height in self._heights if height > level]
        if not any(barrier.holds(start) or barrier.holds(end) for barrier in self._barriers):
            for height in higher:
                if self._is_clear(start, path := _via(start, [], end, height)):
                    return path
            for height in dict.fromkeys([self._travel.high[2], level, min(start[2], end[2])]):
                if path := self._around(start, end, height):
                    return path
            if (side := self._out_from_under(start)) is not None:
                return [side, *self.route(side, end)]
        return _via(start, [], end, max([level, *higher]))

    def _out_from_under(self, start: Point) -> Point | None:
        """If something hangs over the head, the nearest place beside it from which to rise."""
        (x, y, z), ceiling = start, self._travel.high[2]
        if (overhang := self._in_the_way(start, (x, y, ceiling))) is None:
            return None
        low, high = overhang.extent.grown(_CLEARANCE_MM)
        sides = [(low[0], y, z), (high[0], y, z), (x, low[1], z), (x, high[1], z)]
        for side in sorted(sides, key=lambda side: dist(start, side)):
            if self._travel.contains(side) and self._is_clear(start, [side, (*side[:2], ceiling)]):
                return side
        return None

    def _is_clear(self, start: Point, path: list[Point]) -> bool:
        return not any(self._in_the_way(a, b) for a, b in pairwise([start, *path]))

    def _in_the_way(self, start: Point, end: Point) -> Barrier | None:
        for barrier in self._barriers:
            if barrier.contact(start, end):
                return barrier
        return None

    def _around(self, start: Point, end: Point, height: float) -> list[Point]:
        """The shortest level path over the corners of whatever is found to be in the way."""
        first, last = (start[0], start[1], height), (end[0], end[1], height)
        if self._in_the_way(start, first) or self._in_the_way(last, end):
            return []
        obstructions: list[Barrier] = []
        corners: list[Point] = []
        while len(obstructions) < _MAX_OBSTRUCTIONS:
            legs = pairwise([first, *corners, last])
            if (
                found := next(filter(None, (self._in_the_way(*leg) for leg in legs)), None)
            ) is None:
                return _via(start, corners, end, height)
            obstructions.append(found)
            if (shortest := self._shortest(first, last, obstructions)) is None:
                break
            corners = shortest
        return []

    def _shortest(self, first: Point, last: Point, avoided: list[Barrier]) -> list[Point] | None:
        extents = [barrier.extent.grown(_CLEARANCE_MM) for barrier in avoided]
        unvisited = {last} | {
            corner
            for low, high in extents
            for x in (low[0], high[0])
            for y in (low[1], high[1])
            if self._travel.contains(corner := (x, y, first[2]))
        }
        frontier: list[tuple[float, float, list[Point]]] = [(0.0, 0.0, [first])]
        while frontier:
            _, length, path = heappop(frontier)
            here = path[-1]
            if len(path) > 1 and here not in unvisited:
                continue
            if any(barrier.contact(path[-2], here) for barrier in avoided if len(path) > 1):
                continue
            if here == last:
                return path[1:-1]
            unvisited.discard(here)
            for corner in unvisited:
                further = length + dist(here, corner)
                heappush(frontier, (further + dist(corner, last), further, [*path, corner]))
        return None


def _via(start: Point, corners: list[Point], end: Point, height: float) -> list[Point]:
    """Z moves on its own line, because the axes of a straight move all go together."""
    points = [start, (start[0], start[1], height), *corners, (end[0], end[1], height), end]
    return [point for before, point in pairwise(points) if point != before]
