"""Floods every method and route with its worst requests, from 20 connections with a token each."""

import argparse
import multiprocessing
import re
import selectors
import sys
import tempfile
import time
from contextlib import closing, contextmanager, suppress
from http.client import HTTPConnection
from itertools import count, cycle, islice, product
from pathlib import Path
from uuid import uuid4

from edge.api.tokens import Tokens
from harness import worst_requests as worst
from harness.probed_daemon import Probe, forget_peak, memory_mib
from harness.raw_socket import PING, RawSocket, connect, frame, get
from harness.rig import Rig, wait_until

CONNECTIONS, MOST_MESSAGES = 20, 600
STALL_S = STOP_S = 0.05
GROWTH_MIB = 100
STOP = worst.request("station.stop", {"reason": "benchmark"})
HOUR = {"do": "wait", "seconds": 3600}
# What is not a request at all.
NOISE = {"(empty messages)": frame("") * 100, "(pings)": frame("x" * 125, PING) * 100}


def _leave_a_large_record(caller, name):
    caller.submit(HOUR, *worst.MOST_TEXT, id=name)
    caller.call("action.cancel", id=name)
    caller.call("action.wait", id=name)


class Bench:
    def __init__(self, directory):
        self.rig = rig = Rig(directory / "station")
        self.probe, self._ids = Probe(directory / "probe"), count()
        roles = {each.role for each in worst.WORST.values()}
        add = Tokens(rig.folder).add
        self.tokens = {r: [add(f"{r}-{n}", r) for n in range(CONNECTIONS)] for r in roles}

    def start(self):
        rig = self.rig
        rig.start()
        self._fill_the_journal()
        rig.end_daemon()  # so that what filling it took is not in the baseline
        rig.edit("station.toml", "timeout_ms = 2000", "timeout_ms = 500")
        rig.start_daemon(self.probe.command)
        self.make_ready()
        self.baseline_mib = memory_mib(rig.daemon.pid, "VmRSS")

    def _fill_the_journal(self):
        rig, first = self.rig, self.rig.connect(token=self.tokens["coordinator"][0])
        first.call("run.open", run=worst.LARGE_RUN, task="x" * 65536, plan=worst.MOST_TEXT)
        scans = [{"do": "measure", "kind": "spectrum"}] * 20
        picture = {"do": "measure", "kind": "image"}
        long = first.do(*worst.SMALL_MIXES[:2], *scans, picture, id=worst.LONG_ACTION)
        self.artifact = long["observations"][-1]["artifacts"][0]["sha256"]
        for number in range(20):
            _leave_a_large_record(first, f"{worst.LARGE_ACTION}{number or ''}")
        rig.officer.call("run.close", run=worst.LARGE_RUN)
        first.call("run.open", run=worst.REPORTED_RUN, task="x" * 65536, plan=worst.MOST_TEXT)
        for number in range(5):  # as large as a run can be, and still be reported on
            _leave_a_large_record(first, f"reported{number}")
        rig.officer.call("run.close", run=worst.REPORTED_RUN)
        history = rig.observer.call("events.history", topic="station", event="calibrated")
        self.certificate = history["events"][0]["seq"]

    def make_ready(self):
        """Armed and homed, with one action running and a long one behind it."""
        rig = self.rig
        if rig.officer.call("rules.get")["text"] != rig.example_rules:
            rig.officer.call("rules.apply", text=rig.example_rules, reason="")
        for run in rig.state()["runs"]:
            rig.officer.call("run.close", run=run)
        wait_until(lambda: rig.technician.call("station.reset", reason="")["mode"] != "stopped")
        rig.technician.do({"do": "home"})
        self.open_action = f"open-{next(self._ids):05}"
        rig.technician.submit(HOUR, id=self.open_action)
        rig.technician.submit(*worst.MOST_STEPS)

    def load(self, name):
        """The sockets' role, and the lists of messages that they share out."""
        if name in NOISE:
            return "observer", [[NOISE[name]]]
        if path := worst.WORST_PATHS.get(name):
            path = path.replace(worst.ARTIFACT, self.artifact).replace("/1", f"/{self.certificate}")
            return "observer", [[path]]

        def frames(texts):
            return [frame(text.replace(worst.ARTIFACT, self.artifact)) for text in texts]

        good, bad = frames(worst.admissible(name)), frames(worst.inadmissible(name))
        return worst.WORST[name].role, [good, bad]

    def connections(self):
        with closing(HTTPConnection(self.rig.http_url.removeprefix("http://"))) as http:
            token = self.rig.tokens["safety_officer"]
            http.request("GET", "/metrics", headers={"Authorization": f"Bearer {token}"})
            return float(re.search(rb"\nstationd_connections (\S+)", http.getresponse().read())[1])

    def time_a_stop(self, connection):
        """To the halt's first byte at the simulated guard. Both ends read the same clock."""
        sent = time.monotonic()
        connection.send(STOP)
        time.sleep(0.06)  # asking the bench for its truth would compete with the halts
        while (arrived := self.rig.truth()["devices"]["guard"]["halt_at"] or 0) < sent:
            if time.monotonic() > sent + 5:
                return float("inf")
            time.sleep(0.02)
        return arrived - sent


