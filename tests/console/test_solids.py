"""Weighing in at the console, and what MCP says of it, on the real drivers."""

import pytest
from playwright.async_api import expect

from edge.upstream.mcp import views
from harness.rig import Rig
from stationd_client import AsyncClient
from tests.console.driving import call, enter, go, is_accessible, press, state, submit
from tests.solids.bench import DOSER_REAL, DOSER_TOLD, REAGENTS, REAL, TOLD, by_hand, dose


@pytest.fixture(scope="module")
def rig(tmp_path_factory):
    rig = Rig(tmp_path_factory.mktemp("station"), example="sequence", speed=1000)
    rig.edit("station.toml", "[reagents]\nsolvent = {}\nprecursor = {}\n", REAGENTS)
    for name, more in (("station.toml", TOLD + DOSER_TOLD), ("bench.toml", REAL + DOSER_REAL)):
        path = rig.directory / name
        path.write_text(path.read_text() + more)
    try:
        yield rig.start()
    finally:
        rig.close()


async def test_a_figure_and_an_interrupted_weighing_reach_the_ledger(rig, console):
    steps = [by_hand("vial-1", add_mg={"sugar": 1}), dose("carbonate", "flask", mass_mg=20)]
    record = await submit(rig, *steps)
    page = await console("technician", "actions")
    card = page.get_by_role("region", name="Work by hand")
    await enter(card, "sugar really added, mg", 1.02)
    await press(card, "Confirm it is done")
    await expect(card).to_contain_text("Weigh 20 mg ± 1 mg of carbonate from jar-carbonate")
    await call(rig, "coordinator", "action.cancel", id=record["id"])

    card = page.get_by_role("region", name="Unknown outcome")
    await expect(card).to_contain_text("The carbonate was never weighed")
    await enter(card, "How you know", "weighed the jar")
    await enter(card, "If any arrived, mg", 7)
    await press(card, "This much arrived")
    await expect(card).to_have_count(0)
    vessels = (await state(rig))["vessels"]
    assert vessels["vial-1"]["contents_mg"] == {"sugar": [1.02, 1.02]}
    assert vessels["flask"]["contents_mg"] == {"carbonate": [7, 7]}

    await go(page, "bench")
    await page.locator('[data-vessel="vial-1"]').click()
    await expect(
        page.get_by_text("vial-1: 1.02 mg sugar (sugar may be undissolved)")
    ).to_be_visible()


async def test_a_technician_weighs_a_solid_in_from_the_jobs(rig, console):
    def carbonate_mg():
        return rig.truth()["vessels"]["flask"].get("contents_mg", {}).get("carbonate", 0)

    page, before_mg = await console("technician", "jobs/weigh"), carbonate_mg()
    await enter(page, "Solid", "carbonate")
    await enter(page, "Into", "flask")
    await enter(page, "Mass wanted", 20)
    await press(page, "Start weighing")
    card = page.get_by_role("region", name="Work by hand")
    await expect(card).to_contain_text("Weigh 20 mg")
    await is_accessible(page)
    rig.hand("add", vessel="flask", contents_mg={"carbonate": 19.5})
    await press(card, "Confirm it is done")
    said = page.locator(".outcome:visible", has_text="of carbonate went into flask")
    weighed_mg = float((await said.inner_text()).split()[0])
    assert weighed_mg == pytest.approx(carbonate_mg() - before_mg, abs=0.3)

    await enter(page, "Solid", "sugar")
    await enter(page, "Into", "vial-2")
    await enter(page, "Mass wanted", 1)
    await press(page, "Start weighing")
    await enter(card, "sugar really added", 1.04)
    await press(card, "Confirm it is done")
    await expect(page.get_by_text("1.04 mg of sugar went into vial-2")).to_be_visible()
    assert (await state(rig))["vessels"]["vial-2"]["contents_mg"] == {"sugar": [1.04, 1.04]}


async def test_mcp_shows_what_a_doser_weighed_in(rig):
    record = await submit(rig, dose("salt", "flask", amount_mmol=0.5), wait=True)
    assert record["status"] == "done", record["detail"]
    async with AsyncClient(rig.url, token=rig.tokens["coordinator"]) as station:
        told, described = views.state(await station.state()), await station.describe()
    assert told["vessels_in_use"]["flask"]["contents_mg"]["salt"] == pytest.approx(
        [29.2] * 2, abs=1
    )
    assert views.description(described)["devices"]["doser"]["min_dose_mg"] == 2
