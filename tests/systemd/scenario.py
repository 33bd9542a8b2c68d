"""Installs a simulated station under the systemd that boot.sh started, and mistreats it."""

import json
import os
import signal
import subprocess
import sys
import time
import urllib.request
from pathlib import Path

FOLDER, UNIT = Path("/var/lib/stationd/colour"), "stationd@colour"
STATIOND = [sys.executable, "-m", "edge"]
HEAT = {"do": "set_temperature", "device": "heater", "celsius": 40}
SHAKE = {"do": "set", "device": "shaker", "control": "rpm", "value": 500}
SHAKER = """
[devices.shaker]
kind = "instrument"
driver = "pylabrobot"
link = { address = "none://" }
options = { backend = "ShakerChatterboxBackend", min_rpm = 200, max_rpm = 1500 }
"""


def run(*command):
    return subprocess.check_output(command, text=True).strip()


def unit(key):
    return run("systemctl", "show", "--value", "-p", key, UNIT)


def call(method, **params):
    return json.loads(run(*STATIOND, "call", method, json.dumps(params)))


def truth():
    url = json.loads((FOLDER / "sim.json").read_text())["url"]
    with urllib.request.urlopen(f"{url}/truth") as answer:
        return json.load(answer)


def wait_until(condition):
    deadline = time.monotonic() + 90
    while not condition():
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.2)


def heat():
    run(*STATIOND, "commission", "--yes")
    wait_until(lambda: call("station.state")["devices"]["shaker"]["online"])
    record = call("action.submit", id=str(time.time()), steps=[HEAT, SHAKE], wait=True)
    assert record["status"] == "done", record
    assert truth()["heater_on"]


def comes_back_stopped_after(signal_number):
    heat()
    process = unit("MainPID")
    os.kill(int(process), signal_number)
    wait_until(lambda: not truth()["power"])
    wait_until(lambda: unit("MainPID") not in (process, "0") and unit("SubState") == "running")
    assert call("station.state")["mode"] == "stopped"
    assert not truth()["heater_on"]
    print(f"after {signal_number.name}: power was cut, and it was restarted, stopped")


def main():
    assert os.getppid() == 1 and Path("/out").is_dir(), "run it by boot.sh"
    run(*STATIOND, "init", "--dir=/tmp/bench", "--example=colour")
    with Path("/tmp/bench/station.toml").open("a") as file:
        file.write(SHAKER)
    print(run(*STATIOND, "install", "--dir=/tmp/bench"))
    assert unit("SubState") == "running"  # `systemctl start` returns only on READY=1
    os.environ["STATIOND_DIR"] = str(FOLDER)
    os.environ["STATIOND_TOKEN"] = run(*STATIOND, "token", "add", "test", "--role=technician")
    subprocess.Popen([*STATIOND, "sim", "--speed=100"], user="stationd-colour")
    wait_until(lambda: call("station.state")["devices"]["camera"]["online"])
    heat()
    print("ready, and commissioned inside its sandbox:", unit("StatusText"))

    rules, before = FOLDER / "rules.toml", call("station.state")["rules"]
    good = rules.read_text().replace("max_ul = 300", "max_ul = 250")
    rules.write_text(good.replace("max_ul", "max_lu"))
    assert subprocess.run(["systemctl", "reload", UNIT]).returncode
    assert call("station.state")["rules"] == before
    rules.write_text(good)
    run("systemctl", "reload", UNIT)
    wait_until(lambda: call("rules.get")["text"] == good)
    print("reload: bad rules were refused, and good ones applied")

    comes_back_stopped_after(signal.SIGSTOP)
    logged = len(Path("/out/daemon.log").read_text())
    comes_back_stopped_after(signal.SIGKILL)
    assert '"made_safe": true' in Path("/out/daemon.log").read_text()[logged:]
    print("a driver's child outlived the killed daemon, and made its device safe")

    heat()
    print(run(*STATIOND, "uninstall"))
    assert unit("Result") == "success" and not truth()["power"] and not truth()["heater_on"]
    print(run(*STATIOND, "journal", "verify"))
    print("passed")


if __name__ == "__main__":
    main()
