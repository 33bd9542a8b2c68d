"""An Atlas Scientific EZO-pH circuit in UART mode, and its glass electrode.

It starts uncalibrated and streaming. The electrode has a hidden slope, an offset and a lag.
"""

import re
from collections import deque
from functools import partial
from math import exp
from typing import Any

from pydantic import Field

from simulators.config import BenchError
from simulators.device import Context, Fault
from simulators.timeline import Activity
from simulators.wire.serial import LineBuffer, SerialDevice, SerialOptions

_NUMBER = re.compile(r"-?[0-9]{1,3}(\.[0-9]+)?")
_MV_A_PH_A_KELVIN, _ZERO_CELSIUS = 0.19842, 273.15
_NOISE_MV, _READING_S, _STREAM_S = 0.08, 0.8, 1.0
_NEUTRAL = 7.0
_MOST_WAITING = 16


class ProbeOptions(SerialOptions):
    vessel: str
    firmware: str = "2.16"
    acknowledges: bool = True
    old_commands: bool = False  # RESPONSE in place of *OK, and no offset after the slopes
    response_s: float = Field(default=0.5, gt=0)


class EzoPh(SerialDevice):
    Options = ProbeOptions
    FAULTS = SerialDevice.FAULTS | {"drift", "sensor_error", "supply"}
    COMMANDS = frozenset({"read", "calibrate"})

    def __init__(self, name: str, options: ProbeOptions, context: Context) -> None:
        super().__init__(name, options, context)
        self._options = options
        self._vessel = self.world.vessel(options.vessel, f"devices.{name}.vessel")
        self._probe = self.world.add_probe(name)
        self._slope = self.random.uniform(0.965, 0.99)
        self._offset_mv = self.random.choice((-1, 1)) * self.random.uniform(10, 20)
        self._sensed_ph, self._sensed_s = _NEUTRAL, 0.0
        self._points: dict[str, tuple[float, float]] = {}  # pH, and mV as at 25 °C
        self._streams, self._acknowledges = True, options.acknowledges
        self._acknowledge = "RESPONSE" if options.old_commands else "*OK"
        self._waiting: deque[str] = deque(maxlen=_MOST_WAITING)
        self._busy: Activity | None = None
        self._streaming: Activity | None = None
        self._forget()

    async def start(self) -> None:
        await super().start()
        self._schedule_stream()

    async def stop(self) -> None:
        self.timeline.cancel(self._streaming)
        await super().stop()

    def power_cycle(self) -> None:
        self._forget()
        self.send(b"*RS\r*RE\r")

    def _forget(self) -> None:
        self.timeline.cancel(self._busy)
        self._waiting.clear()
        self._lines, self._busy, self._celsius = LineBuffer(b"\r"), None, 25.0
        self._just_started = True

    async def inject(self, fault: Fault) -> None:
        if fault.kind == "drift" and fault.gain is None:
            raise BenchError("gain: a drift fault needs one")
        if fault.kind == "supply" and not isinstance(fault.value, float):
            raise BenchError("value: a supply fault needs the volts")
        await super().inject(fault)

    @property
    def _volts(self) -> float:
        fault = self.faults.get("supply")
        return float(fault.value or 0) if fault else 5.038

    def truth(self) -> dict[str, Any]:
        return {
            **super().truth(),
            "ph": self._true_ph(),
            "buffer_ph": self._probe.buffer_ph,
            "slope": self._true_slope(),
            "offset_mv": self._offset_mv,
            "points": sorted(self._points),
            "streaming": self._streams,
        }

    def receive(self, data: bytes) -> None:
        for line in self._lines.feed(data):
            self.commands += 1
            self._waiting.append(line.decode("latin-1").upper())
            self._work()

    def _work(self) -> None:
        while self._waiting and self._busy is None:
            command = self._waiting.popleft()
            if re.match(r"R$|RT,|CAL,(MID|LOW|HIGH),", command):
                self._busy = self.timeline.begin(_READING_S, partial(self._finish, command))
            else:
                self._respond(command)

    def _finish(self, command: str) -> None:
        self._busy = None
        self._respond(command)
        self._work()

    def _respond(self, command: str) -> None:
        # Noise on the line at power-up spoils the first command.
        spoilt, self._just_started = self._just_started, False
        lines = None if spoilt else self._answer(command.split(","))
        lines = ["*ER"] if lines is None else lines + ["*OK"] * self._acknowledges
        warnings = ["*UV"] * (self._volts <= 3.1) + ["*OV"] * (self._volts >= 5.5)
        lines = warnings + lines
        self.reply("".join(f"{line}\r" for line in lines).encode())

    def _answer(self, words: list[str]) -> list[str] | None:
        match words:
            case ["R"]:
                self.obey("read")
                return None if "sensor_error" in self.faults else [self._reading()]
            case ["T" | "RT" as command, celsius] if _NUMBER.fullmatch(celsius):
                self._celsius = max(-126.0, float(celsius))
                return self._answer(["R"]) if command == "RT" else []
            case ["C", "0" | "1" as on]:
                self._streams = on == "1"
                self._schedule_stream()
            case [command, "0" | "1" as on] if command == self._acknowledge:
                self._acknowledges = on == "1"
            case ["CAL", "CLEAR"]:
                self._points.clear()
            case ["CAL", "MID" | "LOW" | "HIGH" as point, ph] if _NUMBER.fullmatch(ph):
                return [] if self._calibrate(point.lower(), float(ph)) else None
            case _:
                answer = self._reports().get(",".join(words))
                return [answer] if answer else None
        return []

    def _reports(self) -> dict[str, str]:
        acid, base, offset_mv = self._correction()
        offset = "" if self._options.old_commands else f",{offset_mv:.2f}"
        return {
            "I": f"?i,pH,{self._options.firmware}",
            "STATUS": f"?Status,P,{self._volts:.3f}",
            "C,?": f"?C,{self._streams:d}",
            f"{self._acknowledge},?": f"?{self._acknowledge},{self._acknowledges:d}",
            "T,?": f"?T,{self._celsius:.1f}",
            "CAL,?": f"?Cal,{len(self._points)}",
            "SLOPE,?": f"?Slope,{acid * 100:.1f},{base * 100:.1f}{offset}",
        }

    def _schedule_stream(self) -> None:
        self.timeline.cancel(self._streaming)
        if self._streams:  # in real time, or a fast bench would flood the line
            self._streaming = self.timeline.begin(_STREAM_S * self.context.speed, self._stream)

    def _stream(self) -> None:
        self.send(f"{self._reading()}\r".encode())
        self._schedule_stream()

    def _true_ph(self) -> float:
        if self._probe.buffer_ph is not None:
            return self._probe.buffer_ph
        return self.world.chemistry.properties(self._vessel.contents_ul).get("ph", _NEUTRAL)

    def _true_slope(self) -> float:
        drift = self.faults.get("drift")
        return self._slope * (1.0 if drift is None or drift.gain is None else drift.gain)

    def _millivolts(self) -> float:
        """The electrode's voltage, compensated to 25 °C from the temperature that was set."""
        now_s, true_ph = self.world.now_s, self._true_ph()
        since_s = now_s - max(self._sensed_s, self._probe.moved_s, self._vessel.disturbed_s)
        lag = (self._sensed_ph - true_ph) * exp(-since_s / self._options.response_s)
        self._sensed_ph, self._sensed_s = true_ph + lag, now_s
        a_ph = self._true_slope() * _nernst_mv(self.world.config.ambient_celsius)
        signal = (_NEUTRAL - self._sensed_ph) * a_ph + self.random.gauss(0, _NOISE_MV)
        return self._offset_mv + signal * _nernst_mv(25) / _nernst_mv(self._celsius)

    def _calibrate(self, point: str, ph: float) -> bool:
        mid = self._points.get("mid")
        if not 0 <= ph <= 14 or (point != "mid" and (mid is None or mid[0] == ph)):
            return False
        if self.obey("calibrate"):
            if point == "mid":
                self._points.clear()
            self._points[point] = ph, self._millivolts()
        return True

    def _correction(self) -> tuple[float, float, float]:
        """The acid and base slopes as shares of the ideal, and the voltage at pH 7."""
        mid_ph, mid_mv = self._points.get("mid", (_NEUTRAL, 0.0))
        slopes = {
            point: (mv - mid_mv) / (mid_ph - ph) / _nernst_mv(25)
            for point, (ph, mv) in self._points.items()
            if point != "mid"
        }
        acid, base = slopes.get("low", 1.0), slopes.get("high", 1.0)
        return acid, base, mid_mv + (mid_ph - _NEUTRAL) * _nernst_mv(25)

    def _reading(self) -> str:
        acid, base, offset_mv = self._correction()
        signal = self._millivolts() - offset_mv
        ph = _NEUTRAL - signal / ((acid if signal > 0 else base) * _nernst_mv(25))
        return f"{min(14.0, max(0.001, ph)):.3f}"


def _nernst_mv(celsius: float) -> float:
    return _MV_A_PH_A_KELVIN * (_ZERO_CELSIUS + celsius)


Model = EzoPh
