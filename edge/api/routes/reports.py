"""`/reports/FILE?run=RUN`: what `stationd report` writes, and the console's overview of it."""

import mimetypes
from contextlib import suppress

from aiohttp import hdrs, web

from edge.api.access import STATION, making_a_page, require_still_there
from edge.journal.store import JournalError, Store
from edge.pages import PAGE_HEADERS
from edge.runs.documents import DOCUMENTS, as_json
from edge.runs.history import RunHistory
from edge.runs.overview import overview_of
from edge.runs.report import report_on
from edge.sharing.turns import turn
from protocol.layout import Layout
from protocol.model import InputError

OVERVIEW = "overview.json"
MAX_RUN_CHARACTERS = 5_000_000
"""Of a run's steps, observations and renewals. A report holds them in memory several times."""
_PIECE_BYTES = 64 * 1024
_HEADERS = {**PAGE_HEADERS, "X-Content-Type-Options": "nosniff", "Cache-Control": "no-store"}

routes = web.RouteTableDef()


@routes.get("/reports/{file}")
async def report(request: web.Request) -> web.StreamResponse:
    station, name = request.app[STATION], request.match_info["file"]
    async with making_a_page(request) as holder:
        if holder.role == "coordinator":  # it holds predictions, and the grounds of its scores
            raise web.HTTPForbidden(text="A run's report is not for a coordinator's token.")
        if name != OVERVIEW and name not in DOCUMENTS:
            raise web.HTTPNotFound(text=f"The files are {', '.join(DOCUMENTS)} and {OVERVIEW}.")
        run, layout = request.query.get("run", ""), station.layout

        def make(store: Store) -> bytes:
            require_still_there(request)  # it may have waited long, behind other tokens' reports
            return _made(name, run, store, layout)

        try:
            content = await station.journal.browse(make, is_long=True)
        except InputError as error:
            raise web.HTTPNotFound(text=str(error)) from None
        except JournalError as error:
            raise web.HTTPConflict(text=f"There can be no report: {error}.") from None
        return await _sent(request, name, content)


def _made(name: str, run: str, store: Store, layout: Layout) -> bytes:
    history = RunHistory.read(store, run)
    if store.size_of_run(run) > MAX_RUN_CHARACTERS:
        raise web.HTTPConflict(
            text="This run is too large for the running daemon to report on. Use `stationd "
            "report` on the station's PC."
        )
    # A file may be kept as evidence, so the whole chain is checked for it. A look is not.
    found = report_on(history, layout.station, verifies=name != OVERVIEW)
    del found["key"]  # a run's right answers are sent to no client
    if name == OVERVIEW:
        return b"".join(as_json(overview_of(found, has_colour=bool(layout.colorimeters))))
    return b"".join(DOCUMENTS[name](found))


async def _sent(request: web.Request, name: str, content: bytes) -> web.StreamResponse:
    """While the token's next page waits, so that a slow reader holds only one in memory."""
    media_type = f"{mimetypes.types_map['.' + name.partition('.')[2]]}; charset=utf-8"
    response = web.StreamResponse(headers={**_HEADERS, hdrs.CONTENT_TYPE: media_type})
    response.content_length = len(content)
    with suppress(ConnectionError):
        await response.prepare(request)
        for start in range(0, len(content) if request.method == "GET" else 0, _PIECE_BYTES):
            await response.write(content[start : start + _PIECE_BYTES])
            await turn()
    return response
