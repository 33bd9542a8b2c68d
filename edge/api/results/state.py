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
    """The guard's own reset button must be pressed before a reset."""
    inputs: dict[str, bool] | None = None
    """Its contacts, such as `estop_closed` and `door_closed`."""
    tripped_by_station: bool | None = None
    """The station itself opened the relay, as it does at a stop."""


class VesselState(Contents):
    residues: list[str]
    """The reagents of which it may hold a trace, beyond those in its contents."""
    lot: str | None
    suspect: bool
    """Whether `drifted` names any pump."""
    drifted: list[str]
    """The pumps behind it that were found to have drifted."""
    interrupted: bool
    """A dose behind it was cut short."""
    lots: dict[str, list[str]]
    """For each reagent, the lots that have gone into it."""
    origins: list[str]
    """Who made the liquid in it."""
    srgb: Triple | None = None
    """Its predicted colour. The state's `measured_srgb` has measured ones."""
    celsius: tuple[float | None, float | None] | None = None
    """The coldest and the hottest that it may be."""
    withheld: bool = False
    """It is somebody else's sample, and the caller's run is blind."""


class CalibrationState(Result):
    """It also has the figures of the last calibration, such as `gain`."""

    status: Literal["valid", "required"]
    reason: str | None
    """Why a calibration is required."""
    age_h: float | None = None
    uses: int | None = None
    chart: dict[str, float] | None = None
    """A pump's evidence of drift: the sums for delivering `under` and `over`."""


class SensorState(Result):
    value: float | None
    unit: str
    quality: Quality
    age_s: float | None
    rate_per_s: float | None
    """How fast the value is changing."""
    took_s: float
    """From the question to the answer. The value may be from any moment of that."""


class Setting(Result):
    value: float
    lease_left_s: float


class DeviceState(Result):
    online: bool
    problem: str | None
    """Why it is offline."""
    silent: bool
    """It is offline, and sent nothing at all in answer."""
    unpowered: bool
    """It is offline only because the guard has cut its power."""
    polls: int
    """How many times it has answered a poll."""
    halt_problem: str | None
    """Why its latest halt has not been confirmed."""
    identity: str | None
    caveats: dict[str, str]
    """What it cannot promise, such as `no_read_back` or `no_halt`, in words."""
    settings: dict[str, Setting]
    """The controls that are set, by name."""
    syringe_ul: Interval | None = None
    """What the syringe holds, for a pump with a valve."""
    tubes: dict[str, VesselState] | None = None
    """What each tube of a continuous pump holds."""
    tip: Literal["none", "fresh", "used", "unknown"] | None = None
    tip_contents: list[Contents] | None = None


class LabwareState(Result):
    id: str
    barcode: str | None
    site: str | None
    in_doubt: bool
    """Its place is not certain, as after a move that was cut short."""


class RackState(Result):
    tips_left: int
    missing: list[str]
    """The places that have no tip."""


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
    """The action's."""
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
    """What else `action.confirm` must give: `actual_mg` or `dissolved`."""


class Doubt(Result):
    """An operation whose outcome is unknown."""

    step: int
    device: str
    operation: str
    vessel: str | None
    reagent: str | None
    volume_ul: float
    """The most that it may have delivered."""
    least_ul: float
    """The least that it may have delivered."""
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
    """Until the action expires, whether it waits for an approval or has one."""


class Edits(Result):
    not_in_force: list[str]
    """The files on disk that differ from those in use."""
    checking: bool
    """They are still being checked, so `problem` is not known yet."""
    problem: str | None
    """What would keep the daemon from starting on them."""


class FileChange(Result):
    file: str
    diff: str


class JournalState(Result):
    seq: int
    """The latest event that is on disk."""
    failure: str | None
    """Why the journal cannot be written."""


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
    """The head's position. Null if it is not known."""
    head_move: HeadMove | None
    carried: list[Carried]
    vessels: dict[str, VesselState]
    measured_srgb: dict[str, Triple]
    """Each vessel's measured colour, kept until anything goes in or out."""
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
    """By action."""
    cancelling: list[str] | None = None
    """The actions that have been cancelled, and have not ended yet."""
    by_hand: WorkByHand | None
    """The first of `all_by_hand`."""
    all_by_hand: list[WorkByHand]
    unknown: list[str]
    """The actions whose outcome is unknown."""
    doubts: dict[str, Doubt]
    """For each action in `unknown`, the operation that is in doubt."""
    questions: list[Question]
    requests: list[TechnicianRequest]
    suspended: dict[str, str]
    """Each suspended client, with the rule."""
    suspended_after: dict[str, list[str]] | None = None
    """For each suspended client, the ids of the refusals that counted against it."""
    runs: list[str]
    """The runs that are open."""
    offsets_mm: dict[str, Triple]
    """The offsets that a technician has taught."""
    colour_samples: int
    """How many samples the colour prediction has to learn from."""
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
