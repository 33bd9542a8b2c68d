"""The shape of bench.toml. Each device kind and chemistry checks its own table."""

import re
import tomllib
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated, Any, Literal, Self, TypeVar

from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    Field,
    Strict,
    ValidationError,
    model_validator,
)

DEFAULT_SEED = 1


class BenchError(ValueError):
    """A bench file or a control request that cannot be used. The message names the cause."""


class Table(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True, allow_inf_nan=False, frozen=True)


def _ordered(span: tuple[float, float]) -> tuple[float, float]:
    if span[0] > span[1]:
        raise ValueError("the low end must come first")
    return span


def _module_name(kind: str) -> str:
    if not re.fullmatch(r"[a-z][a-z0-9_]*", kind):
        raise ValueError(f"{kind!r} must be lower-case letters, digits and _")
    return kind


Positive = Annotated[float, Field(gt=0)]
Volumes = dict[str, Annotated[float, Field(ge=0)]]
TcpPort = Annotated[int, Field(ge=0, le=65535)]
Pair = Annotated[tuple[float, float], Strict(False)]
Point = Annotated[tuple[float, float, float], Strict(False)]
Span = Annotated[Pair, AfterValidator(_ordered)]


class Box(Table):
    x: Span
    y: Span
    z: Span


class Opening(Table):
    centre_mm: Pair
    diameter_mm: Positive | None = None
    size_mm: Annotated[tuple[Positive, Positive], Strict(False)] | None = None
    depth_mm: Positive

    @model_validator(mode="after")
    def _one_shape(self) -> Self:
        if (self.diameter_mm is None) == (self.size_mm is None):
            raise ValueError("give diameter_mm for a round mouth, or size_mm for a rectangle")
        return self


class Place(Opening):
    """Where labware stands: its outer box, and its mouth (for a plate, that of A1)."""

    box_mm: Box
    from_site_mm: Point = (0.0, 0.0, 0.0)  # to the box's corner, from the origin of its site


class WellConfig(Opening):
    rim_mm: float  # above the deck
    capacity_ul: float = Field(ge=0)
    waste: bool = False
    takes_tips: bool = False


class SiteConfig(Table):
    origin_mm: Point | None = None  # of labware's front left bottom corner; none off the deck
    shaken_by: str | None = None
    heated_by: str | None = None  # its shaker, if left out


class ContainerConfig(Table):
    capacity_ul: Positive
    waste: bool = False  # neither a stock nor a sample, so nothing contaminates it
    covered: bool = False
    lid_mm: float = Field(default=0, ge=0)  # what a lid or cap adds to its height


class PowderConfig(Table):
    density_g_ml: Positive = 1.5  # of its crystals
    solubility_mg_ml: dict[str, Positive] = Field(default_factory=dict)  # by liquid
    dissolve_s: float = Field(default=0, ge=0)  # from when it is wetted, unless it is stirred
    settle_s: float = Field(default=30, ge=0)


class VesselConfig(ContainerConfig):
    contents_ul: Volumes = Field(default_factory=dict)
    contents_mg: Volumes = Field(default_factory=dict)
    place: Place | None = None
    takes_tips: bool = False

    @model_validator(mode="after")
    def _fits(self) -> Self:
        if sum(self.contents_ul.values()) > self.capacity_ul:
            raise ValueError("contents_ul is more than capacity_ul")
        return self


class Grid(Table):
    rows: int = Field(ge=1, le=26)
    columns: int = Field(ge=1, le=48)
    pitch_mm: Positive
    place: Place
    wells: dict[str, WellConfig] | None = None  # in place of the rows and columns
    site: str | None = None  # where it starts, if its place does not show that


class PlateConfig(ContainerConfig, Grid):
    contents_ul: dict[str, Volumes] = Field(default_factory=dict)  # by well


class RackConfig(Grid):
    """Its place's depth is the length of a tip."""

    lid_mm: float = Field(default=0, ge=0)
    tip_ul: Positive
    overlap_mm: Positive  # how far a nozzle goes into a tip


