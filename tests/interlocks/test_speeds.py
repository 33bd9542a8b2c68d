"""How fast a plunger may be told to go, and the rate of liquid that this gives."""

import pytest

from interlocks.mechanisms.speeds import rate_at, speed_limits
from protocol.devices import Capabilities, Control
from protocol.layout import Layout
from tests.interlocks.bench import CAPABILITIES, usual_layout
from tests.interlocks.verdicts import out_of_range, verdict


def paced(most=60, step=0):
    speeds = Capabilities(speed=Control("µL/s", 2, most, step))
    return Layout(usual_layout().station, {}, {**CAPABILITIES, "pump": speeds})


@pytest.mark.parametrize(("step", "rate"), [(0, 125), (30, 125), (35, 131.25)])
def test_the_usual_speed_is_taken_at_the_drivers_nearest_step_if_that_is_faster(step, rate):
    assert rate_at(None, "pump", 1.25, paced(step=step)) == rate


def test_a_speed_is_within_the_drivers_range_and_refused_if_it_has_none():
    layout = paced()
    found = [verdict(speed_limits(each, "pump", 1.25, layout)) for each in (1.6, 2, 60, 64)]
    assert found == [out_of_range(2, 2.5), None, None, out_of_range(80, 75)]
    assert verdict(speed_limits(8, "needle", 1.25, layout)) == out_of_range(10, 100)
