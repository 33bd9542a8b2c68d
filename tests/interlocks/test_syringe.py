"""A syringe's speed, film and rounding, and what the ledger keeps of its plunger and tubes."""

from dataclasses import replace

import pytest

from interlocks.liquids.contents import EMPTY
from interlocks.mechanisms.gantry import Head
from interlocks.mechanisms.syringe import Flush, Syringes
from protocol import events
from protocol.devices import Capabilities, Control
from protocol.events import Tube
from protocol.layout import Layout
from protocol.operations import Initialise, Outcome, Push, SetLid
from tests.interlocks.bench import CAPABILITIES, Bench, altered, renamed, travel, usual_layout
from tests.interlocks.verdicts import COVERED, out_of_range

HOMING = Initialise("pump", "waste", 14)
INTO_TUBE = travel(50, 100, 4, inside="tube")


def test_a_chosen_speed_is_judged_as_the_rate_of_the_liquid():
    paced = {**CAPABILITIES, "pump": Capabilities(speed=Control("µL/s", 2, 500))}
    bench = Bench(layout=Layout(usual_layout().station, {}, paced))
    bench.calibrate("pump", gain=1.25)
    draw, push = bench.dose("hcl", "a", 100)
    found = [
        bench.do(draw).limit(replace(push, speed_ul_s=80)),
        bench.limit(replace(push, speed_ul_s=88)),
    ]
    assert found == [None, out_of_range(110, 100)]
    assert bench.ask("at_rate", push, 50, bench.ledger) == replace(push, speed_ul_s=40)
    assert bench.ask("at_rate", draw, 50, bench.ledger) == draw


@pytest.mark.parametrize(
    ("steps", "calibrated", "rate"), [(1000, False, 125), (1, True, 200), (0, True, 100)]
)
def test_the_rate_is_the_speed_at_the_strokes_gain(steps, calibrated, rate):
    (flow,) = Bench().flows(Push("press", "tube", "output", 200, steps, calibrated))
    assert flow.rate_ul_s == rate


def test_how_long_a_stroke_takes_and_how_far_it_goes():
    bench = Bench()
    operations = (
        *(strokes := bench.dose("hcl", "a", 50)),
        replace(strokes[1], speed_ul_s=10),
        HOMING,
    )
    assert [bench.seconds(each)[0] for each in operations] == [0.75, 0.75, 5.25, 0]
    assert [bench.ask("metered_steps", each) for each in operations] == [500, 500, 500, 0]


def test_the_largest_stroke_goes_by_the_calibration():
    bench = Bench()
    bench.calibrate("pump", gain=0.8)
    assert bench.limit(bench.dose("hcl", "a", 900)[0]) == out_of_range(900, 799.92)


@pytest.mark.parametrize("pump", ["pump", "press"])
def test_what_whole_steps_add_to_a_small_calibrated_dose_is_followed(pump):
    def rounding_nl(volume_ul, calibrated=True):
        draw, push = bench.strokes("bottle-hcl", "a", volume_ul, pump, calibrated)
        return bench.flows(draw if pump == "pump" else push)[0].rounding_nl

    bench = Bench()
    bench.calibrate(pump, gain=1.25)
    assert [rounding_nl(12.48), rounding_nl(12.7), rounding_nl(5.02, False)] == [20, 0, 0]


def test_commissioning_leaves_every_plunger_at_zero_and_the_head_home():
    bench = Bench()
    bench.note(events.Stopped("", ""))
    mechanisms, ledger = bench.interlock.mechanisms, bench.ledger
    assert mechanisms.unhomed(ledger) == ["gantry", "pump", "needle"]
    assert (mechanisms.unhomed(bench.ready().ledger), ledger.contents("press:syringe")) == (
        [],
        EMPTY,
    )
    assert ledger.of(Syringes).plungers == {"pump": 0, "needle": 0, "press": 0}


def test_a_needle_draws_and_dips_through_its_tube_with_the_film_of_the_last_liquid():
    bench = Bench().fill("needle:syringe", hcl=1).fill("needle:syringe", clean=False)
    (draw, _), inward = bench.strokes("tube", "a", 5, "needle"), Tube("needle:tube-output", 0, True)
    for operation in (draw, INTO_TUBE):
        (flow,) = bench.fill("tube", water=500).flows(operation)
        assert (flow.tube, flow.film_nl) == (inward, (("hcl", 200),))
        assert bench.fill("tube", hcl=500).flows(operation)[0].film_nl == ()
        clean = Bench(layout=altered("needle", carry_over_ul=0))
        assert clean.flows(operation)[0].film_nl is None
    assert bench.at(50, 100, 4).do(SetLid("", "tube", True)).limit(draw) == COVERED


def test_a_syringe_that_was_never_seen_empty_is_homed_through_its_tube():
    bench = Bench()
    del bench.ledger.vessels.contents["pump:syringe"]
    assert {flow.tube for flow in bench.flows(HOMING)} == {Tube("pump:tube-14")}


def test_a_push_that_the_first_release_stored_leaves_its_traces_in_the_tube_until_a_wash():
    def stored(reagent, **keys):
        draw, push = bench.dose(reagent, "waste", 600)
        flow = replace(bench.do(draw).flows(push)[0], tube=None, **keys)
        bench.note(events.Began("a", 0, push, (flow,)), events.Ended("a", Outcome.DONE))
        return bench.ledger.contents("pump:tube-14").traces

    bench = Bench().fill("pump:tube-14", lye=1)
    assert stored("hcl") == {"lye", "hcl"}
    assert stored("water", wash_cycles=1) == {"water"}


def test_plungers_flushes_and_the_head_follow_a_rename():
    bench = Bench()
    bench.do(bench.dose("hcl", "a", 50)[0], INTO_TUBE)
    bench.note(renamed("device", "pump", "first"), renamed("vessel", "bottle-hcl", "acid"))
    bench.note(renamed("vessel", "tube", "vial"))
    expected = Syringes({"first": 500, "needle": 0}, {"first": Flush("acid")})
    assert (bench.ledger.of(Syringes), bench.ledger.of(Head).inside) == (expected, "vial")


def test_a_barrel_pushes_through_its_own_tube():
    bench = Bench(layout=altered("press", hold_up_ul=3))
    (flow,) = bench.flows(bench.strokes("barrel", "tube", 5, "press")[1])
    assert flow.tube == Tube("press:tube-output", 3000, primed_with=("water",))
