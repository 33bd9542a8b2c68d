"""Drafts a profile from a SiLA server's own features. It runs none of their commands."""

import re
from collections.abc import Iterator
from itertools import count
from math import isfinite

from drivers.errors import WrongDevice
from drivers.links.sila import SilaLink
from drivers.profiles.model import MAX_POINTS, PROFILE_FORMAT
from drivers.profiles.sila import FEATURE
from drivers.sila.messages import Command, Feature, Slot
from drivers.sila.server import Server
from drivers.toml_text import quoted

MAX_FEATURES = 64
_CORE = "org.silastandard/core"
_SIMULATION = f"{_CORE}/SimulationController/v1"
_LONGEST_UNIT = 32


async def draft(device: str, link: SilaLink) -> str:
    """No command has a safe state, so the station refuses it until a person gives them."""
    found = _Draft(Server(device, link))
    try:
        await found.server.identify(found.browse)
    finally:
        await link.close()
    return "\n".join([*found.lines, ""])


class _Draft:
    def __init__(self, server: Server) -> None:
        self.server = server
        self.lines: list[str] = []
        self._names: set[str] = set()
        self._feature: list[str] = []

    async def browse(self) -> str:
        kind = await self.server.about("ServerType")
        listed = await self.server.about("ImplementedFeatures")
        if not (kind and listed and kind.isprintable() and "{" not in kind):
            raise WrongDevice("the server gives no sound ServerType and ImplementedFeatures")
        if len(listed) > MAX_FEATURES:
            raise WrongDevice(f"the server has more than {MAX_FEATURES} features")
        own = [each for each in listed if re.fullmatch(FEATURE, each) and _CORE not in each]
        self.lines = [
            "# Drafted from the server's features. Delete what the station should not use.",
            f"format = {PROFILE_FORMAT}",
            'protocol = "sila"',
            f"name = {quoted(kind)}",
            *(f"feature = {quoted(each)}" for each in own[:1]),
            f'identity = {{ property = "ServerType", matches = {quoted(kind)} }}',
        ]
        if _SIMULATION in listed:
            self._feature = [f"feature = {quoted(_SIMULATION)}"]
            advice = 'advice = "switch the server to its real mode"'
            self._add("settings.simulated", 'property = "SimulationMode"', "equals = 0", advice)
        for name in own:
            self._feature = [] if name == own[0] else [f"feature = {quoted(name)}"]
            try:
                self._draft(await self.server.feature(name))
            except WrongDevice as error:
                self._note(quoted(str(error)))
        if len(self._names) > MAX_POINTS:
            self._note(f"A profile has at most {MAX_POINTS} of these. Delete the rest.")
        return str(kind)

    def _draft(self, feature: Feature) -> None:
        readable = {
            place: slot
            for each in feature.properties.values()
            for place, slot in each.value.slots.items()
        }
        for place, slot in readable.items():
            if _is_usable(slot):
                lines = [f"property = {quoted(place)}", *_words(slot), *_unit(slot), *_range(slot)]
                self._add(f"readings.{self._name(place)}", *lines)
            else:
                self._note(f"The property {place} is no single number.")
        for name, command in feature.commands.items():
            slots = command.parameters.slots
            numbers = [it for it in command.responses.slots.items() if _is_number(it[1])]
            settable = [place for place, slot in slots.items() if _is_usable(slot)]
            if any(slot.type is None for slot in slots.values()):
                self._note(f"The command {name} has a parameter that a profile cannot give.")
            elif numbers:
                for place, slot in numbers:
                    self._measurement(name, command, place, slot)
            elif settable:
                self._control(name, command, settable[0], readable)
            else:
                takes = f" It takes {', '.join(slots)}." if slots else ""
                self._note(f"The command {name} sets no number. It may be a start or stop.{takes}")

    def _control(self, name: str, command: Command, place: str, readable: dict[str, Slot]) -> None:
        slot = command.parameters.slots[place]
        lines = [f"command = {quoted(name)}", f"parameter = {quoted(place)}"]
        lines += [f'type = "{slot.type}"', *_words(slot), *_unit(slot), *_range(slot)]
        lines += [*_choices(slot), *_to_fill_in(command, place)]
        if slot.limits:
            lines.append(f"# The server takes {slot.limits}.")
        if len(_range(slot)) < 2:
            lines.append("# Give the min and max that are safe on this bench.")
        lines.append("# Give safe, the value that makes it safe, or else stop.")
        twin = readable.get(place)
        if twin and (twin.type, twin.unit, _words(twin)) == (slot.type, slot.unit, _words(slot)):
            lines += [f"read_back.{it}" for it in (f"property = {quoted(place)}", *_words(slot))]
        else:
            lines.append("# Give read_back.property, the property that confirms it.")
        self._add(f"commands.{self._name(name)}", *lines)

    def _measurement(self, name: str, command: Command, place: str, slot: Slot) -> None:
        """A dose may answer with a number too, and only a person can tell it from a measurement."""
        several = len(command.responses.slots) > 1
        lines = [f"[measurements.{self._name(f'{name}.{place}' if several else name)}]"]
        lines += [*self._feature, f"command = {quoted(name)}", f"response = {quoted(place)}"]
        lines += [*_unit(slot), *_range(slot), *_to_fill_in(command, None)]
        self._note(f"Use this only if {name} moves no material and leaves nothing on.")
        self.lines += (f"# {line}" for line in lines)

    def _add(self, table: str, *lines: str) -> None:
        self.lines += ["", f"[{table}]", *self._feature, *lines]

    def _note(self, text: str) -> None:
        self.lines += ["", f"# {text}"]

    def _name(self, place: str) -> str:
        stem = re.sub(r"(?<=[a-z]{2})(?=[A-Z])|\.", "_", place).lower()[:56]
        names = (stem if number == 1 else f"{stem}_{number}" for number in count(1))
        self._names.add(name := next(name for name in names if name not in self._names))
        return name


