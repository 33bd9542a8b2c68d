"""The safety officer's tools, on the real daemon."""

import json
import signal
import tomllib

import jsonschema
import pytest

from harness.rig import dispense, move, rule, rules_of, wait_until
from stationd_client.connection import StationError

LONG_WAIT = {"do": "wait", "seconds": 600}


def station_events(rig, kind):
    found = rig.observer.call("events.history", topic="station", event=kind)["events"]
    return [event["data"] for event in found]


def proposal(rig, tmp_path, old, new):
    assert old in rig.example_rules
    path = tmp_path / "new.toml"
    path.write_text(rig.example_rules.replace(old, new))
    return path


def test_diff_says_what_changes_and_lists_the_past_actions_that_it_affects(rig, tmp_path):
    small = rig.coordinator.do(dispense("water", "plate/A1", 100))["id"]
    topped_up = rig.coordinator.do(dispense("water", "plate/A1", 150))["id"]
    too_hot = rig.coordinator.run({"do": "set_temperature", "device": "heater", "celsius": 85})
    path = proposal(rig, tmp_path, "max_ul = 300", "max_ul = 200")
    path.write_text(path.read_text().replace("max = 80", "max = 88"))

    done = rig.cli("rules", "diff", path, "--actions", 3, role=None)

    assert done.returncode == 0, done.stderr
    assert "Looser:\n  heater-ceiling: max goes from 80 to 88\n" in done.stdout
    assert "Tighter:\n  well-fill: max_ul goes from 300 to 200\n" in done.stdout
    assert "2 of 3 past actions" in done.stdout and f"'{small}'" not in done.stdout
    checked = rig.officer.call("rules.check", text=path.read_text(), actions=3)
    assert [(v["id"], v["was"], v["now"], v["rule"]) for v in checked["verdicts"]] == [
        (topped_up, "allowed", "refused", "well-fill"),
        (too_hot["id"], "refused", "allowed", "heater-ceiling"),
    ]
    assert rig.officer.call("rules.get")["text"] == rig.example_rules


def test_a_file_from_notepad_is_applied_journalled_and_named_in_records(rig, tmp_path):
    path = proposal(rig, tmp_path, "max_ul = 300", "max_ul = 250")
    clean_hash = rig.officer.call("rules.check", text=path.read_text(), actions=0)["hash"]
    path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n"))

    assert rig.cli("rules", "apply", path, role="coordinator").returncode == 1
    done = rig.cli("rules", "apply", path, "--reason", "splashes", role="safety_officer")

    assert done.returncode == 0 and clean_hash in done.stdout
    applied = station_events(rig, "rules_applied")[0]
    assert (applied["by"], applied["reason"]) == ("safety_officer", "splashes")
    assert "max_ul = 250" in rig.folder.rules_file.read_text()
    record = rig.coordinator.run(dispense("water", "plate/A1", 251))
    assert rules_of(record) == ["well-fill"] and record["rules"] == applied["hash"] == clean_hash


