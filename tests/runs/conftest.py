import pytest

from harness.virtual import VirtualStation


@pytest.fixture(scope="package")
def commissioned():
    with VirtualStation("colour") as station:
        yield station.start()


@pytest.fixture
def station(commissioned):
    with commissioned.copy() as station:
        yield station
