"""Tubes, valves and needles hold liquid and pass it on."""

from random import Random

import pytest

from harness.examples import manual, transfer
from harness.rig import dispense, rule, rules_of
from harness.virtual import VirtualStation

APART = rule("apart", "incompatible", 'classes = ["thf", "toluene"]', 'vessels = "vial"')
ANYTHING = rule("fill", "volume", 'vessels = "vial"', "max_ul = 50000")
STATION = """
format = 1
name = "solvents"
simulated = true
unguarded = true
reagents = { thf = {}, toluene = {}, water = {} }
[vessels]
vial = { capacity_ul = 50_000 }
cup = { role = "cup", capacity_ul = 100_000 }
waste = { role = "waste", capacity_ul = 250_000 }
water = { role = "source", holds = "water", capacity_ul = 250_000, fill_ul = 200_000 }
thf = { role = "source", holds = "thf", capacity_ul = 100_000, fill_ul = 90_000 }
toluene = { role = "source", holds = "toluene", capacity_ul = 100_000, fill_ul = 90_000 }
[devices.pump]
kind = "pump"
driver = "cavro"
link = { address = "sim/pump" }
inlets = { water = 1, thf = 2, toluene = 3 }
outlets = { vial = 4, cup = 5, waste = 6 }
wash_with = "water"
syringe_ul = 1_000
min_dose_ul = 5
tolerance_percent = 1
tolerance_ul = 0.2
[devices.balance]
kind = "balance"
driver = "mt-sics"
link = { address = "sim/balance" }
vessel = "cup"
"""
BENCH = """
format = 1
chemistry.kind = "acid_base"
[vessels]
vial = { capacity_ul = 50_000 }
cup = { capacity_ul = 100_000 }
waste = { capacity_ul = 250_000 }
water = { capacity_ul = 250_000, contents_ul = { water = 200_000 } }
thf = { capacity_ul = 100_000, contents_ul = { thf = 90_000 } }
toluene = { capacity_ul = 100_000, contents_ul = { toluene = 90_000 } }
[devices.pump]
kind = "cavro"
port = "sim/pump"
address = "1"
syringe_ul = 1_000
valve_ports = 6
ports.1 = { vessel = "water" }
ports.2 = { vessel = "thf" }
ports.3 = { vessel = "toluene" }
ports.4 = { vessel = "vial", tube_ul = 150 }
ports.5 = { vessel = "cup" }
ports.6 = { vessel = "waste" }
[devices.balance]
kind = "mt_sics"
port = "sim/balance"
vessel = "cup"
"""
DECLARED = "hold_up_ul = { vial = 150 }\n"


def solvents(rules, hold_up="", seed=1):
    station = STATION.replace("wash_with", f"{hold_up}wash_with")
    files = {"station.toml": station, "bench.toml": BENCH, "rules.toml": f"format = 1\n{rules}"}
    return VirtualStation(files=files, seed=seed).start()


def record_clean(station, vessel):
    station.technician.call("vessel.set", vessel=vessel, contents_ul={}, clean=True, reason="x")


def new_vial(station):
    station.hand("empty", vessel="vial")
    record_clean(station, "vial")


@pytest.mark.parametrize("hold_up", ["", DECLARED])
def test_what_a_fixed_tube_holds_counts_against_the_next_solvent(hold_up):
    with solvents(APART, hold_up) as station:
        station.coordinator.do(dispense("thf", "vial", 1000))
        new_vial(station)
        station.restart_daemon()
        station.commission()
        toluene = dispense("toluene", "vial", 1000)
        record = station.coordinator.run(toluene)
        assert (record["status"], rules_of(record)) == ("refused", ["apart"])
        assert "PUMP:tube-PORT" in record["violations"][0]["remedy"]
        record_clean(station, "pump:tube-4")
        assert station.coordinator.check(toluene)["allowed"]


@pytest.mark.parametrize(("hold_up", "is_allowed"), [("", False), (DECLARED, True)])
def test_a_ph_is_not_predicted_behind_a_shared_tube_of_unknown_size(hold_up, is_allowed):
    zone = rule("not-acid", "ph_zone", 'vessels = "vial"', "ph = [0, 3]")
    text = STATION.replace("wash_with", f"{hold_up}wash_with").replace("{}", "{ solutes = [] }")
    files = {"station.toml": text, "bench.toml": BENCH, "rules.toml": f"format = 1\n{zone}"}
    with VirtualStation(files=files).start() as station:
        check = station.coordinator.check(dispense("water", "vial", 1000))
        assert check["allowed"] == is_allowed
        assert is_allowed or "hold_up_ul" in check["violations"][0]["message"]


