"""When an action queued, waited, ran and held. Blocking."""

from collections import deque
from collections.abc import Iterable
from typing import Any

from edge.journal.replay import decode, timestamp
from edge.journal.store import Row
from protocol.events import HoldBegan, HoldEnded, Progressed, Submitted
from protocol.records import OPEN_STATUSES

MAX_PHASES = 200


def phases_of(rows: Iterable[Row]) -> list[dict[str, Any]]:
    """The latest, in order. The last has no `until` while the action is open."""
    phases = deque[dict[str, Any]](maxlen=MAX_PHASES)
    for row in rows:
        if row.topic != "action" and '"event":"hold_' not in row.data:
            continue
        begun: dict[str, str] | None
        match decode(row):
            case Submitted(status=status) | Progressed(status=status):
                begun = {"phase": status} if status in OPEN_STATUSES else None
            case HoldBegan(seconds=seconds):
                begun = {"phase": "holding", "due": timestamp(row.time + seconds)}
            case HoldEnded():
                begun = {"phase": "running"}
            case _:
                continue
        if phases and phases[-1]["until"] is None:
            phases[-1]["until"] = timestamp(row.time)
        if begun:
            phases.append({**begun, "from": timestamp(row.time), "until": None})
    return list(phases)
