"""What a pipette's operations move and sweep, and what the ledger keeps of its tips."""

from dataclasses import replace

import pytest

from interlocks.footprint import Doing, Footprint, Sweep
from interlocks.liquids.contents import EMPTY
from interlocks.mechanisms.gantry import Head
from interlocks.mechanisms.tips import Tip, Tips
from protocol import events
from protocol.events import Amount, Flow
from protocol.operations import Outcome
from protocol.records import Dose
from tests.interlocks.bench import renamed, settled
from tests.interlocks.pipetting import (
    COLUMN,
    DRAW,
    DROP,
    EXPEL,
    MIX,
    OVER_TIPS,
    OVER_WATER,
    PICK,
    WATER,
    WELL,
    bare,
    filled,
    tipped,
    with_eight,
)

TIP, DYE = "single:tip-1", "reservoir/A1"
PART = replace(EXPEL, volume_nl=40_000, nominal_nl=40_000, empties=False)
DRAWN = Flow(
    TIP, Amount(100_000, 100_000, 1300), WATER,
    dips=True, carry_over_nl=100, dips_stock=True, film_nl=(),
)  # fmt: skip
STOP = events.Stopped("", "")


def tips(bench):
    return bench.ledger.of(Tips)


def tip(bench, pipette="single"):
    return tips(bench).fitted.get(pipette)


def hangs_mm(bench):
    return bench.ledger.deck.shape.tip_mm("right", bench.layout)


def enters(bench):
    return [each for each in (DYE, WATER, WELL, "plate/A2") if tip(bench).may_enter((each,))]


def uses(bench):
    calibration = bench.ledger.metrology.calibrations["single"]
    return calibration.uses, calibration.actions_since_check


def test_a_pick_up_sweeps_down_to_its_press_and_up_with_the_tip_on():
    bench = bare()
    shape = bench.ledger.deck.shape.with_tip("right", 50)
    sweep = Sweep(OVER_TIPS, (14, 254, 240), shape, ((14, 254, 55),))
    assert bench.footprint(PICK) == Footprint("single", Doing.ACTUATING, sweep)
    assert bench.at().footprint(PICK).sweep is None


@pytest.mark.parametrize("draw", [DRAW, MIX])
def test_a_draw_sweeps_down_and_back(draw):
    bench = tipped()
    sweep = Sweep(OVER_WATER, OVER_WATER, bench.ledger.deck.shape, ((158, 43, 55),))
    expected = Footprint("single", Doing.ACTUATING, sweep, needs_calibration=True)
    assert bench.footprint(draw) == expected


def test_a_loaded_tip_is_mid_dose_and_only_a_metered_stroke_needs_calibration():
    bench, still = filled(), Footprint("single", Doing.ACTUATING, is_mid_dose=True)
    assert bench.footprint(EXPEL) == replace(still, needs_calibration=True)
    assert bench.footprint(replace(EXPEL, calibrated=False)) == bench.footprint(DROP) == still


def test_how_long_each_takes():
    bench, slow = tipped(), replace(EXPEL, speed_ul_s=20)
    operations = PICK, DROP, replace(DRAW, nominal_nl=50_000), replace(MIX, nominal_nl=50_000)
    assert [bench.seconds(each)[0] for each in (*operations, EXPEL, slow)] == [3, 3, 1, 3.5, 1, 5]


def test_a_draw_takes_what_clings_too_and_an_untested_one_its_worst_gain():
    bench = tipped()
    assert bench.flows(PICK) == bench.flows(DROP) == ()
    assert bench.flows(DRAW) == (DRAWN,)
    assert bench.flows(MIX) == (replace(DRAWN, put_back=True),)
    assert bench.flows(replace(DRAW, sources=(WELL,)))[0].dips_stock is False
    (trial,) = bench.flows(replace(DRAW, nominal_nl=80_001, calibrated=False))
    assert trial.amount == Amount(60_000, 100_002, 1300)
    assert [bench.ask("metered_steps", each) for each in (DRAW, EXPEL)] == [10_000, 0]
    assert [bench.ask("handles", each) for each in (PICK, DRAW)] == ["tips-1", None]


def test_a_used_tip_may_leave_its_film_where_it_draws():
    bench = filled().do(EXPEL)
    with_film = replace(DRAWN, source=DYE, film_nl=(("water", 100),))
    left_behind = replace(with_film, amount=Amount(0, 0))
    assert bench.flows(replace(DRAW, sources=(DYE,))) == (left_behind, with_film)
    assert bench.flows(replace(MIX, vessels=(DYE,))) == (replace(with_film, put_back=True),)
    assert bench.flows(DRAW) == (DRAWN,)


