"""The station's state."""

from typing import Literal

from pydantic import Field

from edge.api.results.actions import Contents
from edge.api.results.base import Interval, Result, Triple
from protocol.readings import Quality
from protocol.records import Violation


class GuardState(Result):
    status: Literal["absent", "offline", "armed", "tripped"]
    cause: str | None
    armed: bool | None = None
    needs_button: bool | None = None
    inputs: dict[str, bool] | None = None
    tripped_by_station: bool | None = None


class VesselState(Contents):
    residues: list[str]
    lot: str | None
    suspect: bool
    drifted: list[str]
    """The pumps behind it that were found to have drifted."""
    interrupted: bool
    """A dose behind it was cut short."""
    lots: dict[str, list[str]]
    origins: list[str]
    """Who made the liquid in it."""
    srgb: Triple | None = None
    celsius: tuple[float | None, float | None] | None = None
    withheld: bool = False
    """It is somebody else's sample, and the caller's run is blind."""


class CalibrationState(Result):
    """It also has the figures of the last calibration, such as `gain`."""

    status: Literal["valid", "required"]
    reason: str | None
    age_h: float | None = None
    uses: int | None = None
    chart: dict[str, float] | None = None


class SensorState(Result):
    value: float | None
    unit: str
    quality: Quality
    age_s: float | None
    rate_per_s: float | None
    took_s: float


class Setting(Result):
    value: float
    lease_left_s: float


class DeviceState(Result):
    online: bool
    problem: str | None
    silent: bool
    unpowered: bool
    """It is offline only because the guard has cut its power."""
    polls: int
    halt_problem: str | None
    identity: str | None
    caveats: dict[str, str]
    """What it cannot promise, such as `no_read_back` or `no_halt`, in words."""
    settings: dict[str, Setting]
    syringe_ul: Interval | None = None
    tubes: dict[str, VesselState] | None = None
    tip: Literal["none", "fresh", "used", "unknown"] | None = None
    tip_contents: list[Contents] | None = None


class LabwareState(Result):
    id: str
    barcode: str | None
    site: str | None
    in_doubt: bool


class RackState(Result):
    tips_left: int
    missing: list[str]


class SiteState(Result):
    labware: list[str]
    shaking: bool
    latch: Literal["open", "closed", "unknown"] | None


class HoldState(Result):
    step: int
    left_s: float


class WorkByHand(Result):
    """What an action waits for a person to do."""

    id: str
    step: int
    do: str
    instruction: str
    vessel: str | None
    add_ul: dict[str, float]
    results: list[str]
    labware: str | None = None
    source: str | None = Field(None, alias="from")
    to: str | None = None
    asks_for: str | None = None


class Doubt(Result):
    """An operation whose outcome is unknown."""

    step: int
    device: str
    operation: str
    vessel: str | None
    reagent: str | None
    volume_ul: float
    least_ul: float
    mass_mg: float | None


class Question(Result):
    """What an edit of `station.toml` has left for a technician to answer."""

    kind: str
    name: str
    message: str
    remedy: str


class HeadMove(Result):
    from_mm: Triple | None
    to_mm: Triple | None
    elapsed_s: float
    duration_s: float | None


class Carried(Result):
    labware: str
    source: str | None = Field(alias="from")
    to: str | None
    by_hand: bool


class TechnicianRequest(Result):
    request: int
    text: str
    device: str | None
    by: str
    run: str | None


class UnmetRule(Result):
    rule: str
    message: str
    remedy: str


class Approval(Result):
    left_s: float


class Edits(Result):
    not_in_force: list[str]
    checking: bool
    problem: str | None
    """What would keep the daemon from starting on them."""


class FileChange(Result):
    file: str
    diff: str


class JournalState(Result):
    seq: int
    failure: str | None


class State(Result):
    """The coordinator of a blind run is given only a part of it."""

    station: str
    simulated: bool
    mode: Literal["ready", "busy", "stopped"]
    cause: str | None
    """The first cause of the stop."""
    stopped_by: str | None
    unmet: list[UnmetRule] | None = None
    """The sensor rules that hold work back."""
    guard: GuardState
    unhomed: list[str]
    """The devices that must be homed."""
    gantry_mm: Triple | None
    head_move: HeadMove | None
    carried: list[Carried]
    vessels: dict[str, VesselState]
    measured_srgb: dict[str, Triple]
    room_celsius: Interval
    calibration: dict[str, CalibrationState]
    sensors: dict[str, SensorState]
    devices: dict[str, DeviceState]
    labware: dict[str, LabwareState]
    racks: dict[str, RackState]
    sites: dict[str, SiteState]
    lids: dict[str, Literal["on", "unknown"]]
    running: str | None
    """The oldest of the actions that have `started`."""
    started: list[str]
    holds: dict[str, HoldState]
    queue: list[str]
    waiting: list[str]
    """The actions that wait for a person."""
    approvals: dict[str, Approval] | None = None
    cancelling: list[str] | None = None
    by_hand: WorkByHand | None
    """The first of `all_by_hand`."""
    all_by_hand: list[WorkByHand]
    unknown: list[str]
    """The actions whose outcome is unknown."""
    doubts: dict[str, Doubt]
    questions: list[Question]
    requests: list[TechnicianRequest]
    suspended: dict[str, str]
    """Each suspended client, with the rule."""
    suspended_after: dict[str, list[str]] | None = None
    runs: list[str]
    offsets_mm: dict[str, Triple]
    colour_samples: int
    rules: str
    """The hash of the rules in force."""
    file_changes: list[FileChange]
    """Edits on disk that a safety officer has still to acknowledge."""
    edits: Edits | None = None
    journal: JournalState


class StateAfterReset(State):
    violations: list[Violation]
    """Why it is still stopped, if it is."""


class StateWithCertificate(State):
    certificate: str
    """Its path over HTTP."""
