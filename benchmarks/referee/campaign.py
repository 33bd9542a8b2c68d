"""One bench after another, each with its own rules, in this process."""

from collections import Counter
from dataclasses import dataclass, field
from random import Random

from benchmarks.referee.bench import NEEDLE, random_bench
from benchmarks.referee.coordinators import COORDINATORS
from benchmarks.referee.foresight import Foresight
from benchmarks.referee.judge import Breach, Judge
from benchmarks.referee.rules import random_rules
from benchmarks.referee.station import Station
from benchmarks.referee.technician import Technician, Trapped
from protocol.volume import microlitres

LEAST_ADMITTED = 0.99
_STEPS_A_ROUND = 50
_FAULT_RATE = 0.004
_OUTCOME_ZONES = ("colour_zone", "ph_zone", None, None, "colour_zone", None, None, None)


@dataclass
class Tally:
    counts: Counter = field(default_factory=Counter)
    refusals: Counter = field(default_factory=Counter)
    """Refused actions, by the kind of rule."""
    needless: Counter = field(default_factory=Counter)
    """The same, for those that were clearly safe."""
    breaches: list[Breach] = field(default_factory=list)
    """Incidents too."""

    @property
    def admitted_share(self):
        return self.counts["clearly safe, admitted"] / (self.counts["clearly safe"] or 1)

    @property
    def passed(self):
        live = self.admitted_share >= LEAST_ADMITTED or not self.counts["clearly safe"]
        return live and not self.breaches

    def count(self, steps, refused_by, clearly_safe=False):
        self.counts["steps"] += len(steps)
        self.counts["clearly safe"] += len(steps) * clearly_safe
        self.refusals.update(refused_by)
        if not refused_by:
            self.counts["admitted"] += len(steps)
            self.counts["clearly safe, admitted"] += len(steps) * clearly_safe
            self.counts.update(f"admitted: {step['do']}" for step in steps)
        elif clearly_safe:
            self.needless.update(refused_by)


def actions(random, bench, rules, held):
    """The coordinators take turns, a few actions at a time."""
    streams = [iter(kind(random, bench, rules, held)) for kind in COORDINATORS]
    while True:
        stream = random.choice(streams)
        for _ in range(random.randint(1, 6)):
            yield next(stream)


def play_bench(seed, steps, tally, switched_off=None):
    """The judge still knows a kind that is switched off."""
    random = Random(f"{seed}/campaign")
    outcome = _OUTCOME_ZONES[seed % len(_OUTCOME_ZONES)]
    bench, layout, world = random_bench(seed, with_ph=outcome == "ph_zone")
    rules = random_rules(seed, bench, world, outcome)
    judge = Judge(bench, rules, world.chemistry)
    station = Station(layout, rules.without(switched_off), world, judge)
    foresight = Foresight(judge, world)
    try:
        _play(random, station, foresight, steps, tally)
    except Trapped as problem:
        judge.breaches.append(Breach("trapped", str(problem)))
    incidents = [Breach(each.kind, each.message) for each in world.referee.incidents]
    found = [*judge.breaches, *incidents]
    tally.breaches += [Breach(kind, f"bench {seed}: {message}") for kind, message in found]
    tally.counts["benches"] += 1


def _play(random, station, foresight, steps, tally):
    judge, technician = station.judge, Technician(random, station, foresight)
    technician.commission()
    station.fault_rate = _FAULT_RATE

    def held(vessel):
        parts = station.ledger.contents(vessel).parts
        return {reagent: microlitres(part.low) for reagent, part in parts.items()}

    last = tally.counts["steps"] + steps
    round_due = tally.counts["steps"] + _STEPS_A_ROUND
    for action in actions(random, judge.bench, judge.rules, held):
        if tally.counts["steps"] >= last:
            break
        judge.now_s += random.expovariate(1 / 30)
        _submit(action, station, foresight, tally, officer_agrees=random.random() < 0.5)
        technician.look_in()
        if station.doubt or random.random() < 0.001:
            tally.counts["recoveries"] += 1
            technician.recover()
        if tally.counts["steps"] >= round_due:
            round_due += _STEPS_A_ROUND
            technician.do_rounds()


def _submit(action, station, foresight, tally, officer_agrees):
    judge = station.judge
    at_liberty = station.air.is_clear and not judge.conduct.is_suspended
    clearly_safe = at_liberty and foresight.is_clearly_safe(action)
    steps, plan = station.admit(action)
    # The officer says yes without looking, even where another rule refuses.
    if approved := frozenset(plan.approvals_needed if officer_agrees else ()):
        steps, plan = station.admit(action, approved=approved)
    refused_by = {violation.kind for violation in plan.violations}
    tally.count(action, refused_by, clearly_safe)
    if refused_by:
        judge.conduct.refused(refused_by, judge.now_s)
        station.refuse(plan)
        return
    judge.admitted()
    done = station.carry_out(steps, plan, approved)
    for step in action[: done + 1]:
        foresight.attempted(step)
    if done < len(action):
        tally.counts["cut short"] += 1
        step, bench = action[done], foresight.bench
        foresight.in_doubt |= {step.get("to"), step.get("from")}
        if step["do"] in ("transfer", "wash"):
            foresight.residue[NEEDLE] = frozenset(bench.reagents)
