"""Regions of colour space, and how near to and far from a given colour they reach.

CIEDE2000 is not a metric: it has no triangle inequality, and it jumps where two hues are
opposite. So a distance is never got by adding a bound to another distance. The formula itself is
evaluated over the region, with an allowance for the gaps between the points tried.
"""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce

import numpy as np

from interlocks.prediction.rough_distance import ROUGHNESS, rough_distances
from protocol.colour import Floats, ciede2000_weights, delta_e, delta_e_both_ways, vividness


def _sphere(count: int) -> Floats:
    height = 1 - (2 * np.arange(count) + 1) / count
    turn, across = np.pi * (3 - np.sqrt(5)) * np.arange(count), np.sqrt(1 - height**2)
    return np.stack([height, across * np.cos(turn), across * np.sin(turn)], axis=1)


_SURFACE = np.vstack([np.zeros(3), _sphere(120)])
# No direction is further than this from one that is tried.
_GAP_RADIANS = 0.26
_SOLID = np.vstack([_SURFACE, *(depth * _sphere(400) for depth in (0.2, 0.4, 0.6, 0.8, 0.9, 1.0))])
# Beyond this radius the formula bends too much for the surface alone to hold its extremes.
_SMALL = 3.0
_VIVID = 15.0
# A plate of uncertain wells has millions of points, and the formula makes dozens of arrays of them.
_POINTS_AT_ONCE = 16384
_FEW_POINTS = 500


def local_metric(lab: Floats) -> Floats:
    """The matrix M for which |M d| is the ΔE00 of a small step d away from this colour."""
    return np.array(_metric_at(*lab.tolist())).reshape(3, 3)


def local_metrics(labs: Floats) -> Floats:
    """One for each row."""
    return np.array([_metric_at(*lab) for lab in labs.tolist()]).reshape(-1, 3, 3)


def _metric_at(light: float, a: float, b: float) -> tuple[float, ...]:
    stretch = 1.5 - vividness(math.hypot(a, b)) / 2
    chroma, hue = math.hypot(a * stretch, b), math.atan2(b, a * stretch) % math.tau
    light_scale, chroma_scale, hue_scale, rotation = ciede2000_weights(light, chroma, hue, math)
    cos, sin = math.cos(hue), math.sin(hue)
    skew, rest = rotation / 2 / hue_scale, math.sqrt(1 - rotation**2 / 4) / hue_scale
    return (
        1 / light_scale, 0.0, 0.0,
        0.0, (cos / chroma_scale - skew * sin) * stretch, sin / chroma_scale + skew * cos,
        0.0, -rest * sin * stretch, rest * cos,
    )  # fmt: skip


@dataclass(frozen=True, eq=False)
class Region:
    """The colours c for which |metric (c - centre)| is at most the radius."""

    centre: Floats
    metric: Floats
    radius: float

    def distance_range(self, lab: Floats) -> tuple[float, float]:
        return distance_ranges([(self, lab)])[0]


def _widened(
    radius: float, spins: bool, holds_it: bool, nearest: float, furthest: float
) -> tuple[float, float]:
    """From the extremes of the points tried to those of the whole region."""
    reach = max(radius, (furthest - nearest) / 2)
    slack = reach * (0.4 if spins else 0.04 if radius <= _SMALL else 0.1 + 0.015 * radius)
    if holds_it:
        return 0.0, furthest + slack
    # By the law of cosines, for a nearest point that lies between those tried.
    missed = (nearest + reach) * reach * _GAP_RADIANS**2
    return max(0.0, math.sqrt(max(0.0, nearest**2 - missed)) - slack), furthest + slack


def distance_ranges(pairs: Sequence[tuple[Region, Floats]]) -> list[tuple[float, float]]:
    """For each region and colour: the least and the most ΔE00 between them."""
    if not pairs:
        return []
    labs, centres = np.array([lab for _, lab in pairs]), np.array([r.centre for r, _ in pairs])
    metrics, radii = np.array([r.metric for r, _ in pairs]), np.array([r.radius for r, _ in pairs])
    axes: Floats = np.linalg.inv(metrics / radii[:, None, None]).mT
    # Around grey the hue spins, and the distance from a vivid colour swings with it.
    spins = (np.hypot(*centres.T[1:]) < 2 * radii) & (np.hypot(*labs.T[1:]) > _VIVID)
    alike = defaultdict(list)
    kinds = zip((radii <= _SMALL) & ~spins, _may_oppose(labs, centres, axes), strict=True)
    for index, kind in enumerate(kinds):
        alike[kind].append(index)
    nearest, furthest = np.empty((2, len(pairs)))
    for (small, opposes), indices in alike.items():
        tried = _SURFACE if small else _SOLID
        at_once = _POINTS_AT_ONCE // len(tried)
        for first in range(0, len(indices), at_once):
            which = indices[first : first + at_once]
            found = _extremes(labs[which], centres[which], axes[which], tried, opposes)
            nearest[which], furthest[which] = found
    holds = np.linalg.norm(metrics @ (labs - centres)[..., None], axis=(1, 2)) <= radii
    columns = (each.tolist() for each in (radii, spins, holds, nearest, furthest))
    return list(map(_widened, *columns))


def _extremes(
    labs: Floats, centres: Floats, axes: Floats, tried: Floats, opposes: bool
) -> tuple[Floats, Floats]:
    """For each colour, the least and the most ΔE00 to the points tried in its own region."""

    def distances(a: Floats, b: Floats) -> Floats:
        return delta_e_both_ways(a, b) if opposes else delta_e(a, b)[None]

    if len(labs) * len(tried) > _FEW_POINTS:
        # A rough pass finds the few points that could be an extreme, and those are worked out.
        points = (axes.mT @ tried.T + centres[..., None]).swapaxes(0, 1).astype(np.float32, "C")
        ways = rough_distances(labs.T[..., None].astype(np.float32), points, both_ways=opposes)
        lows, highs = reduce(np.minimum, ways), reduce(np.maximum, ways)
        least, most = lows.min(axis=1, keepdims=True), highs.max(axis=1, keepdims=True)
        could_be = ~((lows > least + ROUGHNESS) & (highs < most - ROUGHNESS))
        rows, columns = np.divmod(np.flatnonzero(could_be), len(tried))
        chosen = centres[rows] + (tried[columns, None] @ axes[rows])[:, 0]
        lows, highs = _span(distances(labs[rows], chosen), axis=0)
        starts = rows.searchsorted(np.arange(len(labs)))
        found = np.minimum.reduceat(lows, starts), np.maximum.reduceat(highs, starts)
        # They disagree if rounding took a point over one of the formula's jumps.
        if np.abs(np.array(found) - np.hstack([least, most]).T).max() < ROUGHNESS / 4:
            return found
    return _span(distances(labs[:, None], centres[:, None] + tried @ axes), axis=(0, 2))


def _span(values: Floats, axis: int | tuple[int, int]) -> tuple[Floats, Floats]:
    return values.min(axis=axis), values.max(axis=axis)


def _may_oppose(labs: Floats, centres: Floats, axes: Floats) -> list[bool]:
    """Whether each region reaches the half-plane of hues opposite to its colour's."""
    along_and_across = np.stack([labs[:, 1:], labs[:, :0:-1] * (-1, 1)], axis=2)
    at = (centres[:, None, 1:] @ along_and_across)[:, 0]
    reach = np.sqrt(((axes[:, :, 1:] @ along_and_across) ** 2).sum(axis=1))
    return list((at[:, 0] < reach[:, 0]) & (np.abs(at[:, 1]) < reach[:, 1]))
