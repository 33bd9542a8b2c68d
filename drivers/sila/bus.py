"""Finds a profile's points among the server's features, and reads and sends them."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple, TypeVar, cast

from drivers.errors import Misconfigured, NotDone
from drivers.links.common import NotSent
from drivers.profiles import sila as profiles
from drivers.profiles.driver import Bus, Sample
from drivers.profiles.model import Check, Point
from drivers.profiles.sila import Invocation, SilaCommand, SilaMeasurement, SilaProfile
from drivers.sila.messages import Command, Feature, Property, Scalar, Slot
from drivers.sila.server import Server
from protocol.model import InputError
from protocol.names import require
from protocol.permit import Permit

T = TypeVar("T")

_BAD = Sample(None, "bad")


class Call(NamedTuple):
    command: Command
    parameter: str | None
    """The one that varies."""
    response: str = ""


class SilaBus(Bus):
    def __init__(self, device: str, profile: SilaProfile, server: Server) -> None:
        self._device, self._profile, self._server = device, profile, server
        # By the point's id: two that look alike may inherit different features.
        self._properties: dict[int, Property] = {}
        self._calls: dict[int, Call] = {}

    async def identify(self, point: Check, describe: Callable[[Sample], str]) -> str:
        misfits: list[str] = []

        async def discover() -> str:
            self._properties, self._calls = {}, {}
            features: dict[str, Feature] = {}
            for keys, each, name in self._profile.points():
                assert name
                features[name] = features.get(name) or await self._server.feature(name)
                try:
                    self._find(each, features[name])
                except InputError as error:
                    misfits.append(f"{self._device}'s profile does not fit: {error.under(*keys)}")
                if keys == ("identity",):
                    if misfits:
                        raise Misconfigured(misfits[0])
                    identity = describe((await self.read([point]))[0])
            return identity

        identity = await self._server.identify(discover)
        if misfits:  # Only now, so that what was found can still be made safe.
            raise Misconfigured(misfits[0])
        return identity

    async def read(self, points: Sequence[Point]) -> list[Sample]:
        """One after another, so that a halt finds the server free."""
        answers: dict[str, dict[str, Any]] = {}
        samples = []
        for point in cast(Sequence[profiles.Property], points):
            asked = self._found(self._properties, point)
            if asked.method not in answers:
                answers[asked.method] = await self._server.read(asked)
            samples.append(_sample(answers[asked.method].get(point.property), point.words))
        return samples

    async def act(self, permit: Permit, point: Point, raw: float | None) -> None:
        await self._server.act(permit, *self._filled_in(point, raw))

    async def halt(self, point: Point, raw: float | None) -> None:
        await self._server.halt(*self._filled_in(point, raw))

    async def measure(self, permit: Permit, point: SilaMeasurement, well: str = "") -> Sample:
        call = self._found(self._calls, point)
        values = self._values(call, point, well)
        responses = await self._server.act(permit, call.command, values, point)
        return _sample(responses.get(call.response), {})

    async def close(self) -> None:
        await self._server.close()

    def _found(self, found: Mapping[int, T], point: Point) -> T:
        if id(point) not in found:
            raise NotSent(f"{self._device} is not connected, or its profile does not fit it")
        return found[id(point)]

    def _filled_in(
        self, point: Point, raw: float | None
    ) -> tuple[Command, dict[str, Scalar], Invocation]:
        call, how = self._found(self._calls, point), cast(Invocation, point)
        value = "" if raw is None else cast(SilaCommand, point).to_send(raw)
        return call.command, self._values(call, how, value), how

    def _values(self, call: Call, how: Invocation, value: Scalar) -> dict[str, Scalar]:
        if call.parameter is None:
            return how.arguments
        if not (slot := call.command.parameters.slots[call.parameter]).allows(value):
            raise NotDone(f"{self._device}'s {call.parameter} {_unfit(value, slot)}")
        return how.arguments | {call.parameter: value}

    def _find(self, point: profiles.OfAFeature, feature: Feature) -> None:
        if isinstance(point, profiles.Property):
            self._properties[id(point)] = _property(point, feature)
        elif isinstance(point, Invocation):
            call = self._calls[id(point)] = _call(point, feature)
            if isinstance(point, SilaCommand) and call.parameter:
                _require_range(point, call.command.parameters.slots[call.parameter])


def _sample(value: object, words: Mapping[str, int]) -> Sample:
    if isinstance(value, str):
        return Sample(words.get(value) if words else value[:257])
    return Sample(float(value)) if isinstance(value, int | float) else _BAD


def _unfit(value: Scalar, slot: Slot) -> str:
    takes = ", ".join(filter(None, (slot.type or "a list or another type", slot.limits[:300])))
    return f"cannot be {value!r}; the server takes {takes}"


def _property(point: profiles.Property, feature: Feature) -> Property:
    name = require(point.property.partition(".")[0], feature.properties, "property", "property")
    slots = feature.properties[name].value.slots
    kind = slots[require(point.property, slots, "element", "property")].type
    wants_text = bool(point.words or getattr(point, "matches", None))
    if kind is None:
        raise InputError("is not a single number, boolean or string", "property")
    if wants_text != (kind == "string"):
        advice = "so it takes no words or matches" if wants_text else "so give words or matches"
        raise InputError(f"is of the type {kind}, {advice}", "property")
    return feature.properties[name]


def _call(point: Invocation, feature: Feature) -> Call:
    command = feature.commands[require(point.command, feature.commands, "command", "command")]
    slots = command.parameters.slots
    for name, value in point.arguments.items():
        if not (slot := slots[require(name, slots, "parameter", "arguments")]).allows(value):
            raise InputError(_unfit(value, slot), "arguments", name)
    for name in point.refusals:
        require(name, command.errors, "defined error", "refusals")
    left = [name for name in slots if name not in point.arguments]
    parameter, response = None, ""
    if isinstance(point, SilaCommand):
        parameter = _one_of(left, point.parameter, "parameter")
        if slots[parameter].type != point.type:
            problem = f"is {point.type}, and {parameter} is {slots[parameter].type or 'not usable'}"
            raise InputError(problem, "type")
    elif isinstance(point, SilaMeasurement):
        responses = command.responses.slots
        response = _one_of([*responses], point.response, "response")
        if responses[response].type in (None, "string"):
            raise InputError("is not a single number", "response")
        texts = [name for name in left if slots[name].type == "string"]
        parameter = point.well and require(point.well, texts, "string parameter", "well")
    if missing := [name for name in left if name != parameter]:
        raise InputError(f"must give {', '.join(missing)}", "arguments")
    return Call(command, parameter, response)


def _one_of(names: list[str], given: str | None, key: str) -> str:
    if given is None and len(names) != 1:
        raise InputError(f"is required; the command has {', '.join(names) or 'none left'}", key)
    return require(given or names[0], names, key, key)


def _require_range(point: SilaCommand, slot: Slot) -> None:
    for key in ("safe", "min", "max"):
        value = getattr(point, key)
        if value is not None and not slot.allows(sent := point.to_send(point.to_raw(value))):
            raise InputError(_unfit(sent, slot), key)
    if slot.choices:
        for value in point.choices or _more_than_a_set_holds(point, len(slot.choices)):
            if not slot.allows(sent := point.to_send(point.to_raw(value))):
                advice = "" if point.choices or point.words else "is required, since the value "
                raise InputError(advice + _unfit(sent, slot), "words" if point.words else "choices")


def _more_than_a_set_holds(point: SilaCommand, size: int) -> list[float]:
    """Of the values that admission would let through; or all of them, if they are fewer."""
    step = abs(point.resolution) or (point.max - point.min) / (size + 1)
    steps = min(round((point.max - point.min) / step), size)
    return [point.min + step * index for index in range(steps + 1)]
