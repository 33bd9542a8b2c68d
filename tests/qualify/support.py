import asyncio
import json
from contextlib import contextmanager

from drivers.traces.entries import as_lines
from edge.qualify.qualification import qualify
from edge.qualify.smallest import Choice
from harness.rig import Rig
from stationd_client.connection import open_connection
from tests.flow.benches import files_of, tables
from tests.solids.bench import DOSER_REAL, DOSER_TOLD, furnish

STAGES = ["identity", "readings", "action", "read-back", "halt", "reconnection"]
SPECTROMETER = {
    "bench.toml": '\n[devices.sts]\nkind = "ocean_sts"\nport = "sim/sts"\nvessel = "beaker"\n'
    'serial_number = "S01"\n',
    "station.toml": '\n[devices.sts]\nkind = "reader"\ndriver = "ocean-sts"\nvessels = "beaker"\n'
    'link = { address = "sim/sts" }\n',
}


@contextmanager
def uncommissioned(directory, example):
    rig = Rig(directory, example={"flow": "colour", "powder": "sequence"}.get(example, example))
    for file, text in files_of(*tables(guard_ms=2000)).items() if example == "flow" else ():
        rig.write(file, text)
    for file, text in SPECTROMETER.items() if example == "ph" else ():
        rig.write(file, rig.read(file) + text)
    if example == "opentrons":
        rig.drop_devices("camera")
    if example == "powder":
        furnish(rig, DOSER_TOLD, DOSER_REAL)
    try:
        yield rig.start(commission=False)
    finally:
        rig.close()


def qualified(rig, device, agree=lambda question: True, **choice):
    """What the command does, without its start-up time."""

    async def asked(question):
        return agree(question)

    async def work():
        async with open_connection(rig.url, rig.tokens["technician"]) as station:
            return await qualify(station, device, Choice(**choice), asked, lambda result: None)

    return asyncio.run(work())


def statuses(report):
    assert [stage["stage"] for stage in report["stages"]] == STAGES
    return [stage["status"] for stage in report["stages"]]


def saved(trace, folder):
    (folder / "trace.jsonl").write_text(as_lines(trace))
    return folder / "trace.jsonl"


def written(folder):
    (report,), traces = folder.glob("*.report.json"), list(folder.glob("*.trace.jsonl"))
    return json.loads(report.read_text()), traces[0] if traces else None
