"""Bounded controls, such as a heater's setpoint or a stirrer's speed. Each is held on a lease."""

from math import isclose

from interlocks.circumstances import Circumstances
from interlocks.footprint import Command, Doing, Footprint
from interlocks.ledger import Ledger
from interlocks.mechanisms.base import Mechanism, out_of_range, unsound
from interlocks.mechanisms.latches import cannot_shake
from interlocks.mechanisms.leases import Ahead, Controls, Setting, key_of
from protocol.devices import Heater, Instrument
from protocol.layout import Layout
from protocol.operations import SetControl
from protocol.records import Violation
from protocol.sites import SHAKE
from protocol.steps import WEEK_S


def moves_material(layout: Layout, device: str, control: str) -> bool:
    spec = layout.devices[device]
    return isinstance(spec, Instrument) and spec.moves_material_by(control)


class ControlsMechanism(Mechanism[SetControl]):
    operations = (SetControl,)
    part = Controls

    def footprint(self, operation: SetControl, ledger: Ledger, given: Circumstances) -> Footprint:
        if operation.value is None:
            return Footprint(operation.device, Doing.SWITCHING_OFF)
        command = Command(operation.control, operation.value, operation.lease_s)
        return Footprint(operation.device, Doing.ACTUATING, command=command)

    def limits(
        self, operation: SetControl, ledger: Ledger, given: Circumstances
    ) -> Violation | None:
        if (value := operation.value) is None:
            return None
        control = self.layout.capabilities[operation.device].controls[operation.control]
        low, high = control.minimum, control.maximum
        device = self.layout.devices[operation.device]
        if isinstance(device, Heater) and operation.control == "celsius":
            low, high = max(low, device.min_celsius), min(high, device.max_celsius)
        subject = f"{operation.device}'s {operation.control}"
        if moves_material(self.layout, operation.device, operation.control):
            return Violation(
                "station:material",
                "plumbing",
                f"{subject} moves material, which the ledger could not follow.",
                "Use `dispense` or `transfer`, with the device declared as a pump.",
            )
        if control.choices and value not in control.choices:
            listed = ", ".join(f"{each:.15g}" for each in control.choices)
            return out_of_range(
                f"{subject} cannot be {value:.15g}.",
                f"Ask for one of {listed} {control.unit}".strip() + ".",
                value,
                min(control.choices, key=lambda each: abs(each - value)),
            )
        if not low <= value <= high:
            return out_of_range(
                f"{subject} cannot be {value:g}.",
                f"Ask for {low:g} to {high:g} {control.unit}".strip() + ".",
                value,
                low if value < low else high,
            )
        step = control.resolution
        if step and not isclose(value / step, round(value / step), rel_tol=0, abs_tol=1e-6):
            message = f"{subject} cannot be exactly {value:g}."
            return out_of_range(message, f"Ask for a multiple of {step:g}.", value, step)
        if not 0 < operation.lease_s <= WEEK_S:
            return unsound(f"{subject} needs a lease.")
        shakes = operation.control == SHAKE
        return cannot_shake(operation.device, self.layout, ledger) if shakes else None

    def is_needless(self, operation: SetControl, ledger: Ledger) -> bool:
        keepers = ledger.controls.keepers.get(key_of(operation.device, operation.control))
        return bool(operation.for_hold and operation.value is None and keepers)

    def assume(self, operation: SetControl, ledger: Ledger, given: Circumstances) -> None:
        ahead, key = ledger.controls.ahead, key_of(operation.device, operation.control)
        left_s = 0.0 if operation.value is None else operation.lease_s
        ahead[key] = Ahead(ahead.get(key, Ahead()).on_s, left_s)

    def make_ready(self, ledger: Ledger) -> None:
        ledger.temperatures.heating = self.layout.heating

    @staticmethod
    def carry_out(
        operation: SetControl, ledger: Ledger, now_s: float, action: str, *, certain: bool = True
    ) -> None:
        controls, device, value = ledger.controls, operation.device, operation.value
        ledger.temperatures.switch(device, operation.control, value, now_s, certain=certain)
        setting = None if value is None else Setting(value, now_s + operation.lease_s)
        if setting and operation.for_hold and action:
            controls.keep(device, operation.control, setting, action, now_s)
        else:
            controls.switch(device, operation.control, setting, now_s)
        if action:
            controls.set_in[device] = ledger.work.open_actions.get(action)
            controls.meter(key_of(device, operation.control), action, now_s, is_on=bool(setting))

    @staticmethod
    def leave_in_doubt(operation: SetControl, ledger: Ledger, now_s: float, action: str) -> None:
        """What may be on counts as on."""
        if operation.value is not None:
            ControlsMechanism.carry_out(operation, ledger, now_s, action, certain=False)


MECHANISM = ControlsMechanism
