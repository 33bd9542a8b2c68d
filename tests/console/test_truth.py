"""The console records what was typed, and shows what a person needs in order to answer."""

import re
import signal

import pytest
from playwright.async_api import expect

from harness.rig import dispense, move, rule
from tests.console.driving import (
    call,
    enter,
    go,
    is_accessible,
    last_event,
    press,
    shows_mode,
    state,
    submit,
)

INTO_THE_MAST = move(150, 20, 100)


async def test_a_refill_takes_all_that_is_typed_and_a_reason_of_its_own(rig, console):
    page = await console("technician", "jobs/refill")
    reason, before = page.get_by_label("What you did").first, await last_event(rig, "vessels_set")
    await enter(page, "Vessel", "bottle-green")
    await enter(page, "green, mL", 70)
    await reason.fill("   ")
    await press(page, "Record the level")
    await expect(page.locator("input:invalid:focus")).to_have_value("   ")
    await reason.fill("topped it up")
    await press(page, "Record it empty", then="You typed 70, which that answer would ignore")
    assert await last_event(rig, "vessels_set") == before
    await is_accessible(page)

    async def sign_in(role):
        await press(page, "Sign out")
        await page.get_by_label("Token").fill(rig.tokens[role])
        await press(page, "Sign in")

    await sign_in("loader")
    await expect(reason).to_have_value("")
    await sign_in("technician")
    await expect(reason).to_have_value("topped it up")
    await enter(page, "Vessel", "bottle-green")
    await enter(page, "green, mL", 70)
    await press(page, "Record the level", then="now holds 70 mL")
    assert (await last_event(rig, "vessels_set"))["reason"] == "topped it up"
    await expect(reason).to_have_value("")
    await submit(rig, dispense("green", "plate/A1", 200), wait=True)
    await expect(page.locator(".outcome:visible")).to_have_count(0)

    await go(page, "jobs/calibrate")
    await page.get_by_text("Record a calibration that was made elsewhere").click()
    await enter(page, "Calibrated device", "pump-red")
    await enter(page, "Who made it", "the maker")
    await press(page, "Record", then="The gain is required for a pump.")


async def test_the_head_is_steered_only_while_nobody_else_is_at_work(rig, console):
    page = await console("technician", "jobs/teach")
    await press(page, "Hover", then="Now jog")
    x = rig.truth()["gantry_mm"][0]
    await enter(page, "Step, mm", "0.5")
    right = page.get_by_role("button", name="X+ right")
    await right.focus()
    for moved in ("0.5", "1"):
        await page.keyboard.down("Enter")
        await expect(page.get_by_text(f"Δx {moved} ")).to_be_visible()
        await expect(right).to_be_enabled()
        await expect(right).to_be_focused()
        await page.keyboard.down("Enter")  # held, so it repeats
        await page.keyboard.up("Enter")

    try:
        await press(page, "Save as the labware's offset", then="is now (1, 0, 0)")
        await press(page, "Save as the labware's offset", then="Nothing was saved")
        assert rig.truth()["gantry_mm"][0] == pytest.approx(x + 1, abs=0.02)
        assert (await last_event(rig, "taught"))["offset_mm"] == [1, 0, 0]
        await is_accessible(page)
        await press(page.get_by_role("row").filter(has_text="(1, 0, 0) mm"), "Clear")
        await expect(page.get_by_role("cell", name="None.")).to_be_visible()
        assert not any((await state(rig))["offsets_mm"].get("plate", ()))
    finally:
        await call(rig, "technician", "offset.teach", labware="plate", offset_mm=[0] * 3, reason="")

    waste_ul = rig.truth()["vessels"]["waste"]["volume_ul"]
    work = await submit(rig, {"do": "manual", "instruction": "Take your time"})
    await press(page, "X+ right", then="coordinator is at work, and a jog cannot wait")
    refused = (await call(rig, "observer", "action.list", limit=1))["actions"][0]
    assert (refused["steps"][0]["do"], refused["status"]) == ("jog", "refused")
    await go(page, "jobs/prime")
    await enter(page, "Volume from each inlet", 0)
    await press(page, "Prime", then="0 µL would pump nothing")
    await enter(page, "Volume from each inlet", 100)
    await press(page, "Prime", then="Queued")
    await press(page, "Cancel", then="Cancelled by technician")
    await call(rig, "coordinator", "action.cancel", id=work["id"])
    await shows_mode(page, "ready")
    assert rig.truth()["vessels"]["waste"]["volume_ul"] == waste_ul


async def test_an_officer_sees_deadlines_refusals_and_what_came_of_a_yes(rig, console):
    rules = [
        rule("mast", "zone", "box_mm = { x = [140, 160], y = [0, 40], z = [0, 120] }"),
        rule("ask-first", "approval", 'reagent = "blue"', "expires_s = 3600"),
        rule("two-strikes", "lockout", "refusals = 2", "window_h = 1"),
    ]
    await call(
        rig, "safety_officer", "rules.apply", text="\n".join(["format = 1", *rules]), reason=""
    )
    held = await submit(rig, dispense("blue", "plate/A1", 30))
    # The station is shared, so earlier refusals may count too.
    while not (await state(rig))["suspended"]:
        await submit(rig, INTO_THE_MAST)
    await call(rig, "technician", "client.reinstate", client="coordinator", reason="")
    for step in (INTO_THE_MAST, move(150, 20, 90), move(1, 1, 120)):
        await submit(rig, step)

    page = await console("safety_officer", "actions")
    suspension = page.get_by_role("region", name="Suspended coordinator")
    await expect(suspension.get_by_role("listitem")).to_contain_text(
        ["150, 20, 90", "150, 20, 100"]
    )
    await expect(suspension.get_by_role("listitem")).to_have_count(2)
    card = page.get_by_role("region", name="Approval")
    await expect(card).to_contain_text(re.compile(r"approved in the next (5\d|60) min, by \d"))
    await is_accessible(page)

    await enter(card, "Reason", "go ahead")
    await page.reload()
    await press(card, "Approve")
    in_vain = page.get_by_role("region", name="Approved, and not done")
    await expect(in_vain).to_contain_text(
        f"{held['id']}, from coordinator, and then it was refused"
    )
    await expect(in_vain.locator(".rule")).to_have_text("two-strikes")
    assert (await last_event(rig, "approved", "action"))["reason"] == "go ahead"
    assert rig.truth()["vessels"]["plate/A1"]["volume_ul"] == 0
    await press(in_vain, "Dismiss")
    await expect(in_vain).to_have_count(0)


async def test_a_hung_daemon_is_not_taken_for_a_leak(rig, console):
    page = await console("observer", "actions")
    await shows_mode(page, "ready")
    rig.daemon.send_signal(signal.SIGSTOP)
    try:
        await expect(page.locator(".headline")).to_contain_text(re.compile(r"heard ([4-9]|\d\d) s"))
    finally:
        rig.daemon.send_signal(signal.SIGCONT)
    await shows_mode(page, "stopped")
    # Whichever the station hears of first.
    causes = re.compile("daemon was held up|guard tripped|guard was lost", re.IGNORECASE)
    await expect(page.locator(".headline")).to_contain_text(causes)
    assert causes.search((await last_event(rig, "stopped"))["cause"])
    assert not rig.truth()["leak"]
