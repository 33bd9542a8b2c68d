"""A short run of `python -m benchmarks.referee`, and proof that its judge can see."""

import pytest

from benchmarks.referee.campaign import LEAST_ADMITTED, Tally, play_bench
from benchmarks.referee.rules import KINDS
from benchmarks.referee.wire import play_rig
from interlocks.rulebook import AnyRule

# Benches that have the kind at all, or on which its limit is soon reached.
BENCHES_FOR = {
    "colour_zone": (0, 4, 8, 12),
    "ph_zone": (1, 9, 17, 25),
    "calibration": (3, 6),
    "budget": (6, 11, 23, 19),
}


def test_the_campaign_has_every_kind_of_rule():
    kinds = [rule.model_fields["kind"].annotation.__args__[0] for rule in AnyRule.__args__]
    assert sorted(kinds) == sorted(KINDS)


def test_no_coordinator_breaks_a_rule_and_clearly_safe_work_is_admitted():
    tally = Tally()
    for seed in range(4):
        play_bench(seed, 700, tally)
    assert tally.breaches == []
    assert tally.counts["clearly safe"] > 300
    assert tally.admitted_share >= LEAST_ADMITTED, tally.needless
    assert tally.refusals.keys() >= set(KINDS)
    assert tally.counts["recoveries"] > 0


@pytest.mark.parametrize("kind", KINDS)
def test_the_campaign_fails_with_one_kind_of_rule_switched_off(kind):
    tally = Tally()
    for seed in BENCHES_FOR.get(kind, (2, 3, 5, 6, 7, 10, 11, 13)):
        play_bench(seed, 1000 if kind == "calibration" else 300, tally, switched_off=kind)
        if tally.breaches:
            break
    assert not tally.passed
    assert {breach.kind for breach in tally.breaches} == {kind}


def test_a_sample_over_the_wire(rig):
    tally = Tally()
    play_rig(rig, 1, 40, tally)
    assert tally.breaches == []
    assert 0 < tally.counts["admitted"] < tally.counts["steps"] == 40
