"""Vessels, and the labware that holds them on the deck."""

from dataclasses import dataclass, field, replace
from math import hypot, inf, pi

from simulators.config import (
    BenchError,
    Box,
    Grid,
    Pair,
    Place,
    PlateConfig,
    Point,
    RackConfig,
    WellConfig,
)
from simulators.world.geometry import moved_box
from simulators.world.liquid import Liquid, volume_of


@dataclass(frozen=True)
class Mouth:
    """The upright cylinder or box inside a vessel, in deck millimetres."""

    x: float
    y: float
    radius: float  # of the largest circle that fits
    bottom: float
    rim: float
    size: Pair | None = None  # of a rectangle

    @classmethod
    def at(cls, place: Place, right_mm: float = 0, forward_mm: float = 0) -> "Mouth":
        (x, y), rim, size = place.centre_mm, place.box_mm.z[1], place.size_mm
        radius = min(size or (place.diameter_mm or 0,)) / 2
        return cls(x + right_mm, y - forward_mm, radius, rim - place.depth_mm, rim, size)

    def holds(self, x: float, y: float, radius: float = 0) -> bool:
        if self.size is None:
            return hypot(x - self.x, y - self.y) + radius <= self.radius
        width, length = self.size
        return abs(x - self.x) + radius <= width / 2 and abs(y - self.y) + radius <= length / 2

    def volume_below_ul(self, z: float) -> float:
        height = max(0.0, z - self.bottom)
        return height * self.size[0] * self.size[1] if self.size else height * pi * self.radius**2


@dataclass
class Vessel:
    name: str
    capacity_ul: float
    mouth: Mouth | None = None  # none for a vessel that stands off the deck
    contents_ul: Liquid = field(default_factory=dict)
    disturbed_s: float = -inf  # the bench's time when liquid last came or went
    wetted_s: float = -inf  # and when a powder in it began to dissolve
    progress: dict[str, float] = field(default_factory=dict)  # of its reactions, by `Chemistry`
    covered: bool = False
    waste: bool = False
    takes_tips: bool = False
    renewals: int = 0  # how often a person has swapped it for a clean one

    @property
    def volume_ul(self) -> float:
        return volume_of(self.contents_ul)

    def renew(self) -> None:
        self.contents_ul.clear()
        self.progress.clear()
        self.renewals += 1

    def above_ul(self, z: float) -> float:
        """How much of its liquid stands above this height. Negative if the surface is lower."""
        if self.mouth is None or z >= self.mouth.rim:
            return -inf
        return self.volume_ul - self.mouth.volume_below_ul(z)


