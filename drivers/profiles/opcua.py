"""Profiles for OPC UA."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Self, cast

from asyncua import ua
from pydantic import Field, model_validator

from drivers.base import Driver, Setup
from drivers.errors import WrongDevice
from drivers.links.common import NotSent
from drivers.links.opcua import OBJECTS, BrowseName, Call, OpcUaLink, Value, Write
from drivers.links.opcua_security import SessionOptions
from drivers.profiles.driver import Bus, Sample
from drivers.profiles.kinds import driver_for
from drivers.profiles.model import Check, Command, Fault, Point, Profile, Sensor, Setting, Switch
from drivers.profiles.nodes import Node, Place, Target, TypeName, parse_node, parse_path
from protocol.model import InputError, Name
from protocol.permit import Permit


class NodeCheck(Node, Check):
    pass


class NodeSetting(Node, Setting):
    pass


class NodeSensor(Node, Sensor):
    pass


class NodeFault(Node, Fault):
    pass


class NodeSwitch(Target, Switch):
    read_back: NodeCheck | None = None

    @model_validator(mode="after")
    def _sends_something(self) -> Self:
        if self.value is None and self.method is None:
            raise InputError("give a value to write, or a method to call")
        if (self.value is None) != (self.type is None):
            raise InputError("goes with value: give both or neither", "type")
        return self


class NodeCommand(Target, Command):
    type: TypeName
    start: NodeSwitch | None = None
    stop: NodeSwitch | None = None
    read_back: Node | None = None


class OpcUaProfile(Profile):
    namespaces: dict[Name, Place] = Field(default_factory=dict)
    """The prefixes that paths use, and their URIs. A name with no prefix is OPC UA's own."""
    root: Place | None = None
    """Where paths start, from the server's Objects folder."""
    identity: NodeCheck
    marks: Mapping[Name, NodeCheck] = Field(default_factory=dict)
    settings: Mapping[Name, NodeSetting] = Field(default_factory=dict)
    readings: Mapping[Name, NodeSensor] = Field(default_factory=dict)
    faults: Mapping[Name, NodeFault] = Field(default_factory=dict)
    commands: Mapping[Name, NodeCommand] = Field(default_factory=dict)

    def driver(self, setup: Setup) -> Driver:
        options = SessionOptions.model_validate(setup.device.options)
        return driver_for(setup, self, OpcUaBus(setup, self, options))

    def nodes(self) -> Iterator[tuple[tuple[str, ...], Node]]:
        """Every node that it names, with the keys that lead there."""

        def within(keys: tuple[str, ...], node: Node) -> Iterator[tuple[tuple[str, ...], Node]]:
            yield keys, node
            for key, value in node:
                if isinstance(value, Node):
                    yield from within((*keys, key), value)

        yield ("identity",), self.identity
        for table in ("marks", "settings", "readings", "faults", "commands"):
            for name, node in getattr(self, table).items():
                yield from within((table, name), node)

    @model_validator(mode="after")
    def _paths_can_be_followed(self) -> Self:
        if self.root:
            parse_path(self.root, self.namespaces, "root")
        for keys, node in self.nodes():
            for key in ("path", "method"):
                if path := getattr(node, key, None):
                    parse_path(path, self.namespaces, *keys, key)
        return self


def sample_of(value: Value) -> Sample:
    raw = value.value.DisplayName if isinstance(value.value, ua.EUInformation) else value.value
    raw = raw.Text if isinstance(raw, ua.LocalizedText) else raw
    if isinstance(raw, str):
        return Sample(raw, value.quality)
    return (
        Sample(float(raw), value.quality) if isinstance(raw, int | float) else Sample(None, "bad")
    )


class OpcUaBus(Bus):
    def __init__(self, setup: Setup, profile: OpcUaProfile, options: SessionOptions) -> None:
        self._device, self._profile = setup.name, profile
        self._link = OpcUaLink(setup, options.security)
        self._found: dict[tuple[str | None, ...], ua.NodeId] = {}
        self._children: dict[ua.NodeId, dict[BrowseName, ua.NodeId]] = {}

    async def identify(self, point: Check, describe: Callable[[Sample], str]) -> str:
        async def discover() -> str:
            self._found, self._children = {}, {}
            await self._find(cast(Node, point))
            identity = describe((await self.read([point]))[0])
            for _, node in self._profile.nodes():
                await self._find(node)
            return identity

        return await self._link.identify(discover)

    async def read(self, points: Sequence[Point]) -> list[Sample]:
        values = await self._link.read(*(self._id(cast(Node, point)) for point in points))
        return [sample_of(value) for value in values]

    async def act(self, permit: Permit, point: Point, raw: float | None) -> None:
        await self._link.act(self._device, permit, self._command(cast(Target, point), raw))

    async def halt(self, point: Point, raw: float | None) -> None:
        await self._link.halt(self._command(cast(Target, point), raw))

    async def close(self) -> None:
        await self._link.close()

    def _command(self, target: Target, raw: float | None) -> Call | Write:
        values = () if raw is None else (target.variant(raw),)
        if target.method:
            return Call(self._id(target), self._id(target, target.method), values)
        return Write(self._id(target), *values)

    def _id(self, node: Node, method: str | None = None) -> ua.NodeId:
        if (found := self._found.get((node.node, node.path, method))) is None:
            raise NotSent(f"{self._device} is not connected")
        return found

    async def _find(self, node: Node) -> None:
        if node.node:
            uri, identifier = parse_node(node.node)
            if (found := await self._link.find(uri, identifier)) is None:
                raise WrongDevice(f"{self._device}'s server has no node {node.node}")
        else:
            found = await self._follow(
                OBJECTS, "/".join(filter(None, (self._profile.root, node.path)))
            )
        self._found[node.node, node.path, None] = found
        if isinstance(node, Target) and node.method:
            self._found[node.node, node.path, node.method] = await self._follow(found, node.method)

    async def _follow(self, node: ua.NodeId, path: str) -> ua.NodeId:
        for step in parse_path(path, self._profile.namespaces):
            if node not in self._children:
                self._children[node] = await self._link.browse(node)
            if step not in self._children[node]:
                raise WrongDevice(
                    f"{self._device}'s server has no {step.name} in {step.namespace}, for {path}"
                )
            node = self._children[node][step]
        return node


PROFILE = OpcUaProfile
