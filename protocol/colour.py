"""Colour arithmetic: sRGB, XYZ, CIELAB (D65, 2°), CIEDE2000 and spectra.

Every function works on the last axis and broadcasts over the leading ones.
"""

from types import ModuleType
from typing import TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from protocol.cie_tables import OBSERVER_AND_D65

Floats = NDArray[np.float64]
Number = TypeVar("Number", float, Floats)

VISIBLE_NM = (400.0, 700.0)
WIDEST_GAP_NM = 20.0

_TABLE = np.array(OBSERVER_AND_D65)
_WHITE = np.array([0.3127, 0.3290, 1 - 0.3127 - 0.3290]) / 0.3290
_PRIMARIES = np.array([[0.64, 0.30, 0.15], [0.33, 0.60, 0.06], [0.03, 0.10, 0.79]])
_RGB_TO_XYZ = _PRIMARIES * np.linalg.solve(_PRIMARIES, _WHITE)
_XYZ_TO_RGB = np.linalg.inv(_RGB_TO_XYZ)
_KNEE = 6 / 29
_OPPONENTS = np.array([[0.0, 500.0, 0.0], [116.0, -500.0, 200.0], [0.0, 0.0, -200.0]])
_FROM_OPPONENTS = np.linalg.inv(_OPPONENTS)
_BLACK_OFFSET = np.array([16.0, 0.0, 0.0])


def _floats(values: ArrayLike) -> Floats:
    return np.asarray(values, dtype=np.float64)


def srgb_to_linear(srgb: ArrayLike) -> Floats:
    """sRGB (0-255) to linear RGB (0-1)."""
    encoded = _floats(srgb) / 255
    curve = ((np.maximum(encoded, 0.04045) + 0.055) / 1.055) ** 2.4
    return np.where(encoded <= 0.04045, encoded / 12.92, curve)


def linear_to_srgb(linear: ArrayLike) -> Floats:
    """Linear RGB (0-1) to sRGB (0-255, not rounded), clipped to the gamut."""
    light = np.clip(_floats(linear), 0, 1)
    return 255 * np.where(light <= 0.0031308, 12.92 * light, 1.055 * light ** (1 / 2.4) - 0.055)


def linear_to_xyz(linear: ArrayLike) -> Floats:
    """Linear RGB to XYZ, with white at Y = 1."""
    return _floats(_floats(linear) @ _RGB_TO_XYZ.T)


def xyz_to_linear(xyz: ArrayLike) -> Floats:
    """XYZ to linear RGB, which leaves 0-1 for a colour outside the gamut."""
    return _floats(xyz) @ _XYZ_TO_RGB.T


def xyz_to_lab(xyz: ArrayLike) -> Floats:
    relative = _floats(xyz) / _WHITE
    root = np.where(relative > _KNEE**3, np.cbrt(relative), relative / (3 * _KNEE**2) + 4 / 29)
    return _floats(root @ _OPPONENTS - _BLACK_OFFSET)


def lab_to_roots(lab: ArrayLike) -> Floats:
    """CIELAB's f(X), f(Y) and f(Z), in which it is linear."""
    return _floats((_floats(lab) + _BLACK_OFFSET) @ _FROM_OPPONENTS)


def roots_to_xyz(root: Floats) -> Floats:
    return _floats(np.where(root > _KNEE, root**3, 3 * _KNEE**2 * (root - 4 / 29)) * _WHITE)


def root_slope(root: Floats) -> Floats:
    """The derivative of `roots_to_xyz`."""
    return _floats(3 * np.maximum(root, _KNEE) ** 2 * _WHITE)


def lab_to_xyz(lab: ArrayLike) -> Floats:
    return roots_to_xyz(lab_to_roots(lab))


def linear_to_lab(linear: ArrayLike) -> Floats:
    return xyz_to_lab(linear_to_xyz(linear))


def lab_to_linear(lab: ArrayLike) -> Floats:
    return xyz_to_linear(lab_to_xyz(lab))


def srgb_to_lab(srgb: ArrayLike) -> Floats:
    """sRGB (0-255) to CIELAB."""
    return linear_to_lab(srgb_to_linear(srgb))


def lab_to_srgb(lab: ArrayLike) -> Floats:
    """CIELAB to sRGB (0-255, not rounded), clipped to the gamut."""
    return linear_to_srgb(lab_to_linear(lab))


def displayed(lab: ArrayLike) -> list[int]:
    """One colour's `srgb`, as a measurement gives it: clipped to the gamut, and rounded."""
    return [round(channel) for channel in lab_to_srgb(lab).tolist()]


def vividness(chroma: Number) -> Number:
    """CIEDE2000's measure of chroma, from 0 for grey towards 1."""
    cube = chroma * chroma * chroma  # a power of an array is far slower
    seventh = cube * cube * chroma
    share: Number = (seventh / (seventh + 25.0**7)) ** 0.5
    return share


