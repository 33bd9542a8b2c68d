"""The console in headless Chromium, checked against the simulated bench's truth or the journal."""

import asyncio
import signal
import urllib.error
import urllib.request

import pytest
from playwright.async_api import expect

from harness.rig import dispense, move, rule
from tests.console.driving import (
    call,
    enter,
    entry_of,
    go,
    is_accessible,
    last_event,
    press,
    shows_mode,
    state,
    submit,
)

MARKUP = "<img src=x onerror=alert(1)><b id=planted>x</b>"


async def test_stop_cuts_the_power_and_only_a_reset_restores_it(rig, console):
    page = await console("technician", "jobs/reset")
    await submit(rig, {"do": "set_temperature", "device": "heater", "celsius": 60}, wait=True)
    await shows_mode(page, "ready")
    assert rig.truth()["power"]

    await press(page, "STOP")
    await shows_mode(page, "stopped")
    await expect(page.get_by_role("status", name="Guard")).to_contain_text("Tripped")
    assert (rig.truth()["power"], rig.truth()["heater_on"]) == (False, False)
    assert (await last_event(rig, "stopped"))["by"] == "technician"

    rig.fault("estop")
    await expect(page.locator(".next")).to_contain_text("Release the e-stop")
    await enter(page, "What you checked", "all is well")
    await press(page, "Reset", then="The guard did not arm")
    assert not rig.truth()["power"]

    rig.fault("clear")
    await expect(page.locator(".next")).to_contain_text("Press the guard's reset button")
    rig.fault("reset_button")
    await expect(page.locator(".next")).to_contain_text("Check the bench")
    await press(page, "Reset", then="The station is reset")
    assert rig.truth()["power"]
    assert (await last_event(rig, "reset"))["reason"] == "all is well"

    await go(page, "jobs/commission")
    await press(page, "Do them all", then="The station is ready")
    assert (await state(rig))["unhomed"] == []


async def test_reconciling_narrows_the_ledger_to_what_arrived(rig, console):
    rig.fault("stall", "pump-red")
    record = await submit(rig, dispense("red", "plate/A1", 40), wait=True)
    assert (await state(rig))["vessels"]["plate/A1"]["volume_ul"] == [0, 40]
    arrived_ul = round(rig.truth()["vessels"]["plate/A1"]["volume_ul"], 1)

    page = await console("technician", "actions")
    card = page.get_by_role("region", name="Unknown outcome").filter(has_text=record["id"] + ":")
    await expect(card).to_contain_text(f"{record['id']}: pump-red did not answer")
    await expect(card).to_contain_text("Did up to 40 µL from pump-red arrive in plate/A1?")
    await enter(card, "How you know", "weighed the plate")
    await press(card, "Part arrived", then="Say how much arrived")
    await enter(card, "If part arrived", f"{arrived_ul:g}")
    for answer in ("It happened", "It did not"):
        await press(card, answer, then=f"You typed {arrived_ul:g}")
    await is_accessible(page)
    await press(card, "Part arrived")
    await expect(card).to_have_count(0)

    settled = await last_event(rig, "settled", "action")
    assert (settled["id"], settled["reason"]) == (record["id"], "weighed the plate")
    held_ul = (await state(rig))["vessels"]["plate/A1"]["volume_ul"]
    assert held_ul == pytest.approx([arrived_ul] * 2, abs=0.01)


