import asyncio

import pytest

from drivers.errors import DeviceError, LinkDown, NotDone, WrongDevice
from protocol.operations import Initialise, Sense
from tests.drivers.bench import Leave, reconnect

WEIGH = Sense("balance", "mass")


async def test_it_weighs_while_it_is_polled(bench, connected):
    balance = await connected("balance")
    sensed, readings = await asyncio.gather(balance.perform(Leave(WEIGH)), balance.poll())
    assert sensed.values["mass_g"] == pytest.approx(bench.truth("balance")["load_g"], abs=1e-4)
    assert readings == {}


async def test_a_hardware_fault_gives_no_number(bench, connected):
    balance = await connected("balance")
    bench.fault("sensor_error", "balance")
    sensed = await balance.perform(Leave(WEIGH))
    assert sensed.faults
    assert not sensed.values


async def test_another_balance_is_refused(make):
    with pytest.raises(WrongDevice, match="B-07"):
        await make("balance", identity="B-08").connect()


async def test_no_pump_command_reaches_a_balance_that_took_its_port(bench, connected):
    balance, pump = await connected("balance"), await connected("pump-red")
    bench.fault("swap_ports", "balance", other="pump-red")
    for driver in (balance, pump):
        with pytest.raises(LinkDown):
            await driver.poll()
        with pytest.raises(DeviceError):
            await driver.connect()
    for refused in (pump.halt(), pump.perform(Leave(Initialise("pump-red", "waste", "output")))):
        with pytest.raises(NotDone, match="identity check"):
            await refused
    bench.fault("clear")
    assert await reconnect(balance) == "MT-SICS B-07"
    assert (await reconnect(pump)).startswith("XCALIBUR")
