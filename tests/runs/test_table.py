"""`samples.csv`."""

import csv

from edge.cli.report import report
from edge.files.recipes_csv import read_samples
from harness.rig import dispense
from harness.virtual import VirtualStation

MEASURE = {"do": "measure", "kind": "colour"}
RUN, BARCODE, LOT = "@SUM(1;-2)", '=HYPERLINK("x")', "+1,µ"


def test_the_table_has_a_row_for_each_measurement_and_keeps_text_as_text(station, tmp_path):
    record, do = station.technician.call, station.coordinator.do
    record("labware.replace", labware="plate", barcode=BARCODE, reason="new")
    stock = {"vessel": "bottle-red", "contents_ul": {"red": 9e4}, "reason": "new"}
    record("vessel.set", lot=LOT, **stock)
    station.coordinator.call("run.open", run=RUN, task="t", target={"srgb": "#8050a0"})
    more = {"do": "dispense", "reagent": "blue", "to": "plate/A1", "volume_ul": 30}
    pink = {"do": "mix", "to": "plate/A1", "recipe_ul": {"water": 150, "red": 20}}
    first = do(pink, MEASURE, more, MEASURE)
    do({"do": "mix", "recipe_ul": {"green": 5.5}})
    by_hand = {"do": "manual", "instruction": "Look.", "to": "plate/A1", "results": ["well"]}
    station.attend(station.coordinator.submit(by_hand)["id"])
    station.end_daemon()
    report(RUN, tmp_path, station.directory)
    written = (tmp_path / "samples.csv").read_bytes()
    assert (
        written.startswith(b"\xef\xbb\xbfrun,sample,plate,barcode,well,") and b"\r\r" not in written
    )
    pink, violet, looked, green = csv.DictReader(written.decode("utf-8-sig").splitlines())
    assert (pink["run"], pink["barcode"], pink["red_lot"]) == (
        "'@SUM(1;'-2)",
        f"'{BARCODE}",
        f"'{LOT}",
    )
    assert [(row["sample"], row["well"]) for row in (pink, looked, green)] == [
        ("1", "A1"), ("1", "A1"), ("2", "A2")
    ]  # fmt: skip
    assert violet["recipe"] == "water 150 µL, red 20 µL, blue 30 µL"
    assert [float(row["blue_ul"]) for row in (pink, violet)] == [0, 30]
    lab = first["observations"][1]["lab"]
    assert [float(violet[f"lab_{each}"]) for each in "lab"] == lab and lab[2] < 0
    assert float(violet["distance"]) < float(pink["distance"]) and float(looked["result.well"]) == 0
    assert (pink["flags"], green["flags"]) == ("simulated", "unmeasured simulated")
    (tmp_path / "measured.csv").write_bytes(b"".join(written.splitlines(keepends=True)[:3]))
    assert read_samples(tmp_path / "measured.csv")[1].lab == tuple(lab)


def test_each_well_under_several_channels_has_only_its_own_dose(tmp_path):
    with VirtualStation("opentrons") as station:
        station.drop_devices("camera")
        station.start()
        station.coordinator.call("run.open", run="r", task="t")
        station.coordinator.do({**dispense("water", "plate/A1", 100), "device": "multi"})
        station.end_daemon()
        report("r", tmp_path, station.directory)
    rows = csv.DictReader((tmp_path / "samples.csv").read_text("utf-8-sig").splitlines())
    assert [(row["well"], row["recipe"]) for row in rows] == [
        (f"{letter}1", "water 100 µL") for letter in "ABCDEFGH"
    ]
