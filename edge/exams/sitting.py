"""One sitting of an exam: opens its run, lets the agent work, and closes it."""

import asyncio
import secrets
import signal
import socket
from asyncio import FIRST_COMPLETED
from collections.abc import Callable, Iterator, Sequence
from contextlib import AsyncExitStack, contextmanager
from dataclasses import dataclass
from typing import Any

import aiohttp

from edge.api.tokens import Tokens
from edge.exams.agent import started
from edge.exams.bench import Bench, sample_vessels
from edge.exams.file import Exam
from edge.exams.instruction import instruction
from edge.exams.technician import answer_requests, weigh_drifted_pumps
from edge.upstream.mcp.server import server_for, to_anyone
from protocol.model import InputError
from stationd_client import AccessError, AsyncClient

_LAST_WORDS_S = 30
_LAST_STEP_S = 600
_SIGNALS = (signal.SIGTERM, signal.SIGINT, signal.SIGHUP)


@dataclass(frozen=True)
class Candidate:
    listening: socket.socket
    path: str
    command: Sequence[str]
    """Empty for an agent that connects by itself."""

    @property
    def url(self) -> str:
        host, port = self.listening.getsockname()
        return f"http://{host}:{port}{self.path}"


async def sit(
    exam: Exam, bench: Bench, candidate: Candidate, say: Callable[[str], None]
) -> tuple[str, str]:
    """Returns the run's name, and what ended it."""
    # The agent sees this name, so it tells nothing of the exam.
    run, tokens = f"exam-{secrets.token_hex(4)}", Tokens(bench.folder)
    async with AsyncExitStack() as stack:
        examiner = await stack.enter_async_context(
            AsyncClient(bench.folder.root, token=bench.token)
        )
        truth = await _prepare(exam, bench, examiner)
        terms = {**exam.terms(truth), "lease_s": exam.file.time_limit_s}
        token = tokens.add(run, "coordinator")
        stack.callback(tokens.revoke, run)
        await examiner.call("run.open", **terms, run=run, client=run)
        stack.push_async_callback(_close, examiner, run)
        station = await stack.enter_async_context(AsyncClient(bench.folder.root, token=token))
        if bench.control_url:
            requests = answer_requests(examiner, await examiner.events("station"))
            stack.push_async_callback(_cancel, asyncio.create_task(requests))
        ended = await _invigilate(exam, run, examiner, station, candidate, say)
        await _close(examiner, run)
        faults = [] if bench.seed is None else exam.faults(bench.seed)
        return run, ended if await weigh_drifted_pumps(examiner, faults) else "unweighed"


async def _prepare(exam: Exam, bench: Bench, examiner: AsyncClient) -> dict[str, float]:
    """Sets the hidden events, and returns what the simulated bench hides."""
    description = await examiner.describe()
    if description["you"]["role"] not in ("technician", "safety_officer"):
        raise AccessError("An exam is set with a technician's or a safety officer's token.")
    if (await examiner.state()).mode == "stopped":
        raise OSError("The station is stopped. Make it ready with `stationd commission`.")
    if bench.control_url is None or bench.seed is None:
        return {}
    async with aiohttp.ClientSession(bench.control_url) as control:
        among = sample_vessels(description.vessels)
        # A blind run gets no picture while commissioning's wells are in view.
        wells = (description.vessels[name] for name in among)
        for plate in sorted({well["labware"] for well in wells if well["reserved"]}):
            async with control.post(
                "/hand", json={"do": "replace_plate", "plate": plate}
            ) as answer:
                if answer.ok:
                    await examiner.replace_labware(plate, reason="for the exam")
        for index, fault in enumerate(exam.faults(bench.seed)):
            async with control.post("/fault", json={**fault, "among": among}) as answer:
                if not answer.ok:
                    raise InputError((await answer.json())["error"], "event", index)
        async with control.get("/truth") as answer:
            return dict((await answer.json())["chemistry"])


async def _invigilate(
    exam: Exam,
    run: str,
    examiner: AsyncClient,
    station: AsyncClient,
    candidate: Candidate,
    say: Callable[[str], None],
) -> str:
    begun = asyncio.Event()
    server = server_for(station, await station.describe(), begun.set)
    events = await examiner.events("station")

    async def closing() -> None:
        async for event in events:
            if (event.data["event"], event.data.get("run")) == ("run_closed", run):
                return

    async def time_limit() -> None:
        await begun.wait()
        await asyncio.sleep(exam.file.time_limit_s)

    async with AsyncExitStack() as stack:

        def watch(work: Any) -> asyncio.Task[Any]:
            task = asyncio.create_task(work)
            stack.push_async_callback(_cancel, task)
            return task

        interrupted = stack.enter_context(_signalled())
        serving = watch(to_anyone(server, candidate.listening, candidate.path))
        closed = watch(closing())
        endings = {watch(time_limit()): "time_limit", watch(interrupted.wait()): "interrupted"}
        if candidate.command:
            agent = started(candidate.command, candidate.url, instruction(exam.file))
            endings[watch((await stack.enter_async_context(agent)).wait())] = "agent_exited"
            begun.set()
        else:
            say(f"{instruction(exam.file)}\nThe agent can connect to {candidate.url}")
        done, _ = await asyncio.wait([closed, serving, *endings], return_when=FIRST_COMPLETED)
        for task in done:
            task.result()
        if closed in done:  # it has yet to hear the verdict, and may have logs to write
            grace_s = _LAST_WORDS_S if candidate.command else 1
            await asyncio.wait(endings, timeout=grace_s, return_when=FIRST_COMPLETED)
        # Before the agent is told to end, or it could use that moment to claim.
        await _cancel(serving)
    if (await examiner.call("run.history", run=run, limit=1))["status"] != "open":
        return "closed"
    return next(why for task, why in endings.items() if task in done)


@contextmanager
def _signalled() -> Iterator[asyncio.Event]:
    """Afterwards signals are ignored: all that is left is to close the run and write it up."""
    loop, came = asyncio.get_running_loop(), asyncio.Event()
    for number in _SIGNALS:
        loop.add_signal_handler(number, came.set)
    try:
        yield came
    finally:
        for number in _SIGNALS:
            loop.remove_signal_handler(number)
            signal.signal(number, signal.SIG_IGN)


async def _cancel(task: asyncio.Task[Any]) -> None:
    task.cancel()
    await asyncio.wait([task])


async def _close(examiner: AsyncClient, run: str) -> None:
    await examiner.close_run(run, reason="The exam is over.")
    for record in (await examiner.history(run)).actions:
        if not record.is_final:
            await examiner.wait(record.id, _LAST_STEP_S)
