"""The lens, the lamp and the sensor."""

import math

import numpy as np
from numpy.typing import NDArray

from simulators.camera.scene import Triple, View

Floats = NDArray[np.float32]

EXPOSURE = 0.56
"""The share of full scale that white reaches under the middle of the lamp."""
FLARE = 0.006
KEYSTONE_PER_MM = (1.5e-4, 4e-4)
LAMP_OFFSET_MM = (-18.0, 12.0)
LAMP_HEIGHT_MM = 300.0
# The colour filters overlap, so colours look paler than they are. Red overlaps enough that a cyan
# dye, which lies outside sRGB, still gives it a positive signal, as light must.
CROSSTALK = np.array([[0.56, 0.36, 0.08], [0.08, 0.80, 0.12], [0.03, 0.23, 0.74]], np.float32)
_D65 = np.array([0.95047, 1.0, 1.08883])
_XYZ_TO_RGB = np.array(
    [[3.24045, -1.53714, -0.49853], [-0.96927, 1.87601, 0.04156], [0.05564, -0.20403, 1.05723]]
)


def deck_to_image(view: View) -> NDArray[np.float64]:
    turn = math.radians(view.rotation_deg)
    scale = view.height / view.field_mm
    centred = np.array([[1, 0, -view.centre_mm[0]], [0, 1, -view.centre_mm[1]], [0, 0, 1]])
    tilted = np.array([[1, 0, 0], [0, 1, 0], [*KEYSTONE_PER_MM, 1]])
    cos, sin = scale * math.cos(turn), scale * math.sin(turn)
    sensor = np.array([[cos, -sin, view.width / 2], [-sin, -cos, view.height / 2], [0, 0, 1]])
    return np.asarray(sensor @ tilted @ centred, np.float64)


def deck_under_pixels(view: View) -> tuple[Floats, Floats]:
    """The deck's x and y at every pixel."""
    columns = np.arange(view.width, dtype=np.float32)[None, :]
    rows = np.arange(view.height, dtype=np.float32)[:, None]
    inverse = np.linalg.inv(deck_to_image(view)).astype(np.float32)
    x, y, depth = (a * columns + (b * rows + c) for a, b, c in inverse)
    return x / depth, y / depth


def lamp(view: View, x: Floats, y: Floats) -> Floats:
    """Light falls off with the fourth power of the cosine, from a lamp that is off centre."""
    across = x - (view.centre_mm[0] + LAMP_OFFSET_MM[0])
    along = y - (view.centre_mm[1] + LAMP_OFFSET_MM[1])
    falloff = 1 / (1 + (across**2 + along**2) / LAMP_HEIGHT_MM**2) ** 2
    return np.asarray(EXPOSURE * view.light * falloff, np.float32)


def sensed_from_srgb(srgb: Triple) -> Floats:
    coded = np.array(srgb) / 255
    return _sensed(np.where(coded > 0.04045, ((coded + 0.055) / 1.055) ** 2.4, coded / 12.92))


def sensed_from_lab(lab: Triple) -> Floats:
    middle = (lab[0] + 16) / 116
    roots = np.array([middle + lab[1] / 500, middle, middle - lab[2] / 200])
    relative = np.where(roots > 6 / 29, roots**3, (roots - 4 / 29) * 108 / 841)
    return _sensed(_XYZ_TO_RGB @ (relative * _D65))


def _sensed(rgb: NDArray[np.float64]) -> Floats:
    """Linear blue, green and red as the sensor sees them under unit light."""
    return np.asarray(np.maximum(CROSSTALK @ rgb, 0)[::-1] + FLARE, np.float32)


_STEPS = np.linspace(0, 1, 4096)
_CURVE = np.rint(
    255 * np.where(_STEPS > 0.0031308, 1.055 * _STEPS ** (1 / 2.4) - 0.055, 12.92 * _STEPS)
).astype(np.uint8)


def digitise(exposure: Floats) -> NDArray[np.uint8]:
    steps = np.clip(exposure, 0, 1) * (len(_CURVE) - 1) + 0.5
    return np.asarray(_CURVE.take(steps.astype(np.uint16)), np.uint8)
