"""Results about actions."""

from dataclasses import dataclass, field
from typing import Literal

from pydantic import ConfigDict, with_config

from edge.api.results.base import Interval, Page, Result, Triple
from protocol import records
from protocol.records import Identity, Notice, Violation


class QualityCheck(Result):
    status: Literal["passed", "failed"]
    reasons: list[str]


class Provenance(Result):
    kind: Literal["sim", "real"]
    station: str
    time: str
    device: str | None = None
    identity: str | None = None
    driver: str | None = None
    caveats: list[str] | None = None


class ArtifactLink(Result):
    name: str
    media_type: str
    bytes: int
    sha256: str
    url: str | None
    """Null if the quota left no room for it."""
    shows_others: bool = False
    """A picture from a blind run, which its coordinator was not given."""


class PredictedColour(Result):
    lab: Triple
    likely_bound: float
    """The CIEDE2000 distance within which 95 % of wells should fall."""
    delta_e: float
    """The CIEDE2000 distance from what was measured."""


class Observation(Result):
    """Its values go by its kind, and are null or left out if its quality check failed."""

    step: int
    kind: str
    """A kind of `measure`, or `hold`, `weighing`, `manual` or `calibration`."""
    qc: QualityCheck
    provenance: Provenance
    vessel: str | None = None
    labware: Identity | None = None
    artifacts: list[ArtifactLink] | None = None
    """Its raw frames, scans and plots."""
    reading: str | None = None
    value: float | None = None
    unit: str | None = None
    read_back: bool | None = None
    """The reading only repeats what was commanded."""
    lab: Triple | None = None
    """CIELAB (D65, 2°)."""
    srgb: Triple | None = None
    predicted: PredictedColour | None = None
    """What the twin expected. Left out in a blind run."""
    wavelengths_nm: list[float] | None = None
    absorbance: list[float | None] | None = None
    """For each of `wavelengths_nm`. Null at those in `over_range_nm`."""
    rfu: float | None = None
    """Fluorescence, in the reader's relative units."""
    mass_g: float | None = None
    celsius: float | None = None
    ph: float | None = None
    over_range_nm: list[float] | None = None
    """The wavelengths at which the sample or the blank let too little light through."""
    width_px: int | None = None
    height_px: int | None = None
    added_ul: dict[str, float] | None = None
    results: dict[str, float] | None = None
    """What a technician reported."""
    passed: bool | None = None
    """For a calibration."""


@with_config(ConfigDict(use_attribute_docstrings=True))
@dataclass
class Record(records.Record):
    """An action."""

    observations: list[Observation] = field(default_factory=list)  # type: ignore[assignment]


class RecordPage(Page):
    actions: list[Record]


class Contents(Result):
    """Each amount is its least and its most."""

    volume_ul: Interval
    contents_ul: dict[str, Interval]
    contents_mg: dict[str, Interval] | None = None
    undissolved: list[str] | None = None
    """The solids that are not known to be dissolved."""


class VesselForecast(Contents):
    lab: Triple | None = None
    bound: float | None = None
    """How far the colour may be from `lab`, in CIEDE2000."""
    ph: Interval | None = None


class Forecast(Result):
    vessels: dict[str, VesselForecast]
    duration_s: float
    starts_in_s: float
    """How long it would wait for other work."""
    ends_in_s: float
    weighed_first: list[str]
    """The pumps that a colour or pH zone needs check-weighed, once for each weighing."""


class Check(Result):
    allowed: bool
    violations: list[Violation]
    warnings: list[Notice]
    """Such as leases that may run out, with each wait taken at its longest."""
    needs_approval: list[str]
    """The rules that ask for it."""
    vessels: list[str | None]
    """For each step, the vessel that it would fill or measure."""
    predicted: Forecast | None = None
    """Left out in a blind run."""
    rules: str
    """The hash of the rules that judged it."""
