"""An operation is what one device does. The interlock judges these, not the steps behind them."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any, ClassVar, Literal

from protocol.devices import ValvePort
from protocol.geometry import Point

NO_DEVICE = ""


class Grant(StrEnum):
    """The narrow allowance that one of the station's own procedures carries."""

    NONE = "none"
    SERVICE = "service"
    """Home, and dose with an unproven pump into the balance's cup or waste."""
    REFERENCE = "reference"
    """Make a fixed recipe in a reserved well, whatever its colour."""
    LIFT = "lift"
    """Rise straight out of a zone."""


class Outcome(StrEnum):
    DONE = "done"
    NOT_DONE = "not_done"
    UNKNOWN = "unknown"


@dataclass(frozen=True, slots=True)
class Travel:
    """One straight line from where the head is."""

    device: str
    end_mm: Point
    speed_mm_s: float
    inside: str | None = None
    """The vessel that a nozzle enters or leaves, straight down or up."""
    nozzle: str | None = field(default=None, kw_only=True)
    """Where each has a Z axis of its own: the one that is lowered, if not the first."""
    op: Literal["travel"] = "travel"


@dataclass(frozen=True, slots=True)
class Home:
    """Find the limit switches, Z first."""

    device: str
    end_mm: Point = (0.0, 0.0, 0.0)
    """Where the station takes the head to be afterwards."""
    moved_by_hand: bool = field(default=False, kw_only=True)
    """A technician says that the head is not where the station last knew it to be."""
    op: Literal["home"] = "home"


@dataclass(frozen=True, slots=True)
class Initialise:
    """Find the plunger's zero, which expels whatever the syringe holds through `port`."""

    device: str
    target: str
    port: ValvePort
    op: Literal["initialise"] = "initialise"


@dataclass(frozen=True, slots=True)
class Draw:
    """Fill the empty syringe through `port`: the plunger goes from 0 to `steps`."""

    device: str
    source: str
    port: ValvePort
    volume_nl: int
    steps: int
    calibrated: bool = True
    """False when the pump itself is being tested, so the volume is taken at its worst-case gain."""
    op: Literal["draw"] = "draw"


@dataclass(frozen=True, slots=True)
class Push:
    """Advance the plunger by `steps`. A pump with a valve always ends at 0."""

    device: str
    target: str
    port: ValvePort
    volume_nl: int
    steps: int
    calibrated: bool = True
    op: Literal["push"] = "push"
    speed_ul_s: float | None = None
    """The plunger's speed, in place of `flow_ul_s`: no faster, and as near as the pump can."""


@dataclass(frozen=True, slots=True)
class Select:
    """Turn a selector valve, unless it is there already, and read its position back."""

    device: str
    port: int
    op: Literal["select"] = "select"


@dataclass(frozen=True, slots=True)
class Run:
    """Run a continuous pump for `seconds`."""

    device: str
    source: str
    target: str
    volume_nl: int
    rate_ul_s: float
    told_ul_s: float
    """What the pump is set to, so that under its calibration it gives at most `rate_ul_s`."""
    seconds: float
    is_timed: bool
    """The pump ends the run by itself. Otherwise the station sends the stop."""
    latency_s: float
    cut_off_s: float | None
    """How long its watchdog or the guard may let it go on without the station."""
    calibrated: bool = True
    flushes: bool = False
    """It goes into waste, and leaves nothing of earlier liquids in the line."""
    op: Literal["run"] = "run"

    @property
    def longest_s(self) -> float:
        """If the daemon dies just before the end."""
        return self.seconds + (0.0 if self.is_timed else self.cut_off_s or 0.0)


@dataclass(frozen=True, slots=True)
class PickUpTip:
    """From straight above: press onto a tip with each channel, then rise to `top_mm`."""

    device: str
    nozzle: str
    rack: str
    wells: tuple[str, ...]
    """One for each channel, from the rear."""
    seat_mm: Point
    """Where the head is when the nozzle's end is level with the tip's top."""
    top_mm: float
    length_mm: float
    """How far the tip will hang below the nozzle."""
    capacity_nl: int
    op: Literal["pick_up_tip"] = "pick_up_tip"


