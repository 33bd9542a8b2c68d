"""One browser for all these tests. `rig` is the shared station, unless a file has its own."""

from pathlib import Path

import pytest
import pytest_asyncio
from playwright.async_api import async_playwright, expect

from harness.browser import AXE, CHROMIUM, DESKTOP, FLAGS

PATIENCE_MS = 30_000


def pytest_collection_modifyitems(items):
    """The browser can be driven only from the loop that started it."""
    for item in items:
        if pytest_asyncio.is_async_test(item) and item.path.parent == Path(__file__).parent:
            item.add_marker(pytest.mark.asyncio(loop_scope="session"), append=False)


@pytest.fixture(scope="session", autouse=True)
def _has_its_tools():
    """Before any station is started for a test that could not finish."""
    if CHROMIUM is None or not AXE.exists():
        pytest.skip("needs chromium and `make peers`")


@pytest_asyncio.fixture(scope="session", loop_scope="session")
async def browser():
    expect.set_options(timeout=PATIENCE_MS)
    async with async_playwright() as playwright:
        browser = await playwright.chromium.launch(executable_path=CHROMIUM, args=FLAGS)
        yield browser
        await browser.close()


@pytest_asyncio.fixture(loop_scope="session")
async def console(rig, browser):
    """Opens a view, signed in by link. A script error or a request to another site fails.

    `url` is another way to the station, such as a proxy. Its certificate is the test's own.
    """
    context = await browser.new_context(viewport=DESKTOP, ignore_https_errors=True)
    context.set_default_timeout(PATIENCE_MS)
    errors, requests = [], []
    context.on("weberror", lambda error: errors.append(error.error.stack))
    context.on("request", lambda request: requests.append(request.url))

    async def open_view(role, view, size=DESKTOP, url=None):
        page, url = await context.new_page(), url or rig.http_url
        await page.set_viewport_size(size)
        await page.goto(f"{url}/#token={rig.tokens[role]}" if role else url)
        await page.evaluate("view => location.hash = view", view)
        return page

    open_view.errors = errors
    yield open_view
    await context.close()
    assert errors == []
    assert [url for url in requests if "://127.0.0.1:" not in url] == []
