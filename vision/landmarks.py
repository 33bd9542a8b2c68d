"""What the camera is told about the deck: the plate, the markers, the patches and the chart."""

from collections.abc import Sequence
from string import ascii_uppercase
from typing import Annotated, Literal, Self

import numpy as np
from pydantic import AfterValidator, Field, Strict, model_validator

from protocol.model import InputError, Millimetres, Model, Name, Positive

Point = Annotated[tuple[Millimetres, Millimetres], Strict(False)]
Channel = Annotated[int, Field(ge=0, le=255)]

LEAST_SPAN_PX = 8


def turning(corners: Sequence[Point]) -> int:
    """1 if they go clockwise round a shape in the picture, -1 if anticlockwise, else 0."""
    sides = np.roll(corners, -1, axis=0) - corners
    following = np.roll(sides, -1, axis=0)
    turns = sides[:, 0] * following[:, 1] - sides[:, 1] * following[:, 0]
    return int((turns >= LEAST_SPAN_PX**2).all()) - int((turns <= -(LEAST_SPAN_PX**2)).all())


def _convex(corners: tuple[Point, ...]) -> tuple[Point, ...]:
    if not turning(corners):
        raise InputError("the corners must go round the plate or chart, as in A1, A12, H12, H1")
    return corners


Corners = Annotated[tuple[Point, Point, Point, Point], Strict(False), AfterValidator(_convex)]
"""Pixel centres of the corner wells: A1, the end of row A, the last well, the end of column 1."""


class Grid(Model):
    """A plate's wells. Columns run to the deck's right and rows to its front."""

    name: Name = "plate"
    """The labware's name in `station.toml`."""
    a1_mm: Point | None = None
    """The deck position of the centre of A1. Markers and patches need it."""
    rows: int = Field(default=8, ge=2, le=26)
    """Rows of wells."""
    columns: int = Field(default=12, ge=2, le=48)
    """Wells in a row."""
    pitch_mm: Positive = 9
    """From one well's centre to the next."""

    def well_names(self) -> list[str]:
        columns = range(1, self.columns + 1)
        return [f"{row}{column}" for row in ascii_uppercase[: self.rows] for column in columns]

    def place(self, deck_mm: Point) -> Point:
        """A point of the deck as (column, row), with A1 at (0, 0)."""
        if self.a1_mm is None:
            raise InputError("is needed to place markers and patches", "plate", "a1_mm")
        x, y = self.a1_mm
        return (deck_mm[0] - x) / self.pitch_mm, (y - deck_mm[1]) / self.pitch_mm


class Marker(Model):
    """An ArUco marker, upright when seen from the deck's front."""

    id: int = Field(ge=0)
    """Its number in the dictionary."""
    centre_mm: Point
    """Its place on the deck."""
    size_mm: Positive
    """The side of its black square."""


class Patch(Model):
    """A matt square of known colour."""

    centre_mm: Point
    """Its place on the deck."""
    size_mm: Positive
    """The length of its side."""
    srgb: Annotated[tuple[Channel, Channel, Channel], Strict(False)]
    """Its colour, on the scale where a well of water is 255, 255, 255."""

    @property
    def is_white(self) -> bool:
        """Neutral, and bright enough to measure the light by."""
        return min(self.srgb) >= 150 and max(self.srgb) - min(self.srgb) <= 12


class ChartPiece(Model):
    """A 24-patch chart, or half of one."""

    corners_px: Corners | None = None
    """The centres of its corner patches in the picture, in order round it."""
    corners_mm: Corners | None = None
    """Or the same on the deck, so that the chart is found wherever the plate is."""

    @model_validator(mode="after")
    def _is_given_once(self) -> Self:
        if (self.corners_px is None) == (self.corners_mm is None):
            raise InputError("give either corners_px or corners_mm", "corners_px")
        return self


class Landmarks(Model):
    plate: Grid = Grid()
    """The plate that it reads."""
    corners_px: Corners | None = None
    """The pixel centres of the four corner wells, as in A1, A12, H12, H1. They overrule markers,
    and a technician's marks overrule them."""
    markers: Annotated[tuple[Marker, ...], Strict(False)] = ()
    """ArUco markers, by which it finds the plate."""
    marker_dictionary: Literal["4x4_50", "5x5_50", "6x6_50", "aruco_original"] = "4x4_50"
    """The family of those markers."""
    patches: Annotated[tuple[Patch, ...], Strict(False)] = ()
    """Matt squares of known colour, by which it corrects each frame."""
    chart: Annotated[tuple[ChartPiece, ...], Strict(False), Field(max_length=2)] = ()
    """A 24-patch colour chart, or its two halves."""
    max_shift_mm: Positive = 2
    """A plate further than this from its place is shifted."""
    max_patch_delta_e: Positive = 4
    """How far a corrected patch may be from its declared colour."""
    max_chart_delta_e: Positive = 20
    """The same for a chart's patches. The default admits a printed copy; lower it for a real
    one."""
    well_error_delta_e: Positive = 5
    """How much further than the worst patch a well may be from its true colour. Colour prediction
    adds it to its bounds."""
    max_gain: float = Field(default=4, gt=1)
    """The most that a dim picture may be brightened, in linear light."""
    max_tint: float = Field(default=1.8, gt=1)
    """The largest ratio between two channels' gains that may be corrected."""

    @model_validator(mode="after")
    def _is_usable(self) -> Self:
        for item in self.markers + self.patches:
            self.plate.place(item.centre_mm)
        for piece in self.chart:
            if piece.corners_mm:
                self.plate.place(piece.corners_mm[0])
        if len({marker.id for marker in self.markers}) < len(self.markers):
            raise InputError("two have the same id", "markers")
        if self.patches and not self.chart and not any(patch.is_white for patch in self.patches):
            raise InputError("one must be white or light grey, to measure the light by", "patches")
        return self

    @property
    def has_patches(self) -> bool:
        return bool(self.patches or self.chart)

    @property
    def locates_plate(self) -> bool:
        return bool(self.markers or self.corners_px)
