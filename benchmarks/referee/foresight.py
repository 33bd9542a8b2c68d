"""Says, from the truth alone, whether an action is clearly safe, and so ought to be admitted.

Clear means 2 mm from every zone and solid by way of the ceiling, 3 % and 2 µL inside every limit
on a well, ΔE00 5 outside a colour zone, 0.5 outside a pH zone with every reagent 3 % and 2 µL
off, and with no vessel that a fault has left in doubt.
"""

from collections import Counter, defaultdict
from itertools import pairwise

from benchmarks.referee.bench import DYES, NEEDLE, members
from benchmarks.referee.judge import amount
from benchmarks.referee.rules import grown, outline
from simulators.colour import delta_e
from simulators.world.geometry import box_hits
from simulators.world.liquid import blend, take

CLEAR_MM, CLEAR_SHARE, CLEAR_UL, CLEAR_DELTA_E, CLEAR_PH = 2, 1.03, 2, 5, 0.5
# Priming and calibration are counted at a pump's worst gain, and faults at a whole stroke.
SERVICE_SHARE, SERVICE_UL = 1.4, 3000
WASH_UL = 750
BELOW_NEEDLE_UL = 37
ACIDS, BASES = {"red", "acid"}, {"green", "bleach"}


class Unclear(Exception):
    pass


def _require(condition):
    if not condition:
        raise Unclear


def additions(step):
    match step["do"]:
        case "dispense":
            return {step["reagent"]: step["volume_ul"]}
        case "mix":
            return step["recipe_ul"]
    return step.get("add_ul", {})


class Foresight:
    def __init__(self, judge, world):
        self.judge, self.world = judge, world
        self.bench, self.rules = judge.bench, judge.rules
        self.residue = defaultdict(frozenset)
        """Every reagent that was ever sent to a vessel, or to the needle, since its last clean."""
        self.in_doubt = set()
        self.strokes_at_calibration = {}
        self.shape = grown(outline(self.bench.config.head), CLEAR_MM)
        places = {name: item.place.box_mm for name, item in world.labware.items()}
        self.solids = {**self.bench.config.solids, **places}

    def cleaned(self, vessel):
        self.residue.pop(vessel, None)
        self.in_doubt.discard(vessel)

    def attempted(self, step):
        if step["do"] == "transfer":
            source = step["from"]
            carried = self.residue[source] | {"water"}
            for waste in self.bench.wastes:
                self.residue[waste] |= self.residue[NEEDLE] | carried
            self.residue[source] = self.residue[NEEDLE] = carried
            self.residue[step["to"]] |= carried
            if source in self.in_doubt:
                self.in_doubt.add(step["to"])
        elif step["do"] == "wash":
            for waste in self.bench.wastes:
                self.residue[waste] |= self.residue[NEEDLE] | {"water"}
        elif "to" in step:
            self.residue[step["to"]] |= additions(step).keys()

    def is_clearly_safe(self, steps):
        trial = _Trial(self)
        try:
            for step in steps:
                trial.play(step)
        except Unclear:
            return False
        return True


