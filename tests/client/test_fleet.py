"""The NATS bridge, on a real nats-server."""

import asyncio
import json
import shutil
from contextlib import suppress
from uuid import uuid4

import pytest

pytest.importorskip("nats", reason="needs the nats extra")
if not shutil.which("nats-server"):
    pytest.skip("needs nats-server", allow_module_level=True)

from nats.js.errors import NoStreamResponseError
from nats.js.kv import KeyValue

from edge.upstream.fleet import events, queue
from edge.upstream.fleet.bridge import Bridge
from edge.upstream.fleet.broker import ACTIONS, RECORDS, Broker, is_first_with
from harness.campaigns.cluster import ClusterCampaign
from harness.campaigns.fleet import Campaign, NatsServer, count_of, until
from harness.rig import dispense
from protocol.model import InputError
from stationd_client import AsyncClient

PAUSE = [{"do": "wait", "seconds": 0}]


async def test_a_short_campaign_of_kills_runs_nothing_twice_and_records_everything(tmp_path):
    campaign = await Campaign(tmp_path, stations=2, actions=12, seed=1).run(rounds=1)
    assert campaign.faults == []
    assert len(campaign.shares) == 2 and campaign.statuses["done"] >= 11


async def test_a_cluster_that_loses_its_leader_runs_each_action_once(tmp_path):
    campaign = await ClusterCampaign(tmp_path, stations=2, actions=12, seed=1).run(rounds=1)
    assert (campaign.faults, campaign.statuses) == ([], {"done": 12})


@pytest.fixture
async def fleet(tmp_path, monkeypatch):
    monkeypatch.setattr(queue, "_LOOK_AGAIN_S", 0.05)
    monkeypatch.setattr(events, "TOPICS", ("station",))  # the shared rig has a long past
    server = NatsServer(tmp_path)
    async with server.running() as streams:
        yield await Broker.over(streams._nc), Bridge(server.url, ["colour"], None).run


def order(*steps):
    action_id = uuid4().hex
    return action_id, json.dumps({"id": action_id, "steps": steps}).encode()


async def report_of(broker, key):
    return json.loads((await until(lambda: broker.records.get(key), key)).value)


async def test_claims_outlive_a_bridge_and_bad_orders_get_a_record(rig, fleet, working):
    broker, run = fleet
    ours, in_hand = order(dispense("red", "plate/A1", 50))
    await broker.stations.put("colour.taking", in_hand)
    await broker.claims.create(ours, b"colour")
    theirs, taken = order(dispense("red", "plate/A2", 50))
    assert await is_first_with(broker.claims, theirs, b"another")
    assert not await is_first_with(broker.claims, theirs, b"colour")
    too_much, misspelt = order(dispense("red", "plate/A3", 320)), order({"do": "dispence"})
    for body in (b"\xff", taken, in_hand, too_much[1], misspelt[1]):
        await broker.streams.publish("stationd.actions.colour", body)
    async with working(run):
        assert "did you mean 'dispense'" in (await report_of(broker, misspelt[0]))["error"]
    assert (await report_of(broker, ours))["status"] == "done"
    assert "not valid JSON" in (await report_of(broker, "unreadable.1"))["error"]
    refused = (await report_of(broker, too_much[0]))["record"]
    assert refused["violations"][0]["rule"] == "well-fill"
    held = [round(rig.truth()["vessels"][f"plate/A{n}"]["volume_ul"], -1) for n in (1, 2, 3)]
    assert held == [50, 0, 0] and await count_of(broker.streams, RECORDS) == 4


async def test_a_claimed_order_is_not_lost_to_a_read_that_is_out_of_date(
    rig, fleet, working, monkeypatch
):
    broker, run = fleet
    (claimed, in_hand), (later, waiting) = order(*PAUSE), order(*PAUSE)
    await broker.stations.put("colour.taking", b"")
    from_a_lagging_replica, get = [await broker.stations.get("colour.taking")], KeyValue.get
    await broker.stations.put("colour.taking", in_hand)
    await broker.claims.create(claimed, b"colour")
    await broker.streams.publish("stationd.actions.colour", waiting)

    async def lagging(bucket, key):
        is_late = key == "colour.taking" and from_a_lagging_replica
        return from_a_lagging_replica.pop() if is_late else await get(bucket, key)

    monkeypatch.setattr(KeyValue, "get", lagging)
    async with working(run):
        await report_of(broker, later)
    assert sorted(await broker.records.keys()) == sorted([claimed, later])


