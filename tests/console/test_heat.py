"""The console says when a vessel may be warm."""

import pytest
from playwright.async_api import expect

from harness.rig import rule
from tests.console.driving import call


@pytest.fixture
def rig(new_rig):
    """Its own, since a heater that another test has used counts as warm for hours."""
    rig = new_rig()
    rig.drop_devices("camera", "reader")
    rules = rule("well-fill", "volume", 'vessels = "plate/*"', "max_ul = 300")
    rig.folder.rules_file.write_text(f"format = 1\n{rules}")
    return rig.start()


async def test_a_well_on_a_heater_says_how_hot_it_may_be(rig, console):
    page = await console("observer", "bench")
    await page.get_by_role("img", name="Wells of plate").locator('[data-vessel="plate/A1"]').click()
    await expect(page.get_by_text("plate/A1: empty", exact=True)).to_be_visible()
    steps = [{"do": "set_temperature", "device": "heater", "celsius": 37}]
    await call(rig, "coordinator", "action.submit", id="warm", steps=steps, wait=True)
    await expect(page.get_by_text("plate/A1: empty, up to 37 °C")).to_be_visible()
