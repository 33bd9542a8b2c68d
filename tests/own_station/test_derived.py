"""The bench that a station's files come to."""

import json

import pytest

from drivers import profiles, registry
from edge.files.examples import example_names, write_example
from edge.files.folder import Folder
from edge.files.station_file import load_station
from edge.files.toml_file import FileError
from edge.simulation.wiring import SIMULATORS
from harness.flex import flex_files
from harness.station_files import StationFiles
from protocol.operations import Home, Travel
from simulators.bench import Bench
from simulators.config import load_bench
from simulators.world import World
from tests.drivers.bench import Leave
from tests.own_station.support import (
    HEAD,
    copy_of,
    device,
    folder_of,
    running,
    table_in,
    without_bench,
)


def physical(config):
    world = World(config)
    return {
        name: (
            vessel.capacity_ul,
            world.powders.masses(vessel.contents_ul) or vessel.contents_ul,
            vessel.mouth and (vessel.mouth.x, vessel.mouth.y, vessel.mouth.rim),
        )
        for name, vessel in world.vessels.items()
    }


def assert_alike(derived, written):
    ours, theirs = physical(derived), physical(written)
    assert ours.keys() == theirs.keys()
    for name, figures in theirs.items():
        assert ours[name] == tuple(map(pytest.approx, figures)), name


@pytest.mark.parametrize("example", example_names())
async def test_an_example_without_its_bench_comes_to_the_one_that_was_written(example, tmp_path):
    written = without_bench(example, tmp_path / "ours")
    derived = load_bench((copy := copy_of(tmp_path / "ours")) / "bench.toml")
    assert_alike(derived, written)
    kinds = {name: each.kind for name, each in written.devices.items()}
    kinds |= {"io": "stand_in_tcp"} if "io" in kinds else {}
    assert {name: each.kind for name, each in derived.devices.items()} == kinds
    for key in ("travel_mm", "body_mm", "nozzles_mm") if written.head else ():
        assert getattr(derived.head, key) == getattr(written.head, key)
    assert Bench(derived, copy).devices.keys() == load_station(Folder(copy)).drivers.keys()


async def test_so_does_a_flex(tmp_path):
    ours = folder_of(tmp_path / "ours", flex_files())
    written = load_bench(ours / "bench.toml")
    (ours / "bench.toml").unlink()
    derived = load_bench((copy := copy_of(ours)) / "bench.toml")
    assert physical(derived).keys() == physical(written).keys()
    assert derived.sites["block"].heated_by == "block"
    assert Bench(derived, copy).world.deck.truth()["plate"]["site"] == "C2"


def test_every_bundled_driver_has_a_simulator_or_a_stand_in():
    assert {*registry.names()} - {*SIMULATORS, *profiles.names()} <= {"pylabrobot"}


GANTRY = """travel_mm = { x = [10, 200], y = [-50, 150], z = [0, 90] }
home_mm = [10, 147, 88]
body_mm = { x = [-5, 5], y = [-5, 5], z = [30, 60] }
nozzles.tip.offset_mm = [0, 0, 0]
identity = "OURS-7"
options = { origin_mm = [8, 150, 91], steps_per_mm = [80, 80, 400] }"""
TUBES = {
    "schemaVersion": 2,
    "dimensions": {"xDimension": 100, "yDimension": 60, "zDimension": 50},
    "cornerOffsetFromSlot": {"x": 4, "y": 0, "z": 0},
    "wells": {
        name: {"shape": "circular", "diameter": mm, "totalLiquidVolume": 100 * mm, "depth": 2 * mm}
        | {"x": x, "y": 30, "z": 5}
        for name, x, mm in (("small", 15, 10), ("large", 60, 22))
    },
}
DECK = """sites = { hotel = {}, nest.origin_mm = [50, 20, 0] }
labware.tubes = { definition = "../tubes.json", site = "hotel" }
"""