@dataclass(eq=False)
class Labware:
    """A solid box with a grid of vessels sunk into it. A cup is a grid of one."""

    name: str
    place: Place
    rows: list[list[Vessel]]
    pitch_mm: float | None = inf  # none if its vessels, all in one row, stand anywhere
    present: bool = True
    lid_mm: float = 0.0
    covered: bool = False
    site: str | None = None  # none where it started, if that place has no name

    @classmethod
    def plate(cls, name: str, config: PlateConfig) -> "Labware":
        rows = _grid(name, config, config.capacity_ul)
        plate = Labware(name, config.place, rows, _pitch_mm(config), lid_mm=config.lid_mm)
        plate.site = config.site
        plate.cover(config.covered)
        wells = {well.name.rpartition("/")[2]: well for well in plate.vessels}
        for well in wells.values():
            well.waste |= config.waste
        for key, contents in config.contents_ul.items():
            if key not in wells or volume_of(contents) > config.capacity_ul:
                raise BenchError(f"plates.{name}.contents_ul.{key}: no such well holds that much")
            wells[key].contents_ul.update(contents)
        return plate

    @property
    def vessels(self) -> list[Vessel]:
        """Row by row, from A1."""
        return [vessel for row in self.rows for vessel in row]

    @property
    def solid(self) -> Box:
        box = self.place.box_mm
        if not self.covered:
            return box
        return Box.model_construct(x=box.x, y=box.y, z=(box.z[0], box.z[1] + self.lid_mm))

    @property
    def origin_mm(self) -> Point:
        box, (right, back, up) = self.place.box_mm, self.place.from_site_mm
        return box.x[0] - right, box.y[0] - back, box.z[0] - up

    @property
    def middle_mm(self) -> Point:
        box = self.place.box_mm
        return sum(box.x) / 2, sum(box.y) / 2, sum(box.z) / 2

    def cover(self, covered: bool) -> None:
        self.covered = covered
        for vessel in self.vessels:
            vessel.covered = covered

    def shift(self, by: Point) -> None:
        (x, y), (right, back, up) = self.place.centre_mm, by
        moved = {"box_mm": moved_box(self.place.box_mm, by), "centre_mm": (x + right, y + back)}
        self.place = self.place.model_copy(update=moved)
        for vessel in self.vessels:
            old = vessel.mouth
            assert old
            vessel.mouth = replace(
                old, x=old.x + right, y=old.y + back, bottom=old.bottom + up, rim=old.rim + up
            )

    def vessel_at(self, x: float, y: float, radius: float = 0) -> Vessel | None:
        """The open vessel whose mouth holds the whole of this circle."""
        if self.pitch_mm is None:
            uncovered = (each for each in self.vessels if self.present and not each.covered)
            return next((v for v in uncovered if v.mouth and v.mouth.holds(x, y, radius)), None)
        first_x, first_y = self.place.centre_mm
        # A trough is longer than the pitch.
        row = round((first_y - y) / self.pitch_mm) if len(self.rows) > 1 else 0
        column = round((x - first_x) / self.pitch_mm) if len(self.rows[0]) > 1 else 0
        if not (self.present and 0 <= row < len(self.rows) and 0 <= column < len(self.rows[0])):
            return None
        vessel = self.rows[row][column]
        is_over = vessel.mouth and vessel.mouth.holds(x, y, radius)
        return vessel if is_over and not vessel.covered else None


@dataclass(eq=False)
class Rack(Labware):
    """Its vessels are the holes that tips stand in."""

    tip_ul: float = 0.0
    overlap_mm: float = 0.0
    taken: set[str] = field(default_factory=set)

    @classmethod
    def full(cls, name: str, config: RackConfig) -> "Rack":
        rack = cls(name, config.place, _grid(name, config, 0), _pitch_mm(config), site=config.site)
        rack.tip_ul, rack.overlap_mm, rack.lid_mm = config.tip_ul, config.overlap_mm, config.lid_mm
        return rack

    @property
    def seat_mm(self) -> float:
        """The height of a nozzle that is pressed fully into a tip."""
        return self.place.box_mm.z[1] - self.overlap_mm


def _pitch_mm(grid: Grid) -> float | None:
    return grid.pitch_mm if grid.wells is None else None


def _listed(name: str, well: WellConfig) -> Vessel:
    radius = min(well.size_mm or (well.diameter_mm or 0,)) / 2
    mouth = Mouth(*well.centre_mm, radius, well.rim_mm - well.depth_mm, well.rim_mm, well.size_mm)
    return Vessel(name, well.capacity_ul, mouth, waste=well.waste, takes_tips=well.takes_tips)


def _grid(name: str, grid: Grid, capacity_ul: float) -> list[list[Vessel]]:
    if grid.wells is not None:
        return [[_listed(f"{name}/{key}", well) for key, well in grid.wells.items()]]

    def well(row: int, column: int) -> Vessel:
        mouth = Mouth.at(grid.place, column * grid.pitch_mm, row * grid.pitch_mm)
        return Vessel(f"{name}/{chr(ord('A') + row)}{column + 1}", capacity_ul, mouth)

    return [[well(row, column) for column in range(grid.columns)] for row in range(grid.rows)]
