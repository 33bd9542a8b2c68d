import asyncio

import pytest

from drivers.errors import DeviceError, LinkDown, NotDone, Restarted
from protocol.operations import Home, Travel
from tests.drivers.bench import Leave, reconnect, until

HOME = Home("gantry")
AWAY = Travel("gantry", (200, 150, 100), 100)


@pytest.fixture
async def gantry(connected):
    gantry = await connected("gantry")
    await gantry.perform(Leave(HOME))
    return gantry


async def test_it_homes_and_travels_in_the_decks_frame(bench, gantry):
    assert bench.truth()["gantry_mm"] == pytest.approx([300, 200, 120])
    await gantry.perform(Leave(AWAY))
    assert bench.truth()["gantry_mm"] == pytest.approx(AWAY.end_mm)
    assert await gantry.poll() == {}


@pytest.mark.parametrize("end_mm", [AWAY.end_mm, (299.8, 200, 120)])
async def test_a_move_that_is_acknowledged_and_ignored_is_not_done(bench, gantry, end_mm):
    bench.fault("ignore", "gantry")
    with pytest.raises(NotDone, match=r"stayed at \(300, 200, 120\)"):
        await gantry.perform(Leave(Travel("gantry", end_mm, 100)))
    await gantry.perform(Leave(AWAY))


async def test_ignored_homing_is_not_done(bench, connected):
    gantry = await connected("gantry")
    bench.fault("ignore", "gantry")
    with pytest.raises(NotDone):
        await gantry.perform(Leave(HOME))
    with pytest.raises(NotDone, match="must be homed"):
        await gantry.perform(Leave(AWAY))


async def test_lost_acknowledgements_are_settled_by_position(bench, gantry):
    before = bench.truth("gantry")["actuations"]
    for operation in (AWAY, HOME):
        bench.fault("drop_reply", "gantry")
        await gantry.perform(Leave(operation))
    assert bench.truth("gantry")["actuations"] == before + 2


async def test_a_halt_in_motion_stops_it_and_asks_for_homing(bench, gantry):
    moving = asyncio.create_task(gantry.perform(Leave(Travel("gantry", (10, 200, 120), 0.1))))
    await until(lambda: bench.truth()["gantry_mm"][0] < 299.5)
    await gantry.make_safe()
    with pytest.raises(Restarted) as raised:
        await moving
    assert not isinstance(raised.value, NotDone)
    assert bench.truth("gantry")["state"] == "Alarm"
    with pytest.raises(NotDone, match="must be homed"):
        await gantry.perform(Leave(AWAY))
    await gantry.perform(Leave(HOME))


async def test_a_halt_at_rest_keeps_the_position(gantry):
    await gantry.halt()
    await gantry.make_safe()
    assert await gantry.poll() == {}
    await gantry.perform(Leave(AWAY))


async def test_a_restart_is_reported_and_forbids_travel(bench, gantry):
    bench.fault("power_cycle", "gantry")
    with pytest.raises(Restarted):
        await gantry.poll()
    with pytest.raises(NotDone, match="must be homed"):
        await gantry.perform(Leave(AWAY))


async def test_after_a_replug_it_must_be_homed(bench, gantry):
    bench.fault("unplug", "gantry")
    with pytest.raises(LinkDown):
        await gantry.poll()
    bench.fault("clear")
    assert "GANTRY-01" in await reconnect(gantry)
    with pytest.raises(NotDone, match="must be homed"):
        await gantry.perform(Leave(AWAY))


async def test_a_frame_that_does_not_fit_the_controllers_travel_is_refused(make):
    gantry = make("gantry", options={"origin_mm": [301, 250, 121]})
    with pytest.raises(DeviceError, match=r"travel_mm\.y must lie within \$131"):
        await gantry.connect()
    with pytest.raises(NotDone, match="settings"):
        await gantry.perform(Leave(HOME))
