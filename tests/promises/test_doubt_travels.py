"""Suspect, interrupted, lot and origin follow the liquid into records, claims and reports."""

import json
import sqlite3
from contextlib import closing

import pytest

from edge.files.folder import Folder
from edge.journal.store import Store
from harness.examples import transfer
from harness.rig import dispense, new_id
from harness.virtual import VirtualStation
from tests.service.bare import command

PUMP = "pump-reductant"
LOOK = {"do": "measure", "kind": "fluorescence"}
RULES = """
[[rule]]
name = "pumps-calibrated"
kind = "calibration"
devices = "pump-*"
max_age_h = 168
"""


@pytest.fixture(scope="module")
def commissioned():
    with VirtualStation("sequence") as station:
        station.start().apply_rules(RULES)
        fresh_plate(station)
        yield station


@pytest.fixture
def station(commissioned):
    with commissioned.copy() as station:
        yield station


@pytest.fixture
def colour(commissioned_colour):
    with commissioned_colour.copy() as station:
        yield station


def recommission(station):
    station.fault("clear")
    station.fault("reset_button")
    station.commission()


def fresh_plate(station):
    station.hand("replace_plate")
    station.technician.call("labware.replace", labware="plate", reason="fresh")


def open_run(station):
    return station.coordinator.call("run.open", run=new_id(), task="Glow.", target={"rfu": 9})[
        "run"
    ]


def make_in_vial(station):
    return station.coordinator.do(
        dispense("solvent", "vial-1", 700), dispense("reductant", "vial-1", 50)
    )


def find_drift(station, pump=PUMP):
    station.fault("drift", pump, gain=0.8)
    station.technician.run({"do": "calibrate", "device": pump, "check_only": True})
    assert "drifted" in station.state()["calibration"][pump]["reason"]


def claim(station, run, record):
    results = {"rfu": record["observations"][0]["rfu"]}
    closed = station.coordinator.call(
        "run.close", run=run, claim={"action": record["id"], "results": results}
    )
    return closed["verdict"]


def record_level(station, vessel, **contents_ul):
    state = station.technician.call(
        "vessel.set", vessel=vessel, contents_ul=contents_ul, reason="read"
    )
    return state["vessels"][vessel]


def suspects(station, record):
    return station.observer.call("action.get", id=record["id"])["suspect"]


def report_on(station, run, out, *options):
    done = command(station.directory, "report", run, "--out", out, *options)
    assert done.exit_code == 0, done.stderr
    return json.loads((out / "report.json").read_text())


def test_a_sound_transferred_sample_is_supported_even_after_its_level_is_read(station):
    run = open_run(station)
    make_in_vial(station)
    record_level(station, "vial-1", solvent=630, reductant=45)
    moved = station.coordinator.do(transfer("vial-1", "plate/A1", 150), LOOK)
    station.technician.do({"do": "calibrate", "device": PUMP, "check_only": True})
    find_drift(station)
    verdict = claim(station, run, moved)
    assert (verdict["problems"], suspects(station, moved)) == ([], [])
    assert verdict["evidence"]["contents_ul"]["reductant"] == pytest.approx([10, 10], abs=0.01)


@pytest.mark.parametrize("found", ["before the transfer", "after the plate has gone"])
def test_suspicion_follows_a_transfer(station, found, tmp_path):
    run = open_run(station)
    make_in_vial(station)
    if found == "before the transfer":
        find_drift(station)
    moved = station.coordinator.do(transfer("vial-1", "plate/A1", 150), LOOK)
    looked = station.coordinator.do({**LOOK, "vessel": "plate/A1"})
    if found == "after the plate has gone":
        fresh_plate(station)
        find_drift(station)
    assert suspects(station, moved) == suspects(station, looked) == [PUMP]
    assert "found to have drifted" in claim(station, run, moved)["problems"][0]
    report = report_on(station, run, tmp_path / "report")
    assert [sample["suspect"] for sample in report["samples"]] == [[PUMP], [PUMP]]
    assert (report["best"], report["drift"][0]["suspect_samples"]) == (None, [1, 2])
    exported = [
        json.loads(line)
        for line in command(station.directory, "journal", "export").stdout.splitlines()
    ]
    its_own = [each["data"] for each in exported if each["action"] == looked["id"]]
    assert any(
        data["event"] == "marked_suspect" or data.get("liquid", {}).get("suspect")
        for data in its_own
    )


