"""Writes docs/reference/ from the models, the registries, the client and the command line."""

import ast
import dataclasses
import inspect
import json
import re
from importlib import import_module
from itertools import groupby
from pathlib import Path
from pkgutil import iter_modules
from typing import get_args

import typer.main
from pydantic import ConfigDict, TypeAdapter

import simulators.devices
from docs.driver_options import option_sections
from docs.markdown import code, first_sentence, link, one_line, table
from docs.profile_keys import profile_sections
from docs.schema import Schema, fixed_kind, key_table, title
from edge.api.registry import ANYONE, methods
from edge.api.results import RESULTS
from edge.cli.main import build
from edge.exams.file import ExamFile
from interlocks.rulebook import RulesFile
from protocol.events import Event
from protocol.records import Record
from protocol.station import StationFile
from protocol.steps import STEPS
from stationd_client import AsyncClient

FOLDER = Path(__file__).with_name("reference")
_NOTICE = "<!-- Written by `make docs`. Edit the source, not this page. -->"
# The link to the result says as much.
_PLAIN_RETURN = re.compile(r" Returns the (record|state|run)\.")


def method_sections():
    by_subject = groupby(methods(), lambda name: name.partition(".")[0])
    index = [
        [f"`{subject}.`", ", ".join(link(name, text=name.partition(".")[2]) for name in names)]
        for subject, names in by_subject
    ]
    yield table(["Subject", "Methods"], index)
    shared = {}
    for name, method in methods().items():
        schema = Schema(method.params.model_json_schema())
        roles = "any" if method.roles == ANYONE else code(method.roles)
        result = link(RESULTS[name].__name__, "results.md")
        yield from (f"## {name}", _PLAIN_RETURN.sub("", one_line(method.summary)))
        yield from (f"Roles: {roles}. Result: {result}.", key_table(schema.rows(schema.root)))
        shared |= {title(part): [*schema.sections([part], "###")] for part in schema.parts()}
    yield "## Types of parameter"
    for _, section in sorted(shared.items()):
        yield from section


def result_sections():
    """One that adds to another lists only what it adds."""
    kinds = dict.fromkeys(RESULTS.values())
    inputs = [(kind, "validation", TypeAdapter(kind)) for kind in kinds]
    schema = Schema(TypeAdapter.json_schemas(inputs)[1])
    schema.models["Record"]["properties"] |= _described_keys_of_record()
    classes = {kind.__name__: kind for result in kinds for kind in _with_relatives(result)}
    for name, model in sorted(schema.models.items()):
        parents = classes[name].__bases__ if name in classes else ()
        bases = [b.__name__ for b in parents if b.__name__ in schema.models.keys() - {name}]
        shared = {key for base in bases for key in schema.models[base]["properties"]}
        rows = [
            [f"`{key}`", schema.value_of(each), each.get("description", "")]
            for key, each in model["properties"].items()
            if key not in shared
        ]
        extends = " and ".join(map(link, bases))
        about = f"All of {extends}, and these." if bases else model.get("description", "")
        yield from (f"## {name}", one_line(about.partition("\n\n")[0]))
        yield table(["Key", "Value", "Meaning"], rows)


def _described_keys_of_record():
    """pydantic does not look in a dataclass's base for its fields' docstrings."""
    adapter = TypeAdapter(list[Record], config=ConfigDict(use_attribute_docstrings=True))
    keys = adapter.json_schema()["$defs"]["Record"]["properties"]
    return {key: schema for key, schema in keys.items() if "description" in schema}


def _with_relatives(result):
    """The classes of a result's module, among which are the types of its keys."""
    return [each for _, each in inspect.getmembers(inspect.getmodule(result), inspect.isclass)]


def commands_under(command, path):
    for name, each in sorted(getattr(command, "commands", {}).items()):
        yield from commands_under(each, f"{path} {name}")
    if not hasattr(command, "commands") and not command.hidden:
        yield path, command


def command_sections():
    commands = dict(commands_under(typer.main.get_command(build()), "stationd"))
    yield ", ".join(link(path, text=path.removeprefix("stationd ")) for path in commands)
    for path, command in commands.items():
        arguments = [p for p in command.params if p.param_type_name == "argument"]
        options = [p for p in command.params if p not in arguments and "--dir" not in p.opts]
        usage = " ".join([path, *(p.metavar or p.name.upper() for p in arguments)])
        yield from (f"## {path}", f"`{usage}`: " * bool(arguments) + one_line(command.help))
        rows = [
            [f"`{p.opts[0] if p in options else p.metavar or p.name.upper()}`", p.help or ""]
            for p in (*arguments, *options)
            if p in options or p.help
        ]
        yield table(["Option", "Meaning"], rows)


def event_sections():
    events = sorted(get_args(Event), key=lambda event: (event.topic, event.event))
    for topic, of_topic in groupby(events, lambda event: event.topic):
        rows = []
        for event in of_topic:
            names = [each.name for each in dataclasses.fields(event) if each.name != "event"]
            rows.append([f"`{event.event}`", code(names), inspect.getdoc(event)])
        yield from (f"## The topic `{topic}`", table(["Event", "Fields", "Meaning"], rows))


def step_sections():
    schema = Schema(STEPS.json_schema())
    steps = sorted(schema.models.values(), key=title)
    rows = [[link(title(step)), first_sentence(step["description"])] for step in steps]
    yield from (table(["`do`", "Does"], rows), *schema.sections(steps))


