"""Every mistake in a rules file is told, on its own line; and an edit keeps the rest as it was."""

import tomllib

import pytest

from edge.files.examples import write_example
from edge.files.folder import Folder
from edge.files.rule_editing import with_rule
from edge.files.rules_file import parse_rules
from edge.files.station_file import load_station
from edge.files.toml_file import MAX_MISTAKES, FileError
from protocol.model import InputError
from tests.service.bare import command


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    write_example("colour", root := tmp_path_factory.mktemp("station"))
    return Folder(root)


@pytest.fixture(scope="module")
def layout(folder):
    return load_station(folder).layout


@pytest.fixture
def text(folder):
    return folder.rules_file.read_text()


def mistakes(text, layout):
    with pytest.raises(FileError) as caught:
        parse_rules(text, layout)
    return [(text.split("\n")[each.line - 1], each.problem) for each in caught.value.mistakes]


CLASSES, STEP = 'classes = ["acid", "hypochlorite"]', '{ do = "wait", seconds = 1 }'
MIX = 'steps = [{ do = "mix", recipe_ul = { water = 40, red = 20 } }]'


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        (CLASSES, CLASSES[:-1], "Add the ]"),
        (CLASSES, CLASSES[:-1] + ",  # more [soon]", "Add the ]"),
        (CLASSES, 'classes = [\n  "acid",\n  "hypochlorite",', "Add the ]"),
        (CLASSES, 'classes = ["acid, "hypochlorite"]', 'Add the "'),
        (MIX, MIX[:-1], "Add the ]"),
        (MIX, MIX[:-3] + "]", "Add the }"),
        (MIX, f"steps = [{STEP}\n  {STEP},\n]", "End this line with one"),
        ("z = [0, 120] }", "z = [0, 120]", "Add the }"),
        ("z = [0, 120] }", "z = [0, 120 }", "Add the ]"),
        ('refused_by = "camera-mast"', 'refused_by = ["camera-mast"\n\n# The end', "Add the ]"),
        ('name = "well-fill"', 'name = "well-fill', 'Add the "'),
        ('name = "well-fill"', "name = 'well-fill", "Add the '"),
        ('name = "no way into the mast"', "name = 'no way into the mast", "Add the '"),
        ("max_ul = 300", 'why = """A full well\nmax_ul = 300', 'Add the """'),
        ("max_ul = 300", 'why = """A full well\nmax_ul = 300\nnote = """spills"""', 'Add the """'),
        ("[[test]]", "[[test]", "Expected ']]'"),
    ],
)
def test_what_is_left_open_is_marked_where_it_opens(text, layout, old, new, said):
    ((line, problem),) = mistakes(text.replace(old, new, 1), layout)
    assert line.endswith(new.split("\n")[0]) and said in problem


@pytest.mark.parametrize("wrong", ['  { do = "wait", seconds = 1 s },', '  do = "lift" },'])
def test_a_mistake_inside_a_long_list_is_not_blamed_on_its_bracket(text, layout, wrong):
    ((line, _),) = mistakes(text.replace(MIX, f"steps = [\n  {STEP},\n{wrong}\n]"), layout)
    assert line == wrong


def test_the_command_line_tells_of_every_mistake(folder, text, tmp_path):
    slips = {
        "margin_mm = 2": "margin_mm = 2 mm",
        'vessels = "plate/*"': 'vessels = "plates/*"',
        "max_age_h = 168": "max_age_h = -1",
        "check_every_uses = 100": "check_evry_uses = 100",
        CLASSES: CLASSES[:-1],
        "min = 1": "min = one",
        'devices = ["gantry", "pump-*"]': "devices = 3",
        'name = "no-leak"': 'name = "waste-level" ',
        "max = 80": 'max = "FILL IN"',
        "allowed = true": "allowed = false",
    }
    for old, new in slips.items():
        text = text.replace(old, new, 1)
    (path := tmp_path / "new.toml").write_text(text)
    result = command(folder.root, "rules", "test", str(path))
    lines = [text.split("\n").index(new) + 1 for new in slips.values()]
    assert result.exit_code == 2 and result.stderr.count("new.toml, line") == len(lines)
    assert all(f"new.toml, line {line}: " in result.stderr for line in lines)


def test_the_mistakes_told_are_bounded(layout):
    assert len(mistakes("format = 1\n" + "[[rule]]\nname = x\n" * 900, layout)) == MAX_MISTAKES


COMMENTED = """format = 1  # keep

# About the first
[[rule]]
name   = 'apart'   # aligned
kind = "incompatible"
classes = [
    "acid",  # the worst
    "base",
]
vessels = "waste"  # only there
# Still about the first

# About its example
[[test]]
name = "x"
steps = [{ do = "wait", seconds = 0 }]
refused_by = "apart"  # follows

[[rule]]
name = "full"
kind = "volume"
vessels = "waste"
max_ul = 90_000

# The end
"""


def test_an_edit_changes_only_its_own_lines(layout):
    keys = {"name": "kept-apart", "classes": ["acid", "base", "azide"], "vessels": None}
    edited = with_rule(COMMENTED.replace("\n", "\r\n"), "apart", keys, layout)
    assert edited == (
        COMMENTED.replace("'apart'", '"kept-apart"')
        .replace('"apart"', '"kept-apart"')
        .replace('"base",\n', '"base",\n    "azide",\n')
        .replace('vessels = "waste"  # only there\n# Still about the first\n', "@")
        .replace("@", "# Still about the first\n# only there\n")
    )


def test_a_new_rule_goes_after_the_last_and_its_text_stays_text(layout):
    name = 'a"\n[[rule]]\\'
    keys = {"name": name, "kind": "hold", "vessels": "plate/*", "max_s": 5}
    edited = with_rule(COMMENTED, None, keys, layout)
    assert tomllib.loads(edited)["rule"][-1] == keys
    before, after = COMMENTED.split("90_000\n")
    assert edited.startswith(f"{before}90_000\n\n[[rule]]\n") and edited.endswith(f"5\n{after}")


@pytest.mark.parametrize(
    ("name", "keys", "said"),
    [
        (None, {"name": "v", "kind": "volume", "vessels": "cup"}, "forbids nothing"),
        ("full", {"name": "apart"}, "another rule is named"),
        ("full", {"max_ul": -1}, "keys.max_ul: must be"),
        ("ful", {}, "did you mean 'full'"),
    ],
)
def test_an_unsound_edit_is_refused(layout, name, keys, said):
    with pytest.raises(InputError, match=said):
        with_rule(COMMENTED, name, keys, layout)


def test_rules_written_as_one_list_are_left_to_a_person(layout):
    listed = 'format = 1\nrule = [{ name = "a", kind = "lockout", refusals = 1, window_h = 1 }]'
    with pytest.raises(InputError, match="edit the file's text"):
        with_rule(listed, "a", {"refusals": 2}, layout)
