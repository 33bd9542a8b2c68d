"""Whether the memory that a real daemon gains with refits is in use, or is the allocator's slack.

Each plate is 40 mixes and spectra, then a check of every pump, which brings a refit.
"""

import argparse
import json
import random
import resource
import signal
import sys
from pathlib import Path

from benchmarks.heap import heap, trimmed_mib
from benchmarks.measuring import WELLS, fresh_plate, mixes, station
from harness.probed_daemon import MEMORY_CAP_BYTES
from harness.rig import wait_until

REAGENTS = ("red", "green", "blue", "water")
CHECKS = [{"do": "calibrate", "device": f"pump-{dye}", "check_only": True} for dye in REAGENTS]


def probed_daemon(answers, allocator):
    from edge.cli.main import main
    from edge.sharing import allocator as tuning

    def answer(found):
        (draft := answers.with_suffix(".new")).write_text(json.dumps(found))
        draft.replace(answers)

    resource.setrlimit(resource.RLIMIT_DATA, (MEMORY_CAP_BYTES, MEMORY_CAP_BYTES))
    if allocator == "untuned":
        tuning.keep_no_spare_memory = lambda: None
    signal.signal(signal.SIGUSR1, lambda *_: answer(heap()))
    signal.signal(signal.SIGUSR2, lambda *_: answer({"resident_mib": trimmed_mib()}))
    main()


def measure(plates, allocator):
    with station(guard_ms=2000) as rig:
        rig.drop_devices("camera")
        rig.start().end_daemon()
        answers, rng = rig.directory / "heap.json", random.Random(1)
        rig.start_daemon([sys.executable, "-m", __spec__.name, "--daemon", answers, allocator])
        rig.commission()

        def ask(question):
            answers.unlink(missing_ok=True)
            rig.daemon.send_signal(question)
            wait_until(answers.exists)
            return answers.read_text()

        print(f"{allocator}, at first: {ask(signal.SIGUSR1)}", flush=True)
        for plate in range(1, plates + 1):
            for mix in mixes(rng, WELLS[:40]):
                rig.coordinator.do(mix, {"do": "measure", "kind": "spectrum"})
            rig.technician.do(*CHECKS)
            rig.coordinator.do(*mixes(rng, WELLS[40:41]))  # a step waits for the refit
            fresh_plate(rig)
            print(f"{allocator}, after plate {plate}: {ask(signal.SIGUSR1)}", flush=True)
        print(f"{allocator}, after malloc_trim: {ask(signal.SIGUSR2)}", flush=True)


if __name__ == "__main__":
    if sys.argv[1:2] == ["--daemon"]:
        del sys.argv[1]
        probed_daemon(Path(sys.argv.pop(1)), sys.argv.pop(1))
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--plates", type=int, default=6)
    parser.add_argument(
        "--allocator", choices=["tuned", "untuned"], default="tuned", help="1.0.0's was untuned."
    )
    measure(**vars(parser.parse_args()))
