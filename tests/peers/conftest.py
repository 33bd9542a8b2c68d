from pathlib import Path

import pytest

from tests.drivers.bench import running_bench


@pytest.fixture(scope="module")
def bench(tmp_path_factory):
    file = Path(__file__).with_name("bench.toml")
    with running_bench(tmp_path_factory.mktemp("peers"), 100, file) as running:
        yield running
