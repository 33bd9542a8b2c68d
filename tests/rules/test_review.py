"""`stationd rules review`: what it finds, and that its drafts work once they are filled in."""

import re
import tomllib

import pytest
from typer.testing import CliRunner

from edge.cli.main import build
from edge.files.bundled import EXAMPLES
from edge.files.examples import write_example
from harness.toml import as_toml
from interlocks.review.reactive import reactive_pairs
from protocol.reagents import STANDARD_CLASSES

NEXT_TO_NOTHING = 'format = 1\n[[rule]]\nname = "a"\nkind = "lockout"\nrefusals = 9\nwindow_h = 1\n'
HOOD = """
format = 1
name = "hood"
unguarded = true

[reagents]
vinegar = { classes = ["organic-acid"] }
bleach = { classes = ["hypochlorite"] }
brine = { classes = ["aqueous"] }

[vessels]
flask = { capacity_ul = 100_000 }
beaker = { capacity_ul = 100_000 }
"""
APP = build()


class Office:
    def __init__(self, directory):
        self.directory = directory

    def of(self, example):
        write_example(example, self.directory)
        return self

    def write(self, file, text):
        (self.directory / file).write_text(text)

    def edit(self, file, old, new):
        text = (self.directory / file).read_text()
        assert old in text
        self.write(file, text.replace(old, new))

    def has_rules(self, *rules):
        tables = (as_toml({"name": f"rule-{n}", **each}) for n, each in enumerate(rules))
        self.write("rules.toml", NEXT_TO_NOTHING + "".join(f"[[rule]]\n{it}" for it in tables))

    def run(self, *arguments):
        return CliRunner().invoke(APP, ["rules", *arguments, "--dir", str(self.directory)])

    def review(self):
        done = self.run("review")
        assert done.exit_code == 0, done.output
        return done.stdout

    def words(self):
        return " ".join(self.review().replace("\n#", " ").split())

    def drafts(self):
        return {each["name"]: each for each in tomllib.loads(self.review()).get("rule", [])}

    def take_drafts(self, limits):
        def filled(blank):
            return f"{blank[1]} = {limits[blank[1]]}"

        drafted = re.sub(r'^(\w+) = "FILL IN"', filled, self.review(), flags=re.MULTILINE)
        self.write("rules.toml", (self.directory / "rules.toml").read_text() + drafted)
        return tomllib.loads(drafted)


@pytest.fixture
def office(tmp_path):
    return Office(tmp_path)


@pytest.fixture
def hood(office):
    office.write("station.toml", HOOD)
    office.has_rules()
    return office


@pytest.mark.parametrize("example", sorted(it.parent.name for it in EXAMPLES.glob("*/rules.toml")))
def test_filled_in_drafts_pass_their_examples_and_leave_nothing_to_find(office, example):
    office.of(example).has_rules()
    assert office.run("review", "--strict").exit_code == 1

    limits = {"min": 0, "max": 30, "max_lease_s": 600, "max_age_h": 24, "below_boiling_celsius": 5}
    drafted = office.take_drafts(limits)

    names = [rule["name"] for rule in drafted["rule"]]
    assert names and [each["refused_by"] for each in drafted["test"]] == names
    tested = office.run("test")
    assert tested.exit_code == 0 and f"Examples: {len(names)} passed." in tested.output
    assert office.run("review", "--strict").exit_code == 0
    assert "found no missing rule" in office.words()


@pytest.mark.parametrize("is_there", [False, True])
def test_a_station_with_no_rules_yet_is_drafted_a_whole_file(hood, is_there):
    hood.write("rules.toml", "")
    if not is_there:
        (hood.directory / "rules.toml").unlink()
    refused = hood.run("test")
    assert refused.exit_code == 2 and "`stationd rules review > " in refused.output

    hood.write("rules.toml", hood.review())

    assert hood.run("test").exit_code == 0
    assert hood.run("review", "--strict").exit_code == 0


def test_no_limit_is_proposed_and_a_blank_is_not_accepted(office):
    office.of("colour").has_rules()
    drafts = office.drafts().values()
    assert len(drafts) >= 6
    assert not [it for rule in drafts for it in rule.values() if isinstance(it, int | float)]

    office.write("rules.toml", text := NEXT_TO_NOTHING + office.review())
    done = office.run("test")

    line = next(n for n, it in enumerate(text.split("\n"), start=1) if '= "FILL IN"' in it)
    assert done.exit_code == 2
    assert f"line {line}: " in done.output and "is still to be filled in" in done.output


def test_classes_that_react_are_found_and_others_are_not(hood):
    assert [rule["classes"] for rule in hood.drafts().values()] == [
        ["organic-acid", "hypochlorite"]
    ]
    said = "vinegar (organic-acid) could meet bleach (hypochlorite) in any vessel. They can give"
    assert f"{said} off chlorine." in hood.words()


@pytest.mark.parametrize(
    ("keys", "left"),
    [
        ({"classes": ["bleach", "vinegar"]}, []),
        ({"classes": ["bleach", "vinegar"], "exceptions": [{"vessels": "flask"}]}, []),
        ({"classes": ["bleach", "vinegar"], "vessels": "flask"}, [["beaker"]]),
        ({"classes": ["bleach", "brine"]}, ["*"]),
        # No class implies another, so this rule misses vinegar.
        ({"classes": ["acid", "hypochlorite"]}, ["*"]),
    ],
)
def test_a_rule_covers_only_its_own_reagents_and_vessels(hood, keys, left):
    hood.has_rules({"kind": "incompatible", **keys})
    assert [rule.get("vessels", "*") for rule in hood.drafts().values()] == left


