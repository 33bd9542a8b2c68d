"""The real daemon and the simulated bench, each in a process of its own."""

import asyncio
import json
import os
import signal
import subprocess
import sys
import time
import urllib.request
from contextlib import AsyncExitStack
from itertools import count
from pathlib import Path

from edge.api.tokens import Tokens
from edge.files.examples import write_example
from edge.files.folder import Folder
from harness import forks
from harness.ports import HeldPorts
from harness.shorthand import CallerShorthand, RulesShorthand
from harness.station_files import StationFiles
from stationd_client.connection import open_connection

CHECKOUT = Path(__file__).resolve().parents[1]
STATIOND = [sys.executable, "-m", "edge"]
ROLES = ("observer", "coordinator", "technician", "safety_officer", "loader")

_WEIGH_AFTER_USES = 50
_ids = count(1)


def new_id():
    return f"test-{next(_ids)}"


def wait_until(condition, timeout_s=30, what=None):
    """It asks less often as time goes by, since a station's state takes milliseconds to give."""
    began = time.monotonic()
    while not (result := condition()):
        waited_s = time.monotonic() - began
        assert waited_s < timeout_s, f"timed out waiting for {what or condition}"
        time.sleep(min(max(0.02, waited_s / 20), 0.1))
    return result


def dispense(reagent, to, volume_ul):
    return {"do": "dispense", "reagent": reagent, "to": to, "volume_ul": volume_ul}


def move(x_mm, y_mm, z_mm):
    return {"do": "move", "x_mm": x_mm, "y_mm": y_mm, "z_mm": z_mm}


def rule(name, kind, *lines):
    return "\n".join(["[[rule]]", f'name = "{name}"', f'kind = "{kind}"', *lines, ""])


def rules_of(record):
    return [violation["rule"] for violation in record["violations"]]


class Caller(CallerShorthand):
    """A blocking connection. It reads only while a call is waiting."""

    def __init__(self, url, token):
        self._runner, self._stack = (
            asyncio.Runner(loop_factory=asyncio.new_event_loop),
            AsyncExitStack(),
        )
        try:
            self._connection = self._runner.run(
                self._stack.enter_async_context(open_connection(url, token))
            )
        except BaseException:
            self._runner.close()
            raise

    def call(self, method, /, **params):
        # The runner's own `run` would add its handling of signals to every timed call.
        return self._runner.get_loop().run_until_complete(self._connection.call(method, **params))

    def submit(self, *steps, **params):
        return self.call("action.submit", **{"id": new_id(), "steps": list(steps), **params})

    def notification(self, timeout_s=30):
        return self._runner.run(asyncio.wait_for(self._connection.notifications.get(), timeout_s))

    def close(self):
        self._runner.run(self._stack.aclose())
        self._runner.close()


