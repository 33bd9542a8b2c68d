"""The copy, with the real daemon. Listeners of ours stand at the station's real addresses."""

import os
import re
import select
import socket
import subprocess
import sys
import tomllib
from contextlib import ExitStack

import pytest

from edge.files.folder import Folder
from edge.files.toml_file import FileError
from edge.simulation.copy import write_copy
from edge.simulation.wiring import KEPT
from harness.forked_station import ForkedStation
from harness.rig import CHECKOUT, STATIOND, dispense
from harness.toml import as_toml
from protocol.devices import BaseDevice
from protocol.station import StationFile
from stationd_client.testing import SimulatedStation
from tests.own_station.support import copy_of, table_in, without_bench
from tests.profiles.support import example


class RealDevices(ExitStack):
    """Sockets and terminals that answer nothing, and show whether anyone came."""

    def __init__(self):
        super().__init__()
        self._ends = []

    def port(self):
        self._ends.append(self.enter_context(socket.create_server(("127.0.0.1", 0))))
        return self._ends[-1].getsockname()[1]

    def at(self, address):
        if "://" in address:
            return re.sub(r":\d+", f":{self.port()}", address)
        near, far = os.openpty()
        self.callback(os.close, far)
        self._ends.append(self.enter_context(os.fdopen(near, "rb")))
        return os.ttyname(far)

    @property
    def visited(self):
        return select.select(self._ends, [], [], 0)[0]


def made_real(name, directory, real):
    """As a lab has it: real addresses, secrets that CI lacks, and a life of its own."""
    without_bench(name, directory)
    told = table_in(directory / "station.toml") | {"simulated": False}
    links = [each["link"] for each in told["devices"].values() if "link" in each]
    moved = {address: real.at(address) for address in {link["address"] for link in links}}
    for link in links:
        link["address"] = moved[link["address"]]
    if reader := told["devices"].get("reader"):
        secrets = dict.fromkeys(("server_certificate", "certificate", "private_key"), "absent.pem")
        reader["options"]["security"] = secrets
    told["server"] = {"port": real.port(), "certificate_file": "a.pem", "key_file": "a.key"}
    told["upstream"] = {"url": f"ws://127.0.0.1:{real.port()}/ws", "token_file": "absent"}
    (directory / "station.toml").write_text(as_toml(told))
    (directory / "state").mkdir()
    for file in ("state/journal.sqlite", "state/tokens.json", "journal.mark", "sim.json"):
        (directory / file).write_text("the real station's")
    (directory / "technician.py").write_text("raise SystemExit('the lab has its own')")
    return directory


def contents(directory):
    files = (path for path in directory.rglob("*"))
    return {path: (path.stat().st_mtime_ns, path.is_file() and path.read_bytes()) for path in files}


def test_a_real_station_is_commissioned_and_used_and_nothing_real_is_touched(tmp_path):
    with RealDevices() as real:
        before = contents(ours := made_real("colour", tmp_path / "ours", real))
        with ForkedStation(tmp_path / "copy", station=ours, speed=1000) as copy:
            station = copy.client()
            look = [{"do": "measure", "kind": "colour", "device": d} for d in ("reader", "camera")]
            mix = {"do": "mix", "recipe_ul": {"red": 50, "water": 150}}
            record = station.execute([mix, *look]).require_done()
            true = copy.truth()["vessels"][record.vessels[0]]
            assert true["contents_ul"]["red"] == pytest.approx(50, abs=2)
            for seen in record.observations[-2:]:
                assert seen["provenance"]["kind"] == "sim"
                assert seen["lab"] == pytest.approx(true["lab"], abs=10)
            copy.set_reading("io", "door_closed", 0)
            refused = station.execute([dispense("red", "plate/B1", 20)])
            assert refused.status == "refused" and "io.door_closed" in str(refused.violations)
            assert copy.truth()["incidents"] == []
        assert real.visited == [] and contents(ours) == before


@pytest.mark.parametrize("name", ["opentrons", "coupling", "sequence"])
def test_no_real_address_is_left_in_the_copy(name, tmp_path):
    with RealDevices() as real:
        ours = made_real(name, tmp_path / "ours", real)
        secrets = re.findall(
            r"/dev/pts/\d+|:\d{5}|absent|a\.key", (ours / "station.toml").read_text()
        )
        copy = "".join(path.read_text() for path in copy_of(ours).glob("*.toml"))
        assert len(secrets) > 5 and [each for each in secrets if each in copy] == []


