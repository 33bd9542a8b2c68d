from typing import Annotated, Any

from pydantic import AwareDatetime, Field, Strict

from edge import clock
from edge.api.methods.actions import Id, ListParams
from edge.api.registry import ANYONE, Call, method
from edge.api.replies import page_of
from edge.journal.phases import phases_of
from edge.journal.replay import timestamp
from edge.journal.search import Only, Search
from edge.journal.store import Store
from protocol.model import Model

Moment = Annotated[AwareDatetime, Strict(False)]


class SearchParams(ListParams):
    text: Annotated[str, Field(max_length=200)] = ""
    """Each of its words must begin a word of the entry. Letter case does not count."""
    only: Only | None = None
    """`failed` takes in unknown and cancelled actions. Everything, if left out."""
    since: Moment | None = None
    """A time with its zone, such as `2026-03-01T00:00:00Z`."""
    until: Moment | None = None
    """The same."""


class TimelineParams(Model):
    ids: Annotated[list[Id], Field(max_length=16)]
    """The actions."""


@method("history.search", ANYONE)
async def search(call: Call, params: SearchParams) -> object:
    """`entries`, newest first. Each has its `seq`, its `time`, and either the record of an `action`
    or a `change`: an event such as a refill, an approval or a stop, without its bulky fields. One
    call reads only so much, so a page may be short or empty: go on while there is a `next`.
    `searched_to` is then the time that it has reached."""

    def page(store: Store) -> object:
        limits = {"since": params.since, "until": params.until}
        times: dict[str, Any] = {
            key: moment.timestamp() for key, moment in limits.items() if moment
        }
        search = Search(store, params.text, params.only, **times)
        entries, further = page_of(search.entries(params.before), params.limit)
        if last := search.gave_up_at:
            return {"entries": entries, "next": last.seq, "searched_to": timestamp(last.time)}
        return {"entries": entries, "next": further, "searched_to": None}

    return await call.station.journal.browse(page)


@method("history.timeline", ANYONE)
async def timeline(call: Call, params: TimelineParams) -> object:
    """The time `now`, and in `actions` the last 200 phases of each: its `phase` (`queued`,
    `waiting`, `running` or `holding`), `from` and `until`. A hold also has when it is `due`."""

    def read(store: Store) -> object:
        actions = {name: phases_of(store.each_of_action(name)) for name in set(params.ids)}
        return {"now": timestamp(clock.wall_s()), "actions": actions}

    return await call.station.journal.browse(read)
