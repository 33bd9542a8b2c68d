"""What runs through several views: a planner's request, a drift, and every page's access."""

import pytest
from playwright.async_api import expect

from harness.browser import RAW_NAME, TABLET
from harness.rig import new_id
from tests.console.driving import (
    call,
    entry_of,
    go,
    is_accessible,
    last_event,
    press,
    submit,
)

MIX = {"do": "mix", "recipe_ul": {"water": 120, "red": 40, "blue": 20}}
MEASURE = {"do": "measure", "kind": "colour"}


@pytest.mark.timeout(600)
async def test_every_view_and_job_passes_axe_and_shows_no_raw_name(rig, console):
    run = new_id()
    await call(rig, "coordinator", "run.open", run=run, task="Mix.", target={"srgb": "#8050a0"})
    await submit(rig, MIX, MEASURE, wait=True)
    page = await console("technician", "jobs")
    drawn = {
        "#bench": ".close-up .liquid",
        "#charts": ".legend button",
        "#actions": ".lane",
        "#runs": "[data-score]",
        "#rules": ".findings h3",
    }
    await expect(page.locator(".jobs .menu a").first).to_be_visible()
    hashes = "links => links.map((link) => link.hash)"
    assert {*await page.locator("nav a").evaluate_all(hashes)} == {*drawn, "#jobs"}
    for job in await page.locator(".jobs .menu a").evaluate_all(hashes):
        drawn[job] = f'[href="{job}"][aria-current]'
    for address, last_drawn in drawn.items():
        await page.evaluate("address => location.hash = address", address)
        await expect(page.locator(f"{last_drawn}:visible").first).to_be_visible()
        await is_accessible(page)
        if address not in ("#bench", "#actions"):  # these quote what other tests have written
            assert not RAW_NAME.findall(await page.locator("main").inner_text()), address

    said = "It would be left in pump-blue:syringe and multi:tip-2. Name 'pump-blue:syringe'."
    in_words = "async (text) => (await import('/console/plain.js')).plain(text)"
    assert await page.evaluate(in_words, said) == (
        "It would be left in pump-blue's syringe and multi's tip 2. Name 'pump-blue:syringe'."
    )


async def test_a_planners_request_is_quoted_until_a_technician_dismisses_it(rig, console):
    text = "The <b>red</b> bottle looks low."
    left = await call(rig, "coordinator", "technician.request", text=text, device="pump-red")
    page = await console("technician", "bench", TABLET)
    await page.get_by_role("link", name="Read…").click()
    card = page.get_by_role("region", name="Request for the technician")
    await expect(card).to_contain_text("From coordinator, about pump-red")
    await expect(card.locator(".reasoning")).to_have_text(text)
    await is_accessible(page)
    await press(card, "Dismiss")
    await expect(card).to_have_count(0)
    dismissed = await last_event(rig, "technician_dismissed")
    assert (dismissed["request"], dismissed["by"]) == (left["request"], "technician")

    await call(rig, "coordinator", "station.stop", reason="A reason that goes on. " * 100)
    await expect(page.locator(".headline")).to_contain_text("Stopped by coordinator: A reason")
    name_is_in_view = """(headline) => {
        const [words, room] = [new Range(), headline.getBoundingClientRect()];
        words.setStart(headline.firstChild, 0);
        words.setEnd(headline.firstChild, "Stopped by coordinator".length);
        const { right, bottom } = words.getBoundingClientRect();
        return right < room.right && bottom < room.bottom;
    }"""
    assert await page.locator(".headline").evaluate(name_is_in_view)


async def test_a_drift_tells_the_samples_that_are_vouched_for_from_the_suspect(rig, console):
    run = new_id()
    await call(rig, "coordinator", "run.open", run=run, task="Mix.")
    good = await submit(rig, MIX, MEASURE, MIX, MEASURE, wait=True)
    rig.fault("drift", "pump-red", gain=0.8)
    spoilt = await submit(rig, MIX, wait=True)
    await submit(rig, {"do": "calibrate", "device": "pump-red", "check_only": True}, wait=True)
    found = await last_event(rig, "drift_found")
    assert ([*found["vouched_vessels"]], found["suspect_vessels"]) == (
        ["plate/A1", "plate/A2"],
        ["plate/A3"],
    )
    red_ul = [rig.truth()["vessels"][f"plate/A{n}"]["contents_ul"]["red"] for n in (2, 3)]
    assert red_ul[0] > 39 and red_ul[1] < 35

    page = await console("observer", "bench")
    listed = page.get_by_role("region", name="Suspect samples").locator("p")
    await expect(listed).to_have_text("Suspect: pump-red drifted. plate/A3")
    await page.get_by_label("Well", exact=True).select_option("plate/A1")
    await expect(page.locator(".close-up .caption")).to_contain_text("spectra vouch for this")
    await go(page, "actions")
    await expect(entry_of(page, good)).to_contain_text(found["vouched_vessels"]["plate/A1"])
    await expect(entry_of(page, good)).not_to_contain_text("Suspect")
    await expect(entry_of(page, spoilt)).to_contain_text("Suspect: pump-red")
    await go(page, "runs")
    notes = page.get_by_role("group", name="Samples, newest first").locator("td:last-child")
    await expect(notes).to_have_text(
        ["suspect: pump-red drifted", *["vouched for: pump-red drifted later"] * 2]
    )