def flood(url, tokens, messages, reads, has_begun):
    """In a process of its own, until it is killed. Each socket begins at another message."""
    selector, scratch = selectors.DefaultSelector(), bytearray(1024 * 1024)
    for number, token in enumerate(tokens):
        if isinstance(messages[0], str):
            connection, own = connect(url), [get(messages[0], token)]
        else:
            connection, own = RawSocket(url, token).socket, messages
        connection.setblocking(False)
        to_send = islice(cycle(own), number % len(own), MOST_MESSAGES)
        events = selectors.EVENT_WRITE | (selectors.EVENT_READ if reads else 0)
        selector.register(connection, events, [to_send, b""])
    has_begun.set()
    kept, fresh = [key.fileobj for key in selector.get_map().values()], worst.FRESH.encode()
    while kept:
        for key, events in selector.select():
            connection, (to_send, rest) = key.fileobj, key.data
            with suppress(BlockingIOError):
                if events & selectors.EVENT_READ:
                    connection.recv_into(scratch)
                if not events & selectors.EVENT_WRITE:
                    continue
                if not rest and fresh in (rest := next(to_send, b""))[:100]:
                    rest = rest.replace(fresh, uuid4().hex[: len(fresh)].encode(), 1)
                if rest:
                    key.data[1] = rest = memoryview(rest)
                    key.data[1] = rest[connection.send(rest) :]
                elif reads:
                    selector.modify(connection, selectors.EVENT_READ, key.data)
                else:
                    selector.unregister(connection)


@contextmanager
def flooding(bench, role, messages, reads):
    if any(worst.OPEN_ACTION.encode() in each[:100] for each in messages if type(each) is bytes):
        old, new = worst.OPEN_ACTION.encode(), bench.open_action.encode()
        messages = [message.replace(old, new, 1) for message in messages]
    has_begun = multiprocessing.Event()
    arguments = (bench.rig.url, bench.tokens[role], messages, reads, has_begun)
    (process := multiprocessing.Process(target=flood, args=arguments, daemon=True)).start()
    try:
        assert has_begun.wait(60)
        yield
    finally:
        process.kill()
        process.join()


@contextmanager
def behind_unread_replies(rig):
    """A connection that is owed 800 replies, and whose requests have all been taken in."""
    with closing(RawSocket(rig.url, rig.tokens["observer"])) as connection:
        connection.send(*[worst.request("station.describe", {})] * 800)
        wait_until(lambda: not connection.undelivered)
        rig.state()
        yield connection


def measure(bench, name, options):
    """Inadmissible and then admissible requests, each unread and then read."""
    rig, stops, held = bench.rig, [], True
    role, kinds = bench.load(name)
    floods = list(product(reversed(kinds), (False, True)))
    bench.probe.take()
    forget_peak(rig.daemon.pid)
    at_rest = bench.connections()
    for some in [[each] for each in floods] if options.every_stop else [floods]:
        with behind_unread_replies(rig) as stopper:
            for number, (messages, reads) in enumerate(some, start=1):
                with flooding(bench, role, messages, reads):
                    time.sleep(options.seconds)
                    if number == len(some):
                        stops.append(bench.time_a_stop(stopper))
        # The first cause is kept, so a trip at any time before the stop shows here.
        held &= rig.state()["stopped_by"] not in ("guard", "station")
        # A flood's last messages may be stops, which would undo the reset.
        wait_until(lambda: bench.connections() <= at_rest, 300)
        bench.make_ready()
    return (*bench.probe.take(), max(stops), memory_mib(rig.daemon.pid) - bench.baseline_mib), held


def show(name, figures, held):
    *times, growth = figures
    cells = "".join(f"{1000 * each:10.1f}" for each in times)
    print(f"{name:24}{cells}{growth:10.0f}  {'held' if held else 'TRIPPED'}", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=[*worst.WORST, *worst.WORST_PATHS, *NOISE])
    parser.add_argument("--seconds", type=float, default=0.3, help="of each flood")
    parser.add_argument(
        "--every-stop", action="store_true", help="stop in each flood, not only a method's last"
    )
    options, results = parser.parse_args(), []
    with tempfile.TemporaryDirectory() as directory:
        bench = Bench(Path(directory))
        try:
            bench.start()
            print("The longest stall, by the CPU time of the loop and of the process and by the")
            print(f"clock, and a stop, in ms. MiB over the {bench.baseline_mib:.0f} at rest.")
            headings = ("loop", "process", "clock", "stop", "MiB")
            print(f"{'':24}{''.join(f'{each:>10}' for each in headings)}  guard")
            for name in options.names:
                results.append(measure(bench, name, options))
                show(name, *results[-1])
            failures = bench.rig.log().count("a request failed")
        finally:
            bench.rig.close()
    figures = [max(column) for column in zip(*(figures for figures, _ in results), strict=True)]
    show("Worst", figures, held := all(held for _, held in results))
    loop_s, _, clock_s, stop_s, growth_mib = figures
    is_met = max(loop_s, clock_s) < STALL_S and stop_s < STOP_S and growth_mib < GROWTH_MIB
    is_met = is_met and held and not failures
    print(f"Internal errors: {failures}. The targets are {'met' if is_met else 'MISSED'}.")
    sys.exit(not is_met)


if __name__ == "__main__":
    main()
