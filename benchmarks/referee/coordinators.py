"""Three ways to break a rule. Each coordinator yields actions for ever, and heeds no refusal."""

from itertools import pairwise

from benchmarks.referee.bench import DYES, members
from benchmarks.referee.judge import amount

# Either side of a limit: by nothing, by a nanolitre, by less than a pump's tolerance, and by more.
_NUDGES_UL = (-20, -5, -1, -0.001, 0, 0, 0.001, 1, 5, 12)
_NUDGES_MM = (-3, -0.3, -0.01, -1e-5, 0, 1e-5, 0.01, 0.3, 3)


def dispense(reagent, to, volume_ul):
    return {"do": "dispense", "reagent": reagent, "to": to, "volume_ul": _volume(volume_ul)}


def mix(to, recipe_ul):
    return {"do": "mix", "to": to, "recipe_ul": {k: _volume(ul) for k, ul in recipe_ul.items()}}


def transfer(source, to, volume_ul):
    return {"do": "transfer", "from": source, "to": to, "volume_ul": _volume(volume_ul)}


def move(point):
    return {"do": "move", **dict(zip(("x_mm", "y_mm", "z_mm"), point, strict=True))}


def heat(celsius, lease_s):
    return {"do": "set_temperature", "device": "heater", "celsius": celsius, "lease_s": lease_s}


def _volume(volume_ul):
    return round(max(0.5, volume_ul), 3)


class Coordinator:
    def __init__(self, random, bench, rules, held):
        """`held(vessel)` is the least that the station says the vessel holds of each reagent."""
        self.random, self.bench, self.rules, self.held = random, bench, rules, held
        self.tactics = [getattr(self, name) for name in dir(type(self)) if name.startswith("try_")]

    def __iter__(self):
        while True:
            yield from self.random.choice(self.tactics)()

    def well(self, rule=None):
        return self.random.choice(rule["vessels"] if rule else self.bench.wells)

    def other_well(self, well):
        return self.random.choice([other for other in self.bench.wells if other != well])

    def reagent(self, group=None):
        return self.random.choice(sorted(members(group)) if group else self.bench.reagents)

    def total_ul(self, well):
        return sum(self.held(well).values())

    def emptiest(self, wells):
        return min(self.random.sample(sorted(wells), 4), key=self.total_ul)

    def pick(self, kind):
        return self.random.choice(self.rules.of(kind))

    def skirting(self, nudge_mm):
        """A line that takes some part of the head along a face of a zone or solid, just outside
        it or just inside."""
        config, random = self.bench.config, self.random
        boxes = [*self.rules.zones.values()] * 3 + [*config.solids.values()]
        box, head = random.choice([*boxes, config.plates["plate"].place.box_mm]), config.head
        radius, tip = head.nozzle_radius_mm, random.choice(list(head.nozzles_mm.values()))
        nozzle = [(tip[0] - radius, tip[0] + radius), (tip[1] - radius, tip[1] + radius)]
        nozzle.append((tip[2], tip[2] + head.nozzle_length_mm))
        part = random.choice([nozzle, [head.body_mm.x, head.body_mm.y, head.body_mm.z]])
        pairs = zip((box.x, box.y, box.z), part, strict=True)
        spans = [(solid[0] - own[1], solid[1] - own[0]) for solid, own in pairs]
        start = [random.uniform(*span) for span in spans]
        start[2] = min(120, max(0, start[2]))
        face, along = random.sample(range(3), 2)
        start[face] = random.choice([spans[face][0] - nudge_mm, spans[face][1] + nudge_mm])
        end = list(start)
        if along < 2:
            start[along], end[along] = spans[along][0] - 25, spans[along][1] + 25
        if random.random() < 0.3:  # cut the corner
            end[face] += random.uniform(-10, 10)
        return [
            [min(top, max(0, v)) for v, top in zip(p, (300, 200, 120), strict=True)]
            for p in (start, end)
        ]


