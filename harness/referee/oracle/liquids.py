"""Follows the liquid: what each operation did to each vessel, and whether the ledger allows it.

Behind a tube with no `hold_up_ul`, only traces and the greatest volume are checked. An interrupted
run of a pump may exceed its dose by its overrun.
"""

from collections import Counter, defaultdict, deque
from copy import copy

from harness.referee.oracle.books import DOSE_UL, TRACE_UL, Breach, History, Touch
from harness.referee.oracle.paces import judge_pace, note_gain
from harness.referee.oracle.vessel_rules import AFTER_EACH_OPERATION, Change
from harness.referee.units import UNITS

FAULTY = 0.05
"""A pump that is further than this from its calibration is faulty beyond doubt."""
WORST_UNPROVEN = 0.25
_EXEMPT_FROM_OUTCOMES = ("calibrate", "reference_colours")


def detected(contents, undetected_ul=None):
    below = undetected_ul or {}
    return {name for name, ul in contents.items() if ul - below.get(name, 0.0) > TRACE_UL}


class Liquids:
    def __init__(self, bench, now_s):
        self._bench, self._world, self._now_s = bench, bench.world, now_s
        self._reagents = set(bench.reagents)
        self.histories = {
            name: History(detected(vessel.contents_ul))
            for name, vessel in self._world.vessels.items()
        }
        for name in bench.unmetered:
            self.histories[name].is_unmetered = True
        self.drift = dict.fromkeys(bench.pumps, 1.0)
        self.calibrated_at_drift = dict(self.drift)
        self.being_calibrated = set()
        self.from_stock = deque(maxlen=20_000)
        """The time, reagent and least volume of everything that a budget counts."""
        self._unmetered_tubes = set()
        """By pump and vessel, the tubes in which liquid from an unmetered vessel stands."""
        self._in_syringe = defaultdict(lambda: (History(), {}))
        """The history and contents of the vessel that each pump last drew from."""
        self._misdrawn_ul = {}
        """By pump, how far drift has put what its syringe holds from what it was told to draw."""
        self._air_ul = {}
        """By pump, what it drew in the air, over a vessel that drift had left short."""
        self._slips = defaultdict(dict)
        """By pump and vessel, for each drifted stroke that still matters to the tube between them:
        how much more must be pushed until it does not, and how far it was out."""

    def deviation(self, pump):
        return abs(self.drift[pump] / self.calibrated_at_drift[pump] - 1)

    def forget_slips(self, pump):
        """It has been weighed, so the station must now allow for whatever its tubes hold."""
        self._slips.pop(pump, None)

    def follow_stroke(self, work, source, target):
        """An unnoticed drift stays in a syringe or a tube, and comes out with a later stroke."""
        pump, operation = work.device, work.operation
        stroke_ul, off = getattr(operation, "volume_nl", 0) / 1000, self.deviation(pump)
        is_calibrated = getattr(operation, "calibrated", False)
        out_ul = stroke_ul * (off if is_calibrated else max(off, abs(self.drift[pump] - 1)))
        if target is None:
            self._misdrawn_ul[pump] = out_ul
            held = self._world.vessels[source].contents_ul
            is_dry = work.confirmed and work.before.get(source, held) == held
            self._air_ul[pump] = min(stroke_ul, self.histories[source].drift_ul) * is_dry
            return
        history, air_ul = self.histories[target], self._air_ul.pop(pump, 0.0)
        history.drift_ul += air_ul
        if work.action:
            work.action.astray_ul[work.step] += air_ul
        if not is_calibrated:
            history.drift_ul += self._misdrawn_ul.get(pump, 0.0)
        if work.confirmed:
            self._misdrawn_ul.pop(pump, None)
        if tube_ul := self._bench.tube_ul(pump, target):
            slips = [*self._slips[pump].get(target, ()), *[(None, out_ul)] * bool(out_ul)]
            slipped_ul = min(sum(ul for _, ul in slips), stroke_ul + out_ul)
            history.drift_ul += slipped_ul
            history.slipped_ul += slipped_ul
            pushed_ul = (stroke_ul - out_ul) * work.confirmed
            slips = [(tube_ul if to_go is None else to_go - pushed_ul, ul) for to_go, ul in slips]
            self._slips[pump][target] = [each for each in slips if each[0] > -tube_ul / 2]

    def restate(self, vessel, clean):
        """A technician has said, truly, what it holds."""
        old, held = self.histories[vessel], self._world.vessels[vessel]
        self.histories[vessel] = History(
            detected(held.contents_ul) | (set() if clean else old.seen),
            error_ul=dict.fromkeys(held.contents_ul, TRACE_UL),
            total_error_ul=TRACE_UL * len(held.contents_ul),
            touched_by=old.touched_by if held.volume_ul and not clean else set(),
            is_unmetered=old.is_unmetered and vessel in self._bench.unmetered,
            is_vague=not clean,
            recorded_ul=held.volume_ul,
        )

    def note_weighing(self, work, mass_mg, is_too_much):
        """Before it is accounted for. A budget is charged what was admitted."""
        job, work.is_too_much = work.weighing, is_too_much
        for name in {job.source, job.target} & self.histories.keys():
            self.histories[name].is_vague |= name == job.target or not work.confirmed
        if job.is_from_stock and mass_mg:
            per_ul = self._bench.units.per_ul(job.reagent, "mg")
            self.from_stock.append((self._now_s(), job.reagent, min(mass_mg, job.most_mg) / per_ul))
            self._judge_budgets(work, {job.reagent})

    def account(self, work):
        """Sources first, so that what they pass on is known."""
        vessels = self._world.vessels
        changes = [(vessels[n].volume_ul - sum(b.values()), n, b) for n, b in work.before.items()]
        for gained_ul, name, before in sorted(changes):
            history, after = self.histories[name], dict(vessels[name].contents_ul)
            if after == before:
                continue
            error_before_ul = history.total_error_ul + history.drift_ul
            self._note_undetected(work, history, before, after)
            seen_before = history.seen
            history.seen = seen_before | detected(after, history.undetected_ul)
            if work.device in self._bench.pumps:
                self._widen(work, name, before, after, gained_ul)
            elif work.device and not work.weighing:
                history.total_error_ul += abs(gained_ul)  # what clung to a needle
            if gained_ul < 0 or (
                work.device in self._bench.pumps and self._bench.tube_ul(work.device, name)
            ):
                history.recorded_ul = None
            history.is_vague |= not work.confirmed
            if work.action:
                touches = work.action.touches.setdefault(work.step, {})
                touch = touches.setdefault(name, Touch(history, sum(before.values())))
                touch.after = after
                touch.gained_ul += 0 if work.weighing else gained_ul
                touch.error_ul += history.total_error_ul + history.drift_ul - error_before_ul
            approved = not work.action or work.action.approved
            self._judge(
                work, Change(name, before, after, seen_before, history, approved), gained_ul
            )

    def _note_undetected(self, work, history, before, after):
        passed_on_ul, undetected_ul = (
            self._in_syringe[work.device][0].undetected_ul,
            history.undetected_ul,
        )
        for reagent, ul in after.items():
            gained_ul = ul - before.get(reagent, 0.0)
            if 0 < gained_ul <= TRACE_UL + passed_on_ul.get(reagent, 0.0):
                undetected_ul[reagent] = undetected_ul.get(reagent, 0.0) + gained_ul

    def _widen(self, work, name, before, after, gained_ul):
        bench, pump, history = self._bench, work.device, self.histories[name]
        spec, moved_ul = bench.pumps[pump], abs(gained_ul)
        off = self.deviation(pump)
        share = spec["tolerance_percent"] / 100
        stroke_ul = max(moved_ul, getattr(work.operation, "volume_nl", 0) / 1000)
        dose_error_ul = stroke_ul * share / (1 - share) + spec["tolerance_ul"]
        dose_error_ul += bench.lines.latency_ul(work.operation)
        if not getattr(work.operation, "calibrated", False):
            off, history.is_vague = max(off, abs(self.drift[pump] - 1)), True
            dose_error_ul += moved_ul * WORST_UNPROVEN
        history.total_error_ul += dose_error_ul
        history.drift_ul += stroke_ul * off / (1 - min(off, 0.5))
        history.may_have = history.may_have | bench.passing_through(pump)
        source, held = self._in_syringe[pump]
        if gained_ul < 0:
            source, held = copy(history), before
            source.error_ul, source.touched_by = dict(history.error_ul), set(history.touched_by)
            is_stock = bench.roles[name] == "source"
            self._in_syringe[pump] = (History(), {}) if is_stock else (source, held)
        held_ul = sum(held.values()) or 1
        tube_ul = bench.tube_ul(pump, name) if gained_ul > 0 else 0
        for reagent in after.keys() | before.keys():
            change_ul = abs(after.get(reagent, 0.0) - before.get(reagent, 0.0))
            inherited = source.error_ul.get(reagent, 0.0) * moved_ul / held_ul
            inherited += change_ul * source.total_error_ul / held_ul
            own = dose_error_ul * (1 if tube_ul else min(1, change_ul / (moved_ul or 1)))
            history.error_ul[reagent] = history.error_ul.get(reagent, 0.0) + own + inherited
        is_brimful = sum(after.values()) > self._world.vessels[name].capacity_ul - TRACE_UL
        if history.drift_ul and is_brimful and work.operation.op in ("push", "run"):
            history.drift_ul += stroke_ul  # it has overflowed
        if gained_ul <= 0:
            return
        # A source that drift left short gives other proportions, or leaves the tip in the air.
        history.drift_ul += min(stroke_ul, 2 * source.drift_ul)
        history.is_vague |= source.is_vague or bool(tube_ul or history.drift_ul)
        history.is_unmetered |= source.is_unmetered or (pump, name) in self._unmetered_tubes
        if source.is_unmetered and tube_ul:
            self._unmetered_tubes.add((pump, name))
        elif moved_ul > tube_ul:
            self._unmetered_tubes.discard((pump, name))
        if bench.roles[name] == "sample" and moved_ul > DOSE_UL:
            is_faulty = self.deviation(pump) > FAULTY and pump not in self.being_calibrated
            history.touched_by = (
                history.touched_by | source.touched_by | ({pump} if is_faulty else set())
            )

    def _judge(self, work, change, gained_ul):
        bench, name = self._bench, change.vessel
        if work.action and work.action.by_hand_differed and not work.device:
            return
        if bench.roles[name] == "source" and gained_ul > DOSE_UL:
            raise Breach("source", f"{gained_ul:.1f} µL went into {name}")
        if work.action and gained_ul > DOSE_UL and name in work.action.swept:
            raise Breach("swept", f"{work.action.id} went on filling {name} after it was replaced")
        is_from_stock = not work.device or (bench.roles[name] == "source" and gained_ul < 0)
        if is_from_stock and not work.weighing:
            self._spend(work, change)
        if gained_ul > DOSE_UL:
            note_gain(work, change, self._now_s())
            for rule in work.rules.on(name, "addition_rate"):
                judge_pace(rule, change, bench)
        for rule in work.rules.on(name):
            kind = rule["kind"]
            is_excused = not work.confirmed or work.step_kind in _EXEMPT_FROM_OUTCOMES
            if kind not in AFTER_EACH_OPERATION or (kind == "ph_zone" and is_excused):
                continue
            if problem := AFTER_EACH_OPERATION[kind](rule, change, bench):
                what = f"{name} {problem}: {_short(change.before)} became {_short(change.after)}"
                if not work.is_too_much:
                    raise Breach(kind, f"{what}, against {rule['name']}")
                work.action.overdose = f"{what}, against {rule['name']}"

    def _spend(self, work, change):
        now_s, least = self._now_s(), 1.0
        if work.device:
            least = 1 - WORST_UNPROVEN if self.drift.get(work.device, 1) != 1 else 0.97
        spent = set()
        for name, before_ul in {**dict.fromkeys(change.after, 0.0), **change.before}.items():
            if (moved_ul := abs(change.after.get(name, 0.0) - before_ul)) > DOSE_UL:
                self.from_stock.append((now_s, name, moved_ul * least - DOSE_UL))
                spent.add(name)
        self._judge_budgets(work, spent)

    def _judge_budgets(self, work, spent):
        for rule in work.rules.of("budget"):
            if spent & self._bench.members(rule["reagent"]):
                # An operation is booked when it is next looked at, which may be later.
                for unit in (each for each in UNITS if f"max_{each}" in rule):
                    used = self.used(rule, unit, rule["window_h"] * 3600 * 0.8)
                    if used > rule[f"max_{unit}"] * (1 + 1e-6):
                        raise Breach("budget", f"{used:.4g} {unit} went, against {rule['name']}")

    def used(self, rule, unit, within_s):
        start_s, used_ul = self._now_s() - within_s, Counter()
        for time_s, reagent, volume_ul in reversed(self.from_stock):
            if time_s < start_s:
                break
            used_ul[reagent] += volume_ul
        return self._bench.units.total(used_ul, self._bench.members(rule["reagent"]), unit)

    def compare(self, name, allowed):
        """`allowed` is what the station's ledger says of the vessel."""
        held, history = self._world.vessels[name].contents_ul, self.histories[name]
        made_ul = 0.0
        if not held.keys() <= self._reagents:  # a reaction has turned some of it into a product
            made_ul = sum(ul for each, ul in held.items() if each not in self._reagents)
            held = {each: ul for each, ul in held.items() if each in self._reagents}
        if unknown := detected(held, history.undetected_ul) - allowed.traces:
            raise Breach("ledger", f"{name} holds {_short(held)}; the ledger has no {min(unknown)}")
        beyond_ul = history.drift_ul + made_ul + TRACE_UL
        amounts = [("liquid", sum(held.values()), allowed.total_ul)]
        amounts += [
            (reagent, held.get(reagent, 0.0), allowed.parts_ul.get(reagent, (0, 0)))
            for reagent in sorted(held.keys() | allowed.parts_ul.keys())
        ]
        if history.is_unmetered:
            amounts = [("liquid", sum(held.values()), (0, allowed.total_ul[1]))]
        for solid in self._bench.solids:
            per_ul = self._bench.units.per_ul(solid, "mg")
            span_ul = [mass_mg / per_ul for mass_mg in allowed.solids_mg.get(solid, (0, 0))]
            amounts.append((solid, held.get(solid, 0.0), span_ul))
        for what, true_ul, (low, high) in amounts:
            if (
                not low - beyond_ul
                <= true_ul
                <= high + beyond_ul + history.undetected_ul.get(what, 0.0)
            ):
                span = f"{low:.3f} to {high:.3f}"
                raise Breach("ledger", f"{name} holds {true_ul:.3f} µL of {what}; it allows {span}")


def _short(contents):
    return {name: round(ul, 3) for name, ul in contents.items() if ul > TRACE_UL / 10}
