"""`rules diff` may call a change tighter only if it can allow nothing new."""

from itertools import combinations

import pytest

from interlocks.rule_changes import rule_changes
from interlocks.rulebook import AnyRule, RulesFile
from tests.interlocks.bench import box, rule, usual_layout

SMALL, LARGE = box((1, 2), (1, 2), (1, 2)), box((1, 2), (1, 2), (1, 3))
ASIDE = box((0, 1), (1, 2), (1, 2))
IN_A, IN_B = {"vessels": "a"}, {"vessels": "b"}

# A rule of each kind, to which the keys below are added.
BASES = {
    "zone": {"box_mm": SMALL},
    "volume": {"vessels": "a", "max_ul": 300, "max_step_ul": 100},
    "calibration": {"devices": "pump"},
    "sensor": {"sensor": "io.fumes"},
    "setpoint": {"devices": "shaker", "control": "rpm", "max": 50, "max_lease_s": 60},
    "colour_zone": {"vessels": "a", "lab": [50, 0, 0], "delta_e": [0, 5]},
    "ph_zone": {"vessels": "a", "ph": [0, 3]},
    "incompatible": {"classes": ["acid", "base"]},
    "concentration": {"vessels": "a", "reagent": "hcl", "max_percent": 5, "max_molar": 1},
    "order": {"vessels": "a", "reagent": "hcl", "after": "water", "not_after": "lye"},
    "addition_rate": {
        "vessels": "a",
        "reagent": "hcl",
        "max_ul_s": 5,
        "max_mmol_s": 5,
    },
    "budget": {"reagent": "hcl", "max_ul": 5, "window_h": 1},
    "temperature": {"below_boiling_celsius": 5, "below_flash_celsius": 5},
    "hold": {"vessels": "a", "max_s": 5},
    "approval": {},
    "lockout": {"refusals": 5, "window_h": 1},
}
# The values of a key, from that which allows most to that which allows least. None leaves it out.
WELLS, CEILING, FLOOR = ["a", ["a", "b"]], [None, 9, 8], [None, 8, 9]
TRUST = {"trust_pumps_because": ["they are new", None]}
GREYS = {channel: [5, 9] for channel in "rgb"}
TIGHTENING = {
    "zone": {"box_mm": [SMALL, LARGE], "margin_mm": FLOOR},
    "volume": {"vessels": WELLS, "max_ul": CEILING, "min_ul": FLOOR, "max_step_ul": CEILING},
    "calibration": {
        "devices": ["pump", "p*"],
        **dict.fromkeys(["max_age_h", "max_uses", "check_every_uses", "check_every_h"], CEILING),
        "coordinator_may_calibrate": [True, None],
    },
    "sensor": {
        "min": FLOOR,
        "max": CEILING,
        "max_rate_per_s": CEILING,
        "max_age_s": [9, None, 1],
        "then": [None, "stop"],
        "devices": ["pump", "p*"],
        "vessels": WELLS,
        "box_mm": [SMALL, LARGE],
    },
    "setpoint": {
        "devices": ["shaker", ["shaker", "heater"]],
        "min": FLOOR,
        "max": CEILING,
        "max_lease_s": CEILING,
        "head_outside_mm": [None, SMALL, LARGE],
    },
    "colour_zone": {
        "vessels": WELLS,
        "delta_e": [[2, 5], [2, 6], [1, 6]],
        "srgb_box": [GREYS, {**GREYS, "g": [4, 9]}],
        **TRUST,
    },
    "ph_zone": {"vessels": WELLS, "ph": [[2, 5], [1, 5], [1, 6]], **TRUST},
    "incompatible": {
        "classes": [["acid", "base"], ["acid", "bleach", "base"]],
        "vessels": [*WELLS, None],
        "exceptions": [[IN_A, IN_B], [IN_B], None],
    },
    "concentration": {
        "vessels": WELLS,
        **dict.fromkeys(["max_percent", "max_molar", "max_mg_ml"], CEILING),
    },
    "addition_rate": {
        "vessels": ["tube", ["tube", "sink"]],
        "holding": ["lye", None],
        **dict.fromkeys(["max_ul_s", "max_mg_s", "max_mmol_s"], CEILING),
        **dict.fromkeys(["at_once_ul", "at_once_mg", "at_once_mmol"], (9, 8, None)),
    },
    "order": {
        "vessels": WELLS,
        "after": [None, "water"],
        **dict.fromkeys(["after_ul", "after_mg", "after_mmol"], FLOOR),
        "not_after": [None, "lye"],
    },
    "budget": {"max_ul": [9, 8], "max_mg": CEILING, "max_mmol": CEILING, "window_h": [8, 9]},
    "temperature": {
        "vessels": [*WELLS, None],
        **dict.fromkeys(["below_boiling_celsius", "below_flash_celsius"], FLOOR),
        **dict.fromkeys(["max_celsius", "capped_celsius"], CEILING),
        "ceilings_celsius": [None, {"hcl": 9}, {"hcl": 8}, {"hcl": 8, "base": 90}],
        "capped_below_boiling_celsius": [-1, 0],
        "solids_celsius": [9, 8, None],
        "trace_ul": [9, 0, None],
    },
    "hold": {"vessels": WELLS, "max_s": [9, 8]},
    "approval": {
        "vessels": WELLS,
        "above_ul": [9, 8, None],
        "above_mg": [9, 8, None],
        "devices": ["heater", ["shaker", "heater"]],
        "above": [9, 8, None],
        "steps": [["move"], ["manual", "move"]],
        "expires_s": [9000, None, 9],
    },
    "lockout": {"refusals": [9, 8], "window_h": [8, 9]},
}
# Each of these values allows something that the other forbids, or may do so.
SIDEWAYS = {
    "addition_rate": {"reagent": ["hcl", "acid"], "holding": ["lye", "water"]},
    "zone": {"box_mm": [SMALL, ASIDE]},
    "sensor": {
        "sensor": ["io.fumes", "heater.temperature"],
        "devices": [None, "pump"],
        "vessels": [None, "a"],
        "box_mm": [None, SMALL],
    },
    "setpoint": {"control": ["rpm", "tilt"], "head_outside_mm": [SMALL, ASIDE]},
    "colour_zone": {
        "lab": [[50, 0, 0], [50, 0, 1]],
        "srgb": [[1, 2, 3], "#010204"],
        "delta_e": [[0, 5], [1, 6]],
        "srgb_box": [GREYS, {**GREYS, "g": [4, 8]}],
    },
    "ph_zone": {"ph": [[0, 5], [1, 6]]},
    "incompatible": {
        "classes": [["acid", "base"], ["acid", "bleach"]],
        "exceptions": [[IN_A], [IN_B]],
    },
    "concentration": {"reagent": ["hcl", "acid"]},
    "order": {"reagent": ["hcl", "acid"], "after": ["water", "lye"], "not_after": ["lye", "hcl"]},
    "budget": {"reagent": ["hcl", "acid"]},
    "temperature": {
        "ceilings_celsius": [{"hcl": 9}, {"lye": 8}],
        "capped_below_boiling_celsius": [None, 0],
    },
    "approval": {
        "reagent": ["hcl", "lye"],
        "control": ["rpm", "tilt"],
        "steps": [None, ["move"]],
    },
}