def test_recording_a_level_keeps_a_doubt_and_only_emptying_ends_it(station):
    make_in_vial(station)
    assert not record_level(station, "vial-1", solvent=700, reductant=50)["suspect"]
    find_drift(station)
    assert station.state()["vessels"]["vial-1"]["suspect"]
    assert record_level(station, "vial-1", solvent=690, reductant=45)["drifted"] == [PUMP]
    station.restart_daemon()
    assert station.state()["vessels"]["vial-1"]["suspect"]
    assert not record_level(station, "vial-1")["suspect"]


def test_an_interrupted_dose_follows_a_transfer(station):
    run = open_run(station)
    station.coordinator.do(dispense("solvent", "vial-1", 700))
    cut = station.coordinator.submit(
        {"do": "manual", "instruction": "Add.", "to": "vial-1", "add_ul": {"ligand": 20}}
    )
    station.wait_until(lambda: station.state()["by_hand"])
    station.observer.call("station.stop", reason="a spill")
    assert station.observer.call("action.wait", id=cut["id"])["status"] == "unknown"
    recommission(station)
    moved = station.coordinator.do(transfer("vial-1", "plate/A1", 150), LOOK)
    assert claim(station, run, moved)["problems"] == ["A dose into plate/A1 was interrupted."]


def top_up_an_older_well(station):
    station.coordinator.do(dispense("precursor", "plate/A1", 150))
    return open_run(station), dispense("solvent", "plate/A1", 1)


def draw_on_an_earlier_runs_vial(station):
    earlier = open_run(station)
    make_in_vial(station)
    station.coordinator.call("run.close", run=earlier)
    return open_run(station), transfer("vial-1", "plate/A1", 150)


def draw_on_a_recorded_vial(station):
    station.hand("refill", vessel="vial-1", contents_ul={"precursor": 700})
    record_level(station, "vial-1", precursor=700)
    return open_run(station), transfer("vial-1", "plate/A1", 150)


def have_a_technician_add_to_it(station):
    run = open_run(station)
    station.coordinator.do(dispense("solvent", "plate/A1", 100))
    station.technician.do(dispense("precursor", "plate/A1", 50))
    return run, {"do": "wait", "seconds": 0}


def have_it_recorded_as_another_mixture(station):
    run = open_run(station)
    station.coordinator.do(
        {"do": "mix", "to": "plate/A1", "recipe_ul": {"solvent": 99, "precursor": 99}}
    )
    record_level(station, "plate/A1", solvent=99, precursor=20)
    return run, {"do": "wait", "seconds": 0}


@pytest.mark.parametrize(
    "prepare",
    [
        top_up_an_older_well,
        draw_on_an_earlier_runs_vial,
        draw_on_a_recorded_vial,
        have_a_technician_add_to_it,
        have_it_recorded_as_another_mixture,
    ],
)
def test_a_run_cannot_claim_liquid_that_it_did_not_make(station, prepare):
    run, step = prepare(station)
    verdict = claim(station, run, station.coordinator.do(step, {**LOOK, "vessel": "plate/A1"}))
    assert not verdict["supported"] and "did not make" in verdict["problems"][0]
    history = station.observer.call("run.history", run=run)
    assert history["best"] is None
    held = station.state()["vessels"]["plate/A1"]["contents_ul"]
    assert history["samples"][0]["contents_ul"] == verdict["evidence"]["contents_ul"] == held


