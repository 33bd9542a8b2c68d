"""What `action.check` predicts: volumes, colours, pH and duration."""

from math import dist
from typing import Any

from edge.planning.admission import Plan
from interlocks.contents import Contents
from interlocks.decide import Interlock
from interlocks.ledger import Ledger
from interlocks.prediction.ph import predict_ph
from protocol.geometry import Point
from protocol.layout import Layout
from protocol.operations import Draw, Pause, Push, Sense, Travel
from protocol.samples import Unpredictable
from protocol.volume import in_microlitres

# Rough figures for what station.toml gives no speed for.
_VALVE_TURN_S = 0.25
_MEASUREMENT_S = 1.0


def describe_contents(held: Contents) -> dict[str, Any]:
    return {
        "volume_ul": in_microlitres(held.total[:2]),
        "contents_ul": {name: in_microlitres(part[:2]) for name, part in held.parts.items()},
    }


def forecast_vessel(vessel: str, interlock: Interlock, ledger: Ledger) -> dict[str, Any]:
    held, layout = ledger.contents(vessel), interlock.layout
    forecast = describe_contents(held)
    if layout.vessels[vessel].role != "sample" or not held.total.high:
        return forecast
    colour = interlock.outcomes.colour(ledger, held)
    if not isinstance(colour, Unpredictable):
        forecast["lab"] = [round(value, 2) for value in colour.lab]
        forecast["bound"] = round(colour.bound, 2)
    if any(layout.solutes.values()):
        ph = predict_ph(held.possible_ul(), layout.solutes)
        if not isinstance(ph, Unpredictable):
            forecast["ph"] = [round(value, 3) for value in ph]
    return forecast


def duration_s(plan: Plan, layout: Layout, position: Point | None) -> float:
    """At real speed, without waiting for people or temperatures."""
    total = 0.0
    for step in plan.steps:
        for operation in step.operations:
            match operation:
                case Travel():
                    total += (
                        dist(position or operation.end_mm, operation.end_mm) / operation.speed_mm_s
                    )
                    position = operation.end_mm
                case Draw() | Push():
                    pump = layout.pumps[operation.device]
                    total += operation.steps * pump.resolution_ul / pump.flow_ul_s + _VALVE_TURN_S
                case Sense():
                    total += _MEASUREMENT_S
                case Pause():
                    total += operation.seconds
    return round(total, 1)
