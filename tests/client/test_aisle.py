"""The AISLE worker, between a stand-in gateway and the real daemon."""

import asyncio
import json
from uuid import uuid4

import pytest

from edge.upstream.aisle import gateway as wire
from edge.upstream.aisle import worker
from edge.upstream.aisle.tickets import asked_by, completion
from harness.gateway import TOKEN, Gateway
from harness.rig import dispense
from protocol.model import InputError
from stationd_client import Record


@pytest.fixture
async def gateway(monkeypatch):
    monkeypatch.setattr(worker, "POLL_S", 0.05)
    async with Gateway() as gateway:
        yield gateway


@pytest.fixture
def run():
    return uuid4().hex


def new_worker(gateway):
    return worker.Worker(wire.Gateway(gateway.url, TOKEN), "colour").run


async def until(condition):
    async with asyncio.timeout(60):
        while not condition():
            await asyncio.sleep(0.02)


async def rounds(gateway, count=2):
    target = gateway.requests.count(("running", 0)) + count + 1
    await until(lambda: gateway.requests.count(("running", 0)) >= target)


def held_ul(rig, well):
    return rig.truth()["vessels"][well]["volume_ul"]


async def test_tickets_run_once_or_not_at_all_whichever_reply_is_lost(rig, gateway, working, run):
    recipe = gateway.add(run, {"recipe": {"red": 30, "water": 170}}, "a pale red")
    unheard = gateway.add(run, [dispense("red", "plate/B1", 50)])
    unthanked = gateway.add(run, {"steps": [dispense("red", "plate/B2", 50)]})
    bad = {
        "well-fill": gateway.add(run, {"recipe": {"red": 320}}),
        "did you mean 'red'": gateway.add(run, {"recipe": {"redd": 20}}),
        "given twice": gateway.add(run, '{"recipe": {"red": 20, "red": 30}}'),
        "nested more than": gateway.add(run, "[" * 900 + "]" * 900),
        "a ticket is": gateway.add(run, {"recipe": {"red": 20}, "to": "plate/C1"}),
    }
    gateway.lose = [("claim", unheard["seq"]), ("complete", unthanked["seq"]), ("pending", 0)]
    async with working(new_worker(gateway)) as station:
        await until(lambda: all("outcome" in ticket for ticket in bad.values()))
        assert (await station.get(f"wetlab:{run}:1"))["reasoning"] == "a pale red"
    result = json.loads(recipe["outcome"]["result"])
    assert [dose["requested_ul"] for dose in result["doses"]] == [30, 170]
    (seen,) = result["observations"]
    assert seen["lab"][1] > 10 and seen["provenance"]["kind"] == "sim"
    assert (unheard["status"], held_ul(rig, "plate/B1"), gateway.lose) == ("running", 0, [])
    assert (unthanked["status"], round(held_ul(rig, "plate/B2"), -1)) == ("done", 50)
    for why, ticket in bad.items():
        assert ticket["status"] == "failed" and why in ticket["outcome"]["error"]


def asked(text, reagents=("red", "water", "Co", "CO")):
    ticket = wire.Ticket(seq=1, run_id="r", payload={"expr": json.dumps(text)}, reasoning="outer")
    return asked_by(ticket, "colour", reagents)


def test_a_recipe_may_be_flat_in_any_case_and_carry_its_reasoning():
    plain = asked({"recipe": {"red": 0, "water": 40}}).steps
    assert asked({"Red": 0, "WATER": 40, "reasoning": "inner"}) == (plain, "outer\n\ninner")
    assert asked({"recipe": {"RED": 0, "water": 40}, "reasoning": None}) == (plain, "outer")
    assert asked([dispense("Red", "plate/A1", 5)]).steps == [dispense("red", "plate/A1", 5)]
    assert asked({"Co": 1, "CO": 2}).steps[0]["recipe_ul"] == {"Co": 1, "CO": 2}
    unclear = {"could be Co or CO": {"co": 1}, "twice": {"red": 1, "Red": 2}, "a ticket is": {}}
    for why, recipe in unclear.items():
        with pytest.raises(InputError, match=why):
            asked({**recipe, "reasoning": "inner"})


