from dataclasses import replace
from math import isfinite
from typing import Annotated, Literal

from interlocks.circumstances import Circumstances
from interlocks.footprint import Doing, Footprint
from interlocks.ledger import Ledger
from interlocks.liquids.change import Change
from interlocks.rules.base import Check, Patterns, Rule
from interlocks.rules.commanded import Commanded
from interlocks.rules.strictness import CEILING, DEVICES, FLOOR, REGION, VESSELS, looser_when
from interlocks.rules.zone import barrier_for
from protocol.geometry import Box
from protocol.layout import Layout
from protocol.model import BoxMm, InputError, Number, Positive, Reference
from protocol.names import matching, require
from protocol.operations import (
    NO_DEVICE,
)
from protocol.readings import SensorState
from protocol.records import OfConditions, Violation

_WORK, _DEVICE_WORK = (Doing.ACTUATING, Doing.BY_HAND), (Doing.ACTUATING, Doing.SENSING)


class SensorRule(Rule):
    """Work needs a good, fresh reading in range. With no `devices`, `vessels` or `box_mm`, that
    is all work that moves, doses, switches on or is done by hand."""

    kind: Literal["sensor"]
    sensor: Reference
    """`DEVICE.READING`, as `station.state` lists it. A switch reads 1 or 0."""
    min: Annotated[Number | None, FLOOR] = None
    """The lowest reading."""
    max: Annotated[Number | None, CEILING] = None
    """The highest reading."""
    max_rate_per_s: Annotated[Positive | None, CEILING] = None
    """The fastest that it may rise or fall."""
    max_age_s: Annotated[Positive, CEILING] = 3
    """An older reading counts as a breach."""
    then: Annotated[Literal["refuse", "stop"], looser_when("refuse")] = "refuse"
    """`refuse` holds back new operations. `stop` also stops the station: at once, or with
    `devices`, while one of them is at work."""
    devices: Annotated[Patterns | None, DEVICES] = None
    """Only the work of these devices."""
    vessels: Annotated[Patterns | None, VESSELS] = None
    """Only adding to or drawing from these vessels."""
    box_mm: Annotated[BoxMm | None, REGION] = None
    """Only travel that takes the head into this box."""

    def bind(self, layout: Layout) -> Check:
        self.needs_in_order("min", "max")
        if self.then == "stop" and (self.vessels or self.box_mm):
            raise InputError('vessels and box_mm work only with "refuse"', "then")
        return SensorCheck(self, layout)


class SensorCheck(Check):
    minds_order = False
    violation = OfConditions

    def __init__(self, rule: SensorRule, layout: Layout) -> None:
        super().__init__(rule)
        self.rule, self._sensor = rule, rule.sensor
        self._satisfied_by: SensorState | None = None
        self._unit = layout.sensors[require(rule.sensor, layout.sensors, "sensor", "sensor")]
        self.sensors, self._commanded = frozenset([rule.sensor]), Commanded(rule.sensor, layout)
        self._everywhere = not (rule.devices or rule.vessels or rule.box_mm)
        self._named = matching(rule.devices or [], layout.devices, "device", "devices")
        self._barrier = barrier_for(Box.of(rule.box_mm), layout) if rule.box_mm else None
        self.vessels = matching(rule.vessels or [], layout.vessels, "vessel", "vessels")
        self.devices = frozenset([*layout.devices, NO_DEVICE]) if self._everywhere else self._named
        if self._barrier:
            self.devices |= layout.head_movers

    def operation(
        self, footprint: Footprint, ledger: Ledger, given: Circumstances
    ) -> Violation | None:
        if not (given.is_live or self._commanded.controls):
            # A rehearsal asks about one reading for every operation.
            state = given.sensors.get(self._sensor)
            if state is not None and state is self._satisfied_by:
                return None
        if self._everywhere:
            applies = footprint.doing in _WORK
        elif footprint.device in self._named:
            applies = footprint.doing in _DEVICE_WORK
        else:
            applies = self._enters_box(footprint)
        if not applies:
            return None
        # A bad setting must not stand in the way of the one that puts it right.
        if footprint.command and self._commanded.is_set_by(footprint):
            return self._breach(given.sensors.get(self.rule.sensor))
        return self._hindrance(ledger, given)

    def change(self, change: Change, ledger: Ledger, given: Circumstances) -> Violation | None:
        return self._hindrance(ledger, given)

    def watch(self, ledger: Ledger, given: Circumstances) -> Violation | None:
        if self.rule.then != "stop":
            return None
        in_flight = (began.operation.device for began in ledger.work.in_flight.values())
        at_work = {*ledger.controls.settings, *in_flight}
        applies = self._everywhere or self._named & at_work
        return self._breach(given.sensors.get(self.rule.sensor)) if applies else None

    def unmet(self, given: Circumstances) -> Violation | None:
        if self._commanded.controls:
            return None  # an action can put it right
        return self._judge(given.sensors.get(self.rule.sensor))

    def agreeable(self, value: float) -> float:
        value = value if self.rule.min is None else max(value, self.rule.min)
        return value if self.rule.max is None else min(value, self.rule.max)

    def _enters_box(self, footprint: Footprint) -> bool:
        sweep, barrier = footprint.sweep, self._barrier
        if not (barrier and sweep):
            return False
        return not sweep.leaves(barrier) and sweep.contact(barrier) is not None

    def _hindrance(self, ledger: Ledger, given: Circumstances) -> Violation | None:
        """Both what was commanded and a reading taken since must be in range. A rehearsal takes
        it that the reading will follow; the operation itself waits until it has."""
        sensor, commanded = self.rule.sensor, self._commanded
        state = given.sensors.get(sensor)
        if not (commanded.controls or given.is_live):
            return self._breach(state)
        values = commanded.values(ledger, given.now_s)
        for value in values:
            if violation := self._out_of_range(value, "has been commanded to"):
                return violation
        if state is not None and given.is_live and commanded.outdates(state, ledger, given.now_s):
            message = f"{sensor} has not been read since the last command."
            return self._breach(state) or self.refuse(message, "Wait.")
        if state is not None and not given.is_live and commanded.is_on_its_way(ledger, given.now_s):
            state = replace(state, value=values[0], rate_per_s=0)
        return self._breach(state)

    def _breach(self, state: SensorState | None) -> Violation | None:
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
        if violation := self._out_of_range(state.value, "reads"):
            return violation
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

    def _out_of_range(self, value: float, verb: str) -> Violation | None:
        rule, unit = self.rule, self._unit
        for limit, sign, bound in ((rule.min, -1, "at least"), (rule.max, 1, "at most")):
            if limit is not None and sign * (value - limit) > 0:
                return self.refuse(
                    f"{rule.sensor} {verb} {f'{value:g} {unit}'.strip()}.",
                    f"It must read {bound} {f'{limit:g} {unit}'.strip()}.",
                    value,
                    limit,
                )
        return None


RULE = SensorRule
