"""Several coordinators, streams and a random fault every few seconds, for half an hour."""

import argparse
import random
import resource
import threading
import time
from collections import Counter
from pathlib import Path

from benchmarks.measuring import fresh_plate, memory_mib, station, status_of
from harness.probed_daemon import MEMORY_CAP_BYTES
from harness.rig import dispense, move, wait_until
from protocol.records import OPEN_STATUSES

DYES = ("red", "green", "blue", "water")
PUMPS = tuple(f"pump-{dye}" for dye in DYES)
SERIAL = (*PUMPS, "gantry", "balance", "heater")
READY_WITHIN_S = 20
FAULTS = {
    "drop_reply": (*PUMPS, "gantry", "heater"),
    "ignore": (*PUMPS, "gantry", "heater"),
    "delay_reply": SERIAL,
    "silent": (*SERIAL, "io", "reader", "camera"),
    "unplug": (*SERIAL, "io", "reader", "camera"),
    "power_cycle": (*SERIAL, "io", "reader"),
    "freeze": ("camera",),
    "estop": (None,),
    "door": (None,),
}


def any_steps(rng):
    recipe = {dye: round(rng.uniform(5, 70), 1) for dye in rng.sample(DYES, rng.randint(1, 4))}
    mix = {"do": "mix", "recipe_ul": recipe}
    return rng.choice(
        [
            [mix, {"do": "measure", "kind": rng.choice(["colour", "spectrum"])}],
            [mix, {"do": "measure", "kind": "colour", "device": "camera"}],
            [dispense(rng.choice(DYES), f"plate/A{rng.randint(1, 4)}", rng.uniform(1, 200))],
            [move(rng.uniform(0, 300), rng.uniform(0, 200), rng.uniform(20, 120))],
            [{"do": "set_temperature", "device": "heater", "celsius": 30, "lease_s": 1}],
        ]
    )


