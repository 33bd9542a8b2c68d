"""What a pipette may do, at both sides of each limit, with no planner to prepare for it."""

from dataclasses import replace

import pytest

from interlocks.mechanisms.pipette_limits import floor_gap_mm, largest_nl
from interlocks.mechanisms.tips import Tips
from interlocks.metrology.plunger import correction_of
from protocol import events
from protocol.operations import Grant, SetLid
from protocol.records import Shortage
from tests.interlocks.bench import without_gantry
from tests.interlocks.pipetting import (
    COLUMN,
    DRAW,
    DROP,
    EXPEL,
    MIX,
    OVER_BIN,
    OVER_TIPS,
    OVER_WATER,
    OVER_WELL,
    PICK,
    PICK_EIGHT,
    WATER,
    WELL,
    bare,
    filled,
    layout_of,
    lower,
    tipped,
    with_eight,
)
from tests.interlocks.verdicts import (
    COVERED,
    LOST,
    OBSTACLE,
    PLUMBING,
    UNSOUND,
    built_in,
    out_of_range,
    runs_out,
)

TIP, DIRTY = built_in("tip"), built_in("contamination")
NO_TIPS, TOO_LOW = built_in("tips", "tip"), built_in("travel", "zone")
HOME = replace(DROP, homes=True)
SERVICE = {"grant": Grant.SERVICE}


def sized(operation, volume_ul, **more):
    volume_nl = round(1000 * volume_ul)
    return replace(operation, volume_nl=volume_nl, nominal_nl=volume_nl, **more)


def short_tipped(**keys):
    """A tip hangs 15 mm, so the nozzle itself goes into a trough."""
    return bare(layout_of(tip_overlap_mm=45, **keys)).do(replace(PICK, length_mm=15))


def test_a_pipette_must_be_homed_which_only_a_technician_may_do():
    bench = bare()
    bench.note(events.DeviceLost("single", ""))
    assert bench.limit(PICK) == bench.limit(DROP) == LOST
    assert bench.at(*OVER_BIN).limit(HOME) == UNSOUND
    assert bench.limit(HOME, **SERVICE) is None
    assert bench.at().limit(HOME, **SERVICE) == LOST


def test_only_the_pipette_that_is_lowered_may_work():
    assert lower(bare(), "left").limit(PICK) == UNSOUND
    over_column = 48, 222.5, 100
    assert bare().at(*over_column).limit(PICK_EIGHT) == UNSOUND
    assert lower(bare(), "left").at(*over_column).limit(PICK_EIGHT) is None


def test_there_is_one_tip_to_work_with_and_none_to_pick_one_up():
    assert [bare().limit(each) for each in (PICK, DRAW, MIX, EXPEL, DROP)] == [None, *[TIP] * 4]
    assert tipped().at(*OVER_TIPS).limit(PICK) == TIP


@pytest.mark.parametrize(
    "wrong",
    [
        {"rack": "plate"},
        {"wells": ("A1", "B1")},
        {"seat_mm": (14, 254, 65.001)},
        {"nozzle": "left"},
        {"length_mm": 49},
        {"capacity_nl": 300_001},
        {"top_mm": 239},
    ],
)
def test_a_pick_up_must_describe_the_tip_as_it_is(wrong):
    assert bare().limit(replace(PICK, **wrong)) == UNSOUND


def test_a_pick_up_starts_straight_above_the_tip():
    assert bare().at(14.001, 254, 100).limit(PICK) == UNSOUND
    assert bare().at(14, 254.001, 100).limit(PICK) == UNSOUND
    assert bare().at(14, 254 + 1e-7, 100).limit(PICK) is None


def test_a_tip_must_be_on_record_and_its_rack_open():
    bench = bare()
    bench.note(events.RackLoaded("tips-1", ["A1"], "", ""))
    assert bench.limit(PICK) == NO_TIPS
    assert [type(each) for each in bench.judge(PICK)] == [Shortage]
    assert bare().do(SetLid("", "tips-1", True)).limit(PICK) == COVERED


def test_reserved_tips_are_for_the_stations_own_procedures():
    bench, kept = bare().at(14, 344, 100), replace(PICK, rack="tips-kept", seat_mm=(14, 344, 65))
    assert bench.limit(kept) == TIP
    assert bench.limit(kept, **SERVICE) is None


