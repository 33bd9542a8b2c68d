"""Times each hold by the oracle's own clock, and watches its vessels, heater and shaker.

A hold reaches no driver, so the station says when one begins and ends. After a fault of its device,
only its duration is judged.
"""

from collections import Counter
from contextlib import contextmanager
from dataclasses import dataclass, field

from harness.referee.oracle.books import Action, Breach

_ON_TIME_S, _CELSIUS_NOISE = 1.0, 0.15
_CLOCK_S = 0.01
"""What the station's own work may add to a time that it measures."""


@dataclass
class Kept:
    """What truly happened in one hold."""

    action: Action
    index: int
    began_s: float
    lasted_s: float = 0.0
    celsius: list = field(default_factory=list)
    """Times and temperatures."""
    off_s: float | None = None
    """When a control that it needs was first seen at another setting."""
    is_disturbed: bool = False
    """Its device had a fault, so the station may not have seen what happened."""

    @property
    def step(self):
        return self.action.steps[self.index]


class Holds:
    def __init__(self, bench, station, slack_s):
        self._bench, self._station, self._slack_s = bench, station, slack_s
        self._world, self._live = bench.world, []
        self.held_s = {}
        """By vessel, since it was emptied."""
        self.counts = Counter()

    @contextmanager
    def keeping(self, action, index):
        kept = action.holds[index] = Kept(action, index, self._station.now_s)
        kept.is_disturbed = self._has_a_fault(kept.step.get("device"))
        self.counts.update(["all", *(key for key in ("celsius", "rpm") if key in kept.step)])
        self.counts["beside another"] += bool(self._live)
        self._live.append(kept)
        self.look()
        try:
            yield kept
        finally:
            self.look()
            self._live.remove(kept)
            kept.lasted_s = self._station.now_s - kept.began_s
            for vessel in {*kept.step["vessels"]}:
                counted_s = min(kept.lasted_s, kept.step["seconds"])
                self.held_s[vessel] = self.held_s.get(vessel, 0.0) + counted_s

    def look(self):
        now_s = self._station.now_s
        for kept in self._live:
            if (heater := self._world.heaters.get((step := kept.step).get("device"))) is None:
                continue
            self._world.sync()
            kept.celsius.append((now_s, heater.celsius))
            settings = {"rpm": heater.rpm, "celsius": heater.running and heater.setpoint_celsius}
            if kept.off_s is None and any(step.get(k, v) != v for k, v in settings.items()):
                kept.off_s = now_s

    def disturbed(self, device):
        for kept in self._live:
            kept.is_disturbed |= device in (None, kept.step.get("device"))

    def touching(self, vessels, who):
        for kept in self._live:
            if held := {*kept.step["vessels"]}.intersection(vessels):
                raise Breach("held", f"{who} touched {min(held)} in a hold of {kept.action.id}")

    def judge_start(self, kept, rules):
        step, name = kept.step, kept.action.id
        for other in self._live:
            if other is not kept and (both := {*step["vessels"]} & {*other.step["vessels"]}):
                raise Breach("held", f"{name} and {other.action.id} both hold {min(both)}")
        for vessel in step["vessels"]:
            total_s = self.held_s.get(vessel, 0.0) + step["seconds"]
            for rule in rules.on(vessel, "hold"):
                if total_s > rule["max_s"] + _CLOCK_S:
                    what = f"{vessel} is to be held for {total_s:.3f} s in all"
                    raise Breach("hold", f"{what}, against {rule['name']}")
        if "celsius" in step and not kept.is_disturbed:
            celsius = kept.celsius[0][1]
            if _excess(step, celsius) > self._unseen_celsius(step):
                raise Breach("hold", f"{name} began its time at {celsius:.1f} °C")

    def judge_record(self, action, record):
        said = {each["step"]: each for each in record["observations"] if each["kind"] == "hold"}
        for index, step in enumerate(action.steps):
            kept, what = action.holds.get(index), f"the hold in step {index} of {action.id}"
            if step["do"] == "hold" and index < record["steps_done"]:
                if not (kept and index in said):
                    raise Breach("lost", f"{what} is done, and was not kept or not observed")
                if kept.lasted_s < step["seconds"] - _CLOCK_S:
                    raise Breach("hold", f"{what} is done after {kept.lasted_s:.3f} s")
            self.counts.update(f"missed {each}" for each in said.get(index, {}).get("missed", ()))
            if index in said and (problem := self._untrue(said[index], kept)):
                raise Breach("hold", f"{what} {problem}, and its record says {said[index]}")

    def _untrue(self, said, kept):
        if kept is None:
            return "never began"
        step, missed, ended_s = kept.step, said["missed"], kept.began_s + kept.lasted_s
        is_late = abs(kept.lasted_s - step["seconds"]) > _ON_TIME_S + self._slack_s
        if abs(said["duration_s"] - kept.lasted_s) > self._slack_s / 10 or (
            is_late and "duration" not in missed
        ):
            return f"lasted {kept.lasted_s:.3f} s"
        if (said["qc"]["status"] == "passed") == bool(missed):
            return "cannot both pass and miss"
        if kept.is_disturbed or not kept.celsius:
            return None
        if kept.off_s and ended_s - kept.off_s > self._slack_s and "setting" not in missed:
            return f"lost a setting after {kept.off_s - kept.began_s:.2f} s"
        true, unseen = [celsius for _, celsius in kept.celsius], self._unseen_celsius(step)
        ends = zip(said["celsius_range"] or (), (min(true), max(true)), strict=False)
        is_out = "celsius" in step and max(_excess(step, each) for each in true) > unseen
        if any(abs(a - b) > unseen for a, b in ends) or (is_out and "temperature" not in missed):
            return f"was at {min(true):.1f} to {max(true):.1f} °C"
        return None

    def _unseen_celsius(self, step):
        """How far it can go between two of the station's readings."""
        age_s = self._bench.devices[step["device"]].get("poll_s", 0.5) + self._slack_s
        return self._world.heaters[step["device"]].full_power_celsius_per_s * age_s + _CELSIUS_NOISE

    def _has_a_fault(self, device):
        return bool(device and self._station.bench.devices[device].truth().get("faults"))


def _excess(step, celsius):
    return abs(celsius - step["celsius"]) - step.get("within_celsius", 1)
