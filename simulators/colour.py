"""Spectra to CIELAB (D65, 2°) and CIEDE2000, written apart from the daemon's own."""

from collections.abc import Sequence
from math import atan2, cos, degrees, exp, hypot, radians, sin, sqrt

import numpy as np
from numpy.typing import NDArray

Lab = tuple[float, float, float]
Spectrum = NDArray[np.float64]

WAVELENGTHS_NM: Spectrum = np.arange(380, 781, 10, dtype=np.float64)

# At each wavelength: the CIE 1931 2° observer's x, y and z, then CIE illuminant D65.
_CIE = np.array(
    [
        (0.001368, 0.000039, 0.006450, 49.9755),
        (0.004243, 0.000120, 0.020050, 54.6482),
        (0.014310, 0.000396, 0.067850, 82.7549),
        (0.043510, 0.001210, 0.207400, 91.486),
        (0.134380, 0.004000, 0.645600, 93.4318),
        (0.283900, 0.011600, 1.385600, 86.6823),
        (0.348280, 0.023000, 1.747060, 104.865),
        (0.336200, 0.038000, 1.772110, 117.008),
        (0.290800, 0.060000, 1.669200, 117.812),
        (0.195360, 0.090980, 1.287640, 114.861),
        (0.095640, 0.139020, 0.812950, 115.923),
        (0.032010, 0.208020, 0.465180, 108.811),
        (0.004900, 0.323000, 0.272000, 109.354),
        (0.009300, 0.503000, 0.158200, 107.802),
        (0.063270, 0.710000, 0.078250, 104.79),
        (0.165500, 0.862000, 0.042160, 107.689),
        (0.290400, 0.954000, 0.020300, 104.405),
        (0.433450, 0.994950, 0.008750, 104.046),
        (0.594500, 0.995000, 0.003900, 100),
        (0.762100, 0.952000, 0.002100, 96.3342),
        (0.916300, 0.870000, 0.001650, 95.788),
        (1.026300, 0.757000, 0.001100, 88.6856),
        (1.062200, 0.631000, 0.000800, 90.0062),
        (1.002600, 0.503000, 0.000340, 89.5991),
        (0.854450, 0.381000, 0.000190, 87.6987),
        (0.642400, 0.265000, 0.000050, 83.2886),
        (0.447900, 0.175000, 0.000020, 83.6992),
        (0.283500, 0.107000, 0.000000, 80.0268),
        (0.164900, 0.061000, 0.000000, 80.2146),
        (0.087400, 0.032000, 0.000000, 82.2778),
        (0.046770, 0.017000, 0.000000, 78.2842),
        (0.022700, 0.008210, 0.000000, 69.7213),
        (0.011359, 0.004102, 0.000000, 71.6091),
        (0.005790, 0.002091, 0.000000, 74.349),
        (0.002899, 0.001047, 0.000000, 61.604),
        (0.001440, 0.000520, 0.000000, 69.8856),
        (0.000690, 0.000249, 0.000000, 75.087),
        (0.000332, 0.000120, 0.000000, 63.5927),
        (0.000166, 0.000060, 0.000000, 46.4182),
        (0.000083, 0.000030, 0.000000, 66.8054),
        (0.000042, 0.000015, 0.000000, 63.3828),
    ]
)
_WEIGHTS = _CIE[:, :3] * _CIE[:, 3:]
_WEIGHTS /= _WEIGHTS.sum(axis=0)  # a clear sample is the white point


def spectrum_to_lab(transmittance: Spectrum) -> Lab:
    x, y, z = (_lightness_curve(ratio) for ratio in (transmittance @ _WEIGHTS).tolist())
    return 116 * y - 16, 500 * (x - y), 200 * (y - z)


def _lightness_curve(ratio: float) -> float:
    return float(ratio ** (1 / 3)) if ratio > 216 / 24389 else ratio * 841 / 108 + 4 / 29


def delta_e(first: Sequence[float], second: Sequence[float]) -> float:
    """The CIEDE2000 difference between two Lab colours."""
    (l1, a1, b1), (l2, a2, b2) = first, second
    stretch = 1.5 - _vividness((hypot(a1, b1) + hypot(a2, b2)) / 2) / 2
    c1, c2 = hypot(a1 * stretch, b1), hypot(a2 * stretch, b2)
    h1, h2 = degrees(atan2(b1, a1 * stretch)), degrees(atan2(b2, a2 * stretch))
    turn = (h2 - h1 + 180) % 360 - 180
    hue, chroma, from_mid_grey = (h1 + turn / 2) % 360, (c1 + c2) / 2, (l1 + l2) / 2 - 50
    hue_weight = (
        1
        - 0.17 * cos(radians(hue - 30))
        + 0.24 * cos(radians(2 * hue))
        + 0.32 * cos(radians(3 * hue + 6))
        - 0.20 * cos(radians(4 * hue - 63))
    )
    d_light = (l2 - l1) / (1 + 0.015 * from_mid_grey**2 / sqrt(20 + from_mid_grey**2))
    d_chroma = (c2 - c1) / (1 + 0.045 * chroma)
    d_hue = 2 * sqrt(c1 * c2) * sin(radians(turn / 2)) / (1 + 0.015 * chroma * hue_weight)
    rotation = -2 * _vividness(chroma) * sin(radians(60 * exp(-(((hue - 275) / 25) ** 2))))
    return sqrt(d_light**2 + d_chroma**2 + d_hue**2 + rotation * d_chroma * d_hue)


def _vividness(chroma: float) -> float:
    return sqrt(chroma**7 / (chroma**7 + 25**7))
