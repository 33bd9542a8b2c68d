"""The server side of Modbus: requests, and RTU's frames."""

import struct
import time
from collections.abc import Callable, Sequence

BAD_FUNCTION, BAD_ADDRESS, BAD_VALUE, DEVICE_FAILURE = 1, 2, 3, 4
_FRAME_GAP_S = 0.02  # far more than 3.5 characters, as a busy PC may split a write
_LONGEST_FRAME = 256


class ModbusError(Exception):
    """Its argument is the exception code."""


def respond(request: bytes, handle: Callable[[int, int, int, bytes], bytes]) -> bytes:
    """Answer a request with `handle(function, address, count or value, data)`."""
    function = request[0]
    try:
        if function not in (1, 2, 3, 4, 5, 6, 15, 16):
            raise ModbusError(BAD_FUNCTION)
        if len(request) < 5:
            raise ModbusError(BAD_VALUE)
        address, count = struct.unpack_from(">HH", request, 1)
        data = request[6:]
        most = {1: 2000, 2: 2000, 3: 125, 4: 125, 15: 1968, 16: 123}.get(function)
        size = {15: (count + 7) // 8, 16: count * 2}.get(function, 0)
        if len(data) != size or (most and not 1 <= count <= most):
            raise ModbusError(BAD_VALUE)
        result = handle(function, address, count, data)
    except ModbusError as error:
        return bytes([function | 0x80, error.args[0]])
    return bytes([function, len(result), *result]) if function <= 4 else request[:5]


def pack_bits(bits: Sequence[bool], address: int, count: int) -> bytes:
    if address + count > len(bits):
        raise ModbusError(BAD_ADDRESS)
    number = sum(bit << place for place, bit in enumerate(bits[address : address + count]))
    return number.to_bytes((count + 7) // 8, "little")


def pack_registers(registers: dict[int, int], address: int, count: int) -> bytes:
    wanted = range(address, address + count)
    if any(register not in registers for register in wanted):
        raise ModbusError(BAD_ADDRESS)
    return b"".join((registers[register] & 0xFFFF).to_bytes(2) for register in wanted)


def with_crc(frame: bytes) -> bytes:
    crc = 0xFFFF
    for byte in frame:
        crc ^= byte
        for _ in range(8):
            crc = (crc >> 1) ^ (0xA001 if crc & 1 else 0)
    return frame + crc.to_bytes(2, "little")


class RtuReader:
    """Gathers bytes until they make a frame with a good CRC. A silence discards them."""

    def __init__(self) -> None:
        self._bytes, self._heard_at = b"", 0.0

    def feed(self, data: bytes) -> list[bytes]:
        """Each frame's unit and request."""
        now, frames = time.monotonic(), []
        rest = (self._bytes if now - self._heard_at < _FRAME_GAP_S else b"") + data
        while len(rest) >= 4 and len(rest) >= (length := _length(rest)):
            frame, rest = rest[:length], rest[length:]
            if with_crc(frame[:-2]) == frame:
                frames.append(frame[:-2])
            else:
                rest = b""
        self._bytes, self._heard_at = rest[:_LONGEST_FRAME], now
        return frames


def _length(frame: bytes) -> int:
    if frame[1] in (15, 16):
        return 9 + (frame[6] if len(frame) > 6 else 0)
    return 8 if frame[1] <= 6 else len(frame)
