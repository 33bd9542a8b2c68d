"""Seeded fuzzing: damaged files and requests get a clear error, and never a crash.

`FUZZ=100` makes it a hundred times as long.
"""

import os
import random
import re

import pytest

from edge.files.examples import write_example
from edge.files.folder import Folder
from edge.files.recipes_csv import TableError, read_samples
from edge.files.rules_file import parse_rules
from edge.files.station_file import load_station
from edge.files.toml_file import FileError, read_text
from edge.planning.rule_examples import run_examples
from harness.rig import dispense
from interlocks.ledger import Ledger
from stationd_client.connection import StationError

LONGER = int(os.environ.get("FUZZ", "1"))
TOKEN = re.compile(r'"[^"\n]*"|[\w.+-]+|\S')
ODD_TEXT = (
    *("0", "-1", "0.0", "1e-320", "1e9", "1e308", "nan", "inf", "9" * 30, "true", "2020-01-01"),
    *('""', '"*"', '"["', '"../x"', '"\\u0000"', '"tcp://"', '"http://[:"', '"a:99999"'),
    *("[]", "[[]]", "{}", "[1, 0]", "[0, 0, 0]", "", ",", ";", "\n", "\0", "'", "=", "µ"),
)
ODD_VALUES = (
    None,
    True,
    -1,
    0,
    1,
    0.5,
    1e308,
    2**63,
    "",
    "x",
    "\0",
    "\udc00",
    [],
    [0],
    {},
    {"": 0},
)


def damaged(text, rng):
    """Mostly still well-formed, so that the damage gets past the syntax."""
    for _ in range(rng.randint(1, 2)):
        tokens, lines = list(TOKEN.finditer(text)), text.split("\n")
        values = [each for each in tokens if each[0][0] in '"0123456789'] or tokens
        if (choice := rng.random()) < 0.2:
            del lines[(first := rng.randrange(len(lines))) : first + rng.choice([1, 1, 6])]
            text = "\n".join(lines) or "x"
        elif tokens:
            token = rng.choice(tokens if choice < 0.3 else values)
            new = rng.choice(ODD_TEXT) if rng.random() < 0.5 else rng.choice(values)[0]
            text = text[: token.start()] + new + text[token.end() :]
    return text


def outcomes_of_damaging(path, load, rounds):
    rng, clean, outcomes = random.Random(1), path.read_text(), set()
    for _ in range(rounds * LONGER):
        path.write_text(damaged(clean, rng))
        try:
            load()
            outcomes.add("loaded")
        except (FileError, TableError):
            outcomes.add("explained")
    return outcomes


@pytest.mark.parametrize(
    ("example", "file"),
    [
        *((name, "station.toml") for name in ("colour", "ph", "sequence")),
        *((name, "rules.toml") for name in ("colour", "sequence")),
        ("colour", "plate.json"),
    ],
)
def test_a_damaged_station_loads_or_is_explained(tmp_path, example, file):
    write_example(example, tmp_path)
    folder = Folder(tmp_path)
    fixed = load_station(folder).layout if file == "rules.toml" else None

    def check():
        layout = fixed or load_station(folder).layout
        run_examples(parse_rules(read_text(folder.rules_file), layout), layout, Ledger())

    assert outcomes_of_damaging(tmp_path / file, check, 40) == {"loaded", "explained"}


def test_a_step_that_would_never_end_is_refused(tmp_path):
    write_example("sequence", tmp_path)
    folder = Folder(tmp_path)
    endless = re.sub(r"prime_ul = [\d_]+", "prime_ul = 1e9", folder.station_file.read_text())
    folder.station_file.write_text(endless)
    layout = load_station(folder).layout
    rules = parse_rules(folder.rules_file.read_text(), layout)
    rules.file.test[1:] = []
    assert "station:size" in run_examples(rules, layout, Ledger())[0].detail


def test_a_damaged_table_of_recipes_loads_or_is_explained(tmp_path):
    path = tmp_path / "recipes.csv"
    rows = (f"{10 * n},{100 - n},{200 + n},{n},7\n" for n in range(12))
    path.write_text("red_ul,water_ul,srgb_r,srgb_g,srgb_b\n" + "".join(rows))
    assert outcomes_of_damaging(path, lambda: read_samples(path), 200) == {"loaded", "explained"}


def test_no_parameters_give_any_method_an_internal_error(new_rig):
    rig, rng = new_rig(speed=1000), random.Random(1)
    rig.drop_devices("reader")
    rig.start()
    known = rig.coordinator.do(dispense("red", "plate/A1", 10))["id"]
    likely = {
        "string": [known, "plate", "plate/A1", "pump-red", "camera", "red", "coordinator", "r"],
        "object": [{"red": 5}, {"lab": [1, 2, 3]}, {"ph": 7}],
        "array": [[{"do": "wait", "seconds": 0}], [0, 0, 1], ["action"], [[1, 1]] * 4],
        "boolean": [False],
    }

    def value_for(schema):
        schema = schema.get("anyOf", [schema])[0]
        plausible = schema.get("enum") or likely.get(schema.get("type"), [1, 0.01])
        return rng.choice(plausible if rng.random() < 0.85 else ODD_VALUES)

    methods, codes = rig.observer.call("protocol.describe")["methods"], {}
    for _ in range(500 * LONGER):
        method = rng.choice(methods)
        given = [each for each in method["params"] if each["required"] or rng.random() < 0.4]
        params = {each["name"]: value_for(each["schema"]) for each in given}
        try:
            rig.caller(rng.choice(method["x-roles"])).call(method["name"], **params)
            codes["answered"] = params
        except StationError as error:
            codes[error.code] = method["name"], params
        if rng.random() < 0.02:
            rig.disconnect()  # its streams would pile up
    assert -32603 not in codes, (codes[-32603], rig.log())
    assert codes.keys() >= {"answered", -32602}
    assert rig.truth()["incidents"] == []
    rig.restart_daemon()  # whatever was accepted can be read back
    assert rig.state()["mode"] == "stopped"
