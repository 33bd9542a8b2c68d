"""`stationd twin fit`, and the tables that it reads."""

import json
from dataclasses import replace

import numpy as np
import pytest
import typer
from typer.testing import CliRunner

from edge.cli.twin import register
from edge.files.recipes_csv import TableError, read_samples
from harness.dye_bench import DyeBench
from harness.shared_data import shared_data
from interlocks.prediction.colour import fit_afresh, volumes_ul
from interlocks.prediction.validation import SharedFits
from protocol.samples import Sample

HEADER = "well,red_ul,water_ul,lab_l,lab_a,lab_b\n"
CLEAN = HEADER + "A1,12.5,100,60,40,-3.5\nA2,0,80,99,0,0\n"


def twin_fit(*arguments):
    app = typer.Typer()
    register(app)
    return CliRunner().invoke(app, ["twin", "fit", *map(str, arguments)])


def saved(tmp_path, text):
    path = tmp_path / "recipes.csv"
    path.write_bytes(text if isinstance(text, bytes) else text.encode())
    return path


def test_a_real_plate_is_predicted_within_honest_bounds(tmp_path):
    result = twin_fit(shared_data("plates/dye-recipes.csv"), "--json", "--dir", tmp_path)
    report = json.loads(result.stdout)
    assert (report["samples"], report["unpredictable"]) == (58, 0)
    assert report["median_delta_e"] <= 4.1
    assert report["coverage"] >= 0.9
    assert report["median_bound"] <= 3 * report["median_delta_e"]


@pytest.mark.parametrize("row", [0, 21, "the fullest"])
def test_a_shared_fit_answers_as_a_new_one_and_never_sees_the_row_left_out(row):
    bench = DyeBench(3, spectra=False)
    samples = [bench.measure(bench.any_recipe()) for _ in range(60)]
    parts = volumes_ul(samples)
    row = int(parts.sum(axis=1).argmax()) if row == "the fullest" else row
    amounts = parts / np.delete(parts, row, axis=0).sum(axis=1).max()
    others = np.delete(amounts, row, axis=0), np.delete([s.lab for s in samples], row, axis=0)

    def answers(fits):
        found = (each.labs_and_errors(amounts[None, row : row + 1]) for each in fits)
        pairs = zip(found, fits, strict=True)
        return [[*lab.ravel(), *error, each.likely_factor] for (lab, error), each in pairs]

    free, physical = answers(SharedFits(samples).without(row, *others))
    new_free, new_physical = answers(fit_afresh(*others))
    assert free == pytest.approx(new_free, rel=1e-5)
    assert physical == pytest.approx(new_physical, abs=0.05)
    samples[row] = replace(samples[row], lab=(5, 90, 90))
    assert answers(SharedFits(samples).without(row, *others)) == [free, physical]


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", " , ").upper(),
        CLEAN.replace("red_ul", "Red (µL)"),
        "Plate 7,,\n\n" + CLEAN.replace("\n", ",,\n,,,\n"),
    ],
)
def test_a_table_reads_the_same_however_it_was_saved(tmp_path, text):
    assert read_samples(saved(tmp_path, text)) == [
        Sample({"red": 12.5, "water": 100}, (60, 40, -3.5)),
        Sample({"red": 0, "water": 80}, (99, 0, 0)),
    ]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "no header row"),
        (CLEAN.encode("utf-16"), "CSV UTF-8"),
        (CLEAN.replace("_ul", ""), "no column of volumes"),
        (CLEAN.replace("red_ul", "red_ml"), "red_ml"),
        (CLEAN.replace("water_ul", "RED_UL"), "more than one column named red_ul"),
        (CLEAN.replace("12.5", ""), "line 2, red_ul is empty"),
        (CLEAN.replace("12.5", "nan"), "not a plain number"),
        (CLEAN.replace("12.5", "-1"), "outside 0"),
        (CLEAN.replace("12.5", "12,5"), "line 2 has more cells"),
        (CLEAN.replace("12.5", '"1,250"'), "thousands"),
        (CLEAN.replace("0,80", "0,0"), "line 3: every volume is 0"),
        (HEADER + "A1,1,1,50,0,0\n" * 201, "more than the 200"),
        ("x" * 1_000_001, "larger than"),
    ],
    ids=lambda value: repr(value[:24]),
)
def test_a_table_that_cannot_be_used_names_the_cause(tmp_path, text, cause):
    with pytest.raises(TableError, match=cause):
        read_samples(saved(tmp_path, text))


def test_bad_input_exits_with_status_2(tmp_path):
    missing, short = twin_fit(tmp_path / "none.csv"), twin_fit(saved(tmp_path, CLEAN))
    assert (missing.exit_code, short.exit_code) == (2, 2)
    assert "No such file" in missing.stderr
    assert "too few samples" in short.stderr
