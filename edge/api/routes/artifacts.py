"""`/artifacts/SHA256`: the raw frames, spectra and plots that observations link to."""

from aiohttp import web

from edge.api.access import STATION, authenticate
from edge.api.blind.views import view_of

routes = web.RouteTableDef()


@routes.get("/artifacts/{digest}")
async def artifact(request: web.Request) -> web.FileResponse:
    holder = await authenticate(request, even_if_blind=True)
    view = view_of(request.app[STATION], holder.name, holder.role)
    path = await view.artifact(request.match_info["digest"])
    if path is None:
        raise web.HTTPNotFound(text="There is no such artifact, or the quota has dropped it.")
    return web.FileResponse(path, headers={"X-Content-Type-Options": "nosniff"})
