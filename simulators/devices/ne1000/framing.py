"""The NE-1000's two framings: basic (a line of text) and safe (with a length and a CRC)."""

import time
from collections.abc import Iterator
from typing import NamedTuple

_STX, _ETX, _CR = 0x02, 0x03, 0x0D
_GAP_S = 0.5
_LONGEST_LINE = 255


class Packet(NamedTuple):
    text: str
    safe: bool
    intact: bool = True


def _crc(text: bytes) -> bytes:
    crc = 0
    for byte in text:
        crc ^= byte << 8
        for _ in range(8):
            crc = (crc << 1 ^ (0x1021 if crc & 0x8000 else 0)) & 0xFFFF
    return crc.to_bytes(2)


def frame(text: str, safe: bool) -> bytes:
    body = text.encode()
    if safe:
        body = bytes([len(body) + 4]) + body + _crc(body)
    return bytes([_STX, *body, _ETX])


class PacketReader:
    def __init__(self) -> None:
        self._bytes, self._heard_at = bytearray(), 0.0

    def feed(self, data: bytes) -> Iterator[Packet]:
        held, now = self._bytes, time.monotonic()
        if held[:1] == b"\x02" and now - self._heard_at > _GAP_S:
            held.clear()
        self._heard_at = now
        for byte in data:
            if held[:1] == b"\x02":
                held.append(byte)
                if len(held) > held[1]:
                    text = bytes(held[2:-3])
                    intact = len(held) >= 5 and held[-3:] == _crc(text) + bytes([_ETX])
                    held.clear()
                    yield Packet(_plain(text), True, intact)
            elif byte == _CR:
                text = bytes(held)
                held.clear()
                yield Packet(_plain(text), False)
            elif byte == _STX:
                held[:] = [byte]
            elif byte > 0x20 and len(held) < _LONGEST_LINE:
                held.append(byte)


def _plain(text: bytes) -> str:
    return bytes(byte for byte in text if byte > 0x20).upper().decode("latin-1")
