"""The messages of the Ocean Binary Protocol."""

import hashlib
import struct
from collections.abc import Iterator
from dataclasses import dataclass
from enum import IntEnum

RESPONSE, ACK, ACK_WANTED, NACK, HARDWARE_FAULT = 1, 2, 4, 8, 0x10
_START, _END, _VERSIONS = b"\xc1\xc0", b"\xc5\xc4\xc3\xc2", (0x1100, 0x1000)
_HEADER = struct.Struct("<2sHHHII6xBB16sI")
_TRAILER_BYTES, _IMMEDIATE_BYTES, _LARGEST_PAYLOAD = 20, 16, 4096


class Error(IntEnum):
    NONE = 0
    BAD_PROTOCOL = 1
    UNKNOWN_TYPE = 2
    BAD_CHECKSUM = 3
    TOO_LARGE = 4
    WRONG_LENGTH = 5
    BAD_DATA = 6
    NOT_READY = 7
    BAD_CHECKSUM_TYPE = 8
    NO_SUCH_DATA = 12
    INTERNAL = 13


@dataclass(frozen=True)
class Request:
    type: int
    tag: int
    ack_wanted: bool
    checksummed: bool
    data: bytes
    error: Error

    def answer(self, data: bytes = b"", error: Error = Error.NONE) -> bytes:
        flags = RESPONSE | (NACK if error else ACK * self.ack_wanted)
        flags |= HARDWARE_FAULT * (error == Error.INTERNAL)
        immediate, payload = (data, b"") if len(data) <= _IMMEDIATE_BYTES else (b"", data)
        fields = flags, error, self.type, self.tag, self.checksummed, len(immediate), immediate
        body = _HEADER.pack(_START, _VERSIONS[0], *fields, len(payload) + _TRAILER_BYTES) + payload
        return body + (_md5(body) if self.checksummed else bytes(16)) + _END


def _md5(data: bytes) -> bytes:
    return hashlib.md5(data, usedforsecurity=False).digest()


class RequestReader:
    def __init__(self) -> None:
        self._bytes = b""

    def feed(self, data: bytes) -> Iterator[Request]:
        self._bytes += data
        while True:
            start = self._bytes.find(_START)
            held = self._bytes = self._bytes[start:]  # with no start, the last byte may begin one
            if len(held) < _HEADER.size:
                return
            _, version, flags, _, kind, tag, check, size, immediate, rest = _HEADER.unpack_from(
                held
            )
            error, end = Error.TOO_LARGE, _HEADER.size
            if rest <= _LARGEST_PAYLOAD + _TRAILER_BYTES:
                end += rest
                if len(held) < end:
                    return
                error = _problem(held[:end], version, check, size)
            self._bytes = held[end:]
            content = immediate[:size] or held[_HEADER.size : end - _TRAILER_BYTES]
            yield Request(kind, tag, bool(flags & ACK_WANTED), check == 1, content, error)


def _problem(message: bytes, version: int, check: int, immediate_size: int) -> Error:
    whole = len(message) >= _HEADER.size + _TRAILER_BYTES and message.endswith(_END)
    if version not in _VERSIONS or not whole:
        return Error.BAD_PROTOCOL
    if check > 1:
        return Error.BAD_CHECKSUM_TYPE
    if check and _md5(message[:-_TRAILER_BYTES]) != message[-_TRAILER_BYTES : -len(_END)]:
        return Error.BAD_CHECKSUM
    return Error.WRONG_LENGTH if immediate_size > _IMMEDIATE_BYTES else Error.NONE
