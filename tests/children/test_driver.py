"""`ChildDriver` alone, with real child processes."""

import asyncio
import json
import os
import signal
import subprocess
import sys

import pytest
from pydantic import TypeAdapter

from drivers.base import Setup
from drivers.child import process
from drivers.links.pool import LinkPool
from drivers.plugin import DeviceError, NotDone, PermitError, SetControl, WrongDevice
from harness.children import PEERS_PYTHON, TRICKS, children_of, has_ended, heard
from harness.children.plug_in import Fickle
from harness.rig import CHECKOUT, wait_until
from protocol.devices import Device
from tests.drivers.bench import Leave


@pytest.fixture
async def make(tmp_path):
    made = []

    def make(identity=None, **options):
        table = {"kind": "instrument", "driver": "fickle", "link": {"address": "wire"}}
        table |= {"identity": identity, "options": {"heartbeat_timeout_s": 30, **options}}
        device = TypeAdapter(Device).validate_python(table)
        made.append(Fickle(Setup("fickle", device, tmp_path, LinkPool(tmp_path))))
        return made[-1]

    yield make
    for each in made:
        await each.close()


async def connected(driver):
    """Returns its keeper and its worker."""
    before = children_of(os.getpid())
    await driver.connect()
    (keeper,) = {*children_of(os.getpid())} - {*before}
    return keeper, *children_of(keeper)


def leave(name):
    return Leave(SetControl("fickle", "trick", TRICKS.index(name)))


async def soon(condition):
    await asyncio.to_thread(wait_until, condition)


async def test_another_environment_sees_none_of_our_modules_or_secrets(make, tmp_path, monkeypatch):
    if not PEERS_PYTHON.exists():
        pytest.skip("needs `make peers`")
    monkeypatch.setenv("STATIOND_TOKEN", "secret")
    monkeypatch.setenv("PYTHONPATH", str(CHECKOUT))
    monkeypatch.chdir(CHECKOUT)
    await make(python=str(PEERS_PYTHON), environment={"LICENCE": "1"}).connect()
    seen = json.loads((tmp_path / "seen.json").read_text())
    assert seen["modules"] == []
    assert "LICENCE" in seen["environment"]
    assert not {"STATIOND_TOKEN", "PYTHONPATH"} & {*seen["environment"]}


async def test_connecting_polling_and_closing_send_nothing(make, tmp_path):
    processes = await connected(driver := make())
    await driver.poll()
    await driver.close()
    assert heard(tmp_path) == [] and all(map(has_ended, processes))


async def test_the_wrong_device_gets_no_command(make, tmp_path):
    with pytest.raises(WrongDevice):
        await (driver := make(identity="FICKLE 2")).connect()
    with pytest.raises(DeviceError):
        await driver.make_safe()
    await driver.close()
    assert heard(tmp_path) == []


async def test_a_python_that_is_not_there_is_named(make):
    with pytest.raises(DeviceError, match=r"could not be started.*no-such/python"):
        await make(python="no-such/python").connect()


async def test_a_command_that_sat_in_the_pipe_is_not_carried_out_late(make, tmp_path, monkeypatch):
    monkeypatch.setattr(process, "PERMIT_S", 0.05)
    _, worker = await connected(driver := make())
    os.kill(worker, signal.SIGSTOP)
    performing = asyncio.create_task(driver.perform(leave("works")))
    await asyncio.sleep(0)
    await asyncio.sleep(0.1)
    os.kill(worker, signal.SIGCONT)
    with pytest.raises(NotDone, match="permit had ended"):
        await performing
    assert heard(tmp_path) == []


async def test_nor_is_one_that_was_in_the_pipe_at_a_stop(make, tmp_path, monkeypatch):
    monkeypatch.setattr(process, "PERMIT_S", 600)
    keeper, worker = await connected(driver := make())
    os.killpg(keeper, signal.SIGSTOP)
    performing = asyncio.create_task(driver.perform(leave("works")))
    await asyncio.sleep(0)
    halting = asyncio.create_task(driver.halt())
    with pytest.raises(DeviceError):
        await performing
    os.kill(worker, signal.SIGCONT)  # it finds the command, and no word from its keeper
    await asyncio.sleep(0.3)
    os.kill(keeper, signal.SIGCONT)
    await halting
    assert {*heard(tmp_path)} == {"off"}


