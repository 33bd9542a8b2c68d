"""A stand-in on Modbus RTU."""

from pydantic import Field

from simulators.device import Context, Fault
from simulators.stand_in import device
from simulators.stand_in.registers import ModbusStandIn, Register
from simulators.stand_in.tables import StandInOptions
from simulators.wire import modbus, modbus_path
from simulators.wire.serial import SerialDevice, SerialOptions


class RtuOptions(StandInOptions[Register], SerialOptions):
    unit: int = Field(default=1, ge=1, le=247)


class Model(ModbusStandIn, SerialDevice):
    Options = RtuOptions
    FAULTS = SerialDevice.FAULTS | modbus_path.FAULTS | device.FAULTS
    COMMANDS = device.COMMANDS

    def __init__(self, name: str, options: RtuOptions, context: Context) -> None:
        super().__init__(name, options, context)
        self._unit, self._reader = options.unit, modbus.RtuReader()

    async def inject(self, fault: Fault) -> None:
        modbus_path.check(fault)
        await super().inject(fault)

    def receive(self, data: bytes) -> None:
        for frame in self._reader.feed(data) if self.has_power else ():
            if frame[0] == self._unit:
                self.commands += 1
                answer = modbus_path.answer(self, frame[1:], self.handle)
                self.reply(modbus.with_crc(frame[:1] + answer))
