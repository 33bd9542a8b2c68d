"""The manual's examples work, its links lead somewhere, and its reference is current."""

import json
import re
from typing import get_args

import pytest

from docs import driver_options, generate
from drivers import profiles, registry
from drivers.profiles import line, modbus, opcua, sila
from edge.files.folder import Folder
from edge.files.station_file import load_station
from harness.rig import CHECKOUT
from harness.virtual import VirtualStation
from interlocks.rulebook import AnyRule
from protocol.reagents import STANDARD_CLASSES

DOCS = CHECKOUT / "docs"
PAGES = sorted([CHECKOUT / "README.md", *DOCS.rglob("*.md")])
GUIDE = (DOCS / "rules.md").read_text()


def blocks(text, language):
    return re.findall(rf"^```{language}\n(.*?)^```", text, re.DOTALL | re.MULTILINE)


def anchors(page):
    titles = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", title.lower()).replace(" ", "-") for title in titles}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(CHECKOUT)))
def test_links_lead_somewhere(page):
    broken = []
    for path, anchor in re.findall(r"\]\((?!\w+:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        if not target.exists() or (anchor and anchor not in anchors(target)):
            broken.append(f"{path}#{anchor}")
    assert not broken


def test_the_readme_links_every_page():
    readme = (CHECKOUT / "README.md").read_text()
    paths = (page.relative_to(CHECKOUT) for page in DOCS.rglob("*.md"))
    assert [path for path in paths if f"]({path}" not in readme] == []


def test_the_reference_is_current():
    written = {page.name: page.read_text() for page in generate.FOLDER.iterdir()}
    assert written == generate.pages(), "run `make docs`"


def test_the_reference_explains_every_option_of_every_driver():
    listed = {name.split()[0] for name in driver_options.OPTIONS}
    assert set(registry.names()) - set(profiles.names()) - listed == {"guard"}  # it has none
    page = (generate.FOLDER / "options.md").read_text()
    assert not re.findall(r".*\|  \|$", page, re.MULTILINE)
    assert page.count("| Meaning |") == len(driver_options.OPTIONS)


@pytest.mark.parametrize(
    "profile", [modbus.ModbusProfile, line.LineProfile, opcua.OpcUaProfile, sila.SilaProfile]
)
def test_the_reference_explains_every_key_of_a_profile(profile):
    schema = profile.model_json_schema()
    keys = {key for part in (schema, *schema["$defs"].values()) for key in part["properties"]}
    page = (generate.FOLDER / "profile.md").read_text()
    assert keys - set(re.findall(r"(?m)^\| `(\w+)`", page)) == set()


def test_the_rules_guide_has_every_kind_and_class():
    kinds = {get_args(rule.model_fields["kind"].annotation)[0] for rule in get_args(AnyRule)}
    assert set(re.findall(r'^kind = "(\w+)"', GUIDE, re.MULTILINE)) == kinds
    assert all(f"`{name}`" in GUIDE for name in STANDARD_CLASSES)


def test_the_examples_in_the_rules_guide_hold(station, new_rig):
    for text in blocks(GUIDE, "toml"):
        text = "format = 1\n" + text
        if "ph_zone" in text:
            rig = new_rig(example="ph")
            rig.folder.rules_file.write_text(text)
            assert "Examples: 2 passed." in rig.cli("rules", "test").stdout
            continue
        examples = station.officer.call("rules.check", text=text, actions=0)["examples"]
        assert [each for each in examples if each["result"] != "passed"] == []
        assert len(examples) == text.count("[[test]]")


def test_the_small_station_loads(tmp_path):
    (text,) = blocks((DOCS / "station-file.md").read_text(), "toml")
    (tmp_path / "station.toml").write_text(text)
    assert list(load_station(Folder(tmp_path)).layout.pumps) == ["pump"]


@pytest.mark.parametrize(
    ("page", "example"), [("pipettes.md", "opentrons"), ("vials.md", "coupling")]
)
def test_the_steps_on_a_page_are_admitted(page, example):
    dye = {"do": "dispense", "device": "multi", "reagent": "red", "to": "plate/A1"}
    before = [{**dye, "volume_ul": 200}] if example == "opentrons" else []
    with VirtualStation(example) as station:
        station.start()
        for text in blocks((DOCS / page).read_text(), "json"):
            assert station.coordinator.check(*before, *json.loads(text))["violations"] == []


def test_the_protocol_page_shows_what_is_really_sent(station):
    request, violation = map(json.loads, blocks((DOCS / "protocol.md").read_text(), "json"))
    too_much = {"do": "dispense", "reagent": "red", "to": "plate/A1", "volume_ul": 320}
    assert station.coordinator.check(too_much)["violations"] == [violation]
    record = station.coordinator.call(request["method"], **request["params"])
    assert record["observations"][0].keys() >= {"lab", "srgb", "qc", "provenance", "artifacts"}


def test_the_safety_case_names_tests_that_exist():
    source = "".join(path.read_text() for path in (CHECKOUT / "tests").rglob("test_*.py"))
    named = re.findall(r"`(\w+(?:_\w+){3,})`", (DOCS / "safety-case.md").read_text())
    assert len(named) > 30
    assert [name for name in named if f"def test_{name}(" not in source] == []


def test_the_protocol_page_names_every_limit_that_no_rule_lifts():
    files = [*(CHECKOUT / "edge").rglob("*.py"), *(CHECKOUT / "interlocks").rglob("*.py")]
    source = "".join(path.read_text() for path in files)
    limits = set(re.findall(r'(?:"station:|Unplannable\(\s*")(\w+)"', source))
    table = (DOCS / "protocol.md").read_text().partition("| `station:…` |")[2].partition("\n\n")[0]
    listed = re.findall(r"`(\w+)`", "".join(re.findall(r"(?m)^\|[^|]*", table)))
    assert limits == set(listed)


def test_every_fault_of_a_simulated_device_is_explained():
    lines = re.findall(r"- Faults: .*", (generate.FOLDER / "simulator.md").read_text())
    faults = set(re.findall(r"`(\w+)`", "".join(lines)))
    page = (DOCS / "simulator.md").read_text()
    assert len(faults) > 30
    assert faults - set(re.findall(r'[`"](\w+)[`"]', page)) == set()
