"""Simulated stations with different hidden errors share one queue on a real nats-server, while the
broker, one station and its bridge are killed and restarted."""

import asyncio
import json
import random
import signal
import subprocess
from collections import Counter, defaultdict
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager, suppress

import nats
from nats.js.errors import NotFoundError

from edge.files.ports import free_ports
from edge.upstream.fleet.broker import ACTIONS, CLAIMS, EVENTS, RECORDS
from edge.upstream.fleet.events import TOPICS
from harness.campaigns.cuts import REAGENTS, WELLS, small_rig
from harness.forks import Fork
from harness.rig import STATIOND, Rig, dispense
from stationd_client import AsyncClient

KIND = "colour"
DOSE_UL = 20
PATIENCE_S = 300
REDELIVERED_WITHIN_S = 15


async def until(condition, what):
    """Asks again whenever the broker is away."""
    try:
        async with asyncio.timeout(PATIENCE_S):
            while True:
                with suppress(nats.errors.Error, OSError):
                    if found := await condition():
                        return found
                await asyncio.sleep(0.05)
    except TimeoutError:
        raise AssertionError(f"timed out waiting for {what}") from None


class NatsServer:
    def __init__(self, directory, port=None, options=()):
        (port,) = [port] if port else free_ports(1)
        self.url, self.process = f"nats://127.0.0.1:{port}", None
        self._command = ["nats-server", "-js", "-sd", directory, "-a", "127.0.0.1", "-p", str(port)]
        self._command += options

    def start(self):
        self.process = subprocess.Popen(self._command, stderr=subprocess.DEVNULL)

    def kill(self):
        self.process.kill()
        self.process.wait()

    @asynccontextmanager
    async def running(self):
        """Gives a coordinator's JetStream context."""

        async def quietly(error):
            pass

        self.start()
        try:
            connection = await nats.connect(
                self.url.split(","),
                error_cb=quietly,
                reconnect_time_wait=0.1,
                max_reconnect_attempts=-1,
            )
            try:
                yield connection.jetstream()
            finally:
                await connection.close()
        finally:
            self.kill()


async def messages_of(streams, stream):
    state = (await streams.stream_info(stream)).state
    numbers = range(state.first_seq, state.last_seq + 1) if state.messages else ()
    return [await streams.get_msg(stream, number) for number in numbers]


async def count_of(streams, bucket):
    return (await streams.stream_info(f"KV_{bucket}")).state.messages


