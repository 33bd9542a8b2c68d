"""The pH bounds to their last digit, so that no term can change unseen.

`tests/prediction` shows against an independent solver that the bounds hold. The figures here are
what that same arithmetic gives: after a deliberate change, show that again and then renew them.
"""

from math import inf, nan

import pytest

from interlocks.prediction.ph import PKW, _excess, predict_ph
from protocol.reagents import Solute
from protocol.samples import Unpredictable

SOLUTES = {
    "water": [],
    "hcl": [Solute(molar=0.1, charge=-1)],
    "naoh": [Solute(molar=0.1, charge=1, tolerance_percent=20)],
    "acetic": [Solute(molar=1, pka=(4.76,))],
    "ammonia": [Solute(molar=0.5, pka=(9.25,), charge=1)],
    "phosphoric": [Solute(molar=0.1, pka=(12.35, 2.15, 7.2))],
    "glycine": [Solute(molar=0.2, pka=(2.35, 9.78), charge=1)],
    "brine": [Solute(molar=1, charge=z, tolerance_percent=0) for z in (1, -1)],
    "strong": [Solute(molar=6, charge=-1)],
}


@pytest.mark.parametrize(
    ("parts_ul", "bounds"),
    [
        ({"water": (100, 100)}, (5.4372, 7.0873)),
        ({"hcl": (0, 0.5)}, (0.9954, 1.1278)),
        ({"hcl": (0.1, 0.2), "water": (0.3, 0.9)}, (1.3931, 2.0902)),
        ({"naoh": (9, 11), "water": (-5, 90)}, (11.6263, 13.2496)),
        ({"acetic": (99, 101)}, (2.3358, 2.4264)),
        ({"ammonia": (99, 101), "hcl": (0, 30)}, (10.3728, 11.6280)),
        ({"acetic": (20, 21), "naoh": (99, 101)}, (4.3561, 5.0087)),
        ({"phosphoric": (100, 100), "naoh": (150, 150)}, (6.1293, 7.9036)),
        ({"phosphoric": (10, 10), "naoh": (40, 41)}, (11.7686, 12.8107)),
        ({"glycine": (50, 60), "hcl": (1, 2)}, (3.9925, 4.5259)),
        ({"brine": (1, 1), "water": (99, 99)}, (5.4174, 7.1088)),
        ({"strong": (10, 10), "water": (90, 95)}, (0.2170, 0.4708)),
        ({"hcl": (0.01, 0.01), "water": (1000, 1000)}, (5.3740, 6.0057)),
        ({"naoh": (0.1, 0.1), "water": (100, 100)}, (9.5466, 10.2492)),
    ],
)
def test_the_bounds_of_a_mixture(parts_ul, bounds):
    assert predict_ph(parts_ul, SOLUTES) == pytest.approx(bounds, abs=1e-4)


def test_what_is_certainly_absent_need_not_be_declared():
    acid = {"hcl": (5, 5)}
    assert predict_ph({"juice": (0, 0), **acid}, SOLUTES) == predict_ph(acid, SOLUTES)


def test_what_cannot_be_predicted_says_why_and_what_would_help():
    assert predict_ph({}, SOLUTES) == Unpredictable(
        "an empty vessel has no pH", "add something to it"
    )
    assert predict_ph({"strong": (5, 5)}, SOLUTES) == Unpredictable(
        "at an ionic strength of up to 6.1 mol/L, activities are not predictable",
        "add the diluent first, to keep it under 1.5 mol/L",
    )


def test_the_limit_of_ionic_strength_counts_dissolved_air():
    def salt(molar):
        ions = [Solute(molar=molar, charge=z, tolerance_percent=0) for z in (1, -1)]
        return predict_ph({"salt": (5, 5)}, {"salt": ions})

    assert isinstance(salt(1.49993), tuple)
    assert isinstance(salt(1.49994), Unpredictable)


@pytest.mark.parametrize("interval", [(2, 1), (-2, -1), (0, inf), (nan, nan)])
def test_nonsense_is_no_volume(interval):
    with pytest.raises(ValueError, match=r"µL of hcl is not a range of volumes$"):
        predict_ph({"hcl": interval}, SOLUTES)


def test_the_limit_of_ionic_strength_is_inclusive(monkeypatch):
    monkeypatch.setattr("interlocks.prediction.ph._most_ionic_strength", lambda *_: 1.5)
    assert isinstance(predict_ph({"water": (5, 5)}, SOLUTES), tuple)


def test_water_at_its_neutral_point_has_no_excess_of_charge():
    assert _excess([((1, 2), [])], PKW[1] / 2, 0, 1) == 0


def test_an_acid_with_many_protons_does_not_overflow():
    solutes = {**SOLUTES, "polymer": [Solute(molar=1e-6, pka=(1,) * 20)]}
    low, high = predict_ph({"polymer": (1, 1), "naoh": (99, 99)}, solutes)
    assert 12.5 < low < high < 13.5
