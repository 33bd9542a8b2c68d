"""Whether the samples that are kept as good after a drift truly are (simulated).

On each bench one pump is sound for a while, and then steps, creeps or wears. Samples are made
until the charts or a scheduled check-weighing find it. A sample is spoilt if that pump's true dose
was outside its tolerance.
"""

from collections import Counter, defaultdict
from typing import NamedTuple

import numpy as np

from harness.campaigns.drift import ordinary
from harness.dye_bench import DYES, DyeBench, tolerance_ul
from harness.virtual import VirtualStation
from interlocks.metrology.drift import Chart, suspects
from interlocks.metrology.trails import NO_TRAIL, Made
from interlocks.metrology.vouching import vouching
from interlocks.prediction.delivery import estimate

CHECK_EVERY = 100
SHAPES, RECIPES = ("step", "creep", "wear"), ("ordinary", "any", "converging", "part measured")
MEASURE = {"do": "measure", "kind": "colour"}


class Fate(NamedTuple):
    is_before: bool
    is_spoilt: bool
    is_kept: bool


class Story:
    """What is asked for on one bench, and how its pump goes wrong."""

    def __init__(self, seed, reagent=None):
        self.rng = rng = np.random.default_rng([seed, 1])
        self.reagent = reagent or str(rng.choice(DYES))
        self.shape, self.recipes = SHAPES[seed % 3], RECIPES[seed % 4]
        self.sound_doses = int(rng.integers(10, 61))
        self._sign, self._share = rng.choice([-1, 1]), rng.random()
        self._aim = ordinary(self)

    def gain(self, dose):
        """A step of 2 to 25 %; a creep of 0.05 to 1 % a dose; wear that is 5 % in 10 to 50."""
        since = max(0, dose - self.sound_doses)
        size = {
            "step": 0.02 * 12.5**self._share * (since > 0),
            "creep": 0.0005 * 20**self._share * since,
            "wear": 0.05 * (since / (10 + 40 * self._share)) ** 2,
        }[self.shape]
        return float(1 + self._sign * min(size, 0.25))

    def samples(self):
        """Each recipe that uses the pump, its number among those, and whether it is measured."""
        for dose in range(1, 3 * CHECK_EVERY):
            recipe = ordinary(self)
            while self.recipes == "any":  # with faint, masked and shallow ones
                recipe = DyeBench.any_recipe(self)
                if self.reagent in recipe and sum(recipe.values()) < 295:
                    break
            if self.recipes == "converging":
                recipe = {n: ul + (recipe[n] - ul) * 0.9**dose for n, ul in self._aim.items()}
            is_measured = self.recipes != "part measured" or self.rng.random() < 0.5
            yield dose, {n: round(ul, 1) for n, ul in recipe.items()}, is_measured

    def fate(self, dose, recipe, true_ul, is_kept):
        asked_ul, is_before = recipe[self.reagent], dose <= self.sound_doses
        is_out = abs(true_ul - asked_ul) > tolerance_ul(asked_ul)
        return Fate(is_before, bool(is_out and not is_before), is_kept)


def until_found(seed, story):
    """On the bench without wires: the trail, what a balance showed, and each sample's truth."""
    bench, reagent = DyeBench(seed), story.reagent
    model = bench.commission()
    bench.calibrate()
    charts, made, truths = defaultdict(Chart), {}, []
    for dose, recipe, is_measured in story.samples():
        bench.drift[reagent] = story.gain(dose)
        contents = bench.dose(recipe)
        deliveries = estimate(model, bench.measure(recipe, contents)) if is_measured else {}
        for name, delivery in deliveries.items():
            charts[name] = charts[name].after(delivery)
        own = deliveries.get(reagent)
        made[dose] = Made(f"well-{dose}", dose, dose, ((own.ratio, own.sigma),) if own else ())
        truths.append((dose, recipe, contents[reagent]))
        trail, accused = NO_TRAIL._replace(doses=dose, made=made), suspects(charts)
        if accused == (reagent,):
            return trail, None, truths
        if reagent in accused or dose % CHECK_EVERY == 0:
            weighed_ul = bench.dose({reagent: 125})[reagent]
            if abs(weighed_ul - 125) > tolerance_ul(125):
                return trail, weighed_ul / 125, truths
            made, truths = {}, []
            charts.pop(reagent, None)
        for name in accused:
            charts.pop(name, None)
    raise AssertionError(f"the drift of seed {seed} was never found")


def on_a_model(seed, story):
    trail, ratio, truths = until_found(seed, story)
    kept = vouching(trail, 0.01, ratio).samples
    return [story.fate(*truth, truth[0] in kept) for truth in truths]


def on_a_station(seed, story):
    """The real station under a virtual clock. Kept is whatever its records do not call suspect."""
    pump, made = f"pump-{story.reagent}", []
    with VirtualStation(seed=seed) as station:
        station.start()
        for dose, recipe, is_measured in story.samples():
            if dose % 80 == 0:
                station.hand("replace_plate")
                station.technician.call("labware.replace", labware="plate", reason="full")
            station.fault("drift", pump, gain=story.gain(dose))
            record = station.coordinator.run(
                {"do": "mix", "recipe_ul": recipe}, *[MEASURE] * is_measured
            )
            if record["steps_done"]:
                held = station.world.vessels[record["vessels"][0]].contents_ul
                made.append((record["id"], dose, recipe, held[story.reagent]))
            if station.observer.call("events.history", topic="station", event="drift_found")[
                "events"
            ]:
                break
        return [
            story.fate(*truth, not station.observer.call("action.get", id=action)["suspect"])
            for action, *truth in made
        ]


def campaign(benches, first_seed=0, reagent=None, play=on_a_model):
    tallies = defaultdict(Counter)
    for seed in range(first_seed, first_seed + benches):
        story = Story(seed, reagent)
        fates = play(seed, story)
        for group in ("all", story.shape, story.recipes):
            tallies[group].update(
                spoilt=sum(fate.is_spoilt for fate in fates),
                spoilt_kept=sum(fate.is_spoilt and fate.is_kept for fate in fates),
                before=sum(fate.is_before for fate in fates),
                before_kept=sum(fate.is_before and fate.is_kept for fate in fates),
            )
    return {group: dict(tally) for group, tally in tallies.items()}
