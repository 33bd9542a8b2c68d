"""An asyncua server whose devices are instances of the published LADS types.

`node_opcua/server.js` serves the same devices. Arguments: port, keys' folder, node sets' folder.
"""

import asyncio
import logging
import sys
from datetime import UTC, datetime
from pathlib import Path

from asyncua import Server, ua
from asyncua.common.instantiate_util import instantiate
from asyncua.crypto.permission_rules import User, UserRole

UA = "http://opcfoundation.org/UA/"
DEVICE, UNIT, CONTROL, ARRAY_SENSOR, SENSOR, FUNCTION_SET = 1002, 1003, 1009, 1015, 1016, 1026
PROGRAM_MANAGER, TEMPLATE, RESULT = 1006, 1018, 1021
REFUSED = ua.StatusCode(ua.StatusCodes.BadInvalidState)


class Users:
    def __init__(self, password):
        self._password = password

    def get_user(self, _server, username=None, password=None, certificate=None):
        known = (username, password) == ("stationd", self._password)
        return User(role=UserRole.User) if known else None


class Devices:
    def __init__(self, server, di, lads, own):
        self.server, self.di, self.lads, self.own = server, di, lads, own

    async def add(self, parent, kind, name, namespace=None):
        kind = self.server.get_node(ua.NodeId(kind, self.lads))
        name = ua.QualifiedName(name, namespace or self.own)
        nodes = await instantiate(
            parent, kind, bname=name, idx=self.own, instantiate_optional=False
        )
        return nodes[0]

    async def device(self, name, serial):
        device = await self.add(self.server.get_node(ua.NodeId(5001, self.di)), DEVICE, name)
        await (await device.get_child(f"{self.di}:SerialNumber")).write_value(serial)
        unit = await self.add(await self.child(device, "FunctionalUnitSet"), UNIT, "Main")
        return unit, await self.add(unit, FUNCTION_SET, "FunctionSet", self.lads)

    async def child(self, parent, name):
        return await parent.get_child(f"{self.lads}:{name}")

    async def put(self, node, value, status="Good", unit=None):
        code = ua.StatusCode(getattr(ua.StatusCodes, status))
        await node.write_value(ua.DataValue(ua.Variant(value, ua.VariantType.Double), code))
        if unit:
            units = ua.EUInformation(DisplayName=ua.LocalizedText(unit))
            for name, fact in (("EURange", ua.Range(0.0, 100.0)), ("EngineeringUnits", units)):
                await self.describe(node, name, fact)
        return node

    async def describe(self, node, name, fact):
        """asyncua leaves out the parts that come from a child's own type."""
        try:
            part = await node.get_child(name)
        except ua.uaerrors.BadNoMatch:
            part = await node.add_property(ua.NodeId(0, self.own), ua.QualifiedName(name), fact)
        await part.write_value(fact)
        return part

    async def sensor(self, functions, name, value, *details):
        kind = ARRAY_SENSOR if isinstance(value, list) else SENSOR
        function = await self.add(functions, kind, name)
        return await self.put(await self.child(function, "SensorValue"), value, *details)

    async def method(self, parent, name, run):
        await parent.add_method(ua.NodeId(0, self.own), ua.QualifiedName(name, self.lads), run)

    async def incubator(self):
        _, functions = await self.device("Incubator", "INC-9")
        await self.sensor(functions, "CO2/Air", 5.0, "Good", "%")
        await self.sensor(functions, "Humidity", 80.0, "UncertainSensorNotAccurate")
        await self.sensor(functions, "Oxygen", 20.0, "BadSensorFailure")
        await self.sensor(functions, "Trace", [1.0, 2.0])
        control = await self.add(functions, CONTROL, "ShelfHeat")
        await self.put(await self.child(control, "CurrentValue"), 21.5, unit="°C")
        await self.put(await self.child(control, "TargetValue"), 20.0, unit="°C")
        machine = await self.child(control, "ControlFunctionState")
        state = await self.describe(machine, "CurrentState", ua.LocalizedText("Stopped"))
        for name, after in (("Start", "Running"), ("Stop", "Stopped")):

            async def switch(_parent, after=after):
                if (await state.read_value()).Text == after:
                    return REFUSED
                await state.write_value(ua.LocalizedText(after))
                return []

            await self.method(machine, name, switch)

    async def reader(self):
        unit, functions = await self.device("Reader", "R-9")
        await self.sensor(functions, "Wavelengths", [400.0, 500.0])
        await self.sensor(functions, "Spectrum", [10.0, 20.0])
        await self.sensor(functions, "ScannedWell", 14.0)
        count = await self.sensor(functions, "ScanCount", 0.0)
        machine = await self.child(unit, "FunctionalUnitState")
        await self.describe(machine, "CurrentState", ua.LocalizedText("Stopped"))

        async def scan(_parent, _properties):
            await self.put(count, await count.read_value() + 1)
            return []

        await self.method(machine, "Start", scan)
        await self.programs(unit, machine)

    async def programs(self, unit, machine):
        """As the published FT-NIR server: a result is named for its run, and has an object for
        each sample. The arguments are decoded by the node set's own definitions."""
        manager = await self.add(unit, PROGRAM_MANAGER, "ProgramManager", self.lads)
        await self.add(await self.child(manager, "ProgramTemplateSet"), TEMPLATE, "Glow 1")
        results = await self.child(manager, "ResultSet")
        for binary, name in ((5042, "SampleInfoType"), (5045, "KeyValueType")):
            # asyncua takes a type's first encoding, which here is XML, for its binary one.
            ua.extension_objects_by_typeid[ua.NodeId(binary, self.lads)] = getattr(ua, name)

        async def start(_parent, template, properties, _job, _task, samples):
            ((gain,), (sample,)) = properties.Value, samples.Value
            if (template.Value, gain.Key, sample.ContainerId) != ("Glow 1", "Gain", "plate"):
                return ua.StatusCode(ua.StatusCodes.BadInvalidArgument)
            runs = len(await results.get_children())
            for name, factor in ((f"Another-{runs}", -1), (f"Run-{runs}", float(gain.Value))):
                result = await self.add(results, RESULT, name)
                variables = await self.child(result, "VariableSet")
                group = await variables.add_object(self.own, f"Sample {sample.SampleId}")
                await group.add_property(self.own, "Result A", factor * float(sample.Position))
                await (await self.child(result, "Stopped")).write_value(datetime.now(UTC))
            return [ua.Variant(name)]

        await self.method(machine, "StartProgram", start)

    async def shaker(self):
        def named(name):
            return ua.NodeId(name, self.own), ua.QualifiedName(name, self.own)

        shaker = await self.server.nodes.objects.add_object(*named("Shaker"))
        await shaker.add_variable(*named("Model"), "SH-4")
        await shaker.add_variable(*named("Speed"), 12.5)
        setpoint = await shaker.add_variable(*named("Setpoint"), 0, ua.VariantType.UInt16)

        async def shake(_parent, rpm):
            await setpoint.write_value(rpm)
            return []

        await shaker.add_method(*named("Shake"), shake, [ua.VariantType.UInt16], [])


async def main(port, keys, node_sets):
    server = Server(user_manager=Users((keys / "shaker.password").read_text().strip()))
    await server.init()
    server.set_endpoint(f"opc.tcp://127.0.0.1:{port}")
    server.set_security_policy([ua.SecurityPolicyType.Basic256Sha256_SignAndEncrypt])
    await server.load_certificate(keys / "server.pem")
    await server.load_private_key(keys / "server.key", format="pem")
    for model in ("Di", "AMB", "Machinery", "LADS"):
        # Two JSON encodings in the LADS file have no parent.
        await server.import_xml(node_sets / f"Opc.Ua.{model}.NodeSet2.xml", strict_mode=False)
    uris = (f"{UA}DI/", f"{UA}LADS/", "urn:example:shaker")
    devices = Devices(server, *[await server.register_namespace(uri) for uri in uris])
    for add in (devices.incubator, devices.reader, devices.shaker):
        await add()
    async with server:
        print("serving", flush=True)
        await asyncio.Event().wait()


if __name__ == "__main__":
    logging.disable()
    asyncio.run(main(sys.argv[1], Path(sys.argv[2]), Path(sys.argv[3])))
