"""Events that belong to no action."""

from dataclasses import dataclass, field
from typing import Any, ClassVar, Literal

from protocol.events.flows import Weight
from protocol.geometry import Point
from protocol.heating import Heating
from protocol.records import Identity
from protocol.samples import Sample

NameKind = Literal["vessel", "labware", "reagent", "device"]


@dataclass(frozen=True)
class StationEvent:
    topic: ClassVar[str] = "station"


@dataclass(frozen=True)
class Started(StationEvent):
    """The daemon started."""

    version: str
    clock_behind: bool
    """The wall clock is earlier than the journal's last entry, so no age can be trusted."""
    event: Literal["started"] = "started"
    heating: Heating = field(default_factory=Heating)
    """What heats what."""


@dataclass(frozen=True)
class Stopped(StationEvent):
    """The station was stopped. The first cause is the one that its state shows."""

    cause: str
    by: str
    event: Literal["stopped"] = "stopped"


@dataclass(frozen=True)
class Reset(StationEvent):
    """A technician ended a stop."""

    reason: str
    by: str
    event: Literal["reset"] = "reset"


@dataclass(frozen=True)
class Restored(StationEvent):
    """The journal so far came from a backup. What happened after that was made is not in it."""

    made: str
    event: Literal["restored"] = "restored"


@dataclass(frozen=True)
class JournalLost(StationEvent):
    """The journal, or its end, was lost. Every vessel must be recorded again before a reset."""

    residues: dict[str, list[str]]
    """Each vessel, with the reagents that may have been in it."""
    reason: str
    by: str
    event: Literal["journal_lost"] = "journal_lost"


@dataclass(frozen=True)
class Declared(StationEvent):
    """What the next start compares `station.toml` with."""

    facts: dict[str, list[str]]
    """Each reagent's classes, and where each holder of liquid is."""
    set_aside: list[str]
    """The vessels that a technician has said are off the bench."""
    reason: str
    by: str
    event: Literal["declared"] = "declared"


@dataclass(frozen=True)
class Renamed(StationEvent):
    """A technician says that something has another name in `station.toml`."""

    kind: NameKind
    old: str
    new: str
    exchanged: bool
    """The old name is still in use, and takes what the new one had."""
    reason: str
    by: str
    event: Literal["renamed"] = "renamed"


@dataclass(frozen=True)
class FileChanged(StationEvent):
    """A TOML file was first seen, or was changed on disk."""

    file: str
    text: str
    diff: str | None
    event: Literal["file_changed"] = "file_changed"


@dataclass(frozen=True)
class FilesAcknowledged(StationEvent):
    """A safety officer has seen the changes on disk."""

    reason: str
    by: str
    event: Literal["files_acknowledged"] = "files_acknowledged"


@dataclass(frozen=True)
class RulesApplied(StationEvent):
    """These rules are now in force."""

    text: str
    hash: str
    reason: str
    by: str
    event: Literal["rules_applied"] = "rules_applied"


@dataclass(frozen=True)
class DeviceFound(StationEvent):
    """A device answered, and its identity was checked."""

    device: str
    identity: str
    event: Literal["device_found"] = "device_found"


@dataclass(frozen=True)
class DeviceLost(StationEvent):
    """A device stopped answering, or restarted."""

    device: str
    reason: str
    carries_head: bool = False
    event: Literal["device_lost"] = "device_lost"


@dataclass(frozen=True)
class HeadLost(StationEvent):
    """After a stop, the gantry did not confirm that the head is where it came to rest."""

    device: str
    event: Literal["head_lost"] = "head_lost"


@dataclass(frozen=True)
class MadeSafe(StationEvent):
    """A device's safe state was read back."""

    device: str
    event: Literal["made_safe"] = "made_safe"


@dataclass(frozen=True)
class ControlMadeSafe(StationEvent):
    """One control's lease ended, and its safe state was read back. The device's others go on."""

    device: str
    control: str
    event: Literal["control_made_safe"] = "control_made_safe"


@dataclass(frozen=True)
class HeatFound(StationEvent):
    """A heater is, or may be, hotter or colder than the station's commands account for."""

    device: str
    celsius: float
    event: Literal["heat_found"] = "heat_found"


@dataclass(frozen=True)
class VesselsSet(StationEvent):
    """A technician says what these vessels each hold."""

    vessels: list[str]
    contents_nl: dict[str, int]
    clean: bool
    lot: str | None
    reason: str
    by: str
    event: Literal["vessels_set"] = "vessels_set"
    fresh: Identity | None = None
    """The plate that has been put in, if that is why."""
    solids: dict[str, Weight] = field(default_factory=dict)
    dissolved: bool = False
    """They have seen that those are all dissolved."""

    @property
    def empties(self) -> bool:
        return not (any(self.contents_nl.values()) or self.solids)


@dataclass(frozen=True)
class RackLoaded(StationEvent):
    """A person says that a rack is full of fresh tips, but for the places that are `missing`."""

    rack: str
    missing: list[str]
    reason: str
    by: str
    event: Literal["rack_loaded"] = "rack_loaded"
    fresh: Identity | None = None


@dataclass(frozen=True)
class Located(StationEvent):
    """A person says where a plate or rack is."""

    labware: str
    site: str | None
    """None if it has left the bench."""
    origin_mm: Point | None
    reason: str
    by: str
    event: Literal["located"] = "located"


@dataclass(frozen=True)
class LidSeen(StationEvent):
    """A person says whether a vessel, a plate or a rack is covered."""

    vessel: str
    covered: bool
    reason: str
    by: str
    event: Literal["lid_seen"] = "lid_seen"


