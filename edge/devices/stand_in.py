"""In a simulated copy, takes the place of a driver that has no simulator.

It declares what that driver declared, and speaks Modbus to the simulator, by a map of its own.
"""

from typing import Any

from pydantic import TypeAdapter, ValidationError

from drivers.base import Sensed, Setup
from drivers.confirm import before_acting
from drivers.links.common import check_permit
from drivers.profiles.driver import ProfileDriver
from drivers.profiles.modbus import ModbusBus, ModbusProfile, RegisterCommand
from protocol.devices import Capabilities
from protocol.model import InputError, Model, Number
from protocol.operations import Sense, SetLatch
from protocol.permit import Permit

CAPABILITIES = TypeAdapter(Capabilities)
_REGISTERS = 4  # of one number
_MOST = 1e9
# No control, since a halt leaves it as it is.
LATCH = RegisterCommand(table="coil", address=0xFFFF, min=0, max=1)


class Options(Model):
    replaces: str
    """The make and model, or the driver."""
    capabilities: dict[str, Any]
    ranges: dict[str, list[Number]]
    """Outside these, a reading is bad."""
    healthy: dict[str, float]
    """The value of each fault's reading while there is none."""


def profile_of(options: Options) -> ModbusProfile:
    """A reading that has a control's name is its read-back."""
    can = CAPABILITIES.validate_python(options.capabilities)
    units = {name: each.unit for name, each in can.measurements.items()} | dict(can.readings)
    addresses = {name: at * _REGISTERS for at, name in enumerate({**units, **can.controls})}

    def number(name: str, table: str = "input") -> dict[str, Any]:
        return {"table": table, "address": addresses[name], "type": "float64", "word_order": "big"}

    def sensor(name: str) -> dict[str, Any]:
        limits = zip(("min", "max"), options.ranges.get(name, ()), strict=False)
        return number(name) | {"unit": units[name][:32], **dict(limits)}

    def command(name: str) -> dict[str, Any]:
        coil = {"table": "coil", "address": addresses[name]}
        switches = {"start": coil | {"value": 1}, "stop": coil | {"value": 0}}
        limits = {"min": -_MOST, "max": _MOST, "safe": 0, "unit": can.controls[name].unit[:32]}
        return number(name, "holding") | switches | limits

    profile = {
        "format": 1,
        "protocol": "modbus",
        "name": f"Stand-in for {options.replaces}"[:200],
        "identity": {"table": "discrete", "address": 0, "equals": 1},
        "readings": {n: sensor(n) for n in units if n not in {*can.controls, *options.healthy}},
        "faults": {name: number(name) | {"healthy": ok} for name, ok in options.healthy.items()},
        "commands": {name: command(name) for name in can.controls},
    }
    try:
        return ModbusProfile.model_validate(profile)
    except ValidationError as error:
        raise InputError(f"can have no stand-in: {error.errors()[0]['msg']}", "driver") from None


class StandIn(ProfileDriver):
    kinds = ("instrument", "heater", "reader")

    def __init__(self, setup: Setup) -> None:
        if not setup.device.link.address.startswith("sim/"):
            raise InputError("a stand-in is only for a port in sim/", "link", "address")
        options = Options.model_validate(setup.device.options)
        super().__init__(setup, profile_of(options), ModbusBus(setup, 1))
        self.capabilities = CAPABILITIES.validate_python(options.capabilities)

    async def perform(self, permit: Permit) -> Sensed | None:
        work = permit.operation
        if isinstance(work, SetLatch):
            await self._set(permit, "latch", LATCH, work.closed)
            return None
        if not (isinstance(work, Sense) and work.reading in self.capabilities.measurements):
            return await super().perform(permit)
        with before_acting():
            check_permit(permit, self.name)
            reading = (await self.poll())[str(work.reading)]
        sensed = Sensed({"value": reading.value})
        return Sensed(wells=dict.fromkeys(work.wells, sensed)) if work.wells else sensed


DRIVER = StandIn
