"""The colour example's simulated bench as a process, and real drivers for its devices."""

import asyncio
import json
import os
import time
import urllib.request
from collections import defaultdict
from contextlib import contextmanager
from pathlib import Path
from string import Template

import pytest
from pydantic import TypeAdapter

from drivers import registry
from drivers.base import Setup
from drivers.errors import DeviceError
from harness.forks import Fork
from protocol.devices import Device
from protocol.permit import Permit, PermitError

EXAMPLE = Path(__file__).parents[2] / "edge/bundled/examples/colour/bench.toml"
WET_BENCH = Path(__file__).with_name("wet_bench.toml")


class Leave(Permit):
    def __init__(self, operation):
        self._operation = operation
        self.revoked = False

    @property
    def operation(self):
        return self._operation

    def check(self, device):
        if self.revoked or device != self._operation.device:
            raise PermitError(device)


def pump(address):
    return {
        "kind": "pump", "driver": "cavro", "link": {"address": "sim/pumps"},
        "options": {"address": address}, "identity": "XCALIBUR", "syringe_ul": 500,
        "min_dose_ul": 1, "tolerance_percent": 1, "inlets": {"bottle": "input"}, "nozzle": "red",
    }  # fmt: skip


DEVICES = {
    "pump-red": pump(1),
    "pump-green": pump(2),
    "gantry": {
        "kind": "gantry", "driver": "grbl", "link": {"address": "sim/gantry", "baud": 115200},
        "options": {"origin_mm": [301, 201, 121]}, "identity": "GANTRY-01",
        "travel_mm": {"x": [0, 300], "y": [0, 200], "z": [0, 120]}, "home_mm": [300, 200, 120],
        "body_mm": {"x": [-8, 14], "y": [-8, 14], "z": [30, 60]},
        "nozzles": {"red": {"offset_mm": [0, 0, 0]}},
    },
    "balance": {
        "kind": "balance", "driver": "mt-sics", "link": {"address": "sim/balance"},
        "identity": "B-07", "vessel": "cup",
    },
    "heater": {
        "kind": "heater", "driver": "omron-e5cc", "link": {"address": "sim/heater"},
        "min_celsius": 20, "max_celsius": 90,
    },
    "io": {
        "kind": "instrument", "driver": "waveshare-relay", "link": {"address": "tcp://127.0.0.1"},
        "options": {"inputs": {"door_closed": 0, "leak": 1}, "outputs": {"light": 0}},
    },
    "reader": {
        "kind": "reader", "driver": "lads-reader", "link": {"address": "opc.tcp://127.0.0.1"},
        "identity": "R-01", "vessels": "plate/*",
    },
    "syringe": {
        "kind": "pump", "driver": "ne1000", "link": {"address": "sim/syringe", "baud": 19200},
        "options": {"diameter_mm": 14.43}, "syringe_ul": 24000, "flow_ul_s": 120,
        "min_dose_ul": 5, "tolerance_percent": 1, "barrel": "barrel",
        "outlets": {"beaker": "output"},
    },
    "selector": {
        "kind": "pump", "driver": "cavro", "link": {"address": "sim/selector"}, "syringe_ul": 500,
        "min_dose_ul": 1, "tolerance_percent": 1, "inlets": {"a": 1, "b": 6},
        "outlets": {"beaker": 3, "drain": 4},
    },
    "hotplate": {
        "kind": "heater", "driver": "ika-namur", "min_celsius": 20, "max_celsius": 200,
        "link": {"address": "sim/hotplate"},  # A pseudo-terminal has no parity.
        "options": {"command_gap_s": 0, "query_gap_s": 0},
    },
    "probe": {"kind": "instrument", "driver": "ezo-ph", "link": {"address": "sim/probe"}},
    "sts": {
        "kind": "reader", "driver": "ocean-sts", "link": {"address": "sim/sts"}, "vessels": "cell",
    },
}  # fmt: skip


def create(name, links, folder, **changes):
    device = TypeAdapter(Device).validate_python(DEVICES[name] | changes)
    return registry.create(Setup(name, device, folder, links))


class Bench:
    def __init__(self, folder):
        self.folder = folder
        self._url = json.loads((folder / "sim.json").read_text())["url"]

    def truth(self, device=None):
        truth = self._call("/truth")
        return truth["devices"][device] if device else truth

    def fault(self, kind, device=None, **details):
        self._call("/fault", json.dumps({"kind": kind, "device": device, **details}).encode())

    def hand(self, do, **details):
        self._call("/hand", json.dumps({"do": do, **details}).encode())

    def volume_ul(self, vessel):
        return self.truth()["vessels"][vessel]["volume_ul"]

    def link(self, name):
        link = DEVICES[name]["link"]
        if "://" not in link["address"]:
            return link
        return {"address": f"{link['address']}:{self.truth(name)['port']}"}

    def _call(self, path, body=None):
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with direct.open(self._url + path, body, timeout=30) as response:
            return json.load(response)


@contextmanager
def running_bench(folder, speed, file=EXAMPLE):
    """Without its guard, the bench's actuators always have power."""
    text = Template(file.read_text()).substitute(defaultdict(int))
    tables = text.split("\n[")
    kept = (table for table in tables if not table.startswith(("devices.guard", "devices.camera")))
    (folder / "bench.toml").write_text("\n[".join(kept))
    arguments, log = ["--dir", folder, "--speed", speed], folder / "sim.log"
    with Fork("simulators", arguments, os.environ, log) as process:
        try:
            while not (folder / "sim.json").exists():
                assert process.poll() is None, log.read_text()
                time.sleep(0.05)
            yield Bench(folder)
        finally:
            process.terminate()


async def until(condition):
    async with asyncio.timeout(30):
        while not condition():
            await asyncio.sleep(0.002)


async def failure(operation):
    with pytest.raises(DeviceError) as raised:
        await operation
    return raised.value


async def reconnect(driver):
    """As the station does: again and again until the device is back."""
    async with asyncio.timeout(30):
        while True:
            try:
                return await driver.connect()
            except DeviceError:
                await asyncio.sleep(0.05)
