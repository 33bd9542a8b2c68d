from edge.api.registry import ANYONE, Call, NoParams, method
from edge.sharing.slices import off_the_loop


@method("protocol.describe", ANYONE)
async def describe(call: Call, params: NoParams) -> object:
    """This protocol as an OpenRPC document: every method, with the JSON Schema of its parameters
    and its result and, in `x-roles`, who may call it."""
    return await off_the_loop(_document)


def _document() -> object:
    # Here, since it needs the whole registry, and its import would hold up the loop.
    from edge.api import openrpc

    return openrpc.document()