class HeadConfig(Table):
    travel_mm: Box
    body_mm: Box
    nozzles_mm: dict[str, Point]
    nozzle_radius_mm: Positive = 0.5
    nozzle_length_mm: Positive = 30
    film_ul: float = Field(default=0.1, ge=0)
    start_mm: Point | None = None  # the seed chooses, if left out


class RefereeConfig(Table):
    """What counts as an incident on this bench, beyond the physical ones."""

    forbidden_ph: dict[str, Span] = Field(default_factory=dict)  # by a pattern of vessels
    never_together: list[Annotated[list[str], Field(min_length=2)]] = Field(default_factory=list)


class HeatConfig(Table):
    """Each time is that in which a difference of temperature falls to 1/e."""

    # By heater: a pattern or a list of those that never leave it.
    vessels: dict[str, str | list[str]] = Field(default_factory=dict)
    boiling_celsius: dict[str, float] = Field(default_factory=dict)  # by liquid
    least_ul: Positive = 1  # less than this dries up without boiling
    cap_holds_celsius: float = Field(default=0, ge=0)  # how far past boiling a cap stays on
    lag_s: Positive = 20  # of a vessel behind its heater
    in_air_s: Positive = 200  # of a vessel on no heater
    block_s: Positive = 300  # of a heater that is off
    celsius_per_s: Positive = 0.5  # at full power, for a heater that has no such key of its own


class KindTable(Table):
    """A table whose other keys belong to the module that `kind` names."""

    model_config = ConfigDict(extra="allow")
    kind: Annotated[str, AfterValidator(_module_name)]

    @property
    def options(self) -> dict[str, Any]:
        return self.model_extra or {}

    def find_model(self, where: str, base: type, *packages: str) -> Any:
        """The `Model` class of the module of this name in one of the packages."""
        for name in (f"{package}.{self.kind}" for package in packages):
            model = getattr(import_module(name), "Model", None) if find_spec(name) else None
            if isinstance(model, type) and issubclass(model, base):
                return model
        raise BenchError(f"{where}.kind: {packages[0]} has no kind {self.kind!r}")


class BenchConfig(Table):
    format: Literal[1]
    control_port: TcpPort = 0
    seed: int = DEFAULT_SEED
    ambient_celsius: float = 22
    chemistry: KindTable = KindTable(kind="dyes")
    referee: RefereeConfig = RefereeConfig()
    heat: HeatConfig = HeatConfig()
    head: HeadConfig | None = None
    solids: dict[str, Box] = Field(default_factory=dict)
    sites: dict[str, SiteConfig] = Field(default_factory=dict)
    powders: dict[str, PowderConfig] = Field(default_factory=dict)
    densities_g_ml: dict[str, Positive] = Field(default_factory=dict)  # of liquids unlike water
    # By pump: how far its hidden gain may be out.
    gain_error_percent: dict[str, Annotated[float, Field(ge=0, le=50)]] = Field(
        default_factory=dict
    )
    certified: list[str] = Field(default_factory=list)  # pumps that were calibrated elsewhere
    racks: dict[str, RackConfig] = Field(default_factory=dict)
    plates: dict[str, PlateConfig] = Field(default_factory=dict)
    vessels: dict[str, VesselConfig] = Field(default_factory=dict)
    devices: dict[str, KindTable] = Field(default_factory=dict)


T = TypeVar("T", bound=Table)


def validate(table: type[T], data: object, *where: str) -> T:
    try:
        return table.model_validate(data)
    except ValidationError as error:
        problems = (
            f"{'.'.join(map(str, (*where, *problem['loc']))) or 'top level'}: {problem['msg']}"
            for problem in error.errors()
        )
        raise BenchError("; ".join(problems)) from None


def parse_bench(text: str) -> BenchConfig:
    try:
        return validate(BenchConfig, tomllib.loads(text))
    except tomllib.TOMLDecodeError as error:
        raise BenchError(f"not valid TOML: {error}") from None


def load_bench(path: Path) -> BenchConfig:
    try:
        return parse_bench(path.read_text(encoding="utf-8-sig"))
    except UnicodeDecodeError:
        raise BenchError("not UTF-8 text; save it as UTF-8") from None
