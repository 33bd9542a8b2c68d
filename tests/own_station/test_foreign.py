"""SiLA, PyLabRobot and plug-in devices, none of which a copy opens."""

import re

import pytest

from drivers import plugin, registry
from edge.files.bundled import EXAMPLES
from edge.files.folder import Folder
from edge.files.station_file import load_station
from edge.files.toml_file import FileError
from harness.rig import CHECKOUT
from protocol.operations import Sense, SetControl, SetLatch
from tests.drivers.bench import Leave
from tests.own_station.support import HEAD, copy_of, device, folder_of, running, table_in

SILA = re.findall(r"(?s)```toml\n(.*?)```", (CHECKOUT / "docs/sila.md").read_text())


class Acme(plugin.Driver):
    kinds = ("instrument", "balance", "pump")
    capabilities = plugin.Capabilities(
        readings={"power": "%", "hours": "h"},
        controls={"power": plugin.Control("%", 5, 80, 0.5)},
        measurements={"od600": plugin.Measurement("", per_well=True, minimum=0.1, maximum=3)},
        safe_state="lamp off",
    )

    def __init__(self, setup):
        super().__init__(setup)
        assert "lab.invalid" not in setup.device.link.address

    async def connect(self):
        raise AssertionError("a copy opened the plug-in's device")

    poll = connect


@pytest.fixture(autouse=True)
def installed(tmp_path, monkeypatch):
    (info := tmp_path / "site/acme-1.dist-info").mkdir(parents=True)
    (info / "METADATA").write_text("Name: acme\nVersion: 1\n")
    (info / "entry_points.txt").write_text(f"[{registry.PLUGIN_GROUP}]\nacme = {__name__}:Acme\n")
    monkeypatch.syspath_prepend(info.parent)


def ours(tmp_path, told, **files):
    return folder_of(tmp_path / "ours", {"station.toml": HEAD + told, **files})


async def test_a_plug_in_gives_way_to_a_stand_in_that_declares_the_same(tmp_path):
    told = device("lamp", "acme", "socket://lab.invalid:9", 'options.host = "lab.invalid"')
    told += device("scale", "acme", "socket://lab.invalid:10", 'vessel = "pot"', "balance")
    async with running(ours(tmp_path, told)) as copy:
        lamp = copy.drivers["lamp"]
        assert "lab.invalid" not in (tmp_path / "ours-copy/station.toml").read_text()
        assert lamp.capabilities == Acme.capabilities
        assert (await lamp.connect()).startswith("Stand-in for acme")
        await lamp.perform(Leave(SetControl("lamp", "power", 40.5)))
        assert copy.truth("lamp")["controls"] == {"power": {"value": 40.5, "on": True}}
        await copy.fault("reading", "lamp", reading="od600", value=0.61)
        read = Sense("lamp", "reading", reading="od600", wells=("plate/A1", "plate/A2"))
        assert (await lamp.perform(Leave(read))).wells["plate/A2"].values == {"value": 0.61}
        assert (
            "mass_g" in (await copy.drivers["scale"].perform(Leave(Sense("scale", "mass")))).values
        )


async def test_so_does_the_manuals_sila_device_which_needs_no_certificate(tmp_path):
    async with running(ours(tmp_path, SILA[0], **{"shaker.toml": SILA[1]})) as copy:
        shaker = copy.drivers["shaker"]
        assert "50052" not in (tmp_path / "ours-copy/station.toml").read_text()
        assert shaker.capabilities.controls == {"rpm": plugin.Control("rpm", 0, 2000, 1)}
        await shaker.perform(Leave(SetControl("shaker", "rpm", 300)))
        assert (await copy.values("shaker"))["speed"] == 300
        await copy.fault("reading", "shaker", reading="load", value=2.5)
        weighed = await shaker.perform(Leave(Sense("shaker", "reading", reading="load")))
        assert weighed.values == {"value": 2.5}


def test_what_no_stand_in_fits_is_refused_until_the_bench_names_a_driver(tmp_path):
    told = (
        'reagents.oil = {}\nvessels.barrel = { role = "source", holds = "oil", capacity_ul = 9 }\n'
    )
    pump = 'barrel = "barrel"\noutlets.pot = "output"\nsyringe_ul = 1000\nmin_dose_ul = 5\n'
    told += device("pump", "acme", "socket://lab.invalid:9", f"{pump}tolerance_percent = 1", "pump")
    with pytest.raises(FileError, match=r"(?s)line 9: devices.pump.driver: .*pump.stand_in = "):
        copy_of(folder := ours(tmp_path, told))
    stand_in = 'devices.pump.stand_in = { driver = "ne1000", options.diameter_mm = 4.6 }'
    (folder / "bench.toml").write_text(f'extends = "station.toml"\n{stand_in}')
    assert table_in(copy_of(folder) / "bench.toml")["devices"]["pump"]["kind"] == "ne1000"


def test_a_bench_that_sets_a_reading_which_is_not_there_is_refused(tmp_path):
    folder = ours(tmp_path, device("lamp", "acme", "/dev/no-lamp"))
    setting = 'extends = "station.toml"\ndevices.lamp.readings.{}.value = 3'
    (folder / "bench.toml").write_text(setting.format("huors"))
    with pytest.raises(FileError, match="no such reading; did you mean 'hours'"):
        copy_of(folder)
    (folder / "bench.toml").write_text(setting.format("hours"))
    lamp = table_in(copy_of(folder) / "bench.toml")["devices"]["lamp"]
    assert lamp["readings"]["hours"]["value"] == 3


def test_a_driver_that_is_not_installed_is_refused(tmp_path):
    with pytest.raises(FileError, match=r"devices.lamp.driver: .*there is no driver 'acne'"):
        copy_of(ours(tmp_path, device("lamp", "acne", "/dev/no-lamp")))


def test_a_stand_in_is_never_taken_for_a_real_device(tmp_path):
    file = copy_of(ours(tmp_path, device("lamp", "acme", "/dev/no-lamp"))) / "station.toml"
    file.write_text(file.read_text().replace("sim/lamp", "/dev/no-lamp"))
    with pytest.raises(FileError, match="only for a port in sim/"):
        load_station(Folder(file.parent))


PYLABROBOT = """
sites.tray = { device = "reader", latch = true }
labware.assay = { definition = "plate.json", site = "tray" }
"""
READER = """vessels = "assay/*"
options.backend = "CLARIOstarBackend"
options.python = "/no/such/python"
options.readings.od600 = { read = "absorbance", wavelength = 600 }"""


async def test_so_does_a_pylabrobot_reader_with_its_tray_and_its_caveats(tmp_path):
    told = PYLABROBOT + device("reader", "pylabrobot", "usb://430-0001", READER, "reader")
    folder = ours(tmp_path, told, **{"plate.json": (EXAMPLES / "plate.json").read_text()})
    async with running(folder) as copy:
        reader, file = copy.drivers["reader"], (tmp_path / "ours-copy/station.toml").read_text()
        assert not re.search("usb://|CLARIOstar|/no/such", file)
        assert reader.capabilities == load_station(Folder(folder)).drivers["reader"].capabilities
        assert "no_halt" in reader.capabilities.caveats
        await reader.perform(Leave(SetLatch("reader", "tray", True)))
        await reader.make_safe()
        assert copy.truth("reader")["controls"]["(latch)"]["value"] == 1
