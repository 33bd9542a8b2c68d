"""Readings and a whole plate with the real drivers, and what is written of them."""

import json

from harness.rig import dispense, new_id


def test_one_picture_and_one_reading_reach_the_report_and_the_export(rig, tmp_path):
    client, run = rig.coordinator, new_id()
    client.call("run.open", run=run, task="Keep it cool", target={"temperature": 20})
    record = client.do(
        dispense("red", "plate/A1", 150),
        {"do": "measure", "kind": "reading", "reading": "temperature"},
        {"do": "measure", "kind": "reading", "device": "camera", "reading": "plate_present"},
        {"do": "measure", "kind": "colour", "device": "camera", "vessels": ["plate/*"]},
    )
    client.call("run.close", run=run)
    heat, present, *wells = record["observations"]
    assert (heat["vessel"], present["value"], len(wells)) == ("plate/A1", 1, 96)
    assert len({each["artifacts"][0]["sha256"] for each in wells}) == 1
    colours = {each["vessel"]: each["lab"] for each in wells}
    assert colours["plate/A1"][1] > 30 > abs(colours["plate/B1"][1])

    assert rig.cli("report", run, "--out", tmp_path).returncode == 0
    report = json.loads((tmp_path / "report.json").read_text())
    assert report["samples"][0]["measurements"][0]["results"] == {"temperature": heat["value"]}
    assert report["best"]["step"] == 1
    assert "Distance from temperature" in (tmp_path / "report.html").read_text()

    exported = rig.cli("journal", "export", "--run", run).stdout
    events = [json.loads(line)["data"] for line in exported.splitlines()]
    observed = [each["observation"] for each in events if each["event"] == "observed"]
    assert observed == record["observations"]
