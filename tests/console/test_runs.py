"""The Runs view, against the report that the command line makes from the journal."""

import asyncio
import json

from playwright.async_api import expect

from harness.rig import move, new_id
from tests.console.driving import call, is_accessible, press, submit
from tests.service.bare import command

TASK = "Match <b>the swatch</b>."


def trial(red):
    recipe = {"red": red, "blue": 40, "water": 160 - red}
    return {"do": "mix", "recipe_ul": recipe}, {"do": "measure", "kind": "colour"}


async def test_a_run_is_followed_to_its_scores_and_downloaded(rig, console, tmp_path):
    run = f"a/{new_id()} %"
    terms = {"target": {"srgb": "#8050a0"}, "max_samples": 5, "finish": {"within": 0.1}}
    terms |= {"blind": True, "max_checks": 3, "client": "coordinator"}
    await call(rig, "technician", "run.open", run=run, task=TASK, **terms)
    page = await console("observer", "runs")
    await page.locator(".runs .menu a", has_text=run).click()
    await expect(page.locator(".task")).to_have_text(TASK)
    await expect(page.locator(".terms .swatch")).to_have_css(
        "background-color", "rgb(128, 80, 160)"
    )

    await call(rig, "coordinator", "action.check", steps=trial(40))
    await submit(rig, *trial(10), wait=True)
    last = await submit(rig, *trial(50), wait=True)
    await submit(rig, move(150, 20, 100))
    await expect(page.locator(".terms .gauge b")).to_have_text(["2 of 5", "1 of 3"])
    claim = {"action": last["id"], "results": {"lab": last["observations"][0]["lab"]}}
    await call(rig, "coordinator", "run.close", run=run, claim=claim)
    await asyncio.to_thread(command, rig.directory, "report", run, "--out", tmp_path)
    report = json.loads((tmp_path / "report.json").read_text())

    await expect(page.locator(".terms .tag")).to_have_text(["sealed", "blind"])
    await expect(page.locator(".terms")).to_contain_text(report["verdict"]["unfinished"][0])
    for name, score in report["scores"].items():
        shown = await page.locator(f'[data-score="{name}"] b').inner_text()
        assert abs(float(shown) - score) < 0.006
    await expect(page.locator(".run .dot")).to_have_count(2)
    best = report["samples"][report["best"]["sample"] - 1]
    await expect(page.locator(".run tr", has_text="best")).to_contain_text(best["vessel"])
    assert rig.truth()["vessels"][best["vessel"]]["volume_ul"] > 190
    await is_accessible(page)

    for label, name in (("Samples, CSV", "samples.csv"), ("Trajectory", "trajectory.json")):
        async with page.expect_download() as saving:
            await press(page, label)
        assert (await (await saving.value).path()).read_bytes() == (tmp_path / name).read_bytes()
    async with page.expect_download() as saving:
        await press(page, "Report")
    assert "Match &lt;b&gt;" in (await (await saving.value).path()).read_text()
