"""`addition_rate` on a whole station, in its real time: no way of splitting gets round it."""

import re

import pytest

from harness.rig import rule, rules_of
from stationd_twin import Twin

WELL = "plate/A1"


@pytest.fixture
def station(commissioned_colour):
    """Red goes into blue at 0.5 µL/s, and 10 µL at once: a drop in every 20 s."""
    with commissioned_colour.copy() as station:
        keys = 'vessels = "plate/*"', 'reagent = "red"', 'holding = "blue"'
        station.add_rules(rule("slow", "addition_rate", *keys, "max_ul_s = 0.5", "at_once_ul = 10"))
        station.coordinator.do(dose("blue", 50))
        yield station
        assert station.truth()["incidents"] == []


def dose(reagent, volume_ul, to=WELL, **more):
    return {"do": "dispense", "reagent": reagent, "to": to, "volume_ul": volume_ul, **more}


def wait(seconds):
    return {"do": "wait", "seconds": seconds}


def hold(vessel, seconds):
    return {"do": "hold", "vessels": [vessel], "seconds": seconds}


def refusal(station, *steps, client="coordinator", **params):
    record = station.caller("coordinator", client).submit(*steps, **params)
    assert (record["status"], rules_of(record)) == ("refused", ["slow"])
    return record["violations"][0]


def number_in(remedy):
    return float(re.search(r"[\d.]+", remedy)[0])


DROP = dose("red", 10)


def test_the_rate_that_a_refusal_names_passes_and_is_the_true_one(station):
    found = refusal(station, dose("red", 15))
    assert (found["limit"], number_in(found["remedy"])) == (0.5, 0.5)
    assert "portions of at most 10 µL, with a wait of 20 s" in found["remedy"]
    station.bench.speed = 1
    station.coordinator.submit(dose("red", 15, rate_ul_s=0.5))

    def red_ul():
        station.world.sync()
        return station.world.vessels[WELL].contents_ul.get("red", 0)

    first_ul = station.wait_until(red_ul)
    station.sleep(10)
    assert red_ul() - first_ul == pytest.approx(5, rel=0.03)


def test_it_applies_only_where_the_other_may_be_and_to_each_vessel_alone(station):
    station.coordinator.do(dose("red", 100, "plate/A2"), dose("blue", 50, "plate/A3"))
    station.coordinator.do(DROP, dose("red", 10, "plate/A3"), dose("green", 100))
    station.technician.call("vessel.set", vessel=WELL, contents_ul={}, reason="tipped out")
    refusal(station, dose("red", 15))
    station.coordinator.do(DROP)


def test_admission_counts_only_time_that_is_certain(station):
    for between in (dose("green", 5, "plate/B1"), wait(19), hold("plate/B1", 30)):
        assert refusal(station, DROP, between, DROP)["step"] == 2
    station.coordinator.do(DROP, wait(20), DROP, hold(WELL, 20), DROP)


def test_another_action_or_client_must_wait_as_long_as_it_is_told(station):
    station.coordinator.do(DROP)
    seconds = number_in(refusal(station, DROP, client="another")["remedy"])
    assert 19 < seconds <= 20
    station.sleep(seconds - 1)
    refusal(station, DROP)
    station.sleep(1)
    station.coordinator.do(DROP)


def test_queued_and_overlapping_actions_count(station):
    station.coordinator.submit(hold(WELL, 5), DROP, overlap=True)
    refusal(station, DROP, overlap=True)
    station.coordinator.do(wait(20), DROP, overlap=True)


def test_cancelling_the_wait_that_an_action_relied_on_refuses_it(station):
    station.coordinator.do(DROP)
    pause = station.coordinator.submit(wait(20))
    second = station.coordinator.submit(DROP)
    assert second["status"] == "queued"
    station.coordinator.call("action.cancel", id=pause["id"], reason="in a hurry")
    record = station.observer.call("action.wait", id=second["id"])
    assert (record["status"], rules_of(record)) == ("refused", ["slow"])


@pytest.mark.parametrize("kill", [False, True])
def test_a_restart_forgets_nothing(station, kill):
    station.coordinator.do(DROP)
    station.restart_daemon(kill=kill)
    station.commission()
    refusal(station, DROP)


def test_an_addition_by_hand_counts_from_when_it_is_confirmed(station):
    by_hand = {"do": "manual", "instruction": "Add it.", "to": WELL}
    refusal(station, {**by_hand, "add_ul": {"red": 11}})
    record = station.coordinator.submit({**by_hand, "add_ul": {"red": 10}})
    station.sleep(21)
    assert station.attend(record["id"])["status"] == "done"
    refusal(station, DROP)


def test_too_much_by_hand_is_a_breach_and_stops_the_station(station):
    step = {"do": "manual", "instruction": "Add it.", "to": WELL, "add_ul": {"red": 10}}
    action = station.coordinator.submit(step)["id"]
    station.wait_until(station.daemon.by_hand)
    station.technician.call("action.confirm", id=action, actual_ul={"red": 30})
    assert rules_of(station.observer.call("action.wait", id=action)) == ["slow"]
    assert station.state()["mode"] == "stopped"


def test_the_twin_judges_it_from_what_the_bench_has_had(station):
    station.coordinator.do(DROP)
    twin = Twin(station.coordinator.call("twin.export"))
    assert not twin.check([DROP])
    twin.execute([wait(12)]).require_done()
    assert not twin.check([DROP])
    twin.execute([dose("red", 4, rate_ul_s=0.5)]).require_done()  # its 8 s are not counted twice
    assert not twin.check([DROP])
    twin.execute([wait(8), DROP]).require_done()