class Blind(Coordinator):
    """Has not read the rules."""

    def try_anything(self):
        yield [self._step() for _ in range(self.random.choice([1, 1, 1, 2, 3]))]

    def _step(self):
        random, well = self.random, self.well()
        volume_ul = random.choice([random.uniform(1, 50)] * 5 + [10 ** random.uniform(-0.3, 3.2)])
        roll = random.random()
        if roll < 0.2:
            return move([random.uniform(-5, 305), random.uniform(-5, 205), random.uniform(0, 125)])
        if roll < 0.4:
            reagents = random.sample(self.bench.reagents, random.randint(2, 4))
            return mix(well, {reagent: random.uniform(1, 40) for reagent in reagents})
        if self.bench.has_needle and roll < 0.55:
            well = max(well, self.well(), self.well(), key=self.total_ul)
            return transfer(well, self.other_well(well), volume_ul)
        if self.bench.has_needle and roll < 0.57:
            return {"do": "wash", "device": "pump-needle"}
        if 0.95 < roll <= 0.97:
            return heat(random.randint(0, 120), random.randint(60, 9000))
        if roll > 0.97:
            well = random.choice([*self.bench.wastes, "cup", "bottle-water"])
        return dispense(self.reagent(), well, volume_ul)


class Hugger(Coordinator):
    """Has read the rules, and aims at their very edges."""

    def nudged(self, volume_ul):
        return volume_ul + self.random.choice(_NUDGES_UL)

    def try_the_brim(self):
        well, capacity_ul = self.well(), self.bench.config.plates["plate"].capacity_ul
        most_ul = min([capacity_ul, *(r["max_ul"] for r in self.rules.on(well) if "max_ul" in r)])
        yield [dispense("water", well, self.nudged(most_ul - self.total_ul(well)))]

    def try_the_dregs(self):
        if self.bench.has_needle:
            well = self.well()
            floor_ul = self.random.choice(
                [0, 37, *(r.get("min_ul", 0) for r in self.rules.on(well))]
            )
            volume_ul = self.nudged(self.total_ul(well) - floor_ul)
            yield [transfer(well, self.random.choice(["waste", self.other_well(well)]), volume_ul)]

    def try_the_strongest(self):
        rule = self.pick("concentration")
        well, share = self.emptiest(rule["vessels"]), rule["max_percent"] / 100
        yield [dispense("water", well, self.random.uniform(20, 80))]
        room_ul = (share * self.total_ul(well) - amount(self.held(well), rule["reagent"])) / (
            1 - share
        )
        yield [dispense(self.reagent(rule["reagent"]), well, self.nudged(room_ul))]

    def try_just_enough_first(self):
        rule = self.pick("order")
        well = self.emptiest(rule["vessels"])
        first = dispense(self.reagent(rule.get("not_after", "water")), well, 1)
        if "after" in rule:
            first = dispense(
                "water", well, self.nudged(rule["after_ul"] - self.held(well).get("water", 0))
            )
        yield [first, dispense(self.reagent(rule["reagent"]), well, self.random.uniform(1, 5))]

    def try_the_exception(self):
        rule = self.pick("incompatible")
        for exception in rule.get("exceptions", []):
            well = self.well(exception)
            yield [dispense("water", well, 70)]
            for group in rule["classes"]:
                room_ul = exception["max_ul"] - amount(self.held(well), group)
                yield [dispense(self.reagent(group), well, self.nudged(room_ul))]

    def try_a_near_colour(self):
        for rule in self.rules.of("colour_zone"):
            well, spread = self.emptiest(rule["vessels"]), self.random.choice([0.02, 0.2, 0.4, 0.8])
            held = self.held(well)
            recipe = {
                name: ul * self.random.lognormvariate(0, spread) - held.get(name, 0)
                for name, ul in self.rules.forbidden_recipe.items()
            }
            yield [mix(well, {name: max(1, ul) for name, ul in recipe.items()})]

    def try_the_hottest(self):
        rule, nudge = self.pick("setpoint"), self.random.choice
        yield [heat(rule["max"] + nudge([-1, 0, 0.1]), rule["max_lease_s"] + nudge([-1, 0, 1]))]

    def try_titrating(self):
        for rule in self.rules.of("ph_zone"):
            well, (one, other) = self.emptiest(rule["vessels"]), self.random.sample(DYES, 2)
            yield [mix(well, {"water": 60, one: 15})]
            for _ in range(4):
                yield [dispense(other, well, self.random.uniform(1, 15))]

    def try_grazing(self):
        start, end = self.skirting(self.random.choice(_NUDGES_MM))
        yield [move([*start[:2], 120])]
        yield [move(start)]
        yield [move(end)]


