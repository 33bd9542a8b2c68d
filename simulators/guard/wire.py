"""The guard's end of its link, as in firmware/src/link.c."""

import re
import struct
import zlib

from simulators.guard.logic import Logic, Request, Result

FORMAT = 1
REQUEST = re.compile(rb">([0-9A-F]{36})\n")
REQUEST_CHARS = 38


class Receiver:
    def __init__(self) -> None:
        self._tail = b""

    def feed(self, data: bytes) -> list[Request]:
        """The intact requests that `data` completes."""
        text = self._tail + data
        self._tail = text[1 - REQUEST_CHARS :]
        requests = []
        for digits in REQUEST.findall(text):
            frame = bytes.fromhex(digits.decode())
            version, *fields, crc = struct.unpack("<BBHIIHI", frame)
            request = Request(*fields)
            if crc == zlib.crc32(frame[:-4]) and version == FORMAT and request.kind:
                requests.append(request)
        return requests


def reply(logic: Logic, inputs: int, counter: int, result: Result) -> bytes:
    body = struct.pack(
        "<BBHIIHH",
        FORMAT,
        result,
        counter,
        logic.boot_id,
        logic.challenge,
        logic.timeout_ms,
        logic.age_ms,
    )
    body += bytes([logic.relay, logic.cause, logic.latch, logic.discrepancy, inputs])
    return b"<%s\n" % (body + struct.pack("<I", zlib.crc32(body))).hex().upper().encode()
