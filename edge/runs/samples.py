"""What a run made and what it measured, sample by sample."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from edge.journal.replay import decode
from edge.journal.store import Row
from edge.runs.accounts import Replayed
from edge.runs.history import RunHistory
from edge.runs.targets import distance, results_of
from edge.runs.trials import Trials
from interlocks.liquids.accounts import samples_filled
from interlocks.liquids.provenance import origin_of
from protocol.events import (
    Began,
    Ended,
    HoldBegan,
    HoldEnded,
    Liquid,
    MarkedSuspect,
    Observed,
    Settled,
    VesselsSet,
    Vouched,
)
from protocol.operations import Outcome
from protocol.records import Identity, Vouch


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
    contents_ul: dict[str, tuple[float, float]] | None = None
    """What the vessel held when it was measured."""
    contents_mg: dict[str, tuple[float, float]] = field(default_factory=dict)
    trial: int = 1
    """Of its sample. Another begins when that is added to, or has ripened."""
    counts: bool = True
    """False for a later distance of the same trial, in a run that is blind or has a `finish`."""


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
    """Pumps behind any of its liquid that were found to have drifted."""
    measurements: list[Measurement] = field(default_factory=list)
    contents_ul: dict[str, tuple[float, float]] | None = None
    """All that it held when the run last added to it or measured it."""
    lots: dict[str, list[str]] = field(default_factory=dict)
    foreign: list[str] = field(default_factory=list)
    """The origins of any liquid in it that the run did not make."""
    added_mg: dict[str, float] = field(default_factory=dict)
    """Solids, as they were weighed."""
    contents_mg: dict[str, tuple[float, float]] = field(default_factory=dict)
    labware: Identity | None = None
    """The plate that it is in."""
    vouched: list[Vouch] = field(default_factory=list)
    """Why a drifted pump is not among `suspect`."""
    trials: int = 1
    """In how many states it was measured or photographed, and at least 1."""

    @property
    def doubts(self) -> list[str]:
        vessel = self.vessel
        doubts = [
            f"{vessel} was made by {pump}, which was found to have drifted."
            for pump in self.suspect
        ]
        if self.interrupted:
            doubts.append(f"A dose into {vessel} was interrupted.")
        if self.foreign:
            doubts.append(
                f"{vessel} holds liquid that the run did not make ({', '.join(self.foreign)})."
            )
        return doubts


class Suspicion(NamedTuple):
    pump: str
    seq: int
    """Where in the journal its liquid was seen in the sample."""
    was_known: bool
    """The drift had been found by then."""
    cleared_by: Vouch | None = None


class _Addition(NamedTuple):
    action: str
    added_ul: list[tuple[str, float]]
    interrupted: bool
    labware: tuple[Identity, ...]
    added_mg: tuple[tuple[str, float], ...] = ()


class _Photograph:
    """It shows every sample on the bench."""


class _Fact(NamedTuple):
    seq: int
    vessel: str
    what: _Addition | Measurement | _Photograph | float | None
    """A number is the seconds of a hold, and None is an emptying."""
    liquid: Liquid | None = None
    suspicions: tuple[Suspicion, ...] = ()


def samples_of(history: RunHistory) -> list[RunSample]:
    """One for each vessel that the run added to, and another if it was emptied in between."""
    return [sample for sample, _ in samples_and_suspicions(history)]


def samples_and_suspicions(
    history: RunHistory, replayed: Replayed | None = None
) -> list[tuple[RunSample, list[Suspicion]]]:
    replayed = replayed or Replayed({}, {})
    actions = (row.action or "" for row in history.submissions())
    facts = [fact for action in actions for fact in _facts(history, action, replayed)]
    for row in history.store.of_kinds(["vessels_set"], history.opening.seq, history.last_seq):
        if isinstance(event := decode(row), VesselsSet) and event.empties:
            facts += [_Fact(row.seq, vessel, None) for vessel in event.vessels]
    samples: list[tuple[RunSample, list[Suspicion]]] = []
    on_bench: dict[str, tuple[RunSample, list[Suspicion]]] = {}
    trials = Trials(history.opened)
    for fact in sorted(facts, key=lambda fact: fact.seq):
        if isinstance(fact.what, _Photograph):
            for sample, _ in on_bench.values():
                trials.seen(sample)
            continue
        if isinstance(fact.what, float | int):
            if fact.vessel in on_bench:
                trials.held(on_bench[fact.vessel][0], fact.what)
            continue
        if fact.what is None:
            on_bench.pop(fact.vessel, None)
        elif isinstance(fact.what, _Addition) and fact.vessel not in on_bench:
            on_bench[fact.vessel] = RunSample(len(samples) + 1, fact.vessel), []
            samples.append(on_bench[fact.vessel])
        if fact.vessel in on_bench:
            sample, suspicions = on_bench[fact.vessel]
            _take_in(sample, fact, origin_of(history.opened.run))
            suspicions += fact.suspicions
            if isinstance(fact.what, Measurement):
                trials.measured(sample, fact.what)
            else:
                trials.added_to(sample)
    return samples


def best_of(samples: list[RunSample]) -> dict[str, Any] | None:
    """The sound measurement that is nearest the target."""
    sound: Iterator[dict[str, Any]] = (
        {"sample": sample.number, "action": each.action, "step": each.step, "distance": found}
        for sample in samples
        if not sample.doubts
        for each in sample.measurements
        if each.counts and (found := each.distance) is not None
    )
    return min(sound, key=lambda best: best["distance"], default=None)


def _take_in(sample: RunSample, fact: _Fact, own_origin: str) -> None:
    standing = (each.pump for each in fact.suspicions if not each.cleared_by)
    sample.suspect = sorted({*sample.suspect, *standing})
    vouches = dict.fromkeys([*sample.vouched, *(each.cleared_by for each in fact.suspicions)])
    sample.vouched = [each for each in vouches if each and each.device not in sample.suspect]
    if liquid := fact.liquid:
        sample.contents_ul, sample.lots = liquid.contents_ul, liquid.lots
        sample.contents_mg = liquid.contents_mg
        sample.foreign = sorted({*sample.foreign, *liquid.origins} - {own_origin})
        sample.interrupted |= liquid.interrupted
    if isinstance(fact.what, Measurement):
        fact.what.contents_ul = liquid.contents_ul if liquid else None
        fact.what.contents_mg = liquid.contents_mg if liquid else {}
        sample.measurements.append(fact.what)
    elif isinstance(addition := fact.what, _Addition):
        sample.actions = list(dict.fromkeys([*sample.actions, addition.action]))
        sample.interrupted |= addition.interrupted
        plate = sample.vessel.partition("/")[0]
        sample.labware = next((each for each in addition.labware if each.labware == plate), None)
        for reagent, volume_ul in addition.added_ul:
            sample.added_ul[reagent] = round(sample.added_ul.get(reagent, 0) + volume_ul, 3)
        for reagent, mass_mg in addition.added_mg:
            sample.added_mg[reagent] = round(sample.added_mg.get(reagent, 0) + mass_mg, 3)


def _telling(rows: list[Row]) -> Iterator[Row]:
    """Without the operations that fill no sample. They are most of the rows, and a planner's
    every result reads the whole run again."""
    began = None
    for row in rows:
        if '"event":"began"' in row.data and row.topic == "operation":
            began = row
        elif '"event":"ended"' in row.data and row.topic == "operation":
            if began and any('"makes_sample":true' in each.data for each in (began, row)):
                yield from (began, row)
        else:
            yield row


def _facts(history: RunHistory, action: str, replayed: Replayed) -> Iterator[_Fact]:
    events = [(row, decode(row)) for row in _telling(history.store.of_action(action))]
    marks = [(row.seq, event) for row, event in events if isinstance(event, MarkedSuspect)]
    vouches = [(row.seq, event) for row, event in events if isinstance(event, Vouched)]
    settled = next((event for _, event in events if isinstance(event, Settled)), None)

    def fact(
        row: Row, vessel: str, what: _Addition | Measurement, liquid: Liquid | None, pump: str = ""
    ) -> _Fact:
        liquid = liquid or replayed.liquids.get(row.seq, {}).get(vessel)
        unchecked = liquid.unchecked if liquid else [pump]
        marked = {m.device for seq, m in marks if row.seq < seq and row.clock_s >= m.since_s}
        cleared = {
            v.device: Vouch(vessel, v.device, v.vessels[vessel])
            for seq, v in vouches
            if row.seq < seq and row.clock_s >= v.since_s and vessel in v.vessels
        }
        drifted = marked | cleared.keys() | replayed.drifted.get(row.seq, set())
        found_later = [
            Suspicion(each, row.seq, False, cleared.get(each))
            for each in unchecked
            if each in drifted
        ]
        known = [Suspicion(each, row.seq, True) for each in liquid.suspect] if liquid else []
        return _Fact(row.seq, vessel, what, liquid, (*found_later, *known))

    began = None
    for row, event in events:
        if isinstance(event, Began):
            began = event
        elif isinstance(event, HoldBegan):
            yield from (_Fact(row.seq, vessel, event.seconds) for vessel in event.vessels)
        elif isinstance(event, HoldEnded):
            yield from (_Fact(row.seq, vessel, -event.unused_s) for vessel in event.vessels)
        elif isinstance(event, Ended) and began and event.outcome is not Outcome.NOT_DONE:
            for vessel in samples_filled(began.flows if event.flows is None else event.flows):
                addition = _addition_to(vessel, began, event, settled)
                yield fact(row, vessel, addition, event.liquids.get(vessel), began.operation.device)
        elif isinstance(event, Observed):
            if any(map(_is_a_photograph, event.observation.get("artifacts", ()))):
                yield _Fact(row.seq, "", _Photograph())
            if vessel := event.observation.get("vessel", ""):
                yield fact(
                    row, vessel, measurement(history, action, event.observation), event.liquid
                )


def _addition_to(vessel: str, began: Began, ended: Ended, settled: Settled | None) -> _Addition:
    """One stroke of a pipette with several channels has a dose for each well."""
    doses = [dose for dose in ended.doses if dose.vessel == vessel]
    interrupted = ended.outcome is Outcome.UNKNOWN
    if any(flow.weight for flow in began.flows):
        figure_mg = settled.delivered_mg if settled and interrupted else None
        masses = tuple((min(dose.lots), dose.delivered_mg or figure_mg or 0) for dose in doses)
        return _Addition(began.id, [], interrupted, ended.labware, masses)
    share = settled.fraction if settled and interrupted else 1.0
    volumes = [
        ("+".join(dose.lots), dose.requested_ul * share if dose.device else dose.delivered_ul or 0)
        for dose in doses
    ]
    return _Addition(began.id, volumes, interrupted, ended.labware)


def _is_a_photograph(link: dict[str, Any]) -> bool:
    is_shown = link["name"] != "plot" and not link.get("shows_others")
    return is_shown and bool(link["media_type"].startswith("image/"))


def measurement(history: RunHistory, action: str, observation: dict[str, Any]) -> Measurement:
    passed = observation["qc"]["status"] == "passed"
    results = results_of(observation) if passed else {}
    return Measurement(
        action,
        observation["step"],
        observation["kind"],
        passed,
        results,
        distance(history.opened.target, results),
        observation["provenance"]["kind"],
    )