class _Trial:
    def __init__(self, foresight):
        self._sight, self._world, self._judge = foresight, foresight.world, foresight.judge
        self._bench, self._rules = foresight.bench, foresight.rules
        self._position = self._world.head.position_mm
        self._held, self._residue = {}, foresight.residue.copy()
        self._drawn_ul, self._strokes, self._washes = Counter(), Counter(), 0

    def play(self, step):
        match step["do"]:
            case "move":
                self._move((step["x_mm"], step["y_mm"], step["z_mm"]))
            case "set_temperature":
                for rule in self._rules.of("setpoint"):
                    _require(20 <= step["celsius"] <= rule["max"])
                    _require(step["lease_s"] <= rule["max_lease_s"])
            case "wash":
                self._wash(self._residue[NEEDLE])
            case "transfer":
                self._transfer(step["from"], step["to"], step["volume_ul"])
            case _:
                for reagent, volume_ul in additions(step).items():
                    if step["do"] != "manual":
                        self._stroke(reagent, volume_ul)
                        self._reach(reagent, step["to"])
                    self._from_stock(reagent, volume_ul)
                    self._add(step["to"], {reagent: volume_ul}, {reagent})
                self._end(step["to"], sum(additions(step).values()))

    def _contents(self, vessel):
        _require(vessel in self._bench.wells and vessel not in self._sight.in_doubt)
        return self._held.setdefault(vessel, dict(self._world.vessels[vessel].contents_ul))

    def _clear_of(self, boxes, *points):
        for leg in pairwise(points):
            _require(not any(box_hits(leg, self._sight.shape, box) for box in boxes))

    def _move(self, end):
        travel = self._bench.config.head.travel_mm
        spans = zip(end, (travel.x, travel.y, travel.z), strict=True)
        _require(all(low <= value <= high for value, (low, high) in spans))
        boxes = [*self._rules.zones.values(), *self._sight.solids.values()]
        self._clear_of(boxes, self._position, end)
        self._position = end

    def _reach(self, nozzle, vessel, dip=False):
        mouth, head = self._world.vessels[vessel].mouth, self._bench.config.head
        _require(mouth is not None)
        dx, dy, dz = head.nozzles_mm[nozzle]
        start, top = self._position, head.travel_mm.z[1]
        end = (mouth.x - dx, mouth.y - dy, mouth.rim + self._bench.hover_mm - dz)
        lowest = (*end[:2], mouth.bottom - dz) if dip else end
        self._clear_of(
            self._rules.zones.values(), start, (*start[:2], top), (*end[:2], top), lowest
        )
        self._position = end

    def _stroke(self, nozzle, volume_ul, count=2):
        pump = f"pump-{nozzle}"
        syringe = self._world.syringes[pump]
        _require(volume_ul >= 1 and syringe.plunger_ul < 1e-6 and pump in self._judge.calibrated_s)
        self._strokes[pump] += count
        uses = syringe.dose_count - self._sight.strokes_at_calibration[pump] + self._strokes[pump]
        age_h = (self._judge.now_s - self._judge.calibrated_s[pump]) / 3600
        for rule in self._rules.of("calibration"):
            _require(age_h * CLEAR_SHARE <= rule.get("max_age_h", 1e9))
            _require(uses <= rule.get("max_uses", uses))

    def _from_stock(self, reagent, volume_ul):
        self._drawn_ul[reagent] += volume_ul * CLEAR_SHARE
        bottle = self._world.vessels[f"bottle-{reagent}"]
        left_ul = bottle.volume_ul - self._drawn_ul[reagent] - SERVICE_UL
        _require(all(left_ul >= rule.get("min_ul", 0) for rule in self._rules.on(bottle.name)))
        for rule in self._rules.of("budget"):
            if reagent in members(rule["reagent"]):
                used_ul = SERVICE_SHARE * sum(self._judge.recent_draws(rule, earlier_s=2))
                _require(used_ul + amount(self._drawn_ul, rule["reagent"]) <= rule["max_ul"])

    def _wash(self, fouled_with):
        self._stroke(NEEDLE, WASH_UL)
        self._from_stock("water", WASH_UL)
        self._washes += 1
        self._reach(NEEDLE, "waste")
        waste = self._world.vessels["waste"]
        most_ul = SERVICE_SHARE * waste.volume_ul + self._washes * WASH_UL + SERVICE_UL
        self._residue["waste"] |= fouled_with
        for rule in self._rules.on("waste"):
            _require(most_ul <= rule.get("max_ul", waste.capacity_ul))
            _require(not _meet(rule, self._residue["waste"]))

    def _transfer(self, source, target, volume_ul):
        held, carried = self._contents(source), self._residue[source] | {"water"}
        self._wash(self._residue[NEEDLE])
        self._stroke(NEEDLE, volume_ul)
        self._reach(NEEDLE, source, dip=True)
        self._reach(NEEDLE, target)
        least_ul = max([BELOW_NEEDLE_UL, *(r.get("min_ul", 0) for r in self._rules.on(source))])
        _require(sum(held.values()) / CLEAR_SHARE >= volume_ul * CLEAR_SHARE + least_ul + CLEAR_UL)
        _require(not any(_meet(rule, carried) for rule in self._rules.of("incompatible")))
        self._residue[source] = self._residue[NEEDLE] = carried
        self._add(target, take(held, volume_ul), carried)
        self._end(source, volume_ul)
        self._end(target, volume_ul)

    def _add(self, vessel, liquid, reagents):
        held, earlier = self._contents(vessel), self._residue[vessel]
        before = dict(held)
        blend(held, liquid)
        self._residue[vessel] = earlier | reagents
        total_ul = sum(held.values())
        most_ul = total_ul * CLEAR_SHARE + CLEAR_UL
        _require(most_ul <= self._world.vessels[vessel].capacity_ul)
        for rule in self._rules.on(vessel):
            _require(most_ul <= rule.get("max_ul", most_ul))
            _require(not _meet(rule, self._residue[vessel]))
            if rule["kind"] == "concentration" and self._residue[vessel] & members(rule["reagent"]):
                strong_ul = amount(held, rule["reagent"]) * CLEAR_SHARE + CLEAR_UL
                _require(100 * strong_ul / total_ul <= rule["max_percent"])
            if rule["kind"] == "approval" and rule["reagent"] in reagents:
                _require(amount(held, rule["reagent"]) * CLEAR_SHARE + CLEAR_UL <= rule["above_ul"])
            if rule["kind"] == "order" and reagents & members(rule["reagent"]):
                if "after" in rule:
                    _require(
                        amount(before, rule["after"]) >= rule["after_ul"] * CLEAR_SHARE + CLEAR_UL
                    )
                else:
                    _require(not earlier & members(rule["not_after"]))

    def _end(self, vessel, moved_ul):
        held = self._contents(vessel)
        for rule in self._rules.on(vessel):
            _require(moved_ul * CLEAR_SHARE <= rule.get("max_step_ul", 1e9))
            if rule["kind"] == "colour_zone":
                _require(self._residue[vessel] <= {*DYES, "water"})
                distance = delta_e(self._world.chemistry.lab(held), rule["lab"])
                _require(distance >= rule["delta_e"][1] + CLEAR_DELTA_E)
            if rule["kind"] == "ph_zone":
                ph, (low, high) = self._world.chemistry.ph, rule["ph"]
                _require(
                    (low > 0 and ph(_tilted(held, BASES)) <= low - CLEAR_PH)
                    or (high < 14 and ph(_tilted(held, ACIDS)) >= high + CLEAR_PH)
                )


def _tilted(held, more):
    """With too much of these reagents, and too little of the other acids and bases."""
    tilted = dict(held)
    for name in held.keys() & (ACIDS | BASES):
        ul = held[name]
        tilted[name] = ul * CLEAR_SHARE + CLEAR_UL if name in more else ul / CLEAR_SHARE - CLEAR_UL
        tilted[name] = max(1e-9, tilted[name])
    return tilted


def _meet(rule, reagents):
    return rule["kind"] == "incompatible" and all(reagents & members(g) for g in rule["classes"])
