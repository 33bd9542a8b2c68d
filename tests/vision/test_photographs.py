import pytest

from tests.vision.photographs import dye_plate_score, random_retake, read_photograph

retakes = pytest.mark.parametrize("retake", [{}, *map(random_retake, range(4))])


def filled(reading):
    return {name for name, well in reading.wells.items() if well.filled}


@retakes
def test_dyed_wells_are_told_from_empty_ones_and_match_that_labs_readings(retake):
    wrong, median_delta_e = dye_plate_score(read_photograph("dye-plate", **retake).wells)
    assert wrong <= 1
    assert median_delta_e <= 4


@retakes
def test_a_bare_nest_gives_no_colours(retake):
    reading = read_photograph("no-plate", **retake)
    assert reading.reasons == ("missing_plate",)
    assert {(w.lab, w.srgb, w.filled) for w in reading.wells.values()} == {(None, None, None)}


@retakes
def test_a_clear_plate_is_found_and_reads_as_empty(retake):
    reading = read_photograph("clear-plate", **retake)
    assert not reading.reasons
    assert filled(reading) <= {"A4", "A9"}  # these two hold a trace of pink
    # Columns 1 and 12 overhang the nest's black clamps.
    assert {name[1:] for name, well in reading.wells.items() if well.reasons} <= {"1", "12"}


@pytest.mark.parametrize("name", ["rig-frame-1", "rig-frame-2"])
def test_a_small_plate_on_its_side_is_read(name):
    assert filled(read_photograph(name)) == {"A1", "A2"}