async def test_markup_stays_text_and_an_approval_releases_the_dose(rig, console):
    zone = rule(MARKUP, "zone", "box_mm = { x = [20, 60], y = [10, 50], z = [0, 120] }")
    ask = rule("ask-first", "approval", 'reagent = "blue"')
    await call(rig, "safety_officer", "rules.apply", text=f"format = 1\n{zone}{ask}", reason="")
    refused = await submit(rig, move(40, 30, 100), reasoning=MARKUP)
    held = await submit(rig, dispense("blue", "plate/A1", 30), reasoning=MARKUP)

    page = await console("safety_officer", "actions")
    entry = entry_of(page, refused)
    await expect(entry.locator(".reasoning")).to_have_text(MARKUP)
    await expect(entry.locator(".rule")).to_have_text(MARKUP)
    await expect(entry).to_contain_text(refused["violations"][0]["remedy"])
    card = page.get_by_role("region", name="Approval")
    await expect(card.locator(".reasoning")).to_have_text(MARKUP)
    assert rig.truth()["vessels"]["plate/A1"]["volume_ul"] == 0
    await enter(card, "Reason", MARKUP)
    await press(card, "Approve")
    await expect(entry_of(page, held).locator(".tag")).to_have_text("done")
    assert rig.truth()["vessels"]["plate/A1"]["volume_ul"] == pytest.approx(30, abs=1)

    await go(page, "rules")
    await expect(page.locator(".zone:visible text").first).to_have_text(MARKUP)
    await expect(page.locator(".rule-card .rule").first).to_have_text(MARKUP)
    await call(rig, "coordinator", "station.stop", reason=MARKUP)
    await expect(page.locator(".headline")).to_contain_text(MARKUP)
    await expect(page.locator("img, #planted")).to_have_count(0)
    with pytest.raises(Exception, match="TrustedHTML"):
        await page.evaluate("markup => { document.body.innerHTML = markup }", MARKUP)


async def test_nothing_stale_looks_live_and_an_unanswered_stop_says_so(rig, console):
    page = await console("observer", "bench")
    temperature = page.locator('[data-sensor="heater.temperature"] .reading')
    await expect(temperature).to_contain_text("°C")
    await expect(page.locator(".camera:visible")).to_have_attribute("data-live", "true")
    rig.fault("silent", "heater")
    rig.fault("unplug", "camera")
    await expect(temperature).to_contain_text("stale")
    await expect(page.locator(".camera:visible")).to_contain_text("No live picture")
    rig.fault("clear")

    rig.daemon.send_signal(signal.SIGSTOP)  # its sockets stay open, as when a cable is pulled
    try:
        await shows_mode(page, "no link")
        await expect(page.get_by_role("status", name="Guard")).to_contain_text("Unknown")
        await expect(page.locator("main")).to_have_attribute("inert", "")
        await press(page, "STOP")
        await expect(page.locator(".headline")).to_have_text("STOP HAS NOT BEEN CONFIRMED")
    finally:
        rig.daemon.send_signal(signal.SIGCONT)
    await shows_mode(page, "stopped")
    assert not rig.truth()["power"]


async def test_a_stop_pressed_while_the_link_is_down_is_sent_when_it_is_back(rig, console):
    page = await console(None, "jobs/prime")
    is_cut, sockets = False, []

    async def carry(socket):
        if is_cut:
            await socket.close()
        else:
            sockets.append(socket)
            socket.connect_to_server()

    await page.route_web_socket("**/ws", carry)
    await page.reload()
    await page.get_by_label("Token").fill(f" {rig.tokens['observer']} ")
    await press(page, "Sign in")
    await shows_mode(page, "ready")
    await expect(page.get_by_role("button", name="Prime")).to_be_disabled()

    is_cut = True
    await sockets[0].close()
    await shows_mode(page, "no link")
    await press(page, "STOP")
    assert rig.truth()["power"]
    is_cut = False
    await shows_mode(page, "stopped")
    assert (await last_event(rig, "stopped"))["by"] == "observer"


async def test_a_link_leaves_no_token_in_the_address_and_a_wrong_one_is_explained(rig, console):
    page = await console(None, "")
    await page.goto(f"{rig.http_url}/#token=stn_wrong")
    await expect(page.get_by_role("alert")).to_contain_text("does not know that token")
    assert "token" not in page.url
    await is_accessible(page)


async def test_only_the_consoles_own_files_are_served(rig):
    def status(path):
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        try:
            with opener.open(rig.http_url + path) as answer:
                assert "default-src 'none'" in answer.headers["Content-Security-Policy"]
                return answer.status
        except urllib.error.HTTPError as error:
            return error.code

    paths = ["/", "/console/main.js", "/console/views", "/console/..%2Ftemplates/certificate.html"]
    assert [await asyncio.to_thread(status, path) for path in paths] == [200, 200, 404, 404]
