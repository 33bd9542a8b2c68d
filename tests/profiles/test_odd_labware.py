"""Labware that is no plain plate, and every definition that Opentrons publishes."""

import json

import pytest

from edge.files.labware_file import load_labware
from edge.files.toml_file import FileError
from harness.rig import CHECKOUT, dispense, move, rules_of
from harness.shared_data import shared_data
from harness.virtual import VirtualStation
from protocol.geometry import Box
from tests.profiles.test_labware import ORIGIN_MM, layout_with

PLATE = json.loads((CHECKOUT / "edge/bundled/examples/plate.json").read_text())
PUBLISHED = CHECKOUT / ".venv-labware/opentrons_shared_data/data/labware/definitions"


@pytest.fixture
def published():
    if not PUBLISHED.exists():
        pytest.skip("needs `make peers`")
    return PUBLISHED


def written(folder, definition, name="odd.json"):
    (folder / name).write_text(
        definition if isinstance(definition, str) else json.dumps(definition)
    )
    return folder / name


def with_wells(**changes):
    wells = {name: well | changes.get(name, {}) for name, well in PLATE["wells"].items()}
    return PLATE | {"wells": wells}


def test_every_published_definition_loads_with_its_rims_inside_or_is_refused_with_a_cause(
    published, tmp_path
):
    refused, loaded = {}, 0
    for path in published.rglob("*.json"):
        try:
            layout = layout_with(path, tmp_path)
        except FileError as error:
            refused[path.relative_to(published).as_posix()] = str(error)
            continue
        loaded += 1
        data = json.loads(path.read_text())
        assert len(layout.vessels) == len(data["wells"]) * (not data["parameters"]["isTiprack"])
        x0, y0, z0 = (data.get("cornerOffsetFromSlot", {}).get(axis, 0) for axis in "xyz")
        if data["schemaVersion"] == 3 and data["wells"]:
            y0 = -data["features"]["slotFootprintAsChild"]["frontRight"]["y"]
        box = layout.solids["plate"].moved(tuple(-at for at in ORIGIN_MM)).grown(1e-6)
        for well in data["wells"].values():
            across, along = (well.get("diameter") or well[f"{axis}Dimension"] for axis in "xy")
            for side in (-0.5, 0.5):
                x, y = x0 + well["x"] + side * across, y0 + well["y"] + side * along
                assert box.contains((x, y, z0 + well["z"] + well["depth"])), path
    no_size = refused.pop("2/protocol_engine_lid_stack_object/1.json")
    assert "dimensions.xDimension: must be above 0" in no_size
    assert all(name.startswith("1/") and "is in schema 1" in why for name, why in refused.items())
    assert (loaded, len(refused)) == (292, 55)


@pytest.mark.parametrize(
    ("third", "second"),
    [
        ("96_wellplate_360ul_flat", "corning_96_wellplate_360ul_flat"),
        ("96_wellplate_200ul_pcr_full_skirt", "opentrons_96_wellplate_200ul_pcr_full_skirt"),
        ("flex_96_tiprack_adapter", "opentrons_flex_96_tiprack_adapter"),
    ],
)
def test_schema_3_puts_a_product_where_schema_2_does(published, tmp_path, third, second):
    new = layout_with(published / f"3/schema3test_{third}/999.json", tmp_path)
    old = layout_with(published / f"2/{second}/1.json", tmp_path)
    for found, expected in zip(new.solids["plate"], old.solids["plate"], strict=True):
        assert found == pytest.approx(expected, abs=0.02)
    assert list(new.vessels) == list(old.vessels)
    for name, place in old.vessels.items():
        assert new.vessels[name].mouth.centre_mm == pytest.approx(place.mouth.centre_mm, abs=0.02)


def test_the_box_covers_tubes_that_stand_above_the_stated_height(tmp_path):
    block = shared_data("labware-odd/opentrons_24_aluminumblock_generic_2ml_screwcap.v1.json")
    assert layout_with(block, tmp_path).solids["plate"].high[2] == pytest.approx(5 + 42 + 6.7)


