"""A Cavro XCalibur syringe pump, with a plain or a distribution valve.

`residue_ul` stays in the valve, and joins the next stroke. After a `stall` it is silent until
`clear`, and then needs initialising.
"""

import re
from collections import deque
from dataclasses import asdict
from typing import Any, Self

from pydantic import Field, model_validator

from simulators.config import BenchError, Positive
from simulators.device import Context, Fault
from simulators.devices.cavro.framing import Frame, FrameReader, group_addresses
from simulators.devices.cavro.mechanism import (
    INITIALISE,
    PLAIN_VALVE,
    PLUNGER,
    SETTINGS,
    Command,
    Error,
    Mechanism,
)
from simulators.wire.serial import SerialDevice, SerialOptions
from simulators.world.syringe import Port, Syringe

_LETTERS = "".join((*SETTINGS, *PLAIN_VALVE, "S", PLUNGER, INITIALISE))
_COMMAND = re.compile(f"([{_LETTERS}])([0-9]+(?:,[0-9]+)*)?")
_REPORT = re.compile(r"(Q|&|\?[0-9]*|)R?")
_FORGOTTEN_ONCE_TOLD = (Error.UNKNOWN_COMMAND, Error.BAD_OPERAND, Error.IN_BYPASS)
_RECENT_DOSES = 50


class CavroOptions(SerialOptions):
    address: str = Field(pattern="^[1-?]$")
    syringe_ul: Positive
    steps: int = Field(default=3000, gt=0)
    valve_ports: int = Field(default=0, ge=0, le=24)  # 0 is a plain valve
    ports: dict[str, Port]
    residue_ul: float = Field(default=0, ge=0)  # stays in the valve, and joins the next stroke
    oem: bool = True
    firmware: str = "XCALIBUR 733085 B"

    @model_validator(mode="after")
    def _ports_exist(self) -> Self:
        names = [str(n + 1) for n in range(self.valve_ports)] or ["input", "output", "extra"]
        if unknown := sorted(self.ports.keys() - names):
            raise ValueError(f"ports.{unknown[0]} is not one of {', '.join(names)}")
        return self