@pytest.mark.parametrize(("press_mm", "expected"), [(10, None), (10.1, TOO_LOW)])
def test_pressing_on_a_tip_stays_within_travel(press_mm, expected):
    assert bare(layout_of(lowest_mm=55, press_mm=press_mm)).limit(PICK) == expected


@pytest.mark.parametrize(
    ("obstacle", "expected"),
    [
        (((25, 26), (250, 258), (0, 84.4)), None),
        (((25, 26), (250, 258), (0, 84.6)), OBSTACLE),  # the body, as the nozzle presses
        (((14, 15), (250, 258), (0, 4.4)), None),
        (((14, 15), (250, 258), (0, 4.6)), OBSTACLE),  # the tip's end, once it is on
    ],
)
def test_a_pick_up_clears_all_but_its_rack(obstacle, expected):
    assert bare(layout_of(obstacle=obstacle)).limit(PICK) == expected


def test_only_the_nozzle_and_its_tip_may_enter_the_rack():
    assert bare(layout_of(press_mm=29.4)).limit(PICK) is None
    assert bare(layout_of(press_mm=29.6)).limit(PICK) == OBSTACLE


def test_a_tip_is_dropped_into_its_bin_from_at_most_30_mm():
    bench = tipped()
    heights = [bench.at(345, 325, 130 + mm).limit(DROP) for mm in (0, 0.1, 30, 30.1)]
    assert heights == [PLUMBING, None, None, PLUMBING]
    assert bench.at(*OVER_BIN).limit(replace(DROP, nozzle="left")) == UNSOUND
    assert bench.at(*OVER_WATER).limit(replace(DROP, target=WATER)) == UNSOUND
    assert bench.limit(DROP) == UNSOUND


def test_homing_holds_the_nozzle_as_high_as_a_tip_would_need():
    assert bare().at(345, 325, 160).limit(HOME, **SERVICE) is None
    assert bare().at(345, 325, 160.1).limit(HOME, **SERVICE) == PLUMBING


def test_a_nozzle_that_was_never_seen_bare_is_homed_as_if_it_had_its_longest_tip():
    bench = bare()
    bench.note(events.Restored(""))
    found = [bench.at(345, 325, z).limit(HOME, **SERVICE) for z in (130, 130.1)]
    assert found == [PLUMBING, None]


def test_no_more_is_expelled_than_the_tip_is_sure_to_hold():
    assert filled().limit(EXPEL) is None
    assert filled().limit(sized(EXPEL, 100.001)) == out_of_range(100.001, 100)


def test_no_dose_is_below_the_least():
    part = replace(EXPEL, empties=False)
    assert filled().limit(sized(part, 10)) is tipped().limit(sized(DRAW, 10)) is None
    assert filled().limit(sized(part, 9.99)) == out_of_range(9.99, 10)
    assert tipped().limit(sized(DRAW, 9.99)) == out_of_range(9.99, 10)


def test_emptying_a_tip_is_the_whole_stroke_and_the_whole_volume():
    assert filled().limit(replace(EXPEL, volume_nl=99_999)) == UNSOUND
    assert filled().limit(replace(EXPEL, nominal_nl=99_999)) == UNSOUND


def test_a_part_is_told_with_its_air_and_calibration_and_leaves_something():
    bench, part = filled(air_nl=5000), replace(EXPEL, volume_nl=50_000, empties=False)
    assert bench.limit(replace(part, nominal_nl=55_000)) is None
    assert bench.limit(replace(part, nominal_nl=50_000)) == UNSOUND
    assert bench.limit(replace(part, volume_nl=99_990, nominal_nl=104_990)) is None
    assert bench.limit(replace(part, volume_nl=100_000, nominal_nl=105_000)) == TIP
    bench.calibrate("single", gain=1.25)
    assert bench.limit(replace(part, nominal_nl=45_000)) is None


