"""An Omron E5CC temperature controller on Modbus RTU, and the block that it heats.

It starts stopped, unless `running` is true, as it is from the factory.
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

_SETPOINT, _WIDE_SETPOINT = 0x2103, 0x0106
_LOCK, _UNLOCK, _RUN, _STOP, _BACKUP, _RAM = 0x0000, 0x0001, 0x0100, 0x0101, 0x0400, 0x0401
_AUTO, _MANUAL = 0x0900, 0x0901
_RANGE_CELSIUS, _OPEN_SENSOR_CELSIUS = (-20, 500), 520
_MOST_REGISTERS = 106
_TICK_S = 5.0
# What can be set on its panel: the register, and the value. Each is 0 from the factory.
_PANEL = {
    "fahrenheit": (0x2C01, 1),
    "direct_operation": (0x2D12, 1),
    "program_pattern": (0x2D16, 1),
    "output_at_stop": (0x270F, 500),
}
_KEYS = ("run", "manual", "lock")


class E5ccOptions(SerialOptions):
    unit: int = Field(default=1, ge=1, le=99)
    decimals: int = Field(default=1, ge=0, le=3)
    running: bool = False  # true from the factory, with writing off and a setpoint of 0


class E5cc(SerialDevice):
    Options = E5ccOptions
    FAULTS = (
        SerialDevice.FAULTS
        | modbus_path.FAULTS
        | {"heater_dead", "heater_stuck_on", "sensor_error", "converter_error", "panel"}
    )
    COMMANDS = frozenset({"setpoint", "run"})

    def __init__(self, name: str, options: E5ccOptions, context: Context) -> None:
        super().__init__(name, options, context)
        self._unit, self._decimals = options.unit, options.decimals
        self._heater = self.world.add_heater(name)
        self._reader = modbus.RtuReader()
        self._writable = self._ram_mode = self._manual = False
        self._running = self._heater.running = options.running
        self._panel: set[str] = set()
        self._saved_setpoint = 0.0
        self._advanced_at = time.monotonic()
        self._timer: asyncio.TimerHandle | None = None
        self.world.updaters.append(self._advance)

    async def start(self) -> None:
        await super().start()
        self._tick()

    async def stop(self) -> None:
        if self._timer:
            self._timer.cancel()
        await super().stop()

    def _tick(self) -> None:
        """Keep up while nobody asks, so that catching up never takes long."""
        self._advance()
        self._timer = asyncio.get_running_loop().call_later(_TICK_S, self._tick)

    def _advance(self) -> None:
        before, self._advanced_at = self._advanced_at, time.monotonic()
        self._heater.advance(self._advanced_at - before, self.world.power)

    def _drive(self) -> None:
        blind = bool({"sensor_error", "converter_error"} & self.faults.keys())
        self._heater.running = self._running and not blind
        # Manual mode outranks a stop.
        held = self._manual or ("output_at_stop" in self._panel and not self._running)
        self._heater.fixed_demand = 0.5 if held else 0.0
        self._heater.dead = "heater_dead" in self.faults
        self._heater.stuck_on = "heater_stuck_on" in self.faults

    async def inject(self, fault: Fault) -> None:
        modbus_path.check(fault)
        if fault.kind == "panel":
            self._press(fault.value)
        else:
            await super().inject(fault)
        self._drive()

    def _press(self, key: float | str | None) -> None:
        """Somebody at its panel, or a signal on an event input."""
        if isinstance(key, float):
            self._heater.setpoint_celsius = key
        elif key in _PANEL:
            self._panel.add(str(key))
        elif key not in _KEYS:
            raise BenchError(f"value: must be a setpoint, or one of {', '.join([*_KEYS, *_PANEL])}")
        self._running |= key == "run"
        self._manual |= key == "manual"
        self._writable &= key != "lock"

    async def clear(self) -> None:
        await super().clear()
        self._panel.clear()
        self._manual = False
        self._drive()

    def power_cycle(self) -> None:
        """It comes back running if it was, towards the last setpoint that it saved."""
        self._heater.setpoint_celsius, self._ram_mode = self._saved_setpoint, False

    def truth(self) -> dict[str, Any]:
        return {
            **super().truth(),
            "celsius": self._heater.celsius,
            "setpoint_celsius": self._heater.setpoint_celsius,
            "running": self._running,
        }

    def receive(self, data: bytes) -> None:
        for frame in self._reader.feed(data):
            if frame[0] in (0, self._unit):
                self.commands += 1
                answer = modbus_path.answer(self, frame[1:], self._handle)
                if frame[0]:
                    self.reply(modbus.with_crc(frame[:1] + answer))

    def _handle(self, function: int, address: int, count: int, data: bytes) -> bytes:
        if function == 3:
            if count > _MOST_REGISTERS:
                raise ModbusError(modbus.BAD_VALUE)
            return modbus.pack_registers(self._registers(), address, count)
        if function == 6 and address in (0x0000, 0xFFFF):
            self._operate(count)
        elif function == 6 and address == _SETPOINT:
            self._set_setpoint(count.to_bytes(2))
        elif function == 16 and (address, count) in ((_SETPOINT, 1), (_WIDE_SETPOINT, 2)):
            self._set_setpoint(data)
        else:
            raise ModbusError(modbus.BAD_ADDRESS if function in (6, 16) else modbus.BAD_FUNCTION)
        return b""

    def _registers(self) -> dict[int, int]:
        heater = self._heater
        broken = "sensor_error" in self.faults
        celsius = _OPEN_SENSOR_CELSIUS if broken else heater.celsius + self.random.gauss(0, 0.02)
        bits = {2: "converter_error" in self.faults, 6: broken, 8: heater.demand > 0}
        bits |= {20: self._ram_mode, 24: not self._running, 25: self._writable, 26: self._manual}
        status = sum(on << bit for bit, on in bits.items())
        setpoint = self._shown(heater.setpoint_celsius)
        monitors = self._shown(celsius), status, setpoint, 0, round(heater.demand * 1000), 0
        registers = {0x2000 + index: value for index, value in enumerate(monitors)}
        registers |= {_SETPOINT: setpoint, 0x2406: status, 0x2407: status >> 16}
        registers[0x2410] = self._decimals
        registers |= {at: value * (name in self._panel) for name, (at, value) in _PANEL.items()}
        wide = {2 * index: value for index, value in enumerate(monitors)}
        for address, value in (wide | {_WIDE_SETPOINT: setpoint, 0x0420: self._decimals}).items():
            registers |= {address: value >> 16, address + 1: value}
        return registers

    def _shown(self, celsius: float) -> int:
        degrees = celsius * 1.8 + 32 if "fahrenheit" in self._panel else celsius
        return round(degrees * 10.0**self._decimals)

    def _require_writable(self) -> None:
        if not self._writable:
            raise ModbusError(modbus.DEVICE_FAILURE)

    def _operate(self, code: int) -> None:
        if code in (_LOCK, _UNLOCK):
            self._writable = code == _UNLOCK
            return
        if code not in (_RUN, _STOP, _BACKUP, _RAM, _AUTO, _MANUAL):
            raise ModbusError(modbus.BAD_VALUE)
        if code == _STOP:
            self.note_halt()
        obeyed = code not in (_RUN, _MANUAL) or self.actuate("run")
        self._require_writable()
        if code in (_BACKUP, _RAM):
            self._ram_mode = code == _RAM
        elif obeyed and code in (_AUTO, _MANUAL):
            self._manual = code == _MANUAL
        elif obeyed:
            self._running = code == _RUN
        self._drive()

    def _set_setpoint(self, raw: bytes) -> None:
        celsius = int.from_bytes(raw, signed=True) / 10**self._decimals
        if "fahrenheit" in self._panel:
            celsius = (celsius - 32) / 1.8
        # A setpoint at or below the room's temperature asks for no heat.
        obeyed = celsius <= self._heater.ambient_celsius or self.actuate("setpoint")
        self._require_writable()
        if not _RANGE_CELSIUS[0] <= celsius <= _RANGE_CELSIUS[1]:
            raise ModbusError(modbus.BAD_VALUE)
        if obeyed:
            self._heater.setpoint_celsius = celsius
            if not self._ram_mode:
                self._saved_setpoint = celsius


Model = E5cc
