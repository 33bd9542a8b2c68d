"""The `simulated_station` fixture, which pytest finds wherever stationd is installed."""

from collections.abc import Iterator

import pytest

from stationd_client.testing import SimulatedStation


@pytest.fixture
def simulated_station(
    request: pytest.FixtureRequest,
    tmp_path_factory: pytest.TempPathFactory,
    monkeypatch: pytest.MonkeyPatch,
) -> Iterator[SimulatedStation]:
    """A commissioned simulated station of the test's own. The environment points at it, so a bare
    `Client()` cannot reach a real bench. Parametrise it indirectly with a dict of options."""
    options = getattr(request, "param", {})
    with SimulatedStation(tmp_path_factory.mktemp("station"), **options) as station:
        monkeypatch.setenv("STATIOND_DIR", str(station.directory))
        monkeypatch.setenv("STATIOND_URL", station.url)
        monkeypatch.setenv("STATIOND_TOKEN", station.token())
        monkeypatch.delenv("STATIOND_CA_FILE", raising=False)
        yield station