class Soak:
    def __init__(self, rig, seed):
        self.rig, self.random = rig, random.Random(seed)
        self.over, self.working = threading.Event(), threading.Event()
        self.records, self.counts, self.problems = {}, Counter(), []
        self.heard_ended, self.began = set(), time.monotonic()

    def coordinate(self, number):
        caller, rng = self.rig.connect("coordinator"), random.Random(number)
        while self.working.wait() and not self.over.is_set():
            record = caller.run(*any_steps(rng))
            self.records[record["id"]] = record["status"]
            time.sleep(0.2 if record["status"] != "done" else 0)

    def listen(self):
        caller, last_seq = self.rig.connect("observer"), 0
        caller.call("events.subscribe", topics=["action", "station", "sensor"], after=0)
        caller.call("frames.subscribe", fps=5)
        while not (self.over.is_set() and self.records.keys() <= self.heard_ended):
            message = caller.notification()
            if isinstance(message, bytes) or (event := message["params"])["topic"] == "frame":
                self.counts["frame messages"] += 1
                continue
            assert event["seq"] > last_seq
            last_seq, data = event["seq"], event["data"]
            if event["topic"] == "action" and data["status"] not in OPEN_STATUSES:
                self.heard_ended.add(data["id"])
            elif data.get("event") == "stopped" and "heartbeat" in data["cause"]:
                self.problems.append(f"a false guard trip: {data['cause']}")

    def upset(self):
        kind = self.random.choice(list(FAULTS))
        details = {"seconds": self.random.uniform(0.1, 1.5)} if kind == "delay_reply" else {}
        self.rig.fault(kind, self.random.choice(FAULTS[kind]), **details)
        self.counts["faults"] += 1
        time.sleep(self.random.uniform(0.3, 2))
        self.rig.fault("clear")
        if kind in ("estop", "door"):
            self.rig.fault("reset_button")

    def tend(self):
        """What a technician would do, until the station is ready again."""
        rig, refusals = self.rig, []
        until = time.monotonic() + READY_WITHIN_S
        while time.monotonic() < until:
            wait_until(lambda: rig.state()["mode"] != "busy", 120)
            state = rig.state()
            for action in state["unknown"]:
                rig.technician.call("action.reconcile", id=action, outcome="done", reason="soak")
            if sum(held["volume_ul"][1] > 0 for held in state["vessels"].values()) > 70:
                fresh_plate(rig)
            self._replenish(state["vessels"])
            if not (jobs := rig.technician.call("station.commissioning")["jobs"]):
                return
            if jobs[0]["method"] == "action.submit":
                if refusals := rig.technician.run(*jobs[0]["params"]["steps"])["violations"]:
                    self.counts.update(f"job refused: {each['rule']}" for each in refusals)
                    # A device that was just plugged in again takes a moment to reconnect.
                    time.sleep(0.1)
            else:
                rig.technician.call(jobs[0]["method"], **jobs[0]["params"])
        self.problems.append(f"it could not be made ready: {jobs[0]['title']} {refusals}")

    def _replenish(self, vessels):
        for name, held in vessels.items():
            low, high = held["volume_ul"]
            refill = name.startswith("bottle-") and low < 30_000
            if refill or (name in ("cup", "waste") and high > 20_000):
                self.rig.hand("refill" if refill else "empty", vessel=name)
                contents = {name.removeprefix("bottle-"): 90_000} if refill else {}
                self.rig.technician.call("vessel.set", vessel=name, contents_ul=contents, reason="")

    def report(self, minute):
        """As it goes, so that a run which is cut short has still said something."""
        daemon = self.rig.daemon
        handles = len(list(Path(f"/proc/{daemon.pid}/fd").iterdir()))
        print(
            f"{minute} min: {memory_mib(daemon):.1f} MiB, {status_of(daemon, 'Threads')} threads, "
            f"{handles} file handles; {len(self.records)} actions, {self.counts['faults']} faults, "
            f"{len(self.problems)} problems",
            flush=True,
        )

    def run(self, minutes):
        threads = [
            threading.Thread(target=self.coordinate, args=[n], daemon=True) for n in range(3)
        ]
        listener = threading.Thread(target=self.listen, daemon=True)
        for thread in (*threads, listener):
            thread.start()
        for minute in range(1, minutes + 1):
            while time.monotonic() < self.began + 60 * minute:
                self.working.set()
                time.sleep(self.random.uniform(0.5, 3))
                self.upset()
                self.working.clear()
                self.tend()
            self.report(minute)
        if not all(thread.is_alive() for thread in (*threads, listener)):
            self.problems.append("a client failed")
        self.over.set()
        self.working.set()
        for thread in (*threads, listener):
            thread.join(60)
        self._audit()

    def _audit(self):
        rig = self.rig
        self.problems += rig.truth()["incidents"]
        self.problems += [
            f"{lost} was never heard of" for lost in self.records.keys() - self.heard_ended
        ]
        for action, status in self.records.items():
            self.counts[status] += 1
            now = rig.observer.call("action.get", id=action)["status"]
            if now != status != "unknown":
                self.problems.append(f"{action} was {status}, and is {now}")
        if (verified := rig.cli("journal", "verify")).returncode:
            self.problems.append(verified.stderr)
        if "Traceback" in rig.log():
            self.problems.append(rig.log().partition("Traceback")[2][:2000])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=int, default=30)
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    with station(seed=options.seed) as rig:
        for process in (rig.start().daemon, rig.sim):
            resource.prlimit(process.pid, resource.RLIMIT_DATA, (MEMORY_CAP_BYTES,) * 2)
        soak = Soak(rig, options.seed)
        soak.run(options.minutes)
    print(dict(soak.counts))
    print(f"{len(soak.problems)} problems", *soak.problems[:20], sep="\n")
    raise SystemExit(bool(soak.problems))


if __name__ == "__main__":
    main()
