from math import floor, inf
from typing import Annotated, Literal

from interlocks.circumstances import Circumstances
from interlocks.footprint import Command, Footprint
from interlocks.ledger import Ledger
from interlocks.mechanisms.gantry import Head
from interlocks.mechanisms.leases import Ahead, key_of
from interlocks.rules.base import Check, Patterns, Rule
from interlocks.rules.hazards import Hazard, LeftOn, SetTooHigh
from interlocks.rules.strictness import CEILING, DEVICES, FLOOR, OPTIONAL_REGION
from interlocks.rules.zone import barrier_for
from protocol.geometry import Box
from protocol.layout import Layout
from protocol.model import BoxMm, InputError, Number, Positive, Reference
from protocol.names import matching, require
from protocol.records import Violation


class SetpointRule(Rule):
    """Limits what a control may be set to. Switching it off is always allowed."""

    kind: Literal["setpoint"]
    devices: Annotated[Patterns, DEVICES]
    """Devices that have controls."""
    control: Reference | None = None
    """Such as `celsius` or `rpm`. May be left out if the devices have only one."""
    min: Annotated[Number | None, FLOOR] = None
    """The lowest value."""
    max: Annotated[Number | None, CEILING] = None
    """The highest value."""
    max_lease_s: Annotated[Positive | None, CEILING] = None
    """The longest that it may be on with no new request, in all: over steps and queued actions."""
    head_outside_mm: Annotated[BoxMm | None, OPTIONAL_REGION] = None
    """It may be set only while the head is known to be outside this box."""

    def bind(self, layout: Layout) -> Check:
        self.needs_one_of("min", "max", "max_lease_s", "head_outside_mm")
        self.needs_in_order("min", "max")
        return SetpointCheck(self, layout)


def controlled(
    patterns: Patterns, control: str | None, layout: Layout
) -> tuple[frozenset[str], str]:
    """The devices that match, and the one control of theirs that is meant."""
    having = [name for name, can in layout.capabilities.items() if can.controls]
    devices = matching(patterns, having, "device with a control", "devices")
    controls = sorted({key for name in devices for key in layout.capabilities[name].controls})
    if control is None and len(controls) > 1:
        raise InputError(f"say which: {', '.join(controls)}", "control")
    return devices, require(control or controls[0], controls, "control", "control")


class SetpointCheck(Check):
    def __init__(self, rule: SetpointRule, layout: Layout) -> None:
        super().__init__(rule)
        self.rule = rule
        self.devices, self._control = controlled(rule.devices, rule.control, layout)
        box = rule.head_outside_mm
        self._barrier = barrier_for(Box.of(box), layout) if box else None

    def operation(
        self, footprint: Footprint, ledger: Ledger, given: Circumstances
    ) -> Violation | None:
        if (command := footprint.command) is None or command.control != self._control:
            return None
        rule, value, subject = self.rule, command.value, f"{footprint.device}'s {command.control}"
        for what, asked, limit, sign, bound in (
            (subject, value, rule.min, -1, "at least"),
            (subject, value, rule.max, 1, "at most"),
            ("lease_s", command.lease_s, rule.max_lease_s, 1, "at most"),
        ):
            if limit is not None and sign * (asked - limit) > 0:
                message = f"{what} would be {asked:g}; it must be {bound} {limit:g}."
                return self.refuse(message, f"Ask for {bound} {limit:g}.", asked, limit)
        if violation := self._on_too_long(footprint.device, command, ledger, given):
            return violation
        position, barrier = ledger.of(Head).position_mm, self._barrier
        if barrier and (position is None or barrier.fitted(ledger.deck.shape).holds(position)):
            return self.refuse(
                f"{subject} may not be set while the head may be within {barrier.box} mm.",
                "Move the head away first.",
            )
        return None

    def covers(self, hazard: Hazard) -> bool:
        if not isinstance(hazard, SetTooHigh | LeftOn):
            return False
        limit = self.rule.max if isinstance(hazard, SetTooHigh) else self.rule.max_lease_s
        is_its_own = hazard.device in self.devices and hazard.control == self._control
        return is_its_own and limit is not None

    def off_by_s(self, device: str, control: str, ledger: Ledger) -> float:
        """When a control that is on will have had all the time that its last request allows."""
        meter, limit_s = (
            ledger.controls.time_on.get(key_of(device, control)),
            self.rule.max_lease_s,
        )
        is_its_own = device in self.devices and control == self._control
        if not (is_its_own and limit_s and meter) or meter.since_s is None:
            return inf
        return meter.since_s + limit_s - (meter.total_s - meter.at_request_s)

    def _on_too_long(
        self, device: str, setting: Command, ledger: Ledger, given: Circumstances
    ) -> Violation | None:
        if (limit_s := self.rule.max_lease_s) is None:
            return None
        controls, control = ledger.controls, setting.control
        ahead_s = controls.ahead.get(key := key_of(device, control), Ahead()).on_s
        # Work may run late, so the last lease may start. `off_by_s` still ends it on time.
        past_s = controls.on_since_request_s(key, given.action, given.now_s)
        if round(ahead_s + setting.lease_s, 6) <= limit_s and past_s < limit_s:
            return None
        total_s = past_s + ahead_s + setting.lease_s
        left_s = floor((limit_s - past_s - ahead_s) * 10) / 10
        later = "Set it again in a new action, sent when the work before it is done."
        return self.refuse(
            f"{device}'s {control} could be on for {total_s:g} s with no new request; "
            f"the limit is {limit_s:g} s.",
            f"At most {left_s:g} s are left here. {later}" if left_s > 0 else later,
            total_s,
            limit_s,
        )


RULE = SetpointRule