def test_rules_whose_examples_fail_are_not_applied(rig, tmp_path):
    path = proposal(rig, tmp_path, "x = [140, 160]", "x = [240, 260]")

    done = rig.cli("rules", "test", path, role=None)

    assert done.returncode == 1
    assert "✓ an ordinary mix" in done.stdout and "✗ no way into the mast" in done.stdout
    assert rig.cli("rules", "diff", path, role=None).returncode == 1
    applied = rig.cli("rules", "apply", path, role="safety_officer")
    assert applied.returncode == 2 and applied.stderr.startswith("new.toml, line ")
    with pytest.raises(StationError, match="'no way into the mast' fails") as caught:
        rig.officer.call("rules.apply", text=path.read_text(), reason="")
    assert caught.value.code == -32602
    assert rules_of(rig.coordinator.check(move(150, 20, 100))) == ["camera-mast"]


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        ("max_ul = 300", "max_uL = 300", "max_uL: unknown key; did you mean 'max_ul'?"),
        ("max_ul = 300", "max_mL = 0.3", "write 'max_ul', and convert the number: 1 mL is 1000 µL"),
        (
            "max_age_h = 168",
            "max_age_s = 168",
            "'max_age_h', and convert the number: 1 h is 3600 s",
        ),
        ('kind = "zone"', 'kind = "Zone"', "did you mean 'zone'?"),
        ('vessels = "plate/*"', 'vessels = "plates/*"', "matches no vessel"),
        ("max_ul = 300", 'max_ul = "300"', "must be a number"),
        ("max_ul = 300", "max_ul = nan", "must be a finite number"),
        ("max_ul = 300", "max_ul = -1", "at least 0"),
        ("max_ul = 300", "max_ul = 300,5", "not valid TOML"),
        ('sensor = "io.leak"', 'sensor = "io.leek"', "did you mean 'io.leak'?"),
        ("format = 1", "format = 2", "upgrade stationd"),
    ],
)
def test_a_mistake_is_named_with_its_line_and_changes_nothing(shared_rig, old, new, said):
    text, before = shared_rig.example_rules.replace(old, new, 1), shared_rig.state()["rules"]
    line = text.splitlines().index(new) + 1

    with pytest.raises(StationError) as caught:
        shared_rig.officer.call("rules.apply", text=text, reason="")

    assert f"rules.toml, line {line}: " in str(caught.value) and said in str(caught.value)
    assert caught.value.data["line"] == line and shared_rig.state()["rules"] == before


def test_queued_actions_are_judged_again(rig):
    ahead = rig.coordinator.submit(LONG_WAIT)
    large = rig.coordinator.submit(dispense("water", "plate/A1", 200))
    small = rig.coordinator.submit(dispense("water", "plate/A2", 50))

    applied = rig.add_rules(rule("low", "volume", 'vessels = "plate/*"', "max_ul = 100"))
    rig.coordinator.call("action.cancel", id=ahead["id"])

    large, small = (rig.observer.call("action.wait", id=each["id"]) for each in (large, small))
    assert (large["status"], rules_of(large), small["status"]) == ("refused", ["low"], "done")
    assert large["rules"] == small["rules"] == applied["hash"] != ahead["rules"]
    assert rig.truth()["vessels"]["plate/A1"]["volume_ul"] == 0


def test_an_edit_on_disk_is_shown_and_takes_effect_only_on_a_sighup_if_it_is_sound(rig):
    too_much = dispense("water", "plate/A1", 250)
    rig.edit("rules.toml", "max_ul = 300", "max_ul = oops")
    rig.daemon.send_signal(signal.SIGHUP)
    wait_until(lambda: "rules not reloaded" in rig.log())
    assert rig.coordinator.check(too_much)["allowed"]

    rig.edit("rules.toml", "oops", "200")
    wait_until(lambda: any("+max_ul = 200" in c["diff"] for c in rig.state()["file_changes"]))
    assert rig.coordinator.check(too_much)["allowed"]
    rig.daemon.send_signal(signal.SIGHUP)

    wait_until(lambda: not rig.coordinator.check(too_much)["allowed"])
    assert station_events(rig, "rules_applied")[0]["hash"] == rig.state()["rules"]
    assert rig.officer.call("files.acknowledge", reason="mine")["file_changes"] == []


def test_the_schema_beside_the_rules_accepts_them_and_rejects_a_misspelling(shared_rig):
    schema = json.loads((shared_rig.directory / "rules.schema.json").read_text())
    assert schema == json.loads(shared_rig.cli("rules", "schema").stdout)
    jsonschema.validate(tomllib.loads(shared_rig.example_rules), schema)
    with pytest.raises(jsonschema.ValidationError):
        misspelt = shared_rig.example_rules.replace("max_ul", "max_uL")
        jsonschema.validate(tomllib.loads(misspelt), schema)
