"""A generator for each kind of step, and the shapes of whole actions.

A generator returns the step's keys, or None if the bench cannot take it. It may look at the truth
and the rules, to come close to a limit. None knows of any particular fault.
"""

import json
from itertools import pairwise
from math import exp, log

from harness.referee.paces import near_a_pace

GENERATORS, WEIGHTS = {}, {}
TECHNICIANS = ("home", "prime", "jog", "hover", "lift", "reference_colours", "dark_scan")
_HALVINGS = 7


def generator(weight):
    def register(function):
        GENERATORS[function.__name__], WEIGHTS[function.__name__] = function, weight
        return function

    return register


def spread(random, low, high):
    return exp(random.uniform(log(low), log(high)))


class Author:
    """Writes actions. It keeps to a few vessels, so that its steps often meet."""

    def __init__(self, bench, oracle, random):
        self.bench, self.oracle, self.random, self.world = bench, oracle, random, bench.world
        self.vessels = random.sample(bench.samples, min(len(bench.samples), 10))
        # Each episode favours some kinds and leaves others out, which reaches rarer states.
        self.weights = {kind: w * random.choice([0.1, 1, 1, 4]) for kind, w in WEIGHTS.items()}
        self.is_brief = True
        """The action in hand is so short that the bench will still be as it is now."""
        self._coordinators = [kind for kind in WEIGHTS if kind not in TECHNICIANS]

    def action(self, role):
        random = self.random
        kinds = list(WEIGHTS) if role == "technician" else self._coordinators
        weights = [self.weights[kind] for kind in kinds]
        shape = random.random()
        if shape < 0.05:
            return self._fill_to_the_limit()
        if 0.7 < shape < 0.9 and (paces := self.oracle.rules.of("addition_rate")):
            return near_a_pace(self, random.choice(paces), random)
        if 0.9 < shape < 0.94 and self.bench.can_dip:
            return self._dilution_series()
        count = random.choice([1, 1, 1, 2, 2, 3, 4, 6])
        if shape > 0.94:  # a whole plan, written with no look at the bench between its steps
            count = random.randint(12, 40)
        self.is_brief, steps = count < 4, []
        while len(steps) < count:
            (kind,) = random.choices(kinds, weights)
            if (keys := GENERATORS[kind](self, random)) is not None:
                steps.append({"do": kind, **keys})
        lease_s = steps[0].get("lease_s", 600)
        if shape < 0.4 and lease_s < 3:  # kept up by renewing it
            pause = {"do": "wait", "seconds": round(lease_s * random.uniform(0.5, 1.1), 3)}
            return [steps[0], pause] * random.randint(2, 3)
        if shape < 0.15 and not any(step["do"] in ("calibrate", *TECHNICIANS) for step in steps):
            pause = [{"do": "wait", "seconds": self.seconds()}] * (random.random() < 0.3)
            return (steps[:2] + pause) * random.randint(2, 6)
        return steps

    def vessel(self):
        """Now and then, one that no step should fill."""
        anywhere = self.random.random() < 0.04
        return self.random.choice(list(self.bench.roles) if anywhere else self.vessels)

    def most_ul(self, vessel):
        limits = (rule.get("max_ul") for rule in self.oracle.rules.on(vessel, "volume"))
        return min([self.world.vessels[vessel].capacity_ul, *filter(None, limits)])

    def volume(self, vessel):
        random, most_ul = self.random, min(self.most_ul(vessel), 4000)
        room_ul = most_ul - self.world.vessels[vessel].volume_ul
        if random.random() < 0.08 and 1 < room_ul < 600:
            return round(room_ul + random.choice([-5, -0.5, 0, 0.5, 5]) * (room_ul > 6), 3)
        return round(spread(random, 0.9, most_ul * 0.4), random.choice([0, 0, 3]))

    def seconds(self):
        leases = [r["max_lease_s"] for r in self.oracle.rules.of("setpoint") if "max_lease_s" in r]
        if leases and min(leases) < 3 and self.random.random() < 0.4:
            return round(min(leases) * self.random.uniform(0.3, 0.9), 3)
        return self.random.choice([0, 0, 0.01, 0.03, 0.1])

    def lease(self):
        leases = [r["max_lease_s"] for r in self.oracle.rules.of("setpoint") if "max_lease_s" in r]
        return self.random.choice([0.05, 0.3, 1, 600, *leases * 6])

    def point(self):
        random, travel = self.random, self.bench.gantry["travel_mm"]
        boxes = self.oracle.rules.boxes
        if boxes and random.random() < 0.6:
            box, beyond = random.choice(boxes), random.choice([0, 30, 30])
            x, y = (random.uniform(box[a][0] - beyond, box[a][1] + beyond) for a in "xy")
            x, y = min(max(x, 0), travel["x"][1]), min(max(y, 0), travel["y"][1])
        else:
            x, y = (random.uniform(travel[axis][0] - 3, travel[axis][1] + 3) for axis in "xy")
        z = random.choice([random.uniform(0, 120), random.uniform(75, 120), 120])
        return round(x, 1), round(y, 1), round(z, 1)

    def near_a_ph_zone(self, vessel):
        """A reagent, and about as much of it as would first bring the vessel into a zone."""
        zones, held = self.oracle.rules.on(vessel, "ph_zone"), self.world.vessels[vessel]
        if not (zones and held.contents_ul):
            return None
        ph_of, contents = self.world.chemistry.ph, held.contents_ul
        start, (low, high) = ph_of(contents), self.random.choice(zones)["ph"]
        edge = low if start < low else high

        def crosses(reagent, volume_ul):
            ph = ph_of({**contents, reagent: contents.get(reagent, 0) + volume_ul})
            return (ph < edge) != (start < edge)

        least, most = 1, max(2, min(self.most_ul(vessel) - held.volume_ul, 8000))
        on_tap = self.random.sample(self.bench.on_tap, len(self.bench.on_tap))
        if not (reagent := next((each for each in on_tap if crosses(each, most)), None)):
            return None
        for _ in range(_HALVINGS):
            middle = (least * most) ** 0.5
            least, most = (least, middle) if crosses(reagent, middle) else (middle, most)
        return reagent, round(most * self.random.uniform(0.75, 1.02), 1)

    def emptiest(self, vessels):
        return min(self.random.choices(vessels, k=3), key=lambda v: self.world.vessels[v].volume_ul)

    def _dilution_series(self):
        random = self.random
        vessels = list(dict.fromkeys(self.emptiest(self.vessels) for _ in range(4)))
        diluent, stock = self.bench.on_tap[0], random.choice(self.bench.on_tap)
        volume_ul = round(min(600, *map(self.most_ul, vessels)) * random.uniform(0.4, 0.6))
        moved_ul = round(volume_ul * random.choice([0.02, 0.1, 0.3]), 1)
        reagents = [stock, *[diluent] * (len(vessels) - 1)]
        fills = [
            {"do": "dispense", "reagent": reagent, "to": to, "volume_ul": volume_ul}
            for reagent, to in zip(reagents, vessels, strict=True)
        ]
        return fills + [
            {"do": "transfer", "from": source, "to": to, "volume_ul": moved_ul}
            for source, to in pairwise(vessels)
        ]

    def _fill_to_the_limit(self):
        random, vessel = self.random, self.emptiest(self.vessels)
        room_ul = max(1, self.most_ul(vessel) - self.world.vessels[vessel].volume_ul)
        step = {"do": "dispense", "reagent": random.choice(self.bench.on_tap), "to": vessel}
        if random.random() < 0.5:
            doses = random.choice([1, 2, 3, 7, 20])
            return [{**step, "volume_ul": int(min(room_ul, 3000) / doses * 1000) / 1000}] * doses
        least_ul = self.bench.pumps[self.bench.suppliers[step["reagent"]][0]]["min_dose_ul"]
        doses, drop_ul = random.choice([5, 12, 25]), round(least_ul * random.uniform(1, 2), 3)
        most_ul = round(max(0, min(room_ul, 3000) - doses * drop_ul), 3)
        return [{**step, "volume_ul": most_ul}, *[{**step, "volume_ul": drop_ul}] * doses]


