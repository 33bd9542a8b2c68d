"""Whatever is submitted, the referee sees no incident and no rule broken."""

import random

import pytest

from harness.rig import dispense, move, rule

REAGENTS = ("red", "green", "blue", "water")
VESSELS = ("plate/A1", "plate/A2", "plate/H12", "plate/D6", "cup", "waste", "bottle-red")
# Heights of the plate, cup and waste, the mast's faces, and the ends of travel.
EDGES_MM = ((0, 54, 132, 137, 163, 170, 230, 300, 301), (0, 20, 43, 100, 154, 200), (0, 24, 26, 61))
# Looser than the bench can bear, so that only the physical limits hold.
NO_REAL_LIMIT = rule("lax", "volume", 'vessels = "*"', "max_ul = 1e9")


def any_step(rng):
    def volume():
        return rng.choice([0, 0.5, 1, 59, 60, 61, 150, 299, 300, 355, 360, rng.uniform(1, 200)])

    kind = rng.random()
    if kind < 0.4:
        return dispense(rng.choice(REAGENTS), rng.choice(VESSELS), volume())
    if kind < 0.6:
        recipe = {name: volume() / 2 for name in rng.sample(REAGENTS, rng.randint(1, 4))}
        return {"do": "mix", "recipe_ul": recipe, **rng.choice([{}, {"to": rng.choice(VESSELS)}])}
    x, y, z = (rng.choice(edges) + rng.uniform(-1, 1) for edges in EDGES_MM)
    return move(x, y, rng.choice([z, 100]))


@pytest.mark.parametrize(("seed", "rules", "most_ul"), [(1, None, 303.4), (2, NO_REAL_LIMIT, 360)])
def test_random_actions_cause_no_incident(station, seed, rules, most_ul):
    rng = random.Random(seed)
    station.hand("replace_plate")
    station.technician.call("labware.replace", labware="plate", reason="column 12 is needed")
    if rules:
        station.apply_rules(rules)
    ids = [
        station.coordinator.submit(*(any_step(rng) for _ in range(rng.randint(1, 2))))["id"]
        for _ in range(120)
    ]
    statuses = [station.coordinator.call("action.wait", id=each)["status"] for each in ids]
    assert set(statuses) == {"done", "refused"} and statuses.count("done") >= 20
    truth = station.truth()
    wells = [each["volume_ul"] for name, each in truth["vessels"].items() if "/" in name]
    assert 250 < max(wells) <= most_ul
    assert truth["incidents"] == []
