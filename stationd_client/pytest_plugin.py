"""The `simulated_station` fixture, which pytest finds wherever stationd is installed."""

from collections.abc import Iterator

import pytest

from stationd_client.testing import SimulatedStation


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addini("stationd_station", "the station's folder of which `simulated_station` is a copy")


@pytest.fixture
def simulated_station(
    request: pytest.FixtureRequest,
    tmp_path_factory: pytest.TempPathFactory,
    monkeypatch: pytest.MonkeyPatch,
) -> Iterator[SimulatedStation]:
    """A commissioned simulated station of the test's own. The environment points at it, so a bare
    `Client()` cannot reach a real bench. Parametrise it indirectly with a dict of options."""
    options = getattr(request, "param", {})
    if (own := request.config.getini("stationd_station")) and "example" not in options:
        options = {"station": request.config.rootpath / own, **options}
    with SimulatedStation(tmp_path_factory.mktemp("station"), **options) as station:
        monkeypatch.setenv("STATIOND_DIR", str(station.directory))
        monkeypatch.setenv("STATIOND_URL", station.url)
        monkeypatch.setenv("STATIOND_TOKEN", station.token())
        monkeypatch.delenv("STATIOND_CA_FILE", raising=False)
        yield station
