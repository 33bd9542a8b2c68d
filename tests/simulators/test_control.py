import json
import subprocess
import sys

import pytest
from aiohttp import ClientSession
from aiohttp.test_utils import TestClient as Client
from aiohttp.test_utils import TestServer as Server

from simulators.bench import Bench
from simulators.config import BenchError, parse_bench
from simulators.control import control_app
from tests.simulators.rig import TEXT, running


@pytest.mark.parametrize(
    ("path", "body", "cause"),
    [
        ("/fault", "{", "not JSON"),
        ("/fault", '{"kind": "flood"}', "kind:"),
        ("/fault", '{"kind": "silent"}', "device:"),
        ("/fault", '{"kind": "drift", "device": "pump-red"}', "gain:"),
        ("/fault", '{"kind": "drift", "device": "pump-red", "gain": NaN}', "gain:"),
        ("/fault", '{"kind": "ignore", "device": "pump-red", "command": "x"}', "command:"),
        ("/hand", '{"do": "empty", "vessel": "sink"}', "sink"),
    ],
)
async def test_a_bad_request_names_its_cause(tmp_path, path, body, cause):
    async with (
        running(tmp_path, "pump-red") as rig,
        Client(Server(control_app(rig.bench))) as client,
    ):
        response = await client.post(path, data=body)
        assert response.status == 400
        assert cause in (await response.json())["error"]


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("format = 1", "format = 2", "format"),
        ('"grbl"', '"marlin"', "devices.gantry.kind"),
        ("syringe_ul = 500", "syringe_ul = -1", "devices.pump-red.syringe_ul"),
        ('nozzle = "red"', 'nozzle = "pink"', "no nozzle 'pink'"),
    ],
)
def test_a_bad_bench_file_names_its_key(tmp_path, old, new, cause):
    with pytest.raises(BenchError, match=cause):
        Bench(parse_bench(TEXT.replace(old, new)), tmp_path)


async def test_the_process_replaces_stale_files_serves_and_cleans_up(tmp_path):
    (tmp_path / "bench.toml").write_text(TEXT, encoding="utf-8-sig", newline="\r\n")
    (tmp_path / "sim").mkdir()
    (tmp_path / "sim/pumps").symlink_to("gone")
    command = [sys.executable, "-m", "simulators", "--dir", tmp_path]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        try:
            assert process.stdout.readline()
            assert (tmp_path / "sim/pumps").is_char_device()
            async with ClientSession(json.loads((tmp_path / "sim.json").read_text())["url"]) as web:
                added = {"do": "add", "vessel": "plate/A1", "contents_ul": {"red": 50}}
                await web.post("/hand", json=added)
                await web.post("/fault", json={"kind": "door"})
                truth = await (await web.get("/truth")).json()
                assert (await (await web.get("/path")).json())["segments"] == []
            assert truth["vessels"]["plate/A1"]["contents_ul"] == {"red": 50}
            assert (truth["power"], truth["door_open"], truth["actuations"]) == (False, True, 0)
        finally:
            process.terminate()
    assert process.returncode == 0
    assert not (tmp_path / "sim.json").exists()
    assert not list((tmp_path / "sim").iterdir())