@dataclass(frozen=True)
class Taught(StationEvent):
    """A technician corrected the position of labware or a nozzle."""

    target: str
    offset_mm: Point
    reason: str
    by: str
    event: Literal["taught"] = "taught"


@dataclass(frozen=True)
class CornersMarked(StationEvent):
    """A technician gave the corner wells in a camera's picture."""

    device: str
    corners_px: list[tuple[float, float]]
    by: str
    event: Literal["corners_marked"] = "corners_marked"


@dataclass(frozen=True)
class CornersUnmarked(StationEvent):
    """A technician took back the corner wells marked in a camera's picture."""

    device: str
    by: str
    event: Literal["corners_unmarked"] = "corners_unmarked"


@dataclass(frozen=True)
class Calibrated(StationEvent):
    """A calibration was made. If it has no problem, its correction replaces the last one."""

    device: str
    method: str
    correction: dict[str, Any]
    evidence: dict[str, Any]
    problem: str | None
    by: str
    event: Literal["calibrated"] = "calibrated"


@dataclass(frozen=True)
class CheckPassed(StationEvent):
    """A check-weighing found a pump within its tolerance."""

    device: str
    evidence: dict[str, Any]
    event: Literal["check_passed"] = "check_passed"


@dataclass(frozen=True)
class DriftFound(StationEvent):
    """A device needs calibration, and what it made since its last good check is suspect, unless
    measurements vouch for it."""

    device: str
    problem: str
    evidence: dict[str, Any]
    suspect_actions: list[str]
    suspect_vessels: list[str]
    event: Literal["drift_found"] = "drift_found"
    vouched_vessels: dict[str, str] = field(default_factory=dict)
    """Those on the bench that are kept as good, and why."""


@dataclass(frozen=True)
class DriftTraced(StationEvent):
    """A drift went back further than `suspect_actions`, and the earlier actions are now marked."""

    device: str
    event: Literal["drift_traced"] = "drift_traced"


@dataclass(frozen=True)
class SampleTaken(StationEvent):
    """A measured well of known contents, for the colour predictor."""

    vessel: str
    sample: Sample
    reference: bool
    event: Literal["sample_taken"] = "sample_taken"


@dataclass(frozen=True)
class Charted(StationEvent):
    """A sample's residuals moved the drift charts."""

    vessel: str
    charts: dict[str, dict[str, Any]]
    ratios: dict[str, float]
    """For each pump, the volume that it seems to have delivered over the volume commanded."""
    weigh: list[str]
    """The pumps that only a weighing can clear."""
    event: Literal["charted"] = "charted"
    deliveries: dict[str, tuple[float, float]] = field(default_factory=dict)
    """A ratio and its standard deviation, where a spectrum shows one pump's own."""


@dataclass(frozen=True)
class PumpsAccused(StationEvent):
    """A measurement was far outside its bound. Each of these is weighed before it doses again."""

    devices: list[str]
    vessel: str
    problem: str
    event: Literal["pumps_accused"] = "pumps_accused"


@dataclass(frozen=True)
class Suspended(StationEvent):
    """A lockout rule suspended a coordinator."""

    client: str
    rule: str
    event: Literal["suspended"] = "suspended"


@dataclass(frozen=True)
class Reinstated(StationEvent):
    """A person let a suspended coordinator back."""

    client: str
    reason: str
    by: str
    event: Literal["reinstated"] = "reinstated"


@dataclass(frozen=True)
class TechnicianRequested(StationEvent):
    """A client left a request for the technician."""

    text: str
    device: str | None
    by: str
    run: str | None
    request: int = 0
    """Its number."""
    event: Literal["technician_requested"] = "technician_requested"


@dataclass(frozen=True)
class TechnicianDismissed(StationEvent):
    """A technician took a request off the list."""

    request: int
    reason: str
    by: str
    event: Literal["technician_dismissed"] = "technician_dismissed"


@dataclass(frozen=True)
class RunOpened(StationEvent):
    """A run began."""

    run: str
    task: str
    client: str
    """The coordinator that it is for."""
    max_samples: int | None
    lease_s: float
    plan: list[dict[str, Any]] | None
    rules: str | None
    target: dict[str, Any] | None
    by: str
    event: Literal["run_opened"] = "run_opened"
    blind: bool = False
    max_checks: int | None = None
    finish: dict[str, Any] | None = None
    """What counts as finished, with each answer's tolerance and without its value."""
    key: dict[str, float] = field(default_factory=dict)
    """The right answers. They stay in the journal, and are sent to no client."""

    @property
    def counts_checks(self) -> bool:
        return self.blind or self.max_checks is not None


@dataclass(frozen=True)
class RunChecked(StationEvent):
    """The coordinator of a run that counts them made an `action.check`."""

    run: str
    samples: int
    """How many samples the steps would have added to."""
    allowed: bool
    event: Literal["run_checked"] = "run_checked"

    @property
    def count(self) -> int:
        """Each recipe is a check, or one call could ask about a thousand."""
        return max(1, self.samples)


@dataclass(frozen=True)
class RunRenewed(StationEvent):
    """A run's lease was renewed, or its budget changed."""

    run: str
    max_samples: int | None
    """The new budget, if one was given."""
    by: str
    event: Literal["run_renewed"] = "run_renewed"


@dataclass(frozen=True)
class RunClosed(StationEvent):
    """A run ended, with the verdict on its claim if it made one."""

    run: str
    claim: dict[str, Any] | None
    verdict: dict[str, Any] | None
    samples_used: int
    reason: str
    by: str
    releases: bool = True
    """False when a coordinator closes a run that was set for it: only a person frees it."""
    event: Literal["run_closed"] = "run_closed"
