"""Results about the past."""

from typing import Any, Literal

from pydantic import Field

from edge.api.results.actions import Record
from edge.api.results.base import Page, Result


class HistoryEntry(Result):
    seq: int
    time: str
    action: Record | None = None
    change: dict[str, Any] | None = None


class SearchPage(Page):
    entries: list[HistoryEntry]
    searched_to: str | None
    """The time that the search had reached, if it broke off early."""


class Phase(Result):
    phase: Literal["queued", "waiting", "running", "holding"]
    began: str = Field(alias="from")
    until: str | None
    due: str | None = None
    """When a hold should end."""


class Timeline(Result):
    now: str
    actions: dict[str, list[Phase]]
