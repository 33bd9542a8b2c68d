"""The real planner, admission, interlock and fold, acting directly on the simulated world."""

from itertools import count
from random import Random

import numpy as np

from benchmarks.referee.oversight import Air
from edge.journal.replay import ledger_codec
from edge.planning.admission import Rehearsal, Request
from edge.planning.planner import Planner
from edge.planning.step_names import check_names
from interlocks import gravimetry
from interlocks.case import Case
from interlocks.decide import Interlock
from interlocks.fold import fold
from interlocks.ledger import Ledger
from interlocks.outcomes import Outcomes
from interlocks.permits import Permits
from interlocks.rulebook import RulesFile
from interlocks.rules.lockout import LockoutCheck
from protocol import events
from protocol.colour import spectrum_to_lab
from protocol.operations import (
    Assess,
    ByHand,
    Draw,
    Home,
    Initialise,
    Outcome,
    Push,
    Sense,
    SetControl,
    Travel,
)
from protocol.samples import Sample
from protocol.steps import STEPS
from protocol.volume import microlitres
from simulators.colour import WAVELENGTHS_NM

# Standard deviations: of the balance, and of the reader's transmittance when clear and when dark.
_BALANCE_UL, _LIGHT_NOISE, _DARK_NOISE = 0.02, 0.003, 0.0005


