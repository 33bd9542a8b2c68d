"""A loader's commands, and the console, on a station whose plate can leave the deck."""

import pytest
from playwright.async_api import expect

from harness.rig import rule
from tests.console.driving import call, enter, go, is_accessible, last_event, press, state

RULES = "format = 1\n" + rule("well-fill", "volume", 'vessels = "plate/*"', "max_ul = 300")
SITES = "\n[sites.nest]\norigin_mm = [40, 80, 10]\n\n[sites.hotel]\n"
WITHHOLD_EVENTS = """() => {
    const { parse } = JSON;
    JSON.parse = (text) => (text?.includes('"topic"') ? {} : parse(text));
}"""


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
    now = rig.state()
    plate = now["labware"]["plate"]
    assert (plate["barcode"], plate["site"], now["lids"]) == ("P-7", "hotel", {"plate": "on"})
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

    await go(page, "jobs")
    await go(page, "jobs/lids")
    await expect(page.get_by_text("Covered: plate")).to_be_visible()
    await enter(page, "What you did", "took it off")
    await press(page, "The lid is off", then="plate is recorded as open")
    assert (await last_event(rig, "lid_seen"))["reason"] == "took it off"
    await go(page, "jobs/labware")
    await enter(page, "Where it is", "nest")
    await enter(page, "How it got there", "put it back")
    await press(page, "Record where it is", then="plate is on site nest")
    assert (await last_event(rig, "located"))["site"] == "nest"

    await go(teaching, "jobs/commission")
    await press(teaching, "Do the next", then="Done: Reset")
    await press(teaching, "Do the next", then="Done: Home")
    await teaching.evaluate(WITHHOLD_EVENTS)
    for dye in ("red", "green"):  # the list must not wait for news that comes by another way
        await press(teaching, "Do the next", then=f"Done: Record bottle-{dye}")
        assert (await last_event(rig, "vessels_set"))["vessels"] == [f"bottle-{dye}"]
    await teaching.reload()
    await go(teaching, "jobs/labware")
    await enter(teaching, "To site", "hotel")
    await press(teaching, "Start the move")
    card = teaching.get_by_role("region", name="Work by hand")
    await expect(card).to_contain_text("Move plate (barcode P-7) from site nest to site hotel")
    await is_accessible(teaching)
    await press(card, "Confirm it is done")
    await expect(teaching.get_by_text("plate is on site hotel.")).to_be_visible()
    assert (await state(rig))["labware"]["plate"]["site"] == "hotel"
    await expect(page.locator(".outcome:visible")).to_have_count(0)
