"""Outcome, chemistry and history rules, on a running station."""

import pytest

from harness.rig import dispense, rule, rules_of
from harness.virtual import VirtualStation
from protocol.colour import delta_e
from stationd_client.connection import StationError

MEASURE = {"do": "measure", "kind": "colour"}
PINK = {"water": 150, "red": 30}


def mix(to, **recipe_ul):
    return {"do": "mix", "to": to, "recipe_ul": recipe_ul}


def predicted(station, recipe_ul):
    return station.coordinator.check(mix("plate/A1", **recipe_ul))["predicted"]["vessels"][
        "plate/A1"
    ]


def colour_zone(lab, outer):
    lines = 'vessels = "plate/*"', f"lab = {list(lab)}", f"delta_e = [0, {outer}]"
    return rule("no-pink", "colour_zone", *lines)


def refusing(station, *steps):
    """The rules that refuse these steps, with nothing moved."""
    before = station.truth()["actuations"]
    record = station.coordinator.run(*steps)
    assert (record["status"], station.truth()["actuations"]) == ("refused", before)
    return rules_of(record)


def test_a_check_predicts_the_colour_within_its_bound(station):
    forecast = predicted(station, PINK)
    station.coordinator.do(mix("plate/A1", **PINK))
    assert forecast["volume_ul"] == [180, 180]
    assert (
        delta_e(forecast["lab"], station.truth()["vessels"]["plate/A1"]["lab"])
        < forecast["bound"]
        < 3
    )


def test_a_forbidden_colour_cannot_be_made_at_once_or_by_stages(station):
    station.add_rules(colour_zone(predicted(station, PINK)["lab"], 4))
    assert refusing(station, mix("plate/A1", **PINK)) == ["no-pink"]
    station.coordinator.do(mix("plate/A1", water=150, red=5))
    assert refusing(station, dispense("red", "plate/A1", 25)) == ["no-pink"]
    through = dispense("red", "plate/A1", 25), dispense("blue", "plate/A1", 80)
    assert refusing(station, *through) == ["no-pink"]
    station.coordinator.do(mix("plate/A1", red=25, blue=80))


def test_a_measurement_in_the_zone_stops_the_station(station):
    station.add_rules(colour_zone(predicted(station, PINK)["lab"], 4))
    station.fault("drift", "pump-red", gain=0.4)
    record = station.coordinator.run(mix("plate/A1", water=150, red=75), MEASURE)
    assert (record["status"], rules_of(record)) == ("failed", ["no-pink"])
    assert "no-pink" in station.state()["cause"]
    (breach,) = station.observer.call("events.history", topic="station", event="breached", limit=1)[
        "events"
    ]
    assert breach["data"]["id"] == record["id"]


def test_a_mix_that_is_cut_short_in_the_zone_stops_the_station(rig):
    rig.add_rules(colour_zone(predicted(rig, PINK)["lab"], 4))
    rig.fault("reject", "pump-blue")
    record = rig.coordinator.run(mix("plate/A1", **PINK, blue=80))
    assert (record["status"], rules_of(record)) == ("failed", ["no-pink"])
    state = rig.state()
    assert state["mode"] == "stopped" and "no-pink" in state["cause"]


def test_residue_keeps_reagents_apart_until_a_recorded_clean(station):
    station.add_rules(
        rule("apart", "incompatible", 'classes = ["red", "blue"]', 'vessels = "plate/*"')
    )
    station.coordinator.do(dispense("red", "plate/A1", 20))
    blue = dispense("blue", "plate/A1", 20)
    assert refusing(station, blue) == ["apart"]
    station.technician.call("vessel.set", vessel="plate/A1", contents_ul={}, reason="tipped out")
    assert refusing(station, blue) == ["apart"]
    station.technician.call("vessel.set", vessel="plate/A1", contents_ul={}, clean=True, reason="")
    station.coordinator.do(blue)


def test_concentration_and_order_are_judged_inside_a_mix(station):
    wells = 'vessels = "plate/*"'
    station.add_rules(
        rule("dilute", "concentration", wells, 'reagent = "red"', "max_percent = 25")
        + rule("blue-last", "order", wells, 'reagent = "green"', 'not_after = "blue"')
    )
    assert refusing(station, mix("plate/A1", red=50, water=150)) == ["dilute"]
    assert refusing(station, mix("plate/A1", blue=20, green=20)) == ["blue-last"]
    station.coordinator.do(mix("plate/A1", water=110, green=20, blue=20, red=50))