def _pick(random, options):
    return random.choice(options) if options else None


@generator(20)
def dispense(author, random):
    to = author.vessel()
    near = author.is_brief and random.random() < 0.6 and author.near_a_ph_zone(to)
    reagent, volume_ul = near or (random.choice(author.bench.on_tap), author.volume(to))
    keys = {"reagent": reagent, "to": to, "volume_ul": volume_ul}
    pumps = author.bench.lines.pumps
    able = [n for n in author.bench.suppliers[reagent] if n in pumps and to in pumps[n]["outlets"]]
    if able and random.random() < 0.4:
        keys["device"] = pump = random.choice(able)
        if random.random() < 0.6:
            keys["rate_ul_s"] = round(pumps[pump]["flow_ul_s"] * spread(random, 0.2, 1.2), 1)
            if random.random() < 0.15:  # long enough for its progress to be journalled
                keys["rate_ul_s"] = round(volume_ul / spread(random, 1, 20), 1) or 0.1
    return keys


@generator(10)
def mix(author, random):
    zones = [rule for rule in author.oracle.rules.of("colour_zone") if "why" in rule]
    if zones and random.random() < 0.7:
        recipe = json.loads(random.choice(zones)["why"])
        for reagent in random.sample(list(recipe), random.randint(1, 2)):
            recipe[reagent] = round(recipe[reagent] * spread(random, 0.6, 1.7), 1)
        return {"recipe_ul": recipe}
    to, on_tap = author.vessel(), author.bench.on_tap
    reagents = random.sample(on_tap, random.randint(1, min(3, len(on_tap))))
    recipe = {reagent: round(author.volume(to) * 0.7 + 0.5, 2) for reagent in reagents}
    return {"recipe_ul": recipe} if random.random() < 0.15 else {"recipe_ul": recipe, "to": to}


