"""PyLabRobot's own `LiquidHandler`, against the `opentrons` example and what physically happens."""

import asyncio
import subprocess
import sys

import pytest
from pylabrobot.liquid_handling import LiquidHandler
from pylabrobot.liquid_handling.standard import GripDirection, Mix
from pylabrobot.resources import (
    Coordinate,
    Deck,
    Trash,
    cor_96_wellplate_360uL_Fb,
    nest_12_troughplate_15000uL_Vb,
    set_tip_tracking,
    set_volume_tracking,
)

from harness.rig import Rig, wait_until
from stationd_client.pylabrobot import Mismatch, Refused, StationBackend, Unfinished, Unsupported
from tests.client import pylabrobot_scripts as scripts


@pytest.fixture(scope="module")
def robot(tmp_path_factory):
    rig = Rig(tmp_path_factory.mktemp("robot"), example="opentrons", speed=1000)
    rig.drop_devices("camera")
    set_tip_tracking(True)
    set_volume_tracking(True)
    try:
        yield rig.start()
        assert rig.truth()["incidents"] == []
    finally:
        rig.close()
        set_tip_tracking(False)
        set_volume_tracking(False)


@pytest.fixture
async def handler(robot):
    made = []

    async def set_up(deck=None, **options):
        backend = StationBackend(robot.directory, token=robot.tokens["coordinator"], **options)
        lh = LiquidHandler(backend=backend, deck=deck or scripts.usual_deck())
        await lh.setup()
        made.append(lh)
        return lh

    yield set_up
    for lh in made:
        if any(lh.get_mounted_tips()):
            await lh.discard_tips()
        await lh.stop()


async def state_of(lh):
    return await lh.backend.station.state()


async def do(robot, step):
    """The rig's calls block, and cannot be made on the test's loop."""
    await asyncio.to_thread(lambda: robot.coordinator.do(step))


def trackers(lh):
    return lh.serialize_all_state()


def true_ul(robot, well, reagent):
    return robot.truth()["vessels"][f"plate/{well}"]["contents_ul"].get(reagent, 0)


async def leaves_all_as_it_was(robot, lh, error, words, call):
    before = trackers(lh), robot.truth()["actuations"]
    with pytest.raises(error, match=words) as raised:
        await call
    assert (trackers(lh), robot.truth()["actuations"]) == before
    return raised.value


async def test_an_eight_channel_series_is_true(robot, handler):
    lh = await handler()
    multi = (await lh.backend.station.describe()).devices["multi"]
    await scripts.dilution_series(lh, multi["flow_ul_s"])
    plate, truth = lh.deck.get_resource("plate"), robot.truth()["vessels"]
    for column, (volume_ul, share) in enumerate([(100, 1), (100, 1 / 2), (200, 1 / 4)], start=1):
        for well in (f"{row}{column}" for row in "ABCDEFGH"):
            held = truth[f"plate/{well}"]
            assert plate.get_well(well).tracker.volume == volume_ul
            assert held["volume_ul"] == pytest.approx(volume_ul, rel=0.05)
            assert held["contents_ul"]["red"] / held["volume_ul"] == pytest.approx(share, rel=0.05)


async def test_one_channel_takes_the_tip_that_it_is_told_to(robot, handler):
    await scripts.thirds(lh := await handler())
    assert {"B3", "C3"} & {*(await state_of(lh))["racks"]["tips-1"]["missing"]} == {"C3"}
    for well in ("A4", "B4", "C4"):
        assert true_ul(robot, well, "blue") == pytest.approx(200 / 3, rel=0.05)


