"""An IKA RCT hotplate stirrer speaking NAMUR, with its probe in the liquid.

It has its own mains supply, which the guard does not cut. It misses whatever comes within `busy_s`
of a command. `watchdog_speed` shortens the watchdog's time, for tests.
"""

import asyncio
import re
import time
from typing import Any

from pydantic import Field

from simulators.device import Context, Fault
from simulators.wire.serial import LineBuffer, SerialDevice, SerialOptions

_SET = re.compile(r"(OUT_SP_[14] +|OUT_SP_[14]2@|OUT_WD[12]@)([0-9]+(?:\.[0-9]*)?)")
_HEATER, _MOTOR = "1", "4"
_MOST = {_HEATER: 310, _MOTOR: 1500}
_WATCHDOG_S = (20, 1500)
_LONGEST_LINE = 80
_PLATE_LEADS_CELSIUS = 2.0  # at full power
_OPEN_SENSOR_CELSIUS = 999.9
_TICK_S = 5.0


class HotplateOptions(SerialOptions):
    name: str = "RCT digital"
    safety_celsius: float = Field(default=360, ge=50, le=360)
    celsius_per_s: float = Field(default=0.5, gt=0, le=10)
    start_zeroes_setpoint: bool = False
    busy_s: float = Field(default=0, ge=0, le=10)  # real time
    fallback_celsius: float = Field(default=50, ge=0, le=310)
    fallback_rpm: float = Field(default=100, ge=0, le=1500)
    watchdog_speed: float = Field(default=1, ge=1, le=100)


