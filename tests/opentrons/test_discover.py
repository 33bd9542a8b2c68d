"""`stationd discover http://ROBOT`, against the simulated robot."""

import asyncio
import json
import socket
import tomllib
from types import SimpleNamespace

import pytest
from typer.testing import CliRunner

from edge.cli.main import build
from edge.files.bundled import EXAMPLES
from tests.opentrons_engine.station import Station
from tests.pipettes.robot import dispense
from tests.simulators.rig import running
from tests.simulators.robot_rig import FLEX, OT2, robot

PLATE, TROUGHS = "corning_96_wellplate_360ul_flat", "nest_12_reservoir_15ml"
TIPS, SHAKER = "10=opentrons_96_tiprack_300ul", "--module=1=heaterShakerModuleV1"
ON_OT2 = [SHAKER, *(f"--labware={each}" for each in (f"6={PLATE}", f"9={TROUGHS}", TIPS))]
ON_FLEX = [
    f"--labware={each}"
    for each in (f"c2={PLATE}", f"B3={TROUGHS}", "A1=opentrons_flex_96_tiprack_200ul")
]


def address(rig):
    return f"http://127.0.0.1:{rig.truth('robot')['port']}"


async def discover(rig, *arguments):
    words = ["discover", address(rig), f"--dir={rig.folder / 'new'}", *arguments]
    return await asyncio.to_thread(CliRunner().invoke, build(), words, catch_exceptions=False)


def bench(folder, text=OT2):
    return running(folder, "robot", text=text, speed=1000)


def assert_nothing_written(rig, result, status, words):
    assert result.exit_code == status, result.output
    assert words in " ".join(result.output.split())
    assert not (rig.folder / "new").exists()


@pytest.mark.parametrize(("text", "words"), [(OT2, ON_OT2), (FLEX, ON_FLEX)], ids=["OT-2", "Flex"])
async def test_a_draft_has_no_geometry_and_finds_the_real_wells(tmp_path, text, words):
    async with bench(tmp_path, text) as rig:
        result = await discover(rig, *words)
        assert result.exit_code == 0, result.output
        assert rig.bench.truth()["actuations"] == 0
        file = tmp_path / "new/station.toml"
        assert "_mm" not in json.dumps(drafted := tomllib.loads(file.read_text()))
        assert drafted["unguarded"]
        stock = '[labware.reservoir-1.wells]\nA1 = { holds = "red", fill_ul = 14_000 }'
        file.write_text(f"{file.read_text()}[reagents.red]\n{stock}")
        station = Station(file.parent, SimpleNamespace(url=address(rig), witness=list))
        try:
            await station.start()
            await station.do(dispense("red", "plate-1/A2", 100, device="multi"))
        finally:
            await station.close()
        truth = rig.bench.truth()
    assert truth["incidents"] == []
    for row in "ABCDEFGH":
        red_ul = truth["vessels"][f"plate/{row}2"]["contents_ul"]["red"]
        assert red_ul == pytest.approx(100, rel=0.05)


async def test_a_flex_says_where_its_modules_are_and_labware_can_stand_on_one(tmp_path):
    async with bench(tmp_path, FLEX) as rig:
        wrong = await discover(rig, *ON_FLEX, "--module=D3=heaterShakerModuleV1")
        assert_nothing_written(rig, wrong, 2, "is in slot D1, not D3")
        assert "adapter_mm" in (await discover(rig, *ON_FLEX, f"--labware=C3={PLATE}")).output
    drafted = tomllib.loads((tmp_path / "new/station.toml").read_text())
    options = {name: each["options"] for name, each in drafted["devices"].items()}
    assert options["robot"] == {"model": "Flex", "gripper": True, "trash": "A3"}
    assert (options["shaker"]["slot"], options["block"]["slot"]) == ("D1", "C3")
    assert drafted["labware"]["plate-2"]["site"] == "block"


@pytest.mark.parametrize(
    ("words", "complaint"),
    [
        (ON_OT2[1:], "cannot tell where its heaterShakerModuleV1 is"),
        ([*ON_OT2, "--module=3=temperatureModuleV2"], "must name just one of the robot's"),
        (["--module=5=heaterShakerModuleV1", *ON_OT2[1:]], "slot that takes this module"),
        ([*ON_OT2, "--labware=4=no_such_plate"], "has no labware 'no_such_plate'"),
        ([*ON_OT2, "--labware=4=../plate"], "neither a load name nor a .json file"),
        ([*ON_OT2, "--labware=4=absent.json"], "absent.json"),
        ([*ON_OT2, f"--labware=12={PLATE}"], "unknown slot '12'"),
        ([*ON_OT2, f"--labware=6={PLATE}"], "slot 6 is given twice"),
        ([*ON_OT2, f"--labware={PLATE}"], "must be like SLOT=NAME"),
        (ON_OT2[:-1], "needs a rack of 200 or 300 µL tips"),
    ],
)
async def test_bad_input_is_explained_and_writes_nothing(tmp_path, words, complaint):
    async with bench(tmp_path) as rig:
        assert_nothing_written(rig, await discover(rig, *words), 2, complaint)


@pytest.mark.parametrize(
    ("text", "old", "new"),
    [(FLEX, "p1000_multi_flex", "p1000_96"), (OT2, "heaterShakerModuleV1", "magneticModuleV2")],
    ids=["96 channels", "magnet"],
)
async def test_what_the_driver_cannot_drive_is_refused_by_name(tmp_path, text, old, new):
    async with bench(tmp_path, text.replace(old, new)) as rig:
        assert_nothing_written(rig, await discover(rig), 1, f"'{new}' is not supported")


async def test_a_fixture_whose_shape_is_unknown_is_refused_by_name(tmp_path):
    async with bench(tmp_path, FLEX) as rig:
        chute = "wasteChuteRightAdapterNoCover"
        rig.bench.devices["robot"].fitted.deck_configuration[2]["cutoutFixtureId"] = chute
        assert_nothing_written(rig, await discover(rig, *ON_FLEX), 1, f"'{chute}' in 'D3'")


async def test_it_never_takes_the_robot_from_another_client_nor_overwrites(tmp_path):
    tips = EXAMPLES / "opentrons/tips.json"
    async with robot(tmp_path) as (rig, client):
        assert_nothing_written(rig, await discover(rig, *ON_OT2), 1, "Another client has a run")
        assert (await discover(rig, SHAKER, f"--labware=10={tips}")).exit_code == 0
        assert (await client.get(f"/runs/{client.run}"))["current"]
        (tmp_path / "new/station.toml").write_text("mine")
        assert "already exists" in (await discover(rig, SHAKER, f"--labware=10={tips}")).output
    assert (tmp_path / "new/station.toml").read_text() == "mine"
    assert json.loads((tmp_path / "new/tips.json").read_text()) == json.loads(tips.read_text())


async def test_an_uncalibrated_robot_is_pointed_out(tmp_path):
    text = OT2.replace('model = "OT-2"', 'model = "OT-2"\ndeck_calibration = "IDENTITY"')
    async with bench(tmp_path, text) as rig:
        assert "until its deck is calibrated" in (await discover(rig, *ON_OT2)).output


async def test_a_robot_that_does_not_answer_is_named_with_what_to_check(tmp_path):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        where = f"http://127.0.0.1:{unused.getsockname()[1]}"
        words = ["discover", where, f"--dir={tmp_path}"]
        result = await asyncio.to_thread(CliRunner().invoke, build(), words)
    assert result.exit_code == 1
    assert f"at {where}. Check the address" in result.output
