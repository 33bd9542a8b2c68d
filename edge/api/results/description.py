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
    faults: list[str]
    controls: dict[str, Control]
    safe_state: str
    watchdog_s: float | None
    caveats: dict[str, str]
    resolution_ul: float | None = None
    channels: int | None = None


class VesselDescription(Result):
    capacity_ul: float
    role: str
    holds: str | None
    labware: str | None
    reserved: bool
    centre_mm: Triple | None
    mouth_mm: float | None
    sides_mm: tuple[float, float] | None


class RackDescription(Result):
    tip_ul: float
    tips: list[str]
    centres_mm: list[tuple[float, float]]
    reserved: list[str]


class Workspace(Result):
    travel_mm: dict[str, Interval] | None
    nozzles_mm: dict[str, Triple]
    solids_mm: dict[str, dict[str, Interval]]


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
    changes: list[RuleChange]
    verdicts: list[ChangedVerdict]
    earlier_verdicts: int
    replayed: int


class EditedRules(Result):
    text: str


class RulesReview(Result):
    missing: list[MissingRule]
    omissions: list[str]
    remarks: list[str]


class OpenRpc(Result):
    """See <https://spec.open-rpc.org>."""

    openrpc: str
    info: dict[str, str]
    methods: list[dict[str, Any]]
    components: dict[str, Any]
