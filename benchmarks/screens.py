"""Screenshots of every view of an example after a little real work, and the faults in each."""

import argparse
import asyncio
import sys
import tempfile
from contextlib import nullcontext
from pathlib import Path

from playwright.async_api import async_playwright

from harness.browser import CHROMIUM, DESKTOP, FLAGS, RAW_NAME, TABLET, serious_faults
from harness.examples import coordinate, example, stand_in_technician
from harness.rig import dispense, move, wait_until

SIZES = {"desktop": DESKTOP, "tablet": TABLET, "tablet-wide": {"width": 1024, "height": 768}}
SETTLING_MS = 1500


def match_a_colour(rig):
    """The colour example has no coordinator of its own."""
    refill = {"vessel": "bottle-red", "contents_ul": {"red": 80_000}, "lot": "R-2041"}
    rig.technician.call("vessel.set", **refill, reason="a new bottle")
    task = {"task": "Match the violet of the card.", "target": {"srgb": "#9a78b4"}}
    rig.coordinator.call("run.open", run="violet", max_samples=12, finish={"within": 3}, **task)
    for red, blue in ((120, 20), (20, 120), (70, 70), (45, 60), (35, 45)):
        recipe = {"red": red, "blue": blue, "water": 200 - red - blue}
        rig.coordinator.do({"do": "mix", "recipe_ul": recipe}, {"do": "measure", "kind": "colour"})
    rig.coordinator.run(move(150, 20, 100), reasoning="The way by the mast is shorter.")
    warm = {"do": "hold", "vessels": ["plate/A5"], "seconds": 120, "device": "heater"}
    rig.coordinator.submit({**warm, "celsius": 24})
    wait_until(lambda: rig.state()["holds"])
    picture = {"do": "measure", "kind": "image"}
    rig.coordinator.do(dispense("green", "plate/B1", 150), picture, overlap=True)


def work(rig):
    has_hands = (rig.directory / "technician.py").exists()
    with stand_in_technician(rig) if has_hands else nullcontext():
        rig.commission()
        if not (rig.directory / "coordinator.py").exists():
            match_a_colour(rig)
            return
        task = "Run the example's own coordinator."
        rig.technician.call("run.open", run="example", task=task, client="coordinator")
        output, status = coordinate(rig)
        assert status == 0, output


async def photograph(rig, name, options):
    faults = []
    async with async_playwright() as playwright:
        browser = await playwright.chromium.launch(executable_path=CHROMIUM, args=FLAGS)
        page = await browser.new_page()
        page.on("pageerror", lambda error: faults.append(error.stack))
        await page.goto(f"{rig.http_url}/#token={rig.tokens[options.role]}")
        await page.locator(".view").first.wait_for()
        tabs = await page.locator('nav a[href^="#"]').evaluate_all("all => all.map(a => a.hash)")
        for size in options.sizes:
            for view in options.views or [tab[1:] for tab in tabs]:
                await page.set_viewport_size(SIZES[size])
                await page.evaluate("view => location.hash = view", view)
                await page.wait_for_timeout(SETTLING_MS)
                await page.locator('.camera[data-live="false"]:visible').wait_for(state="hidden")
                if size == "tablet":  # upright, a view scrolls as a whole
                    hidden = "main => main.scrollHeight - main.clientHeight"
                    more = await page.locator("main").evaluate(hidden)
                    await page.set_viewport_size({**TABLET, "height": TABLET["height"] + more})
                await page.screenshot(path=options.out / f"{name}-{view}-{size}.png")
                raw_names = set(RAW_NAME.findall(await page.locator("body").inner_text()))
                for fault in (*await serious_faults(page), *raw_names):
                    faults.append(f"{view}, {size}: {fault}")
        await browser.close()
    return faults


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("examples", nargs="+")
    parser.add_argument("--out", type=Path, default=Path("screens"))
    parser.add_argument("--role", default="technician")
    parser.add_argument("--views", nargs="+", help="all, if left out")
    parser.add_argument("--sizes", nargs="+", choices=SIZES, default=["desktop", "tablet"])
    options, faults = parser.parse_args(), []
    for name in options.examples:
        with tempfile.TemporaryDirectory() as folder, example(Path(folder), name) as rig:
            work(rig)
            found = asyncio.run(photograph(rig, name, options))
        print(f"{name}: {len(found)} faults", *found, sep="\n", flush=True)
        faults += found
    sys.exit(bool(faults))


if __name__ == "__main__":
    main()
