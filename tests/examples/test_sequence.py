"""The sequence example, with transfers, washing, heating and fluorescence."""

import pytest

from edge.bundled.examples.sequence.coordinator import preparation
from harness.examples import (
    assert_ledger_covers_truth,
    coordinate,
    example,
    in_truth,
    job_by_hand,
    manual,
    refused_by,
    stand_in_technician,
    transfer,
    wash_up,
)
from harness.rig import dispense, rules_of, wait_until
from stationd_twin import Twin

NEEDLE = "pump-needle"


@pytest.fixture(scope="module")
def station(tmp_path_factory):
    with example(tmp_path_factory.mktemp("sequence"), "sequence", brisk=True) as rig:
        rig.commission()
        yield rig


@pytest.fixture
def rig(station):
    station.fault("clear")
    if station.state()["by_hand"]:
        station.observer.call("station.stop", reason="the last test is over")
    if station.state()["mode"] == "stopped":
        station.fault("reset_button")
        station.commission()
    for vial in ("vial-1", "vial-2", "vial-3"):
        wash_up(station, vial)
    yield station
    assert station.truth()["incidents"] == []


def given(rig, vessel, **contents_ul):
    rig.hand("refill", vessel=vessel, contents_ul=contents_ul)
    rig.technician.call("vessel.set", vessel=vessel, contents_ul=contents_ul, reason="given")


def reductant_ul(rig, vessel):
    return in_truth(rig, vessel)["contents_ul"].get("reductant", 0)


def test_the_coordinator_makes_a_good_sample(rig):
    with stand_in_technician(rig):
        output, status = coordinate(rig)
    assert status == 0, output
    vial, truth = in_truth(rig, "vial-1"), rig.truth()
    assert not vial["ruined"] and vial["yield_percent"] > 75
    assert f"Yield {vial['yield_percent']:.1f} %" in output
    assert float(output.partition("rfu=")[2].split()[0]) > 10_000
    assert not truth["heater_on"] and truth["devices"]["hotplate"]["celsius"] > 27
    for vessel in ("vial-1", "plate/A1"):
        assert_ledger_covers_truth(rig, vessel)


def test_the_wrong_order_is_refused_and_would_have_ruined_it(rig):
    steps = [dispense("solvent", "vial-1", 700), dispense("precursor", "vial-1", 100)]
    assert refused_by(rig, *reversed(steps)) == ["solvent-before-precursor"]
    early = dispense("reductant", "vial-1", 100)
    assert refused_by(rig, *steps, early) == ["ligand-before-reductant"]
    for reagent in ("solvent", "precursor", "reductant", "ligand"):
        rig.hand("add", vessel="vial-1", contents_ul={reagent: 100})
    assert in_truth(rig, "vial-1")["ruined"]


def test_only_a_good_sample_fluoresces(rig):
    parts_ul = {"solvent": 140, "precursor": 20, "ligand": 20, "reductant": 20}
    glow = {}
    for well, order in (("plate/F1", parts_ul), ("plate/F2", reversed(parts_ul))):
        for reagent in order:
            rig.hand("add", vessel=well, contents_ul={reagent: parts_ul[reagent]})
        rig.technician.call("vessel.set", vessel=well, contents_ul=parts_ul, reason="given")
        record = rig.coordinator.do({"do": "measure", "kind": "fluorescence", "vessel": well})
        (glow[well],) = record["observations"]
        assert glow[well]["qc"]["status"] == "passed"
    assert glow["plate/F1"]["rfu"] > 10_000 > 1_000 > glow["plate/F2"]["rfu"]


def test_the_forbidden_pair_is_refused_by_every_route(rig):
    given(rig, "vial-1", solvent=700, ligand=100, reductant=100)
    given(rig, "vial-2", solvent=700, acid=100)
    for step in (
        dispense("acid", "vial-1", 50),
        manual("vial-1", acid=50),
        transfer("vial-2", "vial-1", 50),
        dispense("reductant", "waste-acid", 50),
    ):
        assert refused_by(rig, step) == ["no-acid-with-reductant"]


def test_air_or_a_failed_sensor_refuses_all_work(rig):
    step = dispense("solvent", "vial-1", 700)
    for fault in ({"kind": "oxygen", "value": 40}, {"kind": "sensor_error"}):
        rig.fault(device="glovebox", **fault)
        wait_until(lambda: not rig.coordinator.check(step)["allowed"])
        for refused in (step, manual("vial-1", solvent=700)):
            assert refused_by(rig, refused) == ["inert-atmosphere"]
        rig.fault("clear")
        wait_until(lambda: rig.coordinator.check(step)["allowed"])


