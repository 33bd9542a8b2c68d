import pytest

from protocol.operations import Draw, Initialise, Push, Sense, SetControl
from tests.drivers.witness import check

OPERATIONS = {
    "syringe": [Push("syringe", "beaker", "output", 20_000, 20)],
    "selector": [Initialise("selector", "drain", 4), Draw("selector", "a", 1, 10_000, 480)],
    "hotplate": [SetControl("hotplate", "celsius", 40, 9), SetControl("hotplate", "rpm", 99, 9)],
    "probe": [Sense("probe", "ph"), Sense("probe", "buffer", None, {"point": "mid", "ph": 7.0})],
    "sts": [Sense("sts", "dark"), Sense("sts", "light")],
}


@pytest.mark.parametrize("name", OPERATIONS)
async def test_the_bundled_drivers_conform(bench, name):
    await check(bench, name, OPERATIONS[name])
