"""What a coordinator imports. The names here are public; the modules behind them are not."""

from stationd_client.blocking import Client, Events
from stationd_client.client import AsyncClient
from stationd_client.errors import AccessError, NotDone, ReplyLost, StationError, Unreachable
from stationd_client.listener import Listener
from stationd_client.results import (
    Check,
    Description,
    Event,
    Observation,
    Record,
    Run,
    State,
    Violation,
)
from stationd_client.streams import AsyncEvents

__all__ = [
    "AccessError",
    "AsyncClient",
    "AsyncEvents",
    "Check",
    "Client",
    "Description",
    "Event",
    "Events",
    "Listener",
    "NotDone",
    "Observation",
    "Record",
    "ReplyLost",
    "Run",
    "State",
    "StationError",
    "Unreachable",
    "Violation",
]
