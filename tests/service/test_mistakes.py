"""The slips of a first day get a message that says what to do."""

import pytest

from edge.files.examples import write_example
from edge.files.recipes_csv import TableError, read_samples
from protocol.names import suggestion
from simulators.config import BenchError, parse_bench
from tests.service.bare import command

VESSELS = [*(f"plate/{row}{n}" for row in "ABCDEFGH" for n in range(1, 13)), "bottle-red", "waste"]


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        ("max_ul = 300", "max_ul = 300 µL", "Write the number alone"),
        ("max_ul = 300", "max_ul = 30%  # of a well", "Write the number alone"),
        ("max_ul = 300", "max_ul = 1,500", "Write numbers as 1500 or 0.5"),
        ("max_ul = 300", "max_ul = .5", "Write numbers as 1500 or 0.5"),
        ("max_ul = 300", "max_ul: 300", "not a colon"),
        ("max_ul = 300", "max_ul =\u00a0300", "Retype its spaces"),
        ('kind = "zone"', "kind = “zone”", "straight quotes"),
        ('kind = "zone"', "srgb = #8050a0", "starts with # needs quotes"),
        ('kind = "zone"', "srgb = (128, 80, 160)", "square brackets"),
        ('kind = "zone"', "```toml", "Delete this line"),
        ('kind = "zone"', "kind = zone", "Put text in quotes"),
        ("[[test]]", "[rule]", "two brackets"),
        ('[[rule]]\nname = "well-fill"', 'name = "well-fill"', "the heading that is missing"),
        ("allowed = true", "allowed = Yes", "Write true or false"),
        ("allowed = true", "allowed = True", "Write true or false"),
        ("allowed = true", "allowed = false", "allowed: cannot be false; write refused_by"),
        ('"plate/*"', '"plate"', "write 'plate/*' for every well"),
        ('"plate/*"', '"plate/A1-A9"', "write 'plate/*' for every well"),
        ('["acid", "hypochlorite"]', '["acid"]', "must have at least 2 items"),
        ('name = "colour"', 'name = "my bench"', "must be letters, digits, - and _"),
    ],
)
def test_a_slip_in_a_file_is_refused_with_its_remedy(tmp_path, old, new, said):
    write_example("colour", tmp_path)
    for file in (tmp_path / "rules.toml", tmp_path / "station.toml"):
        if old in (text := file.read_text()):
            file.write_text(text.replace(old, new, 1))
            break
    result = command(tmp_path, "check")
    assert result.exit_code == 2 and said in result.stderr


@pytest.mark.parametrize(
    ("typed", "said"),
    [
        ("H1", "did you mean 'plate/H1'?"),
        ("red", "did you mean 'bottle-red'?"),
        ("sink", "choose from plate/A1 to plate/H12, bottle-red, waste"),
    ],
)
def test_wells_do_not_crowd_out_the_vessel_that_was_meant(typed, said):
    assert suggestion(typed, VESSELS) == said


@pytest.mark.parametrize("words", ["check", "rules test", "rules diff new.toml"])
def test_the_wrong_folder_is_named(tmp_path, words):
    result = command(tmp_path, *words.split())
    assert result.exit_code == 2 and str(tmp_path) in result.stderr and "--dir" in result.stderr


def test_a_backup_into_a_missing_folder_does_not_become_a_file_of_that_name(idle, tmp_path):
    result = command(idle.directory, "backup", f"{tmp_path}/backups/")
    assert result.exit_code == 2 and not (tmp_path / "backups").exists()


def test_a_missing_colour_is_not_to_be_filled_with_zero(tmp_path):
    table = tmp_path / "recipes.csv"
    table.write_text("red_ul,srgb_r,srgb_g,srgb_b\n20,250,,180\n")
    with pytest.raises(TableError, match="line 2, srgb_g is empty: give what was measured"):
        read_samples(table)


def test_a_simulated_kind_in_capitals_is_quoted():
    with pytest.raises(BenchError, match="'DYES' must be lower-case"):
        parse_bench('format = 1\nchemistry.kind = "DYES"')