@dataclass(frozen=True, slots=True)
class Aspirate:
    """Go straight down to the head's height `dip_mm`, draw, come back up, and draw any air."""

    device: str
    sources: tuple[str, ...]
    """One for each channel, from the rear."""
    dip_mm: float
    volume_nl: int
    nominal_nl: int
    """What the pipette is told, so that under its calibration `volume_nl` moves."""
    air_nl: int = 0
    calibrated: bool = True
    op: Literal["aspirate"] = "aspirate"


@dataclass(frozen=True, slots=True)
class Expel:
    """Push liquid out where the tip is. Any air gap goes first, and is part of `nominal_nl`."""

    device: str
    targets: tuple[str, ...]
    volume_nl: int
    nominal_nl: int
    empties: bool
    """Nothing is to be left in the tip."""
    calibrated: bool = True
    op: Literal["expel"] = "expel"
    speed_ul_s: float | None = None
    """As for `Push`."""


@dataclass(frozen=True, slots=True)
class MixInPlace:
    """Go straight down to `dip_mm`, draw and expel so many times, and come back up."""

    device: str
    vessels: tuple[str, ...]
    dip_mm: float
    volume_nl: int
    nominal_nl: int
    times: int
    op: Literal["mix_in_place"] = "mix_in_place"


@dataclass(frozen=True, slots=True)
class DropTip:
    """Eject the tips where they are, with whatever they hold."""

    device: str
    nozzle: str
    target: str
    homes: bool = False
    """Eject whether or not there is known to be a tip, and then find the plunger's zero."""
    op: Literal["drop_tip"] = "drop_tip"


@dataclass(frozen=True, slots=True)
class SetControl:
    """Set a control and switch it on; None returns it to its safe state."""

    device: str
    control: str
    value: float | None
    lease_s: float = 0.0
    for_hold: bool = field(default=False, kw_only=True)
    """Holds that want the same value share it, and it is switched off after the last."""
    op: Literal["set"] = "set"


@dataclass(frozen=True, slots=True)
class Sense:
    """Take one measurement. See `drivers.base.Sensed` for the kinds."""

    device: str
    kind: str
    vessel: str | None = None
    reference: Mapping[str, Any] = field(default_factory=dict)
    """What calibration or a technician has stored for the device."""
    op: Literal["sense"] = "sense"
    reading: str | None = field(default=None, kw_only=True)
    """For the kind `reading`: the name of the reading or `Measurement`."""
    wells: tuple[str, ...] = field(default=(), kw_only=True)
    """The vessels, such as `plate/A1`, that are each to have a result. `vessel` is then None."""

    @property
    def vessels(self) -> tuple[str, ...]:
        return (self.vessel,) if self.vessel else self.wells


@dataclass(frozen=True, slots=True)
class Arm:
    """Close the guard's relay."""

    device: str
    op: Literal["arm"] = "arm"


@dataclass(frozen=True, slots=True)
class Pause:
    seconds: float
    device: str = NO_DEVICE
    op: Literal["pause"] = "pause"


@dataclass(frozen=True, slots=True)
class AwaitReading:
    device: str
    reading: str
    low: float
    high: float
    timeout_s: float
    op: Literal["await"] = "await"


@dataclass(frozen=True, slots=True)
class Hold:
    """Let time pass for these vessels, and watch what they stand on."""

    device: str
    vessels: tuple[str, ...]
    seconds: float
    celsius: tuple[float, float] | None = None
    """The range that is to be kept."""
    controls: tuple[str, ...] = ()
    """Those that are to stay on."""
    op: Literal["hold"] = "hold"


