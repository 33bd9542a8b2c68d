import pytest

from drivers.errors import NotDone
from protocol.model import InputError
from protocol.operations import Draw, Initialise, Push
from tests.drivers.bench import Leave, failure

PUMP = "selector"
INITIALISE = Leave(Initialise(PUMP, "drain", 4))


def draw(source, port):
    return Leave(Draw(PUMP, source, port, 100_000, 4800))


def gains(bench, before):
    return {name: round(bench.volume_ul(name) - ul, -2) for name, ul in before.items()}


def volumes(bench):
    return {name: bench.volume_ul(name) for name in ("a", "b", "beaker", "drain")}


async def test_each_port_leads_to_its_vessel_and_initialising_empties_where_told(bench, in_charge):
    pump = await in_charge(PUMP)
    await pump.perform(INITIALISE)
    before = volumes(bench)
    await pump.perform(draw("b", 6))
    await pump.perform(Leave(Push(PUMP, "beaker", 3, 100_000, 4800)))
    await pump.perform(draw("a", 1))
    await pump.perform(INITIALISE)
    assert gains(bench, before) == {"a": -100, "b": -100, "beaker": 100, "drain": 100}


async def test_a_valve_that_misses_its_port_draws_nothing(bench, in_charge):
    pump = await in_charge(PUMP)
    await pump.perform(INITIALISE)
    before = volumes(bench)
    bench.fault("wrong_port", PUMP)
    assert isinstance(await failure(pump.perform(draw("b", 6))), NotDone)
    assert volumes(bench) == before


async def test_numbered_and_plain_ports_cannot_be_mixed(make):
    with pytest.raises(InputError, match="number every port"):
        make(PUMP, nozzle="red")
