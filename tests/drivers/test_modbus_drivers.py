import pytest

from drivers.errors import DeviceError, NoReply, NotDone
from protocol.operations import SetControl
from protocol.permit import PermitError
from protocol.readings import Reading
from tests.drivers.bench import Leave, reconnect

HEAT = SetControl("heater", "celsius", 37.5)
LIGHT = SetControl("io", "light", 1)
SWITCHED = pytest.mark.parametrize(("on", "truth"), [(HEAT, "heater_on"), (LIGHT, "light")])


@pytest.fixture
async def safe(connected):
    async def safe(name):
        driver = await connected(name)
        await driver.make_safe()
        return driver

    return safe


async def test_the_heater_reads_back_what_it_was_given(bench, safe):
    heater = await safe("heater")
    await heater.perform(Leave(HEAT))
    readings = await heater.poll()
    assert readings.keys() == heater.capabilities.readings.keys()
    assert (readings["setpoint"], readings["running"]) == (Reading(37.5), Reading(1))
    assert 21 < readings["temperature"].value < 40
    assert bench.truth("heater")["setpoint_celsius"] == 37.5


@SWITCHED
async def test_none_and_halt_each_switch_off(bench, safe, on, truth):
    driver = await safe(on.device)
    off = Leave(SetControl(on.device, on.control, None))
    for switch_off in (driver.halt, lambda: driver.perform(off)):
        await driver.perform(Leave(on))
        assert bench.truth()[truth]
        await switch_off()
        assert not bench.truth()[truth]


@pytest.mark.parametrize(("on", "most"), [(HEAT, 2), (LIGHT, 1)])
async def test_a_write_whose_reply_is_dropped_goes_out_once(bench, safe, on, most):
    driver = await safe(on.device)
    before = bench.truth(on.device)["actuations"]
    await driver.perform(Leave(on))
    usual = bench.truth(on.device)["actuations"] - before
    await driver.make_safe()
    before = bench.truth(on.device)["actuations"]
    bench.fault("drop_reply", on.device)
    await driver.perform(Leave(on))
    assert 1 <= bench.truth(on.device)["actuations"] - before == usual <= most


@SWITCHED
async def test_an_ignored_or_unpermitted_write_leaves_it_off(bench, safe, on, truth):
    driver, revoked = await safe(on.device), Leave(on)
    revoked.revoked = True
    with pytest.raises(PermitError):
        await driver.perform(revoked)
    bench.fault("ignore", on.device, command="run" if on is HEAT else None)
    with pytest.raises(NotDone):
        await driver.perform(Leave(on))
    assert not bench.truth()[truth]


async def test_the_heater_never_runs_at_an_old_setpoint(bench, safe):
    heater = await safe("heater")
    bench.fault("ignore", "heater", command="setpoint")
    with pytest.raises(NotDone, match="setpoint"):
        await heater.perform(Leave(SetControl("heater", "celsius", 41.3)))
    assert not bench.truth("heater")["running"]


async def test_a_value_beyond_the_register_is_refused_not_wrapped(safe):
    with pytest.raises(NotDone, match="range"):
        await (await safe("heater")).perform(Leave(SetControl("heater", "celsius", 7000.0)))


async def test_a_broken_sensor_reads_bad_and_forbids_heating(bench, safe):
    heater = await safe("heater")
    bench.fault("sensor_error", "heater")
    assert (await heater.poll())["temperature"] == Reading(None, "bad")
    with pytest.raises(NotDone, match="sensor error"):
        await heater.perform(Leave(HEAT))


async def test_a_late_reply_is_not_taken_for_another_register(bench, safe):
    heater = await safe("heater")
    bench.fault("delay_reply", "heater", seconds=1.3)
    with pytest.raises(NoReply):
        await heater.poll()
    assert (await heater.poll())["output"] == Reading(0)


async def test_other_decimals_are_refused_but_it_can_still_be_halted(make):
    heater = make("heater", options={"decimals": 0})
    with pytest.raises(DeviceError, match="decimals"):
        await heater.connect()
    await heater.make_safe()


async def test_inputs_follow_the_bench_across_a_lost_connection(bench, safe):
    io = await safe("io")
    assert await io.poll() == {"door_closed": Reading(1), "leak": Reading(0), "light": Reading(0)}
    bench.fault("unplug", "io")
    with pytest.raises(DeviceError):
        await io.poll()
    bench.fault("clear")
    bench.fault("door")
    await reconnect(io)
    assert (await io.poll())["door_closed"] == Reading(0)
