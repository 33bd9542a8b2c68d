"""The parts of `station.toml` that concern the daemon as a service."""

from typing import Annotated, Literal

from pydantic import Field

from protocol.model import Model, Positive

Role = Literal["observer", "coordinator", "technician", "safety_officer"]


class Server(Model):
    """Where clients connect."""

    host: str = "127.0.0.1"
    """The address to listen on."""
    port: Annotated[int, Field(ge=0, le=65535)] = 8765
    """0 takes any free port."""


class Storage(Model):
    """How much is kept beside the journal, which is never pruned."""

    readings_h: Positive = 24
    """Sensor readings older than this are dropped."""
    artifacts_mb: Positive = 2000
    """Past this, the oldest frames, spectra and plots are dropped."""


class Upstream(Model):
    """A coordinator that the station dials out to."""

    url: Annotated[str, Field(pattern=r"^wss?://")]
    """Its address. Plain `ws://` is accepted only on loopback."""
    role: Role = "coordinator"
    """What it may do."""
    token_file: str | None = None
    """A file that holds the bearer token which the station presents."""
    ca_file: str | None = None
    """The certificate to trust, in place of the system's."""
