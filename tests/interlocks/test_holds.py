"""Holds, the rule that limits them, and the leases that a rehearsal lets run."""

import pytest

from interlocks.footprint import Doing, Footprint
from interlocks.ledger.additions import Additions
from interlocks.mechanisms import leases
from interlocks.mechanisms.holds import Holds
from protocol import events
from protocol.model import InputError
from protocol.operations import Hold, Pause, SetControl
from tests.interlocks.bench import Bench, altered, figures, renamed, rule
from tests.interlocks.moving import by_hand, parked
from tests.interlocks.verdicts import LABWARE, PLUMBING


def hold(seconds, *vessels, device=""):
    return Hold(device, vessels, seconds)


def held_s(bench):
    return bench.ledger.of(Holds).held_s


def test_a_vessels_holds_add_up_to_an_inclusive_limit_on_any_device():
    bench = Bench(rule("hold", vessels="a", max_s=0.3))
    assert bench.check(hold(0.1, "a"), hold(0.2, "a"), hold(9, "b"), Pause(9)) == []
    assert bench.check(hold(0.3000004, "a")) == []
    assert figures(bench.check(hold(0.300001, "b", "a"))) == [("rule", 0.300001, 0.3)]
    assert figures(bench.do(hold(0.25, "a")).check(hold(0.25, "a", device="reader"))) == [
        ("rule", 0.5, 0.3)
    ]


def test_a_hold_rule_names_a_vessel_that_is_there():
    with pytest.raises(InputError) as raised:
        Bench(rule("hold", vessels="tub", max_s=1))
    assert raised.value.field == "rule[0].vessels"


def test_a_hold_is_charged_whole_and_refunded_what_it_did_not_use_until_it_is_emptied():
    bench = Bench()
    bench.note(events.HoldBegan("one", ("a", "b"), 60), events.HoldEnded("one", ("a", "b"), 20))
    assert held_s(bench.fill("a", water=10).fill("b").fill("tube")) == {"a": 40}
    bench.note(events.HoldEnded("one", ("b",), 20))
    assert held_s(bench) == {"a": 40, "b": 0}
    bench.note(renamed("vessel", "a", "b"))
    assert held_s(bench) == {"b": 40}


def test_a_hold_waits_for_its_own_vessels_only():
    bench, operation = Bench(), hold(60, "a", device="reader")
    waiting = Footprint("reader", Doing.WAITING, vessels=("a",), hold_s=60)
    assert (bench.footprint(operation), bench.seconds(operation)) == (waiting, (60, 60))
    bench.interlock.project([operation], bench.ledger, 0, None)
    assert bench.ledger.of(Additions).waited_s == {"a": 60}


def test_what_is_held_on_a_device_is_known_to_stand_on_it():
    bench = Bench(layout=altered("heater", vessels="a"))
    assert bench.limit(hold(1, "a", device="heater")) is bench.limit(hold(1, "b")) is None
    assert bench.limit(hold(1, "a", "b", device="heater")) == PLUMBING
    assert bench.limit(hold(1, "a", device="shaker")) == PLUMBING
    shaken = hold(1, "plate/A1", device="shaker")
    assert (parked().limit(shaken), parked().do(by_hand("shaker")).limit(shaken)) == (
        PLUMBING,
        None,
    )
    astray = parked().interrupt(by_hand("shaker"))
    assert (astray.limit(shaken), astray.limit(hold(1, "plate/A1"))) == (LABWARE, None)


def test_a_lease_runs_down_from_what_is_left_of_it():
    bench = Bench().do(SetControl("heater", "celsius", 50, 60), SetControl("shaker", "rpm", 9, 5))
    ledger = bench.ledger
    assert leases.run_out(ledger) == []
    leases.let_run(ledger, 20, now_s=10)
    assert ledger.controls.ahead == {"heater.celsius": (20, 30), "shaker.rpm": (0, 0)}
    assert leases.run_out(ledger) == [("shaker", "rpm")]
    leases.let_run(ledger, 40, now_s=10)
    assert ledger.controls.ahead["heater.celsius"] == (50, 0)


@pytest.mark.parametrize("notice", [leases.lease_may_run_out, leases.lease_ran_out])
def test_a_notice_of_a_lease_names_its_step_and_control(notice):
    found = notice("heater", "celsius", 3)
    assert (found.kind, found.step, found.device, found.control) == (
        "lease",
        3,
        "heater",
        "celsius",
    )
