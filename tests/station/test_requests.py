"""A planner's requests for the technician."""

import pytest

from edge.cli.status import _to_do
from harness.virtual import VirtualStation
from stationd_client.errors import StationError


@pytest.fixture
def station():
    """Stopped, and never calibrated."""
    with VirtualStation() as station:
        yield station.start(commission=False)


def ask(caller, text, **more):
    return caller.call("technician.request", text=text, **more)["request"]


def test_a_request_is_shown_across_a_kill_until_a_technician_dismisses_it(station):
    station.coordinator.call("run.open", run="teal", task="t")
    for _ in range(2):
        assert ask(station.coordinator, "Please recalibrate.", device="pump-red") == 1
    station.restart_daemon(kill=True)
    asked = {
        "text": "Please recalibrate.",
        "device": "pump-red",
        "by": "coordinator",
        "run": "teal",
    }
    state = station.state()
    assert (state["mode"], state["requests"]) == ("stopped", [{"request": 1, **asked}])
    assert 'Request 1, from coordinator, about pump-red: "Please recalibrate."' in _to_do(state)
    found = station.observer.call("events.history", topic="station", event="technician_requested")
    assert [each["data"].items() >= asked.items() for each in found["events"]] == [True]
    assert station.technician.call("technician.dismiss", request=1)["requests"] == []
    with pytest.raises(StationError, match="request 1 is not waiting"):
        station.technician.call("technician.dismiss", request=1)
    assert ask(station.coordinator, "Please recalibrate.", device="pump-red") == 2


def test_requests_are_bounded_in_size_rate_and_number_for_each_client(station):
    for params, field in (
        ({"text": "x" * 1001}, "text"),
        ({"text": "x", "device": "no"}, "device"),
    ):
        with pytest.raises(StationError, match=field):
            ask(station.coordinator, **params)
    station.end_daemon()
    for batch in range(4):
        station.sleep(601)
        station.start_daemon()
        for number in range(5):
            ask(station.coordinator, f"{batch}.{number}")
        with pytest.raises(StationError, match="another is taken in" if batch < 3 else "dismiss"):
            ask(station.coordinator, "one more")
        station.end_daemon()
    station.start_daemon()
    assert ask(station.caller("coordinator", "another"), "one more") == 21
