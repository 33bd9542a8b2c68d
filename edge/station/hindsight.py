"""Judges what a vessel was in fact left holding, when that is not what was admitted."""

from collections.abc import Iterable

from interlocks.case import Case, Change
from interlocks.decide import Interlock
from interlocks.ledger import Ledger
from protocol.operations import ByHand
from protocol.records import Violation

OUTCOME_ZONES = ("colour_zone", "ph_zone")
# These concern the moment of an addition, and not what the vessel holds.
_OF_THE_ADDITION = ("approval", "order")
_NOT_OF_CONTENTS = (*_OF_THE_ADDITION, "sensor")


def breaches_in(
    vessels: Iterable[str], interlock: Interlock, before: Ledger, after: Ledger, case: Case
) -> list[Violation]:
    found = []
    for vessel in dict.fromkeys(vessels):
        was, now = before.contents(vessel), after.contents(vessel)
        added_nl = now.total.high - was.total.high
        if vessel in interlock.layout.vessels and added_nl > 0:
            change = Change(vessel, was, now, True, added_nl, from_stock=True)
            found += interlock.judge_change(change, after, case)
            found += interlock.judge_step(change, after, case.grant)
    return [violation for violation in found if violation.kind not in _NOT_OF_CONTENTS]


def breaches_by_hand(
    work: ByHand, interlock: Interlock, before: Ledger, case: Case
) -> list[Violation]:
    """A technician has said what went in and in what order, so each addition can be judged too."""
    found = interlock.rehearse([work], before.copy(), case).violations
    return [violation for violation in found if violation.kind in _OF_THE_ADDITION]
