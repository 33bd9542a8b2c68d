"""The drawings of the bench, on stations that need no commissioning for them."""

import asyncio
import re

import pytest
from playwright.async_api import expect

from harness.rig import new_id
from tests.console.driving import call, is_accessible, state, submit


@pytest.fixture
def rig(new_rig, request):
    example, speed, dropped = request.param
    rig = new_rig(example=example, speed=speed)
    rig.drop_devices(dropped)
    path = rig.folder.station_file
    path.write_text(path.read_text().replace('driver = "grbl"', 'driver = "grbl"\njog_mm_s = 1'))
    rig.start(commission=False)
    rig.technician.call("station.reset", reason="to begin")
    return rig


def on(example, speed=1000, without="camera"):
    return pytest.mark.parametrize("rig", [(example, speed, without)], indirect=True, ids=[example])


async def by_technician(rig, *steps, **params):
    return await call(rig, "technician", "action.submit", id=new_id(), steps=steps, **params)


async def job_by_hand(rig):
    async with asyncio.timeout(60):
        while not (job := (await state(rig))["by_hand"]):
            await asyncio.sleep(0.1)
    return job


@on("colour", speed=1, without="reader")
async def test_a_well_has_its_measured_colour_and_the_head_is_drawn_on_its_way(rig, console):
    page = await console("observer", "bench")
    await by_technician(rig, {"do": "home", "device": "gantry"}, wait=True)
    assert rig.truth()["gantry_mm"] == pytest.approx([300, 200, 120], abs=0.5)
    dyed = {"vessel": "plate/A1", "contents_ul": {"red": 60, "water": 140}}
    rig.hand("add", **dyed)
    await call(rig, "technician", "vessel.set", **dyed, reason="made by hand")
    look = {"do": "measure", "kind": "colour", "vessel": "plate/A1"}
    seen = await by_technician(rig, {"do": "calibrate", "device": "camera"}, look, wait=True)
    assert (await state(rig))["vessels"]["plate/A1"]["srgb"] is None, "nothing is predicted yet"
    measured = "rgb({}, {}, {})".format(*seen["observations"][-1]["srgb"])
    await expect(page.locator(".close-up .liquid")).to_have_css("fill", measured)

    await by_technician(rig, {"do": "jog", "dx_mm": -150})
    await expect(page.locator(".figures:visible")).to_contain_text("Moving to X 150.00")
    on_the_way = re.compile(r"translate\(2(9[0-7]|[0-8]\d)\.\d+ -200\)")
    await expect(page.locator(".head.moving:visible")).to_have_attribute("transform", on_the_way)
    await expect(page.locator(".route:visible circle")).to_have_attribute("cx", "150")
    assert 150 < rig.truth()["gantry_mm"][0] < 300


@on("opentrons")
async def test_a_robots_deck_has_its_tips_sites_lids_and_a_plate_on_its_way(rig, console):
    await by_technician(rig, {"do": "home"}, wait=True)
    await call(rig, "loader", "labware.replace", labware="tips-1", reason="full")
    await submit(rig, {"do": "pick_up_tip", "device": "multi"}, wait=True)
    page = await console("observer", "bench")
    deck = page.get_by_role("img", name="Deck map")
    left = deck.locator('[data-solid="tips-1"] .tip:not(.gone)')
    await expect(left).to_have_count(96 - rig.truth()["tips_used"])
    await expect(deck.locator('.head [data-tip="fresh"]')).to_have_count(8)
    await submit(rig, {"do": "drop_tip", "device": "multi"}, wait=True)
    await page.get_by_label("Labware", exact=True).last.select_option("tips-1")
    await expect(page.get_by_role("img", name="Tips of tips-1").locator(".gone")).to_have_count(8)

    carried = await submit(rig, {"do": "move_labware", "labware": "plate", "to": "5"})
    await job_by_hand(rig)
    await expect(deck.locator('[data-carried="plate"]')).to_be_visible()
    await expect(page.get_by_text("carried by hand from site 6 to site 5")).to_be_visible()
    await expect(deck.get_by_text("site 5")).to_be_visible()
    rig.hand("move_labware", labware="plate", to="5")
    await call(rig, "loader", "action.confirm", id=carried["id"])
    await call(rig, "observer", "action.wait", id=carried["id"])
    await call(rig, "loader", "lid.record", vessel="plate", covered=True, reason="put on")
    await expect(deck.get_by_text("site 6")).to_be_visible()
    await expect(deck.locator("[data-carried]")).to_have_count(0)
    site_x = await deck.locator('[data-site="5"]').get_attribute("x")
    await expect(deck.locator('[data-lid="plate"]')).to_have_attribute("x", site_x)
    await deck.locator('[data-vessel="plate/A1"]').click()
    await expect(page.locator(".where")).to_have_text("plate is on site 5 · covered")
    await is_accessible(page)


@on("coupling")
async def test_vials_with_no_deck_show_their_solids_lids_and_heat(rig, console):
    held = {"contents_ul": {"toluene": 1000}, "contents_mg": {"carbonate": 40}}
    rig.hand("add", vessel="vial-1", **held)
    await call(rig, "technician", "vessel.set", vessel="vial-1", **held, reason="charged")
    await call(rig, "loader", "lid.record", vessel="vial-1", covered=True, reason="capped")
    warm = {"do": "set_temperature", "device": "hotplate", "celsius": 40}
    await submit(rig, warm, {"do": "hold", "vessels": ["vial-1"], "seconds": 600})
    page = await console("observer", "bench")
    card = page.locator('[data-card="vial-1"]')
    await expect(card).to_contain_text("1000 µL toluene + 40 mg carbonate")
    await expect(card).to_contain_text("carbonate may be undissolved")
    await expect(card.locator(".chip")).to_have_text(["covered", "up to 40 °C", re.compile("held")])
    truth = rig.truth()
    assert truth["heater_on"] and truth["vessels"]["vial-1"]["undissolved_mg"]
    await is_accessible(page)
