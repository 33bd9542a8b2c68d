"""The real station against the simulator's world, from one seed, with no socket and no thread."""

import asyncio
import copy
import os
import re
import shutil
import tempfile
from collections.abc import Coroutine, Mapping
from pathlib import Path
from typing import Any, Self, TypeVar

from drivers.base import Driver
from protocol.service import Role
from simulators.config import BenchConfig, load_bench, validate
from simulators.device import Fault
from simulators.hand import HandAction, perform
from stationd_gym.virtual.caller import Caller
from stationd_gym.virtual.daemon import Daemon
from stationd_gym.virtual.loop import VirtualLoop
from stationd_gym.virtual.stand_ins import StandInBench
from stationd_gym.virtual.weighing_by_hand import weigh_by_hand

T = TypeVar("T")

PATIENCE_S = 7200
"""Of the station's time. A call that takes longer fails."""

# In memory, a sync costs nothing. What a kill loses is decided by the loop, not by the disk.
_SCRATCH = "/dev/shm" if os.access("/dev/shm", os.W_OK) else None
_PROBE_JOB = re.compile(r"Rinse the electrode \((\S+)\) and (?:stand it in the pH ([\d.]+)|put it)")


class VirtualStation:
    """Write a station's files into its `directory`, then `start` it.

    Motion and dosing take 1/`speed` of their real time. Waits, leases and heating take all of it.
    """

    def __init__(self, seed: int, speed: float) -> None:
        self.seed, self.speed = seed, speed
        self._make_folder()
        self.loop = self._new_loop()
        self.daemon: Daemon | None = None
        self._callers: dict[str, Caller] = {}
        self._ids = 0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self.kill()
        self._folder.cleanup()

    def start(self, commission: bool = True) -> Self:
        self.bench = self._new_bench(load_bench(self.directory / "bench.toml"))
        self.world = self.bench.world
        self.start_daemon()
        if commission:
            self.commission()
        return self

    def start_daemon(self) -> None:
        """Raises FileError or JournalError where `stationd run` would refuse to."""
        self.daemon = self._new_daemon()
        serving, self._ending = self.loop.create_future(), self.loop.create_future()
        self._life = self.spawn(self.daemon.serve(serving, self._ending))
        self._life.add_done_callback(lambda _: None if serving.done() else serving.set_result(None))
        self.wait_for(serving)

    def end_daemon(self) -> None:
        """As SIGTERM does."""
        self._ending.set_result(None)
        self.wait_for(self._life)
        self.kill()

    def kill(self, power_cut: bool = False) -> None:
        """As SIGKILL does. What is in motion goes on until the guard, or the cut, ends it."""
        if daemon := self.daemon:
            self.daemon = None
            self.bench.lose_host(power_cut)
            self.loop.abandon()
            daemon.drop_files()

    def copy(self) -> Self:
        """Another station with this one's past, made ready. This one is left shut down."""
        if self.daemon:
            self.daemon.station.journal.snapshot_every = 1  # so that no copy need replay anything
            self.end_daemon()
        other = copy.copy(self)
        other._make_folder()
        shutil.copytree(self.directory, other.directory, dirs_exist_ok=True)
        other.loop, other._callers = other._new_loop(), {}
        other.loop.now_s = self.loop.now_s
        other.bench = self.bench.copy_on(other.loop)
        other.world = other.bench.world
        other.start_daemon()
        other.commission()
        return other

    def caller(self, role: Role, client: str | None = None) -> Caller:
        client = client or role
        if client not in self._callers:
            self._callers[client] = self._new_caller(client, role)
        return self._callers[client]

    @property
    def technician(self) -> Caller:
        return self.caller("technician")

    def state(self) -> Any:
        return self.caller("observer").call("station.state")

    def new_id(self) -> str:
        self._ids += 1
        return f"virtual-{self._ids}"

    def commission(self) -> None:
        """What `stationd commission --yes` does, with a person at hand."""
        done = set()
        while jobs := self.technician.call("station.commissioning")["jobs"]:
            title, method, params = (jobs[0][key] for key in ("title", "method", "params"))
            if title in done:
                raise OSError(f"The bench could not be commissioned: '{title}' is still to do.")
            if method == "action.submit":
                outcome = self.attend(self.technician.submit(*params["steps"])["id"])
            else:
                outcome = self.technician.call(method, **params)
            if outcome.get("status", "done") != "done" or outcome.get("violations"):
                why = outcome.get("violations") or outcome["detail"]
                raise OSError(f"The bench could not be commissioned: '{title}' failed: {why}")
            done.add(title)

    def attend(self, action_id: str) -> Any:
        """Do and confirm whatever work by hand the action asks for. Returns its final record."""
        observer = self.caller("observer")
        ended = observer.send("action.wait", id=action_id)
        give_up_s = self.now_s + PATIENCE_S
        while not ended.done() and self.now_s < give_up_s:
            self.sleep(0.05, unless=ended)
            self.lend_a_hand()
        return observer.result(ended)

    def lend_a_hand(self) -> None:
        if self.daemon and self.daemon.by_hand() and (job := self.state()["by_hand"]):
            said = self.work_by_hand(job)
            results = dict.fromkeys(job["results"], 0)
            self.technician.call("action.confirm", id=job["id"], results=results, **said)

    def work_by_hand(self, job: Mapping[str, Any]) -> dict[str, Any]:
        """Returns what there is to say in confirming it."""
        if probe := _PROBE_JOB.match(job["instruction"]):
            self.hand("place_probe", device=probe[1], buffer_ph=probe[2] and float(probe[2]))
        if job["do"] == "move_labware":
            self.hand("move_labware", labware=job["labware"], to=job["to"])
        elif job["do"] in ("cover", "uncover"):
            self.hand(job["do"], vessel=job["vessel"])
        for reagent, volume_ul in job["add_ul"].items():
            self.hand("add", vessel=job["vessel"], contents_ul={reagent: volume_ul})
        return weigh_by_hand(self, job)

    def truth(self) -> dict[str, Any]:
        return self.bench.truth()

    def fault(self, kind: str, device: str | None = None, **details: Any) -> None:
        self.bench.inject(validate(Fault, {"kind": kind, "device": device, **details}))

    def hand(self, do: str, **details: Any) -> None:
        perform(self.world, validate(HandAction, {"do": do, **details}))

    @property
    def now_s(self) -> float:
        return self.loop.time()

    def sleep(self, seconds: float, unless: asyncio.Future[Any] | None = None) -> None:
        """Let the station's time pass, or less of it if the future `unless` is done."""
        self._run(unless or self.loop.create_future(), self.now_s + seconds)

    def wait_for(self, future: asyncio.Future[T]) -> T:
        self._run(future, self.now_s + PATIENCE_S)
        assert future.done(), f"no answer in {PATIENCE_S} s"
        return future.result()

    def spawn(self, coroutine: Coroutine[Any, Any, T]) -> asyncio.Task[T]:
        assert self.daemon
        return self.loop.create_task(coroutine, context=self.daemon.context.copy())

    def _run(self, future: asyncio.Future[Any], until_s: float) -> None:
        self.loop.run(future, until_s)
        if self.daemon and self._life.done():
            self._life.result()

    def _make_folder(self) -> None:
        self._folder = tempfile.TemporaryDirectory(prefix="stationd-", dir=_SCRATCH)
        self.directory = Path(self._folder.name)

    def _new_loop(self) -> VirtualLoop:
        return VirtualLoop(self.seed)  # type: ignore[abstract]  # it has no I/O

    def _new_bench(self, config: BenchConfig) -> StandInBench:
        return StandInBench(config, self.loop, self.speed, self.seed)

    def _new_daemon(self) -> Daemon:
        return Daemon(self.directory, self._equip, self.loop)

    def _new_caller(self, client: str, role: Role) -> Caller:
        return Caller(self, client, role)

    def _equip(self, real: Driver, spec: Any) -> Driver:
        return self.bench.driver_for(real, spec)
