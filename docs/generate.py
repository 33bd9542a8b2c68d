"""Writes docs/reference/ from the models, the method registry and the command line."""

import dataclasses
import inspect
import json
from pathlib import Path
from typing import get_args

import typer.main
from pydantic import TypeAdapter

from drivers import cavro, ezo_ph, grbl_stored, ika_namur, mt_sics, ne1000, ocean_sts, omron_e5cc
from drivers.child.driver import ChildOptions
from drivers.lads import options as lads
from drivers.links.opcua_security import SessionOptions
from drivers.links.sila_security import ChannelOptions
from drivers.opentrons import options as opentrons
from drivers.profiles import modbus
from drivers.pylabrobot import options as pylabrobot
from edge.api.registry import ANYONE, methods
from edge.api.results import RESULTS
from edge.cli.main import build
from edge.devices.camera.driver import Settings as CameraOptions
from interlocks.rulebook import RulesFile
from protocol.events import Event
from protocol.station import StationFile
from protocol.steps import STEPS

FOLDER = Path(__file__).with_name("reference")
_NOTICE = "<!-- Written by `make docs`. Edit the source, not this page. -->"
_WORDS = {"string": "text", "integer": "whole number", "boolean": "true or false"}
_BOUNDS = {"minimum": "≥", "exclusiveMinimum": ">", "maximum": "≤", "exclusiveMaximum": "<"}
# Bounds this wide only keep arithmetic finite.
_NOMINAL = 1e5, 1e9, 2**62
_DISCRIMINATORS = ("do", "kind")
_KEY_HEADINGS = ["Key", "Value", "Default", "Meaning"]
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


def one_line(text):
    return " ".join(text.split())


def table(headings, rows):
    lines = [headings, ["---"] * len(headings), *rows]
    return "\n".join(
        "| " + " | ".join(one_line(cell).replace("|", r"\|") for cell in line) + " |"
        for line in lines
    )


class Schema:
    """Puts one JSON Schema into words, with a section for each model in it."""

    def __init__(self, schema):
        self.root, self.models = schema, schema.get("$defs", {})

    def title(self, model):
        fixed = (model["properties"].get(key, {}).get("const") for key in _DISCRIMINATORS)
        return next(filter(None, fixed), model["title"])

    def kind_of(self, schema):
        if schema.get("discriminator", {}).get("propertyName") == "do":
            return "[step](steps.md)"
        if "$ref" in schema:
            title = self.title(self.models[schema["$ref"].rpartition("/")[2]])
            return f"[{title}](#{title.lower()})"
        if choices := schema.get("anyOf") or schema.get("oneOf"):
            return " or ".join(self.kind_of(c) for c in choices if c.get("type") != "null")
        if "const" in schema or "enum" in schema:
            values = schema.get("enum") or [schema["const"]]
            return ", ".join(f"`{json.dumps(value)}`" for value in values)
        if parts := schema.get("prefixItems"):
            return f"{len(parts)} × {self.kind_of(parts[0])}"
        if schema.get("type") == "array":
            return f"list of {self.kind_of(schema['items'])}"
        if schema.get("type") == "object":
            values = [*schema.get("patternProperties", {}).values()]
            value = values[0] if values else schema.get("additionalProperties")
            return f"table of {self.kind_of(value)}" if isinstance(value, dict) else "table"
        bounds = [
            f"{sign} {schema[key]:,.10g}"
            for key, sign in _BOUNDS.items()
            if key in schema and abs(schema[key]) not in _NOMINAL
        ]
        name = schema.get("type", "any")
        return f"{_WORDS.get(name, name)} {', '.join(bounds)}".strip()

    def value_of(self, schema):
        may_be_null = {"type": "null"} in schema.get("anyOf", ())
        return self.kind_of(schema) + " or null" * may_be_null

    def row(self, key, schema, is_required):
        default = "" if schema.get("default") is None else f"`{json.dumps(schema['default'])}`"
        given = "required" if is_required else default
        return [f"`{key}`", self.kind_of(schema), given, schema.get("description", "")]

    def keys(self, model):
        rows = [
            self.row(key, schema, key in model.get("required", ()))
            for key, schema in model["properties"].items()
            if not ("const" in schema and key in _DISCRIMINATORS)
        ]
        return [table(_KEY_HEADINGS, rows)] if rows else []

    def sections(self, models, level="##"):
        for model in models:
            yield from (f"{level} {self.title(model)}", one_line(model.get("description", "")))
            yield from self.keys(model)

    def parts(self):
        """The kinds first. Steps have a page of their own."""
        parts = [model for model in self.models.values() if "do" not in model["properties"]]
        return sorted(parts, key=lambda model: (self.title(model)[0].isupper(), model["title"]))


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
    for name, model in OPTIONS.items():
        schema = Options(model.model_json_schema())
        yield from (f"## {name}", table(_KEY_HEADINGS, schema.rows(schema.root)))


