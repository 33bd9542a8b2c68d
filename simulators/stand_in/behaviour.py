"""What a stand-in's controls do to the world."""

import time
from collections.abc import Callable
from typing import Any

from simulators.device import Device
from simulators.stand_in.tables import StandInOptions
from simulators.timeline import Activity
from simulators.world import World
from simulators.world.auger import Auger
from simulators.world.flow_path import FlowPath, Valve
from simulators.world.rotor import Rotor

SIGNALS: dict[str, Callable[[World], bool]] = {
    "door_closed": lambda world: not world.door_open,
    "door_open": lambda world: world.door_open,
    "leak": lambda world: world.leak,
    "estop": lambda world: world.estop,
}
_SETTLED_S = 3000  # a longer gap than this changes a block's temperature no further


class Behaviour:
    """Controls that keep what they are told, and do nothing else."""

    def __init__(self, device: Device, options: StandInOptions[Any]) -> None:
        self.device, self.world, self.options = device, device.world, options
        self.values = {name: each.safe or 0.0 for name, each in options.controls.items()}
        self._started: set[str] = set()

    def set(self, control: str, value: float) -> None:
        self.values[control] = value

    def start(self, control: str) -> None:
        self._started.add(control)

    def stop(self, control: str) -> None:
        self._started.discard(control)

    def is_on(self, control: str) -> bool:
        spec = self.options.controls[control]
        if spec.start:
            return control in self._started
        return spec.safe is not None and self.values[control] != spec.safe

    def power_cycle(self) -> None:
        for name, control in self.options.controls.items():
            self.stop(name)
            self.set(name, control.safe or 0.0)

    def advance(self) -> None:
        """Come up to the present."""

    def measured(self) -> dict[str, float]:
        """What a reading can follow."""
        signals = {name: float(level(self.world)) for name, level in SIGNALS.items()}
        return signals | {name: value for name, value in self.values.items() if self.is_on(name)}


class Block(Behaviour):
    """Heats or shakes what stands on it. Nothing says that the guard cuts it, so it does not."""

    def __init__(self, device: Device, options: StandInOptions[Any]) -> None:
        super().__init__(device, options)
        self._heater, self._advanced_at = self.world.add_heater(device.name), time.monotonic()
        self._heater.own_mains = not options.on_guard_power
        if heats := options.heats:
            self._heater.full_power_celsius_per_s = heats.celsius_per_s
            self._heater.cools = heats.cools

    def advance(self) -> None:
        before, self._advanced_at = self._advanced_at, time.monotonic()
        heater, faults = self._heater, self.device.faults
        heater.advance(min(self._advanced_at - before, _SETTLED_S), self.world.power)
        heater.dead, heater.stuck_on = "heater_dead" in faults, "heater_stuck_on" in faults
        heater.rpm = self.measured().get("rpm", 0)
        heater.latched = bool(self.values.get("(latch)"))
        if heats := self.options.heats:
            heater.running = self.is_on(heats.control)
            heater.setpoint_celsius = self.values[heats.control]

    def measured(self) -> dict[str, float]:
        return super().measured() | {"temperature": self._heater.celsius}


class Pump(Behaviour):
    """It keeps real time, since the host may be the one that times its run."""

    def __init__(self, device: Device, options: StandInOptions[Any]) -> None:
        super().__init__(device, options)
        pumps = options.pumps
        assert pumps
        path = FlowPath(self.world, device.name, pumps.inlet, pumps.outlet, pumps.tube_ul)
        self._error, self._rotor = path.error, Rotor(path, time.monotonic())
        self._unit_ul_s = pumps.unit_ul_s

    def set(self, control: str, value: float) -> None:
        super().set(control, value)
        if control == "rate":
            self._rotor.rate_ul_s = value * self._unit_ul_s
        elif control == "seconds":
            self._rotor.set_timer(value)
        elif control == "watchdog":
            self._rotor.feed(value)

    def start(self, control: str) -> None:
        self._rotor.start()

    def stop(self, control: str) -> None:
        self._rotor.is_running = False

    def is_on(self, control: str) -> bool:
        return control == "rate" and self._rotor.is_running

    def advance(self) -> None:
        self._rotor.advance(time.monotonic())
        self._error.drift = _drift(self.device)

    def measured(self) -> dict[str, float]:
        return super().measured() | {"elapsed": self._rotor.elapsed_s}


class Selector(Behaviour):
    def __init__(self, device: Device, options: StandInOptions[Any]) -> None:
        super().__init__(device, options)
        self._valve = self.world.valves[device.name] = Valve(options.selects or {})
        self.values["position"] = self._valve.position

    def set(self, control: str, value: float) -> None:
        super().set(control, value)
        self._valve.position = round(self.values["position"])

    def power_cycle(self) -> None:
        """It stays where it is."""


class Doser(Behaviour):
    def __init__(self, device: Device, options: StandInOptions[Any]) -> None:
        super().__init__(device, options)
        assert options.doses
        self._auger = Auger(self.world, device.name, options.doses)
        self._flow_mg_s = options.doses.flow_mg_s
        self._dosing: Activity | None = None

    def start(self, control: str) -> None:
        if not self.is_on(control):
            super().start(control)
            mass_mg = self.values["mass"]
            progress = self._auger.begin(mass_mg, _drift(self.device))
            seconds = mass_mg / self._flow_mg_s
            self._dosing = self.device.timeline.begin(seconds, lambda: self.stop(control), progress)

    def stop(self, control: str) -> None:
        super().stop(control)
        self.device.timeline.cancel(self._dosing)


def _drift(device: Device) -> float:
    fault = device.faults.get("drift")
    return 1.0 if fault is None or fault.gain is None else fault.gain


def behaviour_of(device: Device, options: StandInOptions[Any]) -> Behaviour:
    is_block = options.heats or "rpm" in options.controls
    kinds = {Pump: options.pumps, Selector: options.selects, Doser: options.doses, Block: is_block}
    return next((kind for kind, fits in kinds.items() if fits), Behaviour)(device, options)
