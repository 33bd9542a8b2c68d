"""The guard on the bench: its contacts, its relay and its clock, which ignores --speed."""

import asyncio
import time
from typing import Any

from pydantic import Field

from simulators.device import Context
from simulators.guard import wire
from simulators.guard.logic import (
    ARM_WINDOW_TICKS,
    BUTTON,
    BUTTON_HOLD_MS,
    CONTACTOR_RELEASED,
    DOOR,
    ESTOP,
    SLOW_TICK_MS,
    Kind,
    Logic,
    Request,
    Result,
    Tick,
)
from simulators.wire.serial import SerialDevice, SerialOptions

WAKE_MS = 25
# A longer gap while armed means that this process was not running. A real board would have been
# taking heartbeats meanwhile, so the rest of the gap is not held against the host.
LONGEST_GAP_MS = 3 * WAKE_MS
# With the relay off, time changes nothing after this long.
SETTLED_MS = (ARM_WINDOW_TICKS + 1) * SLOW_TICK_MS

_COMMANDS = {kind.value: kind.name.lower() for kind in Kind if kind}


class GuardOptions(SerialOptions):
    baud: int = Field(default=115200, gt=0)


class Model(SerialDevice):
    Options = GuardOptions
    COMMANDS = frozenset(_COMMANDS.values())
    REBOOTS_ON_OPEN = True

    def __init__(self, name: str, options: GuardOptions, context: Context) -> None:
        super().__init__(name, options, context)
        self._logic = Logic(self.random.getrandbits(31))
        self._receiver = wire.Receiver()
        self._contacts = self._read_contacts()
        self._clock_ms = _now_ms()
        self._uptime_ms = 0
        self._timer: asyncio.TimerHandle | None = None
        self._last_trip: dict[str, Any] | None = None
        self.world.power = False
        self.world.watchers.append(self._on_signal)

    async def stop(self) -> None:
        if self._timer:
            self._timer.cancel()
        await super().stop()

    def receive(self, data: bytes) -> None:
        self._catch_up()
        for request in self._receiver.feed(data):
            self.commands += 1
            command = _COMMANDS.get(request.kind, "")
            if request.kind == Kind.TRIP:
                self.note_halt()
            # A fault aimed at no command in particular waits for one that would switch on.
            aimed = request.kind == Kind.ARM or any(f.command for f in self.faults.values())
            obeyed = not aimed or self.obey(command)
            result = self._step(Tick.NONE, request) if obeyed else Result.OK
            self.reply(wire.reply(self._logic, self._inputs(), request.counter, result))
        if self._logic.relay and self._timer is None:
            self._wake()

    def power_cycle(self) -> None:
        self._catch_up()
        old = self._logic
        self._logic, self._receiver = Logic(old.boot_id + 1, old.memory), wire.Receiver()
        if old.relay:
            self._cut_power("reboot", old.age_ms)
        self._step(Tick.NONE)

    def truth(self) -> dict[str, Any]:
        self._catch_up()
        logic = self._logic
        return {
            **super().truth(),
            "armed": logic.relay,
            "cause": logic.cause.name.lower() if logic.cause else None,
            "needs_button": bool(logic.latch),
            "boot_id": logic.boot_id,
            "timeout_ms": logic.timeout_ms,
            "last_trip": self._last_trip,
        }

    def _read_contacts(self) -> int:
        world = self.world
        return (
            ESTOP * (not world.estop) | DOOR * (not world.door_open) | BUTTON * world.reset_button
        )

    def _inputs(self) -> int:
        return self._contacts | CONTACTOR_RELEASED * (not self._logic.relay)

    def _on_signal(self) -> None:
        contacts = self._read_contacts()
        if contacts == self._contacts:
            return
        self._catch_up()
        if self._contacts & ~contacts & BUTTON and self._logic.latch:
            # A simulated press may take no time at all; a finger's outlasts the debounce.
            self._pass(BUTTON_HOLD_MS)
        self._contacts = contacts
        self._step(Tick.NONE)

    def _wake(self) -> None:
        self._timer = None
        self._catch_up()
        if self._logic.relay:
            wait_ms = min(WAKE_MS, self._logic.timeout_ms - self._logic.age_ms)
            self._timer = asyncio.get_running_loop().call_later(wait_ms / 1000, self._wake)

    def _catch_up(self) -> None:
        before, self._clock_ms = self._clock_ms, _now_ms()
        self._pass(
            min(self._clock_ms - before, LONGEST_GAP_MS if self._logic.relay else SETTLED_MS)
        )

    def _pass(self, milliseconds: int) -> None:
        ordinary, slow = Tick.MS, Tick.SLOW
        for _ in range(milliseconds):
            self._uptime_ms += 1
            self._step(ordinary if self._uptime_ms % SLOW_TICK_MS else slow)

    def _step(self, tick: Tick, request: Request | None = None) -> Result:
        logic, was_on = self._logic, self._logic.relay
        result = logic.step(self._inputs(), tick, request)
        if was_on and not logic.relay:
            self._cut_power(logic.cause.name.lower(), logic.age_ms)
        elif logic.relay and not was_on:
            self.world.power = True
        return result

    def _cut_power(self, cause: str, cutoff_ms: int) -> None:
        self._last_trip = {"cause": cause, "cutoff_ms": cutoff_ms, "at": time.monotonic()}
        self.world.power = False


def _now_ms() -> int:
    return time.monotonic_ns() // 1_000_000