class Cavro(SerialDevice):
    Options = CavroOptions
    FAULTS = SerialDevice.FAULTS | {"drift", "eeprom_fault", "reject", "stall", "wrong_port"}
    COMMANDS = frozenset({"push", "draw", "valve", "init"})

    def __init__(self, name: str, options: CavroOptions, context: Context) -> None:
        super().__init__(name, options, context)
        self._options, self._address = options, ord(options.address)
        self._syringe = Syringe(self.world, name, options.ports, options.residue_ul)
        self._pump = Mechanism(
            self._syringe, self.timeline, options.syringe_ul, options.steps, options.valve_ports
        )
        self._pump.stalls = lambda: self.use_fault("stall", "push") is not None
        self._pump.on_stall = lambda: self.faults.update(silent=Fault(kind="silent"))
        self.world.watchers.append(self._follow_power)
        self.power_cycle()

    def power_cycle(self) -> None:
        self._pump.lose_power()
        self._reader = FrameReader()
        self._last_sequence: int | None = None  # once set, DT is ignored
        self._last_answer = (0, "")

    def _follow_power(self) -> None:
        if not self.world.power:
            self.reboot()

    async def inject(self, fault: Fault) -> None:
        if fault.kind == "drift":
            if fault.gain is None:
                raise BenchError("gain: a drift fault needs one")
            self._syringe.error.drift = fault.gain
        self._pump.valve_misses |= fault.kind == "wrong_port"
        await super().inject(fault)

    async def clear(self) -> None:
        self._syringe.error.drift, self._pump.valve_misses = 1.0, False
        await super().clear()

    def truth(self) -> dict[str, Any]:
        return {
            **super().truth(),
            "initialised": self._pump.initialised,
            "moving": self._pump.running is not None,
            "valve": self._pump.valve,
            "gain": self._syringe.error.gain * self._syringe.error.drift,
            "offset_ul": self._syringe.error.offset_ul,
            "tubes_ul": {port: tube.liquid_ul for port, tube in self._syringe.tubes.items()},
            "dose_count": self._syringe.dose_count,
            "doses": [asdict(dose) for dose in list(self._syringe.doses)[-_RECENT_DOSES:]],
        }

    def receive(self, data: bytes) -> None:
        for frame in self._reader.feed(data) if self.world.power else ():
            own = frame.address == self._address
            is_dt = frame.sequence is None
            spoken = self._last_sequence is None if is_dt else self._options.oem
            if spoken and (own or frame.address in group_addresses(self._address)):
                self.commands += 1
                answer = frame.answer(*self._handle(frame))
                if own:
                    self.reply(answer)
                else:
                    self.reply_is_dropped()

    def _handle(self, frame: Frame) -> tuple[int, str]:
        repeat = frame.resent and frame.sequence == self._last_sequence
        self._last_sequence = frame.sequence
        report = _REPORT.fullmatch(frame.text)
        if report and frame.text != "R":
            return self._report(report[1])
        if not repeat:
            self._last_answer = self._execute(frame.text), ""
        return self._last_answer

    def _status(self, ready: bool, refusal: Error = Error.NONE) -> int:
        error = refusal or self._pump.error
        if "eeprom_fault" in self.faults:
            error = Error.EEPROM
        if not refusal and error in _FORGOTTEN_ONCE_TOLD:
            self._pump.error = Error.NONE
        return 0x40 | (0x20 if ready else 0) | error

    def _report(self, query: str) -> tuple[int, str]:
        pump = self._pump
        position = round(pump.fine_position / pump.unit)
        answers = {
            "": "",
            "Q": "",
            "&": self._options.firmware,
            "?": position,
            "?1": pump.settings["v"],
            "?2": pump.settings["V"],
            "?3": pump.settings["c"],
            "?4": position,
            "?6": pump.valve if pump.valve.isdigit() else pump.valve[0],
            "?12": pump.settings["K"],
            "?24": pump.settings["k"],
        }
        ready = pump.running is None or pump.running.letter in "apd"
        refusal = Error.NONE if query in answers else Error.UNKNOWN_COMMAND
        return self._status(ready, refusal), str(answers.get(query, ""))

    def _execute(self, text: str) -> int:
        pump = self._pump
        if text in ("T", "TR"):
            self.note_halt()
            pump.terminate()
            return self._status(pump.running is None)
        body = text.removesuffix("R")
        if _COMMAND.sub("", body):
            return self._status(pump.running is None, Error.UNKNOWN_COMMAND)
        chain = deque(
            Command(letter, tuple(map(int, operands.split(","))) if operands else ())
            for letter, operands in _COMMAND.findall(body)
        )
        effects = self._effects(chain or pump.chain) if text.endswith("R") else set()
        if pump.running:
            self.actuations += bool(chain and effects)
            return self._status(False, Error.BUSY)
        if "push" in effects and self.use_fault("reject", "push"):
            self.actuations += 1
            return self._status(True, Error.BAD_OPERAND)
        if not effects or self.actuate(*effects):
            pump.chain = chain or pump.chain
            if pump.error != Error.PLUNGER_OVERLOAD:
                pump.error = Error.NONE
            if text.endswith("R"):
                pump.run()
        # The answer leaves before the motor starts, so it says "ready" even for a move.
        return self._status(True)

    def _effects(self, chain: deque[Command]) -> set[str]:
        """Which of `COMMANDS` a chain asks for."""
        effects, position = set(), self._pump.fine_position / self._pump.unit
        for command in chain:
            if command.letter in INITIALISE:
                effects.add("init")
            elif command.letter in PLAIN_VALVE:
                effects.add("valve")
            elif command.letter in PLUNGER:
                amount = sum(command.operands)
                travel = {"A": amount - position, "P": amount, "D": -amount}[command.letter.upper()]
                effects.add("push" if travel < 0 else "draw")
                position += travel
        return effects


Model = Cavro
