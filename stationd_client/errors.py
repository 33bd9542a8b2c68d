"""What the client raises. A refusal is a record, and none of these."""

from typing import Any


class StationError(Exception):
    """The station answered with a JSON-RPC error."""

    def __init__(self, code: int, message: str, data: Any = None) -> None:
        super().__init__(message)
        self.code, self.data = code, data

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.code, str(self), self.data)


class AccessError(Exception):
    """There is no token, the station does not know it, or its certificate is not trusted."""


class Unreachable(ConnectionError):
    """The station could not be reached in time."""


class ReplyLost(ConnectionError):
    """The connection broke during a request that is not safe to repeat. It may have been done."""


class NotDone(Exception):
    """From `Record.require_done`."""
