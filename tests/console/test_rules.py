"""The safety officer's view of the rules."""

import tomllib

import pytest
from playwright.async_api import expect

from edge.api.tokens import Tokens
from harness.browser import RAW_NAME
from harness.rig import Rig, move, rule
from interlocks.rules.registry import RULES
from protocol.colour import delta_e, displayed, srgb_to_lab
from stationd_client.connection import StationError
from tests.console.driving import call, enter, entry_of, is_accessible, last_event, press, submit

# Ends when a new link has taken its place.
DROP_THE_LINK = """async () => {
    const { Connection } = await import("/console/connection.js");
    const { call } = Connection.prototype;
    let dropped;
    await new Promise((resolve) => {
        Connection.prototype.call = function (method, params) {
            if (method === "station.state") (dropped ??= this) === this ? this.close() : resolve();
            return call.call(this, method, params);
        };
    });
}"""


@pytest.fixture(scope="module")
def station(tmp_path_factory):
    """Its own, since a review of rules replays all that the station has done."""
    rig = Rig(tmp_path_factory.mktemp("rules") / "station")
    rig.tokens["deputy"] = Tokens(rig.folder).add("deputy", "safety_officer")
    try:
        yield rig.start()
    finally:
        rig.close()


@pytest.fixture
def rig(station):
    return station


async def put_in_force(rig, text):
    await call(rig, "deputy", "rules.apply", text=text, reason="by the deputy")


async def open_text(console):
    page = await console("safety_officer", "rules/file")
    text = page.get_by_role("textbox", name="rules.toml")
    await expect(text).not_to_have_value("")
    return page, text


async def apply(page, rig, reason):
    """Returns the file, which must be what the journal has."""
    await enter(page, "Reason for the change", reason)
    await press(page, "Apply", then="The new rules are in force")
    applied = await last_event(rig, "rules_applied")
    assert (applied["reason"], applied["by"]) == (reason, "safety_officer")
    assert applied["text"] == rig.folder.rules_file.read_text()
    return applied["text"]


async def has_no_raw_name(page):
    shown = page.locator(".rule-list:visible, .rule-form:visible, .change, .findings")
    assert not RAW_NAME.findall(" ".join(await shown.all_inner_texts()))


async def test_typed_rules_are_checked_reviewed_and_applied(rig, console):
    await put_in_force(rig, rig.example_rules)
    page, text = await open_text(console)
    button = page.get_by_role("button", name="Apply")

    slips = ["max_ull = 300", 'classes = ["acid", "hypochlorite"', "max = 80 °C"]
    broken = rig.example_rules.replace("max_ul = 300", slips[0]).replace("max = 80", slips[2])
    await text.fill(broken := broken.replace(f"{slips[1]}]", slips[1]))
    lines = [str(broken.splitlines().index(each) + 1) for each in slips]
    await expect(page.locator(".wrong .number")).to_have_text(lines)
    await expect(page.locator(".mistake")).to_have_count(3)
    for line in await page.locator(".wrong").all():
        assert await line.evaluate("line => line.scrollHeight <= line.clientHeight")
    await expect(button).to_be_disabled()
    await is_accessible(page)

    await text.fill(rig.example_rules.replace("max_ul = 300", "max_ul = 30"))
    await expect(page.locator(".review")).to_contain_text("“an ordinary mix” failed")
    await expect(button).to_be_disabled()

    assert (await submit(rig, move(40, 30, 100), wait=True))["status"] == "done"
    assert (await submit(rig, move(100, 100, 100), wait=True))["status"] == "done"
    zone = rule("beaker", "zone", "box_mm = { x = [20, 60], y = [10, 50], z = [0, 120] }")
    edited = f"{rig.example_rules.replace('max_ul = 300', 'max_ul = 100')}\n{zone}"
    await text.fill(edited)
    await expect(page.locator(".zone.added")).to_contain_text("beaker")
    await expect(page.locator(".diff .removed")).to_have_text("- max_ul = 300")
    await expect(page.locator(".review")).to_contain_text("is 300 µL, and would be 100 µL")
    diff, verdicts = [await page.locator(each).bounding_box() for each in (".diff", ".verdicts")]
    assert diff["y"] < verdicts["y"]
    await has_no_raw_name(page)
    assert rig.folder.rules_file.read_text() == rig.example_rules

    assert await apply(page, rig, "a beaker stands there") == edited
    actuations = rig.truth()["actuations"]
    assert (await submit(rig, move(40, 30, 100)))["violations"][0]["rule"] == "beaker"
    assert rig.truth()["actuations"] == actuations

    await put_in_force(rig, rig.example_rules)
    await expect(page.get_by_text("The new rules are in force")).to_have_count(0)


