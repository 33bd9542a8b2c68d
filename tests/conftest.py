import gc
import os

import pytest

from harness.rig import Rig

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # as `stationd` does
Rig.STARTS_AFRESH = False


@pytest.fixture(scope="session")
def shared_rig(tmp_path_factory):
    rig = Rig(tmp_path_factory.mktemp("station"))
    try:
        yield rig.start()
    finally:
        rig.close()


@pytest.fixture
def rig(shared_rig):
    """The colour example, commissioned and ready, with a fresh plate. Tests take turns with it."""
    shared_rig.refresh()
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


def pytest_collection_finish():
    """As the daemon does. A collection that went through all that the tests import would hold up
    a station in this process for long enough to miss a device's reply."""
    gc.collect()
    gc.freeze()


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
