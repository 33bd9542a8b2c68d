"""The shipped test station, beyond what its page of the manual shows."""

import pytest

from harness.forked_station import ForkedStation


def test_an_example_that_needs_hands_is_commissioned_under_the_projects_own_rules(tmp_path):
    rules = (
        'format = 1\n[[rule]]\nname = "ours"\nkind = "volume"\nvessels = "waste"\nmax_ul = 90000'
    )
    with ForkedStation(tmp_path, example="ph", rules=rules, speed=1000) as bench:
        station = bench.client("observer")
        assert [rule["name"] for rule in station.describe().rules] == ["ours"]
        assert {each["status"] for each in station.state().calibration.values()} == {"valid"}
        with pytest.raises(ValueError, match="pump-nine"):
            bench.fault("drift", device="pump-nine", gain=0.8)
