"""A SiLA 2 server with one observable command that does nothing, and a client that times it."""

import json
import sys
import time
from unittest.mock import MagicMock

import zeroconf

zeroconf.Zeroconf = MagicMock()  # the server opens mDNS sockets even with discovery off

from sila2.client import SilaClient  # noqa: E402
from sila2.framework import Feature  # noqa: E402
from sila2.server import FeatureImplementationBase, SilaServer  # noqa: E402

FEATURE = """<Feature SiLA2Version="1.0" FeatureVersion="1.0" Originator="org.example"
    xmlns="http://www.sila-standard.org">
  <Identifier>Timer</Identifier><DisplayName>Timer</DisplayName><Description>Waits.</Description>
  <Command>
    <Identifier>Wait</Identifier><DisplayName>Wait</DisplayName><Description>0 s.</Description>
    <Observable>Yes</Observable>
  </Command>
</Feature>"""


class Timer(FeatureImplementationBase):
    def Wait(self, *, metadata, instance):
        instance.begin_execution()


def serve(port):
    server = SilaServer("peer", "Peer", "A benchmark.", "1.0", "https://example.org")
    server.set_feature_implementation(Feature(FEATURE), Timer(server))
    server.start_insecure("127.0.0.1", port, enable_discovery=False)
    print("serving", flush=True)
    sys.stdin.read()
    server.stop()


def time_waits(port, count):
    timer, seconds = SilaClient("127.0.0.1", port, insecure=True).Timer, []
    for _ in range(count):
        began = time.perf_counter()
        command = timer.Wait()
        while not command.done:  # its client has no other way to wait
            time.sleep(0.00005)
        command.get_responses()
        seconds.append(time.perf_counter() - began)
    print(json.dumps(seconds))


if __name__ == "__main__":
    {"serve": serve, "time": time_waits}[sys.argv[1]](*map(int, sys.argv[2:]))