def test_each_key_of_the_station_file_is_known_to_be_harmless_or_is_replaced():
    """A new key is left out of the copy, or copied with its device, until someone has judged it."""
    assert StationFile.model_fields.keys() == {*KEPT, "simulated", "server", "upstream", "devices"}
    assert BaseDevice.model_fields.keys() == {"driver", "link", "identity", "poll_s", "options"}


def test_a_copy_never_replaces_a_station(tmp_path):
    without_bench("ph", ours := tmp_path / "ours")
    before = contents(ours)
    with pytest.raises(FileError, match="already exists"):
        write_copy(Folder(ours), ours)
    with pytest.raises(FileExistsError), SimulatedStation(ours, station=ours):
        pass
    assert contents(ours) == before


def blocks(page, language):
    return re.findall(rf"(?s)```{language}\n(.*?)```", (CHECKOUT / "docs" / page).read_text())


@pytest.fixture
def project(tmp_path):
    """Only what the manual shows."""
    (station := tmp_path / "project/station").mkdir(parents=True)
    (small,) = blocks("station-file.md", "toml")
    (station / "station.toml").write_text(small + example("[devices.stirrer]"))
    (station / "stirrer.toml").write_text(example("Example stirrer"))
    (station / "rules.toml").write_text("format = 1\n" + example("gentle-stirring"))
    return station.parent


def test_another_project_tests_its_own_station_with_no_simulator_written(project, tmp_path):
    (project / "pytest.ini").write_text(blocks("ci.md", "ini")[0])
    (project / "test_ours.py").write_text(blocks("ci.md", "python")[1])
    # What pip writes, since an editable install keeps the entry points of the day it was made.
    (installed := tmp_path / "site/stationd-1.dist-info").mkdir(parents=True)
    declared = tomllib.loads((CHECKOUT / "pyproject.toml").read_text())["project"]["entry-points"]
    ((name, module),) = declared["pytest11"].items()
    (installed / "entry_points.txt").write_text(f"[pytest11]\n{name} = {module}\n")
    (installed / "METADATA").write_text("Name: stationd\nVersion: 1\n")
    path = os.pathsep.join(map(str, (installed.parent, CHECKOUT)))
    done = subprocess.run(
        [sys.executable, "-m", "pytest", f"--basetemp={tmp_path / 'scratch'}"],
        cwd=project,
        env={"PATH": os.environ["PATH"], "PYTHONPATH": path},
        capture_output=True,
        text=True,
    )
    assert "1 passed" in done.stdout, done.stdout + done.stderr


def test_a_pump_that_reaches_no_balance_is_certified_and_doses(project, tmp_path):
    station = project / "station"
    (station / "bench.toml").write_text(blocks("simulator.md", "toml")[0])
    rules = 'format = 1\n[[rule]]\nname = "sound"\nkind = "calibration"\ndevices = "pump"\n'
    with ForkedStation(
        tmp_path / "copy", station=station, rules=rules, speed=1000, technician=False
    ) as copy:
        fill = {"vessel": "syringe", "contents_ul": {"lye": 5000}, "reason": "loaded"}
        copy.client("technician").call("vessel.set", **fill)
        copy.client().execute([dispense("lye", "beaker", 400)]).require_done()
        truth = copy.truth()
        assert truth["vessels"]["beaker"]["volume_ul"] == pytest.approx(400, rel=0.01)
        assert truth["vessels"]["syringe"]["volume_ul"] == pytest.approx(100, abs=5)
        assert truth["devices"]["stirrer"]["readings"]["speed"] == 3


def test_the_command_says_where_the_copy_is_and_what_to_run(project, tmp_path):
    command = [*STATIOND, "sim", f"--dir={project / 'station'}"]
    environment = {**os.environ, "TMPDIR": str(tmp_path), "PYTHONPATH": str(CHECKOUT)}
    with subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, text=True) as sim:
        try:
            said = ""
            while "is running" not in said and (line := sim.stdout.readline()):
                said += line
            (copy,) = tmp_path.glob("stationd-sim-*")
            assert f"export STATIOND_DIR={copy};" in said and "stationd commission" in said
            assert (copy / "sim.json").exists() and not (project / "station/sim.json").exists()
        finally:
            sim.terminate()
