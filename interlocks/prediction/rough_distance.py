"""CIEDE2000 in single precision and without angles, to sift millions of points quickly.

It only chooses points. Whatever is reported of them comes from `protocol.colour`.
"""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from protocol.colour import vividness

Rough = NDArray[Any]
"""Of single precision."""

ROUGHNESS = 0.005
"""It is out by far less than this, in ΔE00."""

_BLUE = math.cos(math.radians(275)), math.sin(math.radians(275))
_NEVER_ZERO = 1e-12
# Rounding must not hide the long way round from a point whose hue is at a right angle.
_NEARLY_SQUARE = 1e-5


def rough_distances(colours: Rough, points: Rough, *, both_ways: bool) -> list[Rough]:
    """L, a and b are along the first axis. With `both_ways`, as `delta_e_both_ways`."""
    (l1, a1, b1), (l2, a2, b2) = colours, points
    stretch = 1.5 - vividness((_length(a1, b1) + _length(a2, b2)) / 2) / 2
    (c1, x1, y1), (c2, x2, y2) = _polar(a1 * stretch, b1), _polar(a2 * stretch, b2)
    # The sum of two hues and the normal to their difference both lie along their mean, and one of
    # them is long enough to show it.
    dx, dy, side = x2 - x1, y2 - y1, np.copysign(np.float32(1), x1 * y2 - y1 * x2)
    _, cos, sin = _polar(x1 + x2 + side * dy, y1 + y2 - side * dx)
    chroma, from_mid_grey = (c1 + c2) / 2, (l2 / 2 + (l1 / 2 - 50)) ** 2
    d_light = (l2 - l1) / (1 + 0.015 * from_mid_grey / np.sqrt(20 + from_mid_grey))
    d_chroma = (c2 - c1) / (1 + 0.045 * chroma)
    without_hue, twist = d_light**2 + d_chroma**2, -2 * vividness(chroma) * d_chroma
    across, blue = np.sqrt(c1 * c2) * (dy * cos - dx * sin), _BLUE[0] * cos + _BLUE[1] * sin
    even, odd = _hue_weight(cos, sin)
    # R_T is nil a right angle from blue, so only one of two opposite hues has any.
    twist *= _rotation(np.abs(blue))
    own_twist, hue_scale = twist * (blue > 0), 0.015 * chroma

    def distance(weight: Rough, twist: Rough) -> Rough:
        d_hue = across / (1 + hue_scale * weight)
        return np.asarray(np.sqrt(without_hue + d_hue * (d_hue + twist)))

    found = [distance(even + odd, own_twist)]
    if both_ways:  # the long way round, the mean hue is the opposite one and ΔH changes its sign
        turned = distance(even - odd, own_twist - twist)
        found.append(np.where(x1 * x2 + y1 * y2 < _NEARLY_SQUARE, turned, found[0]))
    return found


def _length(x: Rough, y: Rough) -> Rough:
    return np.asarray(np.sqrt(x * x + y * y))


def _polar(x: Rough, y: Rough) -> tuple[Rough, Rough, Rough]:
    """The length, and the cosine and sine of the angle."""
    length = _length(x, y) + _NEVER_ZERO
    return length, x / length, y / length


def _wave(height: float, degrees: float) -> tuple[float, float]:
    """The multiples of cos h and sin h that make up `height` × cos(h - `degrees`)."""
    return height * math.cos(math.radians(degrees)), height * math.sin(math.radians(degrees))


def _hue_weight(cos: Rough, sin: Rough) -> tuple[Rough, Rough]:
    """The terms of T that are the same for the opposite hue, and those that change their sign."""
    (a1, b1), (a3, b3), (a4, b4) = _wave(-0.17, 30), _wave(0.32, -6), _wave(-0.20, 63)
    doubled = 2 * cos
    cos2, sin2 = doubled * cos - 1, doubled * sin
    # cos 3h = cos h (2 cos 2h - 1), sin 3h = sin h (2 cos 2h + 1), and 4h is twice 2h.
    even = (1 - a4) + cos2 * (0.24 + 2 * a4 * cos2 + 2 * b4 * sin2)
    return even, cos * (a1 - a3 + 2 * a3 * cos2) + sin * (b1 + b3 + 2 * b3 * cos2)


def _rotation(cos_from_blue: Rough) -> Rough:
    chord = 2 - 2 * cos_from_blue
    # The square of the angle, from that of its chord. Where the series falls short, R_T is nil.
    angle = chord * (1 + chord * (1 / 12 + chord * (1 / 90 + chord / 560)))
    return np.asarray(np.sin(math.pi / 3 * np.exp(angle * -(math.radians(25) ** -2))))