class Campaign:
    """No two actions share a well and a reagent, so one that ran twice cannot hide."""

    def __init__(self, directory, stations, actions, seed):
        self.random, self.faults, self.bridges = random.Random(seed), [], {}
        self.broker, self.ids = self._new_broker(directory), [f"a{n}" for n in range(actions)]
        self.rigs = {}
        for number in range(stations):
            name = f"bench-{number}"
            self.rigs[name] = rig = self._made_small(Rig(directory / name, seed=seed + number))
            rig.edit("station.toml", 'name = "colour"', f'name = "{name}"')

    @property
    def doses(self):
        return {each: (WELLS[n // 4], REAGENTS[n % 4]) for n, each in enumerate(self.ids)}

    async def run(self, rounds):
        try:
            async with self.broker.running() as self.streams:
                await self._start_stations()
                await until(self._all_joined, "the bridges")
                for turn in range(rounds):
                    await self._round(self.ids[turn::rounds])
                await self._check()
        finally:
            for bridge in self.bridges.values():
                bridge.kill()
                bridge.wait()
            for rig in self.rigs.values():
                await asyncio.to_thread(rig.close)
        return self

    def _new_broker(self, directory):
        return NatsServer(directory / "broker")

    def _made_small(self, rig):
        return small_rig(rig)

    async def _start_stations(self):
        with ThreadPoolExecutor() as threads:  # if one fails, the others end before closing
            list(threads.map(Rig.start, self.rigs.values()))
        for name in self.rigs:
            self._start_bridge(name)

    def _start_bridge(self, name):
        rig = self.rigs[name]
        environment = {**rig.environment, "STATIOND_TOKEN": rig.tokens["coordinator"]}
        arguments, path = ["nats", self.broker.url, f"--kind={KIND}"], rig.directory / "nats.log"
        with path.open("a") as log:
            self.bridges[name] = (
                subprocess.Popen([*STATIOND, *arguments], env=environment, stderr=log)
                if rig.STARTS_AFRESH
                else Fork("edge", arguments, environment, path)
            )

    async def _all_joined(self):
        for name, bridge in self.bridges.items():
            assert bridge.poll() is None, self.rigs[name].log("nats")
        return all("in the fleet" in self.rigs[name].log("nats") for name in self.bridges)

    async def _round(self, ids):
        """Each is published twice, as by a coordinator that retries blindly."""
        before = (await until(lambda: self.streams.stream_info(f"KV_{RECORDS}"), "NATS")).state
        name = self.random.choice(list(self.rigs))
        victim = self.rigs[name]
        for action_id in [each for each in ids for _ in range(2)]:
            well, reagent = self.doses[action_id]
            steps = [dispense(reagent, well, DOSE_UL), {"do": "wait", "seconds": 0.3}]
            body = json.dumps({"id": action_id, "steps": steps}).encode()
            await until(lambda b=body: self.streams.publish(f"stationd.actions.{KIND}", b), "room")

        async def is_at_work():
            state = await asyncio.to_thread(victim.state)
            return state["running"] or await has_ended(len(ids))

        async def has_ended(count):
            return await count_of(self.streams, RECORDS) >= before.messages + count

        await until(is_at_work, "work")
        self.bridges[name].kill()
        await asyncio.to_thread(victim.end_daemon, signal.SIGKILL)
        self.bridges[name].wait()
        await until(lambda: has_ended(len(ids) // 4), "the others")
        self.broker.kill()
        await asyncio.sleep(0.5)
        self.broker.start()
        await asyncio.to_thread(victim.start_daemon)
        self._start_bridge(name)
        await asyncio.to_thread(self._recommission, victim)
        await until(lambda: has_ended(len(ids)), "every record")

    def _recommission(self, rig):
        for action_id in rig.state()["unknown"]:
            well, reagent = self.doses[action_id.removeprefix("fleet:")]
            found_ul = rig.truth()["vessels"][well]["contents_ul"].get(reagent, 0)
            outcome = "done" if found_ul > DOSE_UL / 2 else "not_done"
            rig.technician.call("action.reconcile", id=action_id, outcome=outcome, reason="looked")
        rig.fault("reset_button")
        rig.commission()

    async def _is_drained(self):
        # Not the stream's count: a killed broker keeps some messages that were acknowledged.
        queue = await self.streams.consumer_info(ACTIONS, KIND)
        if queue.num_pending or not queue.num_ack_pending:
            return not queue.num_pending
        # It may also wait for ever for the acknowledgement of a message that it has deleted.
        with suppress(NotFoundError):
            await self.streams.get_msg(ACTIONS, queue.ack_floor.stream_seq + 1)
            return False
        await asyncio.sleep(REDELIVERED_WITHIN_S)
        later = await self.streams.consumer_info(ACTIONS, KIND)
        return later.num_waiting and later.delivered.consumer_seq == queue.delivered.consumer_seq

    async def _check(self):
        await until(self._is_drained, "the queue to empty")
        records = [json.loads(m.data) for m in await messages_of(self.streams, f"KV_{RECORDS}")]
        self.statuses = Counter(each["status"] for each in records)
        self.shares = Counter(each["station"] for each in records)
        reported = {each["id"]: each for each in records}
        if reported.keys() != set(self.ids) or {"queued", "running"} & self.statuses.keys():
            self.faults.append("not every action has one final record")
        if await count_of(self.streams, CLAIMS) != len(self.ids):
            self.faults.append("not every action has one claim")
        journals = {name: await self._journal_of(name) for name in self.rigs}
        takers = defaultdict(set)
        for name, events in journals.items():
            for event in events:
                takers[event.data.get("id")].add(name)
        for action_id, report in reported.items():
            if (took := takers[f"fleet:{action_id}"]) != {report["station"]}:
                self.faults.append(f"{action_id}: reported by {report['station']}, taken by {took}")
        self._check_work(reported, journals)
        published = [json.loads(m.data) for m in await messages_of(self.streams, EVENTS)]
        self.events = sum(map(len, journals.values()))
        for name, events in journals.items():
            own = [each for each in published if each["station"] == name]
            if own[: len(events)] != [{"station": name, **event} for event in events]:
                self.faults.append(f"the broker's events of {name} are not its journal")
            if "Traceback" in (log := self.rigs[name].log("nats")) or self.bridges[name].poll():
                self.faults.append(f"the bridge of {name} went wrong: {log[-3000:]}")

    def _check_work(self, reported, journals):
        truths = [rig.truth() for rig in self.rigs.values()]
        self.faults += [incident for truth in truths for incident in truth["incidents"]]
        for action_id, (well, reagent) in self.doses.items():
            status = reported[action_id]["status"]
            found_ul = sum(t["vessels"][well]["contents_ul"].get(reagent, 0) for t in truths)
            if not (0.8 * DOSE_UL if status == "done" else 0) <= found_ul <= 1.2 * DOSE_UL:
                self.faults.append(f"{action_id}: {status}, with {found_ul:.1f} µL")

    async def _journal_of(self, name):
        """Up to a last action of its own, once the broker has that too."""
        rig, events = self.rigs[name], []
        async with AsyncClient(rig.url, token=rig.tokens["technician"]) as station:
            await station.execute([{"do": "wait", "seconds": 0}], id="last")
            async for event in await station.events(*TOPICS, after=0):
                events.append(event)
                if (event.data.get("id"), event.data.get("status")) == ("last", "done"):
                    break

        async def is_published():
            last = await self.streams.get_last_msg(EVENTS, f"stationd.events.{name}.action")
            return json.loads(last.data)["seq"] >= events[-1].seq

        await until(is_published, f"the events of {name}")
        return events
