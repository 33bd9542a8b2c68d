"""Records, the history and the timeline, each against the journal or the simulated bench."""

import re
from datetime import date, timedelta

import pytest
from playwright.async_api import expect

from harness.browser import TABLET
from harness.rig import dispense, move, new_id, rule
from tests.console.driving import call, enter, entry_of, go, is_accessible, press, state, submit

MEASURE = {"do": "measure", "kind": "colour"}


async def test_the_history_says_what_was_done_and_by_whom_however_long_ago(rig, console):
    lot = f"<b>{new_id()}"
    red = {"vessel": "bottle-red", "contents_ul": {"red": 70_000}}
    await call(rig, "loader", "vessel.set", **red, lot=lot, reason="opened today")
    ask = rule("ask-first", "approval", 'reagent = "red"')
    await call(rig, "safety_officer", "rules.apply", text=f"format = 1\n{ask}", reason="new dye")
    assay = {"do": "manual", "instruction": "Assay it.", "to": "plate/A1", "add_ul": {"water": 20}}
    steps = [{"do": "wait", "seconds": 0}, dispense("red", "plate/A1", 40)]
    warmth = {"do": "measure", "kind": "reading", "device": "heater", "reading": "temperature"}
    steps += [{**assay, "results": ["yield_percent"]}, warmth, {"do": "measure", "kind": "image"}]
    record = await submit(rig, *steps)
    await call(rig, "safety_officer", "action.approve", id=record["id"], reason="a small dose")

    page = await console("observer", "actions")
    entry = entry_of(page, record)
    await expect(entry.locator(".what")).to_have_text("By hand, at plate/A1: Assay it.")
    rig.hand("add", vessel="plate/A1", contents_ul={"water": 23})
    found = {"actual_ul": {"water": 23}, "results": {"yield_percent": 63.5}}
    await call(rig, "technician", "action.confirm", id=record["id"], **found)
    record = await call(rig, "observer", "action.wait", id=record["id"])
    await expect(entry.locator(".tag")).to_have_text("done")
    await expect(entry.locator(".what")).to_have_text(
        "Dispense, work by hand, measure × 2: plate/A1"
    )
    said = "plate/A1: 23 µL water added by hand, yield 63.5 %, confirmed by technician"
    read = f"temperature {record['observations'][1]['value']:g} °C"
    for words in (said, read, f"Lots: red {lot}", f"Approved by {record['approved_by']}"):
        await expect(entry).to_contain_text(words)
    assert rig.truth()["vessels"]["plate/A1"]["contents_ul"]["water"] == pytest.approx(23)
    await press(entry, "Picture")
    width_px = str(record["observations"][-1]["width_px"])
    await expect(entry.get_by_role("img", name="Picture")).to_have_attribute("width", width_px)
    await entry.locator("summary").click()
    doses = entry.locator("tbody tr")
    await expect(doses.last.locator("td")).to_have_text(
        ["3", "plate/A1", "water", "20 µL", "23 µL", "hand", ""]
    )
    await expect(doses.first).to_contain_text(lot)
    assert not re.search(r"_ul|volume_", await entry.inner_text())
    await is_accessible(page)

    refused = [await submit(rig, move(999, 0, number)) for number in range(45)]
    feed = page.locator(".history .feed")
    await expect(entry_of(page, refused[-1])).to_be_visible()
    await expect(entry).to_have_count(0)
    await feed.evaluate("feed => feed.scrollTop = feed.scrollHeight")
    await press(page, "Older")
    await expect(feed.locator(".record").first).to_have_attribute("data-id", refused[4]["id"])
    await expect(entry_of(page, refused[4])).to_be_in_viewport()
    await press(page, "Latest")

    await enter(page, "Search", lot.upper())
    await expect(feed.locator(".record")).to_have_count(1)
    await expect(entry.locator("time")).to_have_attribute("datetime", record["submitted"])
    await expect(entry.locator("time")).to_contain_text(re.compile(r"\d{4}, \d\d:"))
    await enter(page, "Show", "changes")
    await expect(feed.locator('[data-event="vessels_set"]')).to_have_text(
        re.compile(f"loader.*bottle-red as holding 70000 µL red, lot {lot}Reason: opened today")
    )
    await enter(page, "Search", "safety_officer")
    approval, applied = feed.locator(".record").first, feed.locator(".record").nth(1)
    await expect(approval).to_contain_text(re.compile(f"Approved {record['id']}.*a small dose"))
    await press(applied, "What changed")
    await expect(applied.locator(".added", has_text="ask-first")).to_be_visible()
    await is_accessible(page)
    await enter(page, "From", date.today() + timedelta(days=2))
    await expect(page.get_by_text("Nothing in the whole journal matches.")).to_be_visible()


async def test_a_tablet_has_room_for_fingers_and_shows_suspect_samples_and_holds(rig, console):
    pause = {"do": "wait", "seconds": 0}
    made = await submit(rig, pause, dispense("blue", "plate/B2", 290), MEASURE, wait=True)
    page = await console("observer", "bench", TABLET)
    well = page.get_by_role("img", name="Wells of plate").locator('[data-vessel="plate/B2"]')
    await expect(well).to_have_attribute("data-colour", "measured")
    target = await well.bounding_box()
    assert min(target["width"], target["height"]) >= 44
    heights = "all => all.map((text) => text.getBoundingClientRect().height)"
    assert min(await page.locator(".drawing:visible text").evaluate_all(heights)) >= 12

    rig.fault("drift", "pump-blue", gain=0.9)
    late = await submit(rig, dispense("blue", "plate/B2", 5), wait=True)  # no spectrum vouches
    check = {"do": "calibrate", "device": "pump-blue", "check_only": True}
    await submit(rig, check, wait=True)
    assert (await state(rig))["vessels"]["plate/B2"]["drifted"] == ["pump-blue"]
    listed = page.get_by_role("region", name="Suspect samples")
    await expect(listed).to_contain_text("pump-blue drifted. plate/B2")
    await is_accessible(page)
    await listed.get_by_role("link").click()
    await expect(entry_of(page, late)).to_contain_text("Suspect: pump-blue")
    await expect(page.locator(".history .record:not(:has(.warning))")).to_have_count(0)

    held = await submit(rig, {"do": "hold", "vessels": ["plate/B2"], "seconds": 600})
    lane = page.locator(f'.lane[data-id="{held["id"]}"]')
    await expect(lane).to_contain_text("still to hold")
    beside = await submit(rig, dispense("water", "plate/C1", 50), overlap=True, wait=True)
    assert rig.truth()["vessels"]["plate/C1"]["volume_ul"] == pytest.approx(50, abs=2)
    await expect(page.locator(f'.lane[data-id="{beside["id"]}"] .running')).to_be_visible()
    spans = f'[data-id="{held["id"]}"] .holding, [data-id="{beside["id"]}"] .running'
    ends = "all => all.map(({ style }) => [style.left, style.width].map(parseFloat))"
    (hold_from, hold_for), (dose_from, _) = await page.locator(spans).evaluate_all(ends)
    assert hold_from <= dose_from <= hold_from + hold_for
    await enter(page, "Show", "actions")
    await expect(entry_of(page, made).locator(".what")).to_have_text(
        "Dispense 290 µL blue into plate/B2 · Measure colour of plate/B2"
    )
    await go(page, "bench")
    await well.click()
    await expect(page.locator(".close-up .caption")).to_contain_text(re.compile("held, .* left"))
