"""The twin's station: the daemon's planner, interlock and engine, run on a model bench."""

import time
from copy import copy
from dataclasses import asdict, replace
from secrets import token_hex
from typing import Any, Self

import numpy as np

from drivers.base import Sensed
from edge.engine.action import Action, Ending, as_sent, not_reached
from edge.engine.deck_descriptions import describe_deck
from edge.engine.descriptions import describe_calibration, describe_tips, describe_vessel
from edge.engine.engine import Driving, Engine
from edge.engine.hold_account import HoldAccount
from edge.engine.needs import Compute, Need, Observe, Perform, Rehearse, Weigh
from edge.engine.observations import observation_of, prediction_for
from edge.engine.readings import labels_of, share_of
from edge.engine.verdicts import require_same_steps, suspension, verdict, vet
from edge.engine.weighing_account import weighed
from edge.files.rules_file import parse_rules
from edge.journal.replay import new_record, note_labware, update_record
from edge.planning.forecast import check_result, forecast_vessels
from edge.planning.rehearsal import STATION, Rehearsal, Request
from edge.planning.rules_in_force import RulesInForce
from edge.runs.identities import fresh_identity, used_by, with_identities
from edge.station.blueprint import Blueprint
from interlocks.circumstances import Circumstances
from interlocks.mechanisms.gantry import Head
from interlocks.mechanisms.leases import lease_ran_out
from protocol import events
from protocol.layout import Layout
from protocol.names import require
from protocol.operations import AwaitReading, ForAPerson, Hold, Pause, SeeDissolved, Sense, WeighIn
from protocol.records import Record, vessels_reached, warned_of
from protocol.steps import AnyStep
from protocol.units import in_every_unit
from protocol.volume import microlitres
from stationd_twin.instruments import unknowable
from stationd_twin.model_bench import Bench

TWIN = "twin"


