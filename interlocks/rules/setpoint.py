from typing import Literal

from interlocks.case import Case
from interlocks.ledger import Ledger
from interlocks.rules.base import Check, Patterns, Rule
from interlocks.rules.zone import barrier_for
from protocol.geometry import Box
from protocol.layout import Layout
from protocol.model import BoxMm, InputError, Number, Positive, Reference
from protocol.names import matching, require
from protocol.operations import Operation, SetControl
from protocol.records import Violation


class SetpointRule(Rule):
    """Limits what a control may be set to. Switching it off is always allowed."""

    kind: Literal["setpoint"]
    devices: Patterns
    """Devices that have controls."""
    control: Reference | None = None
    """Such as `celsius` or `rpm`. May be left out if the devices have only one."""
    min: Number | None = None
    """The lowest value."""
    max: Number | None = None
    """The highest value."""
    max_lease_s: Positive | None = None
    """The longest lease."""
    head_outside_mm: BoxMm | None = None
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

    def operation(self, operation: Operation, ledger: Ledger, case: Case) -> Violation | None:
        if not isinstance(operation, SetControl) or operation.control != self._control:
            return None
        if (value := operation.value) is None:
            return None
        rule, subject = self.rule, f"{operation.device}'s {operation.control}"
        for what, asked, limit, sign, bound in (
            (subject, value, rule.min, -1, "at least"),
            (subject, value, rule.max, 1, "at most"),
            ("lease_s", operation.lease_s, rule.max_lease_s, 1, "at most"),
        ):
            if limit is not None and sign * (asked - limit) > 0:
                message = f"{what} would be {asked:g}; it must be {bound} {limit:g}."
                return self.refuse(message, f"Ask for {bound} {limit:g}.", asked, limit)
        position = ledger.position_mm
        if self._barrier and (position is None or self._barrier.holds(position)):
            return self.refuse(
                f"{subject} may not be set while the head may be within {self._barrier.box} mm.",
                "Move the head away first.",
            )
        return None
