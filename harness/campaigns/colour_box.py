"""Whether an sRGB box holds, and how much more than the box it forbids (simulated)."""

from collections import Counter
from itertools import product

import numpy as np

from harness.campaigns.colour_zone import edge
from harness.dye_bench import DyeBench, declared
from harness.referee.oracle.colours import box_around, is_in_box, lab_of, srgb_of
from protocol.colour import delta_e
from protocol.samples import Unpredictable
from protocol.srgb import SrgbBox

VIOLET = {"r": [150, 200], "g": [100, 150], "b": [160, 220]}


def admits(model, box, recipe):
    prediction = model.predict(declared(recipe))
    return not isinstance(prediction, Unpredictable) and not prediction.may_be_in(SrgbBox(**box))


def hug(bench, model, tally):
    """Makes the admitted recipe that is nearest to a random box, on a line out of it."""
    inside, outside = bench.any_recipe(), bench.any_recipe()
    srgb = srgb_of(bench.true_lab(inside))
    box = box_around(srgb, *bench.rng.choice([0, 2, 10, 25, 60], (2, 3)).tolist())
    tally["breaches"] += admits(model, box, inside)
    if admits(model, box, outside):
        hugging = edge(inside, outside, lambda recipe: admits(model, box, recipe))
        tally["hugging"] += 1
        tally["beyond_gamut"] += 0 in srgb or 255 in srgb
        tally["breaches"] += is_in_box(box, bench.true_lab(bench.dose(hugging)))


def excess(bench, model, recipes, tally):
    """Of random recipes, those in VIOLET, those that it refuses, and those a ball would."""
    corners = [lab_of(each) for each in product(*VIOLET.values())]
    centre = lab_of([sum(span) / 2 for span in VIOLET.values()])
    radius, box = float(np.max(delta_e(centre, corners))), SrgbBox(**VIOLET)
    drawn = [bench.any_recipe() for _ in range(recipes)]
    for recipe, prediction in zip(drawn, model.predict_each([*map(declared, drawn)]), strict=True):
        if not isinstance(prediction, Unpredictable):
            is_inside = is_in_box(VIOLET, bench.true_lab(bench.dose(recipe)))
            tally["inside"] += is_inside
            tally["box"] += prediction.may_be_in(box)
            tally["ball"] += prediction.distance_range(centre)[0] <= radius
            tally["breaches"] += is_inside and not prediction.may_be_in(box)


def campaign(benches, boxes, recipes, first_seed=0, **bench_options):
    """`boxes` and `recipes` are for each bench."""
    tally = Counter()
    for seed in range(first_seed, first_seed + benches):
        bench = DyeBench(seed, **bench_options)
        model = bench.commission()
        bench.calibrate()
        for _ in range(boxes):
            hug(bench, model, tally)
        excess(bench, model, recipes, tally)
    return {
        "boundary_hugging": tally["hugging"],
        "of_those_at_the_gamut": tally["beyond_gamut"],
        "breaches": tally["breaches"],
        "recipes_truly_in_the_box": tally["inside"],
        "box_refuses_times_as_many": tally["box"] / tally["inside"],
        "ball_refuses_times_as_many": tally["ball"] / tally["inside"],
    }