def test_the_ledger_follows_liquid_through_a_declared_tube():
    with solvents(ANYTHING, DECLARED) as station:
        station.coordinator.do(dispense("thf", "vial", 1000))
        assert station.state()["vessels"]["vial"]["volume_ul"] == [850, 850]
        new_vial(station)
        record = station.coordinator.do(dispense("toluene", "vial", 1000))
        held = station.state()["vessels"]["vial"]["contents_ul"]
        assert held == {"thf": [150, 150], "toluene": [850, 850]}
        assert "thf" in next(d for d in record["doses"] if d["vessel"] == "vial")["lots"]


@pytest.mark.parametrize("seed", range(4))
def test_the_truth_stays_within_the_ledger_through_small_and_interrupted_doses(seed):
    random = Random(seed)
    with solvents(ANYTHING, DECLARED, seed) as station:
        for _ in range(40):
            volume_ul = random.choice([5, 20, 70, 149, 150, 151, 400])
            step = dispense(random.choice(["thf", "toluene", "water"]), "vial", volume_ul)
            record = station.coordinator.submit(step)
            if random.random() < 0.25:
                station.wait_until(
                    lambda: (
                        station.state()["devices"]["pump"]["syringe_ul"][1]
                        or station.state()["mode"] != "busy"
                    )
                )
                station.sleep(random.uniform(0, 0.02))
                station.observer.call("station.stop", reason="x")
            station.coordinator.call("action.wait", id=record["id"])
            station.commission()
            true, allowed = station.truth()["vessels"]["vial"], station.daemon.allowed("vial")
            assert allowed.total_ul[0] <= true["volume_ul"] <= allowed.total_ul[1]
            for reagent in ("thf", "toluene", "water"):
                low, high = allowed.parts_ul.get(reagent, (0, 0))
                assert low <= true["contents_ul"].get(reagent, 0) <= high
            new_vial(station)


def test_a_hold_up_must_name_a_tube():
    with pytest.raises(Exception, match="unknown end of a tube 'vail'; did you mean 'vial'"):
        solvents(ANYTHING, "hold_up_ul = { vail = 150 }\n")


@pytest.fixture(scope="module")
def commissioned():
    with VirtualStation("sequence") as station:
        yield station.start()


@pytest.fixture
def needle(commissioned):
    with commissioned.copy() as station:
        yield station


@pytest.fixture
def short_needle():
    """What it dips reaches the valve, where some stays behind."""
    with VirtualStation("sequence") as station:
        station.edit("bench.toml", 'nozzle = "needle", tube_ul = 250', 'nozzle = "needle"')
        yield station.start()


def test_a_strong_well_is_washed_out_before_a_weak_one_of_the_same_reagent(short_needle):
    needle = short_needle
    for vial, precursor_ul in (("vial-1", 1000), ("vial-2", 0.1)):
        contents_ul = {"solvent": 2000 - precursor_ul, "precursor": precursor_ul}
        needle.hand("add", vessel=vial, contents_ul=contents_ul)
        needle.technician.call("vessel.set", vessel=vial, contents_ul=contents_ul, reason="x")
    weak = ('vessels = "plate/A2"', 'reagent = "precursor"', "max_percent = 0.05")
    needle.apply_rules(rule("weak", "concentration", *weak))
    needle.coordinator.do(transfer("vial-1", "plate/A1", 100), transfer("vial-2", "plate/A2", 100))
    true = needle.truth()["vessels"]["plate/A2"]
    assert 100 * true["contents_ul"]["precursor"] / true["volume_ul"] < 0.05


def test_what_a_needle_leaves_in_the_vessel_that_it_dips_into_is_counted(needle):
    needle.coordinator.do(dispense("solvent", "vial-1", 900))
    needle.hand("add", vessel="vial-2", contents_ul={"ligand": 900})
    needle.technician.call("vessel.set", vessel="vial-2", contents_ul={"ligand": 900}, reason="x")
    dry = ('vessels = "vial-2"', 'reagent = "solvent"', "max_percent = 0.001")
    needle.apply_rules(rule("dry", "concentration", *dry))
    assert rules_of(needle.coordinator.run(transfer("vial-2", "plate/A1", 100))) == ["dry"]


