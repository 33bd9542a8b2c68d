"""A world with a stand-in for each device of `bench.toml`."""

from copy import copy, deepcopy
from typing import Any, Self

from drivers.base import Driver
from simulators.config import BenchConfig, BenchError
from simulators.device import Fault
from simulators.world import World
from stationd_gym.virtual.loop import VirtualLoop
from stationd_gym.virtual.stand_ins import flow, instruments, motion, outputs, powder, robot
from stationd_gym.virtual.stand_ins.base import Link, StandIn

KINDS: dict[str, type[StandIn]] = {
    "grbl": motion.Gantry,
    "opentrons": robot.Opentrons,
    "pipettor": robot.Carriage,
    "cavro": motion.ValvePump,
    "ne1000": motion.BarrelPump,
    "flow_pump": flow.FlowPump,
    "selector_valve": flow.SelectorValve,
    "guard": outputs.Guard,
    "e5cc": outputs.Controller,
    "ika_namur": outputs.Hotplate,
    "waveshare_io": outputs.Relays,
    "mt_sics": instruments.Balance,
    "powder_doser": powder.PowderDoser,
    "lads_reader": instruments.Reader,
    "camera": instruments.Camera,
    "ezo_ph": instruments.PhProbe,
    "glovebox_oxygen": instruments.Oxygen,
    "glovebox": instruments.Glovebox,
}
_SIGNALS = {"estop": "estop", "door": "door_open", "leak": "leak"}
_LONGEST_MOTION_S = 300


class StandInBench:
    def __init__(self, config: BenchConfig, loop: VirtualLoop, speed: float, seed: int) -> None:
        self.world, self.loop, self.speed = World(config, seed), loop, speed
        for name, table in config.devices.items():
            if table.kind not in KINDS:
                raise BenchError(f"{name} is a {table.kind}, which runs only in `stationd sim`")
        self.devices = {
            name: KINDS[table.kind](name, table.options, self)
            for name, table in config.devices.items()
        }
        for device in list(self.devices.values()):
            self.devices |= device.parts
        self.world.updaters += [device.update for device in self.devices.values()]
        self._links: list[Link] = []

    def copy_on(self, loop: VirtualLoop) -> Self:
        """While no daemon runs. What never changes is shared, since it is most of the bulk."""
        devices, world = self.devices.values(), self.world
        fixed = [world.config, *(part for d in devices for part in (d.spec, d.capabilities))]
        known: dict[int, Any] = {id(each): each for each in fixed}
        known |= {id(device.random): copy(device.random) for device in devices}
        return deepcopy(self, known | {id(self.loop): loop})

    def driver_for(self, real: Driver, spec: Any) -> Link:
        """The real driver has checked its options, and says what the device can do."""
        device = self.devices[real.name]
        device.spec, device.capabilities = spec, real.capabilities
        self._links.append(Link(device))
        return self._links[-1]

    def lose_host(self, power_cut: bool) -> None:
        while self._links:
            self._links.pop().device = None
        self.world.sync()
        guards = [each for each in self.devices.values() if isinstance(each, outputs.Guard)]
        if not power_cut:
            runs_on_s = guards[0].timeout_s if guards else _LONGEST_MOTION_S
            for device in self.devices.values():
                device.run_on(runs_on_s)
            self.loop.now_s += runs_on_s / self.speed
            self.world.sync()
        for device in self.devices.values():
            device.power_cycle() if power_cut else device.lose_host()

    def truth(self) -> dict[str, Any]:
        world = self.world.truth()
        devices = {name: device.truth() for name, device in self.devices.items()}
        actuations = sum(device.actuations for device in self.devices.values())
        return {**world, "actuations": actuations, "devices": devices, "seed": self.world.seed}

    def inject(self, fault: Fault) -> None:
        world = self.world
        world.sync()
        if fault.after_samples is not None:
            at_once = fault.model_copy(update={"after_samples": None})
            among = [world.vessels[name] for name in fault.among or world.vessels]
            world.cues.add(fault.after_samples, among, lambda: self._strike(at_once))
        else:
            self._strike(fault)

    def _strike(self, fault: Fault) -> None:
        world, struck = self.world, self.devices.get(fault.device or "")
        if fault.kind in _SIGNALS:
            setattr(world, _SIGNALS[fault.kind], True)
        elif fault.kind == "reset_button":
            world.reset_button = True
            world.reset_button = False
        elif fault.kind == "clear":
            for device in [self.devices[fault.device]] if fault.device else self.devices.values():
                device.clear()
            for signal in () if fault.device else _SIGNALS.values():
                setattr(world, signal, False)
        elif struck and fault.kind in struck.FAULTS and fault.command is None:
            struck.inject(fault)
        else:
            raise BenchError(f"the stand-in for {fault.device} cannot have {fault!r}")
