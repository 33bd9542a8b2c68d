"""A continuous pump on Modbus RTU. The register map is this project's own.

It keeps real time whatever the bench's speed, since the host may be the one that times its run.

`inlet` and `outlet` are each a vessel, or a valve that is listed before it.
"""

import asyncio
import time
from typing import Any

from pydantic import Field

from simulators.config import BenchError
from simulators.device import Context, Fault
from simulators.wire import modbus, modbus_path
from simulators.wire.modbus import ModbusError
from simulators.wire.serial import SerialDevice, SerialOptions
from simulators.world.flow_path import FlowPath
from simulators.world.rotor import Rotor

_MODEL_ID = 0x0F10
_RATE, _SECONDS, _WATCHDOG, _RUN = 10, 12, 14, 20
_PER_UL_S, _PER_S, _WATCHDOG_PER_S = 100, 10_000, 10
_TICK_S = 0.05


class FlowPumpOptions(SerialOptions):
    unit: int = Field(default=1, ge=1, le=247)
    inlet: str
    outlet: str
    tube_ul: float = Field(default=0, ge=0)
    on_guard_power: bool = False


class FlowPump(SerialDevice):
    Options = FlowPumpOptions
    FAULTS = SerialDevice.FAULTS | modbus_path.FAULTS | {"drift", "stall", "lost_stop", "panel"}

    def __init__(self, name: str, options: FlowPumpOptions, context: Context) -> None:
        super().__init__(name, options, context)
        self._options, self._reader = options, modbus.RtuReader()
        self._path = FlowPath(self.world, name, options.inlet, options.outlet, options.tube_ul)
        self._rotor = Rotor(self._path, time.monotonic())
        self._ticker: asyncio.TimerHandle | None = None
        self.world.updaters.append(lambda: self._rotor.advance(time.monotonic()))
        self.world.watchers.append(self._follow_power)

    @property
    def _has_power(self) -> bool:
        return self.world.power or not self._options.on_guard_power

    async def stop(self) -> None:
        if self._ticker:
            self._ticker.cancel()
        await super().stop()

    def power_cycle(self) -> None:
        self._rotor.power_cycle()

    async def inject(self, fault: Fault) -> None:
        modbus_path.check(fault)
        if fault.kind == "drift":
            if fault.gain is None:
                raise BenchError("gain: a drift fault needs it")
            self._path.error.drift = fault.gain
        elif fault.kind == "panel":  # someone presses its start key
            self._rotor.set_timer(0)
            self._start()
        else:
            self._rotor.will_stall |= fault.kind == "stall"
            await super().inject(fault)

    async def clear(self) -> None:
        await super().clear()
        self._path.error.drift = 1.0
        self._rotor.will_stall = self._rotor.is_stalled = False

    def truth(self) -> dict[str, Any]:
        error, rotor = self._path.error, self._rotor
        state = {"running": rotor.is_running, "rate_ul_s": rotor.rate_ul_s}
        return {**super().truth(), **state, "gain": error.gain * error.drift}

    def receive(self, data: bytes) -> None:
        for frame in self._reader.feed(data) if self._has_power else ():
            if frame[0] == self._options.unit:
                self.commands += 1
                answer = modbus_path.answer(self, frame[1:], self._handle)
                self.reply(modbus.with_crc(frame[:1] + answer))

    def _handle(self, function: int, address: int, count: int, data: bytes) -> bytes:
        rotor = self._rotor
        if function in (3, 4):
            registers = self._settings() if function == 3 else self._status()
            return modbus.pack_registers(registers, address, count)
        if (function, address, count) == (16, _RATE, 2):
            rotor.rate_ul_s = int.from_bytes(data) / _PER_UL_S
        elif (function, address, count) == (16, _SECONDS, 2):
            rotor.set_timer(int.from_bytes(data) / _PER_S)
        elif (function, address) == (6, _WATCHDOG):
            rotor.feed(count / _WATCHDOG_PER_S)
        elif (function, address, count) == (6, _RUN, 1):
            if self.actuate():
                self._start()
        elif (function, address, count) == (6, _RUN, 0):
            self.note_halt()
            rotor.is_running &= "lost_stop" in self.faults
        else:
            raise ModbusError(modbus.BAD_ADDRESS if function in (6, 16) else modbus.BAD_FUNCTION)
        return b""

    def _settings(self) -> dict[int, int]:
        rotor = self._rotor
        return {
            0: _MODEL_ID,
            1: 0,
            **_wide(_RATE, rotor.rate_ul_s * _PER_UL_S),
            **_wide(_SECONDS, rotor.timer_s * _PER_S),
            _WATCHDOG: round(rotor.watchdog_s * _WATCHDOG_PER_S),
        }

    def _status(self) -> dict[int, int]:
        rotor = self._rotor
        return {0: rotor.is_running, **_wide(1, rotor.elapsed_s * _PER_S), 3: rotor.is_stalled}

    def _start(self) -> None:
        self._rotor.start()
        if self._ticker is None:
            self._tick()

    def _tick(self) -> None:
        self.world.sync()
        loop = asyncio.get_running_loop()
        self._ticker = loop.call_later(_TICK_S, self._tick) if self._rotor.is_running else None

    def _follow_power(self) -> None:
        if not self._has_power:
            self.power_cycle()


def _wide(address: int, value: float) -> dict[int, int]:
    return {address: round(value) >> 16, address + 1: round(value)}


Model = FlowPump
