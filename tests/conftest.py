import gc
import os

# As `stationd` does. It counts only before numpy is imported.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

import pytest

from harness.rig import Rig
from harness.virtual import VirtualStation

gc.set_threshold(10_000)  # as `stationd` does
Rig.STARTS_AFRESH = False

LONGEST = (
    "tests/qualify/test_simulators.py",
    "tests/examples/test_ph.py",
    "tests/examples/test_quantum_dots.py",
    "tests/client/test_fleet.py",
    "tests/own_station/test_copy.py",
    "tests/console/",
    "tests/examples/",
    "tests/exams/",
    "tests/opentrons_engine/",
    "tests/client/test_manual.py",
    "tests/station/",
    "tests/referee/",
)


@pytest.fixture(scope="session")
def commissioned_colour():
    with VirtualStation("colour") as station:
        yield station.start()


@pytest.fixture
def station(commissioned_colour):
    """The colour example under the virtual clock, ready, and the test's own. The last two columns
    of its plate hold the reference colours."""
    with commissioned_colour.copy() as station:
        yield station
        assert station.truth()["incidents"] == []


@pytest.fixture(scope="session")
def commissioned_rig(tmp_path_factory):
    rig = Rig(tmp_path_factory.mktemp("station"))
    try:
        yield rig.start()
    finally:
        rig.close()


@pytest.fixture(scope="module")
def shared_rig(commissioned_rig):
    """Its daemon runs only for the files that use it, since polling costs a tenth of a core."""
    commissioned_rig.refresh()
    yield commissioned_rig
    commissioned_rig.end_daemon()


@pytest.fixture
def rig(shared_rig):
    """The colour example, commissioned and ready, with a fresh plate. Tests take turns with it."""
    shared_rig.refresh()
    shared_rig.weigh_ahead()
    incidents = shared_rig.truth()["incidents"]
    yield shared_rig
    assert shared_rig.truth()["incidents"] == incidents


@pytest.fixture
def new_rig(tmp_path):
    """Makes a station of the test's own, not yet started."""
    made = []

    def make(**options):
        made.append(Rig(tmp_path / f"station-{len(made)}", **options))
        return made[-1]

    yield make
    for each in made:
        each.close()


def pytest_collection():
    gc.disable()  # imports make many objects and little garbage


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(items):
    """A long file that started last would leave the other workers with nothing to do."""
    items.sort(key=lambda item: [not item.nodeid.startswith(path) for path in LONGEST])


def pytest_collection_finish():
    """As the daemon does. A collection that went through all that the tests import would hold up
    a station in this process for long enough to miss a device's reply."""
    gc.collect()
    gc.freeze()
    gc.enable()


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report(collector):
    return _no_skips_in_ci((yield))


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item, call):
    return _no_skips_in_ci((yield))


def _no_skips_in_ci(report):
    if report.skipped and os.environ.get("CI"):
        report.outcome, report.longrepr = "failed", f"CI may not skip: {report.longrepr}"
    return report