def _is_number(slot: Slot) -> bool:
    return slot.type in ("real", "integer")


def _is_usable(slot: Slot) -> bool:
    return slot.type is not None and (slot.type != "string" or bool(slot.choices))


def _words(slot: Slot) -> list[str]:
    if slot.type != "string":
        return []
    words = enumerate(dict.fromkeys(map(str, slot.choices)))
    return [f"words = {{ {', '.join(f'{quoted(word)} = {number}' for number, word in words)} }}"]


def _choices(slot: Slot) -> list[str]:
    allowed = sorted({each for each in slot.choices if _is_number(slot) and slot.allows(each)})
    return [f"choices = {allowed}"] if allowed else []


def _unit(slot: Slot) -> list[str]:
    if len(slot.unit) > _LONGEST_UNIT:
        return [f"# Give a shorter unit than {quoted(slot.unit)}."]
    return [f"unit = {quoted(slot.unit)}"] if slot.unit else []


def _range(slot: Slot) -> list[str]:
    """Only the ends that the server itself gives, and takes."""
    if slot.type in ("boolean", "string"):
        ends = [0.0, len(set(slot.choices)) - 1 if slot.choices else 1]
    elif allowed := [float(each) for each in slot.choices if slot.allows(each)]:
        ends = [min(allowed), max(allowed)]
    elif slot.type == "integer":
        ends = [slot.low + slot.excludes_low, slot.high - slot.excludes_high]
    else:
        ends = [slot.low, slot.high]
    return [
        f"{key} = {str(end).removesuffix('.0')}"
        for key, end in zip(("min", "max"), ends, strict=True)
        if ends[0] < ends[1] and isfinite(end) and (slot.type != "real" or slot.allows(end))
    ]


def _to_fill_in(command: Command, varied: str | None) -> Iterator[str]:
    for place, slot in command.parameters.slots.items():
        if place != varied:
            about = filter(None, (slot.type, slot.unit and f"in {quoted(slot.unit)}", slot.limits))
            key = quoted(place) if "." in place else place
            yield f"# Give arguments.{key}: {', '.join(about)}."
    if command.errors:
        errors = ", ".join(command.errors)
        yield f"# List as refusals those of its errors that mean that nothing was done: {errors}."