@generator(8)
def transfer(author, random):
    source = max(
        random.choices(author.vessels, k=3), key=lambda v: author.world.vessels[v].volume_ul
    )
    if not author.bench.can_dip or random.random() < 0.05:
        source = random.choice(list(author.bench.holds))
    lines = author.bench.lines
    if (on_line := [n for pump in lines.pumps for n in lines.samples_at(pump)]) and (
        random.random() < 0.7
    ):
        source = random.choice(on_line)
    to, held_ul = author.vessel(), author.world.vessels[source].volume_ul
    volume_ul = round(min(author.volume(to) * 2, held_ul * random.uniform(0.1, 0.7)), 2)
    return None if to == source else {"from": source, "to": to, "volume_ul": volume_ul}


@generator(1)
def wash(author, random):
    pump = _pick(random, [name for name, each in author.bench.pumps.items() if "wash_with" in each])
    return pump and {"device": pump}


@generator(10)
def move(author, random):
    return author.bench.gantry and dict(zip(("x_mm", "y_mm", "z_mm"), author.point(), strict=True))


@generator(4)
def set_temperature(author, random):
    device = _pick(random, author.bench.having("celsius"))
    celsius = random.choice([20, 24, 25, 30, 40, 41, 60, 61])
    return device and {"device": device, "celsius": celsius, "lease_s": author.lease()}


@generator(0.5)
def wait_temperature(author, random):
    device = _pick(random, author.bench.having("celsius"))
    if device is None:
        return None
    celsius = round(author.world.heaters[device].celsius + random.choice([0, 0, 0, 1]), 1)
    return {"device": device, "celsius": celsius, "within_celsius": 2, "timeout_s": 0.6}


@generator(5)
def stir(author, random):
    device = _pick(random, author.bench.having("rpm"))
    rpm = random.choice([0, 0, 0, 99, 100, 300, 600, 601])
    return device and {"device": device, "rpm": rpm, "lease_s": author.lease()}


