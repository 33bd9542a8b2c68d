"""A New Era NE-1000 syringe pump, in basic and safe mode.

It starts with the reset alarm and a wrong stored diameter: `diameter_mm` is the true bore.
`second_phase_volume` leaves a dose in phase 2 of its program. An empty syringe stalls it.
"""

import asyncio
import re
from dataclasses import asdict
from typing import Any

from pydantic import Field

from simulators.config import BenchError, Positive
from simulators.device import Context, Fault
from simulators.devices.ne1000.framing import Packet, PacketReader, frame
from simulators.devices.ne1000.program import PHASES, RATE_UL_S, VOLUME_UL, Phase, Program
from simulators.wire.serial import SerialDevice, SerialOptions
from simulators.world.barrel import Barrel
from simulators.world.syringe import Port

_PACKET = re.compile(r"([0-9]{0,2})(PF|.{0,3})(.*)", re.DOTALL)
_NUMBER = re.compile(r"(?=\.?[0-9])([0-9]*)(?:\.([0-9]{0,3}))?")
_NOT_WHILE_MOVING = ("DIA", "VOL", "DIR", "CLD", "PHN", "FUN")
_RECENT_DOSES = 50


class Ne1000Options(SerialOptions):
    baud: int = Field(default=19200, gt=0)
    address: int = Field(default=0, ge=0, le=99)
    diameter_mm: Positive
    barrel: str
    outlet: Port
    second_phase_volume: float = Field(default=0, ge=0)
    restarts: bool = False  # after a power failure
    has_trigger_off: bool = True
    firmware: str = "NE1000V3.928"


class Refusal(Exception):
    """Its argument is what follows the question mark."""


