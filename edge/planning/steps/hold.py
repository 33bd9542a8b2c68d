"""The step that keeps vessels warm, shaken or still for a time."""

from edge.planning.steps.base import Company, Earlier, StepKind
from edge.planning.steps.controls import having, setting
from edge.planning.unplannable import Operations
from interlocks.circumstances import Circumstances
from interlocks.footprint import Footprint
from interlocks.ledger import Ledger
from protocol.layout import Layout
from protocol.model import InputError
from protocol.names import require
from protocol.operations import NO_DEVICE, AwaitReading, Hold, SetControl
from protocol.steps import WEEK_S, HoldStep

# For the commands before and after the time itself.
_SPARE_S = 30.0


class HoldKind(StepKind[HoldStep]):
    model = HoldStep
    company = Company.ANY
    stands_aside = True

    @staticmethod
    def useless_keys(layout: Layout) -> list[str]:
        keys = {"celsius": ("celsius", "within_celsius", "timeout_s"), "rpm": ("rpm",)}
        return [key for control in keys if not having(layout, control) for key in keys[control]]

    @staticmethod
    def check_names(step: HoldStep, layout: Layout) -> None:
        for index, vessel in enumerate(step.vessels):
            require(vessel, layout.vessels, "vessel", "vessels", index)
        if step.device:
            able = [name for name, can in layout.capabilities.items() if can.controls]
            require(step.device, able, "heater or shaker", "device")
            if step.celsius is not None:
                require(step.device, having(layout, "celsius"), "heater", "device")
                if f"{step.device}.temperature" not in layout.sensors:
                    problem = "reads no `temperature`, so a hold cannot tell when that is reached"
                    raise InputError(f"{step.device} {problem}", "celsius")
            if step.rpm:
                require(step.device, having(layout, "rpm"), "stirrer", "device")

    @staticmethod
    def observation(step: HoldStep, footprint: Footprint) -> str | None:
        return None if footprint.hold_s is None else "hold"

    def named_vessels(self, step: HoldStep) -> tuple[str, ...]:
        return tuple(step.vessels)

    def vessel(self, step: HoldStep, earlier: Earlier, ledger: Ledger) -> str | None:
        return step.vessels[0]

    def plan(
        self, step: HoldStep, vessel: str | None, ledger: Ledger, given: Circumstances
    ) -> Operations:
        device, band = step.device or NO_DEVICE, None
        wanted = {"rpm": step.rpm, "celsius": step.celsius}
        settings = {control: value for control, value in wanted.items() if value is not None}
        lease_s = min(WEEK_S, step.seconds + _SPARE_S + step.timeout_s * ("celsius" in settings))
        for control, value in settings.items():
            switch_on = SetControl(device, control, value, lease_s, for_hold=True)
            yield from setting(switch_on, self.head, ledger)
        if step.celsius is not None:
            band = step.celsius - step.within_celsius, step.celsius + step.within_celsius
            yield AwaitReading(device, "temperature", *band, step.timeout_s)
        yield Hold(device, tuple(dict.fromkeys(step.vessels)), step.seconds, band, tuple(settings))
        for control in reversed(settings):
            yield SetControl(device, control, None, for_hold=True)


KINDS = (HoldKind,)
