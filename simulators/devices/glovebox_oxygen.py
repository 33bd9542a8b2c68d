"""A glovebox's oxygen sensor on Modbus TCP. The register map is this project's own.

Input registers 0 and 1 are ppm as a big-endian float32, and 2 is a fault code.
"""

import struct
from typing import Any

from pydantic import Field

from simulators.config import BenchError
from simulators.device import Context, Fault
from simulators.wire import modbus
from simulators.wire.modbus_tcp import ModbusTcpDevice, ModbusTcpOptions

_CELL_FAILED = 1
_AIR_PPM, _NOISE = 209_000, 0.01


class OxygenOptions(ModbusTcpOptions):
    oxygen_ppm: float = Field(default=0.5, ge=0, le=_AIR_PPM)


class GloveboxOxygen(ModbusTcpDevice):
    Options = OxygenOptions
    FAULTS = ModbusTcpDevice.FAULTS | {"oxygen", "sensor_error"}
    MODEL_ID = 0x0A02

    def __init__(self, name: str, options: OxygenOptions, context: Context) -> None:
        super().__init__(name, options, context)
        self._usual_ppm = options.oxygen_ppm

    @property
    def _ppm(self) -> float:
        leak = self.faults.get("oxygen")
        return self._usual_ppm if leak is None else float(leak.value or 0)

    async def inject(self, fault: Fault) -> None:
        in_range = isinstance(fault.value, float) and 0 <= fault.value <= _AIR_PPM
        if fault.kind == "oxygen" and not in_range:
            raise BenchError(f"value: oxygen takes a number of ppm, from 0 to {_AIR_PPM}")
        await super().inject(fault)

    def truth(self) -> dict[str, Any]:
        return {**super().truth(), "oxygen_ppm": self._ppm}

    def handle(self, function: int, address: int, count: int, data: bytes) -> bytes:
        if function == 3:
            return modbus.pack_registers({0: self.MODEL_ID}, address, count)
        if function != 4:
            raise modbus.ModbusError(modbus.BAD_FUNCTION)
        return modbus.pack_registers(dict(enumerate(self.input_words())), address, count)

    def input_words(self) -> tuple[int, ...]:
        # A spent cell reads zero, which looks like the best of atmospheres.
        failed = "sensor_error" in self.faults
        ppm = 0.0 if failed else self._ppm * self.random.gauss(1, _NOISE)
        return (*struct.unpack(">HH", struct.pack(">f", ppm)), _CELL_FAILED * failed)


Model = GloveboxOxygen
