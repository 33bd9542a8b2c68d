"""A virtual station for tests: an example, with shorthand, and ways to kill it and to look in."""

from functools import partial
from math import inf

from harness.shorthand import RulesShorthand
from harness.station_files import StationFiles
from harness.virtual import internals
from harness.virtual.caller import Caller
from stationd_gym.virtual import station
from stationd_gym.virtual.loop import Killed

ROLES = ("observer", "coordinator", "technician", "safety_officer", "loader")


class VirtualStation(station.VirtualStation, StationFiles, RulesShorthand):
    """An example, or `files` (name to text), in a folder of its own. Edit it, then `start` it."""

    SLACK_S = 0.2
    """How late it may be in acting on time: a round of its supervisor, and a little more."""
    CAN_BE_KILLED = True
    choose_ports = staticmethod(internals.any_ports)

    def __init__(self, example="colour", seed=1, speed=200, files=None):
        super().__init__(seed, speed)
        if files is None:
            internals.write_example(example, self.directory, self.choose_ports)
        for name, text in (files or {}).items():
            (self.directory / name).write_text(text)
        for role in ROLES:
            internals.add_token(self.directory, role, role)
        self.example_rules = self.read("rules.toml")
        self.began_s = self.now_s
        self.bench = None
        self.around_operations = None
        """If set, awaited with a device's name, its `perform` and the permit, to do each one."""
        self.around_holds = None
        """If set, gives a context for the time of each hold, from its action's id and its step."""
        self.snapshot_every = None
        """Events between snapshots of the ledger, if not the station's usual number."""
        self.in_hand_at_kill = 0, 0
        """How many actions had started, and how many operations were in flight."""
        self._power_cut = False

    def accept_lost_journal(self):
        internals.accept_lost_journal(self.directory, self._clock)

    def kill(self, power_cut=False):
        if daemon := self.daemon:
            self.in_hand_at_kill = len(daemon.started()), daemon.operations_in_flight()
        super().kill(power_cut)

    def kill_after(self, callbacks, power_cut=False):
        """The call or sleep in which the loop has run this many more callbacks raises Killed."""
        self.loop.callbacks_left, self._power_cut = callbacks, power_cut

    def restart_daemon(self, kill=False):
        self.kill() if kill else self.end_daemon()
        self.start_daemon()

    observer = property(lambda self: self.caller("observer"))
    coordinator = property(lambda self: self.caller("coordinator"))
    officer = property(lambda self: self.caller("safety_officer"))

    def pump_error(self, pump):
        return self.world.pump_errors[pump]

    def wait_until(self, condition, timeout_s=60):
        give_up_s = self.now_s + timeout_s
        while not (result := condition()):
            assert self.now_s < give_up_s, f"timed out waiting for {condition}"
            self.sleep(0.02)
        return result

    def _run(self, future, until_s):
        try:
            super()._run(future, until_s)
        except Killed:
            self.loop.callbacks_left = inf
            self.kill(self._power_cut)
            raise

    def _new_daemon(self):
        daemon = internals.Daemon(self.directory, self._equip, self._clock)
        if self.snapshot_every:
            daemon.snapshot_every(self.snapshot_every)
        if self.around_holds:
            daemon.around_holds(self.around_holds)
        return daemon

    def _new_caller(self, client, role):
        return Caller(self, client, role)

    @property
    def _clock(self):
        return self.loop

    def _equip(self, real, spec):
        return self._watched(super()._equip(real, spec))

    def _watched(self, driver):
        if self.around_operations:
            driver.perform = partial(self.around_operations, driver.name, driver.perform)
        return driver
