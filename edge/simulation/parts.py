"""What the converter's files share."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple

if TYPE_CHECKING:
    from interlocks.rules.sensor import SensorRule
    from protocol.layout import Layout

Table = dict[str, Any]
SERIAL = "sim/{name}"
MODBUS_TCP, OPC_UA = "tcp://127.0.0.1:{port}", "opc.tcp://127.0.0.1:{port}"
HTTP, MJPEG = "http://127.0.0.1:{port}", "http://127.0.0.1:{port}/stream"


@dataclass
class Facts:
    """What the station's files say."""

    layout: "Layout"
    sensor_rules: "list[SensorRule]"
    notes: list[str] = field(default_factory=list)
    """Where the simulation falls short of them, for whoever starts it."""


class Derived(NamedTuple):
    bench: Table
    """The device's table in bench.toml, but for its port."""
    options: Table | None = None
    """Its driver's options in the copy, where the station's own describe the real device."""


class Simulator(NamedTuple):
    address: str
    derive: Callable[[str, Facts], Derived]


def rounded(*millimetres: float) -> list[float]:
    return [round(mm, 6) for mm in millimetres]
