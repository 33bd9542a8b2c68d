import shutil

import pytest
import pytest_asyncio
from playwright.async_api import async_playwright, expect

PATIENCE_MS = 30_000
FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


@pytest_asyncio.fixture(scope="module", loop_scope="module")
async def browser():
    if (chromium := shutil.which("chromium")) is None:
        pytest.skip("chromium is not installed")
    expect.set_options(timeout=PATIENCE_MS)
    async with async_playwright() as playwright:
        browser = await playwright.chromium.launch(executable_path=chromium, args=FLAGS)
        yield browser
        await browser.close()


@pytest_asyncio.fixture(loop_scope="module")
async def console(rig, browser):
    """Opens a view, signed in by link. A script error or a request to another site fails."""
    context = await browser.new_context(viewport={"width": 1280, "height": 800})
    context.set_default_timeout(PATIENCE_MS)
    errors, requests = [], []
    context.on("weberror", lambda error: errors.append(error.error.stack))
    context.on("request", lambda request: requests.append(request.url))

    async def open_view(role, view):
        page = await context.new_page()
        await page.goto(f"{rig.http_url}/#token={rig.tokens[role]}" if role else rig.http_url)
        await page.evaluate("view => location.hash = view", view)
        return page

    yield open_view
    await context.close()
    assert errors == []
    assert [url for url in requests if not url.startswith("http://127.0.0.1:")] == []