def test_an_uncalibrated_dose_goes_whole_into_waste_or_for_a_technician_the_cup():
    bench, trial = filled(calibrated=False), replace(EXPEL, calibrated=False)
    assert bench.limit(trial) == bench.limit(trial, **SERVICE) == UNSOUND
    weighed = replace(trial, targets=("cup/A1",))
    assert bench.at(284, 43, 82).limit(weighed) == UNSOUND
    assert bench.limit(weighed, **SERVICE) is None
    dumped = replace(trial, targets=("bin",))
    assert bench.at(*OVER_BIN).limit(dumped) is bench.limit(dumped, **SERVICE) is None
    assert bench.limit(sized(dumped, 50, empties=False)) == UNSOUND


def test_a_dose_falls_at_most_15_mm_into_an_open_vessel_that_the_tip_is_over():
    bench = filled()
    heights = [bench.at(14, 74, 64 + mm).limit(EXPEL) for mm in (0, 0.1, 15, 15.1)]
    assert heights == [PLUMBING, None, None, PLUMBING]
    assert bench.at(15.45, 74, 66).limit(EXPEL) is None
    assert bench.at(15.451, 74, 66).limit(EXPEL) == UNSOUND
    assert bench.at(*OVER_WELL).limit(replace(EXPEL, targets=(WELL, "plate/B1"))) == UNSOUND
    assert bench.limit(replace(EXPEL, targets=("flask",))) == UNSOUND
    assert bench.do(SetLid("", "plate", True)).limit(EXPEL) == COVERED


def test_each_of_eight_channels_must_be_over_its_own_vessel():
    bench = with_eight().do(replace(DRAW, device="multi", sources=(WATER,) * 8)).at(48, 42.5, 64)
    expel = replace(EXPEL, device="multi", targets=COLUMN)
    assert bench.limit(expel) is None
    assert bench.limit(replace(expel, targets=(*COLUMN[:7], "plate/H2"))) == UNSOUND
    assert bench.at(345 + 34, 325, 140).limit(replace(DROP, device="multi", nozzle="left")) is None


@pytest.mark.parametrize("vessel", ["bin", "beaker"])
def test_no_tip_goes_into_a_bin_or_a_vessel_of_unknown_depth(vessel):
    assert tipped().limit(replace(DRAW, sources=(vessel,))) == PLUMBING


def test_a_bin_is_no_source_though_its_depth_is_known():
    bench = tipped(layout_of(bin_depth_mm=70)).fill("bin", water=400_000).at(*OVER_BIN)
    assert bench.limit(replace(DRAW, sources=("bin",), dip_mm=100)) == PLUMBING


def test_a_used_tip_enters_nothing_new():
    bench = filled().at(*OVER_WATER)
    assert bench.limit(DRAW) is None
    assert bench.at(149, 43, 82).limit(replace(DRAW, sources=("reservoir/A1",))) == DIRTY


def test_nothing_is_drawn_behind_an_air_gap_nor_mixed_with_a_loaded_tip():
    assert filled(air_nl=1000).at(*OVER_WATER).limit(DRAW) == TIP
    assert filled().at(*OVER_WATER).limit(MIX) == TIP
    assert tipped().limit(MIX) is None


def test_a_tip_holds_its_liquid_and_its_air_as_asked_for_and_as_told():
    bench = filled().at(*OVER_WATER)
    assert bench.limit(sized(DRAW, 190, air_nl=10_000)) is None
    assert bench.limit(sized(DRAW, 190, air_nl=10_001)) == out_of_range(300.001, 300)
    assert tipped().limit(sized(MIX, 300)) is None
    assert bench.limit(replace(DRAW, volume_nl=200_001)) == out_of_range(300.001, 300)
    assert bench.limit(replace(DRAW, nominal_nl=200_001)) == out_of_range(300.001, 300)


@pytest.mark.parametrize(
    ("gain", "room_nl", "most_nl"), [(0.8, 100_000, 79_992), (1.25, 100_000, 100_000), (1, 0, 0)]
)
def test_the_largest_draw_fits_as_asked_for_and_as_told(gain, room_nl, most_nl):
    bench = bare()
    bench.calibrate("single", gain=gain)
    assert correction_of(bench.ledger, "single") == (gain, 0)
    assert largest_nl(bench.ledger, "single", bench.layout.pipettes["single"], room_nl) == most_nl


