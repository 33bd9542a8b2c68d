"""Nothing that the bench may hold becomes empty without a technician saying so."""

import os
import re
import shutil

import pytest

from edge.files.examples import EXAMPLES
from edge.files.folder import Folder
from edge.journal import snapshots
from edge.journal.replay import stored_ledger
from edge.service import journal_loss
from harness.rig import rule, rules_of, wait_until
from stationd_client.connection import StationError
from tests.release.folder import unpack
from tests.service.bare import bare_rig, command

REAGENTS = """
[reagents.vinegar]
classes = ["acid"]
[reagents.bleach]
classes = ["hypochlorite"]
"""
JARS = """
[vessels.left]
capacity_ul = 1000
box_mm = { x = [0, 10], y = [0, 10], z = [0, 10] }
[vessels.right]
capacity_ul = 1000
box_mm = { x = [20, 30], y = [0, 10], z = [0, 10] }
"""
PLATE = '[labware.plate]\ndefinition = "wells.json"\norigin_mm = [40, 80, 10]\n'
APART = rule("apart", "incompatible", 'classes = ["acid", "hypochlorite"]')


def add(to, **add_ul):
    return {"do": "manual", "instruction": "Add it.", "to": to, "add_ul": add_ul}


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    rig = bare_rig(tmp_path_factory.mktemp("used"), REAGENTS + JARS + PLATE)
    shutil.copy(EXAMPLES / "plate.json", rig.directory / "wells.json")
    rig.folder.rules_file.write_text("format = 1\n" + APART)
    try:
        rig.start_daemon()
        assert reset(rig) == []
        rig.technician.call("vessel.set", vessel="plate/A1", contents_ul={"vinegar": 9}, reason="")
        pour(rig, "first", add("left", vinegar=600))
        rig.end_daemon()
    finally:
        rig.close()
    return rig


@pytest.fixture
def used(original, tmp_path):
    """Shut down, with vinegar in `left` and in a well."""
    rig = bare_rig(tmp_path / "station")
    shutil.copytree(original.directory, rig.directory, dirs_exist_ok=True)
    rig.tokens = original.tokens
    yield rig
    rig.close()


def pour(rig, action, step):
    rig.coordinator.submit(step, id=action)
    wait_until(lambda: rig.state()["by_hand"])
    rig.technician.call("action.confirm", id=action)
    assert rig.coordinator.call("action.wait", id=action)["status"] == "done"


def reset(rig):
    return rules_of(rig.technician.call("station.reset", reason="test"))


def run(rig, words, status=0):
    done = command(rig.directory, *words.split(), token=rig.tokens["technician"])
    assert done.exit_code == status, done.output
    return done.output


def refusals(rig, step):
    return rules_of(rig.coordinator.check(step))


def swap(rig, one, other):
    for old, new in ((one, "\0"), (other, one), ("\0", other)):
        rig.edit("station.toml", old, new)


@pytest.mark.parametrize(
    ("kind", "old", "new", "vessel"),
    [
        ("reagent", "vinegar", "acetic", "left"),
        ("vessel", "left", "flask", "flask"),
        ("labware", "plate", "tray", "tray/A1"),
    ],
)
def test_a_rename_keeps_the_station_stopped_until_it_is_recorded(used, kind, old, new, vessel):
    used.edit("station.toml", f".{old}]", f".{new}]")
    used.start_daemon()
    assert reset(used) == ["station:ledger"]
    assert f"stationd rename {kind} {old} NEW" in run(used, "status")
    run(used, f"rename {kind} {old} mistyped", status=2)
    run(used, f"rename {kind} {old} {new}")
    run(used, f"rename {kind} {old} {new}", status=2)
    assert (
        not stored_ledger(used.folder.journal).contents(vessel).traces.isdisjoint({new, "vinegar"})
    )
    assert reset(used) == []
    assert refusals(used, add(vessel, bleach=1)) == ["apart"]
    assert refusals(used, add(vessel, water=352 if "/" in vessel else 401)) == ["station:capacity"]


def test_two_names_that_are_exchanged_are_noticed(used):
    swap(used, ".left]", ".right]")
    used.start_daemon()
    assert reset(used) == ["station:ledger"]
    run(used, "rename vessel left right")
    run(used, "rename vessel left right", status=2)
    assert reset(used) == []
    assert refusals(used, add("right", bleach=1)) == ["apart"]
    assert refusals(used, add("left", bleach=1)) == []


def test_a_vessel_that_leaves_the_bench_comes_back_with_its_contents(used):
    whole = used.folder.station_file.read_text()
    used.edit("station.toml", JARS, "")
    used.start_daemon()
    assert reset(used) == ["station:ledger"]
    run(used, "confirm vessel left")
    assert reset(used) == []
    used.folder.station_file.write_text(whole)
    used.restart_daemon()
    assert reset(used) == []
    assert refusals(used, add("left", bleach=1)) == ["apart"]
    used.edit("station.toml", JARS, "")
    used.restart_daemon()
    assert reset(used) == ["station:ledger"]


def test_a_reagent_on_the_bench_loses_no_class_and_does_not_vanish_unasked(used):
    used.edit("station.toml", 'classes = ["acid"]', "")
    for _ in range(2):  # a restart is no answer
        used.start_daemon()
        assert reset(used) == ["station:ledger"]
        used.end_daemon()
    used.start_daemon()
    run(used, "confirm reagent vinegar")
    assert reset(used) == []
    used.edit("station.toml", "[reagents.vinegar]", "")
    used.restart_daemon()
    run(used, "confirm reagent vinegar", status=1)
    run(used, "empty left")
    run(used, "replace plate")
    assert reset(used) == ["station:ledger"]
    run(used, "empty left --clean")
    assert reset(used) == []


