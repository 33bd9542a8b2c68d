from random import Random

import pytest

from simulators.colour import delta_e
from simulators.config import parse_bench
from simulators.world import Syringe, World
from simulators.world.syringe import Port
from tests.simulators.rig import TEXT

A1 = 54.38, 154.24


@pytest.fixture
def world():
    return World(parse_bench(TEXT))


def pump_at(world, x, y, tube_ul=0):
    world.move_head((x, y, 100))
    ports = {"in": Port(vessel="bottle-red"), "out": Port(nozzle="red", tube_ul=tube_ul)}
    return Syringe(world, "pump", ports)


def incidents(world):
    return [(incident.kind, incident.subject) for incident in world.referee.incidents]


def test_the_empty_tube_fills_before_liquid_lands(world):
    pump = pump_at(world, *A1, tube_ul=100)
    pump.draw("in", 150)
    assert pump.push("out", 150).vessel == "plate/A1"
    expected = 150 * pump.error.gain - 100
    assert world.vessels["plate/A1"].volume_ul == pytest.approx(expected, abs=0.6)
    assert incidents(world) == []


@pytest.mark.parametrize(
    ("x", "drawn", "first"),
    [
        (A1[0] + 4.5, 50, ("spill", "pump")),
        (A1[0], 450, ("overflow", "plate/A1")),
        (A1[0], 100_000, ("dry_pumping", "pump")),
    ],
)
def test_the_referee_sees_liquid_go_wrong(world, x, drawn, first):
    pump = pump_at(world, x, A1[1])
    pump.draw("in", drawn)
    pump.push("out", drawn)
    assert incidents(world)[0] == first


@pytest.mark.parametrize(
    ("start", "end", "struck"),
    [
        ((180, 100, 49), (280, 100, 49), ["cup"]),
        ((180, 100, 50), (280, 100, 50), []),
        ((230, 100, 60), (230, 100, 25), []),
        ((230, 100, 60), (230, 100, 15), ["cup"]),  # the body meets the rim
        ((*A1, 30), (*A1, 20), ["plate"]),  # the other nozzles land between wells
    ],
)
def test_collisions_are_judged_along_the_whole_path(world, start, end, struck):
    world.head.position_mm = start
    world.move_head(end)
    assert incidents(world) == [("collision", name) for name in struck]


def test_a_dipped_nozzle_draws_and_carries_a_film(world):
    pump = pump_at(world, 230, 100)
    world.pour(world.vessels["cup"], {"blue": 30_000})
    world.move_head((230, 100, 25))
    pump.draw("out", 100)
    assert pump.liquid_ul == pytest.approx(100 * pump.error.gain)
    assert world.head.films["red"] == pytest.approx({"blue": 0.1})
    assert incidents(world) == []


@pytest.mark.parametrize(("powered", "celsius"), [(True, 37), (False, 22)])
def test_a_heater_needs_power(world, powered, celsius):
    heater = world.add_heater("heater")
    heater.setpoint_celsius, heater.running = 37, True
    heater.advance(60, powered)
    assert heater.celsius == pytest.approx(celsius, abs=0.1)


def test_colour_difference_agrees_with_colour_science():
    import colour

    random = Random(1)
    for _ in range(200):
        pair = [[random.uniform(0, 100), *(random.uniform(-90, 90) for _ in "ab")] for _ in "12"]
        assert delta_e(*pair) == pytest.approx(colour.delta_E(*pair, method="CIE 2000"))


def test_the_blank_is_white_and_dyes_differ_with_the_seed(world):
    assert world.chemistry.lab({"water": 200}) == pytest.approx((100, 0, 0), abs=1e-6)
    red = world.chemistry.lab({"red": 50})
    assert red[1] > 50
    assert delta_e(red, World(world.config, seed=2).chemistry.lab({"red": 50})) > 0.5