def test_a_stroke_matches_the_calibration_unless_a_technician_is_testing_it():
    bench, trial = tipped(), replace(DRAW, calibrated=False)
    bench.calibrate("single", gain=1.25)
    assert bench.limit(DRAW) == bench.limit(MIX) == bench.limit(DRAW, **SERVICE) == UNSOUND
    assert bench.limit(replace(DRAW, nominal_nl=80_000)) is None
    assert (bench.limit(trial), bench.limit(trial, **SERVICE)) == (UNSOUND, None)


def test_a_dip_starts_just_over_its_vessel():
    assert tipped().at(158, 43, 95).limit(DRAW) is None
    assert tipped().at(158, 43, 95.1).limit(DRAW) == PLUMBING


def test_a_tip_keeps_off_the_floor_by_half_a_millimetre_or_the_gantrys_tolerance():
    assert tipped().limit(replace(DRAW, dip_mm=54.5 - 1e-7)) is None
    assert tipped().limit(replace(DRAW, dip_mm=54.499)) == UNSOUND
    layouts = layout_of(tolerance_mm=0.1), layout_of(tolerance_mm=0.8), without_gantry()
    assert [floor_gap_mm(each) for each in layouts] == [0.5, 0.8, 0.5]


def test_a_tip_stays_under_the_liquid_whatever_the_error_of_this_draw_and_the_last():
    # 1.3 mm of the trough is 750 µL, and a draw may take 1.3 µL too much.
    high = replace(DRAW, dip_mm=55.3)
    assert tipped().fill(WATER, water=851.301).limit(high) is None
    assert tipped().fill(WATER, water=851.2).limit(high) == runs_out(100, 99.9)
    assert tipped().fill(WATER, water=952.5).do(high).limit(high) == runs_out(100, 99.9)


def test_eight_channels_in_one_trough_each_take_their_share():
    bench, draw = with_eight(), replace(DRAW, device="multi", sources=(WATER,) * 8, dip_mm=53.3)
    assert bench.fill(WATER, water=1560.401).limit(draw) is None
    assert bench.fill(WATER, water=1560.3).limit(draw) == runs_out(800, 799.9)


def test_the_nozzle_stays_out_of_the_liquid():
    bench, draw = short_tipped().at(158, 43, 47), replace(DRAW, dip_mm=20)
    assert bench.fill(WATER, water=16 * 576).limit(draw) is None
    assert bench.fill(WATER, water=16 * 576 + 1).limit(draw) == DIRTY
    assert bench.fill(WATER, water=30 * 576).limit(replace(draw, dip_mm=30)) is None


def test_a_nozzle_that_hangs_higher_may_dip_lower():
    bench = lower(bare(layout_of(tip_overlap_mm=45)), "left").do(replace(PICK_EIGHT, length_mm=15))
    draw = replace(DRAW, device="multi", sources=(WATER,) * 8, dip_mm=18)
    assert bench.at(192, 43, 45).fill(WATER, water=16 * 576).limit(draw) is None


def test_the_nozzle_enters_a_mouth_only_if_it_fits():
    bench, draw = short_tipped().fill(WATER, water=5000), replace(DRAW, dip_mm=20)
    assert bench.at(158.5, 43, 47).limit(draw) is None
    assert bench.at(158.6, 43, 47).limit(draw) == OBSTACLE


def test_a_dip_stays_within_travel():
    bench = tipped(layout_of(lowest_mm=55))
    assert (bench.limit(DRAW), bench.limit(replace(DRAW, dip_mm=54.9))) == (None, TOO_LOW)


def test_a_chosen_speed_is_judged_as_the_rate_of_the_liquid():
    bench = filled(nominal_nl=80_000, air_nl=5000)
    expel = replace(EXPEL, nominal_nl=85_000)
    speeds = [bench.limit(replace(expel, speed_ul_s=each)) for each in (1.9, 2, 80, 81)]
    assert speeds == [out_of_range(2.375, 2.5), None, None, out_of_range(101.25, 100)]
    assert bench.ask("at_rate", expel, 50, bench.ledger) == replace(expel, speed_ul_s=40)
    assert bench.ask("at_rate", DRAW, 50, bench.ledger) == DRAW
    assert bench.ledger.of(Tips).fitted["single"].air_nl == 5000
