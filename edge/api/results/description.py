"""The descriptions of a station, its rules and its protocol."""

from typing import Any

from edge.api.results.base import Interval, Result, Triple
from edge.planning.rule_examples import ExampleResult
from edge.planning.rule_replay import ChangedVerdict
from edge.planning.rule_review import MissingRule
from interlocks.rule_changes import RuleChange
from protocol.devices import Control, Measurement
from protocol.service import Role


class DeviceDescription(Result):
    """It also has its keys from `station.toml`, but for `link`, `options` and `identity`."""

    kind: str
    driver: str
    measures: list[str]
    """The kinds of `measure` that it takes, apart from `reading`."""
    readings: dict[str, str]
    """The unit of each that is polled."""
    measurements: dict[str, Measurement]
    """The readings that are taken on demand."""
    read_backs: list[str]
    """The readings that only repeat what was commanded."""
    faults: list[str]
    """The readings that report the device's own faults."""
    controls: dict[str, Control]
    safe_state: str
    """What a stop puts it into, in words."""
    watchdog_s: float | None
    caveats: dict[str, str]
    resolution_ul: float | None = None
    channels: int | None = None


class VesselDescription(Result):
    capacity_ul: float
    role: str
    holds: str | None
    """The reagent in a source."""
    labware: str | None
    reserved: bool
    """Commissioning may use it."""
    centre_mm: Triple | None
    """The centre of its mouth, if it is on the deck."""
    mouth_mm: float | None
    """The diameter of that mouth."""
    sides_mm: tuple[float, float] | None
    """The sides of that mouth, if it is rectangular."""


class RackDescription(Result):
    tip_ul: float
    tips: list[str]
    centres_mm: list[tuple[float, float]]
    reserved: list[str]


class Workspace(Result):
    travel_mm: dict[str, Interval] | None
    nozzles_mm: dict[str, Triple]
    solids_mm: dict[str, dict[str, Interval]]
    """The box of each thing that the head must keep out of, by name and axis."""


class RuleDescription(Result):
    """It also has its other keys from `rules.toml`."""

    name: str
    kind: str


class Caller(Result):
    name: str
    role: Role


class Description(Result):
    name: str
    version: str
    protocol: int
    simulated: bool
    guarded: bool
    devices: dict[str, DeviceDescription]
    vessels: dict[str, VesselDescription]
    racks: dict[str, RackDescription]
    sites: dict[str, dict[str, Any]]
    """As in `station.toml`."""
    movable: list[str]
    """The labware that has a site, and so can be moved."""
    reagents: dict[str, dict[str, Any]]
    """As in `station.toml`."""
    classes: list[str]
    """The standard classes of reagent, and those that `station.toml` declares."""
    workspace: Workspace
    rules: list[RuleDescription]
    rules_hash: str
    steps_schema: dict[str, Any]
    steps: dict[str, list[str]]
    """The kinds that are of use here, each with its keys."""
    you: Caller


class RulesHash(Result):
    hash: str


class RulesText(RulesHash):
    text: str


class RulesPreview(RulesHash):
    rules: list[RuleDescription]
    examples: list[ExampleResult]
    cautions: list[str]
    """What a safety officer should know of how the rules work on this station."""
    changes: list[RuleChange]
    verdicts: list[ChangedVerdict]
    """The past actions that would be judged otherwise: the latest 1,000 of them."""
    earlier_verdicts: int
    """How many more of those there are."""
    replayed: int
    """How many past actions were judged again."""


class EditedRules(Result):
    text: str


class RulesReview(Result):
    missing: list[MissingRule]
    omissions: list[str]
    """What `station.toml` should declare and does not."""
    remarks: list[str]
    """On the rules that there are, such as one that no example tries."""


class OpenRpc(Result):
    """See <https://spec.open-rpc.org>."""

    openrpc: str
    info: dict[str, str]
    methods: list[dict[str, Any]]
    components: dict[str, Any]
