"""What every stand-in does, whatever its protocol."""

from collections.abc import Callable, Iterator
from math import isclose
from typing import Any, Generic

from simulators.config import BenchError
from simulators.device import Context, Fault
from simulators.stand_in.behaviour import SIGNALS, behaviour_of
from simulators.stand_in.tables import SpotT, StandInOptions, Value
from simulators.wire.talker import Talker

FAULTS = frozenset({"reading", "heater_dead", "heater_stuck_on", "drift"})
COMMANDS = frozenset({"set", "start", "off"})


class StandIn(Talker, Generic[SpotT]):
    """Put it before the class of the wire. That answers reads from `shown`, and calls `write`."""

    def __init__(self, name: str, options: StandInOptions[SpotT], context: Context) -> None:
        super().__init__(name, options, context)
        self.readings, self.controls = options.readings, options.controls
        self._behaviour, self._on_guard_power = behaviour_of(self, options), options.on_guard_power
        self._held: dict[str, Value] = {}
        known = [*dict.fromkeys([*SIGNALS, *self._behaviour.measured(), *self.controls])]
        for key, reading in self.readings.items():
            if reading.follows not in (None, *known):
                where = f"devices.{name}.readings.{key}.follows"
                raise BenchError(f"{where}: must be one of {', '.join(known)}")
        self.world.updaters.append(self._behaviour.advance)
        self.world.watchers.append(self._follow_power)

    @property
    def has_power(self) -> bool:
        return self.world.power or not self._on_guard_power

    @property
    def targets(self) -> Iterator[SpotT]:
        """Wherever it takes a write."""
        for control in self.controls.values():
            yield from (each.at for each in (control, control.start, control.stop) if each)

    def shown(self) -> Iterator[tuple[SpotT, Value]]:
        """Raw values. Where two are at one spot, the later holds."""
        return ((spot, spot.raw(value)) for spot, value in self._shown())

    def write(self, raw_at: Callable[[SpotT], list[float] | None]) -> bool:
        """`raw_at` gives what a message carries, if it is for that spot. Returns whether the
        message means anything. Controls that share a switch start and stop together."""
        self.world.sync()
        does = self._behaviour
        for key, deed in (("stop", does.stop), ("start", does.start)):
            if names := [name for name in self.controls if self._throws(name, key, raw_at)]:
                if self._switch_off() if key == "stop" else self.actuate("start"):
                    for name in names:
                        deed(name)
                break
        else:
            return self._set(raw_at)
        does.advance()
        return True

    def power_cycle(self) -> None:
        self._behaviour.power_cycle()
        self._behaviour.advance()

    async def inject(self, fault: Fault) -> None:
        options = self._behaviour.options
        if fault.kind.startswith("heater_") and not options.heats:
            raise BenchError(f"kind: {self.name} does not heat")
        if fault.kind == "drift" and (fault.gain is None or not (options.pumps or options.doses)):
            raise BenchError("gain: a drift fault needs it, and a pump or doser")
        if fault.kind == "reading":
            self._hold(fault.reading or "", fault.value)
        await super().inject(fault)
        self._behaviour.advance()

    async def clear(self) -> None:
        self._held.clear()
        await super().clear()
        self._behaviour.advance()

    def truth(self) -> dict[str, Any]:
        does = self._behaviour
        controls = {
            name: {"value": does.values[name], "on": does.is_on(name)} for name in does.values
        }
        return {**super().truth(), "readings": self._values() | self._held, "controls": controls}

    def _hold(self, name: str, value: Value | None) -> None:
        if name not in (known := [*self.readings, *self.controls]):
            raise BenchError(f"reading: must be one of {', '.join(known)}, not {name!r}")
        is_text = name in self.readings and isinstance(self.readings[name].value, str)
        if value is None or isinstance(value, str) != is_text:
            raise BenchError(f"value: {name} takes {'text' if is_text else 'a number'}")
        if isinstance(value, str) and not value.isprintable():
            raise BenchError("value: must be one line of text")
        self._held[name] = value

    def _values(self) -> dict[str, Value]:
        now = self._behaviour.measured()
        return {
            name: now.get(each.follows or "", each.value) for name, each in self.readings.items()
        }

    def _shown(self) -> Iterator[tuple[SpotT, Value]]:
        does = self._behaviour
        yield from ((self.readings[name].at, value) for name, value in self._values().items())
        thrown, idle = [], []
        for name, control in self.controls.items():
            if control.start and control.stop:
                is_on = does.is_on(name)
                thrown.append(control.start if is_on else control.stop)
                idle.append(control.stop if is_on else control.start)
        yield from ((switch.read_back, switch.otherwise) for switch in idle)
        yield from ((switch.read_back, switch.shows) for switch in thrown)
        yield from ((each.read_back, does.values[name]) for name, each in self.controls.items())
        for name, value in self._held.items():
            is_reading = name in self.readings
            yield self.readings[name].at if is_reading else self.controls[name].read_back, value

    def _throws(self, name: str, key: str, raw_at: Callable[[SpotT], list[float] | None]) -> bool:
        switch = getattr(self.controls[name], key)
        if switch is None or (raws := raw_at(switch.at)) is None:
            return False
        if switch.value is None or not raws:
            return switch.value is None and not raws
        return isclose(switch.at.value(raws[0]), switch.value, rel_tol=1e-6)

    def _set(self, raw_at: Callable[[SpotT], list[float] | None]) -> bool:
        does = self._behaviour
        for name, control in self.controls.items():
            if raws := raw_at(control.at):
                value = control.at.value(raws[0])
                if control.safe is not None and isclose(value, control.safe, rel_tol=1e-6):
                    value, is_obeyed = control.safe, self._switch_off()
                elif does.options.pumps or does.options.doses:  # only its start moves anything
                    is_obeyed = not self._is_aimed_at("set") or self.obey("set")
                else:
                    is_obeyed = self.actuate("set")
                if is_obeyed:
                    does.set(name, value)
                    does.advance()
                return True
        return False

    def _switch_off(self) -> bool:
        self.note_halt()
        return not self._is_aimed_at("off") or self.obey("off")

    def _is_aimed_at(self, command: str) -> bool:
        """A fault that names no command waits for one that actuates."""
        return any(fault.command == command for fault in self.faults.values())

    def _follow_power(self) -> None:
        if not self.has_power:
            self.power_cycle()