def test_a_wash_clears_a_long_tube_that_is_not_declared():
    with VirtualStation("sequence") as station:
        station.edit("bench.toml", '"needle", tube_ul = 250', '"needle", tube_ul = 800')
        station.edit("station.toml", "prime_ul = 400", "prime_ul = 900")
        station.start().coordinator.do(dispense("acid", "vial-1", 300))
        station.coordinator.do({"do": "wash", "device": "pump-needle"})
        assert "acid" not in station.daemon.allowed("pump-needle:tube-4").traces
        left = station.world.syringes["pump-needle"].tubes["4"].push({"solvent": 800})
        assert left.get("acid", 0) < 0.001


def test_nothing_may_be_added_to_a_stock_bottle_by_hand(needle):
    record = needle.coordinator.submit(manual("bottle-solvent", ligand=10))
    assert (record["status"], rules_of(record)) == ("refused", ["station:source"])


def test_small_doses_cannot_be_rounded_past_a_limit(station):
    sizes = [1 + nl / 1000 for nl in range(25)]
    doses = station.coordinator.do(*(dispense("red", "waste", ul) for ul in sizes))["doses"]
    worst = max(doses, key=lambda dose: dose["delivered_ul"] / dose["requested_ul"])
    volume_ul, stepped_ul = worst["requested_ul"], worst["delivered_ul"]
    asked, fitting = int(300 / volume_ul), int(300 / stepped_ul)
    steps = [dispense("red", "plate/A1", volume_ul)] * asked
    assert fitting < asked and rules_of(station.coordinator.run(*steps)) == ["well-fill"]
    assert station.coordinator.check(*steps[:fitting])["allowed"]


@pytest.mark.parametrize("count", [1, 6, 30])
def test_ordinary_doses_fill_a_well_just_to_its_limit_and_never_past_it(station, count):
    steps = [dispense("red", "plate/A1", 300 / count)] * count
    doses = station.coordinator.do(*steps)["doses"]
    assert 299 < sum(dose["delivered_ul"] for dose in doses) <= 300


def test_the_lot_that_stood_in_a_tube_arrives_with_the_next_dose_and_no_later():
    with solvents(ANYTHING, DECLARED) as station:

        def dose_from(lot):
            bottle = {"vessel": "thf", "contents_ul": {"thf": 80_000}, "clean": True, "reason": ""}
            station.technician.call("vessel.set", **bottle, lot=lot)
            new_vial(station)
            station.coordinator.do(dispense("thf", "vial", 500))
            return station.state()["vessels"]["vial"]["lots"]["thf"]

        assert [dose_from(lot) for lot in "ABB"] == [["A"], ["A", "B"], ["B"]]


def assert_within_the_ledger(station, vessel):
    true, allowed = station.world.vessels[vessel].contents_ul, station.daemon.allowed(vessel)
    for reagent in true.keys() | allowed.parts_ul.keys():
        low, high = allowed.parts_ul.get(reagent, (0, 0))
        assert low - 0.001 <= true.get(reagent, 0) <= high + 0.001, reagent


def leave_thf_where_water_should_be(station):
    station.coordinator.do(dispense("thf", "vial", 500))
    station.fault("drift", "pump", gain=0.8)
    station.coordinator.do(dispense("water", "vial", 160))
    new_vial(station)


@pytest.mark.parametrize("found_first", [True, False])
def test_a_drift_that_is_found_puts_the_order_in_a_tube_in_doubt(found_first):
    weigh = {"do": "calibrate", "device": "pump"}
    steps = [weigh, dispense("water", "vial", 20)]
    with solvents(ANYTHING, DECLARED) as station:
        leave_thf_where_water_should_be(station)
        station.technician.do(*(steps if found_first else steps[::-1]))
        assert station.world.vessels["vial"].contents_ul["thf"] > 15
        assert_within_the_ledger(station, "vial")


def test_a_pump_is_weighed_if_its_drift_could_drive_another_liquid_into_a_zone():
    acid = "thf = { solutes = [{ molar = 0.1, charge = -1 }] }"
    told = STATION.replace("thf = {}", acid).replace("water = {}", "water = { solutes = [] }")
    told = told.replace("wash_with", f"{DECLARED}wash_with")
    files = {"station.toml": told, "bench.toml": BENCH, "rules.toml": f"format = 1\n{ANYTHING}"}
    with VirtualStation(files=files).start() as station:
        leave_thf_where_water_should_be(station)
        station.apply_rules(rule("mild", "ph_zone", 'vessels = "vial"', "ph = [0, 1.2]"))
        station.hand("add", vessel="vial", contents_ul={"water": 5})
        station.technician.call("vessel.set", vessel="vial", contents_ul={"water": 5}, reason="x")
        assert station.coordinator.run(dispense("water", "vial", 20))["status"] == "failed"
        assert "thf" not in station.world.vessels["vial"].contents_ul


