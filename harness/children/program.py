"""A vendor's library at its worst. Its device is a file, which keeps every command."""

import asyncio
import ctypes
import importlib.util
import json
import os
import threading
import time
from pathlib import Path


def flood():
    while True:
        os.write(1, b"noise" * 10_000)


class Device:
    def __init__(self, address, settings):
        self._wire, self._tricks = Path(address), settings["tricks"]
        self._poll_blocks = False

    def _send(self, command):
        with self._wire.open("a") as wire:
            wire.write(f"{command}\n")

    def _until_told(self):
        while not self._wire.with_name("go-on").exists():
            time.sleep(0.01)

    def connect(self):
        ours = ("drivers", "protocol", "edge", "keeper", "worker", "plug_in")
        seen = {"environment": [*os.environ], "modules": [*filter(importlib.util.find_spec, ours)]}
        self._wire.with_name("seen.json").write_text(json.dumps(seen))
        return "FICKLE 1"

    def poll(self):
        if self._poll_blocks:
            self._send("blocked")
            self._until_told()
            self._poll_blocks = False
        return {}

    def make_safe(self):
        self._send("off")

    async def perform(self, operation, permit):
        if operation["value"] is None:
            return self.make_safe()
        trick = self._tricks[round(operation["value"])]
        self._send(trick)
        if trick == "blocks":
            time.sleep(600)
        elif trick == "holds_the_gil":
            ctypes.PyDLL(None).sleep(600)
        elif trick == "waits_for_ever":
            await asyncio.Event().wait()
        elif trick == "floods":
            flood()
        elif trick == "crashes":
            os.kill(os.getpid(), 9)
        elif trick == "chatters":
            threading.Thread(target=flood).start()
        elif trick == "blocks_later":
            self._poll_blocks = True
        elif trick == "goes_on_late":
            self._until_told()
            await asyncio.sleep(0)
            self._send("late")
        elif trick == "says_too_much":
            return {"values": {"noise": "x" * 1_000_000}}
        elif trick == "speaks_unasked":
            for fd in Path("/proc/self/fd").iterdir():
                if fd.is_socket():
                    os.write(int(fd.name), b'{"id": 0}\n')
        return None
