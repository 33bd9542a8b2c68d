import asyncio
import time
from dataclasses import replace

import pytest

from drivers.errors import NoReply, NotDone, Restarted
from protocol.operations import Draw, Home, Initialise, Outcome, Push, Travel
from protocol.permit import PermitError
from tests.drivers.bench import Leave, failure, reconnect, until

RED = "pump-red"
INITIALISE = Initialise(RED, "waste", "output")
DRAW = Draw(RED, "bottle-red", "input", 100_000, 4800)
PUSH = Push(RED, "waste", "output", 100_000, 4800)


@pytest.fixture
async def ready(bench, connected):
    """Makes an initialised red pump, with its nozzle over the waste."""
    if bench.truth()["gantry_mm"] != pytest.approx([227, 167, 100]):
        gantry = await connected("gantry")
        await gantry.perform(Leave(Home("gantry")))
        await gantry.perform(Leave(Travel("gantry", (227, 167, 100), 100)))
    bench.fault("power_cycle", RED)

    async def ready(**changes):
        pump = await connected(RED, **changes)
        await pump.perform(Leave(INITIALISE))
        return pump

    return ready


def held_ul(bench):
    return bench.truth()["syringes_ul"][RED]


@pytest.mark.parametrize(("framing", "stroke"), [("oem", 24000), ("dt", 3000)])
async def test_a_dose_moves_its_volume(bench, ready, framing, stroke):
    pump = await ready(options={"framing": framing}, stroke_steps=stroke)
    await pump.perform(Leave(Draw(RED, "bottle-red", "input", 100_000, stroke // 5)))
    assert held_ul(bench) == pytest.approx(100, rel=0.07)
    await pump.perform(Leave(Push(RED, "waste", "output", 100_000, stroke // 5)))
    assert held_ul(bench) == pytest.approx(0, abs=0.5)
    assert await pump.poll() == {}


async def test_a_slow_dose_takes_its_time(bench, ready):
    pump = await ready()
    await pump.perform(Leave(DRAW))
    began_s = time.monotonic()
    await pump.perform(Leave(replace(PUSH, speed_ul_s=1)))
    assert time.monotonic() - began_s >= 1, "100 s, on a bench that is 100 times as fast"
    assert held_ul(bench) == pytest.approx(0, abs=0.5)


@pytest.mark.parametrize("fault", [{"kind": "drop_reply", "command": "push"}, {"kind": "garbage"}])
async def test_a_spoilt_reply_is_settled_without_a_second_command(bench, ready, fault):
    pump = await ready()
    await pump.perform(Leave(DRAW))
    before = bench.truth(RED)
    bench.fault(device=RED, **fault)
    await pump.perform(Leave(PUSH))
    after = bench.truth(RED)
    assert after["dose_count"] - before["dose_count"] == 1
    assert after["actuations"] - before["actuations"] == 2  # the plunger, and the valve back


@pytest.mark.parametrize(
    "fault",
    [
        {"kind": "ignore", "command": "push"},
        {"kind": "ignore", "command": "valve"},
        {"kind": "reject", "command": "push"},
        {"kind": "wrong_port"},
    ],
)
async def test_a_push_that_never_starts_is_not_done(bench, ready, fault):
    pump = await ready(wash_with="water")  # one that is washed turns its valve only for the push
    await pump.perform(Leave(DRAW))
    held = held_ul(bench)
    bench.fault(device=RED, **fault)
    assert isinstance(await failure(pump.perform(Leave(PUSH))), NotDone)
    assert held_ul(bench) == held


@pytest.mark.parametrize("fault", [None, "ignore", "drop_reply"])
async def test_the_valve_turns_ahead_and_the_push_does_not_rely_on_that(bench, ready, fault):
    pump = await ready()
    await pump.perform(Leave(DRAW))
    await pump.perform(Leave(PUSH))
    if fault:
        bench.fault(fault, RED, command="valve")
    await pump.perform(Leave(DRAW))
    await until(lambda: not bench.truth(RED)["moving"])
    assert bench.truth(RED)["valve"] == ("input" if fault == "ignore" else "output")
    in_bottle = bench.truth()["vessels"]["bottle-red"]["volume_ul"]
    await pump.perform(Leave(PUSH))
    assert held_ul(bench) == pytest.approx(0, abs=0.5)
    assert bench.truth()["vessels"]["bottle-red"]["volume_ul"] == in_bottle


async def test_an_ignored_initialisation_is_not_taken_for_one(bench, ready):
    pump = await ready()
    await pump.perform(Leave(DRAW))
    bench.fault("ignore", RED, command="init")
    assert isinstance(await failure(pump.perform(Leave(INITIALISE))), NotDone)
    bench.fault("power_cycle", RED)
    bench.fault("ignore", RED, command="init")
    await failure(pump.perform(Leave(INITIALISE)))
    assert isinstance(await failure(pump.perform(Leave(DRAW))), Restarted)


@pytest.mark.parametrize("interruption", ["halt", "power_cycle"])
async def test_a_stroke_cut_short_is_unknown(bench, ready, interruption):
    pump = await ready(flow_ul_s=0.5)
    await pump.perform(Leave(Draw(RED, "bottle-red", "input", 50_000, 2400)))
    held = held_ul(bench)
    pushing = asyncio.create_task(pump.perform(Leave(Push(RED, "waste", "output", 50_000, 2400))))
    await until(lambda: held_ul(bench) < held - 1)
    if interruption == "halt":
        await pump.make_safe()
    else:
        bench.fault(interruption, RED)
    assert not isinstance(await failure(pushing), NotDone)
    assert not bench.truth(RED)["moving"]


async def test_a_stall_is_unknown(bench, ready):
    pump = await ready()
    await pump.perform(Leave(DRAW))
    bench.fault("stall", RED)
    assert not isinstance(await failure(pump.perform(Leave(PUSH))), NotDone)


async def test_nothing_moves_from_the_wrong_place_or_without_a_live_permit(bench, ready):
    pump, revoked = await ready(), Leave(DRAW)
    revoked.revoked = True
    before = bench.truth()["actuations"]
    assert isinstance(await failure(pump.perform(Leave(PUSH))), NotDone)
    with pytest.raises(PermitError):
        await pump.perform(revoked)
    assert bench.truth()["actuations"] == before


@pytest.mark.parametrize("flow_ul_s", [100, 500 * 1400 / 6000])
async def test_a_quick_power_cycle_is_noticed(bench, ready, flow_ul_s):
    pump = await ready(flow_ul_s=flow_ul_s)
    bench.fault("power_cycle", RED)
    assert isinstance(await failure(pump.poll()), Restarted)
    assert await pump.poll() == {}
    assert isinstance(await failure(pump.perform(Leave(DRAW))), NotDone)


async def test_read_back_settles_an_operation_unless_power_was_lost(bench, ready):
    pump = await ready()
    assert await pump.settle(DRAW) is Outcome.NOT_DONE
    await pump.perform(Leave(DRAW))
    assert await pump.settle(DRAW) is Outcome.DONE
    assert await pump.settle(PUSH) is Outcome.NOT_DONE
    bench.fault("power_cycle", RED)
    assert await pump.settle(PUSH) is Outcome.UNKNOWN


async def test_a_silent_pump_does_not_take_its_neighbour_down(bench, ready, connected):
    red, green = await ready(), await connected("pump-green")
    bench.fault("silent", "pump-green")
    silence = asyncio.create_task(failure(green.poll()))
    await red.perform(Leave(DRAW))
    assert isinstance(await silence, NoReply)
    probing = asyncio.create_task(reconnect(green))
    await red.perform(Leave(PUSH))
    bench.fault("clear")
    assert (await probing).startswith("XCALIBUR")