def method_sections():
    for name, method in methods().items():
        schema = Schema(method.params.model_json_schema())
        roles = "any" if method.roles == ANYONE else ", ".join(f"`{r}`" for r in method.roles)
        result = RESULTS[name].__name__ if name in RESULTS else None
        gives = f" Result: [{result}](#{result.lower()})." if result else ""
        yield from (f"## {name}", f"{one_line(method.summary)} Roles: {roles}.{gives}")
        yield from schema.keys(schema.root)
        yield from schema.sections(schema.parts(), "###")


def result_sections():
    """One that adds to another lists only what it adds."""
    kinds = dict.fromkeys(RESULTS.values())
    inputs = [(kind, "validation", TypeAdapter(kind)) for kind in kinds]
    schema = Schema(TypeAdapter.json_schemas(inputs)[1])
    whole = {kind.__name__: [b.__name__ for b in kind.__bases__ if b in kinds] for kind in kinds}
    for name, model in sorted(schema.models.items(), key=lambda item: item[0] not in whole):
        bases = whole.get(name, [])
        shared = {key for base in bases for key in schema.models[base]["properties"]}
        rows = [
            [f"`{key}`", schema.value_of(each), each.get("description", "")]
            for key, each in model["properties"].items()
            if key not in shared
        ]
        extends = " and ".join(f"[{base}](#{base.lower()})" for base in bases)
        about = f"All of {extends}, and these." if bases else model.get("description", "")
        yield from (f"### {name}", one_line(about.partition("\n\n")[0]))
        yield table(["Key", "Value", "Meaning"], rows)


def command_sections(command, path):
    for name, each in sorted(getattr(command, "commands", {}).items()):
        yield from command_sections(each, f"{path} {name}")
    if hasattr(command, "commands") or command.hidden:
        return
    arguments = [p for p in command.params if p.param_type_name == "argument"]
    options = [p for p in command.params if p not in arguments and "--dir" not in p.opts]
    usage = " ".join([path, *(p.metavar or p.name.upper() for p in arguments)])
    yield from (f"## {path}", f"`{usage}`: {one_line(command.help)}")
    rows = [
        [f"`{p.opts[0] if p in options else p.metavar or p.name.upper()}`", p.help or ""]
        for p in (*arguments, *options)
        if p in options or p.help
    ]
    yield from [table(["Option", "Meaning"], rows)] if rows else []


def event_table():
    rows = []
    for event in get_args(Event):
        names = [f"`{each.name}`" for each in dataclasses.fields(event) if each.name != "event"]
        meaning = inspect.getdoc(event)
        rows.append([f"`{event.topic}`", f"`{event.event}`", ", ".join(names), meaning])
    return table(["Topic", "Event", "Fields", "Meaning"], sorted(rows))


def pages():
    def keys_of(model):
        schema = Schema(model.model_json_schema())
        return [*schema.keys(schema.root), *schema.sections(schema.parts())]

    steps = Schema(STEPS.json_schema())
    commands = command_sections(typer.main.get_command(build()), "stationd")
    contents = {
        "commands.md": [
            "# Commands",
            "Every command takes `--dir DIR`, the station's folder: by default `$STATIOND_DIR`, or "
            "the current one. Those that talk to a running station read `$STATIOND_TOKEN`. The "
            "exit status is 0 for done, 1 for refused or failed, and 2 for bad input.",
            *commands,
        ],
        "methods.md": [
            "# Methods",
            "See also [the protocol](../protocol.md).",
            *method_sections(),
            "## Results",
            "A later release may add keys and values. `protocol.describe` also says which keys may "
            "be left out.",
            *result_sections(),
        ],
        "steps.md": [
            "# Steps",
            "`do` gives a step's kind.",
            *steps.sections(steps.models.values()),
        ],
        "events.md": ["# Events", "See also [the protocol](../protocol.md#events).", event_table()],
        "options.md": [
            "# Options of the drivers",
            "These go in a device's `options` in `station.toml`. See also "
            "[drivers](../drivers.md).",
            *option_sections(),
        ],
        "rules.md": ["# Keys of rules.toml", "See also [rules](../rules.md).", *keys_of(RulesFile)],
        "station.md": [
            "# Keys of station.toml",
            "See also [the station file](../station-file.md).",
            *keys_of(StationFile),
        ],
    }
    return {name: "\n\n".join(filter(None, [_NOTICE, *p])) + "\n" for name, p in contents.items()}


if __name__ == "__main__":
    FOLDER.mkdir(exist_ok=True)
    for name, text in pages().items():
        (FOLDER / name).write_text(text)