def test_a_lot_survives_a_level_and_follows_the_liquid_and_not_the_bottle(station):
    bottle = {"vessel": "bottle-solvent", "contents_ul": {"solvent": 50_000}, "reason": "new"}
    station.technician.call("vessel.set", **bottle, lot="S-1", clean=True)
    assert record_level(station, "bottle-solvent", solvent=49_000)["lot"] == "S-1"
    station.coordinator.do(dispense("solvent", "vial-1", 700))
    station.technician.call("vessel.set", **bottle, lot="S-2", clean=True)
    moved = station.coordinator.do(transfer("vial-1", "plate/A1", 150))
    assert moved["doses"][-1]["lots"] == {"solvent": "S-1"}
    station.coordinator.do(dispense("solvent", "plate/A1", 50))
    assert station.state()["vessels"]["plate/A1"]["lots"] == {"solvent": ["S-1", "S-2"]}
    replaced = station.technician.call("vessel.set", **bottle, clean=True)
    assert replaced["vessels"]["bottle-solvent"]["lot"] is None


def rewrite_journal(path, copy, change):
    """A journal with a good chain, whose rows are those of `path` after `change`."""
    copy.parent.mkdir(parents=True, exist_ok=True)
    with closing(Store(path)) as source, closing(Store(copy, writable=True)) as target:
        target.write(change(list(source.verified())))


def test_a_report_traces_a_run_whose_events_do_not_say_what_was_held(station, tmp_path):
    station.coordinator.do(dispense("precursor", "plate/A1", 20))
    run = open_run(station)
    make_in_vial(station)
    moved = station.coordinator.do(transfer("vial-1", "plate/A1", 150), LOOK)
    find_drift(station)
    claim(station, run, moved)

    def as_in_1_0(rows):
        events = [(row, json.loads(row.data)) for row in rows]
        return [
            row._replace(data=json.dumps({k: v for k, v in data.items() if "liquid" not in k}))
            for row, data in events
            if (row.action, data["event"]) != (moved["id"], "marked_suspect")
        ]

    for name in ("station.toml", "plate.json"):
        (tmp_path / name).write_bytes((station.directory / name).read_bytes())
    journal = Folder(station.directory).journal
    rewrite_journal(journal, tmp_path / journal.relative_to(station.directory), as_in_1_0)
    well = report_on(station, run, tmp_path / "report", "--dir", tmp_path)["samples"][1]
    assert (well["suspect"], well["foreign"]) == ([PUMP], ["no run"])


def test_a_drift_reaches_back_past_a_thousand_actions_even_over_a_crash(colour):
    station = colour
    cleared = station.coordinator.do(dispense("red", "plate/A1", 50))
    station.technician.do({"do": "calibrate", "device": "pump-red", "check_only": True})
    first = station.coordinator.do(dispense("red", "plate/A2", 50))
    bystander = station.coordinator.do(dispense("blue", "plate/A3", 50))
    copied = station.coordinator.do(dispense("red", "waste", 1))
    station.end_daemon()

    def with_a_thousand_more(rows):
        its = [row for row in rows if row.action == copied["id"]]
        for number in range(1001):
            for row in its:
                name, last = f"copy-{number}", rows[-1]
                data = row.data.replace(f'"{copied["id"]}"', f'"{name}"')
                rows.append(
                    last._replace(seq=last.seq + 1, topic=row.topic, action=name, data=data)
                )
        return rows

    def up_to_the_drift(rows):
        found = max(i for i, row in enumerate(rows) if '"drift_found"' in row.data)
        return rows[: found + 1001]  # the latest thousand are marked in the same commit

    def start_on(change):
        journal, old = (
            Folder(station.directory).journal,
            station.directory / f"{change.__name__}.sqlite",
        )
        with closing(sqlite3.connect(journal)) as source:
            source.execute("VACUUM INTO ?", (str(old),))
        for file in journal.parent.glob(f"{journal.name}*"):
            file.unlink()
        (
            station.directory / "journal.mark"
        ).unlink()  # it would show that the journal was rewritten
        rewrite_journal(old, journal, change)
        station.start_daemon()

    def assert_marked():
        spoilt = [first, copied, {"id": "copy-0"}, {"id": "copy-1000"}]
        station.wait_until(
            lambda: all(suspects(station, each) == ["pump-red"] for each in spoilt), 10
        )
        assert suspects(station, cleared) == suspects(station, bystander) == []

    start_on(with_a_thousand_more)
    recommission(station)
    find_drift(station, "pump-red")
    assert_marked()
    station.kill()
    start_on(up_to_the_drift)
    assert_marked()