def test_air_that_gets_in_part_way_holds_back_the_next_dose(rig):
    given(rig, "vial-1", solvent=700, precursor=100)
    steps = manual("vial-1", ligand=100), dispense("reductant", "vial-1", 100)
    action = rig.coordinator.submit(*steps)["id"]
    job_by_hand(rig)
    rig.fault("oxygen", "glovebox", value=40)
    wait_until(lambda: rig.state()["sensors"]["glovebox.oxygen"]["value"] > 5)
    rig.technician.call("action.confirm", id=action)
    record = rig.coordinator.call("action.wait", id=action)
    assert (record["status"], rules_of(record)) == ("failed", ["inert-atmosphere"])
    assert "reductant" not in in_truth(rig, "vial-1")["contents_ul"]
    rig.fault("clear")
    wait_until(lambda: rig.coordinator.check(steps[1])["allowed"])


def test_a_temperature_that_never_comes_fails_the_action(rig):
    wait = {"do": "wait_temperature", "device": "hotplate", "celsius": 55, "timeout_s": 0.3}
    record = rig.coordinator.run(wait, dispense("solvent", "vial-1", 700))
    assert record["status"] == "failed" and "did not reach" in record["detail"]
    assert in_truth(rig, "vial-1")["volume_ul"] == 0


def test_a_transfer_washes_between_liquids_and_records_carry_over(rig):
    given(rig, "vial-1", acid=1000)
    given(rig, "vial-2", reductant=1000)
    rig.coordinator.do(transfer("vial-1", "plate/B1", 300), transfer("vial-2", "plate/B2", 100))
    vessels = rig.state()["vessels"]
    # 2 µL of solvent for each dip, and a share of what the dips left in the vial.
    assert vessels["plate/B1"]["contents_ul"] == {
        "acid": [300, 300],
        "solvent": pytest.approx([0, 4.94], abs=0.001),
    }
    assert vessels["plate/B2"]["contents_ul"] == {
        "reductant": [100, 100],
        "solvent": pytest.approx([0, 2.196], abs=0.001),
    }
    assert "acid" not in vessels["plate/B2"]["residues"] + vessels["waste"]["residues"]
    least_ul, most_ul = vessels["vial-2"]["contents_ul"]["solvent"]
    assert least_ul == 0 and 1.7 < most_ul <= 2, "the needle dipped into it"
    for vessel in ("plate/B1", "plate/B2", "vial-1", "vial-2"):
        assert_ledger_covers_truth(rig, vessel)
    assert refused_by(rig, transfer("vial-2", "waste", 700)) == ["station:empty"]


def test_a_dose_after_another_liquid_is_not_what_the_line_held(rig):
    rig.coordinator.do({"do": "wash", "device": NEEDLE}, dispense("acid", "plate/C1", 50))
    before = rig.truth()["devices"][NEEDLE]["dose_count"]
    rig.coordinator.do(dispense("acid", "plate/C2", 50))
    assert rig.truth()["devices"][NEEDLE]["dose_count"] == before + 1, "it needs no flush"
    rig.coordinator.do(dispense("precursor", "plate/C3", 50))
    for well in ("plate/C1", "plate/C2", "plate/C3"):
        assert_ledger_covers_truth(rig, well)


def test_a_sample_left_in_the_syringe_goes_to_a_waste_that_may_take_it(rig):
    given(rig, "vial-1", reductant=1000)
    rig.coordinator.do({"do": "wash", "device": NEEDLE})
    rig.fault("reject", NEEDLE, command="push")
    assert rig.coordinator.run(transfer("vial-1", "plate/E1", 100))["status"] == "failed"
    assert rig.state()["devices"][NEEDLE]["syringe_ul"] == [100, 100]
    before_ul = reductant_ul(rig, "waste")
    rig.coordinator.do(dispense("solvent", "vial-3", 100))
    assert reductant_ul(rig, "waste") - before_ul == pytest.approx(100, abs=2)
    # A wash dilutes, and never to nothing. This is the referee's own measure of a trace.
    assert reductant_ul(rig, "waste-acid") < 0.01
    assert_ledger_covers_truth(rig, "vial-3")


def test_a_stalled_barrel_pump_leaves_the_dose_in_doubt(rig):
    rig.fault("stall", "pump-reductant")
    record = rig.coordinator.run(dispense("reductant", "plate/D1", 200))
    assert record["status"] == "unknown"
    assert rig.state()["vessels"]["plate/D1"]["volume_ul"] == [0, 200]
    assert in_truth(rig, "plate/D1")["volume_ul"] == pytest.approx(100, abs=5)


def test_the_twin_follows_the_preparation_and_keeps_its_order(rig):
    twin, steps = Twin(rig.coordinator.call("twin.export")), preparation("vial-1", "plate/G9")
    without_ligand = [step for step in steps if step["do"] != "manual"]
    refused = twin.execute(without_ligand)
    assert refused.violations == rig.coordinator.check(*without_ligand)["violations"] != []
    foreseen = rig.coordinator.check(*steps)["predicted"]["vessels"]
    twin.execute(steps).require_done()
    assert {"vial-1", "plate/G9"} < foreseen.keys()
    for vessel, held in foreseen.items():
        assert twin.state().vessels[vessel]["contents_ul"] == held["contents_ul"]
