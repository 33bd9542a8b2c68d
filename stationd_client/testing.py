"""A commissioned simulated station, for a coordinator's own tests."""

import json
import os
import shutil
import subprocess
import sys
import sysconfig
import time
import urllib.request
from collections.abc import Callable
from contextlib import ExitStack
from math import inf
from pathlib import Path
from typing import Any, Self
from urllib.error import HTTPError

from stationd_client.address import Where
from stationd_client.blocking import Client

_START_S = 120
_COMMISSION_S = 600


def _age_s(station: Client, sensor: str) -> float:
    age_s = station.state()["sensors"][sensor]["age_s"]
    return inf if age_s is None else float(age_s)


class SimulatedStation:
    """`with SimulatedStation(folder) as station:` runs the real daemon and the simulated bench.

    `station` is a station's folder, of which a simulated copy runs in place of an `example`.
    `seed` chooses the bench's hidden errors. `rules` is a whole rules file, in place of the
    station's. A stand-in does the work by hand; with `technician=False`, only that of
    commissioning. The logs stay in the folder, as `sim.log` and `run.log`.
    """

    def __init__(
        self,
        directory: Where,
        *,
        station: Where | None = None,
        example: str = "colour",
        rules: str | None = None,
        seed: int = 1,
        speed: float = 200,
        technician: bool = True,
    ) -> None:
        if station is not None and example != "colour":
            raise ValueError("give either station or example")
        self._original = None if station is None else Path(station).expanduser().absolute()
        self._keeps_technician = technician
        self.directory = Path(directory).absolute()
        self.url = self._bench_url = ""
        self._example, self._rules = example, rules
        self._bench_options = (f"--seed={seed}", f"--speed={speed}")
        self._tokens: dict[str, str] = {}
        self._held = ExitStack()
        path = os.pathsep.join([sysconfig.get_path("scripts"), os.environ.get("PATH", "")])
        if (command := shutil.which("stationd", path=path)) is None:
            raise FileNotFoundError(
                "the `stationd` command is not installed: install the daemon in an environment of "
                "its own, from stationd's repository, and add that environment's bin to PATH"
            )
        self._command = command

    def __repr__(self) -> str:
        return f"<simulated station in {self.directory}>"

    def __enter__(self) -> Self:
        with ExitStack() as held:
            original = self._original
            bench = self._start_copy(held, original) if original else self._start_example(held)
            daemon = self._spawn(held, "run", [self._command, "run"])
            token = self.token("technician")
            self._bench_url = self._url_in("sim.json", bench, "sim")
            self.url = self._url_in("state/endpoint.json", daemon, "run")
            with ExitStack() as hands:
                if (stand_in := self.directory / "technician.py").exists():
                    person = self._spawn(
                        hands, "technician", [sys.executable, str(stand_in)], token
                    )
                    self._await(
                        lambda: "Standing in" in self._log("technician"), person, "technician"
                    )
                self._run("commission", "--yes", token=token)
                if self._keeps_technician:
                    held.push(hands.pop_all())
            self._held = held.pop_all()
        return self

    def _start_example(self, held: ExitStack) -> "subprocess.Popen[bytes]":
        self._run("init", f"--example={self._example}")
        # A busy CI machine can miss a half-second heartbeat, and there is no bench to harm.
        file = self.directory / "station.toml"
        file.write_bytes(file.read_bytes().replace(b"timeout_ms = 500", b"timeout_ms = 2000"))
        if self._rules is not None:
            (self.directory / "rules.toml").write_text(self._rules, encoding="utf-8")
        return self._spawn(held, "sim", [self._command, "sim", *self._bench_options])

    def _start_copy(self, held: ExitStack, original: Path) -> "subprocess.Popen[bytes]":
        """Returns once the copy is served. No daemon may start on anything else."""
        for name in ("station.toml", "sim.json"):
            if (self.directory / name).exists():
                raise FileExistsError(f"{self.directory} has a {name}; the copy needs a new folder")
        self.directory.mkdir(parents=True, exist_ok=True)
        command = [self._command, "sim", f"--dir={original}", f"--copy={self.directory}"]
        if self._rules is not None:
            (file := self.directory / "given-rules.toml").write_text(self._rules, encoding="utf-8")
            command.append(f"--rules={file}")
        bench = self._spawn(held, "sim", [*command, *self._bench_options])
        self._url_in("sim.json", bench, "sim")
        return bench

    def __exit__(self, *exception: object) -> None:
        self._held.close()

    def token(self, role: str = "coordinator") -> str:
        if role not in self._tokens:
            self._tokens[role] = self._run("token", "add", f"--role={role}", role).strip()
        return self._tokens[role]

    def client(self, role: str = "coordinator") -> Client:
        """It is closed with the station."""
        return self._held.enter_context(Client(self.directory, token=self.token(role)))

    def truth(self) -> dict[str, Any]:
        """What physically is, which the daemon does not know: `vessels`, `incidents` and more."""
        return self._control("/truth", None)

    def fault(self, kind: str, **details: Any) -> None:
        """Such as `fault("drift", device="pump-red", gain=0.8)`."""
        self._control("/fault", json.dumps({"kind": kind, **details}).encode())

    def set_reading(self, device: str, reading: str, value: float) -> None:
        """A stand-in gives this until `fault("clear")`. Returns once the station has read it."""
        self.fault("reading", device=device, reading=reading, value=value)
        sensor, deadline = f"{device}.{reading}", time.monotonic() + _START_S
        with Client(self.directory, token=self.token("technician")) as station:
            # The first reading to arrive may have been on its way already.
            for _ in range(2 if sensor in station.state()["sensors"] else 0):
                since = time.monotonic()
                while (passed_s := time.monotonic() - since) <= _age_s(station, sensor):
                    if since + passed_s > deadline:
                        raise TimeoutError(f"the station does not read {sensor}")
                    time.sleep(0.02)

    def replace_plate(self, plate: str = "plate") -> None:
        """On the bench and in the ledger, as a technician would."""
        self._control("/hand", json.dumps({"do": "replace_plate", "plate": plate}).encode())
        with Client(self.directory, token=self.token("technician")) as technician:
            technician.call("labware.replace", labware=plate, reason="a test needs a fresh one")

    def _control(self, path: str, body: bytes | None) -> dict[str, Any]:
        headers = {"Content-Type": "application/json"}
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        request = urllib.request.Request(self._bench_url + path, body, headers)
        try:
            with direct.open(request) as answer:
                return dict(json.load(answer))
        except HTTPError as error:
            with error:
                raise ValueError(f"the simulated bench says: {error.read().decode()}") from None

    def _run(self, *arguments: str, token: str = "") -> str:
        done = subprocess.run(
            [self._command, *arguments],
            env=self._environment(token),
            capture_output=True,
            encoding="utf-8",
            timeout=_COMMISSION_S,
        )
        if done.returncode:
            raise RuntimeError(f"`stationd {arguments[0]}` failed: {done.stdout}{done.stderr}")
        return done.stdout

    def _spawn(
        self, held: ExitStack, name: str, command: list[str], token: str = ""
    ) -> "subprocess.Popen[bytes]":
        with (self.directory / f"{name}.log").open("ab") as log:
            process = subprocess.Popen(
                command, env=self._environment(token), stdout=log, stderr=log
            )
        held.enter_context(process)
        held.callback(process.kill)
        return process

    def _url_in(self, file: str, process: "subprocess.Popen[bytes]", name: str) -> str:
        self._await((path := self.directory / file).exists, process, name)
        return str(json.loads(path.read_bytes())["url"])

    def _await(
        self, sign: Callable[[], bool], process: "subprocess.Popen[bytes]", name: str
    ) -> None:
        deadline = time.monotonic() + _START_S
        while not sign():
            if process.poll() is not None or time.monotonic() > deadline:
                what = "the stand-in technician" if name == "technician" else f"`stationd {name}`"
                raise RuntimeError(f"{what} did not start: {self._log(name)}")
            time.sleep(0.02)

    def _log(self, name: str) -> str:
        return (self.directory / f"{name}.log").read_text(encoding="utf-8", errors="replace")

    def _environment(self, token: str) -> dict[str, str]:
        """Without whatever points at a real station, or puts the project's modules before ours."""
        left_out = ("STATIOND_", "PYTHONPATH")
        kept = {name: value for name, value in os.environ.items() if not name.startswith(left_out)}
        return {**kept, "STATIOND_DIR": str(self.directory), "STATIOND_TOKEN": token}