@pytest.mark.parametrize(
    ("example", "kind", "old"),
    [
        ("colour", "device", "pump-red"),
        ("colour", "device", "heater"),
        ("colour", "reagent", "red"),
        ("colour", "labware", "plate"),
        ("colour", "vessel", "bottle-red"),
        ("sequence", "device", "pump-needle"),
        ("sequence", "reagent", "solvent"),
        ("sequence", "vessel", "vial-3"),
    ],
)
def test_a_rename_leaves_nothing_under_the_old_name(tmp_path, example, kind, old):
    from interlocks.fold import fold
    from protocol.events import Renamed

    unpack(example, tmp_path)
    ledger = stored_ledger(tmp_path / "station/state/journal.sqlite")
    ledger.governance.files.clear()
    before = ledger.copy()
    assert re.search(name := rf'"{old}["/:.]', snapshots.packed(ledger).decode())
    fold(ledger, Renamed(kind, old, "other", False, "test", "technician"), 0)
    assert not re.search(name, snapshots.packed(ledger).decode())
    fold(ledger, Renamed(kind, "other", old, False, "test", "technician"), 0)
    assert ledger == before


def test_a_pumps_syringe_and_tubes_are_forgotten_by_neither_a_rename_nor_a_loss(new_rig):
    rig = new_rig(example="pka", speed=1000)
    rig.drop_devices("camera", "reader")
    rig.folder.rules_file.write_text("format = 1\n" + APART)
    rig.start()
    before = rig.state()["calibration"]["pump-indicator"]
    rig.edit("station.toml", "devices.pump-indicator", "devices.pump-dye")
    rig.restart_daemon()
    assert reset(rig) == ["station:ledger"]
    run(rig, "rename device pump-indicator balance", status=2)
    run(rig, "rename device pump-indicator pump-dye")
    assert reset(rig) == []
    assert rig.state()["calibration"]["pump-dye"]["gain"] == before["gain"]
    assert "indicator" in stored_ledger(rig.folder.journal).contents("pump-dye:syringe").traces

    rig.end_daemon()
    rig.folder.journal.unlink()
    run(rig, "journal accept-loss --reason fire")
    rig.start_daemon()
    asked = [question["name"] for question in rig.state()["questions"]]
    assert {"pump-dye:syringe", "pump-buffer:syringe", "pump-buffer:tube-9"} <= {*asked}
    for name in {*asked} - {"plate"}:
        rig.technician.call("vessel.set", vessel=name, contents_ul={}, clean=True, reason="washed")
    run(rig, "replace plate")
    assert reset(rig) == []


def cut_to(size):
    return lambda folder, older: os.truncate(folder.journal, size)


LOSSES = {
    "emptied": cut_to(0),
    "cut to a byte": cut_to(1),
    "truncated": cut_to(12_288),
    "deleted": lambda folder, older: folder.journal.unlink(),
    "an older copy": lambda folder, older: folder.journal.write_bytes(older),
    "all of state": lambda folder, older: shutil.rmtree(folder.state),
}


@pytest.mark.parametrize("loss", LOSSES)
def test_a_lost_journal_is_not_an_empty_bench_and_no_id_runs_twice(used, loss):
    older, tokens = used.folder.journal.read_bytes(), used.folder.tokens.read_bytes()
    used.start_daemon()
    reset(used)
    pour(used, "second", step := add("right", bleach=600))
    used.end_daemon()
    LOSSES[loss](used.folder, older)
    with pytest.raises(AssertionError, match="accept-loss"):
        used.start_daemon()
    assert "accept-loss" in run(used, "check", status=1)

    run(used, "journal accept-loss --reason fire")
    run(used, "journal accept-loss --reason again", status=1)
    used.folder.tokens.write_bytes(tokens)
    used.start_daemon()
    run(used, "commission --yes", status=1)
    for words in ("replace plate", "empty beaker --clean", "empty left --clean"):
        run(used, words)
    assert reset(used) == ["station:ledger"]
    run(used, "empty right")
    assert reset(used) == []
    assert refusals(used, add("right", vinegar=1)) == ["apart"]
    run(used, "empty right --clean")
    assert used.coordinator.submit(step, id="second")["status"] == "unknown"
    assert used.coordinator.submit(add("left", vinegar=600), id="first")["ended"]
    assert used.state()["mode"] == "ready"
    text = "format = 1\n" + APART.replace("apart", "kept")
    assert used.officer.call("rules.check", text=text)["verdicts"] == []


def test_two_losses_in_one_second_are_both_put_aside(used, monkeypatch):
    monkeypatch.setattr(journal_loss.time, "strftime", lambda *_: "now")
    for _ in range(2):
        used.folder.journal.write_bytes(b"")
        journal_loss.accept_loss(used.folder, "fire")
    assert len([*used.folder.state.glob("lost-now*/journal.sqlite")]) == 2


@pytest.mark.parametrize("loss", ["emptied", "deleted"])
def test_the_loss_of_a_journal_from_before_there_were_marks_is_noticed(tmp_path, loss):
    unpack("colour", tmp_path)
    LOSSES[loss](Folder(tmp_path / "station"), None)
    done = command(tmp_path / "station", "check")
    assert done.exit_code == 1 and "accept-loss" in done.stderr


def test_a_journal_that_is_deleted_under_the_daemon_stops_it(used):
    used.start_daemon()
    reset(used)
    used.folder.journal.unlink()
    with pytest.raises(StationError, match="journal"):
        used.technician.call("labware.replace", labware="plate", reason="test")
    wait_until(lambda: used.state()["mode"] == "stopped")
