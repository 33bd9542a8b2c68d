"""A stand-in on OPC UA, with no security."""

from functools import partial
from typing import Annotated, Any

from asyncua import Node, ua
from pydantic import Field, Strict

from simulators.config import BenchError
from simulators.device import Context
from simulators.stand_in import device
from simulators.stand_in.tables import Spot, StandInOptions
from simulators.wire.opcua import OpcUaDevice
from simulators.wire.tcp import TcpOptions

_OWN = "urn:stationd:stand-in"
Named = Annotated[tuple[str, str], Strict(False)]  # a namespace's URI, and a name or id in it
Path = Annotated[tuple[Named, ...], Strict(False)]
Where = tuple[Named | None, Path]


class Place(Spot):
    node: Named | None = None
    path: Path = Field(default=())  # from that node, or else from the Objects folder
    method: Path = Field(default=())  # from there

    @property
    def where(self) -> Where:
        return self.node, self.path + self.method


class OpcUaOptions(StandInOptions[Place], TcpOptions):
    pass


class Model(device.StandIn[Place], OpcUaDevice):
    Options = OpcUaOptions
    FAULTS = OpcUaDevice.FAULTS | device.FAULTS | {"bad_status"}
    COMMANDS = device.COMMANDS

    def __init__(self, name: str, options: OpcUaOptions, context: Context) -> None:
        super().__init__(name, options, context)
        self._targets = {spot.where: spot for spot in self.targets}
        written = [where for where, spot in self._targets.items() if not spot.method]
        self._variables = dict.fromkeys([*(spot.where for spot, _ in self.shown()), *written])
        self._nodes: dict[Where, Node] = {}

    @property
    def hears(self) -> bool:
        return super().hears and self.has_power

    async def build(self) -> None:
        space, value = self.opcua.iserver.aspace, ua.AttributeIds.Value
        for where in {**self._variables, **self._targets}:
            node = await self._node(*where)
            if where in self._variables:
                space.set_attribute_value_callback(node.nodeid, value, partial(self._read, where))
            if where in self._variables and where in self._targets:
                await node.set_writable()
                space.set_attribute_value_setter(node.nodeid, value, partial(self._written, where))

    async def _node(self, start: Named | None, path: Path) -> Node:
        """The one that is there, or else a new one."""
        if (start, path) not in self._nodes:
            self._nodes[start, path] = await self._make(start, path)
        return self._nodes[start, path]

    async def _make(self, start: Named | None, path: Path) -> Node:
        server, where = self.opcua, (start, path)
        own = await server.register_namespace(_OWN)
        if path:
            parent = await self._node(start, path[:-1])
            node_id = ua.NodeId(f"node {len(self._nodes)}", own)
            name = ua.QualifiedName(path[-1][1], await server.register_namespace(path[-1][0]))
            for child in await parent.get_children_descriptions():
                if child.BrowseName == name:
                    return server.get_node(child.NodeId)
        elif start:
            try:
                identifier = ua.NodeId.from_string(start[1]).Identifier
            except ua.UaError:
                raise BenchError(f"devices.{self.name}: {start[1]!r} is no node's id") from None
            node_id = ua.NodeId(identifier, await server.register_namespace(start[0]))
            parent, name = server.nodes.objects, ua.QualifiedName(f"node {len(self._nodes)}", own)
            if node_id in server.iserver.aspace:
                return server.get_node(node_id)
        else:
            return server.nodes.objects
        if where in self._variables:
            return await parent.add_variable(node_id, name, 0.0)
        if where in self._targets:
            return await parent.add_method(node_id, name, partial(self._called, where), [], [])
        return await parent.add_object(node_id, name)

    def _read(self, where: Where, *_: object) -> ua.DataValue:
        self.world.sync()
        raw = {where: 0.0, **{spot.where: raw for spot, raw in self.shown()}}[where]
        fault = self.faults.get("bad_status")
        status = "Uncertain" if fault and fault.value == "uncertain" else "BadSensorFailure"
        code = ua.StatusCode(getattr(ua.StatusCodes, status if fault else "Good"))
        return ua.DataValue(ua.Variant(raw), code)

    def _written(self, where: object, _node: object, _attribute: object, data: Any) -> None:
        self._take(where, [data.Value])

    async def _called(self, where: object, _parent: object, *arguments: Any) -> Any:
        is_taken = self._take(where, list(arguments))
        return [] if is_taken else ua.StatusCode(ua.StatusCodes.BadInvalidArgument)

    def _take(self, where: object, variants: list[Any]) -> bool:
        raws = [float(variant.Value) for variant in variants]
        is_taken = self.write(lambda spot: raws if spot.where == where else None)
        if self.reply_is_dropped():
            self.hang_up()  # the only way in which OPC UA loses one answer
        return is_taken
