"""The reference of the drivers' options."""

from docs.markdown import link
from docs.schema import Schema, key_table
from drivers import cavro, ezo_ph, grbl_stored, ika_namur, mt_sics, ne1000, ocean_sts, omron_e5cc
from drivers.child.driver import ChildOptions
from drivers.lads import options as lads
from drivers.links.opcua_security import SessionOptions
from drivers.links.sila_security import ChannelOptions
from drivers.opentrons import options as opentrons
from drivers.profiles import modbus
from drivers.pylabrobot import options as pylabrobot
from edge.devices.camera.driver import Settings as CameraOptions

OPTIONS = {
    "camera": CameraOptions,
    "cavro": cavro.Options,
    "ezo-ph": ezo_ph.Options,
    "grbl": grbl_stored.Options,
    "ika-namur": ika_namur.Options,
    "lads-reader": lads.Options,
    "mt-sics": mt_sics.Options,
    "ne1000": ne1000.Options,
    "ocean-sts": ocean_sts.Options,
    "omron-e5cc": omron_e5cc.Options,
    "opentrons gantry": opentrons.RobotOptions,
    "opentrons pipette": opentrons.PipetteOptions,
    "opentrons heater": opentrons.ModuleOptions,
    "pylabrobot": pylabrobot.Options,
    "Modbus profiles": modbus.Options,
    "OPC UA profiles": SessionOptions,
    "SiLA profiles": ChannelOptions,
    "Drivers in a child process": ChildOptions,
}
# The driver writes these itself.
_FILLED_IN = ("plates",)


class Options(Schema):
    """One table for a driver, in which a nested table's keys follow it with dotted names."""

    def kind_of(self, schema):
        if "$ref" in schema:
            return "table" if self.inner(schema) else "any"
        return "table" if schema.get("type") == "object" else super().kind_of(schema)

    def inner(self, schema, path=""):
        """The model that a value holds, and what a key's name gains on the way to it."""
        if "$ref" in schema:
            model = self.models[schema["$ref"].rpartition("/")[2]]
            return (model, path) if "properties" in model else None
        values = [*schema.get("patternProperties", {}).values(), schema.get("additionalProperties")]
        ways = [(each, path) for each in (*schema.get("anyOf", ()), schema.get("items"))]
        ways += [(each, f"{path}.NAME") for each in values]
        found = (self.inner(*way) for way in ways if isinstance(way[0], dict))
        return next(filter(None, found), None)

    def rows(self, model, prefix=""):
        for key, schema in model["properties"].items():
            if key in _FILLED_IN:
                continue
            inner = self.inner(schema)
            shown = {**schema, "default": None} if inner else schema
            yield self.row(prefix + key, shown, key in model.get("required", ()))
            if inner:
                yield from self.rows(inner[0], f"{prefix}{key}{inner[1]}.")


def option_sections():
    yield ", ".join(map(link, OPTIONS))
    for name, model in OPTIONS.items():
        schema = Options(model.model_json_schema())
        yield from (f"## {name}", key_table([*schema.rows(schema.root)]))
