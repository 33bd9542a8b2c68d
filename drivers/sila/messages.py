"""A feature's messages, as single values named by dotted paths.

The library parses the definitions and does the encoding. Its own validation is not used, since
that follows the addresses and runs the patterns that a server gives.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import lru_cache
from itertools import islice
from math import inf, isfinite
from typing import Any

from sila import framework as sila

Scalar = bool | int | float | str

MAX_DEPTH, MAX_VALUES = 8, 256
_TYPES = {
    sila.Real: "real",
    sila.Integer: "integer",
    sila.Boolean: "boolean",
    sila.String: "string",
}


@dataclass(frozen=True)
class Slot:
    """One value of a message, and its constraints."""

    type: str | None
    """None for a list, a date or anything else that a profile cannot use."""
    unit: str = ""
    low: float = -inf
    high: float = inf
    excludes_low: bool = False
    excludes_high: bool = False
    choices: tuple[Scalar, ...] = ()

    @property
    def limits(self) -> str:
        """In words, with no control character. Empty if it has none."""
        parts = [f"one of {', '.join(map(repr, self.choices))}"] if self.choices else []
        if isfinite(self.low):
            parts.append(f"{'above' if self.excludes_low else 'at least'} {self.low:.15g}")
        if isfinite(self.high):
            parts.append(f"{'below' if self.excludes_high else 'at most'} {self.high:.15g}")
        return " and ".join(parts)

    def allows(self, value: Scalar) -> bool:
        kinds = {"real": (int, float), "integer": (int,), "boolean": (bool,), "string": (str,)}
        if type(value) not in kinds.get(self.type or "", ()):
            return False
        if self.choices and value not in self.choices:
            return False
        return isinstance(value, str) or (
            (self.low < value if self.excludes_low else self.low <= value)
            and (value < self.high if self.excludes_high else value <= self.high)
        )


class Message:
    def __init__(self, elements: Mapping[str, sila.Element]) -> None:
        self._type: Any = sila.Structure.create(dict(elements))
        self.slots = dict(islice(_slots(self._type, "", 0), MAX_VALUES))

    def encode(self, values: Mapping[str, Scalar]) -> bytes:
        """With a value for every slot."""
        return bytes(_built(self._type, "", values).encode())

    def decode(self, message: bytes) -> dict[str, Any]:
        """Leaves out what is missing, and everything if the message is not sound."""
        try:
            return dict(_values(self._type.decode(message), ""))
        except Exception:  # The library raises many kinds.
            return {}


@dataclass(frozen=True)
class Property:
    method: str
    is_observable: bool
    value: Message


@dataclass(frozen=True)
class Command:
    method: str
    is_observable: bool
    parameters: Message
    responses: Message
    errors: tuple[str, ...]


class Feature:
    def __init__(self, defined: sila.Feature) -> None:
        service = f"/{defined.rpc_package}.{defined.identifier}"
        self.properties = {
            name: Property(
                f"{service}/{'Subscribe' if each.observable else 'Get'}_{name}",
                each.observable,
                Message({name: sila.Element(name, name, data_type=each.data_type)}),
            )
            for name, each in defined.properties.items()
        }
        self.commands = {
            name: Command(
                f"{service}/{name}",
                each.observable,
                Message(each.parameters),
                Message(each.responses),
                tuple(each.errors),
            )
            for name, each in defined.commands.items()
        }


@lru_cache(maxsize=64)  # A device that is unfit is connected to four times a second.
def parse_feature(definition: bytes) -> Feature:
    return Feature(sila.Feature.from_definition(definition.decode("utf-8-sig")))


def _within(path: str, element: sila.Element) -> str:
    return f"{path}.{element.identifier}".removeprefix(".")


def _slots(kind: Any, path: str, depth: int) -> Iterator[tuple[str, Slot]]:
    if depth > MAX_DEPTH:
        yield path, Slot(None)
    elif issubclass(kind, sila.Structure):
        for element in kind.elements.values():
            yield from _slots(element.data_type, _within(path, element), depth + 1)
    elif issubclass(kind, sila.Custom):
        yield from _slots(kind.data_type, path, depth + 1)
    elif issubclass(kind, sila.Constrained) and kind.data_type in _TYPES:
        yield path, _constrained(_TYPES[kind.data_type], kind.constraints)
    else:
        yield path, Slot(_TYPES.get(kind))


def _constrained(kind: str, constraints: list[Any]) -> Slot:
    found: dict[str, Any] = {}
    for each in constraints:
        if isinstance(each, sila.Unit):
            found["unit"] = each.label
        elif isinstance(each, sila.Set):
            found["choices"] = tuple(choice.value for choice in each.values)
        elif isinstance(each, sila.MinimalInclusive | sila.MinimalExclusive):
            is_open = isinstance(each, sila.MinimalExclusive)
            found |= {"low": each.value.value, "excludes_low": is_open}
        elif isinstance(each, sila.MaximalInclusive | sila.MaximalExclusive):
            is_open = isinstance(each, sila.MaximalExclusive)
            found |= {"high": each.value.value, "excludes_high": is_open}
    return Slot(kind, **found)


def _built(kind: Any, path: str, values: Mapping[str, Scalar]) -> Any:
    if issubclass(kind, sila.Structure):
        parts = kind.elements.items()
        return kind({key: _built(it.data_type, _within(path, it), values) for key, it in parts})
    if issubclass(kind, sila.Custom | sila.Constrained):
        return kind(_built(kind.data_type, path, values))
    return kind(values[path])


def _values(decoded: Any, path: str) -> Iterator[tuple[str, Any]]:
    if isinstance(decoded, sila.Structure):
        for key, part in decoded.value.items():
            yield from _values(part, _within(path, decoded.elements[key]))
    elif isinstance(decoded, sila.Custom | sila.Constrained):
        yield from _values(decoded.value, path)
    elif isinstance(decoded, sila.List):
        yield path, [value for item in decoded.value for _, value in _values(item, "")]
    elif type(decoded) in _TYPES:
        yield path, decoded.value
