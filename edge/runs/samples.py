"""What a run made and what it measured, sample by sample."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from edge.journal.replay import decode
from edge.runs.course import Course
from edge.runs.targets import distance, results_of
from protocol.events import Began, Ended, MarkedSuspect, Observed, VesselsSet
from protocol.operations import Outcome


@dataclass
class Measurement:
    action: str
    step: int
    kind: str
    passed: bool
    results: dict[str, Any]
    distance: float | None
    """From the run's target."""
    provenance: str


@dataclass
class RunSample:
    number: int
    vessel: str
    actions: list[str] = field(default_factory=list)
    """Those that added to it."""
    added_ul: dict[str, float] = field(default_factory=dict)
    """As requested, in the order first added. A transferred mixture is named `a+b`."""
    interrupted: bool = False
    suspect: list[str] = field(default_factory=list)
    """Pumps that were found to have drifted when its actions used them."""
    measurements: list[Measurement] = field(default_factory=list)


class _Addition(NamedTuple):
    action: str
    added_ul: list[tuple[str, float]]
    interrupted: bool
    suspect: list[str]


_Fact = tuple[int, str, _Addition | Measurement | None]
"""Its place in the journal, the vessel, and what happened to it. None is an emptying."""


def samples_of(course: Course) -> list[RunSample]:
    """One for each vessel that the run added to, and another if it was emptied in between."""
    facts = [fact for row in course.submissions() for fact in _facts(course, row.action or "")]
    for row in course.store.of_kinds(["vessels_set"], course.opening.seq, course.last_seq):
        if isinstance(event := decode(row), VesselsSet) and not event.contents_nl:
            facts += [(row.seq, vessel, None) for vessel in event.vessels]
    samples: list[RunSample] = []
    on_bench: dict[str, RunSample] = {}
    for _, vessel, fact in sorted(facts, key=lambda fact: fact[0]):
        if fact is None:
            on_bench.pop(vessel, None)
        elif isinstance(fact, _Addition):
            if vessel not in on_bench:
                on_bench[vessel] = RunSample(len(samples) + 1, vessel)
                samples.append(on_bench[vessel])
            _add(on_bench[vessel], fact)
        elif vessel in on_bench:
            on_bench[vessel].measurements.append(fact)
    return samples


def best_of(samples: list[RunSample]) -> dict[str, Any] | None:
    """The sound measurement that is nearest the target."""
    sound: Iterator[dict[str, Any]] = (
        {"sample": sample.number, "action": each.action, "step": each.step, "distance": found}
        for sample in samples
        if not (sample.suspect or sample.interrupted)
        for each in sample.measurements
        if (found := each.distance) is not None
    )
    return min(sound, key=lambda best: best["distance"], default=None)


def _add(sample: RunSample, addition: _Addition) -> None:
    sample.actions = list(dict.fromkeys([*sample.actions, addition.action]))
    sample.suspect = sorted({*sample.suspect, *addition.suspect})
    sample.interrupted |= addition.interrupted
    for reagent, volume_ul in addition.added_ul:
        sample.added_ul[reagent] = round(sample.added_ul.get(reagent, 0) + volume_ul, 3)


def _facts(course: Course, action: str) -> Iterator[_Fact]:
    events = [(row.seq, decode(row)) for row in course.store.of_action(action)]
    drifted = {event.device for _, event in events if isinstance(event, MarkedSuspect)}
    began = None
    for seq, event in events:
        if isinstance(event, Began):
            began = event
        elif isinstance(event, Ended) and began and event.outcome is not Outcome.NOT_DONE:
            by_hand = not began.operation.device
            added = [
                ("+".join(dose.lots), (dose.delivered_ul or 0) if by_hand else dose.requested_ul)
                for dose in event.doses
            ]
            suspect = sorted(drifted & {began.operation.device})
            addition = _Addition(action, added, event.outcome is Outcome.UNKNOWN, suspect)
            for vessel in {flow.target for flow in began.flows if flow.makes_sample}:
                yield seq, vessel, addition
        elif isinstance(event, Observed) and (measured := event.observation.get("vessel")):
            yield seq, measured, measurement(course, action, event.observation)


def measurement(course: Course, action: str, observation: dict[str, Any]) -> Measurement:
    passed = observation["qc"]["status"] == "passed"
    results = results_of(observation) if passed else {}
    return Measurement(
        action,
        observation["step"],
        observation["kind"],
        passed,
        results,
        distance(course.opened.target, results),
        observation["provenance"]["kind"],
    )
