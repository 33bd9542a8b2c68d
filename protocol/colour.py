"""Colour arithmetic: sRGB, XYZ, CIELAB (D65, 2°), CIEDE2000 and spectra.

Every function works on the last axis and broadcasts over the leading ones.
"""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from protocol.cie_tables import OBSERVER_AND_D65

Floats = NDArray[np.float64]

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
    return _floats(linear) @ _RGB_TO_XYZ.T


def xyz_to_linear(xyz: ArrayLike) -> Floats:
    """XYZ to linear RGB, which leaves 0-1 for a colour outside the gamut."""
    return _floats(xyz) @ _XYZ_TO_RGB.T


def xyz_to_lab(xyz: ArrayLike) -> Floats:
    relative = _floats(xyz) / _WHITE
    root = np.where(relative > _KNEE**3, np.cbrt(relative), relative / (3 * _KNEE**2) + 4 / 29)
    return root @ _OPPONENTS - _BLACK_OFFSET


def lab_to_xyz(lab: ArrayLike) -> Floats:
    root = (_floats(lab) + _BLACK_OFFSET) @ _FROM_OPPONENTS
    return np.where(root > _KNEE, root**3, 3 * _KNEE**2 * (root - 4 / 29)) * _WHITE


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


def _vividness(chroma: Floats) -> Floats:
    seventh = chroma**7
    return np.sqrt(seventh / (seventh + 25.0**7))


def delta_e(a: ArrayLike, b: ArrayLike) -> Floats:
    """The CIEDE2000 difference between CIELAB colours, after Sharma, Wu and Dalal (2005)."""
    first, second = _floats(a), _floats(b)
    l1, a1, b1 = first[..., 0], first[..., 1], first[..., 2]
    l2, a2, b2 = second[..., 0], second[..., 1], second[..., 2]
    stretch = 1.5 - _vividness((np.hypot(a1, b1) + np.hypot(a2, b2)) / 2) / 2
    a1, a2 = a1 * stretch, a2 * stretch
    c1, c2 = np.hypot(a1, b1), np.hypot(a2, b2)
    h1 = np.arctan2(b1, a1) % (2 * np.pi)
    turn = np.arctan2(b2, a2) % (2 * np.pi) - h1
    turn = turn - 2 * np.pi * np.rint(turn / (2 * np.pi))
    # A grey has no hue, but then the hue term is zero and the mean hue does not matter.
    hue = (h1 + turn / 2) % (2 * np.pi)
    chroma = (c1 + c2) / 2
    from_mid_grey = ((l1 + l2) / 2 - 50) ** 2
    hue_weight = (
        1
        - 0.17 * np.cos(hue - np.pi / 6)
        + 0.24 * np.cos(2 * hue)
        + 0.32 * np.cos(3 * hue + np.pi / 30)
        - 0.20 * np.cos(4 * hue - 0.35 * np.pi)
    )
    d_light = (l2 - l1) / (1 + 0.015 * from_mid_grey / np.sqrt(20 + from_mid_grey))
    d_chroma = (c2 - c1) / (1 + 0.045 * chroma)
    d_hue = 2 * np.sqrt(c1 * c2) * np.sin(turn / 2) / (1 + 0.015 * chroma * hue_weight)
    blueness = np.exp(-(((np.degrees(hue) - 275) / 25) ** 2))
    rotation = -2 * _vividness(chroma) * np.sin(np.pi / 3 * blueness)
    return _floats(np.sqrt(d_light**2 + d_chroma**2 + d_hue**2 + rotation * d_chroma * d_hue))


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
