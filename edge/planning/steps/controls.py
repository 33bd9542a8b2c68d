"""Steps that set a control, or wait."""

from edge.planning.head_moves import HeadMoves
from edge.planning.latching import set_latch
from edge.planning.measuring import measurers
from edge.planning.steps.base import Company, StepKind
from edge.planning.unplannable import Operations
from interlocks.circumstances import Circumstances
from interlocks.ledger import Ledger
from protocol.layout import Layout
from protocol.names import require
from protocol.operations import (
    AwaitReading,
    Pause,
    SetControl,
)
from protocol.sites import SHAKE
from protocol.steps import Set, SetTemperature, Stir, Wait, WaitTemperature


def having(layout: Layout, control: str) -> list[str]:
    return [name for name, can in layout.capabilities.items() if control in can.controls]


def setting(control: SetControl, head: HeadMoves, ledger: Ledger) -> Operations:
    """With what a shaker needs first."""
    if control.control == SHAKE and control.value is not None:
        for site in head.layout.shaken_by(control.device):
            yield from head.rise_clear_of(site, ledger)
            yield from set_latch(site, head.layout, ledger, closed=True)
    yield control


class SetTemperatureKind(StepKind[SetTemperature]):
    model = SetTemperature
    company = Company.ANY
    is_one_operation = True

    @staticmethod
    def is_possible(layout: Layout) -> bool:
        return bool(having(layout, "celsius"))

    @staticmethod
    def check_names(step: SetTemperature, layout: Layout) -> None:
        require(step.device, having(layout, "celsius"), "heater", "device")

    def plan(
        self, step: SetTemperature, vessel: str | None, ledger: Ledger, given: Circumstances
    ) -> Operations:
        yield SetControl(step.device, "celsius", step.celsius, step.lease_s)


class StirKind(StepKind[Stir]):
    model = Stir
    company = Company.ANY

    @staticmethod
    def is_possible(layout: Layout) -> bool:
        return bool(having(layout, "rpm"))

    @staticmethod
    def check_names(step: Stir, layout: Layout) -> None:
        require(step.device, having(layout, "rpm"), "stirrer", "device")

    def plan(
        self, step: Stir, vessel: str | None, ledger: Ledger, given: Circumstances
    ) -> Operations:
        control = SetControl(step.device, "rpm", step.rpm or None, step.lease_s)
        return setting(control, self.head, ledger)


class SetKind(StepKind[Set]):
    model = Set
    company = Company.ANY

    @staticmethod
    def is_possible(layout: Layout) -> bool:
        return any(can.controls for can in layout.capabilities.values())

    @staticmethod
    def check_names(step: Set, layout: Layout) -> None:
        require(step.device, layout.devices, "device", "device")
        require(step.control, layout.capabilities[step.device].controls, "control", "control")

    def plan(
        self, step: Set, vessel: str | None, ledger: Ledger, given: Circumstances
    ) -> Operations:
        control = SetControl(step.device, step.control, step.value, step.lease_s)
        return setting(control, self.head, ledger)


class WaitTemperatureKind(StepKind[WaitTemperature]):
    model = WaitTemperature
    company = Company.ANY
    is_one_operation = True

    @staticmethod
    def is_possible(layout: Layout) -> bool:
        return bool(measurers("temperature", layout))

    @staticmethod
    def check_names(step: WaitTemperature, layout: Layout) -> None:
        require(step.device, measurers("temperature", layout), "thermometer", "device")

    def plan(
        self, step: WaitTemperature, vessel: str | None, ledger: Ledger, given: Circumstances
    ) -> Operations:
        low, high = step.celsius - step.within_celsius, step.celsius + step.within_celsius
        yield AwaitReading(step.device, "temperature", low, high, step.timeout_s)


class WaitKind(StepKind[Wait]):
    model = Wait
    company = Company.ANY
    is_one_operation = True

    def plan(
        self, step: Wait, vessel: str | None, ledger: Ledger, given: Circumstances
    ) -> Operations:
        yield Pause(step.seconds)


KINDS = (SetTemperatureKind, StirKind, SetKind, WaitTemperatureKind, WaitKind)