async def test_a_refusal_gives_the_remedy_and_the_script_can_follow_it(robot, handler):
    lh = await handler()
    plate, troughs, tips = scripts.resources(lh)
    await lh.pick_up_tips(tips["A4"], use_channels=[1])
    with lh.use_channels([1]):
        await lh.aspirate(troughs["A2"], vols=[250])
        await lh.dispense(plate["A5"], vols=[250])
        await lh.aspirate(troughs["A2"], vols=[100])
        too_much = lh.dispense(plate["A5"], vols=[100])
        error = await leaves_all_as_it_was(robot, lh, Refused, "well-fill", too_much)
        assert error.record.violations[0].remedy in str(error)
        await lh.dispense(plate["A5"], vols=[50])
        await lh.dispense(plate["B5"], vols=[50])
        used_tip = lh.aspirate(troughs["A1"], vols=[50])
        await leaves_all_as_it_was(robot, lh, Refused, "would carry other liquid", used_tip)
    assert true_ul(robot, "A5", "green") == pytest.approx(300, rel=0.05)
    await lh.discard_tips()

    lh = await handler()  # It takes the rack to be full.
    taken = lh.pick_up_tips(lh.deck.get_resource("tips")["A4"])
    await leaves_all_as_it_was(robot, lh, Refused, "no tip on record", taken)


async def test_a_mix_never_changes_the_scripts_tip(robot, handler):
    await do(robot, {"do": "mix", "to": "plate/A6", "recipe_ul": {"red": 100}})
    lh = await handler(ignore=["flow_rate"])
    plate, troughs, tips = scripts.resources(lh)
    await lh.pick_up_tips(tips["H4"])
    await lh.aspirate(troughs["A4"], vols=[200])
    await lh.dispense(plate["A6"], vols=[100])
    splashed = lh.dispense(plate["B6"], vols=[100], mix=[Mix(50, 2, flow_rate=1)])
    await leaves_all_as_it_was(robot, lh, Refused, "would carry other liquid", splashed)


async def test_what_the_station_cannot_honour_is_never_adjusted(robot, handler):
    lh = await handler()
    plate, troughs, tips = scripts.resources(lh)
    water, eight = troughs["A4"] * 8, [50] * 8

    async def is_turned_down(words, call):
        await leaves_all_as_it_was(robot, lh, Unsupported, words, call)

    await is_turned_down("takes 3 at once", lh.pick_up_tips(tips["A6:C6"]))
    await is_turned_down("fixed in a row", lh.pick_up_tips(tips["A5:A12"]))
    await is_turned_down("offset", lh.pick_up_tips(tips["A6"], offsets=[Coordinate(z=-1)]))
    await lh.pick_up_tips(tips["A6:H6"])
    await is_turned_down("offset", lh.aspirate(water, eight, offsets=[Coordinate(z=1)] * 8))
    await is_turned_down("flow_rate", lh.aspirate(water, eight, flow_rates=[1] * 8))
    await is_turned_down("flow_rate", lh.aspirate(water, eight, mix=[Mix(50, 2, 1)] * 8))
    await is_turned_down("liquid_height", lh.aspirate(water, eight, liquid_height=[2] * 8))
    await is_turned_down("blow_out", lh.aspirate(water, eight, blow_out_air_volume=[5] * 8))
    await is_turned_down("one plunger", lh.aspirate(water, [*eight[1:], 60]))
    await is_turned_down("together", lh.aspirate(water[:4], eight[:4]))
    await lh.aspirate(water, [25] * 8)
    for wells in (plate["A7"] * 8, plate["A7:H7"][::-1], plate["A3:A10"]):
        await is_turned_down("fixed in a row", lh.dispense(wells, [25] * 8, spread="custom"))
    await is_turned_down("all its tips", lh.discard_tips(use_channels=[0]))
    await is_turned_down("discard_tips", lh.return_tips(allow_nonzero_volume=True))
    with pytest.raises(Unsupported, match="96"):
        await lh.backend.pick_up_tips96(None)


def move_by_hand(robot, site):
    asked = wait_until(lambda: robot.state()["by_hand"])
    robot.hand("move_labware", labware="plate", to=site)
    robot.technician.call("action.confirm", id=asked["id"])


