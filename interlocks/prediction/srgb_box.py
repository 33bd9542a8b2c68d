"""Whether regions of CIELAB reach into a box of sRGB.

A region is a ball in its own coordinates, and the box has flat faces in linear RGB. The map from
one to the other is bounded over a cube by its slope and the most that it can bend. Cubes that might
reach the box are cut into eight, until none is left or a colour of the region is found inside.
Nothing is sampled, so a "no" is certain however thin the box is.
"""

from collections.abc import Sequence
from itertools import product

import numpy as np

from interlocks.prediction.region import Region
from protocol.colour import (
    Floats,
    lab_to_roots,
    root_slope,
    roots_to_xyz,
    srgb_to_linear,
    xyz_to_linear,
)
from protocol.srgb import SrgbBox

# Past either of these the region is taken to touch. By then it is within about 1 % of its radius.
_MOST_CUTS, _MOST_CUBES = 8, 2048
_EIGHTHS = np.array(list(product((-1.0, 1.0), repeat=3)))
_TO_LINEAR = xyz_to_linear(np.eye(3))
_RISING, _FALLING = np.maximum(_TO_LINEAR, 0), np.minimum(_TO_LINEAR, 0)


def touches(regions: Sequence[Region], box: SrgbBox) -> bool:
    low, high = _faces(box)
    centres = np.array([each.centre for each in regions])
    axes: Floats = np.linalg.inv(np.array([each.metric / each.radius for each in regions])).mT
    origins = lab_to_roots(centres)
    axes = lab_to_roots(centres[:, None] + axes) - origins[:, None]
    owners, middles, half = np.arange(len(regions)), np.zeros((len(regions), 3)), 1.0
    for _ in range(_MOST_CUTS):
        in_ball = middles / np.maximum(1, np.linalg.norm(middles, axis=1, keepdims=True))
        tried = xyz_to_linear(roots_to_xyz(origins[owners] + _along(in_ball, axes[owners])))
        if ((low <= tried) & (tried <= high)).all(axis=1).any():
            return True
        least, most = _reach(origins[owners], axes[owners], middles, half)
        may_touch = ~((most < low) | (high < least)).any(axis=1)
        half /= 2
        owners = owners[may_touch].repeat(8)
        middles = (middles[may_touch, None] + half * _EIGHTHS).reshape(-1, 3)
        meets_ball = np.linalg.norm(np.maximum(np.abs(middles) - half, 0), axis=1) <= 1
        owners, middles = owners[meets_ball], middles[meets_ball]
        if not 0 < len(owners) <= _MOST_CUBES:
            break
    return len(owners) > 0


def _faces(box: SrgbBox) -> tuple[Floats, Floats]:
    """In linear RGB. Rounding moves each out by a half, and clipping removes those at the ends."""
    low, high = np.array(box.spans, dtype=float).T
    return (
        np.where(low > 0, srgb_to_linear(low - 0.5), -np.inf),
        np.where(high < 255, srgb_to_linear(high + 0.5), np.inf),
    )


def _along(points: Floats, axes: Floats) -> Floats:
    return (points[:, None] @ axes)[:, 0]


def _reach(origins: Floats, axes: Floats, middles: Floats, half: float) -> tuple[Floats, Floats]:
    """The least and the most linear RGB over the part of each cube that is in the unit ball."""
    roots = origins + _along(middles, axes)
    xyz, slope = roots_to_xyz(roots), root_slope(roots)
    # X, Y and Z are convex in their roots: above the tangent, and furthest from it at an end.
    span = half * np.abs(axes).sum(axis=1)
    bend = np.maximum(*(roots_to_xyz(roots + end) - xyz - slope * end for end in (span, -span)))
    gradients = (axes * slope[:, None]) @ _TO_LINEAR
    over_cube, over_ball = half * np.abs(gradients).sum(axis=1), np.linalg.norm(gradients, axis=1)
    linear, off_centre = xyz @ _TO_LINEAR, _along(middles, gradients)
    return (
        linear - np.minimum(over_cube, over_ball + off_centre) + bend @ _FALLING,
        linear + np.minimum(over_cube, over_ball - off_centre) + bend @ _RISING,
    )