async def test_a_draft_is_its_authors_and_undoes_no_other_change(rig, console):
    await put_in_force(rig, rig.example_rules)
    begun_from = (await last_event(rig, "rules_applied"))["hash"]
    page, text = await open_text(console)
    await text.fill(mine := rig.example_rules.replace("max_ul = 300", "max_ul = 250"))
    await enter(page, "Reason for the change", "smaller wells")
    await page.evaluate("location.hash = 'token=' + " + repr(rig.tokens["deputy"]))
    await expect(page.locator(".you")).to_contain_text("deputy")
    await page.evaluate("location.hash = 'rules/file'")
    await expect(text).to_have_value(rig.example_rules)
    await expect(page.get_by_label("Reason for the change")).to_have_value("")
    await page.close()

    await put_in_force(rig, rig.example_rules.replace("max = 80", "max = 60"))
    with pytest.raises(StationError, match="have changed since"):
        await call(rig, "deputy", "rules.apply", text=mine, reason="late", replaces=begun_from)
    page, text = await open_text(console)
    await expect(page.locator(".overtaken .added")).to_have_text("+ max = 60")
    await expect(page.get_by_role("button", name="Apply")).to_be_disabled()
    await page.evaluate(DROP_THE_LINK)
    await expect(text).to_have_value(mine)
    await expect(page.get_by_label("Reason for the change")).to_have_value("smaller wells")
    await press(page, "Keep both changes")
    both = mine.replace("max = 80", "max = 60")
    assert await apply(page, rig, "smaller wells") == both

    await text.fill(both.replace("max = 60", "max = 70"))
    await expect(page.get_by_text("The new rules are in force")).to_have_count(0)
    await put_in_force(rig, both.replace("max = 60", "max = 50"))
    await press(page, "Keep my lines, and undo those")
    await expect(page.locator(".change")).to_contain_text("is 50 °C, and would be 70 °C")
    assert "max = 50" in rig.folder.rules_file.read_text()


async def fill_in(page, entries):
    """A label with no value is ticked."""
    form = page.locator(".rule-form")
    for label, value in entries.items():
        if label in ("It is about", "Sensor", "Reagent or class", "Only after"):
            await (
                form.locator(".field:visible", has_text=label)
                .locator("select")
                .select_option(value)
            )
        elif value is None:
            await form.get_by_label(label, exact=True).locator("visible=true").first.check()
        else:
            await form.get_by_label(label, exact=True).locator("visible=true").fill(str(value))


async def begin(page, kind):
    await enter(page, "Add a rule", kind)
    await press(page, "Add")


async def put_in_draft(page):
    await press(page, "Put in the draft")
    await expect(page.locator(".rule-list")).to_be_visible()


BOX = {
    f"{axis} {end}": value
    for axis in ("x (rightwards)", "y (backwards)", "z (upwards)")
    for end, value in (("from", 1), ("to", 2.5))
}
RED_IN_CUP, IN_FILE = {"cup": None, "Reagent or class": "red"}, {"vessels": "cup", "reagent": "red"}
FORMS = {
    "volume": ({"cup": None, "Fill to at most, µL": 9000}, {"vessels": "cup", "max_ul": 9000}),
    "zone": (BOX, {"box_mm": {axis: [1, 2.5] for axis in "xyz"}}),
    "incompatible": ({"azide": None, "red": None}, {"classes": ["red", "azide"]}),
    "calibration": ({"reader": None, "Holds for, h": 8}, {"devices": "reader", "max_age_h": 8}),
    "sensor": (
        {"Sensor": "heater.temperature", "Highest reading, °C": 90},
        {"sensor": "heater.temperature", "max": 90},
    ),
    "setpoint": ({"heater": None, "Highest setting, °C": 70}, {"devices": "heater", "max": 70}),
    "temperature": ({"Hottest when covered, °C": 45}, {"capped_celsius": 45}),
    "approval": (
        {"It is about": "Setting a control", "heater": None, "Only above, °C": 50},
        {"devices": "heater", "above": 50},
    ),
    "ph_zone": (
        {"Others, by name or pattern": "plate/H1, plate/H2", "From": 0, "To": 2},
        {"vessels": ["plate/H1", "plate/H2"], "ph": [0, 2]},
    ),
    "concentration": ({**RED_IN_CUP, "Most, by volume, %": 40}, {**IN_FILE, "max_percent": 40}),
    "order": ({**RED_IN_CUP, "Only after": "water"}, {**IN_FILE, "after": "water"}),
    "addition_rate": ({**RED_IN_CUP, "Fastest, by volume, µL/s": 9}, {**IN_FILE, "max_ul_s": 9}),
    "budget": (
        {"Reagent or class": "red", "In any, h": 2, "Most, by volume, µL": 5000},
        {"reagent": "red", "window_h": 2, "max_ul": 5000},
    ),
    "hold": ({"cup": None, "Longest hold, s": 30}, {"vessels": "cup", "max_s": 30}),
    "lockout": ({"Suspend after, refusals": 50, "Within, h": 1}, {"refusals": 50, "window_h": 1}),
}


