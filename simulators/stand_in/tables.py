"""A stand-in's table in bench.toml. Each protocol has its own kind of `Spot`."""

from typing import Generic, Self, TypeVar

from pydantic import Field, model_validator

from simulators.config import Positive, Table
from simulators.world.auger import AugerConfig
from simulators.world.syringe import Port

Value = float | str


class Spot(Table):
    """Where a value is on the wire: value = raw × scale + offset."""

    scale: Positive = 1
    offset: float = 0

    def raw(self, value: Value) -> Value:
        return value if isinstance(value, str) else (value - self.offset) / self.scale

    def value(self, raw: float) -> float:
        return float(f"{raw * self.scale + self.offset:.15g}")


SpotT = TypeVar("SpotT", bound=Spot)


class Shown(Table, Generic[SpotT]):
    at: SpotT
    value: Value
    follows: str | None = None  # a control while it is on, or one of `behaviour.SIGNALS`


class Switch(Table, Generic[SpotT]):
    at: SpotT
    value: float | None = None
    read_back: SpotT
    shows: Value
    otherwise: Value


class Control(Table, Generic[SpotT]):
    at: SpotT
    read_back: SpotT
    safe: float | None = None
    start: Switch[SpotT] | None = None
    stop: Switch[SpotT] | None = None


class Heats(Table):
    control: str
    celsius_per_s: Positive = 0.5
    cools: bool = False


class Pumps(Table):
    inlet: str
    outlet: str
    tube_ul: float = Field(default=0, ge=0)
    unit_ul_s: Positive = 1  # a rate of 1


class StandInOptions(Table, Generic[SpotT]):
    readings: dict[str, Shown[SpotT]]  # with its identity, settings and fault codes
    controls: dict[str, Control[SpotT]] = Field(default_factory=dict)
    on_guard_power: bool = False
    heats: Heats | None = None
    pumps: Pumps | None = None
    selects: dict[str, Port] | None = None
    doses: AugerConfig | None = None

    @model_validator(mode="after")
    def _has_the_controls_for_its_work(self) -> Self:
        needs = {"rate": self.pumps, "position": self.selects, "mass": self.doses}
        for control, work in (needs | {self.heats.control: True} if self.heats else needs).items():
            if work and control not in self.controls:
                raise ValueError(f"needs the control {control}")
        return self
