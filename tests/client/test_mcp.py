"""`stationd mcp`, as the SDK's own client sees it."""

import asyncio
import base64
import json
from uuid import uuid4

import aiohttp
import numpy as np
import pytest
from jsonschema import Draft202012Validator

pytest.importorskip("mcp", reason="needs the mcp extra")

import httpx2
from mcp import Client, StdioServerParameters
from mcp.client.streamable_http import streamable_http_client

from edge.upstream.mcp import views
from edge.upstream.mcp.server import server_for
from harness.forks import Fork
from harness.rig import STATIOND, dispense, wait_until
from protocol.colour import delta_e
from stationd_client import AsyncClient

DYES = ("red", "green", "blue")


def sample(dyes_ul):
    recipe = dict(zip(DYES, map(int, dyes_ul), strict=True))
    mix = {"do": "mix", "recipe_ul": {**recipe, "water": 200 - sum(recipe.values())}}
    return [mix, {"do": "measure", "kind": "colour"}]


async def use(client, tool, **arguments):
    result = await client.call_tool(tool, arguments)
    assert not result.is_error, result.content[0].text
    return result.structured_content


async def predicted(client, dyes_ul):
    verdict = await use(client, "check", steps=sample(dyes_ul))
    return np.array(verdict["predicted"]["vessels"][verdict["vessels"][0]]["lab"])


def environment(rig):
    return {**rig.environment, "STATIOND_TOKEN": rig.tokens["coordinator"]}


@pytest.fixture
async def server(rig):
    async with AsyncClient(rig.url, token=rig.tokens["coordinator"]) as station:
        yield server_for(station, await station.describe())


async def match_a_colour(rig, client):
    """A person sets the run, and the client knows only what the tools say. Newton's method, with
    slopes from `check` and errors from what is really measured."""

    def set_task():
        secret = rig.technician.do(*sample([12, 55, 30]))
        target = {"lab": secret["observations"][0]["lab"]}
        task = {"task": "Match this colour.", "target": target, "max_samples": 12}
        rig.technician.call("run.open", run=uuid4().hex, client="coordinator", **task)
        return secret

    secret = await asyncio.to_thread(set_task)
    assert set(DYES) < (await use(client, "describe"))["reagents"].keys()
    run = (await use(client, "history"))["run"]
    target, dyes_ul, ids, distances = np.array(run["target"]["lab"]), np.array([30, 30, 30]), [], []
    while True:
        ids.append(uuid4().hex)
        record = await use(client, "submit", id=ids[-1], steps=sample(dyes_ul), reasoning="near")
        (seen,) = record["observations"]
        assert seen["distance"] == pytest.approx(delta_e(seen["lab"], target), abs=0.01)
        assert record["run"]["samples_used"] == len(ids)
        distances.append(seen["distance"])
        if seen["distance"] < 1:
            break
        here = await predicted(client, dyes_ul)
        slopes = [(await predicted(client, dyes_ul + 2 * e) - here) / 2 for e in np.eye(3)]
        step = np.linalg.solve(np.transpose(slopes), target - seen["lab"])
        dyes_ul = np.clip(np.round(dyes_ul + step), 1, 64)
    print("ΔE00 by sample:", distances)
    assert distances[0] > 5
    past = await use(client, "history")
    assert [each["id"] for each in past["actions"]] == ids
    assert past["run"]["best"]["action"] == ids[-1]
    claim = {"action": ids[-1], "results": {"lab": seen["lab"], "distance": seen["distance"]}}
    assert (await use(client, "close_run", run=run["run"], claim=claim))["verdict"]["supported"]
    assert secret["id"] not in json.dumps(await use(client, "history", limit=200))


async def test_the_sdks_client_matches_a_colour_over_stdio(rig):
    command = StdioServerParameters(
        command=STATIOND[0], args=[*STATIOND[1:], "mcp"], env=environment(rig)
    )
    async with Client(command) as client:
        await match_a_colour(rig, client)