class Ne1000(SerialDevice):
    Options = Ne1000Options
    FAULTS = SerialDevice.FAULTS | {"drift", "reject", "stall", "foot_switch"}
    COMMANDS = frozenset({"push", "draw"})

    def __init__(self, name: str, options: Ne1000Options, context: Context) -> None:
        super().__init__(name, options, context)
        self._options = options
        self._barrel = Barrel(self.world, name, options.barrel, options.outlet)
        self._program = Program(self._barrel, self.timeline, options.diameter_mm, self._raise_alarm)
        self._program.stalls = lambda: self.use_fault("stall", "push") is not None
        if options.second_phase_volume:
            self._program.phases[1] = Phase("RAT", 10, "MH", options.second_phase_volume)
        self._timeout_s = 0  # above 0 is safe mode
        self._restarts, self._was_moving, self._trigger = options.restarts, False, "FT"
        self._watchdog: asyncio.TimerHandle | None = None
        self._reader = PacketReader()
        self._alarm: str | None = "R"
        self._powered = self.world.power
        self.world.watchers.append(self._follow_power)

    async def stop(self) -> None:
        self._disarm_watchdog()
        await super().stop()

    def power_cycle(self) -> None:
        """The program, the diameter and safe mode survive."""
        program = self._program
        self._was_moving |= program.moving
        program.cancel()
        program.totals_ul = dict.fromkeys(program.totals_ul, 0.0)
        self._disarm_watchdog()
        self._reader = PacketReader()
        if self.world.power:
            self._raise_alarm("R")
            if self._restarts and self._was_moving:
                program.run()
            self._was_moving = False

    def _follow_power(self) -> None:
        if self._powered != self.world.power:
            self._powered = self.world.power
            self.reboot()

    async def inject(self, fault: Fault) -> None:
        if fault.kind == "foot_switch":
            if self._trigger != "OF" and self.world.power and not self._program.moving:
                self._program.run()
            return
        if fault.kind == "drift":
            if fault.gain is None:
                raise BenchError("gain: a drift fault needs one")
            self._barrel.error.drift = fault.gain
        await super().inject(fault)

    async def clear(self) -> None:
        self._barrel.error.drift = 1.0
        await super().clear()

    def truth(self) -> dict[str, Any]:
        barrel = self._barrel
        return {
            **super().truth(),
            "moving": self._program.moving,
            "status": self._program.status,
            "alarm": self._alarm,
            "watchdog_s": self._timeout_s,
            "restarts": self._restarts,
            "gain": barrel.error.gain * barrel.error.drift,
            "offset_ul": barrel.error.offset_ul,
            "dose_count": barrel.dose_count,
            "doses": [asdict(dose) for dose in list(barrel.doses)[-_RECENT_DOSES:]],
        }

    def receive(self, data: bytes) -> None:
        for packet in self._reader.feed(data) if self.world.power else ():
            parts = _PACKET.fullmatch(packet.text)
            assert parts
            if int(parts[1] or 0) == self._options.address and (packet.safe or not self._timeout_s):
                self.commands += 1
                self.reply(self._frame(self._answer(packet, parts[2], parts[3])))
                if packet.intact:
                    self._feed_watchdog()

    def _frame(self, text: str) -> bytes:
        return frame(f"{self._options.address:02}{text}", self._timeout_s > 0)

    def _answer(self, packet: Packet, command: str, argument: str) -> str:
        if not packet.intact:
            return f"{self._program.status}?COM"
        if self._alarm:
            alarm, self._alarm = self._alarm, None
            return f"A?{alarm}"
        try:
            if argument and command in _NOT_WHILE_MOVING and self._program.moving:
                raise Refusal("NA")
            data = self._set(command, argument) if argument else self._query(command)
        except Refusal as refusal:
            data = f"?{refusal}"
        return self._program.status + (data or "")

    def _query(self, command: str) -> str | None:
        program, phase = self._program, self._program.phase
        if command == "RUN":
            self._run()
        elif command == "STP":
            self.note_halt()
            (program.pause if program.moving else program.cancel)()
        unit = program.volume_unit
        infused, withdrawn = (_shown(ul / VOLUME_UL[unit]) for ul in program.totals_ul.values())
        answers = {
            **dict.fromkeys(("", "RUN", "STP"), ""),
            "DIA": _shown(program.diameter_mm),
            "RAT": _shown(phase.rate) + phase.rate_unit,
            "VOL": _shown(phase.volume) + unit,
            "DIR": phase.direction,
            "DIS": f"I{infused}W{withdrawn}{unit}",
            "PHN": f"{program.selected + 1:02}",
            "FUN": phase.function,
            "SAF": str(self._timeout_s),
            "PF": str(int(self._restarts)),
            "TRG": self._trigger,
            "VER": self._options.firmware,
        }
        if command not in answers:
            raise Refusal("")
        return answers[command]

    def _set(self, command: str, argument: str) -> str | None:
        program, phase = self._program, self._program.phase
        match command, argument:
            case "DIA", _:
                program.set_diameter(_number(argument, 0.1, 50))
            case "RAT", _:
                self._set_rate(argument)
            case "VOL", "UL" | "ML":
                program.volume_unit = argument
            case "VOL", _:
                phase.volume = _number(argument, 0, 9999)
            case "DIR", "INF" | "WDR":
                phase.direction = argument
            case "DIR", "REV":
                phase.direction = "WDR" if phase.direction == "INF" else "INF"
            case "CLD", "INF" | "WDR":
                program.totals_ul[argument] = 0.0
            case "PHN", _:
                program.selected = int(_number(argument, 1, PHASES)) - 1
            case "FUN", "RAT" | "STP":
                phase.function = argument
            case "SAF", _:
                self._timeout_s = int(_number(argument, 0, 255))
            case "PF", "0" | "1":
                self._restarts = argument == "1"
            case "TRG", "FT" | "OF" if argument != "OF" or self._options.has_trigger_off:
                self._trigger = argument
            case _:
                raise Refusal("")
        return None

    def _set_rate(self, argument: str) -> None:
        program, phase = self._program, self._program.phase
        number, unit = argument[:-2], argument[-2:]
        if unit not in RATE_UL_S:
            number, unit = argument, phase.rate_unit
        rate = _number(number, 0, 9999)
        if not program.can_pump_at(rate, unit):
            raise Refusal("OOR")
        phase.rate, phase.rate_unit = rate, unit
        if program.moving:
            program.pause()
            program.run()

    def _run(self) -> None:
        program = self._program
        effect = "push" if program.phases[0].direction == "INF" else "draw"
        if program.moving or (effect == "push" and self.use_fault("reject", effect)):
            self.actuations += 1
            raise Refusal("NA")
        if self.actuate(effect):
            program.run()

    def _raise_alarm(self, alarm: str) -> None:
        self._alarm = alarm
        if self._timeout_s:
            self.send(self._frame(f"A?{alarm}"))

    def _disarm_watchdog(self) -> None:
        if self._watchdog:
            self._watchdog.cancel()

    def _feed_watchdog(self) -> None:
        self._disarm_watchdog()
        if self._timeout_s:
            self._watchdog = asyncio.get_running_loop().call_later(self._timeout_s, self._time_out)

    def _time_out(self) -> None:
        self.world.sync()
        self._program.cancel()
        self._raise_alarm("T")


def _number(text: str, least: float, most: float) -> float:
    digits = _NUMBER.fullmatch(text)
    if not digits:
        raise Refusal("")
    if len(digits[1] + (digits[2] or "")) > 4 or not least <= float(text) <= most:
        raise Refusal("OOR")
    return float(text)


def _shown(value: float) -> str:
    """Four digits and a point. A total rolls over."""
    texts = (f"{value % 10_000:#.{decimals}f}" for decimals in (3, 2, 1, 0))
    return next((text for text in texts if len(text) == 5), "9999.")


Model = Ne1000
