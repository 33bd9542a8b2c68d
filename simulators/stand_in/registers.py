"""A stand-in's side of Modbus."""

import struct
from typing import Literal

from pydantic import Field

from simulators.stand_in.device import StandIn
from simulators.stand_in.tables import Spot, Value
from simulators.wire import modbus
from simulators.wire.modbus import ModbusError

_READS = {1: "coil", 2: "discrete", 3: "holding", 4: "input"}
_BYTES = {"uint16": 2, "int16": 2, "uint32": 4, "int32": 4, "float32": 4, "float64": 8}
_MOST_FLOAT32 = 3.4e38


class Register(Spot):
    table: Literal["coil", "discrete", "holding", "input"]
    address: int = Field(ge=0, le=0xFFFF)
    type: Literal["uint16", "int16", "uint32", "int32", "float32", "float64", "text"] = "uint16"
    word_order: Literal["big", "little"] = "big"
    bit: int | None = Field(default=None, ge=0, le=31)
    length: int = Field(default=1, ge=1, le=125)

    @property
    def addresses(self) -> range:
        count = self.length if self.type == "text" else _BYTES[self.type] // 2
        return range(self.address, self.address + count)

    def words(self, raw: Value, before: list[int]) -> list[int]:
        """A number that does not fit saturates."""
        size, is_signed = 2 * len(self.addresses), self.type.startswith("int")
        if isinstance(raw, str):
            data = raw.encode("ascii", "replace")[:size].ljust(size, b"\0")
        elif self.table in ("coil", "discrete"):
            return [round(raw) != 0]
        elif self.bit is not None:
            others = int.from_bytes(self._joined(before)) & ~(1 << self.bit)
            data = (others | (round(raw) != 0) << self.bit).to_bytes(size)
        elif self.type == "float32":
            data = struct.pack(">f", max(-_MOST_FLOAT32, min(_MOST_FLOAT32, raw)))
        elif self.type == "float64":
            data = struct.pack(">d", raw)
        else:
            least = -(256**size) // 2 * is_signed
            number = round(max(least, min(least + 256**size - 1, raw)))
            data = number.to_bytes(size, signed=is_signed)
        return self._ordered([int.from_bytes(data[at : at + 2]) for at in range(0, size, 2)])

    def number(self, words: list[int]) -> float:
        data = self._joined(words)
        if self.type.startswith("float"):
            return float(struct.unpack(">f" if len(data) == 4 else ">d", data)[0])
        return int.from_bytes(data, signed=self.type.startswith("int"))

    def _ordered(self, words: list[int]) -> list[int]:
        return words[::-1] if self.word_order == "little" else words

    def _joined(self, words: list[int]) -> bytes:
        return b"".join(word.to_bytes(2) for word in self._ordered(words))


class ModbusStandIn(StandIn[Register]):
    """It has only the addresses that its table gives."""

    def handle(self, function: int, address: int, count: int, data: bytes) -> bytes:
        self.world.sync()
        if function in _READS:
            registers = self._table(_READS[function])
            packed = modbus.pack_registers(registers, address, count)
            bits = [bool(bit) for bit in packed[1::2]]
            return packed if function > 2 else modbus.pack_bits(bits, 0, count)
        if function == 5 and count not in (0, 0xFF00):
            raise ModbusError(modbus.BAD_VALUE)
        if function == 15:
            words = [data[bit // 8] >> bit % 8 & 1 for bit in range(count)]
        elif function == 16:
            words = list(struct.unpack(f">{count}H", data))
        else:
            words = [count if function == 6 else count // 0xFF00]
        place = "coil" if function in (5, 15) else "holding", range(address, address + len(words))

        def raw_at(spot: Register) -> list[float] | None:
            return [spot.number(words)] if (spot.table, spot.addresses) == place else None

        if not self.write(raw_at):
            is_writable = any(map(raw_at, self.targets))
            raise ModbusError(modbus.BAD_VALUE if is_writable else modbus.BAD_ADDRESS)
        return b""

    def _table(self, table: str) -> dict[int, int]:
        registers: dict[int, int] = {}
        for spot, raw in self.shown():
            if spot.table == table:
                words = spot.words(raw, [registers.get(at, 0) for at in spot.addresses])
                registers.update(zip(spot.addresses, words, strict=True))
        return registers
