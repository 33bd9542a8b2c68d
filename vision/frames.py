"""One picture from a camera, decoded or encoded only when somebody asks."""

from typing import cast

import cv2
import numpy as np
from numpy.typing import NDArray

from vision import MAX_PIXELS

Pixels = NDArray[np.uint8]
"""Height × width × 3, in OpenCV's order: blue, green, red."""

JPEG_QUALITY = 90


class BadPicture(ValueError):
    """The bytes are not a picture that can be decoded."""


def decode(data: bytes) -> Pixels:
    try:
        pixels = cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_COLOR)
    except cv2.error:  # no bytes at all, or more pixels than OpenCV will allocate
        pixels = None
    if pixels is None:
        raise BadPicture(f"not a readable picture of at most {MAX_PIXELS // 10**6} megapixels")
    return cast(Pixels, pixels)


class Frame:
    """`number` counts the source's frames; `exposed_after` is on the monotonic clock."""

    def __init__(self, number: int, exposed_after: float, picture: bytes | Pixels) -> None:
        self.number = number
        self.exposed_after = exposed_after
        self._jpeg = picture if isinstance(picture, bytes) else None
        self._pixels = None if isinstance(picture, bytes) else picture

    def pixels(self) -> Pixels:
        if self._pixels is None:
            self._pixels = decode(self.jpeg())
        return self._pixels

    def jpeg(self, width: int | None = None) -> bytes:
        """The camera's own bytes where it sent JPEG. A frame is never enlarged."""
        if width is not None and width < self.pixels().shape[1]:
            full_height, full_width = self.pixels().shape[:2]
            size = (width, max(1, round(full_height * width / full_width)))
            # Area averaging is ten times slower, and needed only past a halving.
            method = cv2.INTER_AREA if 2 * width < full_width else cv2.INTER_LINEAR
            return _encode(cast(Pixels, cv2.resize(self.pixels(), size, interpolation=method)))
        if self._jpeg is None:
            self._jpeg = _encode(self.pixels())
        return self._jpeg


def _encode(pixels: Pixels) -> bytes:
    return cv2.imencode(".jpg", pixels, [cv2.IMWRITE_JPEG_QUALITY, JPEG_QUALITY])[1].tobytes()
