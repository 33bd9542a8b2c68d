"""A spectrum as a picture, for planners that reason from images."""

from collections.abc import Sequence
from itertools import groupby
from math import ceil

import cv2
import numpy as np

_WIDTH, _HEIGHT = 720, 420
_LEFT, _RIGHT, _TOP, _BOTTOM = 70, 700, 40, 365
_INK, _GRID, _LINE = (40, 40, 40), (225, 225, 225), (170, 90, 20)


def spectrum_png(
    title: str, wavelengths_nm: Sequence[float], absorbance: Sequence[float | None]
) -> bytes:
    """Points that are None leave a gap."""
    picture = np.full((_HEIGHT, _WIDTH, 3), 255, np.uint8)
    first, last = wavelengths_nm[0], wavelengths_nm[-1]
    highest = max((value for value in absorbance if value is not None), default=0)
    tick = next((size for size in (0.02, 0.05, 0.1, 0.2) if highest <= 6 * size), 0.5)
    ticks = max(1, ceil(highest / tick))

    def pixel(nm: float, value: float) -> tuple[int, int]:
        x = _LEFT + (nm - first) / (last - first) * (_RIGHT - _LEFT)
        return round(x), round(_BOTTOM - value / (ticks * tick) * (_BOTTOM - _TOP))

    def write(text: str, x: int, y: int) -> None:
        cv2.putText(picture, text, (x, y), cv2.FONT_HERSHEY_SIMPLEX, 0.5, _INK, 1, cv2.LINE_AA)

    for index in range(ticks + 1):
        _, y = pixel(first, index * tick)
        cv2.line(picture, (_LEFT, y), (_RIGHT, y), _GRID)
        write(f"{index * tick:.2f}", _LEFT - 46, y + 5)
    for nm in range(ceil(first / 50) * 50, int(last) + 1, 50):
        x, _ = pixel(nm, 0)
        cv2.line(picture, (x, _TOP), (x, _BOTTOM), _GRID)
        write(str(nm), x - 14, _BOTTOM + 20)
    cv2.rectangle(picture, (_LEFT, _TOP), (_RIGHT, _BOTTOM), _INK)
    write(f"Absorbance of {title}", _LEFT, _TOP - 14)
    write("Wavelength (nm)", (_LEFT + _RIGHT) // 2 - 60, _HEIGHT - 12)
    points = zip(wavelengths_nm, absorbance, strict=True)
    for _, run in groupby(points, key=lambda point: point[1] is None):
        if line := [pixel(nm, value) for nm, value in run if value is not None]:
            cv2.polylines(picture, [np.array(line, np.int32)], False, _LINE, 2, cv2.LINE_AA)
    return cv2.imencode(".png", picture)[1].tobytes()
