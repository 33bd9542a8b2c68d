"""What the console, the twin and MCP say of a robot's tips."""

import pytest
from playwright.async_api import expect

from edge.upstream.mcp import views
from harness.rig import Rig, dispense
from stationd_client import AsyncClient
from stationd_twin import Twin
from tests.console.driving import enter, go, is_accessible, last_event, press, state

MEASURE = {"do": "measure", "kind": "colour"}
ACTIONS = [
    [{"do": "mix", "to": "plate/A1", "recipe_ul": {"water": 100, "red": 50}}, MEASURE],
    [
        {**dispense("water", "plate/A2", 100), "device": "multi"},
        {"do": "transfer", "from": "plate/A1", "to": "plate/A2", "volume_ul": 50},
        {"do": "pipette_mix", "vessel": "plate/A2", "volume_ul": 80},
    ],
    [
        {"do": "pick_up_tip", "device": "single"},
        {"do": "aspirate", "device": "single", "from": "reservoir/A2", "volume_ul": 100},
        {"do": "expel", "device": "single", "to": "plate/A3", "volume_ul": 40},
    ],
    [{"do": "aspirate", "device": "single", "from": "reservoir/A1", "volume_ul": 20}],
]


@pytest.fixture(scope="module")
def played(tmp_path_factory):
    """The same actions on the bench and on its twin, and what each said."""
    rig = Rig(tmp_path_factory.mktemp("station"), example="opentrons", speed=1000)
    try:
        coordinator = rig.start().coordinator
        twin, answers = Twin(coordinator.call("twin.export"), seed=0), []
        for steps in ACTIONS:
            checks = coordinator.check(*steps), twin.check(steps)
            answers.append((*checks, coordinator.run(*steps), twin.execute(steps)))
        yield rig, twin, answers, rig.state()
    finally:
        rig.close()


@pytest.fixture
def rig(played):
    return played[0]


async def test_the_twin_uses_the_same_tips_as_the_bench(played):
    _, twin, answers, state = played
    assert [record["status"] for _, _, record, _ in answers] == ["done"] * 3 + ["refused"]
    for check, own_check, record, own_record in answers:
        assert (own_check["allowed"], own_check["vessels"]) == (check["allowed"], check["vessels"])
        assert all(own_record[key] == record[key] for key in ("status", "violations", "doses"))
    assert answers[0][0] == answers[0][1]
    assert twin.state()["racks"] == state["racks"]
    assert twin.state()["devices"]["single"].items() <= state["devices"]["single"].items()


async def test_a_model_is_told_what_each_tip_holds_and_how_many_are_left(rig):
    async with AsyncClient(rig.url, token=rig.tokens["coordinator"]) as station:
        described = views.description(await station.describe())
        state = views.state(await station.state())
    assert described["devices"]["multi"]["channels"] == 8
    assert state["tips_left"]["tips-1"] == 96 - 5 - 8
    assert state["pipettes"]["single"] == {"tip": "used", "contents_ul": [{"green": [60, 60]}]}


async def test_a_loader_sees_the_tips_and_records_a_fresh_rack(rig, console):
    page = await console("loader", "bench")
    await expect(page.locator(".switch", has_text="single tip")).to_contain_text("used")
    await expect(page.locator(".gauge", has_text="tips-1").locator("b")).to_have_text("83 tips")
    await go(page, "jobs")
    await go(page, "jobs/tips")
    await enter(page, "Rack", "tips-1")
    await page.get_by_label("Every other place").check()
    await enter(page, "Places with no tip", "A99")
    await press(page, "Record the rack", then="The places with no tip")
    await enter(page, "Places with no tip", "a1, ?2")
    await press(page, "Record the rack", then="tips-1 now has 87 tips")
    assert len((await last_event(rig, "rack_loaded"))["missing"]) == 9

    page = await console("technician", "jobs/tips")
    await press(page, "Drop its tip", then="single has no tip on")
    assert (await state(rig))["devices"]["single"]["tip"] == "none"
    await is_accessible(page)
