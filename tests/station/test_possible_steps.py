"""A step is listed only where the station can do it."""

import pytest

from harness.virtual import VirtualStation

NEEDS_TIPS = {"pipette_mix", "pick_up_tip", "aspirate", "expel", "drop_tip"}


@pytest.mark.parametrize(
    ("example", "listed", "unlisted"),
    [
        ("colour", {"mix", "move", "set_temperature"}, {*NEEDS_TIPS, "stir", "wash", "transfer"}),
        ("opentrons", {*NEEDS_TIPS, "transfer", "move_labware", "stir"}, {"wash", "prime"}),
        ("coupling", {"dispense", "stir", "manual"}, {*NEEDS_TIPS, "move", "move_labware"}),
    ],
)
def test_the_steps_and_keys_follow_the_bench(example, listed, unlisted):
    with VirtualStation(example) as station:
        steps = station.start(commission=False).observer.call("station.describe")["steps"]
    assert listed <= steps.keys() and not unlisted & steps.keys()
    by_mass = {"mass_mg", "amount_mmol", "tolerance_mg"}
    assert by_mass & {*steps["dispense"]} == (by_mass if example == "coupling" else set())
