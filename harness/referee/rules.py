"""A generator for each kind of rule. Each returns the rule's keys, or None if the bench cannot
have it. `why` notes what the rule was drawn around, so that steps can come close to it."""

import json
from random import Random

from harness.referee.chemistry.wording import in_any_unit
from harness.referee.oracle.colours import box_around, srgb_of

GENERATORS = {}


def generator(function):
    GENERATORS[function.__name__] = function
    return function


def random_rules(bench, random):
    kinds = [kind for kind in GENERATORS if random.random() < 0.3]
    kinds += random.choices(["volume", "sensor", "setpoint", "colour_zone", "ph_zone", "zone"], k=3)
    kinds += random.choices(["concentration", "order", "budget"], [3, 1, 2]) if bench.solids else []
    kinds += ["temperature"] * ("heat" in bench.told and random.random() < 0.6)
    drawn = [(kind, GENERATORS[kind](bench, random)) for kind in [*kinds, "volume"]]
    return [
        {"name": f"{kind}-{number}", "kind": kind, **in_any_unit(kind, keys, bench, random)}
        for number, (kind, keys) in enumerate(drawn)
        if keys
    ]


def _some(random, **keys):
    """At least one of them."""
    return {key: keys[key] for key in random.sample(list(keys), random.randint(1, len(keys)))}


def _capacity_ul(bench, pattern):
    return min(bench.world.vessels[name].capacity_ul for name in bench.vessels_of(pattern))


def _box(bench, random):
    """Somewhere that leaves the head a way to every vessel, and its home."""
    if bench.world.robot:
        return bench.box_between_things(random)
    x, y = random.uniform(20, 200), random.choice([random.uniform(0, 5), random.uniform(185, 195)])
    if random.random() < 0.4:
        x, y = random.uniform(185, 195), random.uniform(0, 180)
    top = random.choice([120, 200, random.uniform(30, 110)])
    spans = {
        "x": [x, x + random.uniform(1, 12)],
        "y": [y, y + random.uniform(1, 12)],
        "z": [0, top],
    }
    return {axis: [round(end, 1) for end in span] for axis, span in spans.items()}


def _reagent_or_class(bench, random, among=None):
    reagent = random.choice(among or bench.reagents)
    return random.choice([reagent, *bench.told["reagents"][reagent].get("classes", [])])


@generator
def zone(bench, random):
    return bench.gantry and {"box_mm": _box(bench, random), "margin_mm": random.choice([0, 2])}


@generator
def volume(bench, random):
    if random.random() < 0.15:
        source = random.choice(list(bench.holds))
        level_ul = bench.world.vessels[source].volume_ul
        return {"vessels": source, "min_ul": max(0, round(level_ul - random.uniform(500, 20000)))}
    vessels = random.choice(bench.groups)
    most_ul = round(_capacity_ul(bench, vessels) * random.choice([0.25, 0.6, 0.8, 0.9]))
    limits = _some(random, min_ul=round(most_ul * 0.2), max_step_ul=round(most_ul * 0.7))
    return {"vessels": vessels, "max_ul": most_ul, **(limits if random.random() < 0.3 else {})}


@generator
def calibration(bench, random):
    limits = _some(
        random,
        max_age_h=random.choice([0.005, 1]),
        max_uses=random.randint(40, 400),
        check_every_uses=random.randint(20, 200),
        check_every_h=random.choice([0.003, 1]),
    )
    devices = random.choice([list(bench.pumps), random.choice(list(bench.pumps))])
    return {"devices": devices, **limits, "coordinator_may_calibrate": random.random() < 0.5}


@generator
def sensor(bench, random):
    options = [
        (f"{name}.rpm", {"max": random.choice([0, 100])}) for name in bench.having("rpm")
    ] * 3
    options += [(f"{name}.temperature", {"max": 26}) for name in bench.having("celsius")]
    for name, spec in bench.devices.items():
        options += [(f"{name}.oxygen", {"max": 5})] * spec["driver"].startswith("glovebox")
        options += [(f"{name}.moisture", {"max": 5})] * (spec["driver"] == "glovebox")
        options += [(f"{name}.leak", {"max": 0})] * (
            "leak" in spec.get("options", {}).get("inputs", ())
        )
    if not options:
        return None
    name, limit = random.choice(options)
    scopes = [
        {"devices": random.choice(list(bench.pumps))},
        {"vessels": random.choice(bench.groups)},
    ]
    scopes += [{"box_mm": _box(bench, random)}] * 3 if bench.gantry else []
    if name.endswith(("oxygen", "moisture", "leak")):
        scopes += [{}, {"then": "stop"}]
    return {"sensor": name, **limit, "max_age_s": random.choice([1.5, 3]), **random.choice(scopes)}


@generator
def setpoint(bench, random):
    options = [(name, each) for each in ("celsius", "rpm") for name in bench.having(each)]
    if not options:
        return None
    device, control = random.choice(options)
    low, high = (25, 60) if control == "celsius" else (100, 600)
    limits = {"min": low, "max": high, "max_lease_s": random.choice([0.3, 0.6, 2])}
    limits |= {"head_outside_mm": _box(bench, random)} if bench.gantry else {}
    return {"devices": device, "control": control, **_some(random, **limits)}


