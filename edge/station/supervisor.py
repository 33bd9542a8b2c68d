"""Watches the bench between and during operations. The guard is fed only while this goes round."""

import asyncio
from collections.abc import Callable
from dataclasses import replace

import structlog

from drivers.base import GuardDriver
from edge import clock
from edge.devices.connections import Devices, describe_fault
from edge.engine.action import broken
from edge.journal.journal import Journal
from edge.planning.rehearsal import STATION
from edge.planning.rules_in_force import RulesInForce
from edge.station.action_book import ActionBook
from edge.station.admission import Admission
from edge.station.heat_notes import note_readings
from edge.station.lease_ends import LeaseEnds
from edge.station.stops import Stops
from interlocks.circumstances import Circumstances
from interlocks.heater_watch import HeaterWatch
from interlocks.mechanisms.leases import Controls
from protocol.devices import Heater
from protocol.readings import Reading

log = structlog.get_logger()

TICK_S = 0.1
_HALT_AGAIN_S = 1.0
_HELD_UP_S = 1.0


def _without_the_last(seconds: float, given: Circumstances) -> Circumstances:
    sensors = dict(given.sensors)
    for name, state in sensors.items():
        if state.age_s is not None and name.partition(".")[0] not in given.offline:
            quality = "good" if state.quality == "stale" else state.quality
            sensors[name] = replace(state, age_s=max(0, state.age_s - seconds), quality=quality)
    return replace(given, sensors=sensors)


class Supervisor:
    def __init__(
        self,
        journal: Journal,
        rules: RulesInForce,
        devices: Devices,
        book: ActionBook,
        admission: Admission,
        stops: Stops,
        lease_ends: LeaseEnds,
    ) -> None:
        self._journal, self._ledger = journal, journal.ledger
        self._rules = rules
        self._devices = devices
        self._book = book
        self._admission, self._stops, self._lease_ends = admission, stops, lease_ends
        self._heaters = {
            name: HeaterWatch(name, heater)
            for name, heater in self._rules.layout.of_kind(Heater).items()
        }
        self._went_round = asyncio.Event()
        self._ending_leases: dict[str, asyncio.Task[None]] = {}
        self._inputs: dict[str, Reading] = {}
        self._inputs_due = self._halt_due = 0.0
        self.last_round_s = clock.monotonic_s()
        """When it last went all the way round."""

    async def run(self, on_round: Callable[[], object]) -> None:
        """`on_round` is called after every complete round, for a watchdog."""
        while True:
            try:
                self._go_round()
            except Exception:  # this round sends no heartbeat, so the guard trips if it goes on
                log.exception("the supervisor failed")
                if self._ledger.stop is None:
                    self._stops.stop("an internal error in the supervisor", STATION)
            else:
                self._went_round.set()
                self.last_round_s = clock.monotonic_s()
                on_round()
            await asyncio.sleep(TICK_S)

    def _go_round(self) -> None:
        note_readings(self._journal, self._rules.interlock.thermometry, self._devices)
        taken_over, self._devices.taken_over = self._devices.taken_over, None
        if self._ledger.stop:
            for watch in self._heaters.values():
                watch.forget()
            if clock.monotonic_s() > self._halt_due:
                self._halt_due = clock.monotonic_s() + _HALT_AGAIN_S
                self._stops.halt_what_is_still_on()
            return
        if cause := taken_over or self._cause_of_a_stop():
            self._stops.stop(cause, STATION)
            return
        now_s = self._journal.now_s()
        self._admission.expire_approvals(now_s)
        for device in self._devices.drivers.keys() - self._ending_leases.keys():
            if self._lease_ends.overdue(device):
                self._ending_leases[device] = asyncio.create_task(self._end_leases(device))

    def _cause_of_a_stop(self) -> str | None:
        """Readings that are old only because nothing was running are no fault of the bench."""
        given = self._devices.circumstances()
        reason, held_up_s = self._reason_to_stop(given), clock.monotonic_s() - self.last_round_s
        if reason is None or held_up_s < _HELD_UP_S:
            return reason
        return self._reason_to_stop(_without_the_last(held_up_s, given)) or (
            f"the daemon was held up for {held_up_s:.0f} s, and could not watch the sensors"
        )

    def _reason_to_stop(self, given: Circumstances) -> str | None:
        ledger = self._ledger
        if self._journal.failure:
            return self._journal.failure
        for device, reason in self._devices.offline.items():
            if device in ledger.of(Controls).settings or device == self._rules.layout.guard_name:
                return f"{device} was lost while it was on ({reason})"
        for driver in self._devices.drivers.values():
            if alarm := driver.alarm():
                return alarm
        # A run's rules watch only its own work, so that they never stand in a technician's way.
        controls = ledger.of(Controls)
        left_on = {controls.set_in.get(device) for device in controls.settings}
        left_on &= ledger.governance.runs.keys()
        for run_id in ({action.request.run for action in self._book.started} or {None}) | left_on:
            if breaches := self._rules.planner_for(run_id).interlock.watch(ledger, given):
                return broken(breaches)
        for name, watch in self._heaters.items():
            setting = ledger.of(Controls).settings.get(name, {}).get("celsius")
            state = given.sensors[f"{name}.temperature"]
            if problem := watch.problem(setting.value if setting else None, state, given.now_s):
                return problem
        return None

    async def _end_leases(self, device: str) -> None:
        try:
            await self._lease_ends.end(device)
        except Exception as error:
            cause = f"{device} did not switch off when its lease ended ({describe_fault(error)})"
            self._stops.stop(cause, STATION)
        finally:
            del self._ending_leases[device]

    async def beat(self) -> None:
        """One heartbeat to the guard, for each round."""
        stops = self._stops
        await self._went_round.wait()
        self._went_round.clear()
        guard = self._devices.drivers[self._rules.layout.guard_name]
        assert isinstance(guard, GuardDriver)
        before = (stops.count, stops.arming)
        asked_at = clock.monotonic_s()
        stops.guard_status = status = await guard.beat()
        if status.armed:
            stops.had_power_at = asked_at
        inputs = {name: Reading(float(closed)) for name, closed in status.inputs.items()}
        known = (self._devices.sensors.get(f"{guard.name}.{name}") for name in inputs)
        was_lost = any(each and each.quality != "good" for each in known)
        if was_lost or inputs != self._inputs or clock.monotonic_s() > self._inputs_due:
            self._inputs, self._inputs_due = (
                inputs,
                clock.monotonic_s() + self._rules.layout.devices[guard.name].poll_s,
            )
            self._devices.sensors.record(guard.name, inputs)
        if stops.arming or before != (stops.count, False):
            return  # the answer is from before a stop or a reset
        if self._ledger.stop is None and not status.armed:
            stops.stop(f"the guard tripped: {status.cause}", "guard")
        elif self._ledger.stop and status.armed:
            stops.halt_everything()