async def test_a_gantry_that_homes_elsewhere_and_odd_labware_that_starts_off_the_deck(tmp_path):
    (tmp_path / "tubes.json").write_text(json.dumps(TUBES))
    told = HEAD + DECK + device("gantry", "grbl", "/dev/no-gantry", GANTRY, "gantry")
    told = told.replace("timeout_s = 10", "timeout_s = 3")  # as it boots, it misses a question
    told += device("sts", "ocean-sts", "/dev/no-sts", 'vessels = "pot"', "reader")
    told += device("eye", "camera", "/dev/no-video", kind="camera")
    async with running(folder_of(tmp_path / "ours", {"station.toml": told})) as copy:
        world, gantry = copy.bench.world, copy.drivers["gantry"]
        await gantry.perform(Leave(Home("gantry", (10, 147, 88))))
        await gantry.perform(Leave(Travel("gantry", (200, -50, 90), 100)))
        assert world.head.position_mm == pytest.approx((200, -50, 90))
        assert world.vessel_at(64, 30) is None
        world.deck.move_by_hand(world.labware["tubes"], "nest")
        assert [world.vessel_at(x, 50) for x in (69, 85, 124)] == [
            world.vessels["tubes/small"], None, world.vessels["tubes/large"],
        ]  # fmt: skip
        assert world.vessels["tubes/large"].mouth.rim == 49
        assert world.referee.incidents == []


class Files(StationFiles):
    def __init__(self, directory):
        self.directory = directory


def test_a_dye_of_any_name_has_a_colour(tmp_path):
    without_bench("colour", ours := tmp_path / "ours")
    Files(ours).edit("station.toml", "[reagents]", "[reagents]\nlemon-yellow = {}\nE163 = {}")
    Files(ours).edit("station.toml", 'dyes = ["red",', 'dyes = ["lemon-yellow", "E163", "red",')
    lab = World(load_bench(copy_of(ours) / "bench.toml")).chemistry.lab
    assert lab({"lemon-yellow": 200})[2] > 50
    assert max(map(abs, lab({"E163": 200})[1:])) > 20 > max(map(abs, lab({"water": 200})[1:]))


def test_a_written_bench_wins_but_for_its_ports(tmp_path):
    write_example("sequence", ours := tmp_path / "ours")
    Files(ours).edit("bench.toml", "solvent = 90_000", "solvent = 5")
    Files(ours).write(
        "station.toml", Files(ours).read("station.toml") + device("io", "glovebox", "x")
    )
    written, bench = table_in(ours / "bench.toml"), table_in(copy_of(ours) / "bench.toml")
    assert bench["devices"].pop("io")["kind"] == "glovebox"
    assert bench["devices"]["reader"]["port"] != written["devices"]["reader"]["port"]
    assert bench["control_port"] == 0
    for each in (written, bench):
        del each["control_port"]
        for table in each["devices"].values():
            del table["port"]
            table.pop("baud", None)
    assert bench == written


def test_a_partial_bench_changes_only_what_it_gives(tmp_path):
    without_bench("ph", ours := tmp_path / "ours")
    part = 'extends = "station.toml"\nchemistry.kind = "dyes"\ndevices.balance.decimals = 2\n'
    (ours / "bench.toml").write_text(part + 'devices.probe.port = "/dev/no-probe"', "utf-8-sig")
    bench = load_bench(copy_of(ours) / "bench.toml")
    assert bench.chemistry.options == {} and bench.devices["probe"].options["port"] == "sim/probe"
    assert bench.devices["balance"].options.items() >= {("decimals", 2), ("vessel", "cup")}


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ('extends = "other.toml"', 'extends: can only be "station.toml"'),
        ('extends = "station.toml"\ndevices.prob.firmware = "1"', "did you mean 'probe'"),
        ('extends = "station.toml"\ndevices.probe.stand_in = "x"', "must have driver"),
        ('extend = "station.toml"', "did you mean 'extends'"),
        ('extends = "station.toml"\nvessels.beker.covered = true', "did you mean 'beaker'"),
        ('extends = "station.toml"\nvessels.beaker.contents_ul.Base = 5', "writes it 'base'"),
        ('extends = "station.toml"\nvessels.beaker.capacity_ul = "5"', "must not be text"),
        ("devices = 3", "must have a table for each device"),
    ],
)
def test_a_mistake_in_it_is_named_and_no_copy_is_left(text, said, tmp_path):
    without_bench("ph", ours := tmp_path / "ours")
    (ours / "bench.toml").write_text(text)
    with pytest.raises(FileError, match=said):
        copy_of(ours)
    assert list(tmp_path.iterdir()) == [ours]
