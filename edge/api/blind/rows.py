"""The journal's rows, for a blind coordinator. Blocking."""

import json
from collections.abc import Iterable, Iterator
from functools import cache
from typing import Any

from edge.journal.store import Row, Store

_OF_THE_STATION = {
    "calibrated": ("device", "problem", "by"),
    "check_passed": ("device",),
    "control_made_safe": ("device", "control"),
    "device_found": ("device", "identity"),
    "device_lost": ("device", "reason"),
    "drift_found": ("device", "problem"),
    "head_lost": ("device",),
    "made_safe": ("device",),
    "reinstated": ("client", "by"),
    "reset": ("by",),
    "rules_applied": ("hash", "by"),
    "started": ("version",),
    "stopped": ("cause", "by"),
    "suspended": ("client", "rule"),
    "technician_dismissed": ("request", "by"),
}


def opening_of(run: str, store: Store) -> int:
    return store.of_run(run, None, 0, 1)[0].seq


def blind_observation(observation: dict[str, Any]) -> dict[str, Any]:
    shown = {key: value for key, value in observation.items() if key != "predicted"}
    if "artifacts" in shown:
        shown["artifacts"] = [link for link in shown["artifacts"] if not link.get("shows_others")]
    return shown


def blind_rows(rows: Iterable[Row], run: str, unread: set[str], store: Store) -> Iterator[Row]:
    """`unread` are the sensors to withhold."""

    @cache
    def is_own(action: str) -> bool:
        return next(store.each_of_action(action)).run == run

    opening = opening_of(run, store)
    for row in rows:
        if row.seq < opening or (row.action and not is_own(row.action)):
            continue
        if row.topic == "observation":
            event = json.loads(row.data)
            event["observation"] = blind_observation(event["observation"])
            yield row._replace(data=json.dumps(event))
        elif row.action or row.run == run:
            yield row
        elif row.topic == "sensor":
            if json.loads(row.data)["sensor"] not in unread:
                yield row
        elif keys := _OF_THE_STATION.get((event := json.loads(row.data))["event"]):
            yield row._replace(data=json.dumps({key: event[key] for key in ("event", *keys)}))


def has_artifact(digest: str, run: str, store: Store) -> bool:
    observations = (
        json.loads(row.data)["observation"] for row in store.observed_in(run, mentioning=digest)
    )
    return any(
        link["sha256"] == digest
        for observation in observations
        for link in blind_observation(observation).get("artifacts", ())
    )
