"""The colour example, its journal on disk, and what a lab does with it in a day."""

import random
import re
import tempfile
from collections import Counter
from pathlib import Path

from edge.station import station, supervisor, tracing
from harness.rig import rule
from harness.virtual import VirtualStation

DYES = ("red", "green", "blue")
DAY_S, RUNS_A_DAY, SAMPLES_A_RUN = 86_400, 4, 72
# The example's own rates would take hours of processor time.
POLL_S, ROUND_S, HOUSEKEEPING_S = 60, 1.5, 15
ZONE = rule(
    "no-violet", "colour_zone", 'vessels = "plate/*"', "lab = [45, 30, -30]", "delta_e = [0, 8]"
)


class StationOnDisk(VirtualStation):
    def _make_folder(self):
        self._folder = tempfile.TemporaryDirectory(prefix="stationd-")
        self.directory = Path(self._folder.name)


def slow_down_idling(bench):
    """For the rest of this process."""
    supervisor.TICK_S = ROUND_S
    station._HOUSEKEEPING_S = tracing._GLANCE_S = HOUSEKEEPING_S
    polled = re.sub(r"(?m)^driver = .*$", rf"\g<0>\npoll_s = {POLL_S}", bench.read("station.toml"))
    bench.write("station.toml", polled)
    bench.edit("station.toml", "heartbeat_timeout_ms = 500", "heartbeat_timeout_ms = 2000")
    bench.edit("station.toml", "check_s = 20", f"check_s = {5 * POLL_S}")
    bench.edit("rules.toml", 'kind = "sensor"', f'kind = "sensor"\nmax_age_s = {3 * POLL_S}')
    bench.example_rules = bench.read("rules.toml")


class Lab:
    def __init__(self, bench, seed):
        self.bench, self.random, self.counts = bench, random.Random(seed), Counter()
        bench.add_rules(ZONE)
        self._subscribe()

    def spend_day(self, day):
        bench, began_s = self.bench, self.bench.now_s
        bench.technician.do({"do": "calibrate", "device": f"pump-{(*DYES, 'water')[day % 4]}"})
        for number in range(1, RUNS_A_DAY + 1):
            self._tend()
            self._run(f"day-{day}-run-{number}")
            while (left_s := began_s + number * DAY_S / RUNS_A_DAY - bench.now_s) > 0:
                bench.sleep(min(left_s, 600))
                self._look()

    def restart(self, kill):
        self.bench.restart_daemon(kill)
        self.bench.commission()
        self._subscribe()

    def _subscribe(self):
        topics = ["action", "observation", "station", "sensor"]
        self.bench.observer.call("events.subscribe", topics=topics)

    def _look(self):
        self.bench.state()
        self.counts["events heard"] += len(self.bench.observer.notifications)
        self.bench.observer.notifications.clear()

    def _tend(self):
        bench, technician, lot = self.bench, self.bench.technician, self.bench.new_id()
        bench.hand("replace_plate")
        technician.call("labware.replace", labware="plate", reason="used")
        for name, held in bench.state()["vessels"].items():
            if name in ("cup", "waste"):
                bench.hand("empty", vessel=name)
                technician.call("vessel.set", vessel=name, contents_ul={}, reason="emptied")
            elif name.startswith("bottle-") and held["volume_ul"][0] < 50_000:
                bench.hand("refill", vessel=name)
                contents = {name.removeprefix("bottle-"): 90_000}
                technician.call("vessel.set", vessel=name, contents_ul=contents, lot=lot, reason="")
                self.counts["new bottles"] += 1
        bench.commission()

    def _run(self, run):
        bench, agent, last = self.bench, self.bench.coordinator, None
        own_rules = "format = 1\n" + rule(run, "volume", 'vessels = "plate/*"', "max_ul = 290")
        agent.call("run.open", run=run, task=run, target={"lab": [60, -20, 10]}, rules=own_rules)
        warm = {"do": "set_temperature", "device": "heater", "celsius": 30, "lease_s": 600}
        self._carry_out(run, warm)
        for number in range(SAMPLES_A_RUN):
            recipe = {dye: round(self.random.uniform(5, 50), 1) for dye in DYES}
            water_ul = 300 if number % 24 == 23 else round(self.random.uniform(80, 120), 1)
            mix = {"do": "mix", "recipe_ul": {"water": water_ul, **recipe}}
            agent.check(mix)
            measure = {"do": "measure", "kind": ("colour", "spectrum")[number % 2]}
            record = self._carry_out(run, mix, measure)
            last = record if record["status"] == "done" and number % 2 == 0 else last
            bench.sleep(60)
            self._look()
        claim = {"action": last["id"], "results": {"lab": last["observations"][0]["lab"]}}
        agent.call("run.close", run=run, claim=claim)
        self.counts["runs"] += 1

    def _carry_out(self, run, *steps):
        record = self.bench.coordinator.run(*steps, run=run, reasoning="Nearer the target, I hope.")
        self.counts.update(["actions", record["status"]])
        return record
