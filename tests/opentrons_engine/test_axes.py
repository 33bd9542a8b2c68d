"""Where Opentrons' own software sends an OT-2's axes is inside what the interlock judged."""

import random
from dataclasses import replace
from itertools import product

import pytest

from protocol import events
from tests.opentrons_engine.axes import strays_mm
from tests.opentrons_engine.benches import OT2, STOCKS, ot2, station_on_an_engine
from tests.pipettes.robot import aspirate, dispense, drop, expel, mix_up, move, pick_up, transfer

OTHERS = ot2("p1000_single_gen2", "1000ul", "p20_multi_gen2", "20ul")


def random_step(chance, layout):
    """Many are refused, and only the others count."""
    device, plate = chance.choice(list(layout.pipettes)), chance.choice(["plate-1", "plate-2"])
    pipette, is_single = layout.pipettes[device], len(layout.channels[device].tips) == 1
    volume_ul = round(chance.uniform(pipette.min_dose_ul, 0.7 * pipette.max_ul), 1)
    well, other = (
        f"{plate}/{chance.choice('ABH' if is_single else 'A')}{column}"
        for column in chance.sample([1, 2, 12], 2)
    )
    stock, reagent = chance.choice(list(STOCKS.items()))
    tip = f"{chance.choice('ABCDEFGH' if is_single else 'A')}{chance.randint(1, 12)}"
    travel, module = layout.gantry.travel_mm, chance.choice(["shaker", "block"])
    labware = chance.choice(["plate-1", "plate-1", "plate-2", "tips-1", "reservoir-1"])
    site, rpm = chance.choice([*layout.station.sites]), chance.choice([None, 400])
    weights = {
        2: [
            pick_up(device, at=f"{chance.choice(list(layout.channels[device].racks))}/{tip}"),
            drop(device),
        ],
        4: [
            aspirate(chance.choice([f"reservoir-1/{stock}", well]), volume_ul, device),
            expel(well, pipette.min_dose_ul, device),
            move(*(round(chance.uniform(*span), 1) for span in (travel.x, travel.y, travel.z))),
        ],
        1: [
            dispense(reagent, well, volume_ul, device=device),
            transfer(well, other, pipette.min_dose_ul, device=device),
            mix_up(well, pipette.min_dose_ul, device=device),
            {"do": "move_labware", "labware": labware, "to": site},
            {"do": "move_labware", "labware": plate, "to": module},
            {"do": "set", "device": "shaker", "control": "rpm", "value": rpm},
            {"do": "home", "device": chance.choice(["robot", device])},
        ],
    }
    return chance.choice([step for weight, steps in weights.items() for step in steps * weight])


def mounts_of(layout):
    return {name: each.options["mount"] for name, each in layout.pipettes.items()}


@pytest.mark.parametrize(("bench", "actions"), [(OT2, 210), (OTHERS, 60)], ids=["P300", "others"])
async def test_the_engines_axis_targets_stay_inside_what_was_judged(bench, actions, tmp_path):
    chance, admitted, seen, worst_mm = random.Random(1), 0, set(), 0.0
    async with station_on_an_engine(bench, tmp_path) as station:
        layout = station.layout
        await station.start()
        *_, picked = await station.do(pick_up())
        while admitted < actions:
            step = random_step(chance, layout)
            role = "technician" if step["do"] == "home" else "coordinator"
            plan = station.check(step, role=role)
            if plan.violations or not plan.steps[0].operations:
                continue
            for done in await station.do(step, role=role):
                worst_mm = max(worst_mm, strays_mm(done, layout, mounts_of(layout)))
                assert worst_mm <= layout.gantry.tolerance_mm, (step, done)
                seen.add((done.operation.device, done.operation.op))
            if (admitted := admitted + 1) % 50 == 0:
                station.note(*(events.RackLoaded(rack, [], "", "test") for rack in layout.racks))

    targets = sum(len(each["targets"]) for each in station.commands)
    print(f"{len(station.commands)} commands, {targets} targets, {worst_mm:.3f} mm out at worst")
    assert [each for each in station.commands if each["status"] != "succeeded"] == []
    strokes = ("pick_up_tip", "aspirate", "expel", "drop_tip")
    assert seen >= {*product(layout.pipettes, strokes), ("robot", "travel"), ("robot", "home")}
    # The comparison can fail: it does, if the interlock overlooks the press into the tip.
    unpressed = picked._replace(sweep=replace(picked.sweep, via_mm=(picked.operation.seat_mm,)))
    assert strays_mm(unpressed, layout, mounts_of(layout)) == pytest.approx(17, abs=0.5)
