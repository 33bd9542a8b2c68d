"""The guard, and the devices that have controls."""

from math import inf
from typing import TYPE_CHECKING, Any, cast

from drivers.base import GuardStatus
from drivers.errors import DeviceError, NotDone
from protocol.operations import (
    SetControl,
)
from protocol.permit import Permit
from protocol.readings import Reading
from simulators.device import Fault
from stationd_gym.virtual.stand_ins.base import Options, StandIn

if TYPE_CHECKING:
    from stationd_gym.virtual.stand_ins.bench import StandInBench


_BY_THE_STATION = "the station tripped the guard"
_COOLED_S = 3000
"""After this long a block has settled, so a longer gap need not be worked through."""


class Guard(StandIn):
    def __init__(self, name: str, options: Options, bench: "StandInBench") -> None:
        super().__init__(name, options, bench)
        self._cause: str | None = "the guard has not been armed"
        self._latched, self._beat_s = False, inf
        self.world.power = False
        self.world.watchers.append(self._on_signal)

    @property
    def timeout_s(self) -> float:
        return float(self.spec.heartbeat_timeout_ms / 1000)

    def _on_signal(self) -> None:
        world = self.world
        if world.estop or world.door_open:
            self._latched = True
            self._trip("the e-stop was pressed" if world.estop else "the door was opened")
        elif world.reset_button:
            self._latched = False

    def _trip(self, cause: str) -> None:
        if self._cause is None:
            self._cause = cause
            self.world.power = False

    def _expire(self) -> None:
        if self.bench.loop.now_s - self._beat_s >= self.timeout_s:
            self._trip("the heartbeat was lost")

    def halt(self) -> None:
        self._trip(_BY_THE_STATION)

    def power_cycle(self) -> None:
        self._trip("the guard restarted")

    def lose_host(self) -> None:
        self._trip("the heartbeat was lost")

    def inject(self, fault: Fault) -> None:
        super().inject(fault)
        if not self.is_reachable:
            self.bench.loop.call_later(self.timeout_s, self._expire)

    def readings(self) -> dict[str, Reading]:
        return {name: Reading(float(closed)) for name, closed in self._inputs().items()}

    def beat(self) -> GuardStatus:
        self._expire()
        self._beat_s = self.bench.loop.now_s
        state = self._cause is None, self._cause, self._latched, self._inputs()
        return GuardStatus(*state, tripped_by_station=self._cause == _BY_THE_STATION)

    def _inputs(self) -> dict[str, bool]:
        raised = self.world.raised
        return {
            **dict.fromkeys(
                ("estop_closed", "estop_a_closed", "estop_b_closed"), "estop" not in raised
            ),
            "door_closed": "door_open" not in raised,
            "contactor_released": self._cause is not None,
            "button_pressed": False,
        }

    async def perform(self, permit: Permit) -> None:
        await self.command(permit, actuates=False)
        if self._latched:
            raise NotDone(f"{self.name} will not arm: press and release its reset button")
        self._cause, self._beat_s = None, self.bench.loop.now_s
        self.world.power = True
        await self.read_back()

    def truth(self) -> dict[str, Any]:
        return {**super().truth(), "armed": self._cause is None, "needs_button": self._latched}


class Controller(StandIn):
    """A temperature controller whose load is behind the guard's relay."""

    FAULTS = StandIn.FAULTS | {"heater_dead", "heater_stuck_on", "sensor_error"}

    def __init__(self, name: str, options: Options, bench: "StandInBench") -> None:
        super().__init__(name, options, bench)
        self.heater = self.world.add_heater(name)
        self._updated_s = bench.loop.now_s

    def update(self) -> None:
        heater, before, self._updated_s = self.heater, self._updated_s, self.bench.loop.now_s
        if heater.running or heater.stuck_on or heater.celsius != heater.ambient_celsius:
            heater.advance(min(self._updated_s - before, _COOLED_S), self.world.power)
        heater.dead, heater.stuck_on = (
            "heater_dead" in self.faults,
            "heater_stuck_on" in self.faults,
        )

    def inject(self, fault: Fault) -> None:
        super().inject(fault)
        self.update()

    def halt(self) -> None:
        self.update()
        self.heater.running, self.heater.rpm = False, 0.0

    def readings(self) -> dict[str, Reading]:
        self.update()
        heater, broken = self.heater, "sensor_error" in self.faults
        values = {
            "temperature": round(heater.celsius + self.random.gauss(0, 0.02), 1),
            "setpoint": heater.setpoint_celsius,
            "output": 100 * heater.demand,
            "running": float(heater.running),
            "rpm": heater.rpm,
            "latch_closed": float(heater.latched),
        }
        readings = {name: Reading(values[name]) for name in self.capabilities.readings}
        return {**readings, "temperature": Reading(None, "bad")} if broken else readings

    async def perform(self, permit: Permit) -> None:
        setting = cast(SetControl, permit.operation)
        await self.command(permit, actuates=setting.value is not None)
        self.update()
        if setting.control == "rpm":
            self.heater.rpm = setting.value or 0.0
        else:
            self.heater.running = setting.value is not None
            self.heater.setpoint_celsius = setting.value or 0.0
        await self.read_back()

    def truth(self) -> dict[str, Any]:
        heater = self.heater
        state = {"celsius": heater.celsius, "setpoint_celsius": heater.setpoint_celsius}
        return {**super().truth(), **state, "running": heater.running, "rpm": heater.rpm}


class Hotplate(Controller):
    """It has its own mains, and a watchdog."""

    def __init__(self, name: str, options: Options, bench: "StandInBench") -> None:
        super().__init__(name, options, bench)
        self.heater.own_mains = True
        self.heater.full_power_celsius_per_s = options.get("celsius_per_s", 0.5)
        self._fed_s, self._went_off = inf, False

    def update(self) -> None:
        super().update()
        watchdog_s = self.capabilities and self.capabilities.watchdog_s
        if watchdog_s and self._updated_s - self._fed_s > watchdog_s:
            self._fed_s = inf
            self.power_cycle()

    def power_cycle(self) -> None:
        was_on = bool(self.heater.running or self.heater.rpm)
        self.halt()
        self._went_off = was_on

    def halt(self) -> None:
        super().halt()
        self._went_off = False

    def cut_off(self, control: str) -> None:
        self.update()
        if control == "rpm":
            self.heater.rpm = 0.0
        else:
            self.heater.running = False

    def readings(self) -> dict[str, Reading]:
        readings = super().readings()
        self._fed_s = self._updated_s
        if self._went_off:
            raise DeviceError(f"{self.name} has switched itself off")
        return readings


class Relays(StandIn):
    def __init__(self, name: str, options: Options, bench: "StandInBench") -> None:
        super().__init__(name, options, bench)
        self._on: dict[str, bool] = {}

    def halt(self) -> None:
        self._on.clear()
        self.world.light = False

    power_cycle = halt

    def readings(self) -> dict[str, Reading]:
        world = self.world
        levels = {"door_closed": not world.door_open, "leak": world.leak, "estop": world.estop}
        levels |= {"power": world.power, **self._on}
        return {name: Reading(float(levels.get(name, 0))) for name in self.capabilities.readings}

    async def perform(self, permit: Permit) -> None:
        setting = cast(SetControl, permit.operation)
        await self.command(permit, actuates=bool(setting.value))
        self._on[setting.control] = bool(setting.value)
        self.world.light = self._on.get("light", False)
        await self.read_back()