async def test_a_plate_is_moved_by_the_stations_own_step(robot, handler):
    lh = await handler()
    plate, troughs, tips = scripts.resources(lh)
    slot = lh.deck.children

    async def stays_put(error, words, to, **options):
        await leaves_all_as_it_was(robot, lh, error, words, lh.move_plate(plate, to, **options))

    await stays_put(Refused, "tips-2", slot[10])
    await stays_put(Mismatch, "no site", slot[2])
    await stays_put(Unsupported, "turn", slot[3], drop_direction=GripDirection.BACK)
    await stays_put(Unsupported, "path", slot[3], intermediate_locations=[Coordinate(z=200)])
    for number, site in ((4, "4"), (1, "shaker"), (6, "6")):
        await asyncio.gather(
            lh.move_plate(plate, slot[number - 1]), asyncio.to_thread(move_by_hand, robot, site)
        )
        assert lh.deck.get_slot(plate) == number
        assert (await state_of(lh))["labware"]["plate"]["site"] == site
        if number == 4:
            lh = await handler(lh.deck)  # The station is asked where it now is.
    async with lh.use_tips(tips["A7"]):
        await lh.transfer(troughs.get_well("A1"), plate["A8"], source_vol=50)
    assert true_ul(robot, "A8", "red") == pytest.approx(50, rel=0.05)


async def test_on_another_deck_resources_go_by_name_even_if_they_come_late(robot, handler):
    deck = Deck(size_x=900, size_y=600, size_z=200)
    deck.assign_child_resource(Trash("trash", 100, 100, 100), Coordinate(x=700))
    deck.assign_child_resource(scripts.tip_rack("spare"), Coordinate(x=500))
    lh = await handler(deck, names={"stocks": "reservoir", "spare": None})
    tips, stocks = scripts.tip_rack("tips-2"), nest_12_troughplate_15000uL_Vb("stocks")
    for place, each in enumerate((tips, stocks, plate := cor_96_wellplate_360uL_Fb("plate"))):
        deck.assign_child_resource(each, Coordinate(x=150 * place))
    stocks.get_well("A2").tracker.set_volume(1000)
    async with lh.use_tips(tips["H12"]):
        await lh.transfer(stocks.get_well("A2"), plate["A9"], source_vol=80)
    assert true_ul(robot, "A9", "green") == pytest.approx(80, rel=0.05)


@pytest.mark.parametrize(
    ("resource", "slot", "words"),
    [
        (cor_96_wellplate_360uL_Fb("other"), 2, "nothing named 'other', and nothing in slot 2"),
        (
            cor_96_wellplate_360uL_Fb("other"),
            11,
            "Only one of 'other' and .*'tips-2' is a tip",
        ),
        (cor_96_wellplate_360uL_Fb("other"), 3, "'other' has 96 places, and .*'cup' has 1"),
        (scripts.tip_rack("tips-2"), 7, "in slot 7, where the station has 'tips-service'"),
        (scripts.tip_rack("small", 20), 11, "tips of 20 µL, and .* of 300 µL"),
    ],
)
async def test_a_deck_that_is_not_the_stations_fails_at_setup(handler, resource, slot, words):
    deck = scripts.usual_deck()
    deck.assign_child_at_slot(resource, slot)
    with pytest.raises(Mismatch, match=words):
        await handler(deck)


async def test_a_tip_from_earlier_work_fails_at_setup(robot, handler):
    await do(robot, {"do": "pick_up_tip", "device": "single", "at": "tips-2/A1"})
    with pytest.raises(Mismatch, match="drop_tip"):
        await handler()
    await do(robot, {"do": "drop_tip", "device": "single"})


async def test_a_failure_is_not_taken_for_a_refusal(robot, handler):
    lh = await handler()
    robot.fault("ignore", "robot")
    with pytest.raises(Unfinished):
        await lh.pick_up_tips(lh.deck.get_resource("tips")["A12"])
    robot.fault("clear")
    await asyncio.to_thread(robot.commission)


def test_the_client_does_not_import_pylabrobot():
    code = "import sys, stationd_client; sys.exit('pylabrobot' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)
