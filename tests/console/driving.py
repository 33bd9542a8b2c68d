"""Playwright's loop is running in these tests, so the rig's blocking callers cannot be used."""

from playwright.async_api import expect

from harness.browser import serious_faults
from harness.rig import new_id
from stationd_client.connection import open_connection


async def call(rig, role, method, /, **params):
    async with open_connection(rig.url, rig.tokens[role]) as connection:
        return await connection.call(method, **params)


async def submit(rig, *steps, **params):
    return await call(rig, "coordinator", "action.submit", id=new_id(), steps=steps, **params)


async def state(rig):
    return await call(rig, "observer", "station.state")


async def last_event(rig, event, topic="station"):
    """From the journal."""
    found = await call(rig, "observer", "events.history", topic=topic, event=event, limit=1)
    return found["events"][0]["data"]


async def go(page, view):
    await page.locator(f'a[href="#{view}"]').last.click()


async def press(where, label, then=None):
    """`then` is what the form must say."""
    await where.get_by_role("button", name=label, exact=True).click()
    if then:
        await expect(where.locator(".outcome:visible", has_text=then)).to_be_visible()


async def enter(where, label, value):
    control = where.locator(".field:visible").filter(has_text=label).locator("input, select")
    if await control.evaluate("control => control.tagName") == "SELECT":
        await control.select_option(value)
    else:
        await control.fill(str(value))


async def shows_mode(page, mode):
    await expect(page.get_by_role("status", name="Mode")).to_have_text(mode)


async def is_accessible(page):
    """Fails if axe finds a serious or critical fault in what the page now shows."""
    faults = await serious_faults(page)
    assert not faults, "\n".join(faults)


def entry_of(page, record):
    """On the open tab. A hidden one may list it too."""
    return page.locator(f'.record[data-id="{record["id"]}"]:visible')
