"""What `station.toml` may say of a back end, and what really reaches one."""

import asyncio
import importlib
import inspect
import os
import shutil
import tty
from pathlib import Path

import pytest
from pylabrobot.plate_reading import PlateReaderChatterboxBackend
from pylabrobot.resources import cor_96_wellplate_360uL_Fb

from drivers.plugin import ChildDriver, SetControl
from drivers.pylabrobot.catalogue import BACKENDS
from drivers.pylabrobot.program import Device
from edge.files.folder import Folder
from edge.files.station_file import load_station
from edge.files.toml_file import FileError
from edge.service.install import out_of_reach
from edge.simulation.copy import write_copy
from harness.rig import CHECKOUT, rule
from harness.toml import as_toml
from tests.drivers.bench import Leave

OD600 = {"od600": {"read": "absorbance", "wavelength": 600}}
READER = {"kind": "reader", "vessels": "plate/*", "link": {"address": "usb://"}}
HEATER = {"kind": "heater", "min_celsius": 20, "max_celsius": 90, "link": {"address": "port"}}
SHAKER = {"kind": "instrument", "link": {"address": "usb://"}}
NOWHERE = {"link": {"address": "none://"}}
RPM = {"min_rpm": 200, "max_rpm": 1800}


def write_the_example(folder):
    page = (CHECKOUT / "docs/pylabrobot-devices.md").read_text()
    head = 'format = 1\nname = "a"\nunguarded = true\n'
    plate = 'labware.plate = { definition = "plate.json", origin_mm = [0, 0, 0] }\n'
    devices = page.partition("```toml")[2].partition("```")[0]
    (folder / "station.toml").write_text(head + plate + devices)
    fill = rule("fill", "volume", 'vessels = "plate/*"', "max_ul = 300")
    (folder / "rules.toml").write_text(f"format = 1\n{fill}")


@pytest.fixture
def load(new_rig, tmp_path):
    shutil.copy(new_rig().directory / "plate.json", tmp_path)

    def load(device, top=(), **options):
        station = {
            "format": 1,
            "name": "test",
            "unguarded": True,
            "labware": {"plate": {"definition": "plate.json", "origin_mm": [0, 0, 0]}},
            "devices": {"it": {"driver": "pylabrobot", **device, "options": options}},
            **dict(top),
        }
        (tmp_path / "station.toml").write_text(as_toml(station))
        return load_station(Folder(tmp_path)).drivers["it"]

    return load


@pytest.mark.parametrize("name", BACKENDS)
def test_the_catalogue_agrees_with_pylabrobot(name):
    facts = BACKENDS[name]
    backend = getattr(importlib.import_module(facts.module), name)
    assert not inspect.isabstract(backend)
    takes = inspect.signature(backend).parameters
    if facts.box:
        module, _, box = facts.box[1].rpartition(".")
        assert {facts.box[0], "index"} <= takes.keys()
        takes = inspect.signature(getattr(importlib.import_module(module), box)).parameters
    assert {facts.port, facts.usb_serial} - {None} <= takes.keys()
    assert facts.device_free == ("Chatterbox" in name)
    assert bool(facts.rpm) == hasattr(backend, "start_shaking")
    assert facts.identify is None or hasattr(backend, facts.identify)
    if facts.rpm:
        assert facts.latch == backend.supports_locking.fget(None)


@pytest.mark.parametrize(
    ("device", "options", "words"),
    [
        (READER, {"backend": "ClariostarBackend"}, "CLARIOstarBackend"),
        (READER, {"backend": "CLARIOstarBackend"}, "readings: is required"),
        (READER, {"backend": "BioShake"}, "kind: must be 'heater' or 'instrument'"),
        (READER, {"backend": "ByonoyLuminescence96AutomateBackend", "readings": OD600}, "not read"),
        (SHAKER | NOWHERE, {"backend": "ShakerChatterboxBackend", **RPM}, "simulated: must be"),
        (READER, {"backend": "acme.Reader", "readings": OD600}, "setup_moves: is required"),
        (SHAKER, {"backend": "acme.Shaker", "setup_moves": True, **RPM}, "must be false"),
        (SHAKER, {"backend": "BioShake", **RPM}, "must be a serial port"),
        (SHAKER | NOWHERE, {"backend": "ShakerChatterboxBackend"}, "required for a shaker"),
        (SHAKER, {"backend": "InhecoThermoshakeBackend", "arguments": {"index": 2}}, "must be 1"),
        (HEATER, {"backend": "BioShake", "arguments": {"port": "x"}}, "comes from link.address"),
        (HEATER, {"backend": "BioShake", "calls": {"setup": {}}}, "set by the station"),
        (HEATER, {"backend": "OpentronsTemperatureModuleUSBBackend", **RPM}, "does not shake"),
    ],
)
def test_a_mistake_is_refused_by_name(load, device, options, words):
    with pytest.raises(FileError, match=words):
        load(device, **options)