async def test_rules_are_added_and_changed_in_forms_and_the_review_follows(rig, console):
    commented = rig.example_rules.replace("max_ul = 300", "max_ul = 300  # or it splashes")
    await put_in_force(rig, commented)
    page = await console("safety_officer", "rules")
    left_on = page.locator(".missing", has_text="heater can be left heating for a week")
    await expect(page.locator(".findings h3")).to_contain_text("the rules in force")
    await has_no_raw_name(page)
    await is_accessible(page)

    await left_on.get_by_role("button").click()
    await press(page, "Put in the draft", then="Give your own limit for “Longest time on”")
    await fill_in(page, {"Longest time on, s": 600})
    await page.reload()
    await put_in_draft(page)
    await expect(page.locator(".findings h3")).to_contain_text("the draft")
    await expect(left_on).to_have_count(0)

    await page.get_by_role("button", name="Change: well-fill").click()
    await fill_in(page, {"Fill to at most, µL": ""})
    await press(page, "Put in the draft", then="give at least one of “Fill to at most”")
    await fill_in(page, {"Fill to at most, µL": 280})
    await put_in_draft(page)

    for kind, (entries, _) in FORMS.items():
        await begin(page, kind)
        assert not any(await page.locator(".rule-form [type=number]").evaluate_all(VALUES))
        await fill_in(page, {"Name": kind.replace("_", "-"), **entries})
        await has_no_raw_name(page)
        if kind in ("sensor", "temperature"):
            await is_accessible(page)
        await put_in_draft(page)
    assert rig.folder.rules_file.read_text() == commented

    text = await apply(page, rig, "from the forms")
    await has_no_raw_name(page)
    known = await page.evaluate("""async () => {
        const { KINDS } = await import("/console/rules/kinds.js");
        return Object.entries(KINDS).map(([kind, { keys }]) => [kind, Object.keys(keys)]);
    }""")
    assert {kind: {"name", "kind", "why", *keys} for kind, keys in known} == {
        kind: {*model.model_fields} for kind, model in RULES.items()
    }, "every key of every kind of rule has its words"
    leased, *added = tomllib.loads(text)["rule"][9:]
    assert (leased["devices"], leased["max_lease_s"]) == ("heater", 600)
    assert added == [
        {"name": kind.replace("_", "-"), "kind": kind, **keys} for kind, (_, keys) in FORMS.items()
    ]
    before, after = commented.replace("300  #", "280  #").split("max = 80\n")
    assert text.startswith(f"{before}max = 80\n\n[[rule]]") and text.endswith(after)


VALUES = "inputs => inputs.map((input) => input.value)"
PINK = {"do": "mix", "recipe_ul": {"water": 150, "red": 30}}


async def test_a_forbidden_colour_is_picked_and_shown_with_its_reach(rig, console):
    await put_in_force(rig, rig.example_rules.partition("[[test]]")[0])
    page = await console("safety_officer", "rules")
    ways = {
        "ball": {
            "It is about": "A colour and those near it",
            "Pick": "#f0a0b0",
            "From": 0,
            "To": 40,
        },
        "shell": {"It is about": "The same, in Lab", "Pick": "#8050a0", "From": 3, "To": 8},
        "box": {
            "It is about": "A box of colours",
            "Pick the darkest": "#c81432",
            "Pick the lightest": "#fff0fa",
        },
    }
    for name, entries in ways.items():
        await begin(page, "colour_zone")
        await fill_in(page, {"Name": name, "all of plate": None, **entries})
        await expect(page.locator(".rule-form .reach")).to_have_count(6 if name == "shell" else 3)
        if name == "box":
            await is_accessible(page)
        await put_in_draft(page)
    ball, shell, box = tomllib.loads(await apply(page, rig, "colours"))["rule"][-3:]
    assert (ball["srgb"], ball["delta_e"]) == ("#f0a0b0", [0, 40])
    assert (displayed(shell["lab"]), shell["delta_e"]) == ([128, 80, 160], [3, 8])
    assert box["srgb_box"] == {"r": [200, 255], "g": [20, 240], "b": [50, 250]}

    card = page.locator(".rule-card", has_text="shell")
    await expect(card.locator(".colour-chip")).to_have_css("background-color", "rgb(128, 80, 160)")
    await page.get_by_role("link", name="As text").click()
    await expect(page.locator(".line:has(.colour-chip)")).to_contain_text(
        ["srgb =", "lab =", "srgb_box"]
    )

    labs = srgb_to_lab([[128, 80, 160], [0, 0, 255], [250, 10, 0], [90, 90, 90], [0, 200, 90]])
    distances = await page.evaluate(
        """async (labs) => {
            const { deltaE } = await import("/console/colour.js");
            return labs.flatMap((one) => labs.map((other) => deltaE(one, other)));
        }""",
        labs.tolist(),
    )
    assert distances == pytest.approx(delta_e(labs[:, None], labs).ravel().tolist(), abs=1e-3)

    refused = await submit(rig, PINK)
    assert [each["rule"] for each in refused["violations"]] == ["ball", "box"]
    await put_in_force(rig, rig.example_rules)
    await page.evaluate("location.hash = 'actions'")
    zones = entry_of(page, refused).locator(".colour-zone")
    await expect(zones).to_contain_text(["#f0a0b0, and all within ΔE 40", "#c81432 to #fff0fa"])
    await expect(zones).to_contain_text(["It would be #", "It would be #"])
    await expect(zones.locator(".reach")).to_have_count(6)
