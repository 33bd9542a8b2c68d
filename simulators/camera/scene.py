"""What lies under the camera, and how the camera is set up. Lengths are deck millimetres."""

from dataclasses import dataclass

Point = tuple[float, float]
Triple = tuple[float, float, float]
Box = tuple[float, float, float, float]
"""Left, front, right, back."""


@dataclass(frozen=True)
class Well:
    centre_mm: Point
    diameter_mm: float
    lab: Triple | None = None
    """None when the well is dry."""
    clipped: bool = False
    """A reflection saturates about 30 % of it."""


@dataclass(frozen=True)
class Plate:
    box_mm: Box
    wells: tuple[Well, ...]


@dataclass(frozen=True)
class Scene:
    plate: Plate | None
    head_mm: Box | None = None


@dataclass(frozen=True)
class View:
    width: int = 960
    height: int = 540
    centre_mm: Point = (104.0, 123.0)
    field_mm: float = 156.0
    """How much deck the frame's height spans."""
    rotation_deg: float = 1.5
    light: float = 1.0
    tint: Triple = (1.0, 1.0, 1.0)
    """Gains of red, green and blue."""
    blur_mm: float = 0.0
    noise: float = 2.0
    """One standard deviation, in 8-bit counts."""
    jpeg_quality: int = 85


# The card that surrounds the nest, placed relative to the centre of the view.
MARKER_MM = 14.0
MARKERS: dict[int, Point] = {0: (-82, 36), 1: (82, 36), 2: (82, -36), 3: (-82, -36)}
NEST_MM: Box = (-69, -48, 69, 48)
PATCH_MM = 10.0
_WHITE = (240, 240, 240)
_BACK = [_WHITE, (190, 60, 60), (70, 160, 80), _WHITE, (55, 70, 170), (45, 45, 45), _WHITE]
_FRONT = [_WHITE, (40, 160, 190), (195, 85, 160), _WHITE, (235, 205, 50), (125, 125, 125), _WHITE]
PATCHES: dict[Point, Triple] = {
    (-82, 0): _WHITE,
    (82, 0): _WHITE,
    **{(18 * place - 54, 56): srgb for place, srgb in enumerate(_BACK)},
    **{(18 * place - 54, -56): srgb for place, srgb in enumerate(_FRONT)},
}
