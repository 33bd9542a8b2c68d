"""A station's simulated copy, with its real drivers and its bench in this process."""

import tomllib
from contextlib import asynccontextmanager
from urllib.parse import urlsplit

from edge.files.examples import write_example
from edge.files.folder import Folder
from edge.files.station_file import load_station
from edge.simulation.copy import write_copy
from simulators.bench import Bench
from simulators.config import load_bench, validate
from simulators.device import Fault

HEAD = 'format = 1\nname = "ours"\nunguarded = true\nvessels.pot.capacity_ul = 5000\n'
RULES = 'format = 1\n[[rule]]\nname = "fill"\nkind = "volume"\nvessels = "pot"\nmax_ul = 4000\n'


def folder_of(directory, files):
    directory.mkdir(exist_ok=True)
    for name, text in {"rules.toml": RULES, **files}.items():
        (directory / name).write_text(text)
    return directory


def without_bench(example, directory):
    write_example(example, directory)
    written = load_bench(directory / "bench.toml")
    (directory / "bench.toml").unlink()
    return written


def copy_of(original):
    write_copy(Folder(original), copy := original.with_name(f"{original.name}-copy"))
    return copy


def table_in(file):
    return tomllib.loads(file.read_text())


def device(name, driver, address, more="", kind="instrument"):
    link = f'link = {{ address = "{address}", timeout_s = 10 }}'
    return f'[devices.{name}]\nkind = "{kind}"\ndriver = "{driver}"\n{link}\n{more}\n'


class Running:
    def __init__(self, bench, drivers):
        self.bench, self.drivers = bench, drivers

    async def fault(self, kind, device=None, **details):
        await self.bench.inject(validate(Fault, {"kind": kind, "device": device, **details}))

    async def values(self, device):
        return {key: each.value for key, each in (await self.drivers[device].poll()).items()}

    def truth(self, device):
        return self.bench.truth()["devices"][device]


@asynccontextmanager
async def running(original):
    copy = copy_of(original)
    equipment = load_station(Folder(copy))
    async with Bench(load_bench(copy / "bench.toml"), copy, speed=1000) as bench:
        ports = {f"127.0.0.1:{each.get('port')}" for each in bench.truth()["devices"].values()}
        for address in (spec.link.address for spec in equipment.layout.devices.values()):
            assert address.startswith("sim/") or urlsplit(address).netloc in ports
        try:
            for driver in equipment.drivers.values():
                await driver.connect()
            yield Running(bench, equipment.drivers)
        finally:
            for driver in equipment.drivers.values():
                await driver.close()
            await equipment.links.close()
