"""All that a twin is made from, and how it crosses the wire."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cache
from typing import Annotated, Any

from pydantic import PlainSerializer, PlainValidator, TypeAdapter, ValidationError

from edge.journal import snapshots
from edge.journal.replay import decode
from edge.journal.store import Store
from edge.version import VERSION
from interlocks.ledger import Ledger
from interlocks.prediction.lessons import Lessons
from protocol.devices import Capabilities, Link
from protocol.events import Calibrated
from protocol.labware import LabwareDefinition
from protocol.readings import SensorState
from protocol.station import StationFile

# Named one by one, so that no table which holds an address or a credential can slip out.
_OF_THE_BENCH = (
    "name",
    "unguarded",
    "classes",
    "heat",
    "reagents",
    "vessels",
    "sites",
    "labware",
    "obstacles",
)
_UNPLUGGED = {"link": Link(address="twin"), "options": {}, "identity": None}
_PAGE_ROWS = 50


def _as_written(station: StationFile) -> dict[str, Any]:
    """A density that was left out must not come back as one that was given."""
    return station.model_dump(mode="json", by_alias=True, exclude_unset=True)


@dataclass(frozen=True)
class Blueprint:
    station: Annotated[StationFile, PlainSerializer(_as_written)]
    labware: dict[str, LabwareDefinition]
    capabilities: dict[str, Capabilities]
    rules: str
    ledger: Annotated[Ledger, PlainValidator(snapshots.unpacked), PlainSerializer(snapshots.packed)]
    now_s: float
    sensors: dict[str, SensorState]
    offline: dict[str, str]
    evidence: dict[str, dict[str, Any]]
    """Of each device's last good calibration."""
    client: str


@cache
def _codec() -> TypeAdapter[Blueprint]:
    return TypeAdapter(Blueprint)


def packed(blueprint: Blueprint) -> dict[str, Any]:
    """Blocking. Leaves out how the station and its devices are reached."""
    station, ledger = blueprint.station, blueprint.ledger
    devices = {name: spec.model_copy(update=_UNPLUGGED) for name, spec in station.devices.items()}
    kept = {key: getattr(station, key) for key in _OF_THE_BENCH}
    public = replace(
        blueprint,
        station=StationFile(format=1, simulated=True, devices=devices, **kept),
        ledger=ledger.copy(
            replace(ledger.governance, files={}, unacknowledged=(), last_refused={}),
            replace(ledger.of(Lessons), pending_samples=()),
        ),
        offline=dict.fromkeys(blueprint.offline, "it was offline when the twin was exported"),
    )
    text = _codec().dump_json(public, by_alias=True).decode()
    return {"station": station.name, "stationd": VERSION, "blueprint": text}


def unpacked(export: object) -> Blueprint:
    """Raises ValueError."""
    if not (isinstance(export, Mapping) and isinstance(export.get("blueprint"), str)):
        raise ValueError('a twin is made from the result of station.call("twin.export")')
    if (theirs := export.get("stationd")) != VERSION:
        raise ValueError(
            f"the export is from stationd {theirs} and this is {VERSION}; to judge as the "
            "station does, a twin needs the same version"
        )
    try:
        return _codec().validate_json(export["blueprint"])
    except ValidationError:
        raise ValueError("the export is damaged; ask the station for another") from None


def calibration_evidence(store: Store, ledger: Ledger) -> dict[str, dict[str, Any]]:
    """Blocking. The ledger keeps a calibration's correction, and only the journal its scatter."""
    wanted = {device for device, last in ledger.metrology.calibrations.items() if last.correction}
    evidence: dict[str, dict[str, Any]] = {}
    before = None
    while wanted - evidence.keys() and (
        rows := store.newest("station", "calibrated", _PAGE_ROWS, before)
    ):
        for event in map(decode, rows):
            if isinstance(event, Calibrated) and not event.problem:
                evidence.setdefault(event.device, event.evidence)
        before = rows[-1].seq
    return evidence