def test_what_leaves_a_tip_and_how_fast():
    bench, held = filled(), Amount(100_000, 100_000, 1300)
    whole = Flow(WELL, held, TIP, empties=True, makes_sample=True, from_tip=True, rate_ul_s=100)
    assert bench.flows(EXPEL) == (whole,)
    part = replace(whole, amount=Amount(40_000, 40_000, 600), empties=False, rate_ul_s=20)
    assert bench.flows(replace(PART, speed_ul_s=20)) == (part,)
    dumped = replace(whole, target="bin", makes_sample=False, rate_ul_s=125)
    assert bench.flows(replace(EXPEL, targets=("bin",), calibrated=False)) == (dumped,)
    assert bench.flows(DROP) == (replace(dumped, rate_ul_s=None),)


def test_a_rehearsal_plays_on_past_a_stroke_that_makes_no_sense():
    assert bare().flows(replace(EXPEL, nominal_nl=50_000))[0].rate_ul_s == 200
    assert bare().flows(replace(EXPEL, nominal_nl=0))[0].rate_ul_s == 100
    assert bare().flows(replace(EXPEL, volume_nl=2, nominal_nl=1))[0].rate_ul_s == 200
    assert tip(bare().do(DRAW)) == Tip(0, 100_000, dipped_in=(WATER,))
    assert tip(tipped().do(PART)).nominal_nl == 0
    assert len(tipped().flows(replace(DRAW, sources=(WATER, WATER)))) == 1
    assert len(filled().flows(replace(EXPEL, targets=COLUMN))) == 1


def test_a_dose_is_recorded_as_told_without_its_air():
    bench = tipped()
    bench.note(events.VesselsSet([WATER], {"water": 9_000_000}, True, "lot 1", "", ""))
    bench.do(replace(DRAW, air_nl=5000)).calibrate("single", gain=1.1)
    expel, dose = replace(EXPEL, nominal_nl=95_000), Dose(7, "single", WELL, 100, 99, {})
    dose = replace(dose, lots={"water": "lot 1"})
    assert bench.doses(expel) == (dose,)
    assert bench.doses(expel, done=False) == (replace(dose, delivered_ul=None),)
    assert bench.doses(replace(expel, calibrated=False)) == bench.doses(DRAW) == ()


def test_commissioning_leaves_each_pipette_homed_and_bare_and_each_rack_full():
    bench = bare()
    assert (hangs_mm(bench), bench.interlock.mechanisms.unhomed(bench.ledger)) == (0, [])
    assert tips(bench).has("tips-2", ("A1", "H12"))
    bench.note(events.DeviceLost("multi", ""))
    assert bench.interlock.mechanisms.unhomed(bench.ledger) == ["multi"]


def test_a_pick_up_takes_the_tip_from_its_rack_and_ends_at_the_top():
    bench = bare().do(PICK)
    assert (tip(bench), hangs_mm(bench)) == (Tip(300_000), 50)
    assert bench.ledger.of(Head).position_mm == (14, 254, 240)
    assert tips(bench).taken["tips-1"] == {"A1"}
    assert enters(bench) == [DYE, WATER, WELL, "plate/A2"]


def test_the_plunger_is_followed_through_draws_and_doses():
    bench = filled().do(replace(DRAW, air_nl=5000))
    assert tip(bench) == Tip(300_000, 205_000, 5000, (WATER,))
    assert tip(bench.do(PART)) == Tip(300_000, 165_000, 0, (WATER,))
    assert tip(bench.do(EXPEL)) == Tip(300_000, 0, 0, (WATER,), (WELL,))
    assert uses(bench) == (2, ("action",))
    assert uses(filled().do(EXPEL, action="later")) == (1, ("later",))
    assert uses(filled().do(replace(EXPEL, calibrated=False)))[0] == 0


def test_a_used_tip_enters_only_where_it_came_from_or_was_emptied():
    assert enters(filled()) == enters(filled().do(PART)) == enters(tipped().do(MIX)) == [WATER]
    assert enters(filled().do(EXPEL)) == [WATER, WELL]
    assert enters(filled().do(EXPEL, replace(MIX, vessels=(WELL,)))) == [WELL]
    assert enters(filled().do(EXPEL, DRAW)) == [WATER]


def test_a_tip_that_has_dosed_into_another_liquid_may_have_been_splashed():
    def dyed():
        return filled().fill(WELL, dye=50).fill("plate/A2", dye=50)

    assert enters(dyed().do(EXPEL)) == enters(dyed().do(PART, EXPEL)) == [WELL]
    assert enters(dyed().do(PART, replace(EXPEL, targets=("plate/A2",)))) == []
    assert enters(filled().fill(WELL, water=50).do(EXPEL)) == [WATER, WELL]
    bench = dyed().do(EXPEL, replace(DRAW, sources=(WELL,)), replace(EXPEL, targets=("plate/A2",)))
    assert tip(bench) == Tip(300_000, 0, 0, (WELL,), ("plate/A2",))


@pytest.mark.parametrize(("vessel", "left"), [(WATER, []), (WELL, []), (DYE, [WATER, WELL])])
def test_a_tip_is_spent_once_a_vessel_that_it_knew_is_refilled(vessel, left):
    assert enters(filled().do(EXPEL).fill(vessel, acid=10)) == left