class Station:
    """Tells the judge what the world did, and never what the ledger believes."""

    def __init__(self, layout, rule_tables, world, judge):
        rules = RulesFile.model_validate({"format": 1, "rule": rule_tables}).rule
        self.planner = Planner(Interlock(layout, rules, Outcomes()))
        self.layout, self.world, self.judge = layout, world, judge
        self.ledger = Ledger()
        self.fault_rate = 0.0
        self.doubt = None
        """The action that was cut short, and the share of its last operation that happened."""
        self._random, self._noise = (
            Random(f"{world.seed}/faults"),
            np.random.default_rng(world.seed),
        )
        self.air = Air(Random(f"{world.seed}/air"), judge.rules)
        self._permits, self._ids = Permits(), map(str, count())
        self._weighings, self._uncertainty = [], {}

    def note(self, event):
        fold(self.ledger, event, self.judge.now_s)

    def admit(self, steps, role="coordinator", approved=frozenset()):
        steps = STEPS.validate_python(steps)
        check_names(steps, self.layout)
        case = Case(self.judge.now_s, self.air.sensors, approved=approved)
        request = Request(steps, role, role)
        return steps, Rehearsal(self.planner, request, self.ledger.copy(), case).play()

    def refuse(self, plan, client="coordinator"):
        self.note(events.Submitted("", "refused", [], [], client, client, "", plan.violations))
        for check in self.planner.interlock.book.of_kind(LockoutCheck):
            if check.is_earned(client, self.ledger, self.judge.now_s):
                self.note(events.Suspended(client, check.name))

    def carry_out(self, steps, plan, approved=frozenset()):
        """How many steps were completed."""
        action, self.judge.approved = next(self._ids), bool(approved)
        for index, (step, planned) in enumerate(zip(steps, plan.steps, strict=True)):
            grant = self.planner.grant_for(step)
            case = Case(self.judge.now_s, approved=approved, grant=grant, step_kind=step.do)
            self._weighings = []
            completed = all(self._dispatch(action, index, op, case) for op in planned.operations)
            self.judge.end_step(completed)
            if not completed:
                return index
        return len(steps)

    def restart(self):
        codec = ledger_codec()
        restored = codec.validate_json(codec.dump_json(self.ledger))
        assert restored == self.ledger, "a snapshot lost something"
        self.ledger = restored
        self.note(events.Started("", clock_behind=False))
        self.note(events.Stopped("restart", "station"))

    def _dispatch(self, action, index, operation, case):
        if self._random.random() < self.fault_rate:
            self.air.change()
        interlock, case.sensors = self.planner.interlock, self.air.sensors
        permit, flows, _ = interlock.decide(operation, self.ledger, case, self._permits)
        if permit is None:
            return False
        permit.spend()
        self.note(events.Began(action, index, operation, flows))
        outcome, share = Outcome.DONE, 1.0
        if self._random.random() < self.fault_rate and not isinstance(operation, ByHand):
            outcome = self._random.choice([Outcome.NOT_DONE, Outcome.UNKNOWN, Outcome.UNKNOWN])
            share = self._random.choice([0.0, 1.0, self._random.random()])
        if outcome is not Outcome.NOT_DONE:
            self._perform(operation, share, case)
        self.note(events.Ended(action, outcome))
        if outcome is Outcome.UNKNOWN:
            self.note(events.Stopped("an outcome is unknown", "station"))
            self.doubt = (action, share)
        return outcome is Outcome.DONE

    def _perform(self, operation, share, case):
        world, syringe = self.world, self.world.syringes.get(operation.device)
        if isinstance(operation, Travel | Home | Draw | Push | Initialise):
            self.judge.worked_in(self.air.true_ppm)
        match operation:
            case SetControl():
                self.judge.heated(operation.value, operation.lease_s)
            case Travel():
                start = world.head.position_mm
                way = zip(start, operation.end_mm, strict=True)
                self._travel(
                    operation.end_mm if share == 1 else tuple(a + (b - a) * share for a, b in way)
                )
            case Home():
                # From an unknown position no path can be judged, and the design lets it go ahead.
                go = self._travel if self.ledger.position_mm else world.move_head
                go((*world.head.position_mm[:2], operation.end_mm[2]))
                go(operation.end_mm)
            case Draw():
                self._draw(operation, syringe, share)
            case Push():
                self._push(syringe, operation.port, self._nominal_ul(operation), share)
                if operation.target == "cup":
                    weighed_ul = syringe.doses[-1].delivered_ul + self._random.gauss(0, _BALANCE_UL)
                    self._weighings.append(
                        gravimetry.Weighing(self._nominal_ul(operation), weighed_ul)
                    )
            case Initialise():
                self._push(syringe, operation.port, syringe.plunger_ul, share)
            case ByHand():
                for reagent, volume_nl in operation.additions_nl:
                    world.pour(world.vessels[operation.target], {reagent: microlitres(volume_nl)})
                    self.judge.took_from_stock(reagent, microlitres(volume_nl))
                    self._look_at(operation.target)
            case Sense() if case.step_kind == "reference_colours":
                self._read(operation.vessel)
            case Assess():
                self._assess(operation)

    def _nominal_ul(self, stroke):
        return stroke.steps * self.layout.pumps[stroke.device].resolution_ul

    def _look_at(self, vessel, uncertainty=None):
        self.judge.observe(vessel, self.world.vessels[vessel].contents_ul, uncertainty)

    def _travel(self, end):
        self.judge.travelled(self.world.head.position_mm, end)
        self.world.move_head(end)
        if "needle" in self.world.head.films and (vessel := self.world.vessel_under("needle")):
            self._look_at(vessel.name)

    def _draw(self, draw, syringe, share):
        port, had_ul = syringe.ports[draw.port], syringe.liquid_ul
        syringe.draw(draw.port, self._nominal_ul(draw) * share)
        vessel = port.vessel or self.world.vessel_under(port.nozzle).name
        uncertainty = self._uncertainty[syringe.name] = (
            None if port.vessel else self.judge.uncertainty(vessel)
        )
        if port.vessel:
            self.judge.took_from_stock(vessel.removeprefix("bottle-"), syringe.liquid_ul - had_ul)
        self._look_at(vessel, uncertainty)

    def _push(self, syringe, port, nominal_ul, share):
        syringe.begin_push(port, nominal_ul)(share)
        if vessel := syringe.doses[-1].vessel:
            self._look_at(vessel, self._uncertainty.get(syringe.name))
            if vessel.startswith("plate/"):
                self.judge.dosed(syringe.name)

    def _read(self, well):
        light = self.world.chemistry.transmittance(self.world.vessels[well].contents_ul)
        light = self._noise.normal(light, np.sqrt(_LIGHT_NOISE**2 * light + _DARK_NOISE**2))
        sample = Sample(
            {
                name: microlitres(part.low)
                for name, part in self.ledger.contents(well).parts.items()
            },
            tuple(spectrum_to_lab(WAVELENGTHS_NM, light).tolist()),
            tuple(WAVELENGTHS_NM.tolist()),
            tuple((-np.log10(np.maximum(light, 1e-5))).tolist()),
        )
        self.note(events.SampleTaken(well, sample, reference=True))

    def _assess(self, assess):
        name = assess.device
        if name not in self.layout.pumps:
            self.note(events.Calibrated(name, "dark and blank", {}, {}, None, "technician"))
            return
        pump = self.layout.pumps[name]
        if assess.check_only:
            correction = self.ledger.calibrations[name].correction
            if gravimetry.check(pump, self._weighings, correction).problem is None:
                self.note(events.CheckPassed(name, {}))
            return
        verdict = gravimetry.calibrate(pump, self._weighings)
        self.note(events.Calibrated(name, "gravimetric", *verdict, "technician"))
        if verdict.problem is None:
            self.judge.calibrated(name)