class Hotplate(SerialDevice):
    Options = HotplateOptions
    FAULTS = SerialDevice.FAULTS | {"heater_dead", "heater_stuck_on", "sensor_error"}
    COMMANDS = frozenset({"setpoint", "run", "speed", "stir"})

    def __init__(self, name: str, options: HotplateOptions, context: Context) -> None:
        super().__init__(name, options, context)
        self._options = options
        self._heater = self.world.add_heater(name)
        self._heater.own_mains = True
        self._heater.full_power_celsius_per_s = options.celsius_per_s
        self._setpoints = dict.fromkeys(_MOST, 0.0)
        self._advanced_at = time.monotonic()
        self._ticker: asyncio.TimerHandle | None = None
        self._watchdog: asyncio.TimerHandle | None = None
        self.world.updaters.append(self._advance)
        self.power_cycle()

    async def start(self) -> None:
        await super().start()
        self._tick()

    async def stop(self) -> None:
        for timer in filter(None, (self._ticker, self._watchdog)):
            timer.cancel()
        await super().stop()

    def power_cycle(self) -> None:
        """It keeps its setpoints, and comes back switched off with no watchdog."""
        self._lines = LineBuffer(b"\n")
        self._on = dict.fromkeys(_MOST, False)
        self._fallbacks = {
            _HEATER: self._options.fallback_celsius,
            _MOTOR: self._options.fallback_rpm,
        }
        self._tripped: str | None = None  # the mode of the watchdog that has expired
        self._busy_until = 0.0
        self._set_watchdog("1", 0)
        self._drive()

    async def inject(self, fault: Fault) -> None:
        await super().inject(fault)
        self._drive()

    async def clear(self) -> None:
        await super().clear()
        self._drive()

    def truth(self) -> dict[str, Any]:
        return {
            **super().truth(),
            "celsius": self._heater.celsius,
            "setpoint_celsius": self._setpoints[_HEATER],
            "running": self._on[_HEATER],
            "rpm": self._rpm,
            "watchdog_s": self._watchdog_s,
            "watchdog_expired": self._tripped is not None,
            "display": {"1": "Er02", "2": "PC 2", None: None}[self._tripped],
        }

    @property
    def _rpm(self) -> float:
        return self._setpoints[_MOTOR] * self._on[_MOTOR]

    def _tick(self) -> None:
        """Keep up while nobody asks, so that catching up never takes long."""
        self._advance()
        self._ticker = asyncio.get_running_loop().call_later(_TICK_S, self._tick)

    def _advance(self) -> None:
        before, self._advanced_at = self._advanced_at, time.monotonic()
        self._heater.advance(self._advanced_at - before, self.world.power)

    def _drive(self) -> None:
        heater = self._heater
        heater.setpoint_celsius = min(self._setpoints[_HEATER], self._options.safety_celsius)
        heater.running = self._on[_HEATER] and "sensor_error" not in self.faults
        heater.rpm = self._rpm
        heater.dead = "heater_dead" in self.faults
        heater.stuck_on = "heater_stuck_on" in self.faults

    def receive(self, data: bytes) -> None:
        for line in self._lines.feed(data):
            self.commands += 1
            if time.monotonic() < self._busy_until:  # It has no flow control.
                continue
            command = line.decode("latin-1").strip() if len(line) <= _LONGEST_LINE else ""
            answer = self._readings().get(command) or self._carry_out(command)
            self._drive()
            if answer:
                self.reply(f"{answer}\r\n".encode())
            else:
                self.reply_is_dropped()
                self._busy_until = time.monotonic() + self._options.busy_s

    def _readings(self) -> dict[str, str]:
        celsius = self._heater.celsius + self.random.gauss(0, 0.02)
        plate = celsius + _PLATE_LEADS_CELSIUS * self._heater.demand
        if "sensor_error" in self.faults:
            celsius = plate = _OPEN_SENSOR_CELSIUS
        values = {"IN_PV_1": celsius, "IN_PV_2": plate, "IN_PV_4": self._rpm}
        values |= {f"IN_SP_{channel}": value for channel, value in self._setpoints.items()}
        values["IN_SP_3"] = self._options.safety_celsius
        return {
            **{command: f"{value:.1f} {command[-1]}" for command, value in values.items()},
            "IN_NAME": self._options.name,
            "STATUS_1": f"{11 if self._on[_HEATER] else 12} 1",
        }

    def _carry_out(self, command: str) -> str | None:
        """A command that is unknown or out of range gets silence, as a good one may."""
        if command in ("START_1", "START_4"):
            self._start(command[-1])
        elif command in ("STOP_1", "STOP_4"):
            self.note_halt()
            self._on[command[-1]] = False
        elif command == "RESET":
            self._on = dict.fromkeys(_MOST, False)
        elif found := _SET.fullmatch(command):
            name, value = found[1].strip(), float(found[2])
            if name.startswith("OUT_WD"):
                if (name, value) == ("OUT_WD2@", 0) or _WATCHDOG_S[0] <= value <= _WATCHDOG_S[1]:
                    if not value and self._tripped == "2":
                        self._tripped = None
                    # Nothing but switching it off ends mode 1.
                    if name[-2] == "1" or not (self._watchdog_s and self._watchdog_mode == "1"):
                        self._set_watchdog(name[-2], value)
                    return found[2]
            elif value <= _MOST[channel := name[7]]:
                if name.endswith("@"):
                    self._fallbacks[channel] = value
                    return found[2]
                self._set(channel, value)
        return None

    def _start(self, channel: str) -> None:
        if self.actuate("run" if channel == _HEATER else "stir") and self._tripped != "1":
            self._on[channel] = True
            if channel == _HEATER and self._options.start_zeroes_setpoint:
                self._setpoints[channel] = 0.0

    def _set(self, channel: str, value: float) -> None:
        idle = self._heater.ambient_celsius if channel == _HEATER else 0
        if self._tripped == "2":
            return
        if value <= idle or self.actuate("setpoint" if channel == _HEATER else "speed"):
            self._setpoints[channel] = float(int(value))

    def _set_watchdog(self, mode: str, seconds: float) -> None:
        if self._watchdog:
            self._watchdog.cancel()
        self._watchdog_s, self._watchdog_mode = seconds, mode
        if seconds:
            wait_s = seconds / self._options.watchdog_speed
            self._watchdog = asyncio.get_running_loop().call_later(wait_s, self._expire, mode)

    def _expire(self, mode: str) -> None:
        self.world.sync()
        self._tripped = mode
        if mode == "1":
            self._on = dict.fromkeys(_MOST, False)
        else:
            self._setpoints = dict(self._fallbacks)
        self._drive()


Model = Hotplate