def ciede2000_weights(
    light: Number, chroma: Number, hue: Number, maths: ModuleType
) -> tuple[Number, Number, Number, Number]:
    """S_L, S_C, S_H and R_T. `maths` is numpy for arrays, or the much quicker math for floats."""
    from_mid_grey = (light - 50) ** 2
    hue_weight = (
        1
        - 0.17 * maths.cos(hue - np.pi / 6)
        + 0.24 * maths.cos(2 * hue)
        + 0.32 * maths.cos(3 * hue + np.pi / 30)
        - 0.20 * maths.cos(4 * hue - 0.35 * np.pi)
    )
    from_blue = ((hue * (180 / np.pi) - 275) / 25) ** 2
    is_near = from_blue < 50  # further off it is lost in rounding, and such tiny numbers are slow
    blueness = maths.exp(-from_blue * is_near) * is_near
    return (
        1 + 0.015 * from_mid_grey / maths.sqrt(20 + from_mid_grey),
        1 + 0.045 * chroma,
        1 + 0.015 * chroma * hue_weight,
        -2 * vividness(chroma) * maths.sin(np.pi / 3 * blueness),
    )


def _chroma(a: Floats, b: Floats) -> Floats:
    """This and the next are several times as quick as `hypot` and `%`."""
    return np.sqrt(a * a + b * b)


def _within_a_turn(radians: Floats) -> Floats:
    return radians - 2 * np.pi * np.floor(radians / (2 * np.pi))


def _ciede2000(a: ArrayLike, b: ArrayLike, *, both_ways: bool) -> Floats:
    first, second = _floats(a), _floats(b)
    l1, a1, b1 = (first[..., axis] for axis in range(3))
    l2, a2, b2 = (second[..., axis] for axis in range(3))
    stretch = 1.5 - vividness((_chroma(a1, b1) + _chroma(a2, b2)) / 2) / 2
    a1, a2 = a1 * stretch, a2 * stretch
    c1, c2 = _chroma(a1, b1), _chroma(a2, b2)
    h1 = _within_a_turn(np.arctan2(b1, a1))
    turn = _within_a_turn(np.arctan2(b2, a2)) - h1
    turn = turn - 2 * np.pi * np.rint(turn / (2 * np.pi))
    if both_ways:
        turn = np.array([turn, turn - np.copysign(2 * np.pi, turn) * (np.abs(turn) > np.pi / 2)])
    # A grey has no hue, but then the hue term is zero and the mean hue does not matter.
    hue = _within_a_turn(h1 + turn / 2)
    s_light, s_chroma, s_hue, rotation = ciede2000_weights((l1 + l2) / 2, (c1 + c2) / 2, hue, np)
    d_light, d_chroma = (l2 - l1) / s_light, (c2 - c1) / s_chroma
    d_hue = 2 * np.sqrt(c1 * c2) * np.sin(turn / 2) / s_hue
    return np.asarray(np.sqrt(d_light**2 + d_chroma**2 + d_hue**2 + rotation * d_chroma * d_hue))


def delta_e(a: ArrayLike, b: ArrayLike) -> Floats:
    """The CIEDE2000 difference between CIELAB colours, after Sharma, Wu and Dalal (2005)."""
    return _ciede2000(a, b, both_ways=False)


def delta_e_both_ways(a: ArrayLike, b: ArrayLike) -> Floats:
    """CIEDE2000, then its value the long way round the hue circle, along a new first axis.

    The formula jumps from one to the other as two hues pass through opposition. For hues within
    a right angle of each other the two are the same.
    """
    return _ciede2000(a, b, both_ways=True)


def tristimulus_weights(wavelengths_nm: ArrayLike) -> Floats:
    """The matrix that takes transmittances at these wavelengths, in any order, to XYZ.

    The outermost readings stand for the faint tails of the observer beyond them.
    """
    given = _floats(wavelengths_nm)
    if given.ndim != 1 or given.size < 2 or not np.isfinite(given).all():
        raise ValueError("a spectrum needs a list of finite wavelengths")
    order = np.argsort(given)
    grid = given[order]
    if grid[0] > VISIBLE_NM[0] or grid[-1] < VISIBLE_NM[1]:
        raise ValueError(
            f"a colour needs a spectrum that covers {VISIBLE_NM[0]:g}-{VISIBLE_NM[1]:g} nm; "
            f"this one covers {grid[0]:g}-{grid[-1]:g} nm"
        )
    gaps = np.diff(grid)
    widest = gaps[(grid[1:] > VISIBLE_NM[0]) & (grid[:-1] < VISIBLE_NM[1])].max()
    if widest > WIDEST_GAP_NM:
        raise ValueError(
            f"a colour needs a reading at least every {WIDEST_GAP_NM:g} nm of the visible range; "
            f"this spectrum has a gap of {widest:g} nm"
        )
    nm, response = _TABLE[:, 0], _TABLE[:, 1:4] * _TABLE[:, 4:]
    widths = np.convolve(np.diff(np.clip(grid, nm[0], nm[-1])), [0.5, 0.5])
    weights = np.stack([np.interp(grid, nm, band) * widths for band in response.T], axis=-1)
    for end, tail in ((0, np.minimum(nm, grid[0])), (-1, np.maximum(nm, grid[-1]))):
        weights[end] += np.trapezoid(response, tail, axis=0)
    return _floats((weights / weights.sum(axis=0) * _WHITE)[np.argsort(order)])


def spectrum_to_lab(wavelengths_nm: ArrayLike, transmittance: ArrayLike) -> Floats:
    """The colour of daylight (D65, 2°) seen through a sample; transmittance is 1 when clear."""
    weights, light = tristimulus_weights(wavelengths_nm), _floats(transmittance)
    if light.shape[-1:] != (len(weights),):
        raise ValueError(f"expected {len(weights)} transmittances, one for each wavelength")
    if not np.isfinite(light).all():
        raise ValueError("a transmittance is not a finite number")
    return xyz_to_lab(light @ weights)
