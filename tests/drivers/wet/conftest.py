import pytest

from tests.drivers.bench import WET_BENCH, running_bench


@pytest.fixture(scope="module")
def bench(tmp_path_factory):
    with running_bench(tmp_path_factory.mktemp("wet"), 100, WET_BENCH) as running:
        yield running


@pytest.fixture
def in_charge(connected):
    """A driver as the station has it: connected, then made safe."""

    async def in_charge(name, **changes):
        driver = await connected(name, **changes)
        await driver.make_safe()
        return driver

    return in_charge
