"""Many stations share one queue on a three-node NATS cluster, whose leaders are killed in turn.

Each station is a real daemon and bridge with no devices, and each action is a wait, so the
journals are the evidence of what ran.
"""

import asyncio
import json
import time
from collections import Counter
from contextlib import closing
from http.client import HTTPConnection
from itertools import cycle

from edge.files.ports import free_ports
from edge.upstream.fleet.broker import ACTIONS, CLAIMS, EVENTS, RECORDS, STATIONS
from harness.campaigns.fleet import KIND, Campaign, NatsServer, count_of, until
from harness.rig import rule

NODES = 3
STEPS = [{"do": "wait", "seconds": 0.3}]
STREAMS = (f"KV_{CLAIMS}", ACTIONS, f"KV_{STATIONS}", f"KV_{RECORDS}", EVENTS)
QUEUE, CLUSTER = "the queue's consumer", "the cluster"
BARE_STATION = """\
format = 1
name = "colour"
simulated = true
unguarded = true
server = { host = "127.0.0.1", port = 0 }
vessels.waste = { role = "waste", capacity_ul = 1000 }
"""


class NatsCluster(NatsServer):
    def __init__(self, directory):
        *ports, self._monitor_port = free_ports(2 * NODES + 1)
        routes = [f"nats://127.0.0.1:{port}" for port in ports[NODES:]]
        self.nodes = {}
        for number, (port, route) in enumerate(zip(ports, routes, strict=False)):
            name = f"node-{number}"
            options = ["-n", name, "--cluster_name", "fleet", "--cluster", route]
            options += ["--routes", ",".join(each for each in routes if each != route)]
            options += ["-m", str(self._monitor_port)] if number == 0 else []
            self.nodes[name] = NatsServer(directory / name, port, options)
        self.url = ",".join(node.url for node in self.nodes.values())

    def leader(self):
        """Of JetStream as a whole. Each stream and consumer has a leader of its own too."""
        with closing(HTTPConnection("127.0.0.1", self._monitor_port, timeout=5)) as monitor:
            monitor.request("GET", "/jsz")
            return json.load(monitor.getresponse())["meta_cluster"].get("leader")

    def start(self):
        for node in self.nodes.values():
            node.start()

    def kill(self):
        for node in self.nodes.values():
            node.kill()


class ClusterCampaign(Campaign):
    """A killed node stays down until every action of its round has a record."""

    def __init__(self, *arguments, **options):
        super().__init__(*arguments, **options)
        self.kills = []
        self._led = cycle([STREAMS[0], CLUSTER, QUEUE, *STREAMS[1:]])

    def _new_broker(self, directory):
        return NatsCluster(directory)

    def _made_small(self, rig):
        rig.write("station.toml", BARE_STATION)
        limit = rule("waste-level", "volume", 'vessels = "waste"', "max_ul = 900")
        rig.write("rules.toml", f"format = 1\n{limit}")
        return rig

    async def _start_stations(self):
        """One after another, to spare the machine."""
        for name, rig in self.rigs.items():
            await asyncio.to_thread(rig.start_daemon)
            await asyncio.to_thread(rig.commission)
            self._start_bridge(name)
            await until(self._all_joined, f"the bridge of {name}")

    async def _round(self, ids):
        await until(self._is_whole, "every replica to catch up")
        before = (await until(lambda: self.streams.stream_info(f"KV_{RECORDS}"), "NATS")).state

        async def have_ended(count):
            return await count_of(self.streams, RECORDS) >= before.messages + count

        led = next(self._led)
        leader = await until(lambda: self._leader_of(led), f"the leader of {led}")
        # Some are published only after the kill, so that it can never come too late.
        early = 2 * len(ids) // 3
        await self._publish(ids[:early])
        await until(lambda: have_ended(early // 4), "work to begin")
        self.broker.nodes[leader].kill()
        killed_s = time.monotonic()
        await self._publish(ids[early:])
        await until(lambda: have_ended(len(ids)), "every record")
        self.kills.append((led, leader, time.monotonic() - killed_s))
        self.broker.nodes[leader].start()

    async def _publish(self, ids):
        """Each twice running, so that two stations race for its claim."""
        for action_id in [each for each in ids for _ in range(2)]:
            body = json.dumps({"id": action_id, "steps": STEPS}).encode()
            await until(lambda b=body: self.streams.publish(f"stationd.actions.{KIND}", b), "room")

    async def _leader_of(self, led):
        if led == CLUSTER:
            return await asyncio.to_thread(self.broker.leader)
        if led == QUEUE:
            return (await self.streams.consumer_info(ACTIONS, KIND)).cluster.leader
        return (await self.streams.stream_info(led)).cluster.leader

    async def _is_whole(self):
        groups = [await self.streams.stream_info(name) for name in STREAMS]
        groups.append(await self.streams.consumer_info(ACTIONS, KIND))
        followers = [group.cluster.replicas or () for group in groups]
        return all(sum(bool(peer.current) for peer in each) == NODES - 1 for each in followers)

    async def _check(self):
        await until(self._is_whole, "every replica to catch up")
        await super()._check()

    def _check_work(self, reported, journals):
        events = (event.data for each in journals.values() for event in each)
        begun = Counter(each["id"] for each in events if each.get("status") == "running")
        for action_id in self.ids:
            times, status = begun[f"fleet:{action_id}"], reported[action_id]["status"]
            if (times, status) != (1, "done"):
                self.faults.append(f"{action_id}: {status}, and begun {times} times")