def test_dropping_eight_tips_forgets_them_all_and_bins_what_they_held():
    bench = with_eight().do(replace(DRAW, device="multi", sources=(WATER,) * 8))
    bench.do(replace(DROP, device="multi", nozzle="left"))
    vessels = bench.ledger.vessels
    assert not [name for name in (*vessels.contents, *vessels.strongest) if ":tip-" in name]
    assert (tip(bench, "multi"), bench.total("bin")[:2]) == (None, (800_000, 800_000))
    assert bench.ledger.deck.shape.tip_mm("left", bench.layout) == 0


def test_a_doubt_is_never_taken_out_of_the_next_tip():
    bench = tipped().interrupt(DRAW, action="cut")
    assert bench.ledger.work.doubts["cut"].widened == {TIP, WATER}
    assert bench.do(DROP).ledger.work.doubts["cut"].widened == {WATER}
    dry = tipped().fill(WATER).interrupt(DRAW, action="cut")
    assert dry.do(DROP).ledger.work.doubts["cut"].widened == {WATER}


def test_only_homing_homes():
    bench = bare()
    bench.note(events.DeviceLost("single", ""))
    assert tips(bench.do(DROP)).homed == {"multi"}
    assert tips(bench.do(replace(DROP, homes=True))).homed == {"multi", "single"}


@pytest.mark.parametrize("event", [STOP, events.Started("", False)])
def test_a_stop_or_a_restart_unhomes_every_pipette(event):
    bench = bare()
    bench.note(event)
    assert tips(bench).homed == frozenset()


def test_homing_that_ends_after_a_stop_does_not_count():
    bench = bare()
    bench.note(events.Began("a", 0, replace(DROP, homes=True), ()), STOP)
    bench.note(events.Ended("a", Outcome.DONE))
    assert tips(bench).homed == frozenset()


@pytest.mark.parametrize("operation", [DRAW, MIX, EXPEL])
def test_a_stroke_that_is_cut_short_spends_the_tip_and_loses_the_head(operation):
    bench = filled()
    head = bench.ledger.of(Head)
    head.rest_mm = head.position_mm
    bench.interrupt(operation, action="later")
    assert (enters(bench), tip(bench).doubted_by, tips(bench).homed) == ([], None, {"multi"})
    assert (head.position_mm, head.rest_mm) == (None, None)
    assert (uses(bench) == (1, ("later",))) == (operation is EXPEL)


@pytest.mark.parametrize(
    ("start", "operation", "fraction", "is_on"),
    [
        (bare, PICK, 0, False),
        (bare, PICK, 1, True),
        (tipped, DROP, 0, True),
        (tipped, DROP, 1, False),
    ],
)
def test_a_tip_in_doubt_counts_as_on_until_its_own_action_is_settled(
    start, operation, fraction, is_on
):
    bench = start().interrupt(operation)
    doubted = tip(bench)
    assert (doubted.capacity_nl, doubted.doubted_by, hangs_mm(bench)) == (300_000, "action", 50)
    assert not tips(bench).has("tips-1", ("A1",))
    bench.note(settled(fraction, "another"))
    assert tip(bench) == doubted
    bench.note(settled(fraction))
    assert tip(bench) == (doubted._replace(doubted_by=None) if is_on else None)


def test_settling_a_stroke_or_half_a_pick_up_leaves_the_tip_on():
    for bench, fraction in ((tipped().interrupt(DRAW), 1), (bare().interrupt(PICK), 0.5)):
        before = tip(bench)
        bench.note(settled(fraction))
        assert tip(bench) == before


@pytest.mark.parametrize("event", [events.Restored(""), events.JournalLost({}, "", "")])
def test_no_rack_is_taken_to_be_full_after_the_journal_is_lost(event):
    bench = bare()
    bench.note(event)
    assert (tips(bench.do(PICK)).taken, tips(bench).racks_were_lost) == ({}, True)
    assert not tips(bench).has("tips-2", ("A1",))


def test_tips_and_racks_follow_a_rename_and_the_tip_is_spent():
    bench = filled()
    bench.note(renamed("device", "single", "p300"), renamed("labware", "tips-1", "rack"))
    assert (tips(bench).homed, tips(bench).taken["rack"]) == ({"p300", "multi"}, {"A1"})
    assert not tip(bench, "p300").may_enter((WATER,))


@pytest.mark.parametrize("ending", ["carry_out", "leave_in_doubt"])
def test_a_dose_relies_on_its_pipettes_next_check_wherever_the_liquid_goes(ending):
    bench = filled()
    bench.ask(ending, EXPEL, bench.ledger, 0, "dose")
    assert uses(bench) == (1, ("dose",))


def test_a_tip_that_was_never_wetted_is_dropped_too():
    bench = tipped()
    bench.ledger.vessels.contents[TIP] = EMPTY
    assert TIP not in bench.do(DROP).ledger.vessels.contents
