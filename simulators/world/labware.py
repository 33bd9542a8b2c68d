"""Vessels, and the labware that holds them on the deck."""

from dataclasses import dataclass, field
from math import hypot, inf, pi

from simulators.config import Place, PlateConfig
from simulators.world.liquid import Liquid, volume_of


@dataclass(frozen=True)
class Mouth:
    """The upright cylinder inside a vessel, in deck millimetres."""

    x: float
    y: float
    radius: float
    bottom: float
    rim: float

    @classmethod
    def at(cls, place: Place, right_mm: float = 0, forward_mm: float = 0) -> "Mouth":
        (x, y), rim = place.centre_mm, place.box_mm.z[1]
        return cls(x + right_mm, y - forward_mm, place.diameter_mm / 2, rim - place.depth_mm, rim)

    def holds(self, x: float, y: float, radius: float = 0) -> bool:
        return hypot(x - self.x, y - self.y) + radius <= self.radius

    def volume_below_ul(self, z: float) -> float:
        return max(0.0, z - self.bottom) * pi * self.radius**2


@dataclass
class Vessel:
    name: str
    capacity_ul: float
    mouth: Mouth | None = None  # none for a vessel that stands off the deck
    contents_ul: Liquid = field(default_factory=dict)
    disturbed_s: float = -inf  # the bench's time when liquid last came or went

    @property
    def volume_ul(self) -> float:
        return volume_of(self.contents_ul)


@dataclass
class Labware:
    """A solid box with a grid of vessels sunk into it. A cup is a grid of one."""

    name: str
    place: Place
    rows: list[list[Vessel]]
    pitch_mm: float = inf
    present: bool = True

    @classmethod
    def plate(cls, name: str, plate: PlateConfig) -> "Labware":
        def well(row: int, column: int) -> Vessel:
            mouth = Mouth.at(plate.place, column * plate.pitch_mm, row * plate.pitch_mm)
            return Vessel(f"{name}/{chr(ord('A') + row)}{column + 1}", plate.capacity_ul, mouth)

        rows = [[well(row, column) for column in range(plate.columns)] for row in range(plate.rows)]
        return cls(name, plate.place, rows, plate.pitch_mm)

    @property
    def vessels(self) -> list[Vessel]:
        """Row by row, from A1."""
        return [vessel for row in self.rows for vessel in row]

    def vessel_at(self, x: float, y: float, radius: float = 0) -> Vessel | None:
        """The vessel whose mouth holds the whole of this circle."""
        first_x, first_y = self.place.centre_mm
        row, column = round((first_y - y) / self.pitch_mm), round((x - first_x) / self.pitch_mm)
        if not (self.present and 0 <= row < len(self.rows) and 0 <= column < len(self.rows[0])):
            return None
        vessel = self.rows[row][column]
        return vessel if vessel.mouth and vessel.mouth.holds(x, y, radius) else None
