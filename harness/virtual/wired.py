"""The same station with its real drivers, on the simulator's wires, in real time."""

import asyncio
import tomllib
from math import inf

from edge.files.ports import free_ports
from harness.toml import as_toml
from harness.virtual.station import VirtualStation
from simulators.bench import Bench
from simulators.config import parse_bench, validate
from simulators.device import Fault

_LONGEST_GUARD_MS = 2000


class WiredStation(VirtualStation):
    """It has no camera, which would cost more than all the rest, and it cannot be killed."""

    SLACK_S = 3.0
    CAN_BE_KILLED = False
    choose_ports = staticmethod(free_ports)
    _clock = None

    def close(self):
        if self.daemon:
            self.end_daemon()
        self.loop.run_until_complete(self.bench.__aexit__())
        self.loop.close()
        self._folder.cleanup()

    def kill(self, power_cut=False):
        assert self.daemon is None or self._life.done(), "it can only be shut down"
        self.daemon = None

    def fault(self, kind, device=None, **details):
        """A part of a robot has no link of its own, so such a fault strikes the robot."""
        for name, whole in self.bench.devices.items():
            part = getattr(whole, "parts", {}).get(device)
            if part and kind != "clear" and kind not in part.FAULTS:
                device = name
            elif part and kind == "clear":
                self.fault(kind, name)
        fault = validate(Fault, {"kind": kind, "device": device, **details})
        self.loop.run_until_complete(self.bench.inject(fault))

    def hand(self, do, **details):
        async def on_the_loop():
            super(WiredStation, self).hand(do, **details)

        self.loop.run_until_complete(on_the_loop())

    def _run(self, future, until_s):
        self.loop.run_until_complete(asyncio.wait([future], timeout=max(0, until_s - self.now_s)))
        if self.daemon and self._life.done():
            self._life.result()

    def _new_loop(self):
        loop = asyncio.new_event_loop()
        loop.callbacks_left = inf
        return loop

    def _new_bench(self, _):
        told, real = (tomllib.loads(self.read(name)) for name in ("station.toml", "bench.toml"))
        for name in [name for name, spec in told["devices"].items() if spec["kind"] == "camera"]:
            del told["devices"][name], real["devices"][name]

        async def start():
            config = parse_bench(as_toml(real))
            return await Bench(config, self.directory, self.speed, self.seed).__aenter__()

        bench = self.loop.run_until_complete(start())
        for name, spec in told["devices"].items():
            if "link" in spec and "://" in (address := spec["link"]["address"]):
                spec["link"]["address"] = f"{address.rpartition(':')[0]}:{bench.devices[name].port}"
            if spec["kind"] == "guard":
                spec["heartbeat_timeout_ms"] = _LONGEST_GUARD_MS
        self.write("station.toml", as_toml(told))
        return bench

    def _equip(self, real, spec):
        return self._watched(real)
