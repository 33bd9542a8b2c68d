"""A station's folder, used as a lab uses one: through the command line and the WebSocket."""

import json
import lzma
import os
import re
import subprocess
import sys
import tarfile
import time
import urllib.request
from contextlib import ExitStack
from pathlib import Path

from harness import forks
from harness.ports import HeldPorts
from stationd_client import Client

CHECKOUT = Path(__file__).resolve().parents[2]
PINNED = Path(__file__).with_name("1.0.0")
EXAMPLES = ("colour", "ph", "pka", "sequence")
TOPICS = ("action", "observation", "operation", "station")
_DEVICE_PORT = re.compile(r"(?<=://127\.0\.0\.1:)\d+")


def wait_until(condition, timeout_s=90):
    deadline = time.monotonic() + timeout_s
    while not (result := condition()):
        assert time.monotonic() < deadline, f"timed out waiting for {condition}"
        time.sleep(0.02)
    return result


def pinned(name):
    return json.loads(lzma.decompress((PINNED / f"{name}.json.xz").read_bytes()))


def unpack(example, directory):
    """Gives `station/`, `backup.zip`, `tokens.json` and `answers.json`."""
    with tarfile.open(PINNED / f"{example}.tar.xz") as archive:
        for member in archive:
            path = directory / member.name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(archive.extractfile(member).read())
            path.chmod(member.mode)


class StationFolder(ExitStack):
    """Leaving it ends the processes that it started."""

    def __init__(self, root, tokens, checkout=CHECKOUT):
        super().__init__()
        self.root, self.tokens, self._checkout = root, tokens, checkout
        self._ports, self._clients = self.enter_context(HeldPorts()), {}
        self.daemon = None

    def cli(self, *arguments, role="technician"):
        if self._checkout == CHECKOUT:
            done = forks.run("edge", arguments, self._environment(role))
        else:
            command = [sys.executable, "-P", "-m", "edge", *map(str, arguments)]
            done = subprocess.run(
                command, env=self._environment(role), capture_output=True, text=True
            )
        assert done.returncode == 0, (arguments, done.stdout, done.stderr)
        return done.stdout

    def edit(self, file, old, new):
        path = self.root / file
        path.write_text(re.sub(old, new, path.read_text()))

    def take_free_ports(self):
        """Another program may have the ports that the files name."""
        olds = {
            int(each) for each in _DEVICE_PORT.findall((self.root / "station.toml").read_text())
        }
        for old, new in zip(olds, self._ports.take(len(olds), barred=olds), strict=True):
            self.edit("station.toml", rf"(?<=127\.0\.0\.1:){old}\b", str(new))
            self.edit("bench.toml", rf"(?<=port = ){old}\b", str(new))

    def start_bench(self):
        process = self.spawn("sim", "-m", "edge", "sim", "--speed=1000", "--seed=1")
        self._bench_url = self._url_in("sim.json", process, "sim")

    def start_daemon(self):
        self.daemon = self.spawn("run", "-m", "edge", "run")
        self.url = self._url_in("state/endpoint.json", self.daemon, "run")

    def end_daemon(self):
        while self._clients:
            self._clients.popitem()[1].close()
        if self.daemon:
            self.daemon.terminate()
            self.daemon.wait(30)

    def __exit__(self, *exception):
        try:
            self.end_daemon()
        finally:
            super().__exit__(*exception)

    def client(self, role):
        if role not in self._clients:
            self._clients[role] = Client(self.url, token=self.tokens[role])
        return self._clients[role]

    def call(self, role, method, /, **params):
        return self.client(role).call(method, **params)

    def read(self, method, /, **params):
        return self.call("observer", method, **params)

    def pages(self, method, key, **params):
        """Every item of a list that comes newest first, oldest first."""
        page = self.read(method, **params)
        found = page[key]
        while page["next"]:
            page = self.read(method, **params, before=page["next"])
            found += page[key]
        return found[::-1]

    def get(self, path):
        headers = {"Authorization": f"Bearer {self.tokens['observer']}"}
        return _fetch(
            "http" + self.url.removeprefix("ws").removesuffix("/ws") + path, None, headers
        )

    def bench(self, path, **body):
        return json.loads(
            _fetch(self._bench_url + path, json.dumps(body).encode() if body else None)
        )

    def spawn(self, name, *arguments):
        with self._log(name).open("a") as log:
            if self._checkout == CHECKOUT and arguments[0] == "-m":
                process = forks.Fork(arguments[1], arguments[2:], self._environment(), log.name)
            else:
                command = [sys.executable, "-P", *arguments]
                process = subprocess.Popen(command, env=self._environment(), stdout=log, stderr=log)
        self.callback(process.wait)
        self.callback(process.terminate)
        return process

    def _log(self, name):
        return self.root.with_name(f"{self.root.name}-{name}.log")

    def _url_in(self, file, process, name):
        path = self.root / file
        wait_until(lambda: path.exists() or process.poll() is not None)
        assert path.exists(), self._log(name).read_text()
        return json.loads(path.read_text())["url"]

    def _environment(self, role="technician"):
        kept = {key: value for key, value in os.environ.items() if not key.startswith("STATIOND_")}
        return {
            **kept,
            "PYTHONPATH": str(self._checkout),
            "STATIOND_DIR": str(self.root),
            "STATIOND_TOKEN": self.tokens.get(role, ""),
        }


def _fetch(url, data, headers=None):
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with direct.open(urllib.request.Request(url, data, headers or {})) as answer:
        return answer.read()


def answers_of(station):
    """All that a daemon which has just started, with no bench, says of its past."""
    runs = station.pages("run.list", "runs")
    answers = {
        "state": station.read("station.state"),
        "describe": station.read("station.describe"),
        "rules": station.read("rules.get"),
        "records": {each["id"]: each for each in station.pages("action.list", "actions")},
        "runs": {each["run"]: each for each in runs},
        "histories": {each["run"]: station.read("run.history", run=each["run"]) for each in runs},
        "events": {
            str(event["seq"]): event
            for topic in TOPICS
            for event in station.pages("events.history", "events", topic=topic)
        },
        "reports": {},
    }
    for run in answers["runs"]:
        out = station.root.with_name(f"report-{run}")
        station.cli("report", run, "--out", out)
        answers["reports"][run] = json.loads((out / "report.json").read_text())
    return answers