def changes(old, new):
    old, new = (RulesFile.model_validate({"format": 1, "rule": each}).rule for each in (old, new))
    return [(c.rule, c.direction, c.text) for c in rule_changes(old, new, usual_layout())]


def edit(kind, key, was, now, **others):
    if (kind, key) == ("approval", "devices"):
        others["control"] = "celsius"
    if key == "at_once_mg":
        others["max_mg_s"] = 5
    tables = ({**BASES[kind], **others, key: value} for value in (was, now))
    old, new = ([rule(kind, **{k: v for k, v in t.items() if v is not None})] for t in tables)
    return [change[1:] for change in changes(old, new)]


def directions(*arguments, **others):
    return [direction for direction, _ in edit(*arguments, **others)]


def each_key(table):
    return [
        pytest.param(kind, key, values, id=f"{kind}.{key}")
        for kind, keys in table.items()
        for key, values in keys.items()
    ]


def test_every_key_of_every_kind_is_classified_here():
    for model in AnyRule.__args__:
        (kind,) = model.model_fields["kind"].annotation.__args__
        tested = {*TIGHTENING[kind], *SIDEWAYS.get(kind, ()), "name", "kind", "why"}
        assert tested == model.model_fields.keys()


@pytest.mark.parametrize(("kind", "key", "values"), each_key(TIGHTENING))
def test_a_key_is_tighter_one_way_and_looser_the_other(kind, key, values):
    for loose, tight in combinations(values, 2):
        assert directions(kind, key, loose, tight) == ["tighter"]
        assert directions(kind, key, tight, loose) == ["looser"]


@pytest.mark.parametrize(("kind", "key", "values"), each_key(SIDEWAYS))
def test_a_change_that_is_not_certain_is_both(kind, key, values):
    assert directions(kind, key, *values) == directions(kind, key, *values[::-1]) == ["both"]


