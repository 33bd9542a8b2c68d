"""The plug-in on the manual's page, word for word, built as a package of its own."""

import asyncio
import os
import re
import subprocess
import sys
import zipfile
from pathlib import Path
from typing import get_args

import pytest

from drivers import plugin
from drivers.links.pool import LinkPool
from drivers.plugin import Nonconforming
from harness.rig import rule, rules_of, wait_until
from protocol.model import InputError
from protocol.operations import Operation
from tests.drivers.bench import create
from tests.profiles.support import HEAD, changed

PAGE = (Path(__file__).parents[2] / "docs/plugins.md").read_text()
DRIVER, PROJECT, DEVICE, CHILD_DRIVER, PROGRAM, TEST = re.findall(r"(?s)```\w+\n(.*?)```", PAGE)


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("acme-lamp")
    (folder / "acme_lamp.py").write_text(DRIVER)
    (folder / "pyproject.toml").write_text(PROJECT)
    build = [sys.executable, "-m", "hatchling", "build", "-t", "wheel"]
    subprocess.run(build, cwd=folder, check=True, capture_output=True)
    return next(folder.glob("dist/*.whl"))


@pytest.fixture
def site(wheel, tmp_path, monkeypatch):
    with zipfile.ZipFile(wheel) as files:
        files.extractall(tmp_path / "site")
    monkeypatch.syspath_prepend(tmp_path / "site")
    yield tmp_path / "site"
    sys.modules.pop("acme_lamp", None)


@pytest.fixture
def page():
    exec(TEST, names := {})
    return names


async def test_the_example_conforms(site, page):
    await page["test_the_lamp_conforms"]()


async def test_so_does_the_one_in_a_child_process(site, page, monkeypatch):
    (site / "acme_lamp.py").write_text(CHILD_DRIVER)
    (site / "acme_program.py").write_text(PROGRAM)
    monkeypatch.chdir(site)
    await page["test_the_lamp_conforms"]()


def test_the_guide_covers_every_export():
    assert [name for name in plugin.__all__ if not re.search(rf"(`|plugin\.){name}\b", PAGE)] == []
    operations = {each.__name__ for each in get_args(Operation)} & {*plugin.__all__}
    table = PAGE.partition("## Operations")[2].partition("\n## ")[0]
    assert {*re.findall(r"(?m)^\| `(\w+)` \|", table)} == operations


@pytest.mark.parametrize(
    ("old", "new", "promise"),
    [
        ("model_validate(setup.device.options)", "model_validate({})", "unknown option"),
        ("0, options.max_percent", "0, float('inf')", "every control is bounded"),
        ('safe_state="lamp off",', "", "declares its safe state"),
        ('readings={"power": "%"},', "", "just the declared readings"),
        ("act(self.name, permit, command)", "halt(command)", "under a revoked permit"),
        ('Request(b"P 0\\n")', 'Request(b"P 1\\n")', "make_safe needs no permit"),
        ("return await self._confirm(operation.value)", "return None", "done means confirmed"),
        ("        await self._confirm(0)\n", "", "reads the safe state back"),
    ],
    ids=range(8),
)
async def test_a_broken_promise_is_named(site, page, old, new, promise):
    (site / "acme_lamp.py").write_text(changed(DRIVER, old, new))
    with pytest.raises(Nonconforming, match=promise):
        await page["test_the_lamp_conforms"]()


@pytest.mark.parametrize(
    ("source", "message"),
    [("import acme_sdk", "cannot be loaded: .*acme_sdk"), ("Lamp = 1", "is not a Driver")],
)
def test_a_plug_in_that_cannot_be_used_is_a_configuration_error(site, tmp_path, source, message):
    (site / "acme_lamp.py").write_text(source)
    with pytest.raises(InputError, match=message):
        create("probe", LinkPool(tmp_path), tmp_path, driver="acme-lamp")


async def test_the_daemon_finds_it_and_judges_its_commands(site, page, new_rig):
    lamp, rig = page["SimulatedLamp"](), new_rig()
    step = {"do": "set", "device": "lamp", "control": "power", "value": 50}

    def use(address):
        device = changed(DEVICE, "/dev/serial/by-id/usb-Acme_Lamp-if00", address)
        rig.folder.station_file.write_text(f"{HEAD}[server]\nport = 0\n{device}")
        dim = rule("dim", "setpoint", 'devices = "lamp"', "max = 60")
        rig.folder.rules_file.write_text(f"format = 1\n{dim}")
        rig.environment["PYTHONPATH"] += f"{os.pathsep}{site}"
        rig.start_daemon()
        wait_until(lambda: rig.state()["devices"]["lamp"]["online"])
        rig.commission()
        assert rules_of(rig.coordinator.run(step | {"value": 61})) == ["dim"]
        rig.coordinator.do(step)
        assert (lamp.power, lamp.switchings) == (50, 1)
        rig.end_daemon()

    async with await asyncio.start_server(lamp.serve, "127.0.0.1", 0) as server:
        await asyncio.to_thread(use, f"socket://127.0.0.1:{server.sockets[0].getsockname()[1]}")
    assert lamp.power == 0
