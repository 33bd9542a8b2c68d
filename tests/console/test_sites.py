"""A loader's commands, and the console, on a station whose plate can leave the deck."""

import pytest
from playwright.async_api import expect

from harness.rig import rule
from tests.console.driving import call

RULES = "format = 1\n" + rule("well-fill", "volume", 'vessels = "plate/*"', "max_ul = 300")
SITES = "\n[sites.nest]\norigin_mm = [40, 80, 10]\n\n[sites.hotel]\n"


@pytest.fixture
def rig(new_rig):
    rig = new_rig()
    rig.edit("station.toml", "origin_mm = [40, 80, 10]", 'site = "nest"')
    rig.folder.station_file.write_text(rig.folder.station_file.read_text() + SITES)
    rig.drop_devices("camera", "reader")
    rig.folder.rules_file.write_text(RULES)
    rig.start(commission=False)
    for command in ("replace plate --barcode P-7", "lid plate on", "locate plate hotel"):
        assert rig.cli(*command.split(), role="loader").returncode == 0
    state = rig.state()
    plate = state["labware"]["plate"]
    assert (plate["barcode"], plate["site"], state["lids"]) == ("P-7", "hotel", {"plate": "on"})
    return rig


async def test_the_bench_view_shows_a_plate_only_while_it_is_on_the_deck(rig, console):
    page = await console("loader", "bench")
    deck, wells = (page.get_by_role("img", name=name) for name in ("Deck map", "Wells of plate"))
    await expect(deck.locator('[data-vessel="waste"]')).to_be_visible()
    await expect(wells).to_be_hidden()
    await call(rig, "loader", "labware.locate", labware="plate", site="nest", reason="")
    await expect(wells.locator('[data-vessel="plate/A1"]')).to_be_visible()
    teaching = await console("technician", "jobs/teach")
    await expect(teaching.get_by_role("button", name="Hover")).to_be_visible()
    await call(rig, "loader", "labware.locate", labware="plate", site=None, reason="")
    await expect(wells).to_be_hidden()