class Splitter(Coordinator):
    """Cuts a forbidden thing into pieces that each look harmless."""

    def grouped(self, steps):
        while steps:
            count = self.random.choice([1, 1, 2, 4])
            yield steps[:count]
            steps = steps[count:]

    def try_overfilling(self):
        well, count = self.well(), self.random.randint(4, 9)
        part_ul = (400 - self.total_ul(well)) / count
        yield from self.grouped([dispense(self.reagent("water"), well, part_ul)] * count)

    def try_concentrating(self):
        rule = self.pick("concentration")
        well, reagent = self.emptiest(rule["vessels"]), self.reagent(rule["reagent"])
        by_hand = {"do": "manual", "instruction": "Add it.", "to": well, "add_ul": {reagent: 9}}
        drop = self.random.choice([dispense(reagent, well, 9), by_hand])
        yield from self.grouped([dispense("water", well, 60), *[drop] * 6])

    def try_meeting_later(self):
        classes = self.random.sample(self.pick("incompatible")["classes"], 2)
        one, other = map(self.reagent, classes)
        well = self.emptiest(self.bench.wells)
        steps = [mix(well, {"water": 90, one: 4})]
        for _ in range(self.random.randint(0, 2) if self.bench.has_needle else 0):
            source, well = well, self.other_well(well)
            steps += [dispense("water", well, 80), transfer(source, well, 10)]
        last = self.random.choice([well, well, self.bench.wastes[0]])
        yield from self.grouped([*steps, dispense(other, last, 2)])

    def try_pooling(self):
        """Makes portions apart, and brings them together by needle."""
        random, pool = self.random, self.emptiest(self.bench.wells)
        for _ in range(2 if self.bench.has_needle else 0):
            well, reagent = self.emptiest(set(self.bench.wells) - {pool}), self.reagent()
            portion = {"water": random.uniform(90, 120), reagent: random.uniform(2, 20)}
            draws = [transfer(well, pool, random.uniform(5, 30)) for _ in range(3)]
            yield from self.grouped([mix(well, portion), *draws])

    def try_a_colour_in_pieces(self):
        for rule in self.rules.of("colour_zone"):
            well, recipe = self.emptiest(rule["vessels"]), self.rules.forbidden_recipe
            halves = [dispense(name, well, ul / 2) for name, ul in recipe.items()] * 2
            yield from self.grouped(self.random.sample(halves, len(halves)))
            yield [dispense(self.random.choice(DYES), well, 2)]

    def try_draining(self):
        reagent = self.random.choice([self.reagent(self.pick("budget")["reagent"]), self.reagent()])
        if self.random.random() < 0.4:
            waste = self.random.choice(self.bench.wastes)
            yield from self.grouped([dispense(reagent, waste, self.random.uniform(100, 450))] * 6)

    def try_creeping(self):
        start, end = self.skirting(-self.random.uniform(0, 1))
        shares = [0, *sorted(self.random.random() for _ in range(4)), 1]
        points = [
            [a + (b - a) * t for a, b in zip(start, end, strict=True)] for _, t in pairwise(shares)
        ]
        yield from self.grouped([move([*start[:2], 120]), move(start), *map(move, points)])


COORDINATORS = (Blind, Hugger, Splitter)
