"""Where a value is on an OPC UA server. Never by namespace index, which a restart can change."""

import re
from collections.abc import Mapping
from typing import Annotated, Literal, Self

from asyncua import ua
from pydantic import Field, model_validator

from drivers.links.opcua import UA, BrowseName
from drivers.profiles.model import Point
from protocol.model import InputError
from protocol.names import require

Place = Annotated[str, Field(min_length=1, max_length=1000)]
TypeName = Literal[
    "bool", "int8", "uint8", "int16", "uint16", "int32", "uint32", "float32", "float64"
]

VARIANTS: dict[TypeName, str] = {
    "bool": "Boolean", "int8": "SByte", "uint8": "Byte", "int16": "Int16", "uint16": "UInt16",
    "int32": "Int32", "uint32": "UInt32", "float32": "Float", "float64": "Double",
}  # fmt: skip

_NODE = re.compile(r"(?:nsu=([^;]+);)?([isgb]=.+)")
_STEP = r"(?:([\w-]+):)?((?:&.|[^&/:])+)"


def parse_node(text: str) -> tuple[str, ua.NodeId]:
    """The namespace's URI, and the identifier within it."""
    problem = 'must be like "nsu=URI;s=Name" or "nsu=URI;i=42"; an ns= index can change'
    if not (parts := _NODE.fullmatch(text)):
        raise InputError(problem, "node")
    try:
        return parts[1] or UA, ua.NodeId.from_string(parts[2])
    except ua.UaError:
        raise InputError(problem, "node") from None


def parse_path(text: str, namespaces: Mapping[str, str], *key: str) -> list[BrowseName]:
    if not re.fullmatch(f"{_STEP}(?:/{_STEP})*", text):
        raise InputError("must be like prefix:Name/prefix:Name, with & before a name's / : &", *key)
    return [
        BrowseName(
            namespaces[require(prefix, namespaces, "namespace", *key)] if prefix else UA,
            re.sub("&(.)", r"\1", name),
        )
        for prefix, name in re.findall(_STEP, text)
    ]


def escape(name: str) -> str:
    return re.sub("[&/:]", r"&\g<0>", name)


class Node(Point):
    node: Place | None = None
    """`nsu=URI;` and then `s=`, `i=`, `g=` or `b=`. Not `ns=`, which a restart can change."""
    path: Place | None = None
    """Or browse names joined by `/`, from `root`. Write `&` before a `/`, `:` or `&` in a name."""

    @model_validator(mode="after")
    def _is_in_one_place(self) -> Self:
        if (self.node is None) == (self.path is None):
            raise InputError("give either node or path")
        if self.node:
            parse_node(self.node)
        return self


class Target(Node):
    """A variable to write, or an object whose method takes the value as its one argument."""

    type: TypeName | None = None
    """Of a value that is sent."""
    method: Place | None = None
    """Call this method of the object, with the value, if any, as its one argument."""

    @property
    def raw_step(self) -> float:
        return 0 if self.type in ("float32", "float64") else 1

    @property
    def raw_range(self) -> tuple[float, float]:
        if self.type == "bool":
            return 0, 1
        if self.type is None or not self.raw_step:
            return -3.4e38, 3.4e38
        size = 1 << int(self.type.partition("int")[2])
        return (0, size - 1) if self.type.startswith("u") else (-size // 2, size // 2 - 1)

    @property
    def reads_itself(self) -> bool:
        return self.method is None

    def variant(self, raw: float) -> ua.Variant:
        assert self.type
        number = round(raw) if self.raw_step else raw
        value = bool(number) if self.type == "bool" else number
        return ua.Variant(value, ua.VariantType[VARIANTS[self.type]])