async def test_a_model_opens_its_own_run_and_is_caught_overclaiming(rig, server):
    name, first, theirs = uuid4().hex, uuid4().hex, uuid4().hex
    async with Client(server) as client:
        task = {"run": name, "task": "Grey.", "target": {"lab": [50, 0, 0]}, "max_samples": 1}
        assert (await use(client, "open_run", **task))["status"] == "open"
        await use(client, "submit", id=first, steps=sample([60, 0, 0]))
        over = await client.call_tool("submit", {"id": uuid4().hex, "steps": sample([9, 9, 9])})
        assert over.is_error and "the run's budget is 1" in over.content[0].text
        assert (await use(client, "history", limit=1))["earlier_left_out"] == 1
        claim = {"action": first, "results": {"lab": [50, 0, 0]}}
        verdict = (await use(client, "close_run", run=name, claim=claim))["verdict"]
        assert verdict["supported"] is False and "was measured as" in verdict["problems"][0]
        await asyncio.to_thread(lambda: rig.technician.do({"do": "wait", "seconds": 0}, id=theirs))
        past = await use(client, "history", limit=2)
        assert "run" not in past and past["actions"][0]["id"] == first
        assert theirs not in json.dumps(past)


async def test_what_goes_wrong_tells_a_model_what_to_do_next(rig, server):
    async with Client(server) as client:

        async def complaint(tool, **arguments):
            result = await client.call_tool(tool, arguments)
            assert result.is_error
            return result.content[0].text

        first, second = uuid4().hex, uuid4().hex
        text = await complaint("submit", id=first, steps=[dispense("red", "plate/A1", 320)])
        for part in ("steps[0] breaks 'well-fill'", "320", "room for 300", "with a new id"):
            assert part in text
        mended = [dispense("red", "plate/A1", 50)]
        assert "Use a new id" in await complaint("submit", id=first, steps=mended)
        assert "did you mean 'red'" in await complaint("check", steps=[dispense("Red", "cup", 5)])
        assert "did you mean 'steps'" in await complaint("check", step=mended)
        assert "only a technician" in await complaint("submit", id=second, steps=[{"do": "home"}])
        assert "note" not in await use(client, "submit", id=second, steps=mended)
        assert "nothing new" in (await use(client, "submit", id=second, steps=mended))["note"]
        assert rig.truth()["vessels"]["plate/A1"]["volume_ul"] == pytest.approx(50, abs=2)
        assert (await use(client, "state"))["vessels_in_use"]["plate/A1"]["volume_ul"] == [50, 50]

        long, pause = uuid4().hex, [{"do": "wait", "seconds": 600}]
        assert (
            "Call `wait`" in (await use(client, "submit", id=long, steps=pause, wait_s=0))["next"]
        )
        await use(client, "cancel", id=long)
        assert (await use(client, "wait", id=long))["status"] == "cancelled"
        assert (await use(client, "stop", why=3))["mode"] == "stopped"


async def test_after_a_stop_every_tool_says_the_same_and_a_request_can_be_left(rig, server):
    async with Client(server) as client:
        steps, long, run = sample([9, 9, 9]), uuid4().hex, uuid4().hex
        assert "`bound` is the most" in (await use(client, "check", steps=steps))["note"]
        await use(client, "submit", id=long, steps=[{"do": "wait", "seconds": 600}], wait_s=0)
        await asyncio.to_thread(rig.technician.call, "technician.request", text="not for models")
        calls = {
            "stop": {"reason": "a drill"},
            "wait": {"id": long},
            "cancel": {"id": "no-such-action"},
            "check": {"steps": steps},
            "submit": {"id": uuid4().hex, "steps": steps},
            "ask_technician": {"text": "Please reset it.", "device": "gantry"},
            "open_run": {"run": run, "task": "Violet.", "target": {"srgb": "#8050a0"}},
            "close_run": {"run": run},
            **{tool: {} for tool in ("describe", "history", "picture", "state")},
        }
        assert calls.keys() == {tool.name for tool in (await client.list_tools()).tools}
        for tool, arguments in calls.items():
            text = (await client.call_tool(tool, arguments)).content[-1].text
            assert text.count(views.STOPPED) == 1, tool
            assert not any(other in text for other in ("new id", "call again", "Remedy")), tool
        assert "Please reset it." in text and "not for models" not in text
    for each in (await asyncio.to_thread(rig.state))["requests"]:
        await asyncio.to_thread(rig.technician.call, "technician.dismiss", request=each["request"])


