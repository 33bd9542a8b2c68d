"""The two Cavro framings: DT (plain text) and OEM (with a sequence number and a checksum)."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import reduce
from operator import xor

_STX, _ETX, _CR, _SLASH = 0x02, 0x03, 0x0D, ord("/")
_LONGEST_FRAME = 260


@dataclass(frozen=True)
class Frame:
    address: int
    text: str
    sequence: int | None = None  # OEM only
    resent: bool = False

    def answer(self, status: int, data: str) -> bytes:
        body = bytes([ord("0"), status]) + data.encode() + bytes([_ETX])
        if self.sequence is None:
            return b"/" + body + b"\r\n"
        return bytes([_STX, *body, reduce(xor, body, _STX)])


class FrameReader:
    def __init__(self) -> None:
        self._frame = bytearray()

    def feed(self, data: bytes) -> Iterator[Frame]:
        frame = self._frame
        for byte in data:
            if frame and frame[0] == _STX and frame[-1] == _ETX:
                if len(frame) >= 4 and byte == reduce(xor, frame):
                    text = frame[3:-1].decode("latin-1")
                    yield Frame(frame[1], text, frame[2] & 0x07, bool(frame[2] & 0x08))
                frame.clear()
            elif byte in (_STX, _SLASH):
                frame[:] = [byte]
            elif byte == _CR:
                if len(frame) >= 2 and frame[0] == _SLASH:
                    yield Frame(frame[1], frame[2:].decode("latin-1"))
                frame.clear()
            elif 0 < len(frame) < _LONGEST_FRAME:
                frame.append(byte)
            else:
                frame.clear()


def group_addresses(address: int) -> set[int]:
    """The pair, the four and the broadcast that a pump obeys without answering."""
    switch = address - ord("1")
    return {ord("A") + switch // 2 * 2, ord("Q") + switch // 4 * 4, ord("_")}
