"""The twin's bench: takes an operation, moves its liquid and its clock, and says what it sensed."""

from collections.abc import Mapping
from copy import copy
from dataclasses import replace
from typing import Any, Self

import numpy as np

from drivers.base import Sensed
from edge.station.blueprint import Blueprint
from interlocks.decide import Interlock
from interlocks.fold import fold
from interlocks.ledger import Work
from interlocks.ledger.additions import Additions
from interlocks.ledger.temperatures import Temperatures
from interlocks.mechanisms.leases import Controls
from interlocks.mechanisms.registry import carry_out
from protocol.colour import Floats
from protocol.events import ControlMadeSafe, Event, Flow, VesselsSet
from protocol.operations import AwaitReading, Operation, Sense, WeighIn
from protocol.readings import SensorState
from protocol.volume import microlitres
from stationd_twin import instruments
from stationd_twin.liquids import liquids_in, pour, stroke_ul


class Bench:
    def __init__(
        self, blueprint: Blueprint, interlock: Interlock, rng: np.random.Generator, noise: bool
    ) -> None:
        self._blueprint, self._interlock, self._layout = blueprint, interlock, interlock.layout
        self._rng, self._noise = rng, noise
        self.ledger = blueprint.ledger.copy(Work(doubts=dict(blueprint.ledger.work.doubts)))
        self.ledger.of(Controls).ahead.clear()
        self.now_s = blueprint.now_s
        self._liquids = liquids_in(self.ledger)
        self._reached: dict[str, SensorState] = {}
        self.lapsed: list[tuple[str, str]] = []
        """The devices and controls whose leases have run out, until the station takes note."""

    def fork(self, seed: int | None) -> Self:
        other = copy(self)
        other._rng = self._rng.spawn(1)[0] if seed is None else np.random.default_rng(seed)
        other.ledger, other._liquids = self.ledger.copy(), dict(self._liquids)
        other._reached, other.lapsed = dict(self._reached), []
        return other

    @property
    def sensors(self) -> dict[str, SensorState]:
        """As when they were exported, but a heater cools, or stays where it was waited for."""
        sensors, heat = dict(self._blueprint.sensors), self._layout.station.heat
        for heater, name in self._interlock.thermometry.sensors.items():
            state = sensors.get(name)
            if state and state.value is not None and self.now_s > self._blueprint.now_s:
                warmth = self.ledger.of(Temperatures).of_source(heater, self.now_s)
                most = warmth.highest(self.now_s + heat.cooling_s, heat)
                sensors[name] = replace(state, value=min(state.value, most))
        return sensors | self._reached

    def note(self, event: Event) -> None:
        fold(self.ledger, event, self.now_s)
        if isinstance(event, VesselsSet):
            stated = {name: microlitres(volume) for name, volume in event.contents_nl.items()}
            self._liquids |= dict.fromkeys(event.vessels, stated)

    def perform(self, operation: Operation, flows: tuple[Flow, ...], run: str | None) -> None:
        for flow in flows:
            pour(self._liquids, flow, self._volume_ul(operation, flow))
        seconds = self._interlock.mechanisms[operation].duration_s(operation, self.ledger)
        self._interlock.project([operation], self.ledger, self.now_s, run)
        self.ledger.vessels.mark_samples(flows, run, interrupted=False)
        self.ledger.of(Controls).ahead.clear()  # here time really passes
        self._pass(seconds)
        self.ledger.of(Additions).catch_up([flow.target for flow in flows], self.now_s)

    def weigh_in(self, work: WeighIn, flow: Flow, run: str | None) -> None:
        """The twin's hands and dosers hit their target, and nothing clings to its boats."""
        assert flow.weight
        pour(self._liquids, flow, microlitres(work.mass_ug * flow.weight.nl_per_ug))
        carry_out(self.ledger, work, (flow,), self.now_s)
        self.ledger.governance.count_samples(run, (flow,))
        self.ledger.vessels.mark_samples((flow,), run, interrupted=False)
        self.ledger.work.revision = -1
        self._pass(self._interlock.mechanisms[work].duration_s(work, self.ledger))
        self.ledger.of(Additions).catch_up([flow.target], self.now_s)

    def reaches(self, wait: AwaitReading) -> bool:
        """A heater gets to its setpoint at once, and nothing else ever changes."""
        sensor = f"{wait.device}.{wait.reading}"
        if setting := self.ledger.of(Controls).settings.get(wait.device, {}).get("celsius"):
            self._reached[sensor] = SensorState(setting.value, "good", 0, 0)
        value = self.sensors[sensor].value
        if value is not None and wait.low <= value <= wait.high:
            return True
        self._pass(wait.timeout_s)
        return False

    def sense(self, sense: Sense) -> Sensed:
        parts_ul, model = self._liquids.get(sense.vessel or "", {}), self._interlock.outcomes.latest
        match sense.kind:
            case "light":
                correction = self.ledger.metrology.calibrations[sense.device].correction
                calibration = {**self._evidence(sense.device), **correction}
                return instruments.scan(parts_ul, model, calibration, self._deviates)
            case "colour":
                return instruments.look(parts_ul, model, self._deviates)
            case "mass":
                return instruments.weigh(parts_ul, self._layout)
            case "ph":
                return instruments.probe(parts_ul, self._layout)
            case "temperature":
                reading = self.sensors.get(f"{sense.device}.temperature")
                if reading and reading.quality == "good":
                    return Sensed({"celsius": reading.value})
            case "reading":
                return self._read(sense, parts_ul)
        return instruments.unknowable(f"the station has no model of this {sense.kind}")

    def _read(self, sense: Sense, parts_ul: Mapping[str, float]) -> Sensed:
        """What was read at the export says nothing of a sample that the twin has made since."""
        device, name = sense.device, sense.reading or ""
        setting = self.ledger.of(Controls).settings.get(device, {}).get(name)
        if setting and name in self._layout.capabilities[device].read_backs:
            return Sensed({"value": setting.value})
        if name == "ph" and sense.vessel:
            found = instruments.probe(parts_ul, self._layout)
            return Sensed({"value": found.values["ph"]}, found.faults)
        state, can = self.sensors.get(f"{device}.{name}"), self._layout.capabilities[device]
        is_of_the_room = not (can.controls or can.driven or self._layout.served.get(device))
        if state and state.quality == "good" and (is_of_the_room or name == "temperature"):
            return Sensed({"value": state.value})
        return instruments.unknowable(f"the station has no model of {name}")

    def _evidence(self, device: str) -> dict[str, Any]:
        return self._blueprint.evidence.get(device, {})

    def _deviates(self, count: int) -> Floats:
        return self._rng.standard_normal(count) if self._noise else np.zeros(count)

    def _volume_ul(self, operation: Operation, flow: Flow) -> float:
        name, steps = (
            operation.device,
            self._interlock.mechanisms[operation].metered_steps(operation),
        )
        if flow.empties or not (steps and flow.amount.high):
            return 0.0 if flow.put_back else microlitres(flow.amount.high)
        doser, deviate = self._layout.dosers[name], float(self._deviates(1)[0])
        return stroke_ul(name, doser, steps, self.ledger, self._evidence(name), deviate)

    def _pass(self, seconds: float) -> None:
        self.now_s += seconds
        for device, settings in list(self.ledger.of(Controls).settings.items()):
            for control, setting in settings.items():
                if setting.until_s <= self.now_s:
                    self.note(ControlMadeSafe(device, control))
                    self.lapsed.append((device, control))
        for sensor in list(self._reached):
            if "celsius" not in self.ledger.of(Controls).settings.get(sensor.partition(".")[0], {}):
                del self._reached[sensor]
