"""What one action, or a technician, can and cannot do to another that is in hand."""

import pytest

from harness.rig import rule, rules_of
from harness.virtual import VirtualStation
from stationd_client.errors import StationError
from tests.time.steps import dose, ended, hold, slow_down, status, submit, wait, warm

STILL = rule("still", "sensor", 'sensor = "stirrer.rpm"', "max = 0", 'devices = "pump-acid"')


@pytest.fixture
def vials():
    """A bench with no deck, and two vials beside its beaker."""
    with VirtualStation("ph") as station:
        added = "".join(f"\n[vessels.vial-{n}]\ncapacity_ul = 2000\n" for n in (1, 2))
        for file in ("station.toml", "bench.toml"):
            station.write(file, station.read(file) + added)
        yield station.start()


def test_no_vessel_of_a_hold_can_be_recorded_as_emptied(station):
    submit(station, {**hold("A1", 60), "vessels": ["plate/A1", "plate/A2"]})
    station.sleep(1)
    with pytest.raises(StationError, match="uses plate/A2"):
        station.technician.call("vessel.set", vessel="plate/A2", contents_ul={}, reason="test")
    station.technician.call("vessel.set", vessel="plate/A3", contents_ul={}, reason="test")


def test_a_check_weighing_waits_for_a_cup_that_is_held(station):
    station.add_rules(rule("often", "calibration", 'devices = "pump-red"', "check_every_uses = 1"))
    station.coordinator.do(dose("red", "A1"))
    submit(station, {"do": "hold", "vessels": ["cup"], "seconds": 20})
    before_ul, dosing = station.world.vessels["cup"].volume_ul, submit(station, dose("red", "A2"))
    station.sleep(15)
    assert station.world.vessels["cup"].volume_ul == before_ul
    assert ended(station, dosing)["status"] == "done"
    assert station.world.vessels["cup"].volume_ul > before_ul


def test_holds_that_keep_coming_do_not_put_an_earlier_action_off_for_ever(station):
    slow_down(station)
    earlier = submit(station, wait(1), dose("red", "H8", 280))
    later = [
        submit(station, *[hold(well, 0.3), dose("water", well, 2)] * 25, overlap=True)
        for well in ("A1", "A2", "A3")
    ]
    assert ended(station, earlier)["status"] == "done"
    done = [station.observer.call("action.get", id=each)["steps_done"] for each in later]
    assert all(10 < steps < 40 for steps in done), done


def test_a_hold_does_not_switch_on_what_would_have_an_earlier_step_refused(station):
    cool = rule(
        "cool", "sensor", 'sensor = "heater.temperature"', "max = 30", 'devices = "pump-red"'
    )
    station.add_rules(cool)
    earlier = submit(station, wait(30), {**dose("red", "A1"), "to": "waste"})
    later = submit(station, warm("B1", 5, celsius=40), overlap=True)
    assert [ended(station, each)["status"] for each in (earlier, later)] == ["done", "done"]


def test_holds_in_a_chain_or_side_by_side_get_no_more_than_the_longest_lease(station):
    keys = 'devices = "heater"', 'control = "celsius"', "max_lease_s = 100"
    station.add_rules(rule("brief", "setpoint", *keys))
    steps = [warm(f"A{n}", 40, celsius=23, timeout_s=10) for n in range(1, 7)]
    assert rules_of(station.coordinator.run(*steps[:2])) == ["brief"]
    actions = [
        station.coordinator.submit(wait(30 * n), step, overlap=True)["id"]
        for n, step in enumerate(steps)
    ]
    on_s = 0
    while station.state()["started"]:
        station.sleep(2)
        on_s += 2 * station.world.heaters["heater"].running
    assert 30 < on_s <= 100
    assert {status(station, each) for each in actions} > {"done"}


def test_a_cancel_ends_a_wait_for_a_reading_to_follow_its_control(vials):
    vials.add_rules(STILL)
    stir = {"do": "stir", "device": "stirrer"}
    vials.coordinator.do({**stir, "rpm": 300}, {**stir, "rpm": 0})
    vials.world.heaters["stirrer"].rpm = 100
    action = submit(vials, {"do": "dispense", "reagent": "acid", "to": "beaker", "volume_ul": 100})
    vials.sleep(3)
    assert status(vials, action) == "running"
    vials.coordinator.call("action.cancel", id=action)
    vials.sleep(1)
    assert status(vials, action) == "cancelled"


def test_capped_vials_are_held_side_by_side_and_nobody_else_uncaps_one(vials):
    def capped(vial):
        held = {"do": "hold", "vessels": [vial], "seconds": 60}
        return {"do": "cover", "vessel": vial}, held, {"do": "uncover", "vessel": vial}

    both = [submit(vials, *capped(vial), overlap=True) for vial in ("vial-1", "vial-2")]
    uncapping = submit(vials, {"do": "uncover", "vessel": "vial-1"}, overlap=True)
    vials.sleep(1)
    for job in vials.state()["all_by_hand"]:
        vials.work_by_hand(job)
        vials.technician.call("action.confirm", id=job["id"])
    vials.sleep(1)
    assert (list(vials.state()["holds"]), status(vials, uncapping)) == (both, "queued")


def test_a_robot_raises_its_head_and_closes_the_latch_before_a_hold_shakes():
    with VirtualStation("opentrons") as station:
        station.start()
        carry = {"do": "move_labware", "labware": "plate", "to": "shaker"}
        assert station.attend(submit(station, carry))["status"] == "done"
        station.restart_daemon()
        station.commission()
        station.coordinator.do({"do": "pick_up_tip", "device": "single"})
        station.coordinator.do(
            {"do": "aspirate", "device": "single", "from": "reservoir/A1", "volume_ul": 50},
            {"do": "expel", "device": "single", "to": "plate/A1", "volume_ul": 50},
        )
        robot, shaker = station.world.robot, station.world.heaters["shaker"]
        assert any(mount.lowered_mm > 1 for mount in robot.mounts)
        action = submit(station, hold("A1", 5, device="shaker", rpm=300))
        station.wait_until(lambda: shaker.rpm)
        assert shaker.latched and all(mount.lowered_mm < 1 for mount in robot.mounts)
        assert ended(station, action)["status"] == "done" and not shaker.rpm
        assert station.truth()["incidents"] == []


def test_the_halts_go_out_before_a_queue_is_cancelled(station):
    queued = [submit(station, wait(60)) for _ in range(5)]
    station.sleep(1)
    seen, guard = [], station.daemon.station.devices.drivers["guard"]
    halt, book = guard.halt, station.daemon.station.book

    async def watched_halt():
        seen.append((len(book.queue), len(book.open)))
        await halt()

    guard.halt = watched_halt
    station.observer.call("station.stop", reason="test")
    assert seen == [(0, 5)]
    assert [ended(station, each)["status"] for each in queued] == ["cancelled"] * 5
