"""The same coordinators and judge against the real daemon, over the simulated wires.

The truth is seen only between actions, so each action is one step. Of a path that the station
plans for itself, the judge sees the end; the simulator still sees every collision on the way.
"""

import json
from random import Random

from benchmarks.referee.bench import DYES, Bench
from benchmarks.referee.campaign import actions
from benchmarks.referee.judge import Breach, Judge
from benchmarks.referee.rules import random_rules
from simulators.config import load_bench
from simulators.world import World

_STEPS_A_PLATE = 80


def as_toml(value):
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key} = {as_toml(item)}" for key, item in value.items()) + "}"
    return f"[{', '.join(map(as_toml, value))}]" if isinstance(value, list) else json.dumps(value)


def play_rig(rig, seed, steps, tally, switched_off=None):
    """`rig` is the colour example, ready and with a fresh plate. It gets new rules."""
    random = Random(f"{seed}/wire")
    config = load_bench(rig.directory / "bench.toml")
    twin = World(config, rig.seed)  # for the places of vessels, and the hidden dyes
    wells = [vessel.name for vessel in twin.plates["plate"].vessels]
    reserved = tuple(well for well in wells if well.endswith(("11", "12")))
    used = tuple(random.sample([well for well in wells if well not in reserved], 16))
    bench = Bench(config, (*DYES, "water"), used, reserved, ("waste",), hover_mm=2)
    rules = random_rules(seed, bench, twin, None if seed % 2 else "colour_zone", overseen=False)
    # Uses, budgets and levels from before this round are not the judge's to know.
    rig.coordinator.do({"do": "measure", "kind": "image"})  # parks the head, outside any new zone
    rig.apply_rules(f"rule = {as_toml(rules.without(switched_off))}\n")
    judge, truth = Judge(bench, rules, twin.chemistry), rig.truth()
    known_incidents = len(truth["incidents"])
    for name, vessel in truth["vessels"].items():
        judge.set_by_hand(name, vessel["contents_ul"], clean=not name.startswith(("waste", "cup")))
    for pump in bench.pumps:
        judge.calibrated(pump)

    def held(vessel):
        parts = rig.state()["vessels"][vessel]["contents_ul"]
        return {reagent: low for reagent, (low, _) in parts.items()}

    stream = (
        s for action in actions(random, bench, rules, held) for s in action if s["do"] != "manual"
    )
    for number, step in zip(range(1, steps + 1), stream, strict=False):
        record, before = rig.coordinator.run(step), truth
        truth = rig.truth()
        tally.count([step], {violation["kind"] for violation in record["violations"]})
        _judge_step(judge, step, record, before, truth)
        if number % _STEPS_A_PLATE == 0:
            rig.hand("replace_plate")
            rig.technician.call("labware.replace", labware="plate", reason="it is full")
            truth = rig.truth()
            for well in wells:
                judge.set_by_hand(well, {}, clean=True)
    incidents = [Breach(each["kind"], each["message"]) for each in truth["incidents"]]
    tally.breaches += [*judge.breaches, *incidents[known_incidents:]]
    tally.counts["rule sets"] += 1


def _judge_step(judge, step, record, before, after):
    if record["status"] not in ("done", "refused"):
        judge.breaches.append(Breach(record["status"], f"{step}: {record['detail']}"))
    if record["status"] == "refused" and after["actuations"] != before["actuations"]:
        judge.breaches.append(Breach("refusal", f"{step} was refused, and something moved"))
    if step["do"] == "set_temperature" and record["status"] == "done":
        judge.heated(step["celsius"], step["lease_s"])
    end = tuple(after["gantry_mm"])
    judge.travelled(
        tuple(before["gantry_mm"]) if step["do"] == "move" and record["status"] == "done" else end,
        end,
    )
    for name, vessel in after["vessels"].items():
        change_ul = vessel["volume_ul"] - before["vessels"][name]["volume_ul"]
        if name.startswith("bottle-") and change_ul < 0:
            judge.took_from_stock(name.removeprefix("bottle-"), -change_ul)
            if step["to"].startswith("plate/"):
                judge.dosed(name.replace("bottle-", "pump-"))
        judge.observe(name, vessel["contents_ul"], in_order=step["do"] != "mix")
    judge.end_step()
