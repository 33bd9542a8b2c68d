"""The reference of a profile's keys. Each is given once, under the model that explains it."""

import inspect

from docs.driver_options import Options
from docs.schema import key_table
from drivers.profiles import line, modbus, model, nodes, opcua, registers, sila

MODELS = {
    "The file": [model.Profile],
    "Every point": [model.Point],
    "A check": [model.Check],
    "A setting": [model.Setting],
    "A reading": [model.Sensor],
    "A fault": [model.Fault],
    "A command": [model.Command],
    "A switch": [model.Switch],
    "Modbus": [
        registers.Register,
        registers.Writable,
        modbus.Bank,
        modbus.Identity,
        modbus.RegisterSetting,
    ],
    "Lines of text": [line.LineProfile, line.Message, line.Query, line.Instruction],
    "OPC UA": [opcua.OpcUaProfile, nodes.Node, nodes.Target],
    "SiLA 2": [
        sila.SilaProfile,
        sila.OfAFeature,
        sila.Property,
        sila.Invocation,
        sila.SilaCommand,
        sila.SilaMeasurement,
    ],
}


def own_rows(kind):
    schema = Options(kind.model_json_schema())
    for key in inspect.get_annotations(kind):
        about = schema.root["properties"][key]
        if "description" in about:
            yield schema.row(key, about, key in schema.root.get("required", ()))


def profile_sections():
    for heading, kinds in MODELS.items():
        yield from (f"## {heading}", key_table([row for kind in kinds for row in own_rows(kind)]))