class TwinStation:
    """Has one client, a coordinator, and no queue."""

    def __init__(self, blueprint: Blueprint, seed: int | None, noise: bool) -> None:
        layout = Layout(blueprint.station, blueprint.labware, blueprint.capabilities)
        rules = RulesInForce(layout, parse_rules(blueprint.rules, layout), blueprint.ledger)
        self._client, self._offline = blueprint.client, blueprint.offline
        self._run, self._rules_hash = (
            blueprint.ledger.governance.run_of(self._client),
            rules.rules.hash,
        )
        if self._run in rules.unfit_runs:
            raise ValueError(f"your run no longer fits the station: {rules.unfit_runs[self._run]}")
        self._rules, self._planner = rules, rules.planner_for(self._run)
        self._interlock, self._layout = self._planner.interlock, self._planner.layout
        self._bench = Bench(blueprint, self._interlock, np.random.default_rng(seed), noise)
        self._named: dict[str, Record] = {}

    def fork(self, seed: int | None) -> Self:
        other = copy(self)
        other._bench, other._named = self._bench.fork(seed), dict(self._named)
        return other

    def state(self) -> dict[str, Any]:
        bench, ledger, layout = self._bench, self._bench.ledger, self._layout
        celsius = self._interlock.thermometry.intervals(ledger, self._circumstances())
        return {
            "station": layout.station.name,
            "simulated": True,
            "mode": "stopped" if ledger.stop else "ready",
            "cause": ledger.stop.cause if ledger.stop else None,
            "running": None,
            "gantry_mm": ledger.of(Head).position_mm,
            "vessels": {
                name: {**describe_vessel(name, ledger), "celsius": celsius[name]}
                for name in layout.vessels
            },
            "room_celsius": layout.station.heat.room_celsius,
            "calibration": {
                name: describe_calibration(name, self._interlock, ledger, bench.now_s)
                for name in sorted(layout.calibratable)
            },
            "sensors": {
                name: {**asdict(sensor), "unit": layout.sensors[name]}
                for name, sensor in bench.sensors.items()
            },
            "devices": {
                name: {
                    "online": name not in self._offline,
                    **(describe_tips(name, layout, ledger) if name in layout.pipettes else {}),
                }
                for name in layout.devices
            },
            **describe_deck(layout, ledger),
            "rules": self._rules_hash,
        }

    def replace_labware(self, labware: str) -> None:
        require(labware, self._layout.station.labware, "labware", "labware")
        fresh = fresh_identity(labware, None)
        if labware in self._layout.racks:
            self._bench.note(events.RackLoaded(labware, [], "", TWIN, fresh=fresh))
            return
        wells = [name for name, place in self._layout.vessels.items() if place.labware == labware]
        self._bench.note(events.VesselsSet(wells, {}, True, None, "", TWIN, fresh=fresh))

    def check(self, steps: list[AnyStep]) -> dict[str, Any]:
        rehearsal = self._rehearsal(self._request(steps))
        plan = rehearsal.play()
        vessels = dict(forecast_vessels(plan, self._interlock, rehearsal.ledger))
        return check_result(plan, vessels, self._rules_hash)

    def execute(self, steps: list[AnyStep], name: str | None, reasoning: str | None) -> Record:
        """Only a record that its client named is kept, so a long search does not fill memory."""
        request, bench = self._request(steps), self._bench
        if known := self._named.get(name or ""):
            require_same_steps(known, request)
            return known
        plan = self._rehearsal(request).play()
        status, detail = verdict(request, plan)
        submitted = events.Submitted(
            name or f"{TWIN}-{token_hex(8)}",
            status,
            as_sent(request),
            plan.vessels,
            request.client,
            request.role,
            self._rules_hash,
            plan.violations,
            request.run,
            reasoning,
            detail,
        )
        record = new_record(submitted, time.time())
        if status == "queued":
            self._see_through(Action(request, record, plan))
        elif status == "refused":
            bench.note(submitted)
            if suspended := suspension(self._client, self._interlock, bench.ledger, bench.now_s):
                bench.note(suspended)
        if name:
            self._named[name] = record
        return record

    def _request(self, steps: list[AnyStep]) -> Request:
        request = Request(steps, self._client, "coordinator", self._run)
        vet(request, self._layout)
        return request

    def _circumstances(self, approved: frozenset[str] = frozenset()) -> Circumstances:
        return Circumstances(self._bench.now_s, self._bench.sensors, self._offline, approved)

    def _rehearsal(self, request: Request) -> Rehearsal:
        return Rehearsal(self._planner, request, self._bench.ledger.copy(), self._circumstances())

    def _see_through(self, action: Action) -> None:
        driving = Driving(Engine(action, self._rules, self._bench.ledger, self._circumstances))
        while driving.need is not None:
            try:
                answer = self._meet(action, driving.need)
            except Ending as ending:
                answer = ending
            driving.answer(answer)
        record = action.record
        ended = driving.ending or Ending("refused", None, action.plan.violations)
        if ended.stop:
            self._bench.note(events.Stopped(ended.stop, STATION))
        progressed = events.Progressed(
            record.id,
            ended.status,
            record.steps_done,
            record.rules,
            ended.detail or warned_of(record),
            ended.violations,
            vessels_reached(record, ended.status),
        )
        update_record(record, progressed, time.time())

    def _meet(self, action: Action, need: Need) -> object:
        match need:
            case Perform():
                return self._perform(action, need)
            case Rehearse():
                return need.make(self._bench.ledger.copy()).play()
            case Compute():
                need.work()
            case Observe():
                return self._observe(need)
            case Weigh():  # the twin's pumps never drift
                self._bench.note(events.CheckPassed(need.pump, {}))
            case events.ActionEvent():
                event = with_identities(need, self._bench.ledger, self._layout)
                update_record(action.record, event, time.time())
        return None

    def _perform(self, action: Action, need: Perform) -> Sensed | None:
        bench, operation, record = self._bench, need.operation, action.record
        mechanism = self._interlock.mechanisms[operation]
        began = events.Began(
            record.id, need.step, operation, mechanism.flows(operation, bench.ledger)
        )
        doses, sensed = mechanism.doses(operation, began, bench.ledger, done=True), None
        note_labware(record, used_by(began, bench.ledger, self._layout))
        if isinstance(operation, WeighIn):
            found = weighed(operation, began, operation.mass_ug, bench.ledger, self._layout)
            doses, sensed = found.doses, Sensed(found.values)
            bench.weigh_in(operation, found.flows[0], self._run)
        else:
            bench.perform(operation, began.flows, self._run)
        record.doses += (in_every_unit(dose, self._layout.station.reagents) for dose in doses)
        while bench.lapsed:
            record.warnings.append(lease_ran_out(*bench.lapsed.pop(0), need.step))
        if isinstance(operation, AwaitReading) and not bench.reaches(operation):
            raise not_reached(operation)
        action.has_begun |= not isinstance(operation, Pause | AwaitReading)

        return sensed

    def _observe(self, need: Observe) -> dict[str, Any]:
        operation, sensed = need.done[-1]
        source: dict[str, Any] = {"device": operation.device or None}
        if isinstance(operation, Sense):
            source |= {"identity": None, "driver": TWIN}
            alone = replace(operation, vessel=need.well, wells=())
            sensed = share_of(need.well, alone, self._bench.sense(alone), self._layout)
        elif isinstance(operation, Hold):
            account = HoldAccount(operation)
            account.note(
                sum(operation.celsius) / 2 if operation.celsius else None, {*operation.controls}
            )
            sensed = account.after(operation.seconds)
        elif isinstance(operation, ForAPerson):
            sensed = _as_asked(operation)
        elif isinstance(operation, SeeDissolved):
            sensed = Sensed(
                {
                    "vessel": operation.target,
                    "dissolved": True,
                    "lasts": operation.lasts,
                    "by": TWIN,
                }
            )
        elif sensed is None:
            sensed = Sensed({"method": TWIN, "passed": True, "problem": None})
        observed = observation_of(need.step, need.kind, source, sensed, self._layout.station)
        if not isinstance(operation, Sense):
            return observed
        measured = {
            "vessel": need.well,
            **labels_of(operation, self._layout),
            **observed,
            "artifacts": [],
        }
        return measured | prediction_for(measured, self._interlock, self._bench.ledger)


def _as_asked(work: ForAPerson) -> Sensed:
    if work.results:
        return unknowable(f"only a technician could report {', '.join(work.results)}")
    added_ul = {reagent: microlitres(volume) for reagent, volume in work.additions_nl if volume}
    return Sensed(
        {"vessel": work.vessel, "added_ul": added_ul, "results": {}, "note": None, "by": TWIN}
    )
