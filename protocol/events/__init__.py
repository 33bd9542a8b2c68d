"""The journal's events. Each holds all that is needed to replay it, whatever the files say now."""

from functools import cache
from typing import Annotated

from pydantic import Field, TypeAdapter

from protocol.events.flows import Amount, Flow, Liquid, Tube, Weight
from protocol.events.of_actions import (
    ActionEvent,
    Approved,
    Began,
    Breached,
    Ended,
    Flowing,
    HoldBegan,
    HoldEnded,
    MarkedSuspect,
    Observed,
    Progressed,
    Settled,
    Submitted,
    Vouched,
    Warned,
)
from protocol.events.of_station import (
    Calibrated,
    Charted,
    CheckPassed,
    ControlMadeSafe,
    CornersMarked,
    CornersUnmarked,
    Declared,
    DeviceFound,
    DeviceLost,
    DriftFound,
    DriftTraced,
    FileChanged,
    FilesAcknowledged,
    HeadLost,
    HeatFound,
    JournalLost,
    LidSeen,
    Located,
    MadeSafe,
    NameKind,
    PumpsAccused,
    RackLoaded,
    Reinstated,
    Renamed,
    Reset,
    Restored,
    RulesApplied,
    RunChecked,
    RunClosed,
    RunOpened,
    RunRenewed,
    SampleTaken,
    Started,
    StationEvent,
    Stopped,
    Suspended,
    Taught,
    TechnicianDismissed,
    TechnicianRequested,
    VesselsSet,
)

__all__ = [
    "TOPICS",
    "ActionEvent",
    "Amount",
    "Approved",
    "Began",
    "Breached",
    "Calibrated",
    "Charted",
    "CheckPassed",
    "ControlMadeSafe",
    "CornersMarked",
    "CornersUnmarked",
    "Declared",
    "DeviceFound",
    "DeviceLost",
    "DriftFound",
    "DriftTraced",
    "Ended",
    "Event",
    "FileChanged",
    "FilesAcknowledged",
    "Flow",
    "Flowing",
    "HeadLost",
    "HeatFound",
    "HoldBegan",
    "HoldEnded",
    "JournalLost",
    "LidSeen",
    "Liquid",
    "Located",
    "MadeSafe",
    "MarkedSuspect",
    "NameKind",
    "Observed",
    "Progressed",
    "PumpsAccused",
    "RackLoaded",
    "Reinstated",
    "Renamed",
    "Reset",
    "Restored",
    "RulesApplied",
    "RunChecked",
    "RunClosed",
    "RunOpened",
    "RunRenewed",
    "SampleTaken",
    "Settled",
    "Started",
    "StationEvent",
    "Stopped",
    "Submitted",
    "Suspended",
    "Taught",
    "TechnicianDismissed",
    "TechnicianRequested",
    "Tube",
    "VesselsSet",
    "Vouched",
    "Warned",
    "Weight",
    "event_codec",
]

TOPICS = ("action", "observation", "operation", "station", "sensor", "frame")

Event = (
    JournalLost | Declared | Renamed |
    Started | Stopped | Reset | FileChanged | FilesAcknowledged | RulesApplied | DeviceFound
    | HeatFound | HeadLost | PumpsAccused | HoldBegan | HoldEnded
    | DeviceLost | MadeSafe | VesselsSet | Taught | CornersMarked | Calibrated | CheckPassed
    | CornersUnmarked | Flowing | RackLoaded | Located | LidSeen
    | TechnicianRequested | TechnicianDismissed | RunChecked | Vouched
    | DriftFound | SampleTaken | Charted | Suspended | Reinstated | RunOpened | RunRenewed
    | RunClosed | Submitted | Progressed | Approved | Settled | MarkedSuspect | Breached | Began
    | Ended | Observed | Restored | DriftTraced | ControlMadeSafe | Warned
)  # fmt: skip


@cache
def event_codec() -> TypeAdapter[Event]:
    return TypeAdapter(Annotated[Event, Field(discriminator="event")])
