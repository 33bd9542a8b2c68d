"""Clients that others wrote, against our simulators, which so cannot share our misreadings."""

import json
import subprocess
from contextlib import ExitStack
from pathlib import Path

import pytest

HERE = Path(__file__).parent
PYTHON = HERE.parents[1] / ".venv-peers/bin/python"


@pytest.fixture(scope="module")
def seen_by(bench):
    """The clients mostly sleep, so they are all started at once."""
    if not PYTHON.exists():
        pytest.skip("needs `make peers`")
    bench.hand("add", vessel="cup", contents_ul={"water": 1000})
    with ExitStack() as stack:
        clients = {}
        for script in (HERE / "clients").glob("*.py"):
            command = [PYTHON, "-I", script, (bench.folder / "sim" / script.stem).resolve()]
            client = subprocess.Popen(command, stdout=subprocess.PIPE, cwd=bench.folder)
            clients[script.stem] = stack.enter_context(client)
            stack.callback(client.kill)

        def seen_by(device):
            output, _ = clients[device].communicate(timeout=120)
            assert clients[device].returncode == 0
            return json.loads(output)

        yield seen_by
    assert bench.truth()["incidents"] == []


def delivered(bench, pump, *doses_ul):
    """What the pump's hidden gain and offset make of these doses."""
    truth = bench.truth(pump)
    return pytest.approx(sum(ul * truth["gain"] + truth["offset_ul"] for ul in doses_ul), rel=0.01)


def test_nesp_lib_doses_with_the_ne1000(bench, seen_by):
    assert seen_by("syringe") == {
        "firmware": [3, 928],
        "infused_ml": [0.5, 0.25],
        "settings": [14.43, 6, 0.25, 200],
        "too_fast": "refused",
    }
    assert bench.volume_ul("beaker") == delivered(bench, "syringe", 500, 250)


def test_matterlab_pumps_transfers_with_the_cavro(bench, seen_by):
    assert seen_by("selector") == {"port": 3, "volume_ml": pytest.approx(0.1, abs=1e-4)}
    assert bench.volume_ul("vial") == delivered(bench, "selector", 200)
    assert bench.volume_ul("drain") == 0


def test_pylabrobot_weighs_tares_and_zeroes(bench, seen_by):
    load, nothing = (pytest.approx(grams, abs=0.002) for grams in (0.997, 0))
    assert seen_by("balance") == {
        "serial_number": "B-07",
        "gross": load,
        "tare": load,
        "net": nothing,
        "cleared": load,
        "zeroed": nothing,
    }


def test_ika_control_heats_and_stirs(bench, seen_by):
    seen = seen_by("hotplate")
    assert seen == {"name": "RCT digital", "setpoint": 60, "rpm": 300, "heating": True}
    truth = bench.truth("hotplate")
    assert (truth["running"], truth["setpoint_celsius"], truth["rpm"]) == (True, 60, 300)