async def test_a_blind_run_shows_its_terms_and_takes_answers(rig, server):
    run, action = uuid4().hex, uuid4().hex
    finish = {"samples": 1, "answers": {"pka": {"value": 7.0812, "within": 0.1}}}
    terms = {"client": "coordinator", "blind": True, "max_checks": 2, "finish": finish}
    await asyncio.to_thread(rig.technician.do, *sample([5, 5, 5]))
    await asyncio.to_thread(lambda: rig.technician.call("run.open", run=run, task="t", **terms))
    async with Client(server) as client:
        verdict = await use(client, "check", steps=sample([9, 9, 9]))
        assert verdict["allowed"] and not verdict.keys() & {"predicted", "note"}
        await use(client, "submit", id=action, steps=sample([9, 9, 9]))
        state, past = await use(client, "state"), await use(client, "history")
        assert "plate/A1" in state["not_yours"].split() and "plate/A2" in state["vessels_in_use"]
        told = past["run"]
        assert (told["blind"], told["checks_used"], told["max_checks"]) == (True, 1, 2)
        assert told["finish"] == {"samples": 1, "answers": {"pka": {"within": 0.1}}}
        lab = past["actions"][0]["observations"][0]["lab"]
        claim = {"action": action, "results": {"lab": lab}, "answers": {"pka": 7.08}}
        await use(client, "close_run", run=run, claim=claim)
    closed = await asyncio.to_thread(rig.technician.call, "run.close", run=run)
    assert closed["verdict"]["finished"]


async def test_the_tools_are_described_briefly_and_pictures_are_pictures(server):
    async with Client(server, mode="legacy") as client:
        tools = {tool.name: tool for tool in (await client.list_tools()).tools}
        takes = Draft202012Validator(tools["submit"].input_schema).is_valid
        assert takes({"id": "a", "steps": sample([1, 2, 3])})
        assert not takes({"id": "a", "steps": [{"do": "home"}]})
        for tool in ("check", "submit"):
            assert "aspirate" not in json.dumps(tools[tool].input_schema)
        assert not takes({"id": "a", "steps": [{"do": "measure", "kind": "ph"}]})
        both = [
            [tools[n].name, tools[n].description, tools[n].input_schema]
            for n in ("check", "submit")
        ]
        # Release 1.0 took 16,300 characters, which is 4,100 tokens.
        assert len(json.dumps(both, separators=(",", ":"), ensure_ascii=False)) < 8100
        assert "$ref" not in json.dumps([tool.input_schema for tool in tools.values()])
        devices = (await use(client, "describe"))["devices"]
        assert devices["reader"]["measures"] == ["colour", "spectrum", "fluorescence"]
        assert len((await client.call_tool("describe")).content[0].text) < 6000
        steps = [sample([10, 10, 10])[0], {"do": "measure", "kind": "spectrum"}]
        (seen,) = (await use(client, "submit", id=uuid4().hex, steps=steps))["observations"]
        assert len(seen["absorbance"]) == len(seen["wavelengths_nm"])
        for arguments, start in (({}, b"\xff\xd8"), (seen["artifacts"][0], b"\x89PNG")):
            arguments.pop("name", None)
            (image,) = (await client.call_tool("picture", arguments)).content
            assert base64.b64decode(image.data).startswith(start)


async def test_over_http_the_holder_of_the_token_matches_a_colour_and_nobody_else_is_served(
    rig, tmp_path
):
    (out := tmp_path / "out").touch()
    with Fork("edge", ["mcp", "--http=0"], environment(rig), out, tmp_path / "err") as process:
        try:
            url = wait_until(out.read_text).strip()
            assert url.startswith("http://127.0.0.1:")
            own = {"Authorization": f"Bearer {rig.tokens['coordinator']}"}
            async with (
                httpx2.AsyncClient(headers=own, trust_env=False, timeout=60) as http,
                Client(streamable_http_client(url, http_client=http)) as client,
            ):
                await match_a_colour(rig, client)
            stop = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": "stop"}}
            async with aiohttp.ClientSession() as http:
                for headers, status in (
                    ({}, 401),
                    ({"Authorization": f"Bearer {rig.tokens['observer']}"}, 401),
                    ({**own, "Origin": "https://page.example"}, 403),
                ):
                    async with http.post(url, json=stop, headers=headers) as response:
                        assert response.status == status
        finally:
            process.terminate()
    assert "Traceback" not in (tmp_path / "err").read_text()
    assert process.returncode == 0


def test_a_model_is_never_given_a_technicians_token(shared_rig):
    ended = shared_rig.cli("mcp", role="technician", input="")
    assert (ended.returncode, ended.stdout) == (1, "") and "coordinator's token" in ended.stderr
