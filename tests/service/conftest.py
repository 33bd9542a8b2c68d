import shutil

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


@pytest.fixture
def root(tmp_path):
    """An empty system, for `--root`."""
    if not all(map(shutil.which, ("systemctl", "systemd-sysusers", "systemd-analyze"))):
        pytest.skip("systemd is not installed")
    (tmp_path / "root").mkdir()
    return tmp_path / "root"
