"""Starts Opentrons' own Protocol Engine, in its own environment, behind `peer/front.py`."""

import json
import os
import subprocess
import urllib.request
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path

import pytest

from harness.rig import CHECKOUT

PEER = Path(__file__).with_name("peer")
ENVIRONMENTS = {"OT-2": ".venv-ot2", "Flex": ".venv-flex"}


class Engine:
    def __init__(self, process):
        self._process = process

    @cached_property
    def url(self):
        """Waits until it serves."""
        return f"http://127.0.0.1:{int(self._process.stdout.readline())}"

    def request(self, path, data=None):
        body = None if data is None else json.dumps({"data": data}).encode()
        request = urllib.request.Request(self.url + path, body, {"Opentrons-Version": "3"})
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request) as answer:
            return json.load(answer)

    def witness(self):
        """The commands that it has been sent since the last call, and what came of each."""
        return self.request("/witness")


@contextmanager
def running_engine(fitted, folder):
    """`fitted` is the robot's table in a bench.toml. The engine keeps its settings in `folder`."""
    environment = ENVIRONMENTS[fitted["model"]]
    if not (python := CHECKOUT / environment / "bin/python").exists():
        pytest.skip("needs `make peers`")
    variables = {"PATH": os.defpath, "HOME": folder, "OT_API_CONFIG_DIR": folder}
    command = [python, PEER, json.dumps(fitted)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, env=variables) as process:
        try:
            yield Engine(process)
        finally:
            process.kill()
