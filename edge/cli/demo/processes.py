"""The colour example's simulated bench and daemon, in a temporary folder."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from edge.api.tokens import Tokens
from edge.files.examples import write_example
from edge.files.folder import Folder
from edge.service.simulation import simulation
from protocol.service import Role

_ROLES: tuple[Role, ...] = ("coordinator", "technician", "safety_officer")
_SPEED = 50


@dataclass(frozen=True)
class DemoStation:
    directory: Path
    url: str
    sim_url: str
    tokens: dict[Role, str]


@contextmanager
def demo_station(seed: int) -> Iterator[DemoStation]:
    """Raises OSError if either process does not start."""
    with tempfile.TemporaryDirectory(prefix="stationd-demo-") as name:
        folder = Folder(Path(name))
        write_example("colour", folder.root)
        tokens = {role: Tokens(folder).add(role, role) for role in _ROLES}
        with simulation(folder, _SPEED, seed) as (url, sim_url):
            yield DemoStation(folder.root, url, sim_url, tokens)
