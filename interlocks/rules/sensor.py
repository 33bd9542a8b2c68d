from math import isfinite
from typing import Literal

from interlocks.case import Case, Change
from interlocks.ledger import Ledger
from interlocks.rules.base import Check, Patterns, Rule
from interlocks.rules.zone import barrier_for
from protocol.geometry import Box
from protocol.layout import Layout
from protocol.model import BoxMm, InputError, Number, Positive, Reference
from protocol.names import matching, require
from protocol.operations import (
    ACTUATING,
    NO_DEVICE,
    ByHand,
    Operation,
    Sense,
    SetControl,
    Travel,
)
from protocol.readings import SensorState
from protocol.records import Violation

_WORK, _DEVICE_WORK = (*ACTUATING, ByHand), (*ACTUATING, Sense)


class SensorRule(Rule):
    """Work needs a good, fresh reading in range. With no `devices`, `vessels` or `box_mm`, that
    is all work that moves, doses, switches on or is done by hand."""

    kind: Literal["sensor"]
    sensor: Reference
    """`DEVICE.READING`, as `station.state` lists it. A switch reads 1 or 0."""
    min: Number | None = None
    """The lowest reading."""
    max: Number | None = None
    """The highest reading."""
    max_rate_per_s: Positive | None = None
    """The fastest that it may rise or fall."""
    max_age_s: Positive = 3
    """An older reading counts as a breach."""
    then: Literal["refuse", "stop"] = "refuse"
    """`refuse` holds back new operations. `stop` also stops the station: at once, or with
    `devices`, while one of them is at work."""
    devices: Patterns | None = None
    """Only the work of these devices."""
    vessels: Patterns | None = None
    """Only adding to or drawing from these vessels."""
    box_mm: BoxMm | None = None
    """Only travel that takes the head into this box."""

    def bind(self, layout: Layout) -> Check:
        self.needs_in_order("min", "max")
        if self.then == "stop" and (self.vessels or self.box_mm):
            raise InputError('vessels and box_mm work only with "refuse"', "then")
        return SensorCheck(self, layout)


def switches_off(operation: Operation) -> bool:
    return isinstance(operation, SetControl) and operation.value is None


class SensorCheck(Check):
    def __init__(self, rule: SensorRule, layout: Layout) -> None:
        super().__init__(rule)
        self.rule = rule
        self._satisfied_by: SensorState | None = None
        self._unit = layout.sensors[require(rule.sensor, layout.sensors, "sensor", "sensor")]
        self._everywhere = not (rule.devices or rule.vessels or rule.box_mm)
        self._named = matching(rule.devices or [], layout.devices, "device", "devices")
        self._barrier = barrier_for(Box.of(rule.box_mm), layout) if rule.box_mm else None
        self.vessels = matching(rule.vessels or [], layout.vessels, "vessel", "vessels")
        self.devices = frozenset([*layout.devices, NO_DEVICE]) if self._everywhere else self._named
        if self._barrier:
            self.devices |= {layout.gantry_name}

    def operation(self, operation: Operation, ledger: Ledger, case: Case) -> Violation | None:
        if (breach := self._breach(case)) is None or switches_off(operation):
            return None
        if self._everywhere:
            applies = isinstance(operation, _WORK)
        elif operation.device in self._named:
            applies = isinstance(operation, _DEVICE_WORK)
        else:
            applies = self._enters_box(operation, ledger)
        return breach if applies else None

    def change(self, change: Change, ledger: Ledger, case: Case) -> Violation | None:
        return self._breach(case)

    def watch(self, ledger: Ledger, case: Case) -> Violation | None:
        if self.rule.then != "stop":
            return None
        at_work = {*ledger.settings, ledger.in_flight and ledger.in_flight.operation.device}
        return self._breach(case) if self._everywhere or self._named & at_work else None

    def _enters_box(self, operation: Operation, ledger: Ledger) -> bool:
        start = ledger.position_mm
        if not (self._barrier and start and isinstance(operation, Travel)):
            return False
        leaves = self._barrier.holds(start) and not self._barrier.holds(operation.end_mm)
        return not leaves and self._barrier.contact(start, operation.end_mm) is not None

    def _breach(self, case: Case) -> Violation | None:
        # A rehearsal asks about one reading for every operation.
        state = case.sensors.get(self.rule.sensor)
        if state is not None and state is self._satisfied_by:
            return None
        violation = self._judge(state)
        self._satisfied_by = None if violation else state
        return violation

    def _judge(self, state: SensorState | None) -> Violation | None:
        rule, unit = self.rule, self._unit
        mend = "Have a technician check the sensor and its cable."
        if state is None or state.age_s is None:
            return self.refuse(f"{rule.sensor} has given no reading.", mend)
        if state.age_s > rule.max_age_s:
            message = f"{rule.sensor} is stale: its last reading is {state.age_s:.1f} s old."
            return self.refuse(message, mend, state.age_s, rule.max_age_s)
        if state.quality in ("uncertain", "bad") or state.value is None:
            return self.refuse(f"{rule.sensor}'s reading is {state.quality}.", mend)
        if not isfinite(state.value):
            return self.refuse(f"{rule.sensor}'s reading is not a number.", mend)
        for limit, sign, bound in ((rule.min, -1, "at least"), (rule.max, 1, "at most")):
            if limit is not None and sign * (state.value - limit) > 0:
                return self.refuse(
                    f"{rule.sensor} reads {f'{state.value:g} {unit}'.strip()}.",
                    f"It must read {bound} {f'{limit:g} {unit}'.strip()}.",
                    state.value,
                    limit,
                )
        if rule.max_rate_per_s is None:
            return None
        if state.rate_per_s is None or not isfinite(state.rate_per_s):
            return self.refuse(f"{rule.sensor}'s rate of change is not yet known.", "Wait.")
        if abs(state.rate_per_s) > rule.max_rate_per_s:
            return self.refuse(
                f"{rule.sensor} is changing by {state.rate_per_s:.3g} {unit}/s.",
                f"It must change by at most {rule.max_rate_per_s:g} {unit}/s.",
                abs(state.rate_per_s),
                rule.max_rate_per_s,
            )
        return None