async def test_a_blind_runs_tickets_get_no_prediction_and_use_no_checks(rig, gateway, working, run):
    def as_technician(method, **params):
        return asyncio.to_thread(lambda: rig.technician.call(method, **params))

    async def result():
        ticket = gateway.add(run, {"Red": 0, "Green": 100, "Blue": 60, "water": 40})
        async with working(new_worker(gateway)):
            await until(lambda: "outcome" in ticket)
        return ticket["outcome"]["result"]

    assert "predicted" in await result()
    await as_technician("run.open", run=run, task="Match it.", client="coordinator", blind=True)
    blind = await result()
    assert '"lab"' in blind and "predicted" not in blind
    assert (await as_technician("run.close", run=run))["checks_used"] == 0


async def test_only_the_first_claim_is_leave_to_work(gateway, run):
    listed = wire.Ticket(**gateway.add(run, []))
    async with wire.Gateway(gateway.url, TOKEN) as line:
        assert [await line.claim(listed, "the-same-claim") for _ in range(2)] == [True, False]


async def test_a_new_worker_carries_on_and_sealing_a_run_cancels_its_action(
    rig, gateway, working, run
):
    slow = gateway.add(run, [dispense("red", "plate/A1", 50), {"do": "manual", "instruction": "x"}])
    async with working(new_worker(gateway)):
        await until(lambda: held_ul(rig, "plate/A1") > 40)
    async with working(new_worker(gateway)) as station:
        while (await station.wait(f"wetlab:{run}:1", 0.05)).status != "waiting":
            pass
        await asyncio.to_thread(lambda: rig.technician.call("action.confirm", id=f"wetlab:{run}:1"))
        await until(lambda: slow["status"] == "done")
        sealed = gateway.add(run, [{"do": "wait", "seconds": 600}, dispense("red", "plate/A2", 50)])
        await until(lambda: sealed["status"] == "running")
        await rounds(gateway)
        gateway.seal(run)
        assert (await station.wait(f"wetlab:{run}:2", 60)).status == "cancelled"
    assert (round(held_ul(rig, "plate/A1"), -1), held_ul(rig, "plate/A2")) == (50, 0)


async def test_a_dose_in_doubt_waits_for_a_technician_and_a_stopped_station_claims_nothing(
    rig, gateway, working, run
):
    doubtful = gateway.add(run, [dispense("red", "plate/A2", 50)])
    later = gateway.add(run, [dispense("red", "plate/A1", 50)])
    rig.fault("stall", "pump-red")
    async with working(new_worker(gateway)) as station:
        await until(lambda: doubtful["status"] != "pending")
        await rounds(gateway)
        action_id = f"wetlab:{run}:1"
        assert (await station.wait(action_id)).status == "unknown"
        await rounds(gateway)
        assert (doubtful["status"], later["status"]) == ("running", "pending")
        settle = {"id": action_id, "outcome": "not_done", "reason": "looked"}
        await asyncio.to_thread(lambda: rig.technician.call("action.reconcile", **settle))
        await until(lambda: doubtful["status"] == "failed")


@pytest.mark.parametrize(("count", "kept"), [(1, "absorbance"), (40, "lab"), (2000, None)])
def test_a_result_fits_the_gateways_limit_and_says_what_was_left_out(count, kept):
    seen = {"kind": "spectrum", "lab": [50, 0, 0], "absorbance": [0.12345] * 401}
    fields = dict.fromkeys(("id", "submitted", "ended", "rules", "vessels", "doses"))
    body = completion(Record(fields, status="done", observations=[seen] * count))
    result = json.loads(body["result"])
    assert len(wire.encoded(body)) <= 65_536 and result.get("truncated", False) == (count > 1)
    assert kept in result["observations"][-1] if kept else "observations" not in result


async def test_the_command_keeps_its_token_private_and_ends_on_a_wrong_one(
    rig, gateway, monkeypatch
):
    with pytest.raises(InputError, match="only for loopback"):
        wire.Gateway("http://gateway.example", TOKEN)
    monkeypatch.setitem(rig.environment, "AISLE_TOKEN", "not-the-token")
    ended = await asyncio.to_thread(rig.cli, "aisle", gateway.url, role="coordinator")
    assert ended.returncode == 1 and "does not know the token" in ended.stderr
