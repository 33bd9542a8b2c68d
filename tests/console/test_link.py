"""STOP and the top bar, on a station of their own: it is restarted, edited and left to drift."""

import asyncio
import json
import re
import time
from urllib.parse import urlsplit

import pytest
from playwright.async_api import expect

from edge.api.tls import self_signed
from harness.browser import TABLET
from harness.proxy import SlowProxy
from harness.rig import Rig, dispense, rule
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

RULES = "format = 1\n" + rule("no-air", "sensor", 'sensor = "glovebox.oxygen"', "max = 5")
TLS = '[server]\ncertificate_file = "certificate.pem"\nkey_file = "key.pem"'


@pytest.fixture(scope="module")
def started(tmp_path_factory):
    rig = Rig(tmp_path_factory.mktemp("station"), example="sequence", speed=1000)
    rig.drop_devices("reader")
    rig.write("rules.toml", RULES)
    try:
        yield rig.start(commission=False), rig.read("station.toml")
    finally:
        rig.close()


@pytest.fixture
def rig(started):
    rig, station_text = started
    rig.write("rules.toml", RULES)
    if rig.read("station.toml") != station_text:
        rig.write("station.toml", station_text)
        rig.restart_daemon()
    rig.fault("clear")
    rig.commission()
    rig.disconnect()
    return rig


async def test_the_bar_and_the_forms_say_only_what_is_so(rig, console):
    page = await console("technician", "jobs/commission")
    said, headline = page.locator(".outcome:visible"), page.locator(".headline")
    await press(page, "Do them all", then="The station is ready")
    await shows_mode(page, "ready")
    rig.fault("oxygen", "glovebox", value=250)
    await shows_mode(page, "not ready")
    await expect(headline).to_contain_text("no-air holds work back: glovebox.oxygen reads")
    await expect(said).to_have_count(0)
    assert (await submit(rig, dispense("solvent", "vial-1", 50)))["status"] == "refused"
    await press(page, "Do them all", then="but the station is not ready")
    await is_accessible(page)
    rig.fault("clear")
    await shows_mode(page, "ready")
    await expect(said).to_have_count(0)

    made = await submit(rig, dispense("solvent", "vial-1", 100), wait=True)
    rig.fault("drift", "pump-needle", gain=0.95)
    await go(page, "jobs/calibrate")
    await press(page, "Calibrate", then="Now suspect: 1 action, and the samples in vial-1")
    await expect(said).to_contain_text("pump-needle passed")
    assert (await last_event(rig, "drift_found"))["suspect_actions"] == [made["id"]]
    await is_accessible(page)
    rig.fault("clear")
    await press(page, "Check a pump only", then="it has drifted")
    await shows_mode(page, "not ready")
    await expect(headline).to_contain_text("pump-needle")
    assert (await state(rig))["calibration"]["pump-needle"]["status"] == "required"

    officer = await console("safety_officer", "actions")
    card = officer.get_by_role("region", name="Changed on disk")
    rig.write("rules.toml", RULES.replace("max = 5", "max = [5"))
    await expect(card).to_contain_text("The edit of rules.toml is not in force")
    await expect(card.locator(".outcome.bad")).to_contain_text(re.compile("will not start.*rules"))
    await is_accessible(officer)
    await enter(card, "Reason", "seen")
    await press(card, "Acknowledge")
    await expect(card.get_by_role("button")).to_have_count(0)
    await expect(card).to_contain_text("will not start")
    assert (await call(rig, "observer", "rules.get"))["text"] == RULES
    rig.write("rules.toml", RULES)
    await expect(card).to_contain_text("rules.toml is in force as it now stands")
    await expect(card).not_to_contain_text("will not start")