async def test_a_bridge_starts_afresh_though_a_cancellation_is_swallowed(
    rig, fleet, working, monkeypatch
):
    broker, run = fleet
    action_id, body = order(*PAUSE)
    failures, report = [NoStreamResponseError], queue.Taker._report

    async def answered_just_as_it_is_cancelled(*_):
        with suppress(asyncio.CancelledError):
            await asyncio.Event().wait()
        await asyncio.Event().wait()

    async def with_no_leader_at_first(*arguments):
        if failures:
            raise failures.pop()
        await report(*arguments)

    monkeypatch.setattr(events, "publish", answered_just_as_it_is_cancelled)
    monkeypatch.setattr(queue.Taker, "_report", with_no_leader_at_first)
    await broker.streams.publish("stationd.actions.colour", body)
    async with working(run), asyncio.timeout(60):
        assert (await report_of(broker, action_id))["status"] == "done"


async def test_a_station_that_loses_the_race_for_a_claim_does_not_begin(
    rig, fleet, working, monkeypatch
):
    broker, run = fleet
    (lost, first), (won, second) = order(dispense("red", "plate/A1", 50)), order(*PAUSE)

    async def overtaken(station, steps):
        await is_first_with(broker.claims, lost, b"another")

    monkeypatch.setattr(queue, "hindrance", overtaken)
    for body in (first, second):
        await broker.streams.publish("stationd.actions.colour", body)
    async with working(run):
        assert (await report_of(broker, won))["status"] == "done"
    assert rig.truth()["vessels"]["plate/A1"]["volume_ul"] == 0


async def test_a_dry_station_leaves_work_in_the_queue_until_it_is_refilled(
    rig, fleet, working, monkeypatch
):
    broker, run = fleet
    state = AsyncClient.state

    async def slowly(station):
        """So that an order which was handed back is on offer again by the next fetch."""
        await asyncio.sleep(queue._LOOK_AGAIN_S)
        return await state(station)

    monkeypatch.setattr(AsyncClient, "state", slowly)

    def fill(volume_ul):
        level = {"vessel": "bottle-red", "contents_ul": {"red": volume_ul}, "reason": "test"}
        return asyncio.to_thread(lambda: rig.technician.call("vessel.set", **level))

    await fill(5_000)
    (red, needs_red), (other, needs_none) = order(dispense("red", "plate/A1", 50)), order(*PAUSE)
    for body in (needs_red, needs_none):
        await broker.streams.publish("stationd.actions.colour", body)
    async with working(run):
        await report_of(broker, other)
        assert await broker.claims.keys() == [other]
        assert (await broker.streams.stream_info(ACTIONS)).state.messages == 1
        await fill(50_000)
        assert (await report_of(broker, red))["status"] == "done"


async def test_a_second_bench_of_one_name_or_a_restored_journal_may_not_join(rig, fleet):
    broker, run = fleet
    async with (
        AsyncClient(rig.url, token=rig.tokens["coordinator"]) as station,
        asyncio.timeout(30),
    ):
        description = await station.describe()
        await broker.streams.publish("stationd.events.colour.station", b'{"seq": 999999999}')
        with pytest.raises(InputError, match="from a backup"):
            await run(station, description)
        await broker.stations.put("colour.journal", b"2001-01-01T00:00:00Z")
        with pytest.raises(InputError, match="another journal"):
            await run(station, description)


async def test_a_password_does_not_cross_a_network_in_the_clear(working):
    heard = asyncio.Queue()

    async def broker_without_tls(reader, writer):
        writer.write(b'INFO {"auth_required": true, "max_payload": 1048576}\r\n')
        heard.put_nowait(await reader.read(4096))
        writer.close()

    async with await asyncio.start_server(broker_without_tls, "127.0.0.1", 0) as server:
        url = f"tls://name:secret@127.0.0.1:{server.sockets[0].getsockname()[1]}"
        async with working(Bridge(url, [], None).run):
            assert await heard.get() == b""
    with pytest.raises(InputError, match="only for loopback") as caught:
        Bridge("nats://127.0.0.1:4222, nats://name:secret@broker.example:4222", [], None)
    assert "secret" not in str(caught.value)
