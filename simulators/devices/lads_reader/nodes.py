"""A plate reader's address space: hand-made nodes under LADS browse names."""

from collections.abc import Awaitable, Callable, Mapping
from datetime import UTC, datetime
from typing import Any

from asyncua import Node, Server, ua

from simulators.colour import WAVELENGTHS_NM

Method = Callable[..., Awaitable[Any]]
_MODELS = [f"http://opcfoundation.org/UA/{name}/" for name in ("DI", "AMB", "Machinery", "LADS")]
_VENDOR = "urn:stationd:sim"
_DEVICE_SET = 5001
_FIRST_VALUES: dict[str, float | list[float]] = {
    "Wavelengths": WAVELENGTHS_NM.tolist(),
    "Spectrum": [0.0] * len(WAVELENGTHS_NM),
    "ScanCount": 0.0,
    "ScannedWell": -1.0,
    "Fluorescence": 0.0,
}


class ReaderNodes:
    def __init__(self, server: Server) -> None:
        self._server = server
        self.values = dict(_FIRST_VALUES)
        self._sensors: dict[str, Node] = {}

    async def build(self, serial_number: str, methods: Mapping[str, Method]) -> None:
        server = self._server
        di, _, _, lads, own = [await server.register_namespace(u) for u in (*_MODELS, _VENDOR)]

        def named(namespace: int, name: str) -> tuple[Any, Any]:
            return ua.NodeId(0, own), ua.QualifiedName(name, namespace)

        async def state_machine(parent: Node, name: str, state: str) -> tuple[Node, Node]:
            machine = await parent.add_object(*named(lads, name))
            text = ua.LocalizedText(state, "en")
            return machine, await machine.add_variable(*named(0, "CurrentState"), text)

        devices = await server.nodes.objects.add_object(
            ua.NodeId(_DEVICE_SET, di), ua.QualifiedName("DeviceSet", di)
        )
        device = await devices.add_object(*named(own, "PlateReader"))
        await device.add_property(*named(di, "SerialNumber"), serial_number)
        await state_machine(device, "DeviceState", "Operate")
        units = await device.add_object(*named(lads, "FunctionalUnitSet"))
        unit = await units.add_object(*named(own, "Reader"))
        machine, self._state = await state_machine(unit, "FunctionalUnitState", "Stopped")
        properties = ua.Argument(
            Name="Properties", DataType=ua.NodeId(ua.ObjectIds.KeyValuePair), ValueRank=1
        )
        for name, method in methods.items():
            await machine.add_method(
                *named(lads, name), method, [properties] * (name == "Start"), []
            )
        functions = await unit.add_object(*named(lads, "FunctionSet"))
        for name, value in self.values.items():
            function = await functions.add_object(*named(own, name))
            self._sensors[name] = await function.add_variable(*named(lads, "SensorValue"), value)

    async def publish(self, state: str, status: str) -> None:
        """Write the values, and only then the state that says that they are ready."""
        code = ua.StatusCode(getattr(ua.StatusCodes, status))
        for name, node in self._sensors.items():
            variant = ua.Variant(self.values[name], ua.VariantType.Double)
            data = ua.DataValue(variant, code, SourceTimestamp=datetime.now(UTC))
            await self._server.write_attribute_value(node.nodeid, data)
        await self._state.write_value(ua.LocalizedText(state, "en"))

    def reset(self) -> None:
        self.values = dict(_FIRST_VALUES)
