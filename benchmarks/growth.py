"""What ten times the usual size costs, and a million events, and the largest action allowed."""

import argparse
import json
import random
import threading
import time
from collections import defaultdict
from contextlib import closing
from statistics import median

from benchmarks import stop
from benchmarks.figures import spread_ms
from benchmarks.measuring import (
    WAIT,
    WELLS,
    fresh_plate,
    memory_mib,
    mixes,
    serial_only,
    station,
    time_start,
    timed,
)
from edge.files.ports import free_ports
from edge.journal.store import Store
from harness.rig import dispense, rule, wait_until

EVENTS = 1_000_000


def median_ms(work, times):
    return 1000 * median(timed(work) for _ in range(times))


def append_to(rig, file, text):
    with (rig.directory / file).open("a") as opened:
        opened.write(f"\n{text}\n")


def more_rules(rig):
    """From 9 to 90, and all of them bear on a mix."""
    wells = 'vessels = "plate/*"'
    for n in range(27):
        box = f"box_mm = {{ x = [{10 * n}, {10 * n + 4}], y = [0, 4], z = [0, 70] }}"
        share = 'reagent = "red"', f"max_percent = {100 - n / 100}"
        append_to(rig, "rules.toml", rule(f"post-{n}", "zone", box))
        append_to(rig, "rules.toml", rule(f"fill-{n}", "volume", wells, f"max_ul = {301 + n}"))
        append_to(
            rig, "rules.toml", rule(f"red-{n}", "concentration", 'vessels = "plate/?[1-9]"', *share)
        )


def more_wells(rig):
    for n in range(9):
        place = f'definition = "plate.json"\norigin_mm = [{400 + 130 * n}, 80, 10]'
        append_to(rig, "station.toml", f"[labware.spare-{n}]\n{place}")


def more_devices(rig):
    for n, port in enumerate(free_ports(99)):
        link = f'link = {{ address = "tcp://127.0.0.1:{port}" }}'
        driver = 'kind = "instrument"\ndriver = "waveshare-relay"'
        options = "options = { inputs = { door = 0, leak = 1 } }"
        append_to(rig, "station.toml", f"[devices.io-{n}]\n{driver}\n{link}\n{options}")
        append_to(rig, "bench.toml", f'[devices.io-{n}]\nkind = "waveshare_io"\nport = {port}')


def time_check(caller, rng, plates):
    steps = mixes(rng, WELLS * plates)
    for step in steps:
        step["recipe_ul"] = {name: ul / plates for name, ul in step["recipe_ul"].items()}
    began = time.perf_counter()
    assert caller.check(*steps)["allowed"]
    return time.perf_counter() - began


def ten_times_the_steps(rig):
    """The two sizes take turns, so that a slow spell of the machine falls on both."""
    rng, caller = random.Random(2), rig.coordinator
    pairs = [(time_check(caller, rng, 1), time_check(caller, rng, 10)) for _ in range(15)]
    few, many = (1000 * median(times) for times in zip(*pairs, strict=True))
    print(f"960 steps: {many:.0f} ms | 96 steps {few:.0f} ms | ratio {many / few:.1f}", flush=True)


def profile(title, rig, plates=1):
    rng, caller = random.Random(1), rig.coordinator
    fresh_plate(rig)
    wait, state = median_ms(lambda: caller.do(WAIT), 300), median_ms(caller.state, 50)
    check = 1000 * median(time_check(caller, rng, plates) for _ in range(9))
    print(
        f"{title:28} wait {wait:5.2f} ms, check {check:4.0f} ms,"
        f" state {state:5.1f} ms, {memory_mib(rig.daemon):.0f} MiB",
        flush=True,
    )


def sizes():
    with station() as rig:
        profile("The colour example", rig.start())
        profile("960 steps, not 96", rig, plates=10)
        ten_times_the_steps(rig)
        for clients, more in ((5, 5), (50, 45)):
            for _ in range(more):
                rig.connect("observer").call("events.subscribe", topics=["action", "sensor"])
            profile(f"{clients} clients, subscribed", rig)
    for title, grow in (
        ("90 rules, not 9", more_rules),
        ("960 wells, not 96", more_wells),
        ("110 devices, not 11", more_devices),
    ):
        with station() as rig:
            grow(rig)
            profile(title, rig.start())


def lengthen_journal(rig):
    """With copies of the rows of a real action, under new ids."""
    record = rig.coordinator.do(WAIT)
    rig.end_daemon()
    with closing(Store(rig.folder.journal, writable=True)) as store:
        pattern, last, seq = (
            store.of_action(record["id"]),
            store.last_event(),
            store.head().last_seq,
        )
        rows = []
        for number in range(EVENTS // len(pattern) + 1):
            for row in pattern:
                seq, name = seq + 1, f"old-{number}"
                data = json.dumps({**json.loads(row.data), "id": name})
                rows.append(last._replace(seq=seq, topic=row.topic, action=name, data=data))
        store.write(rows)


def long_journal():
    """The two stations take turns."""
    with station() as empty, station() as full:
        rigs = [serial_only(rig).start() for rig in (empty, full)]
        lengthen_journal(full)
        print(
            f"With no snapshot, as after an upgrade, it starts in {timed(full.start_daemon):.0f} s"
        )
        starts, waits = defaultdict(list), defaultdict(list)
        for rig in rigs * 5:
            starts[rig].append(time_start(rig))
            rig.commission()
            waits[rig].append(median_ms(lambda rig=rig: rig.coordinator.do(WAIT), 200))
        for title, unit, figures in (("start", "s", starts), ("wait", "ms", waits)):
            short, long = (median(figures[rig]) for rig in rigs)
            print(
                f"{EVENTS:,} events: {title} {long:.2f} {unit}, {long / short:.2f} of a new one's"
            )


def largest_action():
    """1,000 steps of 29 operations each, judged over and over while stops are timed."""
    steps = [dispense("water", "waste", 6800)] * 1000
    with station() as rig:
        for vessel in ("bottle-water]", "waste]"):
            head, found, tail = rig.folder.station_file.read_text().partition(vessel)
            rig.folder.station_file.write_text(head + found + tail.replace("100_000", "1e7", 1))
        rig.edit("rules.toml", "max_ul = 90_000", "max_ul = 1e7")
        rig.start().technician.call(
            "vessel.set", vessel="bottle-water", contents_ul={"water": 9e6}, reason="benchmark"
        )
        judge, latencies, answers = rig.connect("coordinator"), defaultdict(list), []
        took = timed(lambda: answers.append(judge.check(*steps)))
        print(f"The largest action is judged in {took:.2f} s; allowed: {answers[0]['allowed']}")
        for _ in range(50):
            rig.commission()
            submitting = threading.Thread(target=judge.submit, args=steps)
            submitting.start()
            time.sleep(random.uniform(0.02, 1.3 * took))
            assert rig.state()["mode"] != "stopped", "the guard was starved"
            stop.time_one_stop(rig, latencies, ["guard"])
            submitting.join()
            wait_until(lambda: rig.state()["running"] is None)
        print("A stop meanwhile reaches the guard in", spread_ms(latencies["guard"]))


def main():
    by_name = {part.__name__: part for part in (sizes, long_journal, largest_action)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=by_name)
    only = parser.parse_args().only
    for part in [by_name[only]] if only else by_name.values():
        part()


if __name__ == "__main__":
    main()
