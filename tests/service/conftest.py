import pytest

from tests.service.bare import bare_rig


@pytest.fixture(scope="module")
def bare(tmp_path_factory):
    """Running, and shared by the tests of a file."""
    rig = bare_rig(tmp_path_factory.mktemp("bare"), 'origins = ["https://lims.example/"]\n')
    try:
        rig.start_daemon()
        yield rig
    finally:
        rig.close()


@pytest.fixture
def idle(tmp_path):
    """The test's own, not yet started."""
    rig = bare_rig(tmp_path / "station")
    yield rig
    rig.close()