def test_the_same_thing_in_another_way_is_neither():
    same = ("neither", "names the same vessels in another way")
    assert edit("volume", "vessels", ["a", "b"], "[ab]") == [same]
    assert directions("incompatible", "classes", ["acid", "base"], ["base", "acid"]) == ["neither"]
    assert directions("incompatible", "exceptions", [IN_A, IN_B], [IN_B, IN_A]) == ["neither"]
    assert directions("colour_zone", "srgb", [128, 80, 160], "#8050A0") == ["neither"]
    assert edit("zone", "why", "one", "two") == [("neither", "has another note in `why`")]
    assert edit("zone", "margin_mm", None, 0) == []


def test_a_change_of_scope_lists_what_is_lost_and_gained():
    assert edit("volume", "vessels", "bottle-*", ["a", "b"]) == [
        (
            "looser",
            "no longer covers bottle-bleach, bottle-hcl, bottle-lye, bottle-vinegar, bottle-water",
        ),
        ("tighter", "now covers a, b"),
    ]
    six = "now covers b, barrel, bottle-bleach, bottle-hcl, bottle-lye, bottle-vinegar"
    assert edit("volume", "vessels", "bottle-water", "b*") == [("tighter", six)]
    assert edit("volume", "vessels", "a", "[ab]*") == [("tighter", f"{six} and 1 more")]


def test_a_sensor_rule_with_a_box_is_looser_when_it_stops_naming_the_gantry():
    lost = edit("sensor", "devices", ["pump", "gantry"], "pump", box_mm=SMALL)
    assert lost == [("looser", "no longer covers gantry")]


def test_a_rule_that_lets_a_coordinator_calibrate_is_never_only_tighter():
    grants = {"coordinator_may_calibrate": True}
    assert directions("calibration", "devices", "pump", "p*", **grants) == ["both"]
    kept = rule("lockout", "kept", **BASES["lockout"])
    granting = [kept, rule("calibration", devices="pump", **grants)]
    assert [change[1] for change in changes([kept], granting)] == ["both"]
    assert [change[1] for change in changes(granting, [kept])] == ["both"]


@pytest.mark.parametrize(
    ("kind", "key", "was", "now", "text"),
    [
        ("volume", "min_ul", None, 1234.56789, "not set to 1234.56789"),
        ("volume", "min_ul", 1, 2, "1 to 2"),
        ("order", "after", "water", "café", '"water" to "café"'),
        ("ph_zone", "ph", [0, 3], [0, 3.5], "[0, 3] to [0, 3.5]"),
        ("incompatible", "exceptions", None, [IN_A], '[] to [{ vessels = "a" }]'),
        ("sensor", "box_mm", None, SMALL, "not set to { x = [1, 2], y = [1, 2], z = [1, 2] }"),
    ],
)
def test_values_are_shown_as_the_file_writes_them(kind, key, was, now, text):
    assert [said for _, said in edit(kind, key, was, now)] == [f"{key} goes from {text}"]


def test_rules_are_added_removed_renamed_and_edited():
    old = [
        rule("volume", "edited", vessels="a", max_ul=5),
        rule("volume", "gone", vessels="b", max_ul=7, why="a note"),
        rule("volume", "old name", vessels="b", max_ul=6, why="a note"),
        rule("lockout", "reused", refusals=2, window_h=1),
    ]
    new = [
        rule("volume", "edited", vessels=["a", "b"], max_ul=6, why="a note"),
        rule("volume", "new name", vessels="b", max_ul=6),
        rule("volume", "twin", vessels="b", max_ul=6),
        rule("calibration", "reused", devices="pump"),
    ]
    removed = "is removed; this {} rule no longer holds: {}".format
    assert changes(old, new) == [
        ("edited", "neither", "has another note in `why`"),
        ("edited", "tighter", "now covers b"),
        ("edited", "looser", "max_ul goes from 5 to 6"),
        ("new name", "neither", "is the new name of 'old name'"),
        ("twin", "tighter", 'is a new volume rule: vessels = "b", max_ul = 6'),
        ("reused", "tighter", 'is a new calibration rule: devices = "pump"'),
        ("gone", "looser", removed("volume", 'vessels = "b", max_ul = 7')),
        ("reused", "looser", removed("lockout", "refusals = 2, window_h = 1")),
    ]
    assert changes(old, old[::-1]) == []


def test_a_change_of_scope_names_its_rule():
    old = [rule("volume", name, vessels=["a", "b"], max_ul=5) for name in ("less", "same")]
    new = [{**old[0], "vessels": "a"}, {**old[1], "vessels": "[ab]"}]
    assert [change[:2] for change in changes(old, new)] == [("less", "looser"), ("same", "neither")]
