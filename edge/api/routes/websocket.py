"""`/ws`: the protocol."""

from aiohttp import web

from edge.api.access import STATION, SUBPROTOCOL, authenticate
from edge.api.messages import MAX_MESSAGE_BYTES
from edge.api.peer import SocketPeer
from edge.api.session import Session
from edge.api.tokens import Holder

MAX_CONNECTIONS = 256
# So that one runaway client cannot keep a technician from connecting to stop it.
MAX_CONNECTIONS_PER_TOKEN = 64

PEERS = web.AppKey("peers", dict[SocketPeer, Holder])

routes = web.RouteTableDef()


@routes.get("/ws")
async def connect(request: web.Request) -> web.StreamResponse:
    holder, peers = await authenticate(request, even_if_blind=True), request.app[PEERS]
    own = sum(other.sha256 == holder.sha256 for other in peers.values())
    if own >= MAX_CONNECTIONS_PER_TOKEN or (own and len(peers) >= MAX_CONNECTIONS):
        limits = f"{MAX_CONNECTIONS_PER_TOKEN} for a token and {MAX_CONNECTIONS} in all"
        raise web.HTTPServiceUnavailable(text=f"Too many connections: the limits are {limits}.")
    socket = web.WebSocketResponse(
        protocols=[SUBPROTOCOL],
        max_msg_size=MAX_MESSAGE_BYTES,
        compress=False,
        autoping=False,
        decode_text=False,
    )
    transport = request.transport
    assert transport
    peer = SocketPeer(socket, transport.abort)
    peers[peer] = holder
    try:
        await socket.prepare(request)
        await peer.serve(Session(request.app[STATION], holder.name, holder.role, peer))
    finally:
        del peers[peer]
    return socket
