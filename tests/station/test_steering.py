"""What a technician does by eye: it runs at once, and ends when asked."""

import pytest

from harness.rig import rules_of
from harness.virtual import VirtualStation


@pytest.fixture(scope="module")
def station():
    with VirtualStation("sequence") as station:
        yield station.start()


@pytest.mark.parametrize(
    "step", [{"do": "jog", "dx_mm": -1}, {"do": "lift"}, {"do": "hover", "vessel": "cup"}]
)
def test_steering_is_refused_while_another_client_works(station, step):
    work = station.coordinator.submit({"do": "wait", "seconds": 600})
    assert rules_of(station.technician.check(step)) == ["station:busy"]
    refused = station.technician.submit(step)
    assert (refused["status"], rules_of(refused)) == ("refused", ["station:busy"])
    station.coordinator.call("action.cancel", id=work["id"])
    station.coordinator.call("action.wait", id=work["id"])
    station.technician.submit({"do": "wait", "seconds": 1})
    station.technician.do(step)


def test_a_cancel_ends_a_prime_between_strokes(station):
    def pumped_ul():
        return -station.truth()["vessels"]["bottle-acid"]["volume_ul"]

    before_ul = pumped_ul()
    prime = station.technician.submit({"do": "prime", "device": "pump-needle", "volume_ul": 5000})
    station.wait_until(lambda: pumped_ul() > before_ul)
    station.technician.call("action.cancel", id=prime["id"])
    assert station.state()["cancelling"] == [prime["id"]]
    assert station.technician.call("action.wait", id=prime["id"])["status"] == "cancelled"
    assert pumped_ul() - before_ul == pytest.approx(500, rel=0.1)
    state = station.state()
    assert (state["mode"], state["devices"]["pump-needle"]["syringe_ul"]) == ("ready", [0, 0])
