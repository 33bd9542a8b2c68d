"""The technician's jobs, each done once from the console."""

import json
import re

import pytest
from playwright.async_api import expect

from harness.rig import dispense
from tests.console.driving import (
    call,
    enter,
    entry_of,
    go,
    last_event,
    press,
    shows_mode,
    state,
    submit,
)


async def test_work_by_hand_a_new_plate_and_a_refill_reach_the_ledger(rig, console):
    manual = {"do": "manual", "instruction": "Pipette it", "to": "plate/A1", "add_ul": {"red": 20}}
    record = await submit(rig, {**manual, "results": ["yield"]}, manual, manual)
    page = await console("technician", "actions")
    card = page.get_by_role("region", name="Work by hand")
    await enter(card, "red really added", 18)
    await enter(card, "yield", 71.5)
    await press(card, "Confirm it is done")
    await expect(card.get_by_text("yield")).to_have_count(0)
    await card.get_by_role("button").dblclick(delay=100)
    entry = entry_of(page, record)
    await expect(entry).to_contain_text("step 3 of 3")
    await press(entry, "Cancel")
    await expect(card).to_have_count(0)
    record = await call(rig, "observer", "action.get", id=record["id"])
    assert [seen["added_ul"] for seen in record["observations"]] == [{"red": 18}, {"red": 20}]
    assert record["observations"][0]["results"] == {"yield": 71.5}

    await go(page, "jobs")
    await go(page, "jobs/plate")
    await page.get_by_label("The old one is out").check()
    await press(page, "Record the new plate", then="empty and clean")
    assert (await state(rig))["vessels"]["plate/A1"]["volume_ul"] == [0, 0]

    await go(page, "jobs/refill")
    await enter(page, "Vessel", "bottle-green")
    await enter(page, "green, mL", 65.1)
    await enter(page, "What you did", "read the scale")
    await press(page, "Record the level", then="now holds 65.1 mL")
    assert (await last_event(rig, "vessels_set"))["contents_nl"] == {"green": 65_100_000}


async def test_pumps_are_primed_calibrated_and_traced_to_their_nozzles(rig, console):
    page = await console("technician", "jobs/prime")
    waste_ul = rig.truth()["vessels"]["waste"]["volume_ul"]
    await enter(page, "Volume from each inlet", 100)
    await press(page, "Prime", then="pump-red pumped 100 µL")
    assert rig.truth()["vessels"]["waste"]["volume_ul"] - waste_ul == pytest.approx(100, abs=10)

    await go(page, "jobs/calibrate")
    await enter(page, "Device", "pump-blue")
    await press(page, "Calibrate", then="pump-blue passed")
    assert (await last_event(rig, "calibrated"))["device"] == "pump-blue"
    async with page.expect_download() as download:
        await press(page.get_by_role("row").filter(has_text="pump-blue"), "Certificate")
    assert "pump-blue" in (await (await download.value).path()).read_text()

    await go(page, "jobs/tubing")
    red, green = (page.get_by_role("group", name=f"pump-{dye}") for dye in ("red", "green"))
    await press(red, "Run and watch")
    await press(red, "Yes, I saw that", then="Confirmed")
    assert (await last_event(rig, "observed", "observation"))["by"] == "technician"
    await press(green, "Run and watch")
    await press(green, "No: stop the station")
    await shows_mode(page, "stopped")
    assert "pump-green does not lead" in (await last_event(rig, "stopped"))["cause"]


