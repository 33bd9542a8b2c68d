"""A glovebox's oxygen and moisture sensors on Modbus TCP. The map is this project's own.

It adds moisture to `glovebox_oxygen`, in input registers 3 and 4.
"""

import struct
from typing import Any

from pydantic import Field

from simulators.config import BenchError
from simulators.device import Context, Fault
from simulators.devices.glovebox_oxygen import GloveboxOxygen, OxygenOptions

_ROOM_PPM, _NOISE = 30_000, 0.01


class GloveboxOptions(OxygenOptions):
    moisture_ppm: float = Field(default=0.2, ge=0, le=_ROOM_PPM)


class Glovebox(GloveboxOxygen):
    Options = GloveboxOptions
    FAULTS = GloveboxOxygen.FAULTS | {"moisture"}
    MODEL_ID = 0x0A03

    def __init__(self, name: str, options: GloveboxOptions, context: Context) -> None:
        super().__init__(name, options, context)
        self._usual_moisture_ppm = options.moisture_ppm

    @property
    def _moisture_ppm(self) -> float:
        damp = self.faults.get("moisture")
        return self._usual_moisture_ppm if damp is None else float(damp.value or 0)

    async def inject(self, fault: Fault) -> None:
        in_range = isinstance(fault.value, float) and 0 <= fault.value <= _ROOM_PPM
        if fault.kind == "moisture" and not in_range:
            raise BenchError(f"value: moisture takes a number of ppm, from 0 to {_ROOM_PPM}")
        await super().inject(fault)

    def truth(self) -> dict[str, Any]:
        return {**super().truth(), "moisture_ppm": self._moisture_ppm}

    def input_words(self) -> tuple[int, ...]:
        failed = "sensor_error" in self.faults
        ppm = 0.0 if failed else self._moisture_ppm * self.random.gauss(1, _NOISE)
        return (*super().input_words(), *struct.unpack(">HH", struct.pack(">f", ppm)))


Model = Glovebox
