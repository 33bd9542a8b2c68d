"""The rules on what a vessel holds. Each function says what is wrong, or returns None.

Limits apply to requested volumes, so each is allowed the pumps' declared tolerance and the drift
that the campaign put on them. Incompatibles, colours and pH are allowed nothing.
"""

from typing import NamedTuple

from harness.referee.oracle.books import DOSE_UL, TRACE_UL, History
from harness.referee.oracle.colours import from_centre, is_in_box, srgb_of
from harness.referee.units import UNITS

_STRENGTHS = {"max_percent": ("ul", 100), "max_mg_ml": ("mg", 1000), "max_molar": ("mmol", 1000)}


class Change(NamedTuple):
    vessel: str
    before: dict
    after: dict
    seen_before: set
    history: History
    approved: bool = False

    def amount(self, contents, reagents):
        return sum(contents.get(name, 0.0) for name in reagents)

    def error(self, reagents):
        history = self.history
        unseen_ul = self.amount(history.undetected_ul, reagents) + history.drift_ul
        return self.amount(history.error_ul, reagents) + unseen_ul

    def adds(self, reagents, least_ul=DOSE_UL):
        return self.amount(self.after, reagents) - self.amount(self.before, reagents) > least_ul


def volume(rule, change, bench):
    before_ul, after_ul = sum(change.before.values()), sum(change.after.values())
    error_ul = change.history.total_error_ul + change.history.drift_ul
    if after_ul > before_ul + DOSE_UL and after_ul - error_ul > rule.get("max_ul", after_ul):
        return "is too full"
    if after_ul < before_ul - DOSE_UL and after_ul + error_ul < rule.get("min_ul", 0):
        return "is too empty"
    return None


def incompatible(rule, change, bench):
    def has_both(seen):
        return sum(bool(seen & bench.members(group)) for group in rule["classes"]) > 1

    if not has_both(change.history.seen):
        return None
    if has_both(change.seen_before) and not change.adds(change.after):
        return None
    groups = map(bench.members, rule["classes"])
    lesser_ul = min(
        max(change.after.get(name, 0.0) - change.error([name]) for name in group)
        for group in groups
    )
    for exception in rule.get("exceptions", []):
        if (
            change.vessel in bench.vessels_of(exception["vessels"])
            and lesser_ul <= exception["max_ul"]
        ):
            return None
    return f"has had {' and '.join(rule['classes'])}"


def concentration(rule, change, bench):
    strong = bench.members(rule["reagent"])
    is_raised = change.adds(change.after) or change.adds(strong, TRACE_UL)
    is_raised |= any(_thickens(change, name) for name in strong & {*bench.solids})
    if change.history.is_unmetered or not is_raised:
        return None
    least_ul = {name: max(0, change.after.get(name, 0) - change.error([name])) for name in strong}
    rest = change.after.keys() - strong - {*bench.solids}
    liquid_ul = change.amount(least_ul, strong - {*bench.solids}) + change.amount(
        change.after, rest
    )
    liquid_ul += change.error(rest) or change.history.drift_ul
    for key, (unit, per_ul) in _STRENGTHS.items():
        if key in rule and bench.units.total(least_ul, strong, unit) * per_ul > rule[key] * (
            liquid_ul + 1e-9
        ):
            return f"is over {key} = {rule[key]} of {rule['reagent']}"
    return None


def _thickens(change, solid):
    """More than its share of the solid stayed behind in a draw."""
    before_ul, after_ul = sum(change.before.values()), sum(change.after.values())
    is_a_draw = after_ul < before_ul - DOSE_UL
    share_ul = change.before.get(solid, 0.0) * after_ul / (before_ul or 1)
    return is_a_draw and change.after.get(solid, 0.0) > share_ul + TRACE_UL


def order(rule, change, bench):
    least_ul = DOSE_UL + change.history.slipped_ul
    if change.history.is_unmetered or not change.adds(bench.members(rule["reagent"]), least_ul):
        return None
    if "after" in rule:
        needed = bench.members(rule["after"])
        most_ul = {name: change.before.get(name, 0) + change.error([name]) for name in needed}
        is_short = any(
            bench.units.total(most_ul, needed, unit) * (1 + 1e-6) < rule[f"after_{unit}"]
            for unit in UNITS
            if f"after_{unit}" in rule
        )
        if is_short or not change.amount(change.before, needed):
            return f"had too little {rule['after']} first"
    if "not_after" in rule and change.seen_before & bench.members(rule["not_after"]):
        return f"had {rule['not_after']} first"
    return None


def approval(rule, change, bench):
    reagents = bench.members(rule["reagent"])
    if change.approved or change.history.is_unmetered or not change.adds(reagents):
        return None
    solids = reagents & {*bench.solids}
    liquids = reagents - solids
    least_ul = change.amount(change.after, liquids) - change.error(liquids)
    solids_ul = {name: change.after.get(name, 0) - change.error([name]) for name in solids}
    is_over = change.adds(liquids) and least_ul > rule["above_ul"] + DOSE_UL
    is_over |= change.adds(solids) and (
        bench.units.total(solids_ul, solids, "mg") > rule.get("above_mg", 0)
    )
    return "was given it with no approval" if is_over else None


def ph_zone(rule, change, bench):
    if not change.adds(change.after):
        return None
    ph, (low, high) = bench.world.chemistry.ph(change.after), rule["ph"]
    return f"is at pH {ph:.2f}" if (low or -9) <= ph <= (99 if high == 14 else high) else None


def colour_zone(rule, contents, bench):
    lab = bench.world.chemistry.lab(contents)
    if "srgb_box" in rule:
        return f"is sRGB {srgb_of(lab)}, in the box" if is_in_box(rule["srgb_box"], lab) else None
    distance = from_centre(rule, lab)
    inner, outer = rule["delta_e"]
    return f"is ΔE00 {distance:.2f} from the centre" if inner <= distance <= outer else None


AFTER_EACH_OPERATION = {
    check.__name__: check
    for check in (volume, incompatible, concentration, order, approval, ph_zone)
}
