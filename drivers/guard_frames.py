"""The frames of the guard's link (docs/guard.md), as plain functions of bytes.

A frame is a start mark (`>` to the guard, `<` from it), its bytes in upper-case hex, and a line
feed. The last four bytes are the CRC-32 of the others. The guard speaks only to answer, and ignores
a damaged frame. A status request gives a challenge for one attempt to arm, within a second. A beat
needs the boot id, the latest challenge and a later counter. A trip needs nothing.
"""

import re
import struct
import zlib
from dataclasses import dataclass
from enum import IntEnum, IntFlag

FORMAT = 1
BAUD = 115200

_REQUEST = struct.Struct("<BBHIIH")
_REPLY = struct.Struct("<BBHIIHH?BB?B")
_REPLY_LINE = re.compile(rb"<([0-9A-F]{50})$")


class Kind(IntEnum):
    STATUS = 1
    ARM = 2
    BEAT = 3
    TRIP = 4


class Result(IntEnum):
    OK = 0
    STALE = 1
    NOT_ARMED = 2
    ALREADY_ARMED = 3
    BAD_TIMEOUT = 4
    INPUT_OPEN = 5
    BUTTON_NEEDED = 6
    UNKNOWN_KIND = 7


class Cause(IntEnum):
    NONE = 0
    ESTOP = 1
    DOOR = 2
    CONTACTOR = 3
    HEARTBEAT = 4
    HOST = 5
    WATCHDOG = 6
    MEMORY = 7


class Closed(IntFlag):
    """The contacts that are closed."""

    ESTOP_A = 1
    ESTOP_B = 2
    DOOR = 4
    CONTACTOR_RELEASED = 8
    BUTTON = 16


@dataclass(frozen=True)
class Reply:
    result: Result
    counter: int
    boot_id: int
    challenge: int
    timeout_ms: int
    age_ms: int
    relay: bool
    cause: Cause
    latch: Cause
    discrepancy: bool
    closed: Closed


def _crc(body: bytes) -> bytes:
    return zlib.crc32(body).to_bytes(4, "little")


def request(
    kind: Kind, counter: int = 0, boot_id: int = 0, challenge: int = 0, timeout_ms: int = 0
) -> bytes:
    body = _REQUEST.pack(FORMAT, kind, counter, boot_id, challenge, timeout_ms)
    return b">%s\n" % (body + _crc(body)).hex().upper().encode()


def parse_reply(line: bytes) -> Reply | None:
    """The intact reply that ends this line, whatever noise came before it."""
    found = _REPLY_LINE.search(line)
    if found is None:
        return None
    frame = bytes.fromhex(found[1].decode())
    body = frame[:-4]
    if frame[-4:] != _crc(body) or body[0] != FORMAT:
        return None
    _, result, counter, boot_id, challenge, timeout_ms, age_ms, *state = _REPLY.unpack(body)
    relay, cause, latch, discrepancy, closed = state
    if result > max(Result) or max(cause, latch) > max(Cause):
        return None
    return Reply(
        Result(result), counter, boot_id, challenge, timeout_ms, age_ms,
        relay, Cause(cause), Cause(latch), discrepancy, Closed(closed),
    )  # fmt: skip
