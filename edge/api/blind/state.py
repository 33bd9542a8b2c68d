"""`station.state`, for a blind coordinator."""

from typing import Any

from edge.engine.descriptions import describe_vessel
from edge.planning.others_samples import others_samples
from edge.station.station import Station
from interlocks.ledger import Ledger
from protocol.volume import microlitres

SHOWN_WHOLE = (
    "station", "simulated", "mode", "cause", "stopped_by", "guard", "unhomed", "gantry_mm",
    "room_celsius", "running", "started", "holds", "queue", "waiting", "unknown", "suspended",
    "runs", "offsets_mm", "rules", "journal", "racks", "labware", "sites", "lids",
    "head_move", "carried", "approvals", "cancelling", "suspended_after",
)  # fmt: skip
# A drift chart is made of the differences between measurements and predictions.
_OF_A_CALIBRATION = ("status", "reason", "age_h", "uses")
_LEFT_IN_A_DEVICE = ("tubes", "tip_contents")


def blind_state(state: dict[str, Any], run: str, station: Station) -> dict[str, Any]:
    others = others_samples(run, station.layout, station.ledger)
    unread, own = sensors_on_samples(station), station.ledger.work.open_actions
    by_hand = [job for job in state["all_by_hand"] if own.get(job["id"]) == run]
    return {
        **{key: state[key] for key in SHOWN_WHOLE},
        "vessels": {
            name: _withheld(name, vessel, station) if name in others else {**vessel, "srgb": None}
            for name, vessel in state["vessels"].items()
        },
        "calibration": {
            name: {key: value for key, value in each.items() if key in _OF_A_CALIBRATION}
            for name, each in state["calibration"].items()
        },
        "sensors": {name: each for name, each in state["sensors"].items() if name not in unread},
        "devices": {
            name: {key: value for key, value in each.items() if key not in _LEFT_IN_A_DEVICE}
            for name, each in state["devices"].items()
        },
        "by_hand": by_hand[0] if by_hand else None,
        "all_by_hand": by_hand,
        "measured_srgb": {
            name: srgb for name, srgb in state["measured_srgb"].items() if name not in others
        },
        "requests": [each for each in state["requests"] if each["run"] == run],
        "doubts": {},
        "questions": [],
        "colour_samples": 0,
        "file_changes": [],
        "unmet": [{**each, "message": "A sensor is out of its range."} for each in state["unmet"]],
        "edits": {**state["edits"], "problem": None},  # which may quote the rules' examples
    }


def sensors_on_samples(station: Station) -> set[str]:
    """They would tell of somebody else's sample, or give a free measurement of its own. What a
    heater or a shaker reads of itself is not among them."""
    layout, found = station.layout, set[str]()
    for device, can in layout.capabilities.items():
        roles = {layout.vessels[name].role for name in layout.served.get(device, ())}
        if "sample" in roles or device in layout.sites_of:
            of_itself = {"temperature", *can.read_backs, *can.driven} if can.controls else ()
            found |= {f"{device}.{name}" for name in can.readings if name not in of_itself}
    return found


def _withheld(name: str, vessel: dict[str, Any], station: Station) -> dict[str, Any]:
    capacity_ul = microlitres(station.layout.vessels[name].capacity_nl)
    return {
        **describe_vessel(name, Ledger()),
        "volume_ul": [0, capacity_ul],
        "srgb": None,
        "celsius": vessel["celsius"],
        "withheld": True,
    }