def test_the_manual_names_every_back_end_and_its_example_loads(load, tmp_path):
    page = (CHECKOUT / "docs/pylabrobot-devices.md").read_text()
    assert [name for name in BACKENDS if f"`{name}`" not in page] == []
    write_the_example(tmp_path)
    can = load_station(Folder(tmp_path)).layout.capabilities
    assert [*can["reader"].measurements, *can["shaker"].controls] == ["od600", "celsius", "rpm"]


def test_a_simulated_copy_has_no_child_and_no_real_address(load, tmp_path):
    write_the_example(tmp_path)
    write_copy(Folder(tmp_path), tmp_path / "copy")
    copy = load_station(Folder(tmp_path / "copy"))
    assert not any(isinstance(driver, ChildDriver) for driver in copy.drivers.values())
    assert not any(real in copy.text for real in ("usb://", "/dev/serial", "/opt/plr"))
    assert "no_halt" in copy.layout.capabilities["reader"].caveats


@pytest.mark.parametrize("python", ["/home/ann/plr/bin/python", "plr/bin/python"])
def test_the_service_cannot_use_an_environment_at_home_or_in_the_folder(python):
    assert out_of_reach(python) == Path(python)


def test_a_shaker_that_locks_its_plate_needs_a_latch_where_plates_move(load):
    with pytest.raises(FileError, match="latch = true"):
        load(HEATER, {"sites": {"nest": {"device": "it"}}}, backend="BioShake", **RPM)
    load(HEATER, {"sites": {"nest": {"device": "it", "latch": True}}}, backend="BioShake", **RPM)


def test_a_reader_with_a_tray_may_not_stand_under_the_head(new_rig):
    (rig := new_rig()).drop_devices("reader")
    table = {**READER, "driver": "pylabrobot"}
    table["options"] = {"backend": "CytationBackend", "readings": OD600}
    rig.write("station.toml", f"{rig.read('station.toml')}\n[devices.reader]\n{as_toml(table)}")
    with pytest.raises(FileError, match="where the head cannot follow"):
        load_station(rig.folder)


class Numbered(PlateReaderChatterboxBackend):
    def __init__(self):
        self.dummy_absorbance = [[100 * row + column for column in range(12)] for row in range(8)]
        self.calls = []

    async def setup(self):
        self.calls.append("setup")

    async def close(self, plate):
        self.calls.append("close")
        self.plate = plate


@pytest.mark.parametrize("by_well", [True, False])
async def test_each_well_gets_its_own_number_and_nothing_moves_unasked(load, monkeypatch, by_well):
    settings = load(READER, backend="CLARIOstarBackend", readings=OD600)._brief["settings"]
    monkeypatch.setattr("pylabrobot.plate_reading.CLARIOstarBackend", Numbered)
    with pytest.raises(ValueError, match="makes its numbers up"):
        Device("usb://", settings)
    settings["backend"] |= {"device_free": True, "reads_wells": by_well}
    device = Device("usb://", settings)
    await device.connect()
    await device.poll()
    assert device._backend.calls == []

    wells = {"plate/A1": 0, "plate/C7": 206, "plate/H12": 711}
    sense = {"op": "sense", "kind": "reading", "reading": "od600", "wells": [*wells]}
    found = (await device.perform(sense, None))["wells"]
    assert {well: each["values"]["value"] for well, each in found.items()} == wells
    assert device._backend.calls == ["setup", "close"]
    for well in ("A1", "H12"):
        ours, theirs = (
            plate.get_item(well).location + plate.get_item(well).get_anchor("c", "c")
            for plate in (device._backend.plate, cor_96_wellplate_360uL_Fb("theirs"))
        )
        assert (ours.x, ours.y) == pytest.approx((theirs.x, theirs.y), abs=0.2)


async def test_a_bioshake_is_not_homed_unasked_and_is_switched_off_when_the_child_ends(load):
    ours, theirs = os.openpty()
    tty.setraw(theirs)
    heard = []

    def answer():
        heard.append(command := os.read(ours, 100).decode().strip())
        number = "0" if "Min" in command else "25" if "Actual" in command else "3000"
        os.write(ours, f"{number if command.startswith('get') else 'ok'}\r\n".encode())

    asyncio.get_running_loop().add_reader(ours, answer)
    heater = {**HEATER, "link": {"address": os.ttyname(theirs)}}
    driver = load(heater, backend="BioShake", heartbeat_timeout_s=30, **RPM)
    try:
        await driver.connect()
        assert (await driver.poll())["temperature"].value == 25
        assert heard == ["getTempActual"]
        await driver.perform(Leave(SetControl("it", "celsius", 37.3)))
        await driver.perform(Leave(SetControl("it", "rpm", 900)))
    finally:
        await driver.close()
        asyncio.get_running_loop().remove_reader(ours)
        os.close(ours)
        os.close(theirs)
    commands = [each for each in heard if not each.startswith(("get", "setShakeAcc"))]
    assert commands[:5] == [
        "setTempTarget373", "tempOn", "setElmLockPos", "setShakeTargetSpeed900", "shakeOn",
    ]  # fmt: skip
    assert {*commands[5:]} == {"tempOff", "shakeOff"}
