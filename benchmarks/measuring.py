"""What the benchmarks of the running daemon share."""

import resource
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

from harness.rig import Rig, rule

WAIT = {"do": "wait", "seconds": 0}
WELLS = [f"plate/{row}{column}" for column in range(1, 13) for row in "ABCDEFGH"]


@contextmanager
def station(**options):
    """The colour example, not yet started, with the guard's usual timeout."""
    with tempfile.TemporaryDirectory() as directory:
        rig = Rig(Path(directory), **{"guard_ms": 500, **options})
        try:
            yield rig
        finally:
            rig.close()


def serial_only(rig):
    """Leaves the guard, the gantry, four pumps and the balance."""
    rig.drop_devices("heater", "io", "reader", "camera")
    kept = rule("well-fill", "volume", 'vessels = "plate/*"', "max_ul = 300")
    rig.folder.rules_file.write_text(f"format = 1\n{kept}")
    return rig


def commission_quickly(rig):
    """At real speed, weighing the pumps would take minutes."""
    technician = rig.technician
    technician.call("station.reset", reason="benchmark")
    technician.do({"do": "home"})
    for dye in ("red", "green", "blue", "water"):
        technician.call("vessel.set", vessel=f"bottle-{dye}", contents_ul={dye: 9e4}, reason="")
        technician.call("calibration.record", device=f"pump-{dye}", gain=1, reason="")
        technician.do({"do": "prime", "device": f"pump-{dye}"})


def fresh_plate(rig):
    rig.hand("replace_plate")
    rig.technician.call("labware.replace", labware="plate", reason="benchmark")


def mixes(rng, wells=WELLS):
    """New recipes every time, since the station remembers its predictions."""
    return [
        {
            "do": "mix",
            "to": well,
            "recipe_ul": {
                "water": round(rng.uniform(60, 100), 1),
                **{dye: round(rng.uniform(10, 60), 1) for dye in ("red", "green", "blue")},
            },
        }
        for well in wells
    ]


def timed(work):
    began = time.perf_counter()
    work()
    return time.perf_counter() - began


def processor_s(*arguments):
    """Of one `stationd` command, with its start; and what it printed."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    command = [sys.executable, "-m", "edge", *map(str, arguments)]
    output = subprocess.check_output(command)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime, output


def status_of(process, key):
    """A number from the kernel's account of a process, such as `VmRSS` in KiB, or `Threads`."""
    lines = Path(f"/proc/{process.pid}/status").read_text().splitlines()
    return next(int(line.split()[1]) for line in lines if line.startswith(f"{key}:"))


def memory_mib(process):
    return status_of(process, "VmRSS") / 1024


def time_start(rig):
    """From starting the process to its first answer."""
    rig.end_daemon()
    return timed(lambda: (rig.start_daemon(), rig.state()))