def file_sections(model, each_kind=""):
    """The top level, then each `kind` of rule or device, then the other tables."""
    schema = Schema(model.model_json_schema())
    kinds = [part for part in schema.parts() if fixed_kind(part)]
    yield key_table(schema.rows(schema.root))
    if kinds:
        common = [row for row in schema.rows(kinds[0]) if all(row in schema.rows(k) for k in kinds)]
        yield from ("## Kinds", f"`kind` is one of {', '.join(link(title(k)) for k in kinds)}.")
        yield from (f"Every {each_kind} also takes these keys:", key_table(common))
        yield from (*schema.sections(kinds, "###", common), "## Other tables")
    others = [part for part in schema.parts() if part not in kinds]
    yield from schema.sections(others, "###" if kinds else "##")


def client_table():
    rows = []
    for function in ast.parse(inspect.getsource(AsyncClient)).body[0].body:
        if isinstance(function, ast.AsyncFunctionDef) and not function.name.startswith("_"):
            for node in ast.walk(function.args):
                if isinstance(node, ast.arg):
                    node.annotation = None
            arguments = ast.unparse(function.args).removeprefix("self").removeprefix(", ")
            rows.append([f"`{function.name}({arguments})`", ast.get_docstring(function)])
    return table(["Method", "Does"], rows)


def _simulated_key(name, field):
    if field.is_required():
        return f"**`{name}`**"
    is_plain = field.default != "" and isinstance(field.default, str | int | float)
    return f"`{name} = {json.dumps(field.default)}`" if is_plain else f"`{name}`"


def simulator_sections():
    names = [f"devices.{each.name}" for each in iter_modules(simulators.devices.__path__)]
    kinds = {name.removeprefix("devices."): name for name in (*names, "camera", "guard")}
    yield ", ".join(map(link, sorted(kinds)))
    for kind, name in sorted(kinds.items()):
        module = import_module(f"simulators.{name}")
        fields = module.Model.Options.model_fields
        facts = {
            "Keys": ", ".join(_simulated_key(*field) for field in fields.items()),
            "Faults": code(sorted(module.Model.FAULTS)),
            "A fault's `command`": code(sorted(module.Model.COMMANDS)),
        }
        yield from (f"## {kind}", *map(one_line, module.__doc__.split("\n\n")))
        yield "\n".join(f"- {heading}: {fact}" for heading, fact in facts.items() if fact)


def pages():
    contents = {
        "client.md": [
            "# The Python client",
            "`Client` and `AsyncClient` have the same methods. [Coordinating experiments]"
            "(../coordinator.md) shows them in use, and [results](results.md) lists what they "
            "return.",
            client_table(),
        ],
        "commands.md": [
            "# Commands",
            "Every command takes `--dir DIR`, the station's folder: by default `$STATIOND_DIR`, or "
            "the current one. Those that talk to a running station read `$STATIOND_TOKEN`. The "
            "exit status is 0 for done, 1 for refused or failed, and 2 for bad input.",
            *command_sections(),
        ],
        "events.md": [
            "# Events",
            "The journal's events. [The protocol](../protocol.md#events) says how to subscribe.",
            *event_sections(),
        ],
        "exam.md": [
            "# Keys of an exam's file",
            "See also [exams](../exams.md).",
            *file_sections(ExamFile),
        ],
        "methods.md": [
            "# Methods",
            "Each method's parameters, and who may call it. [The protocol](../protocol.md) says "
            "how to call one, and [results](results.md) lists the keys of each answer.",
            *method_sections(),
        ],
        "options.md": [
            "# Options of the drivers",
            "These go in a device's `options` in `station.toml`. See also "
            "[drivers](../drivers.md).",
            *option_sections(),
        ],
        "profile.md": [
            "# Keys of a profile",
            "See also [profiles](../profiles.md). A *point* is one value in the device, and its "
            "protocol's keys say where. A *check* is a point that must have a certain value, such "
            "as `identity`, a mark or a setting. A *switch* is a command's `start` or `stop`.",
            *profile_sections(),
        ],
        "results.md": [
            "# Results",
            "What [the methods](methods.md) answer, in alphabetical order. The usual ones are "
            f"{', '.join(map(link, ('Record', 'Observation', 'Violation', 'Check', 'State')))}, "
            f"{link('Description')} and {link('Run')}.",
            "A later release may add keys and values. `protocol.describe` also says which keys may "
            "be left out. A volume, mass or temperature that is two numbers is a range.",
            *result_sections(),
        ],
        "rules.md": [
            "# Keys of rules.toml",
            "See also [rules](../rules.md).",
            *file_sections(RulesFile, "rule"),
        ],
        "simulator.md": [
            "# Simulated devices",
            "The kinds of device that [`bench.toml`](../bench-file.md) can name. A key in bold is "
            "required, and the others are shown with any default. [The simulated bench]"
            "(../simulator.md#post-fault) says what each fault does.",
            *simulator_sections(),
        ],
        "station.md": [
            "# Keys of station.toml",
            "See also [the station file](../station-file.md).",
            *file_sections(StationFile, "device"),
        ],
        "steps.md": ["# Steps", "`do` gives a step's kind.", *step_sections()],
    }
    return {name: "\n\n".join(filter(None, [_NOTICE, *p])) + "\n" for name, p in contents.items()}


if __name__ == "__main__":
    FOLDER.mkdir(exist_ok=True)
    for name, text in pages().items():
        (FOLDER / name).write_text(text)
