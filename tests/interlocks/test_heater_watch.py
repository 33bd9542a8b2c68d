"""The heater must gain 2 °C in 60 s while more than 5 °C short, and not warm by 5 °C unasked."""

from math import nan

import pytest

from interlocks.heater_watch import HeaterWatch
from protocol.readings import SensorState
from tests.interlocks.bench import usual_layout


def new_watch():
    return HeaterWatch("heater", usual_layout().devices["heater"])


def first_problem(setpoint, celsius, seconds=1000):
    """Each is a number or a function of time. Gives the time and the words."""
    watch = new_watch()
    for t in range(seconds):
        asked, read = (each(t) if callable(each) else each for each in (setpoint, celsius))
        if problem := watch.problem(asked, SensorState(read, "good", 0), t):
            return t, problem
    return None


def test_a_heater_that_stays_cold_is_found():
    words = "heater is set to 60 °C, and gained less than 2 °C in 60 s"
    assert first_problem(60, 20) == (61, words)
    assert first_problem(60, 54.9) == (61, words)
    assert first_problem(60, 55) is None


def test_the_slowest_heater_that_passes():
    assert first_problem(60, lambda t: min(60, 20 + 2 * (t // 61)), 2000) is None
    assert first_problem(60, lambda t: 20 + 1.99 * (t // 61))[0] == 61
    assert first_problem(60, lambda t: min(30, 20 + t))[0] == 71


def test_a_probe_that_falls_out_is_found():
    assert first_problem(60, lambda t: 60 if t < 100 else 25)[0] == 161


def test_changing_the_setpoint_or_pausing_does_not_hide_a_cold_heater():
    assert first_problem(lambda t: 60 + t % 2, 20)[0] == 61
    assert first_problem(lambda t: None if t % 50 > 40 else 60, 20)[0] == 71


def test_a_long_pause_starts_the_wait_again():
    assert first_problem(lambda t: None if 50 < t < 110 else 60, 20)[0] == 121
    assert first_problem(lambda t: None if 50 < t < 111 else 60, 20)[0] == 172


def test_a_heater_that_cooled_in_a_pause_need_not_make_that_up():
    def celsius(t):
        return 40 if t < 10 else min(60, 30 + max(0, t - 20) / 10)

    assert first_problem(lambda t: None if 10 <= t < 20 else 60, celsius) is None


def test_warming_past_the_setpoint_is_found():
    assert first_problem(60, lambda t: min(65, 50 + t)) is None
    found = first_problem(60, lambda t: min(65.1, 50 + t))
    assert found == (16, "heater is set to 60 °C, and has warmed to 65.1 °C")


def test_warming_while_off_is_found_from_the_coolest_point():
    assert first_problem(None, lambda t: 20 + t) == (6, "heater is off, and has warmed to 26 °C")
    assert first_problem(None, lambda t: 30 + abs(t - 10))[0] == 16


def test_a_room_that_warms_slowly_is_no_runaway():
    assert first_problem(None, lambda t: 20 + t / 61, 2000) is None
    assert first_problem(None, lambda t: 20 + t / 59, 2000)[0] == 296


def test_warmth_that_was_asked_for_is_no_runaway_once_it_is_off_or_lowered():
    for later in (None, 30):
        assert (
            first_problem(lambda t, to=later: 60 if t <= 40 else to, lambda t: min(64, 20 + t))
            is None
        )


def test_changing_the_setpoint_does_not_hide_a_runaway():
    assert first_problem(lambda t: 30 + t % 2, lambda t: 40 + t)[0] == 6


@pytest.mark.parametrize(
    ("value", "quality", "called"),
    [
        (None, "bad", "bad"),
        (40, "stale", "stale"),
        (40, "uncertain", "uncertain"),
        (nan, "good", "bad"),
    ],
)
def test_a_heater_may_not_be_on_without_a_good_reading(value, quality, called):
    state = SensorState(value, quality, 0)
    assert new_watch().problem(40, state, 0) == f"heater is on, and its reading is {called}"
    assert new_watch().problem(None, state, 0) is None


def test_forgetting_starts_afresh():
    watch = new_watch()
    watch.problem(60, SensorState(20, "good", 0), 0)
    watch.forget()
    assert watch.problem(None, SensorState(40, "good", 0), 1) is None


@pytest.mark.parametrize("start_s", [0, 297, 1000])
def test_a_rise_is_timed_from_when_it_began(start_s):
    found = first_problem(None, lambda t: 20 + max(0, t - start_s) / 59.9, 2000)
    assert found[0] == start_s + 300


def test_a_room_that_warms_slowly_past_the_setpoint_is_no_runaway():
    assert first_problem(20, lambda t: 20 + t / 61) is None