async def test_jogs_are_judged_and_taught_offsets_bring_the_head_back_there(rig, console):
    page = await console("technician", "jobs/teach")

    async def hover(nozzle):
        await enter(page, "Nozzle", nozzle)
        await press(page, "Hover", then="Now jog")
        return rig.truth()["gantry_mm"]

    try:
        for nozzle, taught in (("red", "labware"), ("green", "nozzle")):
            x, y, z = await hover(nozzle)
            await enter(page, "Step, mm", "0.5")
            await press(page, "X+ right")
            await expect(page.get_by_text("Δx 0.5")).to_be_visible()
            await press(page, f"Save as the {taught}'s offset", then="is now")
            await expect(page.get_by_text("Δx 0 ")).to_be_visible()
            assert await hover(nozzle) == pytest.approx([x + 0.5, y, z], abs=0.02)
        offsets = (await state(rig))["offsets_mm"]
        assert offsets == {"plate": [0.5, 0, 0], "nozzle:green": [-0.5, 0, 0]}
    finally:
        for target in ({"labware": "plate"}, {"nozzle": "green"}):
            await call(rig, "technician", "offset.teach", offset_mm=[0] * 3, reason="", **target)

    await go(page, "jobs/jog")
    before = rig.truth()["gantry_mm"]
    await enter(page, "Step, mm", "10")
    await press(page, "Z− down", then="It was refused")
    assert rig.truth()["gantry_mm"] == before


async def test_corner_marks_are_in_the_full_size_frames_pixels(rig, console):
    page = await console("technician", "jobs/corners")
    await expect(page.locator(".stage .camera")).to_have_attribute("data-live", "true")
    area = await page.locator(".marks").bounding_box()
    scale = min(area["width"] / 960, area["height"] / 540)
    corners = [(305, 165), (645, 160), (655, 385), (305, 395)]
    for x, y in corners:
        await page.mouse.click(
            area["x"] + area["width"] / 2 + (x - 480) * scale,
            area["y"] + area["height"] / 2 + (y - 270) * scale,
        )
    # The station is shared, so the request is read and not sent.
    await page.evaluate("""() => {
        const { send } = WebSocket.prototype;
        WebSocket.prototype.send = function (text) {
            text.includes("camera.mark") ? console.log(text) : send.call(this, text);
        };
    }""")
    async with page.expect_console_message(lambda said: "camera.mark" in said.text) as sent:
        await press(page, "Save the corners")
    marked = json.loads((await sent.value).text)["params"]["corners_px"]
    assert marked == [pytest.approx(corner, abs=2) for corner in corners]


async def test_a_measured_well_is_drawn_in_its_colour_and_charted(rig, console):
    page = await console("observer", "charts")
    await shows_mode(page, "ready")
    steps = dispense("water", "plate/C3", 100), dispense("blue", "plate/C3", 40)
    await submit(rig, *steps, {"do": "measure", "kind": "colour"}, wait=True)
    await expect(page.locator(".legend button").first).to_have_text("plate/C3")
    await expect(page.locator("figure", has_text="pump-blue").locator(".dot").first).to_be_visible()

    await go(page, "bench")
    well = page.get_by_role("img", name="Wells of plate").locator('[data-vessel="plate/C3"]')
    await expect(well.locator(".liquid")).to_have_attribute("style", re.compile("fill"))
    red, green, blue = (await state(rig))["vessels"]["plate/C3"]["srgb"]
    await expect(well.locator(".liquid")).to_have_css("fill", f"rgb({red}, {green}, {blue})")
    await well.click()
    await expect(page.get_by_text("plate/C3: 100 µL water + 40 µL blue")).to_be_visible()


async def test_each_of_two_jobs_by_hand_has_its_own_card(rig, console):
    for well in ("G1", "G2"):
        step = {"do": "manual", "instruction": f"Look at {well}", "to": f"plate/{well}"}
        await call(rig, "coordinator", "action.submit", id=well, steps=[step], overlap=True)
    page = await console("technician", "actions")
    cards = page.get_by_role("region", name="Work by hand")
    await expect(cards).to_have_count(2)
    await press(cards.filter(has_text="Look at G2"), "Confirm it is done")
    await expect(cards).to_have_count(1)
    assert [job["id"] for job in (await state(rig))["all_by_hand"]] == ["G1"]
    await press(cards, "Confirm it is done")
    await expect(cards).to_have_count(0)
