"""Results about events, files, devices and the twin."""

from typing import Any

from edge.api.results.actions import PredictedColour
from edge.api.results.base import Page, Result, Triple


class PastEvent(Result):
    seq: int
    time: str
    topic: str
    data: dict[str, Any]


class EventPage(Page):
    events: list[PastEvent]


class Subscription(Result):
    seq: int
    """The events that follow this one will be sent."""


class FrameStream(Result):
    device: str


class ArtifactPart(Page):
    media_type: str
    base64: str


class TraceEntry(Result):
    t: float
    event: str


class TracePage(Page):
    head: dict[str, Any]
    entries: list[TraceEntry]


class Job(Result):
    title: str
    method: str
    params: dict[str, Any]


class Jobs(Result):
    jobs: list[Job]


class RequestLeft(Result):
    request: int


class TwinExport(Result):
    station: str
    stationd: str
    """The station's version, which the twin's must match."""
    blueprint: str
    """Opaque: only the twin reads it."""


class DeviceAgreement(Result):
    count: int
    median_delta_e: float
    worst_delta_e: float
    coverage: float
    """The share of measurements that fell within their `likely_bound`."""


class Comparison(Result):
    action: str
    step: int
    vessel: str
    device: str
    time: str
    lab: Triple
    predicted: PredictedColour


class Agreement(Result):
    devices: dict[str, DeviceAgreement]
    measurements: list[Comparison]
