"""A world and the devices on it, with the faults that can be put on them."""

import asyncio
from contextlib import AsyncExitStack
from pathlib import Path
from typing import Any, Self

from simulators.config import BenchConfig, BenchError, validate
from simulators.device import Context, Device, Fault
from simulators.timeline import Timeline
from simulators.wire.line import Line
from simulators.wire.serial import SerialDevice
from simulators.world import World

_SIGNALS = {"estop": "estop", "door": "door_open", "leak": "leak"}
_PRESS_S = 0.2  # real time, and long enough for any debouncing


class Bench:
    """Serves its devices while it is entered as an asynchronous context manager."""

    def __init__(
        self, config: BenchConfig, folder: Path, speed: float = 1, seed: int | None = None
    ) -> None:
        self.world = World(config, seed)
        self._context = Context(self.world, Timeline(self.world, speed), folder, speed)
        self.devices: dict[str, Device] = {}
        for name, table in config.devices.items():
            where = f"devices.{name}"
            model = table.find_model(where, Device, "simulators.devices", "simulators")
            options = validate(model.Options, table.options, where)
            self.devices[name] = model(name, options, self._context)
            for part in self.devices[name].parts.values():
                if part.name in self.devices or part.name in config.devices:
                    raise BenchError(f"{where}: two devices are named {part.name!r}")
                self.devices[part.name] = part
        self._running = AsyncExitStack()
        self._struck: list[asyncio.Task[None]] = []

    async def __aenter__(self) -> Self:
        async with AsyncExitStack() as stack:
            for device in self.devices.values():
                stack.push_async_callback(device.stop)
                await device.start()
            self._running = stack.pop_all()
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._running.aclose()

    def truth(self) -> dict[str, Any]:
        world = self.world.truth()
        devices = {name: device.truth() for name, device in self.devices.items()}
        actuations = sum(device.actuations for device in self.devices.values())
        counts = {"actuations": actuations, "moving_s": self._context.timeline.moving_s}
        return {**world, **counts, "devices": devices, "seed": self.world.seed}

    async def inject(self, fault: Fault) -> None:
        self.world.sync()
        named = None if fault.device is None else self._device(fault.device, "device")
        if fault.after_samples is not None:
            self._cue(fault.after_samples, named, fault)
        elif fault.kind in _SIGNALS:
            setattr(self.world, _SIGNALS[fault.kind], True)
        elif fault.kind == "reset_button":
            await self._press_reset()
        elif fault.kind == "clear":
            await self._clear()
        else:
            device = self._checked(named, fault)
            if fault.kind == "swap_ports":
                self._swap(device, fault.other)
            else:
                await device.inject(fault)

    def _cue(self, after_samples: int, named: Device | None, fault: Fault) -> None:
        if fault.kind not in _SIGNALS:
            self._checked(named, fault)
        world, at_once = self.world, fault.model_copy(update={"after_samples": None})
        names = world.vessels if fault.among is None else fault.among

        def strike() -> None:
            # A task would come too late for the stroke that is beginning.
            if fault.kind == "drift" and fault.device in world.pump_errors and fault.gain:
                world.pump_errors[fault.device].drift = fault.gain
            self._struck.append(asyncio.create_task(self.inject(at_once)))

        world.cues.add(after_samples, [world.vessel(name, "among") for name in names], strike)

    def _device(self, name: str | None, field: str) -> Device:
        if name not in self.devices:
            raise BenchError(f"{field}: must be one of {', '.join(self.devices)}, not {name!r}")
        return self.devices[name]

    def _checked(self, device: Device | None, fault: Fault) -> Device:
        kinds = {*_SIGNALS, "reset_button", "clear"}.union(
            *(d.FAULTS for d in self.devices.values())
        )
        if fault.kind not in kinds:
            raise BenchError(f"kind: must be one of {', '.join(sorted(kinds))}, not {fault.kind!r}")
        device = device or self._device(None, "device")
        if fault.kind not in device.FAULTS:
            takes = ", ".join(sorted(device.FAULTS))
            raise BenchError(f"kind: {device.name} cannot have {fault.kind}, only {takes}")
        if fault.command not in (None, *device.COMMANDS):
            takes = ", ".join(sorted(device.COMMANDS)) or "none"
            raise BenchError(f"command: {device.name} has no {fault.command!r}; it has {takes}")
        if fault.kind == "delay_reply" and fault.seconds is None:
            raise BenchError("seconds: a delay_reply fault needs it")
        return device

    async def _press_reset(self) -> None:
        for held in (True, False):
            self.world.reset_button = held
            await asyncio.sleep(_PRESS_S)

    def _swap(self, device: Device, other_name: str | None) -> None:
        other = self._device(other_name, "other")
        if not (isinstance(device, SerialDevice) and isinstance(other, SerialDevice)):
            raise BenchError("other: only serial devices can swap ports")
        if device.line is other.line:
            raise BenchError(f"other: {other.name} is on the same line as {device.name}")
        _relink({device.line: other.line.link, other.line: device.line.link})

    async def _clear(self) -> None:
        self.world.cues.clear()
        _relink(
            {line: line.home for line in self._context.lines.values() if line.link != line.home}
        )
        for device in self.devices.values():
            await device.clear()
        for signal in _SIGNALS.values():
            setattr(self.world, signal, False)


def _relink(links: dict[Line, Path]) -> None:
    """Pull these cables out, and have each come back under another name."""
    plugged = [line for line in links if line.plugged]
    for line, link in links.items():
        line.unplug()
        line.link = link
    for line in plugged:
        line.plug()
