"""What an operation is judged on, besides the ledger."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from protocol.operations import Grant
from protocol.readings import SensorState


@dataclass(slots=True)
class Circumstances:
    now_s: float
    sensors: Mapping[str, SensorState] = field(default_factory=dict)
    offline: Mapping[str, str] = field(default_factory=dict)
    """Device to the reason."""
    approved: frozenset[str] = frozenset()
    """The approval rules to which a safety officer has said yes for this action."""
    grant: Grant = Grant.NONE
    step_kind: str = ""
    """The `do` of the step that the operation is part of."""
    is_calibrating: bool = False
    """That step may use its device whatever the state of that device's calibration."""
    action: str = ""
    """The open action whose operation is about to be sent."""
    is_live: bool = False
    """The operation is about to be sent, so nothing may be assumed of what sensors will read."""
    is_throwaway: bool = False
    """No other rules will judge the scratch ledger, so it need follow only what these ask about."""