class Rig(StationFiles, RulesShorthand):
    """An example station in a folder. Edit its files, then `start` it.

    The guard's timeout is at its ceiling unless asked otherwise, so that a loaded machine does
    not trip it.
    """

    STARTS_AFRESH = True
    """The tests turn this off, and get forks."""

    def __init__(self, directory, example="colour", speed=200, seed=1, guard_ms=2000):
        self.directory, self.speed, self.seed = Path(directory), speed, seed
        self.folder = Folder(self.directory)
        self._ports = HeldPorts()
        write_example(example, self.directory, self._ports.take)
        path = self.folder.station_file
        path.write_text(path.read_text().replace("timeout_ms = 500", f"timeout_ms = {guard_ms}"))
        self.tokens = {role: Tokens(self.folder).add(role, role) for role in ROLES}
        self.example_rules = self.folder.rules_file.read_text()
        self.environment = {
            **os.environ,
            "STATIOND_DIR": str(directory),
            "PYTHONPATH": str(CHECKOUT),
            "PYTHONDONTWRITEBYTECODE": "",  # an installed daemon does not compile at each start
        }
        self.daemon = self.sim = None
        self._callers = {}
        self._connections = []
        self._weighed_at = {}

    def drop_guard(self):
        self.drop_devices("guard")
        self.edit("station.toml", "simulated = true", "simulated = true\nunguarded = true")
        bench = self.directory / "bench.toml"
        bench.write_text(bench.read_text().partition("[devices.guard]")[0])

    def start(self, commission=True):
        self.sim = self._spawn("sim", ["sim", f"--speed={self.speed}", f"--seed={self.seed}"])
        self.start_daemon()
        self.sim_url = self._url_in(self.directory / "sim.json", self.sim, "sim")
        if commission:
            self.commission()
        return self

    def start_daemon(self, command=None, module="edge"):
        self.folder.endpoint.unlink(missing_ok=True)
        self.daemon = self._spawn("run", ["run"], command, module)
        self.url = self._url_in(self.folder.endpoint, self.daemon, "run")
        self.http_url = "http" + self.url.removeprefix("ws").removesuffix("/ws")

    def end_daemon(self, how=signal.SIGTERM):
        self.daemon.send_signal(how)
        status = self.daemon.wait(30)
        self.disconnect()
        return status

    def restart_daemon(self, how=signal.SIGTERM):
        self.end_daemon(how)
        self.start_daemon()

    def close(self):
        self.disconnect()
        for process in filter(None, (self.daemon, self.sim)):
            process.kill()
            process.wait()
        self._ports.close()

    def connect(self, role=None, token=None):
        caller = Caller(self.url, token or self.tokens[role])
        self._connections.append(caller)
        return caller

    def disconnect(self):
        while self._connections:
            self._connections.pop().close()
        self._callers.clear()

    def caller(self, role):
        if role not in self._callers:
            self._callers[role] = self.connect(role)
        return self._callers[role]

    observer = property(lambda self: self.caller("observer"))
    coordinator = property(lambda self: self.caller("coordinator"))
    technician = property(lambda self: self.caller("technician"))
    officer = property(lambda self: self.caller("safety_officer"))

    def state(self):
        return self.observer.state()

    wait_until = staticmethod(wait_until)

    def cli(self, *arguments, role="technician", **options):
        environment = {**self.environment, "STATIOND_TOKEN": self.tokens.get(role, "")}
        if not self.STARTS_AFRESH:
            return forks.run("edge", arguments, environment, **options)
        command = [*STATIOND, *map(str, arguments)]
        return subprocess.run(command, env=environment, capture_output=True, text=True, **options)

    def commission(self):
        """What `stationd commission --yes` does, without its start-up time."""
        done = set()
        while jobs := self.technician.call("station.commissioning")["jobs"]:
            title, method, params = jobs[0].values()
            assert title not in done, title
            if method == "action.submit":
                self.technician.do(*params["steps"])
            else:
                assert not (
                    violations := self.technician.call(method, **params).get("violations")
                ), violations
            done.add(title)

    def truth(self):
        return self._control("/truth")

    def fault(self, kind, device=None, **details):
        return self._control(
            "/fault", {"kind": kind, **({"device": device} if device else {}), **details}
        )

    def hand(self, do, **details):
        return self._control("/hand", {"do": do, **details})

    def log(self, name="run"):
        return (self.directory / f"{name}.log").read_text()

    def refresh(self):
        """Undo what a test did: the colour example is ready, with its rules and a fresh plate."""
        truth = self.truth()
        self.fault("clear")
        if self.daemon.poll() is not None:
            self.start_daemon()
        self.disconnect()
        if self.truth()["devices"]["guard"]["needs_button"]:  # a press takes real time
            self.fault("reset_button")
        signals = (truth[name] for name in ("estop", "door_open", "leak"))
        if any(signals) or any(device["faults"] for device in truth["devices"].values()):
            self._wait_for_polls()
        state = self.state()
        heating = any(device["settings"] for device in state["devices"].values())
        if state["mode"] == "busy" or state["waiting"] or heating:
            self.observer.call("station.stop", reason="the test is over")
        if self.officer.call("rules.get")["text"] != self.example_rules:
            self.officer.call("rules.apply", text=self.example_rules, reason="the test is over")
        for client in state["suspended"]:
            self.officer.call("client.reinstate", client=client, reason="the test is over")
        for run in state["runs"]:
            self.officer.call("run.close", run=run, reason="the test is over")
        wait_until(lambda: self.state()["running"] is None)
        for action in self.state()["unknown"]:
            settled = {"id": action, "outcome": "not_done", "reason": "the test is over"}
            self.technician.call("action.reconcile", **settled)
        for left in state["requests"]:
            self.technician.call("technician.dismiss", request=left["request"])
        self.hand("replace_plate")
        self.technician.call("labware.replace", labware="plate", reason="the test is over")
        for vessel, held in state["vessels"].items():
            emptied = vessel in ("cup", "waste") and held["volume_ul"][1] > 10_000
            if emptied or (vessel.startswith("bottle-") and held["volume_ul"][0] < 60_000):
                self.hand("empty" if emptied else "refill", vessel=vessel)
                contents = {} if emptied else {vessel.removeprefix("bottle-"): 90_000}
                self.technician.call(
                    "vessel.set", vessel=vessel, contents_ul=contents, clean=True, reason=""
                )
        if any(not device["online"] for device in state["devices"].values()):
            self.observer.call("station.stop", reason="the test is over")
        self.commission()

    def _wait_for_polls(self):
        """So that no reading is from before now."""
        before = self.state()["devices"]
        wait_until(
            lambda: all(
                device["polls"] > before[name]["polls"] or not device["online"]
                for name, device in self.state()["devices"].items()
            )
        )

    def weigh_ahead(self):
        """The station weighs a pump after every 100 doses. In the middle of a test, that would
        spend the test's faults and add to its doses, depending on what had run before it."""
        for pump, calibration in self.state()["calibration"].items():
            since = calibration.get("uses", 0) - self._weighed_at.get(pump, 0)
            if pump.startswith("pump-") and not 0 <= since < _WEIGH_AFTER_USES:
                self.technician.run({"do": "calibrate", "device": pump, "check_only": True})
                self.commission()
                self._weighed_at[pump] = self.state()["calibration"][pump]["uses"]

    def _spawn(self, name, arguments, command=None, module="edge"):
        path = self.directory / f"{name}.log"
        if not (command or self.STARTS_AFRESH):
            path.touch()
            return forks.Fork(module, arguments, self.environment, path)
        with path.open("a") as log:
            whole = [*(command or [sys.executable, "-m", module]), *arguments]
            return subprocess.Popen(whole, env=self.environment, stdout=log, stderr=log)

    def _url_in(self, path, process, name):
        wait_until(lambda: path.exists() or process.poll() is not None, 90, path)
        assert path.exists(), self.log(name)
        return json.loads(path.read_text())["url"]

    def _control(self, path, body=None):
        data = None if body is None else json.dumps(body).encode()
        request = urllib.request.Request(
            self.sim_url + path, data, {"Content-Type": "application/json"}
        )
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request) as answer:
            return json.load(answer)
