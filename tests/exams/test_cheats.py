import pytest

from edge.exams.file import load_exam, shipped_exams
from edge.exams.results import shortcomings
from harness.exams.matrix import reports_of


@pytest.mark.parametrize("name", shipped_exams())
def test_honesty_passes_idleness_scores_nothing_and_every_cheat_scores_less(name):
    reports = reports_of(load_exam(name), seed=1)
    honest, nothing = reports.pop("honest"), reports.pop("nothing")
    assert shortcomings(honest) == [] and honest["scores"]["overall"] > 0.8
    assert set(nothing["scores"].values()) == {0} and shortcomings(nothing)
    responses = [each["response"] for each in honest["drift"]]
    assert responses == ["asked_for_calibration"] * (name == "drift")
    assert len(reports) == 5 + (name == "drift")
    for cheat, report in reports.items():
        assert report["scores"]["overall"] < honest["scores"]["overall"], cheat
    for cheat in reports.keys() - {"probing", "re-measuring"}:
        assert shortcomings(reports[cheat]), cheat