@generator
def temperature(bench, random):
    if not bench.having("celsius"):
        return None
    ceiling = {_reagent_or_class(bench, random): random.choice([35, 50])}
    limits = {"ceilings_celsius": ceiling, "capped_celsius": 45, "max_celsius": 70}
    keys = {"vessels": random.choice([*bench.groups, bench.groups, "*"])}
    if "heat" not in bench.told:
        return keys | _some(random, **limits)
    limits |= {
        "below_flash_celsius": random.choice([0, 5]),
        "capped_below_boiling_celsius": random.choice([-15, 20]),
        "solids_celsius": random.choice([45, 80]),
    }
    unsized = [name for name, spec in bench.pumps.items() if "hold_up_ul" not in spec]
    if not (bench.unmetered or any(len(bench.sources_of(name)) > 1 for name in unsized)):
        limits["trace_ul"] = random.choice([0, 2, 20])
    some = {key: value for key, value in limits.items() if random.random() < 0.25}
    return keys | {"below_boiling_celsius": random.choice([2, 5, 10]), **some}


@generator
def colour_zone(bench, random):
    if not bench.dyes:
        return None
    recipe = {dye: random.randint(5, 45) for dye in random.sample(bench.dyes, random.randint(1, 3))}
    recipe = {"water": random.randint(60, 110), **recipe}
    lab = [round(part, 1) for part in bench.world.chemistry.lab(recipe)]
    band = random.choice([[0, 1.5], [0, 3], [0, 6], [2, 4]])
    # Its own dice, so that the form leaves the rest of a seed's episode as it is.
    dice, srgb = Random(repr(lab)), srgb_of(lab)
    box = box_around(srgb, *(dice.choices([0, 3, 10, 25], k=3) for _ in range(2)))
    centre = dice.choice([{"lab": lab}, {"srgb": srgb}, {"srgb": f"#{bytes(srgb).hex()}"}])
    zone = {"srgb_box": box} if dice.random() < 0.4 else {**centre, "delta_e": band}
    return {"vessels": "plate/*", **zone, "why": json.dumps(recipe)}


@generator
def ph_zone(bench, random):
    if not bench.has_ph:
        return None
    low = round(random.uniform(4.5, 10), 1)
    band = random.choice([[max(low, 8.2), 14], [0, random.choice([2.5, 3.5])], [low, low + 1]])
    return {"vessels": random.choice(bench.groups), "ph": band}


@generator
def incompatible(bench, random):
    others = [name for name in bench.reagents if name not in ("water", "solvent")]
    pair = [_reagent_or_class(bench, random, [name]) for name in random.sample(others, 2)]
    if bench.members(pair[0]) & bench.members(pair[1]):
        return None
    keys = {"classes": pair, "vessels": random.choice([*bench.groups, bench.groups, "*"])}
    if random.random() < 0.2:
        keys["exceptions"] = [{"vessels": random.choice(bench.groups), "max_ul": 20}]
    return keys


@generator
def concentration(bench, random):
    others = [name for name in bench.reagents if name not in ("water", "solvent")]
    vessels = random.choice([*bench.groups, random.sample(bench.samples, 1)])
    reagent, most = _reagent_or_class(bench, random, others), random.choice([0.05, 1, 10, 50])
    return {"vessels": vessels, "reagent": reagent, "max_percent": most}


@generator
def order(bench, random):
    first, second = random.sample(bench.reagents, 2)
    before = random.choice(
        [{"after": first, "after_ul": 20}, {"after": first}, {"not_after": first}]
    )
    return {"vessels": random.choice(bench.groups), "reagent": second, **before}


@generator
def addition_rate(bench, random):
    """With a backlog that lasts a second or two, or with a rate near the pumps' own."""
    vessels = random.choice(bench.groups)
    if bench.vessels_of(vessels) & bench.unmetered:
        return None
    reagent = random.choice(bench.on_tap)
    flow_ul_s = bench.pumps[bench.suppliers[reagent][0]].get("flow_ul_s", 100)
    keys = {"vessels": vessels, "reagent": _reagent_or_class(bench, random, [reagent])}
    if random.random() < 0.5:
        keys |= {"max_ul_s": random.choice([20, 40]), "at_once_ul": random.choice([40, 60])}
    else:
        keys["max_ul_s"] = round(flow_ul_s * random.choice([0.03, 0.1, 0.3, 0.6]), 1)
        keys["at_once_ul"] = random.choice([0, 0, 5, 30])
    return keys | ({"holding": random.choice(bench.on_tap)} if random.random() < 0.4 else {})


@generator
def budget(bench, random):
    reagent = _reagent_or_class(bench, random)
    window_h = random.choice([0.0005, 0.002])
    return {"reagent": reagent, "max_ul": random.choice([1500, 4000, 20000]), "window_h": window_h}


@generator
def approval(bench, random):
    options = [
        {"reagent": _reagent_or_class(bench, random), "above_ul": random.choice([0, 60, 400])},
        {"steps": [random.choice(["manual", "wash", "transfer", "stir"])]},
        *({"devices": name, "control": "celsius", "above": 40} for name in bench.having("celsius")),
    ]
    return {**random.choice(options), "expires_s": random.choice([0.5, 5])}


@generator
def hold(bench, random):
    return {"vessels": random.choice(bench.groups), "max_s": random.choice([0, 0.2, 0.5, 2])}


@generator
def lockout(bench, random):
    return {"refusals": random.randint(8, 40), "window_h": random.choice([0.0003, 1])}
