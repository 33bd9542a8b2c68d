"""A whole plate's readings, from a device that says what it cannot promise."""

import pytest
from playwright.async_api import expect

from edge.files.bundled import EXAMPLES
from harness.rig import wait_until
from tests.console.driving import entry_of, go, is_accessible, state, submit
from tests.service.bare import bare_rig

READER = """
[sites.tray]
device = "reader"
latch = true

[labware.assay]
definition = "plate.json"
site = "tray"

[devices.reader]
kind = "reader"
driver = "pylabrobot"
link = { address = "none://" }
vessels = "assay/*"
options.backend = "PlateReaderChatterboxBackend"
options.heartbeat_timeout_s = 30
options.readings.od600 = { read = "absorbance", wavelength = 600 }
"""


@pytest.fixture
def rig(tmp_path):
    rig = bare_rig(tmp_path, READER)
    rig.write("plate.json", (EXAMPLES / "plate.json").read_text())
    try:
        rig.start_daemon()
        wait_until(lambda: rig.state()["devices"]["reader"]["online"], 90)
        rig.commission()
        yield rig
    finally:
        rig.close()


async def test_a_plate_read_is_laid_out_as_the_plate_with_the_readers_caveats(rig, console):
    read = {"do": "measure", "kind": "reading", "reading": "od600", "vessels": ["assay/*"]}
    record = await submit(rig, read, wait=True)
    assert record["status"] == "done", record
    page = await console("observer", "bench")
    caveat = (await state(rig))["devices"]["reader"]["caveats"]["no_halt"]
    await expect(page.get_by_role("region", name="Devices")).to_contain_text(f"reader {caveat}")
    await go(page, "actions")
    entry = entry_of(page, record)
    await expect(entry.locator(".what")).to_have_text("Measure od600 of all of assay")
    await expect(entry).to_contain_text(caveat)
    grid = entry.get_by_role("group", name="assay: od600, AU")
    await expect(grid.locator("tbody tr")).to_have_count(8)
    values = [f"{each['value']:g}" for each in record["observations"]]
    await expect(grid.locator("[data-well]")).to_have_text(values)
    await is_accessible(page)