@dataclass(frozen=True, slots=True)
class ByHand:
    """Work that a technician does and confirms."""

    instruction: str
    target: str | None = None
    additions_nl: tuple[tuple[str, int], ...] = ()
    results: tuple[str, ...] = ()
    device: str = NO_DEVICE
    op: Literal["by_hand"] = "by_hand"

    @property
    def vessel(self) -> str | None:
        return self.target


@dataclass(frozen=True, slots=True)
class Carry:
    """The gripper goes straight down, takes hold, rises, crosses, sets down, and rises again. The
    head starts with the gripper above `pick_mm` and every nozzle raised."""

    device: str
    labware: str
    source: str
    target: str
    """Sites."""
    source_mm: Point
    target_mm: Point
    """Their origins, as taught."""
    pick_mm: Point
    place_mm: Point
    """Where the middle of the jaws is, at each."""
    carry_mm: float
    """Its height in between."""
    end_mm: Point
    """Where the head is afterwards."""
    op: Literal["carry"] = "carry"


@dataclass(frozen=True, slots=True)
class SetLatch:
    """Open or close the latch that holds labware on a device's site."""

    device: str
    site: str
    closed: bool
    op: Literal["latch"] = "latch"


class _AddsNothing:
    """Work by hand with no liquid in it, and nothing to report."""

    __slots__ = ()
    vessel: ClassVar[str | None] = None
    additions_nl: ClassVar[tuple[tuple[str, int], ...]] = ()
    results: ClassVar[tuple[str, ...]] = ()


@dataclass(frozen=True, slots=True)
class CarryByHand(_AddsNothing):
    """A person moves labware between sites, and confirms it."""

    instruction: str
    labware: str
    source: str | None
    """None if it has been taken off the bench."""
    target: str
    source_mm: Point | None
    target_mm: Point | None
    """The sites' origins, as taught. None off the deck."""
    device: str = NO_DEVICE
    op: Literal["carry_by_hand"] = "carry_by_hand"


@dataclass(frozen=True, slots=True)
class SetLid(_AddsNothing):
    """A person puts a lid on or takes it off, and confirms it."""

    instruction: str
    holder: str
    """A single vessel, or a whole plate or rack."""
    covered: bool
    device: str = NO_DEVICE
    op: Literal["lid"] = "lid"


@dataclass(frozen=True, slots=True)
class WeighIn:
    """A doser or a person moves a dry solid, and the balance is read before and after. One end is
    on its pan: its own vessel, or a boat, which is a new one if it is the target."""

    device: str
    """The doser, if not a person."""
    reagent: str
    source: str | None
    """None if the station has no stock of it."""
    target: str
    mass_ug: int
    tolerance_ug: int
    balance: str | None
    """None if the person gives the figure."""
    note: str = ""
    """The step's own words for the person."""
    op: Literal["weigh_in"] = "weigh_in"


@dataclass(frozen=True, slots=True)
class SeeDissolved:
    """A person says whether all that a vessel holds has dissolved."""

    target: str
    note: str = ""
    device: str = NO_DEVICE
    lasts: bool = True
    """The vessel cannot get colder than it is, so the ledger takes their word."""
    op: Literal["see_dissolved"] = "see_dissolved"


@dataclass(frozen=True, slots=True)
class Assess:
    """Judge the measurements that this step has taken, as a calibration or as a check of one."""

    device: str
    check_only: bool = False
    op: Literal["assess"] = "assess"


Operation = (
    Travel | Home | Initialise | Draw | Push | SetControl | Sense | Arm | Pause | AwaitReading
    | Hold
    | ByHand | Assess | PickUpTip | Aspirate | Expel | MixInPlace | DropTip
    | WeighIn | SeeDissolved
    | Select | Run
    | Carry | SetLatch | CarryByHand | SetLid
)  # fmt: skip

ForAPerson = ByHand | CarryByHand | SetLid

ACTUATING = (
    Select, Run,
    Travel, Home, Initialise, Draw, Push, SetControl, PickUpTip, Aspirate, Expel, MixInPlace,
    WeighIn,
    DropTip, Carry, SetLatch,
)  # fmt: skip