def test_a_syringe_that_draws_both_is_a_place_to_meet(office):
    office.of("sequence").edit(
        "station.toml", "precursor = {", 'precursor = { classes = ["azide"] '
    )
    office.has_rules({"kind": "incompatible", "classes": ["acid", "azide"], "vessels": "[vcw]*"})
    assert office.drafts()["keep-acid-from-azide"]["vessels"] == ["plate/*", "pump-needle:syringe"]


def test_it_warns_when_a_draft_forbids_what_an_example_allows(hood):
    step = {"do": "manual", "instruction": "Mix.", "to": "flask"}
    steps = [{**step, "add_ul": {"bleach": 5, "vinegar": 5}}]
    example = as_toml({"name": "descaling", "steps": steps, "allowed": True})
    hood.write("rules.toml", f"{NEXT_TO_NOTHING}[[test]]\n{example}")
    assert "it fails your example 'descaling'" in hood.words()


CEILING, TIME_ON = "hotplate-celsius-ceiling", "hotplate-celsius-time-on"
OXYGEN, PUMPS = "glovebox-oxygen-in-range", "dosing-calibrated"
HEAT = {"devices": "hotplate", "control": "celsius"}


@pytest.mark.parametrize(
    ("rule", "closed"),
    [
        ({"kind": "setpoint", **HEAT, "max": 60}, {CEILING}),
        ({"kind": "setpoint", **HEAT, "max_lease_s": 60}, {TIME_ON}),
        ({"kind": "setpoint", **HEAT, "min": 25}, set()),
        ({"kind": "setpoint", **HEAT, "control": "rpm", "max": 60}, {"hotplate-rpm-ceiling"}),
        ({"kind": "approval", **HEAT, "above": 50}, {CEILING}),
        ({"kind": "approval", "steps": ["manual"]}, set()),
        ({"kind": "sensor", "sensor": "glovebox.oxygen", "max": 5}, {OXYGEN}),
        ({"kind": "sensor", "sensor": "hotplate.rpm", "max": 5}, set()),
        ({"kind": "calibration", "devices": "pump-*", "max_uses": 500}, {PUMPS}),
        ({"kind": "calibration", "devices": "pump-*", "check_every_h": 1}, set()),
        ({"kind": "calibration", "devices": "reader", "max_age_h": 1}, {"reader-calibrated"}),
    ],
)
def test_a_rule_closes_just_the_gap_that_it_covers(office, rule, closed):
    office.of("sequence").has_rules()
    before = office.drafts().keys()
    office.has_rules(rule)
    assert before - office.drafts().keys() == closed


def test_what_the_station_uses_by_itself_is_not_an_unused_sensor(office):
    office.of("sequence").has_rules()
    assert [it["sensor"] for it in office.drafts().values() if "sensor" in it] == [
        "glovebox.oxygen"
    ]


def test_a_draft_takes_a_name_that_is_free(office):
    office.of("sequence").has_rules({"name": OXYGEN, "kind": "setpoint", **HEAT, "min": 25})
    assert office.drafts()[f"{OXYGEN}-2"]["sensor"] == "glovebox.oxygen"


def test_it_says_what_it_cannot_judge(hood):
    hood.edit("station.toml", "[reagents]", 'classes = ["odd"]\n[reagents]\nx = {}')
    hood.edit("station.toml", '["aqueous"]', '["odd"]')
    hood.has_rules({"kind": "volume", "vessels": "flask", "max_ul": 5})
    words = hood.words()
    assert "No class is given for x," in words and "your own classes: odd." in words
    assert "No example shows a refusal by 'rule-0'." in words


def test_broken_rules_are_bad_input(hood):
    hood.has_rules({"kind": "volume", "vessels": "flsak", "max_ul": 5})
    done = hood.run("review")
    assert done.exit_code == 2 and "did you mean 'flask'?" in done.output


def test_every_standard_class_has_a_reaction_and_no_other_word_does():
    assert {word for *pair, _ in reactive_pairs() for word in pair} == {*STANDARD_CLASSES, "water"}


def test_the_coupling_example_leaves_nothing_to_find(office):
    assert office.of("coupling").run("review", "--strict").exit_code == 0
    assert "No example shows" not in office.words()


@pytest.mark.parametrize(
    ("keys", "thf_is_left", "toluene_is_left"),
    [
        ({"below_boiling_celsius": 10}, False, False),
        ({"below_flash_celsius": 10}, False, False),
        ({"below_boiling_celsius": 10, "vessels": "vial-[123]"}, True, True),
        ({"ceilings_celsius": {"thf": 50}}, False, True),
        ({"max_celsius": 80}, True, False),
        ({"capped_celsius": 40}, True, True),
    ],
)
def test_a_heated_volatile_needs_a_limit_of_its_own(office, keys, thf_is_left, toluene_is_left):
    ceiling = {"kind": "setpoint", **HEAT, "max": 120}
    office.of("coupling").has_rules(ceiling, {"kind": "temperature", **keys})
    words = office.words()
    assert ("thf boils at 66 °C" in words) == thf_is_left
    assert ("toluene boils at 110.6 °C" in words) == toluene_is_left


def test_a_heater_that_can_boil_nothing_may_still_pass_a_flash_point(office):
    office.of("coupling").edit("station.toml", "max_celsius = 180", "max_celsius = 60")
    office.has_rules()
    assert "below_flash_celsius" in office.drafts()["hotplate-contents"]
    assert "thf has a flash point of -14 °C" in office.words() and "boils" not in office.words()


def test_an_instrument_should_say_whether_it_moves_material(office):
    office.of("colour")
    assert "moves material" not in office.words()
    office.edit("station.toml", "moves_material = false\n", "")
    assert "io does not say whether it moves material" in office.words()
