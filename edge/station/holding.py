"""Sits out a hold, and keeps account of it."""

from contextlib import suppress

from drivers.base import Sensed
from edge.devices.connections import Devices
from edge.engine.hold_account import HoldAccount
from edge.engine.observations import observation_of
from edge.journal.journal import Journal
from edge.journal.store import JournalError
from edge.planning.rules_in_force import RulesInForce
from edge.station.action_book import ActionBook, OpenAction
from edge.station.waiting import until
from interlocks.mechanisms.leases import Controls
from protocol.events import HoldBegan, HoldEnded, Observed, Warned
from protocol.operations import Hold
from protocol.records import Notice


class Holding:
    def __init__(
        self, journal: Journal, rules: RulesInForce, devices: Devices, book: ActionBook
    ) -> None:
        self._journal, self._rules, self._devices, self._book = journal, rules, devices, book

    async def keep(self, action: OpenAction, step: int, hold: Hold) -> Sensed:
        account, began_s = HoldAccount(hold), self._journal.now_s()
        action.has_begun, action.pause_ends_s = True, began_s + hold.seconds
        self._book.note(HoldBegan(action.id, hold.vessels, hold.seconds))
        try:
            # Or a crash would give the time back. A journal that has failed stops the station.
            with suppress(JournalError):
                await self._journal.flush()
            left_s = max(0.0, began_s + hold.seconds - self._journal.now_s())
            await until(action, lambda: self._glance(hold, account), left_s)
        except BaseException:  # the engine observes only what was completed
            lasted_s = self._journal.now_s() - began_s
            self._book.note(HoldEnded(action.id, hold.vessels, max(0.0, hold.seconds - lasted_s)))
            source, station = {"device": hold.device or None}, self._rules.layout.station
            observation = observation_of(step, "hold", source, account.after(lasted_s), station)
            self._book.note(Observed(action.id, observation, steps_done=step))
            raise
        finally:
            action.pause_ends_s = None
        sensed = account.after(self._journal.now_s() - began_s)
        self._book.note(HoldEnded(action.id, hold.vessels, 0.0))
        for fault in sensed.faults:
            message = f"The hold missed its {fault}."
            self._book.note(Warned(action.id, Notice("hold", message, step, hold.device, "")))
        return sensed

    def _glance(self, hold: Hold, account: HoldAccount) -> bool:
        if hold.device:
            state = self._devices.sensors.get(f"{hold.device}.temperature")
            on = self._journal.ledger.of(Controls).settings.get(hold.device, {})
            account.note(state.value if state and state.quality == "good" else None, {*on})
        return False
