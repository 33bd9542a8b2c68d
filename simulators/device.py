"""What every simulated device has.

A kind is a module, `simulators.devices.<kind>` or `simulators.<kind>`, whose `Model` is a
subclass of `Device`: usually of `wire.serial.SerialDevice` or `wire.tcp.TcpDevice`.
"""

import time
from dataclasses import dataclass, field
from pathlib import Path
from random import Random
from typing import Any, ClassVar

from pydantic import Field

from simulators.config import Table
from simulators.timeline import Timeline
from simulators.wire.line import Line
from simulators.world import World


class Fault(Table):
    kind: str
    device: str | None = None
    seconds: float | None = Field(default=None, ge=0, le=3600)
    gain: float | None = Field(default=None, ge=0, le=10)
    count: int = Field(default=1, ge=1)
    command: str | None = None
    other: str | None = None
    reading: str | None = None
    value: float | str | None = None  # for a kind's own faults
    after_samples: int | None = Field(default=None, ge=0)  # it waits for the sample after these
    among: list[str] | None = None  # the vessels that count as samples; any that is empty


@dataclass
class Context:
    """What the devices of one bench share."""

    world: World
    timeline: Timeline
    folder: Path
    speed: float
    lines: dict[Path, Line] = field(default_factory=dict)


class Device:
    Options: ClassVar[type[Table]] = Table  # the keys of its bench.toml table, but for `kind`
    FAULTS: ClassVar[frozenset[str]] = frozenset()  # the kinds of fault that it accepts
    COMMANDS: ClassVar[frozenset[str]] = frozenset()  # what a fault's `command` may pick

    def __init__(self, name: str, options: Any, context: Context) -> None:
        self.name, self.context = name, context
        self.world, self.timeline = context.world, context.timeline
        self.random = Random(f"{self.world.seed}/{name}")
        self.faults: dict[str, Fault] = {}
        self.parts: dict[str, Device] = {}  # what is fitted to it, and has faults of its own
        self.commands = 0  # a kind adds one for each command that it receives
        self.actuations = 0
        self.halt_at: float | None = None

    async def start(self) -> None:
        """Begin serving."""

    async def stop(self) -> None:
        """Release ports, timers and tasks."""

    def power_cycle(self) -> None:
        """Lose what a power cut loses."""

    async def inject(self, fault: Fault) -> None:
        """Take a fault of a kind in `FAULTS`. Raise `BenchError` if it makes no sense."""
        if fault.kind == "power_cycle":
            self.power_cycle()
        else:
            self.faults[fault.kind] = fault

    async def clear(self) -> None:
        self.faults.clear()

    def truth(self) -> dict[str, Any]:
        """This device's entry under `devices` in `/truth`."""
        return {
            "commands": self.commands,
            "actuations": self.actuations,
            "halt_at": self.halt_at,
            "faults": sorted(self.faults),
        }

    def use_fault(self, kind: str, *commands: str) -> Fault | None:
        """Spend one of a fault's `count`, if it is waiting for one of these commands or any."""
        fault = self.faults.get(kind)
        if fault is None or fault.command not in (None, *commands):
            return None
        if fault.count > 1:
            self.faults[kind] = fault.model_copy(update={"count": fault.count - 1})
        else:
            del self.faults[kind]
        return fault

    def note_halt(self) -> None:
        self.halt_at = time.monotonic()
