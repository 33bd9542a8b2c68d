"""Commissioning's fixed recipes, which are exempt from outcome zones and so must not wander."""

from math import inf

import pytest

from interlocks.prediction.recipes import reference_recipes


def test_the_recipes_for_three_dyes_fill_seven_ninths_of_a_well():
    assert reference_recipes("rgb", "w", 360) == [
        *({dye: 56, "w": 140} for dye in "rgb"),
        {"w": 280},
        {"r": 42, "g": 42, "b": 42, "w": 140},
        {"r": 10},
        {"g": 22},
        {"b": 50},
        *(dict.fromkeys(pair, 56) for pair in ("rg", "rb", "gb")),
        *({dye: 280} for dye in "rgb"),
    ]


def test_parts_are_whole_microlitres_and_more_dyes_share_the_same_wells():
    recipes = reference_recipes("abcd", "w", 1001)
    assert len(recipes) == 14
    assert recipes[4] == {"w": 778}
    assert recipes[6:10] == [{"a": 28}, {"b": 62}, {"c": 140}, {"d": 28}]
    assert len(reference_recipes("abcdefghijk", "w", 1000)) == 14


def test_the_smallest_well_that_will_do():
    assert reference_recipes("abcdef", "w", 135)[6] == {"w": 105}
    assert reference_recipes("a", "w", 38.6)[0] == {"a": 10, "w": 15}


NAMED_ONCE = "reference recipes need at least one dye and a diluent, each named once"


@pytest.mark.parametrize(
    ("dyes", "well_ul", "problem"),
    [
        ("", 360, NAMED_ONCE),
        ("aa", 360, NAMED_ONCE),
        ("aw", 360, NAMED_ONCE),
        ("abcdefghijkl", 360, "14 reference wells can teach at most 11 dyes"),
        ("a", 38.5, "reference recipes need wells of at least 39 µL"),
        ("abc", 77.1, "reference recipes need wells of at least 78 µL"),
        ("a", inf, "reference recipes need wells of at least 39 µL"),
    ],
)
def test_recipes_that_cannot_be_made_are_an_error(dyes, well_ul, problem):
    with pytest.raises(ValueError, match=f"^{problem}$"):
        reference_recipes(dyes, "w", well_ul)


def test_a_rounding_error_does_not_cost_a_microlitre():
    assert reference_recipes("a", "w", 360 - 5e-7)[1] == {"w": 280}
    assert reference_recipes("a", "w", 360 - 1e-6)[1] == {"w": 279}
