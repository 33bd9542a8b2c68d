"""stationd beside its peers, in one run. `make bench` installs the peers and runs this."""

import argparse
import json
import random
import subprocess
import tempfile
import time
import urllib.request
from contextlib import contextmanager, suppress
from pathlib import Path
from statistics import median

from benchmarks.measuring import (
    WAIT,
    fresh_plate,
    memory_mib,
    mixes,
    serial_only,
    station,
    time_start,
    timed,
)
from edge.files.ports import free_ports
from harness.rig import CHECKOUT

SCRIPTS = Path(__file__).with_name("peers")
ROUNDS, WAITS, CHECKS, STARTS = 5, 200, 5, 7
SETTLE_S = 3


class Peers:
    def __init__(self, environments):
        self._environments = environments

    def command(self, peer, *arguments):
        script = SCRIPTS / f"{peer}_peer.py"
        return [self._environments / peer / "bin" / "python", script, *map(str, arguments)]

    def timings(self, peer, *arguments):
        printed = subprocess.check_output(self.command(peer, *arguments), text=True)
        return json.loads(printed.splitlines()[-1])

    @contextmanager
    def running(self, peer, *arguments, **options):
        with subprocess.Popen(self.command(peer, *arguments), **options) as process:
            try:
                yield process
            finally:
                process.kill()


def row(work, ours, unit, peer=None, theirs=None):
    beside = f" | {peer} {theirs:.4g} {unit} | ratio {ours / theirs:.2f}" if peer else ""
    print(f"{work}: {ours:.4g} {unit}{beside}", flush=True)


def waits_and_checks(peers):
    """The two take turns, so that a slow spell of the machine falls on both."""
    port, rng, pipe = free_ports(1)[0], random.Random(1), subprocess.PIPE
    ours, theirs = [], []
    with station() as rig, peers.running("sila2", "serve", port, stdin=pipe, stdout=pipe) as sila:
        coordinator = rig.start().coordinator
        fresh_plate(rig)
        sila.stdout.readline()
        for _ in range(ROUNDS):
            ours += [timed(lambda: coordinator.do(WAIT)) for _ in range(WAITS)]
            theirs += peers.timings("sila2", "time", port, WAITS)
        row("A wait of 0 s", 1000 * median(ours), "ms", "sila2", 1000 * median(theirs))

        def check(steps):
            result = coordinator.check(*steps)
            assert result["allowed"] and "lab" in result["predicted"]["vessels"]["plate/H12"]

        ours, theirs = [], []
        for _ in range(ROUNDS):
            plates = [mixes(rng) for _ in range(CHECKS)]
            ours += [timed(lambda steps=steps: check(steps)) for steps in plates]
            theirs += peers.timings("pylabrobot", CHECKS)
        row("A check of 96 mixes", 1000 * median(ours), "ms", "PyLabRobot", 1000 * median(theirs))


def flowchem_start(peers):
    port, opener = free_ports(1)[0], urllib.request.build_opener(urllib.request.ProxyHandler({}))
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with tempfile.TemporaryDirectory() as folder:
        began = time.perf_counter()
        with peers.running("flowchem", port, cwd=folder, **quiet) as process:
            while process.poll() is None:
                with suppress(OSError), opener.open(f"http://127.0.0.1:{port}/fake/"):
                    return time.perf_counter() - began
                time.sleep(0.02)
    raise RuntimeError("flowchem did not start")


def serial_station(peers):
    pipe = subprocess.PIPE
    with station() as rig, peers.running("sila2", "serve", 0, stdin=pipe, stdout=pipe) as sila:
        serial_only(rig).start()
        sila.stdout.readline()
        time.sleep(SETTLE_S)
        row("Idle, serial devices", memory_mib(rig.daemon), "MiB", "sila2", memory_mib(sila))
        pairs = [(time_start(rig), flowchem_start(peers)) for _ in range(STARTS)]
        ours, theirs = map(median, zip(*pairs, strict=True))
        row("Start to first answer", ours, "s", "flowchem", theirs)


def streaming_memory(peers):
    with station() as rig:
        viewer = rig.start().connect("observer")
        viewer.call("events.subscribe", topics=["action", "observation", "station", "sensor"])
        viewer.call("frames.subscribe", fps=30)
        by_camera = {"do": "measure", "kind": "colour", "device": "camera"}
        for step in mixes(random.Random(1))[:20]:
            rig.coordinator.submit(step, {"do": "measure", "kind": "spectrum"}, by_camera)
        readings, until = [], time.monotonic() + 30
        while time.monotonic() < until:
            viewer.notification()
            readings.append(memory_mib(rig.daemon))
        row("The colour example streaming, at its most", max(readings), "MiB")


def main():
    parts = (waits_and_checks, serial_station, streaming_memory)
    by_name = {part.__name__: part for part in parts}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peers", type=Path, default=CHECKOUT / ".venv-bench")
    parser.add_argument("--only", choices=by_name)
    options = parser.parse_args()
    for part in [by_name[options.only]] if options.only else parts:
        part(Peers(options.peers))


if __name__ == "__main__":
    main()