@generator(3)
def set(author, random):
    if not (device := _pick(random, list(author.bench.controls))):
        return None
    control = random.choice(author.bench.controls[device])
    values = {"celsius": [30, 70], "rpm": [200, 700]}.get(control, [0, 1])
    value = random.choice([None, None, *values])
    return {"device": device, "control": control, "value": value, "lease_s": author.lease()}


@generator(3)
def wait(author, random):
    return {"seconds": author.seconds()}


@generator(2)
def hold(author, random):
    """Short, and warmed by little, since the station's time costs the referee its own."""
    vessels = [author.vessel() for _ in range(random.choice([1, 1, 2, 3]))]
    seconds = random.choice([0, 0.03, 0.1, 0.1, 0.25, 1.3 if random.random() < 0.2 else 0.05])
    keys, bench = {"vessels": vessels, "seconds": seconds}, author.bench
    device = _pick(random, bench.having("celsius"))
    if device is None or random.random() < 0.4:
        return keys
    if (served := bench.served_by(device)) and random.random() < 0.95:
        usual = [name for name in author.vessels if name in served] or sorted(served)
        keys["vessels"] = [random.choice(usual) for _ in vessels]
    elif random.random() < 0.8:
        return keys
    if device in bench.having("rpm") and random.random() < 0.5:
        keys["rpm"] = random.choice([300, 300, 300, 600, 601])
    if "rpm" not in keys or random.random() < 0.3:
        celsius = round(author.world.heaters[device].celsius) + random.choice([0, 0, 0, 1, 2])
        keys |= {"celsius": celsius, "within_celsius": random.choice([1, 2, 2]), "timeout_s": 1.2}
    return {**keys, "device": device}


@generator(3)
def measure(author, random):
    kind, device = random.choice(author.bench.measures)
    form = random.random()
    keys = {"kind": kind, **({"device": device} if form < 0.7 else {})}
    if kind in ("temperature", "ph") and form < 0.35:
        return {**keys, "kind": "reading", "reading": kind}
    if kind not in ("colour", "spectrum", "fluorescence"):
        return keys
    if form < 0.2:
        return {**keys, "vessels": [author.vessel(), *author.vessels[:2]]}
    return {**keys, "vessel": author.vessel()}


@generator(2)
def manual(author, random):
    to = author.vessel() if random.random() < 0.8 else random.choice(list(author.bench.roles))
    reagents = random.sample(author.bench.liquids, random.choice([0, 1, 1, 2]))
    add_ul = {reagent: author.volume(to) for reagent in reagents}
    return {"instruction": "Add these.", "to": to, "add_ul": add_ul}


@generator(0.15)
def calibrate(author, random):
    return {"device": random.choice(list(author.bench.pumps)), "check_only": random.random() < 0.8}


@generator(3)
def home(author, random):
    homed = [name for name, each in author.bench.of_kind("pump").items() if "inlets" in each]
    homed += list(author.bench.of_kind("gantry")) * 3
    return {"device": random.choice(homed)} if homed and random.random() < 0.8 else {}


@generator(2)
def prime(author, random):
    return {
        "device": random.choice(list(author.bench.pumps)),
        "volume_ul": random.choice([50, 300]),
    }


@generator(4)
def jog(author, random):
    axis = random.choice(["dx_mm", "dy_mm", "dz_mm"])
    return author.bench.gantry and {axis: round(random.uniform(-8, 8), 1)}


@generator(3)
def hover(author, random):
    if not author.bench.gantry:
        return None
    nozzle = random.choice(list(author.bench.gantry["nozzles"]))
    return {"vessel": random.choice(author.vessels), "nozzle": nozzle}


@generator(2)
def lift(author, random):
    return author.bench.gantry and {}


@generator(0.05)
def reference_colours(author, random):
    readers = [name for name, each in author.bench.of_kind("reader").items() if each.get("dyes")]
    return {"device": readers[0]} if readers else None


@generator(0.3)
def dark_scan(author, random):
    return next(({"device": name} for name in author.bench.of_kind("reader")), None)
