"""Nothing is added too fast: what truly arrived in each stretch of time, against the rule.

It allows what `vessel_rules` does, and `DOSE_UL` for each operation. Only limits in µL are tried.
"""

from collections import deque
from typing import NamedTuple

from harness.referee.oracle.books import DOSE_UL, Breach

_REMEMBERED = 200


class Gain(NamedTuple):
    began_s: float
    ended_s: float
    took_s: float
    """At the bench's real speed."""
    gained_ul: dict


def note_gain(work, change, now_s):
    """Of one operation. One that was cut short may have gone on until now."""
    began_s = now_s if work.began_s is None else work.began_s
    ended_s = work.ended_s if work.confirmed and work.ended_s is not None else now_s
    gained_ul = {name: ul - change.before.get(name, 0.0) for name, ul in change.after.items()}
    if change.history.gains is None:
        change.history.gains = deque(maxlen=_REMEMBERED)
    change.history.gains.append(Gain(began_s, ended_s, (ended_s - began_s) * work.speed, gained_ul))


def judge_pace(rule, change, bench):
    members, history = bench.members(rule["reagent"]), change.history
    if history.is_unmetered or not change.adds(members, DOSE_UL + history.slipped_ul):
        return
    if "holding" in rule and not change.seen_before & bench.members(rule["holding"]):
        return
    gained_ul, seconds, later_s = -change.error(members), 0.0, None
    for gain in reversed(history.gains):
        gained_ul += max(0.0, change.amount(gain.gained_ul, members) - DOSE_UL)
        seconds += gain.took_s + (0 if later_s is None else max(0.0, later_s - gain.ended_s))
        later_s = gain.began_s
        if gained_ul > rule["max_ul_s"] * seconds + rule.get("at_once_ul", 0):
            what = f"{gained_ul:.1f} µL of {rule['reagent']} in {seconds:.3f} s"
            raise Breach("addition_rate", f"{change.vessel} got {what}, against {rule['name']}")
