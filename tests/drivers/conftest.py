import pytest

from drivers.links.pool import LinkPool
from tests.drivers.bench import create, reconnect, running_bench


@pytest.fixture(scope="module")
def bench(tmp_path_factory):
    with running_bench(tmp_path_factory.mktemp("bench"), speed=100) as running:
        yield running


@pytest.fixture
async def make(bench):
    """Makes drivers that share their links, as a station's do."""
    links, made = LinkPool(bench.folder), []

    def make(name, **changes):
        made.append(create(name, links, bench.folder, **{"link": bench.link(name)} | changes))
        return made[-1]

    yield make
    bench.fault("clear")
    for driver in made:
        await driver.close()
    await links.close()


@pytest.fixture
def connected(make):
    async def connected(name, **changes):
        driver = make(name, **changes)
        await reconnect(driver)
        return driver

    return connected
