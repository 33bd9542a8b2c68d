import pytest

from protocol.operations import Home, Sense, SetControl, Travel
from tests.drivers.witness import check

OPERATIONS = {
    "gantry": [Home("gantry"), Travel("gantry", (227, 167, 100), 100)],
    "balance": [Sense("balance", "mass", "cup")],
    "heater": [SetControl("heater", "celsius", 40, 9)],
    "io": [SetControl("io", "light", 1, 9)],
    "reader": [Sense("reader", kind, "plate/A1") for kind in ("dark", "light", "fluorescence")],
}


@pytest.mark.parametrize("name", OPERATIONS)
async def test_the_bundled_drivers_conform(bench, name):
    await check(bench, name, OPERATIONS[name])