def test_a_part_of_a_stroke_carries_over_as_much_as_a_whole_one():
    told = STATION.replace('wash_with = "water"', "carry_over_ul = 1\nprime_ul = 200")
    real = BENCH.replace("valve_ports", "residue_ul = 1\nvalve_ports")
    files = {"station.toml": told, "bench.toml": real, "rules.toml": f"format = 1\n{ANYTHING}"}
    with VirtualStation(files=files).start() as station:
        station.coordinator.do(dispense("thf", "waste", 500))
        record = station.coordinator.submit(dispense("toluene", "waste", 900))
        station.sleep(0.01)
        station.observer.call("station.stop", reason="x")
        station.coordinator.call("action.wait", id=record["id"])
        drawn_ul = station.world.syringes["pump"].liquid_ul
        assert 0 < drawn_ul < 600
        told = {"id": record["id"], "delivered_ul": drawn_ul, "reason": "x"}
        station.technician.call("action.reconcile", **told)
        station.hand("empty", vessel="waste")
        record_clean(station, "waste")
        station.commission()
        assert station.world.vessels["waste"].contents_ul["thf"] > 0.9
        assert_within_the_ledger(station, "waste")


def stop_a_stroke_of_thf(station, stroke):
    syringe = station.world.syringes["pump"]
    record = station.coordinator.submit(dispense("thf", "vial", 900))
    while stroke == "push" and not syringe.liquid_ul:
        station.sleep(0.002)
    station.sleep(0.01)
    station.observer.call("station.stop", reason="x")
    station.coordinator.call("action.wait", id=record["id"])
    assert station.state()["doubts"][record["id"]]["operation"] == stroke
    assert syringe.liquid_ul > 5
    return record["id"]


@pytest.mark.parametrize(("stroke", "outcome"), [("draw", "not_done"), ("push", "done")])
def test_a_word_on_a_cut_stroke_does_not_let_homing_empty_a_syringe_unjudged(stroke, outcome):
    with solvents(ANYTHING) as station:
        call, waste = station.technician.call, station.world.vessels["waste"]
        station.coordinator.do(dispense("thf", "vial", 100))
        action = stop_a_stroke_of_thf(station, stroke)
        call("action.reconcile", id=action, outcome=outcome, reason="")
        station.world.syringes["pump"].wash_by_hand("6")
        record_clean(station, "pump:tube-6")
        station.hand("empty", vessel="waste")
        station.hand("add", vessel="waste", contents_ul={"toluene": 50})
        call("vessel.set", vessel="waste", contents_ul={"toluene": 50}, clean=True, reason="")
        station.apply_rules(APART.replace('"vial"', '"waste"'))
        call("station.reset", reason="")
        assert rules_of(station.technician.run({"do": "home"})) == ["apart"]
        assert "thf" not in waste.contents_ul
        station.hand("empty", vessel="waste")
        record_clean(station, "waste")
        station.technician.do({"do": "home"})
        assert waste.contents_ul["thf"] > 5
        assert_within_the_ledger(station, "waste")


def test_a_needle_takes_its_share_of_every_reagent_in_a_mixture(needle):
    contents_ul = {"solvent": 970, "ligand": 30}
    needle.coordinator.do({"do": "wash", "device": "pump-needle"})
    needle.hand("add", vessel="vial-1", contents_ul=contents_ul)
    needle.technician.call("vessel.set", vessel="vial-1", contents_ul=contents_ul, reason="x")
    needle.fault("ignore", "pump-needle")
    assert needle.coordinator.run(transfer("vial-1", "plate/A1", 100))["status"] == "failed"
    assert needle.world.vessels["vial-1"].contents_ul["ligand"] < 29.998
    assert_within_the_ledger(needle, "vial-1")


@pytest.mark.parametrize("seed", range(6))
def test_the_default_calibration_holds_the_least_dose_to_its_tolerance(seed):
    told = STATION.replace("1_000", "5_000").replace("tolerance_ul = 0.2", "tolerance_ul = 0.25")
    real = BENCH.replace("1_000", "5_000")
    files = {"station.toml": told, "bench.toml": real, "rules.toml": f"format = 1\n{ANYTHING}"}
    with VirtualStation(files=files, seed=seed).start() as station:
        station.coordinator.do(dispense("water", "cup", 5))
        assert station.world.syringes["pump"].doses[-1].delivered_ul == pytest.approx(5, abs=0.3)
