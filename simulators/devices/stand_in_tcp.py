"""A stand-in on Modbus TCP."""

from simulators.stand_in import device
from simulators.stand_in.registers import ModbusStandIn, Register
from simulators.stand_in.tables import StandInOptions
from simulators.wire.modbus_tcp import ModbusTcpDevice, ModbusTcpOptions


class TcpOptions(StandInOptions[Register], ModbusTcpOptions):
    pass


class Model(ModbusStandIn, ModbusTcpDevice):
    Options = TcpOptions
    FAULTS = ModbusTcpDevice.FAULTS | device.FAULTS
    COMMANDS = device.COMMANDS

    @property
    def hears(self) -> bool:
        return super().hears and self.has_power
