"""The safety officer's view of the rules."""

import pytest
from playwright.async_api import expect

from harness.rig import move, rule
from tests.console.driving import enter, last_event, press, submit


@pytest.fixture
def rig(new_rig):
    """Its own, since a review of rules replays all that the station has done."""
    return new_rig().start()


async def test_a_rule_is_edited_reviewed_and_applied(rig, console):
    page = await console("safety_officer", "rules")
    text, apply = page.get_by_role("textbox", name="rules.toml"), page.get_by_text("Apply")
    await expect(text).to_have_value(rig.example_rules)

    broken = rig.example_rules.replace("max_ul = 300", "max_ull = 300")
    await text.fill(broken)
    wrong_line = str(broken.splitlines().index("max_ull = 300") + 1)
    await expect(page.locator(".wrong .number")).to_have_text(wrong_line)
    await expect(apply).to_be_disabled()

    await text.fill(rig.example_rules.replace("max_ul = 300", "max_ul = 30"))
    await expect(page.locator(".review")).to_contain_text("“an ordinary mix” failed")
    await expect(apply).to_be_disabled()

    zone = rule("beaker", "zone", "box_mm = { x = [20, 60], y = [10, 50], z = [0, 120] }")
    edited = f"{rig.example_rules.replace('max_ul = 300', 'max_ul = 100')}\n{zone}"
    await text.fill(edited)
    await expect(page.locator(".zone.added")).to_contain_text("beaker")
    await expect(page.locator(".diff .removed")).to_have_text("- max_ul = 300")
    await expect(page.locator(".diff .added").first).to_have_text("+ max_ul = 100")
    assert rig.folder.rules_file.read_text() == rig.example_rules

    await page.reload()
    await expect(text).to_have_value(edited)
    await enter(page, "Reason for the change", "a beaker stands there")
    await press(page, "Apply", then="The new rules are in force")
    applied = await last_event(rig, "rules_applied")
    assert (applied["text"], applied["by"]) == (edited, "safety_officer")
    actuations = rig.truth()["actuations"]
    assert (await submit(rig, move(40, 30, 100)))["violations"][0]["rule"] == "beaker"
    assert rig.truth()["actuations"] == actuations
