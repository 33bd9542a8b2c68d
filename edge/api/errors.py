"""JSON-RPC errors, and which one each exception becomes."""

from collections.abc import Iterator
from contextlib import contextmanager

import structlog

from edge.errors import IdConflict, NotAllowed, NotNow
from edge.files.toml_file import FileError
from edge.journal.store import JournalError
from edge.sharing.share import OverShare
from protocol.model import InputError

log = structlog.get_logger()

PARSE_ERROR, INVALID_REQUEST, UNKNOWN_METHOD = -32700, -32600, -32601
BAD_PARAMS, INTERNAL = -32602, -32603
NOT_ALLOWED, ID_CONFLICT, NOT_NOW, TOO_MANY = -32001, -32002, -32003, -32004

# An error may quote the request, which can be far longer.
_MAX_CHARACTERS = 2000


class RpcError(Exception):
    def __init__(self, code: int, message: str, **data: object) -> None:
        super().__init__(message[:_MAX_CHARACTERS])
        data = _shortened(data)
        self.body = {"code": code, "message": str(self), **({"data": data} if data else {})}


def _shortened(data: dict[str, object]) -> dict[str, object]:
    return {k: v[:_MAX_CHARACTERS] if isinstance(v, str) else v for k, v in data.items()}


@contextmanager
def as_rpc_errors(method: str, client: str) -> Iterator[None]:
    try:
        yield
    except RpcError:
        raise
    except InputError as error:
        raise RpcError(BAD_PARAMS, str(error), field=error.field) from None
    except FileError as error:
        mistakes = [_shortened(each._asdict()) for each in error.mistakes]
        where = {"field": "text", "line": error.line, "key": error.key}
        raise RpcError(BAD_PARAMS, f"text: {error}", **where, mistakes=mistakes) from None
    except NotAllowed as error:
        raise RpcError(NOT_ALLOWED, str(error)) from None
    except IdConflict as error:
        raise RpcError(ID_CONFLICT, str(error)) from None
    except (NotNow, JournalError) as error:
        raise RpcError(NOT_NOW, str(error)) from None
    except OverShare as error:
        raise RpcError(TOO_MANY, str(error), retry_after_s=error.retry_after_s) from None
    except Exception:
        log.exception("a request failed", method=method, client=client)
        raise RpcError(INTERNAL, "internal error; the station's log has the details") from None
