"""Where a value is in a Modbus device, and how its words make a number."""

import struct
from collections.abc import Sequence
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from drivers.links.modbus_frames import Read, Write
from drivers.profiles.model import Check, Point
from protocol.model import InputError

# Under the standard's 125, since many devices take fewer.
MOST_IN_ONE_READ = 32

_CODES = {"uint16": "H", "int16": "h", "uint32": "I", "int32": "i", "float32": "f", "float64": "d"}


class Register(Point):
    table: Literal["coil", "discrete", "holding", "input"]
    """Which of the device's tables it is in."""
    address: Annotated[int, Field(ge=0, le=0xFFFF)]
    """As on the wire, from 0."""
    type: Literal["uint16", "int16", "uint32", "int32", "float32", "float64", "text"] = "uint16"
    """Only a check can be `text`."""
    word_order: Literal["big", "little"] | None = None
    """Required for a number of several registers. `big` has the high word first."""
    bit: Annotated[int, Field(ge=0, le=31)] | None = None
    """Read only this bit; 0 is the lowest."""
    length: Annotated[int, Field(ge=1, le=MOST_IN_ONE_READ)] | None = None
    """Registers of text, two characters each."""

    @property
    def is_bit(self) -> bool:
        return self.table in ("coil", "discrete")

    @property
    def count(self) -> int:
        if self.type == "text":
            return self.length or 1
        return struct.calcsize(f">{_CODES[self.type]}") // 2

    @property
    def raw_step(self) -> float:
        return 0 if self.type.startswith("float") else 1

    @property
    def raw_range(self) -> tuple[float, float]:
        if self.is_bit:
            return 0, 1
        if not self.raw_step:
            return -3.4e38, 3.4e38
        size = 1 << 16 * self.count
        return (0, size - 1) if self.type.startswith("u") else (-size // 2, size // 2 - 1)

    def decode(self, words: Sequence[int]) -> float | str:
        data = b"".join(word.to_bytes(2) for word in self._in_order(words))
        if self.type == "text":
            return data.decode("ascii", "replace").strip("\0 ")
        (number,) = struct.unpack(f">{_CODES[self.type]}", data)
        if self.type == "float32":
            return _shortest(number)
        return float(number if self.bit is None else number >> self.bit & 1)

    def _in_order(self, words: Sequence[int]) -> tuple[int, ...]:
        return tuple(reversed(words) if self.word_order == "little" else words)

    @model_validator(mode="after")
    def _is_one_layout(self) -> Self:
        if self.is_bit:
            for key in sorted({"type", "word_order", "bit", "length"} & self.model_fields_set):
                raise InputError(f"does not apply to a {self.table}, which is one bit", key)
        is_text = self.type == "text"
        if is_text and not (isinstance(self, Check) and self.matches):
            raise InputError("text can only be checked, with matches", "type")
        if is_text != (self.length is not None):
            raise InputError('goes with type = "text": give both or neither', "length")
        if self.count > 1 and not is_text and self.word_order is None:
            raise InputError('is required: "big" (high word first) or "little"', "word_order")
        if self.word_order and (is_text or self.count == 1):
            raise InputError(f"does not apply to {self.type}", "word_order")
        if self.bit is not None and ("int" not in self.type or self.bit >= 16 * self.count):
            raise InputError(f"{self.type} has no bit {self.bit}", "bit")
        if self.address + self.count > 0x10000:
            raise InputError("runs past 65535", "address")
        return self


class Writable(Register):
    table: Literal["coil", "holding"]
    function: Literal[5, 6, 15, 16] | None = None
    """How it is written. Left out, 5 for a coil, 6 for one register and 16 for several. If the
    device rejects it for a safe value, the other is tried."""

    @property
    def reads_itself(self) -> bool:
        return True

    def encode(self, raw: float) -> Write:
        data = struct.pack(f">{_CODES[self.type]}", round(raw) if self.raw_step else raw)
        words = struct.unpack(f">{self.count}H", data)
        return Write(self.table, self.address, self._in_order(words), self.function in (15, 16))

    @model_validator(mode="after")
    def _is_whole(self) -> Self:
        if self.bit is not None:
            raise InputError("cannot be written without changing the other bits", "bit")
        fitting = (5, 15) if self.is_bit else (6, 16) if self.count == 1 else (16,)
        if self.function not in (None, *fitting):
            raise InputError(f"must be {' or '.join(map(str, fitting))} here", "function")
        return self


def _shortest(number: float) -> float:
    """The float32 nearest to 0.1 reads 0.1, so that it meets a rule's limit of 0.1."""
    for digits in range(6, 9):
        short = float(f"{number:.{digits}g}")
        if abs(short) < 3.4e38 and struct.pack("f", short) == struct.pack("f", number):
            return short
    return number


def spans(registers: Sequence[Register]) -> list[tuple[Read, list[Register]]]:
    """Reads in their order, with what each covers. Only neighbours merge: a gap may be unmapped."""
    reads: list[tuple[Read, list[Register]]] = []
    for each in registers:
        if reads and (last := reads[-1][0]).table == each.table:
            low = min(each.address, last.address)
            count = max(each.address + each.count, last.address + last.count) - low
            if count <= min(each.count + last.count, MOST_IN_ONE_READ):
                reads[-1] = (Read(each.table, low, count), [*reads[-1][1], each])
                continue
        reads.append((Read(each.table, each.address, each.count), [each]))
    return reads