def test_a_tip_rack_is_solid_and_has_no_vessels(tmp_path):
    layout = layout_with(shared_data("labware-odd/opentrons_96_tiprack_300ul.json"), tmp_path)
    assert not layout.vessels
    assert layout.solids["plate"].high[2] == pytest.approx(5 + 64.69)


def test_absent_wells_are_skipped(tmp_path):
    slot = {"shape": "rectangular", "xDimension": 0, "yDimension": 0, "x": 900}
    layout = layout_with(written(tmp_path, with_wells(A1={"diameter": 0}, B1=slot)), tmp_path)
    assert {f"plate/{well}" for well in PLATE["wells"]} - layout.vessels.keys() == {
        "plate/A1",
        "plate/B1",
    }
    assert layout.solids["plate"] == Box((0, 0, 0), (127.76, 85.48, 14.22)).moved(ORIGIN_MM)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (PLATE | {"schemaVersion": 4}, "schemaVersion: must be the number 2 or 3, not 4"),
        (PLATE | {"schemaVersion": 3}, "extents: is required"),
        ({"wells": {}, "dimensions": {}}, "schemaVersion: is required"),
        ([PLATE], "is not one labware definition"),
        (with_wells(A1={"diameter": None}), "wells.A1: a circular well needs diameter"),
        (with_wells(A1={"diameter": -1}), "wells.A1.diameter: must be at least 0"),
        ("[" * 100_000, "nested too deeply"),
        ("{\n,}", "line 2: not valid JSON"),
    ],
    ids=lambda value: value[:20] if isinstance(value, str) else "",
)
def test_a_file_is_refused_with_its_cause(tmp_path, content, cause):
    with pytest.raises(FileError, match=cause):
        load_labware(written(tmp_path, content))


@pytest.fixture
def station():
    """Not yet started."""
    with VirtualStation() as station:
        yield station


def test_a_station_with_odd_labware(station):
    station.drop_devices("reader", "camera")
    station.write(
        "rules.toml",
        'format = 1\n[[rule]]\nname = "fill"\nkind = "volume"\nvessels = "plate/*"\nmax_ul = 300',
    )
    plate = with_wells(
        A1={"totalLiquidVolume": 0},
        B1={"diameter": 1},
        C1={"depth": 5},
        D1={"z": -5, "depth": 4},
    )
    # The simulated plate stays 14.22 mm tall.
    written(
        station.directory,
        plate | {"dimensions": PLATE["dimensions"] | {"zDimension": 7}},
        "plate.json",
    )
    written(station.directory, PLATE | {"parameters": {"isTiprack": True}}, "tips.json")
    written(station.directory, PLATE | {"metadata": {"displayCategory": "trash"}}, "bin.json")
    first = "".join(
        f'[labware.{name}]\ndefinition = "{name}.json"\norigin_mm = [{x}, 400, 0]\n'
        for name, x in (("tips", 0), ("bin", 200))
    )
    station.edit("station.toml", "[labware.plate]", f"{first}[labware.plate]")
    coordinator = station.start().coordinator
    station.technician.call("labware.replace", labware="tips", reason="a full rack")

    coordinator.do(move(10, 120, 100), move(10, 120, 20))
    assert rules_of(coordinator.run(move(60, 120, 20))) == ["station:obstacle"]

    coordinator.do({"do": "mix", "recipe_ul": {"red": 20}}, dispense("red", "plate/C1", 20))
    for well in ("plate/A2", "plate/C1"):
        assert station.truth()["vessels"][well]["volume_ul"] == pytest.approx(20, abs=1)

    for well, cause in (
        ("plate/B1", "plate/B1 is too narrow: it is 1 mm across, and nozzle 'red' needs 2 mm"),
        ("plate/D1", "The rim of plate/D1 is 15.22 mm below the top of plate"),
    ):
        (violation,) = coordinator.check(dispense("red", well, 20))["violations"]
        assert violation["message"].startswith(cause)
    assert station.truth()["incidents"] == []
