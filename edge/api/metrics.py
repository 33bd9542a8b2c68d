"""The station's state and counts as Prometheus reads them. Blocking: call from one thread."""

import json
from collections import Counter
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any, Self, get_args

from edge.journal.store import Store
from edge.version import VERSION
from protocol.records import OPEN_STATUSES, Status

if TYPE_CHECKING:
    from prometheus_client import Metric

CONTENT_TYPE = "text/plain; version=0.0.4; charset=utf-8"
_PAGE_ROWS = 500


class Tally:
    """Counts since the daemon started. They are read from the journal at each scrape, so they
    agree with it, and cost nothing on a station that nobody scrapes."""

    def __init__(self, after: int) -> None:
        self._after = after
        self.actions = Counter({each: 0 for each in get_args(Status) if each not in OPEN_STATUSES})
        self.refusals = Counter[str]()
        self.stops = 0

    def update(self, store: Store) -> Self:
        until = store.head().seq
        while rows := store.between(self._after, until, with_readings=False, limit=_PAGE_ROWS):
            for row in rows:
                if row.topic in ("action", "station"):
                    self._count(json.loads(row.data))
            self._after = rows[-1].seq
        return self

    def _count(self, event: dict[str, Any]) -> None:
        self.stops += event["event"] == "stopped"
        if event["event"] in ("submitted", "progressed") and event["status"] in self.actions:
            self.actions[event["status"]] += 1
            if event["status"] == "refused":
                self.refusals.update({violation["rule"] for violation in event["violations"]})


def exposition(state: dict[str, Any], tally: Tally) -> bytes:
    from prometheus_client import CollectorRegistry, ProcessCollector, generate_latest
    from prometheus_client.registry import Collector

    class Scrape(Collector):
        def collect(self) -> "Iterator[Metric]":
            return _families(state, tally)

    registry = CollectorRegistry()
    registry.register(Scrape())
    ProcessCollector(registry=registry)
    return generate_latest(registry)


def _family(name: str, meaning: str, values: float | Mapping[Any, float], *labels: str) -> "Metric":
    from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily

    kind = CounterMetricFamily if name.endswith("_total") else GaugeMetricFamily
    family = kind(f"stationd_{name}", meaning, labels=labels)
    for key, value in values.items() if isinstance(values, Mapping) else [((), values)]:
        family.add_metric([key] if isinstance(key, str) else key, float(value))
    return family


def _one_of(present: str, *possible: str) -> dict[str, bool]:
    return {each: each == present for each in possible}


def _families(state: dict[str, Any], tally: Tally) -> "Iterator[Metric]":
    about = (state["station"], VERSION, json.dumps(state["simulated"]))
    yield _family("info", "Always 1.", {about: 1}, "station", "version", "simulated")
    modes = _one_of(state["mode"], "ready", "busy", "stopped")
    yield _family("mode", "1 for the present mode.", modes, "mode")
    guard = _one_of(state["guard"]["status"], "armed", "tripped", "offline", "absent")
    yield _family("guard", "1 for the guard's present status.", guard, "status")

    online = {name: device["online"] for name, device in state["devices"].items()}
    yield _family("device_online", "1 if it answers.", online, "device")
    valid = {name: each["status"] == "valid" for name, each in state["calibration"].items()}
    yield _family("calibration_valid", "0 if a calibration is required.", valid, "device")
    good = {name: each["quality"] == "good" for name, each in state["sensors"].items()}
    yield _family("sensor_good", "0 if the reading is stale or bad.", good, "sensor")
    values = {(n, each["unit"]): each["value"] for n, each in state["sensors"].items() if good[n]}
    yield _family("sensor_value", "The latest reading, while it is good.", values, "sensor", "unit")
    volumes = {
        (name, bound): volume_ul / 1e6
        for name, vessel in state["vessels"].items()
        if "/" not in name
        for bound, volume_ul in zip(("low", "high"), vessel["volume_ul"], strict=True)
    }
    yield _family("vessel_liters", "What it holds; wells are left out.", volumes, "vessel", "bound")

    yield _family("actions_queued", "Admitted, and not yet begun.", len(state["queue"]))
    yield _family("actions_waiting", "Waiting for an approval or a person.", len(state["waiting"]))
    yield _family("actions_unknown", "Waiting to be reconciled.", len(state["unknown"]))
    yield _family("actions_total", "Actions, by how they ended.", tally.actions, "status")
    yield _family("refusals_total", "Refused actions that named the rule.", tally.refusals, "rule")
    yield _family("stops_total", "Stops, whatever their cause.", tally.stops)

    changes = len(state["file_changes"])
    yield _family("file_changes", "Edits on disk that nobody has acknowledged.", changes)
    yield _family("journal_writable", "0 while writes fail.", not state["journal"]["failure"])
    yield _family("supervisor_age_seconds", "Since its last round.", state["supervisor_age_s"])
    yield _family("connections", "Open WebSocket connections.", state["connections"])
    yield _family("failed_logins_total", "Requests with a wrong token.", state["failed_logins"])