async def test_stop_gets_through_a_slow_link_whatever_befalls_the_page(rig, console):
    async with SlowProxy(urlsplit(rig.url).port, round_trip_s=0.4) as link:
        url, sent = f"http://127.0.0.1:{link.port}", []
        page = await console(None, "", url=url)

        def listen(socket):
            sent.append(methods := [])
            socket.on("framesent", lambda text: methods.append(json.loads(text)["method"]))

        def cut():
            link.is_down = True
            link.cut()

        async def reset():
            await call(rig, "technician", "station.reset", reason="")
            assert rig.truth()["power"]

        # The views never come, and STOP works without them.
        await page.route("**/views/index.js", lambda route: None)
        page.on("websocket", listen)
        await page.goto(f"{url}/#token={rig.tokens['technician']}")
        await shows_mode(page, "ready")
        await press(page, "STOP")
        await shows_mode(page, "stopped")
        assert not rig.truth()["power"]
        assert sent[0][0] == "station.state"
        assert {method.partition(".")[0] for method in sent[0]} == {"station"}
        assert not any("events.history" in methods for methods in sent)
        await reset()
        await shows_mode(page, "not ready")

        cut()
        await press(page, "STOP")
        await expect(page.locator(".headline")).to_have_text("STOP HAS NOT BEEN CONFIRMED")
        await page.goto("about:blank")
        await page.unroute_all(behavior="ignoreErrors")
        link.is_down = False
        assert rig.truth()["power"]
        await page.goto(f"{url}/#jobs/reset")
        await shows_mode(page, "stopped")
        assert not rig.truth()["power"]

        await enter(page, "What you checked", "half a senten")
        rig.drop_devices("hotplate")
        cut()
        await asyncio.to_thread(rig.restart_daemon)
        await shows_mode(page, "no link")
        await go(page, "charts")
        link.target_port, link.is_down = urlsplit(rig.url).port, False
        await shows_mode(page, "stopped")
        await expect(page.locator("figure", has_text="glovebox oxygen")).to_be_visible()
        await expect(page.locator("figure", has_text="hotplate")).to_have_count(0)
        await is_accessible(page)
        await page.evaluate("location.hash = 'jobs/reset'")
        await expect(page.get_by_label("What you checked")).to_have_value("half a senten")

        await go(page, "charts")
        await page.evaluate("() => { document.createElementNS = () => { throw Error('broken') } }")
        await expect(page.get_by_text("This could not be drawn")).to_be_visible()
        await reset()
        await shows_mode(page, "not ready")
        await press(page, "STOP")
        await shows_mode(page, "stopped")
        assert not rig.truth()["power"]
        assert console.errors and all("broken" in error for error in console.errors)
        console.errors.clear()

        # A stop from an hour ago is owned up to, and not sent.
        await reset()
        await go(page, "actions")
        await shows_mode(page, "not ready")
        cut()
        await press(page, "STOP")
        await press(page, "Sign out")
        await expect(page.get_by_role("alert")).to_contain_text("never confirmed it")
        await page.clock.set_system_time(time.time() + 3600)
        link.is_down = False
        await page.get_by_label("Token").fill(rig.tokens["observer"])
        await press(page, "Sign in")
        await shows_mode(page, "not ready")
        await expect(page.locator(".lost")).to_contain_text("never confirmed it")
        assert rig.truth()["power"]
        await page.close()


async def test_a_tablet_resets_cancels_and_stops_over_tls(rig, console):
    made = self_signed(["127.0.0.1"])
    (rig.directory / "certificate.pem").write_bytes(made.certificate)
    (rig.directory / "key.pem").write_bytes(made.key)
    rig.edit("station.toml", "[server]", TLS)
    rig.edit("station.toml", "flow_ul_s = 200", "flow_ul_s = 1")  # a prime then takes minutes
    await asyncio.to_thread(rig.restart_daemon)
    assert rig.http_url.startswith("https:")

    page = await console("technician", "bench", size=TABLET)
    await expect(page.locator(".lamp", has_text="pump-needle")).to_have_text("pump-needleoff")
    await go(page, "jobs/reset")
    await enter(page, "What you checked", "all of it")
    await press(page, "Reset", then="The station is reset")
    assert rig.truth()["power"]
    await expect(page.locator(".headline")).to_contain_text("Not homed")
    await shows_mode(page, "not ready")

    def waste_ul():
        return rig.truth()["vessels"]["waste-acid"]["volume_ul"]

    await go(page, "jobs/commission")
    await press(page, "Do the next", then="Done: Home")
    await go(page, "jobs/prime")
    before_ul = waste_ul()
    await enter(page, "Volume from each inlet", 15_000)  # from each of three
    await press(page, "Prime")
    await shows_mode(page, "busy")
    await press(page, "Cancel", then="Cancelled by technician")
    assert waste_ul() - before_ul < 40_000

    await press(page, "STOP")
    await expect(page.locator(".headline")).to_contain_text(re.compile("^Stopped by technician"))
    await go(page, "jobs/reset")
    await expect(page.get_by_label("What you checked")).to_be_visible()
    await expect(page.locator(".outcome:visible")).to_have_count(0)
    assert not rig.truth()["power"]
    await is_accessible(page)