async def test_nor_one_that_waited_behind_a_hung_call(make, tmp_path):
    await (driver := make(reply_s=60)).connect()
    await driver.perform(leave("blocks_later"))
    polling = asyncio.create_task(driver.poll())
    await soon(lambda: "blocked" in heard(tmp_path))
    performing = asyncio.create_task(driver.perform(permit := leave("works")))
    await asyncio.sleep(0)
    permit.revoked = True
    (tmp_path / "go-on").touch()
    await polling
    with pytest.raises(PermitError):
        await performing
    assert "works" not in heard(tmp_path)


async def test_a_librarys_call_does_not_go_on_after_a_stop(make, tmp_path):
    keeper, _ = await connected(driver := make())
    performing = asyncio.create_task(driver.perform(leave("goes_on_late")))
    await soon(lambda: heard(tmp_path))
    os.kill(keeper, signal.SIGSTOP)
    halting = asyncio.create_task(driver.halt())
    with pytest.raises(DeviceError):
        await performing
    (tmp_path / "go-on").touch()
    await asyncio.sleep(0.3)
    os.kill(keeper, signal.SIGCONT)
    await halting
    assert {*heard(tmp_path)} == {"goes_on_late", "off"}


async def test_a_halt_gets_past_a_poll_that_hangs(make, tmp_path):
    await (driver := make(reply_s=600)).connect()
    await driver.perform(leave("blocks_later"))
    polling = asyncio.create_task(driver.poll())
    await soon(lambda: "blocked" in heard(tmp_path))
    await driver.halt()
    assert heard(tmp_path)[-1] == "off"
    with pytest.raises(DeviceError):
        await polling


@pytest.mark.parametrize(
    ("name", "operation_s", "words"),
    [
        ("waits_for_ever", 1, "did not answer within 1 s"),
        ("says_too_much", 60, "over 256 KiB"),
        ("speaks_unasked", 60, "not asked"),
    ],
)
async def test_a_child_that_oversteps_is_replaced(make, tmp_path, name, operation_s, words):
    processes = await connected(driver := make(operation_s=operation_s))
    with pytest.raises(DeviceError, match=words) as raised:
        await driver.perform(leave(name))
    assert not isinstance(raised.value, NotDone)
    await driver.connect()
    assert heard(tmp_path)[-1] == "off" and all(map(has_ended, processes))
    assert await driver.poll() == {}


async def test_the_child_goes_safe_and_ends_when_the_heartbeat_does(make, tmp_path):
    processes = await connected(driver := make(heartbeat_timeout_s=2))
    await driver.perform(leave("works"))
    wait_until(lambda: has_ended(processes[0]))  # this blocks the loop, and so the heartbeat
    assert heard(tmp_path)[-1] == "off" and has_ended(processes[1])
    assert "lost while it was on" in await asyncio.to_thread(wait_until, driver.alarm)


def test_a_station_with_no_child_imports_none_of_this(new_rig):
    code = (
        "import sys, pathlib, edge.cli.main, edge.daemon as daemon\n"
        "daemon.warm_up(daemon.Station.load(daemon.Folder(pathlib.Path(sys.argv[1]))))\n"
        "print(*sys.modules)"
    )
    (rig := new_rig()).drop_devices("reader", "camera")
    rig.write(
        "rules.toml",
        "format = 1\n[[rule]]\nname = 'a'\nkind = 'volume'\nvessels = '*'\nmax_ul = 1e5",
    )
    loaded = subprocess.check_output(
        [sys.executable, "-c", code, rig.directory], env=rig.environment, text=True
    )
    assert "drivers.mt_sics" in loaded
    assert "drivers.child" not in loaded and "pylabrobot" not in loaded