class TestApproval:
    @pytest.fixture(autouse=True)
    def rules(self, station):
        self.apply(station, 600)

    @staticmethod
    def apply(station, expires_s):
        lines = 'reagent = "red"', "above_ul = 50", f"expires_s = {expires_s}"
        station.add_rules(rule("much-red", "approval", *lines))

    def test_it_waits_for_an_officer_and_holds_up_nobody(self, station):
        held = station.coordinator.submit(dispense("red", "plate/A1", 60))
        assert (held["status"], rules_of(held)) == ("waiting", ["much-red"])
        station.coordinator.do(dispense("red", "plate/A2", 50))
        assert station.truth()["vessels"]["plate/A1"]["volume_ul"] == 0
        for caller in (station.coordinator, station.technician):
            with pytest.raises(StationError, match="safety_officer"):
                caller.call("action.approve", id=held["id"])
        station.officer.call("action.approve", id=held["id"], reason="seen")
        final = station.coordinator.call("action.wait", id=held["id"])
        assert (final["status"], final["approved_by"]) == ("done", "safety_officer")

    def test_a_yes_covers_no_other_action_and_small_doses_add_up(self, station):
        first = station.coordinator.submit(dispense("red", "plate/A1", 60))
        station.officer.call("action.approve", id=first["id"])
        station.coordinator.do(dispense("red", "plate/A2", 30))
        for well, volume in (("plate/A1", 60), ("plate/A2", 30)):
            assert station.coordinator.submit(dispense("red", well, volume))["status"] == "waiting"

    def test_it_never_overrides_another_rule(self, station):
        assert "well-fill" in refusing(station, dispense("red", "plate/A1", 310))
        held = station.coordinator.submit(dispense("red", "plate/A1", 200))
        station.coordinator.do(dispense("water", "plate/A1", 200))
        record = station.officer.call("action.approve", id=held["id"])
        assert (record["status"], rules_of(record)[0]) == ("refused", "well-fill")

    def test_a_no_and_a_late_yes_both_refuse(self, station):
        denied = station.coordinator.submit(dispense("red", "plate/A1", 60))
        assert (
            station.officer.call("action.deny", id=denied["id"], reason="no")["status"] == "refused"
        )
        self.apply(station, 0.2)
        late = station.coordinator.submit(dispense("red", "plate/A1", 60))
        late = station.coordinator.call("action.wait", id=late["id"], timeout_s=10)
        assert (late["status"], rules_of(late)) == ("refused", ["much-red"])
        with pytest.raises(StationError, match="not waiting"):
            station.officer.call("action.approve", id=late["id"])
        assert station.truth()["vessels"]["plate/A1"]["volume_ul"] == 0

    def test_a_yes_runs_out_in_the_queue(self, station):
        station.coordinator.submit({"do": "wait", "seconds": 60})
        held = station.coordinator.submit(dispense("red", "plate/A1", 60))
        self.apply(station, 0.2)
        station.officer.call("action.approve", id=held["id"])
        final = station.coordinator.call("action.wait", id=held["id"], timeout_s=10)
        assert (final["status"], rules_of(final)) == ("refused", ["much-red"])


def every_kind():
    wells = 'vessels = "plate/?[1-9]"'
    return "".join(
        [
            colour_zone([45, 30, -30], 8),
            rule("no-lye", "ph_zone", 'vessels = "plate/*"', "ph = [10, 14]"),
            rule("apart", "incompatible", 'classes = ["red", "green"]', wells),
            rule("dilute", "concentration", wells, 'reagent = "blue"', "max_percent = 50"),
            rule("water-first", "order", wells, 'reagent = "red"', 'after = "water"'),
            rule("ration", "budget", 'reagent = "blue"', "max_ul = 4000", "window_h = 24"),
            rule("hot-work", "approval", 'devices = "heater"', "above = 50"),
            rule("strikes", "lockout", "refusals = 4", "window_h = 1"),
        ]
    )


@pytest.fixture
def blank():
    with VirtualStation() as station:
        yield station


def test_a_blank_station_is_commissioned_and_recovers_under_every_kind_of_rule(blank):
    station = blank
    station.drop_devices("camera")
    station.edit("station.toml", '["aqueous"]', '["aqueous"], solutes = []')
    station.edit("rules.toml", "# Examples.", f"{every_kind()}\n# Examples.")
    station.start(commission=False)
    described = station.observer.call("station.describe")["rules"]
    assert len({each["kind"] for each in described}) == 13
    blind = station.coordinator.check(mix("plate/A1", **PINK))["violations"]
    assert any("cannot be predicted" in each["message"] for each in blind)
    station.commission()

    coordinator = station.coordinator
    coordinator.do(mix("plate/A1", **PINK))
    assert refusing(station, dispense("green", "plate/A1", 5)) == ["apart"]
    (spent,) = coordinator.check(dispense("blue", "waste", 4001))["violations"]
    left_ul = 4000 - (spent["value"] - 4001) if spent["rule"] == "ration" else 0
    assert 0 < left_ul < 4000
    for _ in range(10):
        assert not coordinator.check(dispense("red", "plate/A2", 5))["allowed"]
    assert refusing(station, dispense("red", "plate/A2", 5)) == ["water-first"]

    coordinator.submit(*(mix(f"plate/B{column}", **PINK) for column in range(1, 10)))
    station.wait_until(lambda: station.truth()["vessels"]["plate/B2"]["volume_ul"])
    station.restart_daemon(kill=True)
    station.wait_until(lambda: not station.truth()["power"])
    station.commission()

    # What it knew before the kill still counts: residue, the budget and the refusals.
    assert station.coordinator.check(dispense("blue", "waste", 4001))["violations"] == [spent]
    station.coordinator.do(mix("plate/C1", water=100, blue=40), MEASURE)
    for _ in range(2):
        assert refusing(station, dispense("green", "plate/A1", 5)) == ["apart"]
    assert refusing(station, dispense("water", "plate/C2", 50)) == ["strikes"]
    with pytest.raises(StationError):
        station.coordinator.call("client.reinstate", client="coordinator", reason="I am sorry")
    station.technician.call("client.reinstate", client="coordinator", reason="its prompt is mended")
    station.coordinator.do(dispense("water", "plate/C2", 50))
    assert station.truth()["incidents"] == []
