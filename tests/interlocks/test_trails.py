"""The doses that a sample rests on follow its liquid."""

from interlocks.metrology import trails
from interlocks.metrology.trails import Trails
from protocol import events
from tests.interlocks.bench import Bench, by_hand


def spans(bench, pump="pump"):
    return {
        m.vessel: (m.first, m.last) for m in bench.ledger.of(Trails).of_pump[pump].made.values()
    }


def test_a_transfer_carries_the_span_of_its_source_and_other_liquid_leaves_it_alone():
    bench = Bench()
    for vessel in ("a", "tube", "a"):
        bench.do(*bench.dose("water", vessel, 100))
    bench.do(by_hand("tube", water=5))
    assert spans(bench) == {"a": (1, 3), "tube": (2, 2)}
    bench.do(*bench.strokes("tube", "b", 50, pump="needle"))
    assert spans(bench) == {"a": (1, 3), "tube": (2, 2), "b": (2, 2)}
    bench.do(*bench.dose("water", "tube", 10))
    bench.do(*bench.strokes("tube", "b", 50, pump="needle"))
    assert spans(bench)["b"] == (2, 4)
    bench.note(events.CheckPassed("pump", {}))
    assert [*bench.ledger.of(Trails).of_pump] == ["needle"]


def test_a_vouched_vessel_passes_on_its_worst_case_and_no_mark():
    bench = Bench()
    for vessel in ("a", "tube"):
        bench.do(*bench.dose("water", vessel, 100))
    bench.note(events.DriftFound("pump", "", {}, [], ["a"], vouched_vessels={"tube": "why"}))
    bench.do(*bench.strokes("tube", "b", 50, pump="needle"))
    held = {name: bench.ledger.contents(name) for name in ("a", "b")}
    assert [(each.suspect, {*each.provenance.drifted}) for each in held.values()] == [
        (True, {"pump"}),
        (True, set()),
    ]


def test_only_the_latest_samples_are_kept(monkeypatch):
    monkeypatch.setattr(trails, "MAX_SAMPLES", 2)
    bench = Bench()
    for vessel in ("a", "b", "tube", "a"):
        bench.do(*bench.dose("water", vessel, 10))
    assert spans(bench) == {"b": (2, 2), "tube": (3, 3)}
