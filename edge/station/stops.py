"""The latching stop, and the reset that ends it."""

import asyncio
from contextlib import suppress
from math import inf

import structlog

from drivers.base import GuardDriver, GuardStatus
from drivers.errors import DeviceError
from edge import clock
from edge.devices.connections import Devices, describe_fault
from edge.engine.verdicts import journal_violation
from edge.journal.journal import ROW_BYTES, Journal
from edge.journal.store import JournalError
from edge.planning.rules_in_force import RulesInForce
from edge.sharing.share import payer
from edge.station.action_book import ActionBook, OpenAction
from edge.station.questions import Questions
from interlocks.mechanisms.continuous_pump import Runs
from interlocks.mechanisms.gantry import Head
from interlocks.mechanisms.leases import Controls
from interlocks.permits import Permits
from protocol.events import HeadLost, Reset, Stopped
from protocol.operations import Arm, Outcome, Travel
from protocol.permit import PermitError
from protocol.records import Violation

log = structlog.get_logger()

_CONNECT_S = 5.0
_GUARD_HALT_S = 0.2
_LISTEN_S = 1.0


def _not_reset(kind: str, message: str, remedy: str) -> list[Violation]:
    return [Violation(f"station:{kind}", kind, message, remedy)]


class Stops:
    def __init__(
        self,
        journal: Journal,
        rules: RulesInForce,
        devices: Devices,
        book: ActionBook,
        permits: Permits,
        questions: Questions,
    ) -> None:
        self._journal, self._ledger = journal, journal.ledger
        self._rules = rules
        self._devices = devices
        self._book = book
        self._permits = permits
        self._questions = questions
        self._halting: dict[str, asyncio.Task[None]] = {}
        self._halt_again: set[str] = set()
        self._resetting = asyncio.Lock()
        self.count = 0
        """Rises with every stop and reset, so that slow news can be told from fresh."""
        self.arming = False
        self.guard_status: GuardStatus | None = None
        """As it last answered a heartbeat."""
        self.had_power_at = -inf
        """When the guard was last known to be armed, on the monotonic clock."""

    def stop(self, cause: str, by: str) -> None:
        """Never waits, and works with no journal."""
        self._permits.revoke_all()
        self.count += 1
        self.arming = False
        self.halt_everything()
        if not self._ledger.stop or self._may_repeat(cause):
            self._journal.append(Stopped(cause, by))
            asyncio.get_running_loop().call_soon(lambda: log.warning("stopped", cause=cause, by=by))
        self._book.interrupt()
        waiting = [*self._book.queue, *self._book.parked]
        self._book.queue.clear()
        # Behind the halts, which a long queue would otherwise hold up.
        asyncio.get_running_loop().call_soon(self._cancel, waiting, cause)

    def _cancel(self, actions: list[OpenAction], cause: str) -> None:
        for action in actions:
            self._book.progress(action, "cancelled", f"The station was stopped: {cause}")

    def _may_repeat(self, cause: str) -> bool:
        """Whether there is room to record a stop of a station that is stopped already."""
        share, size = payer.get(), len(cause.encode()) + ROW_BYTES
        is_affordable = share is None or share.fruitless_disk.spend_if_left(size)
        return is_affordable and not self._journal.is_backlogged

    def halt_everything(self) -> None:
        guard = self._rules.layout.guard_name
        for name in sorted(self._devices.drivers, key=lambda name: name != guard):
            if name in self._halting:
                self._halt_again.add(name)
            else:
                self._halting[name] = asyncio.create_task(self._halt(name))

    def halt_what_is_still_on(self) -> None:
        """One that is offline is made safe when it comes back."""
        online = self._devices.drivers.keys() - self._devices.offline.keys()
        for name in (online & self._ledger.of(Controls).settings.keys()) - self._halting.keys():
            self._halting[name] = asyncio.create_task(self._halt(name))

    async def power_is_off(self) -> None:
        """Wait, briefly, for the guard's halt to be on the wire."""
        if halting := self._halting.get(self._rules.layout.guard_name):
            await asyncio.wait([halting], timeout=_GUARD_HALT_S)

    async def halted(self) -> None:
        while self._halting:
            await asyncio.wait(list(self._halting.values()))

    async def reset(self, reason: str, by: str, count: int | None = None) -> list[Violation]:
        """Starts nothing. Returns why the station is still stopped, if it is. `count` is as it was
        when this was asked for: a reset never undoes a stop that came after it."""
        async with self._resetting:
            if self._ledger.stop is None:
                return []
            count = self.count if count is None else count
            violations = self._questions.barring_a_reset() or await self._prepare()
            if not violations and count == self.count:
                self.arming = True
                violations = await self._arm()
            if not violations and count != self.count:
                violations = _not_reset("stopped", "It was stopped again.", "Reset it again.")
            self.arming = False
            if violations:
                self.halt_everything()
                return violations
            self.count += 1
            self._questions.take_up_file()
            self._devices.reset_at = clock.monotonic_s()
            self._journal.append(Reset(reason, by))
            log.info("reset", reason=reason, by=by)
            return []

    async def _halt(self, name: str) -> None:
        try:
            while True:
                self._halt_again.discard(name)
                await self._devices.halt(name)
                if name in self._ledger.of(Controls).settings and name not in self._devices.offline:
                    await self._confirm_safe(name)
                if name not in self._halt_again:
                    return
        finally:
            del self._halting[name]

    async def _confirm_safe(self, name: str) -> str | None:
        try:
            async with self._devices.in_use[name]:
                await self._devices.make_safe(name)
        except Exception as error:  # one device's failure must not skip the rest
            log.warning("safe state not confirmed", device=name, reason=describe_fault(error))
            return describe_fault(error)
        return None

    async def _prepare(self) -> list[Violation]:
        """Everything that must hold before power comes back."""
        devices, layout = self._devices, self._rules.layout
        await self.halted()
        if started := self._book.started:
            await asyncio.wait([action.ended for action in started])
        try:
            await self._journal.flush()
        except JournalError as error:
            return [journal_violation(str(error))]
        dark = layout.boots_s
        powered = [name for name in devices.drivers if name not in (*layout.on_guard_power, *dark)]
        await devices.wait_online(powered, _CONNECT_S)
        reachable = [name for name in powered if name not in devices.offline]
        failures = await asyncio.gather(*map(self._confirm_safe, reachable))
        problems = {**devices.offline, **dict(zip(reachable, failures, strict=True))}
        running = self._ledger.of(Runs).may_be_running(self._journal.now_s()).keys() & powered
        for name, problem in problems.items():
            may_be_on = name in self._ledger.of(Controls).settings or name == layout.guard_name
            if problem and name not in dark and (may_be_on or name in reachable or name in running):
                message = f"{name} has not confirmed its safe state: {problem.rstrip('.')}."
                return _not_reset("device", message, "Check its power and cable.")
        if live := await self._first_to_answer([*dark]):
            message = f"{live} answers while the guard's relay is open, so a stop cannot halt it."
            remedy = (
                "If it has only just been stopped, reset again. Otherwise take its power through "
                "the relay, or take the guard out of station.toml and set unguarded = true."
            )
            return _not_reset("guard", message, remedy)
        await self._confirm_rest()
        return self._rules.interlock.watch_unpowered(self._ledger, devices.circumstances())

    async def _first_to_answer(self, names: list[str]) -> str | None:
        async def answers(name: str) -> str | None:
            with suppress(DeviceError, TimeoutError):
                async with asyncio.timeout(_LISTEN_S):
                    await self._devices.drivers[name].poll()
                return name
            return None

        return next(filter(None, await asyncio.gather(*map(answers, names))), None)

    async def _confirm_rest(self) -> None:
        """Homing goes round obstacles only from a position that the controller confirms."""
        name, gantry = self._rules.layout.gantry_name, self._rules.layout.gantry
        if gantry is None or (rest_mm := self._ledger.of(Head).rest_mm) is None:
            return
        outcome = Outcome.UNKNOWN
        with suppress(Exception):  # any error means that the state is not confirmed
            async with asyncio.timeout(_CONNECT_S), self._devices.in_use[name]:
                arrival = Travel(
                    name, rest_mm, gantry.speed_mm_s, nozzle=self._ledger.deck.shape.lowered
                )
                is_dark = name in self._rules.layout.boots_s
                if not is_dark and await self._had_power_throughout(name):
                    outcome = await self._devices.drivers[name].settle(arrival)
        if outcome is not Outcome.DONE:
            self._journal.append(HeadLost(name))

    async def _had_power_throughout(self, gantry: str) -> bool:
        """A controller counts on when its motors lose power, and reports that the head arrived."""
        guard = self._devices.drivers.get(self._rules.layout.guard_name)
        if not isinstance(guard, GuardDriver):
            return True
        if self._devices.worked_until[gantry] <= self.had_power_at:
            return True
        return (await guard.beat()).tripped_by_station

    async def _arm(self) -> list[Violation]:
        guard = self._rules.layout.guard_name
        if guard:
            decision = self._rules.interlock.decide(
                Arm(guard), self._ledger, self._devices.circumstances(), self._permits
            )
            if decision.permit is None:
                return decision.violations
            driver = self._devices.drivers[guard]
            assert isinstance(driver, GuardDriver)
            try:
                await driver.perform(decision.permit)
                # Or the state would say tripped until the supervisor's next round.
                self.guard_status = await driver.beat()
            except (DeviceError, PermitError) as error:
                remedy = "Release the e-stop, close the door, and press the guard's reset button."
                return _not_reset("guard", f"The guard did not arm: {error}", remedy)
            finally:
                decision.permit.spend()
            await self._devices.reconnect(self._rules.layout.on_guard_power)
        if dark := self._rules.layout.boots_s:
            self.had_power_at = clock.monotonic_s()
            await self._devices.boot(dark, self._is_still_arming)
        if self.arming:
            await self._devices.wait_online([*self._rules.layout.on_guard_power, *dark], _CONNECT_S)
        if dark:
            return self._rules.interlock.watch(self._ledger, self._devices.circumstances())
        return []

    def _is_still_arming(self) -> bool:
        return self.arming and clock.monotonic_s() - self.had_power_at < _CONNECT_S
