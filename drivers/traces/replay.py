"""Replays a trace against its drivers. For tests only: it opens no device, and moves the clock."""

import asyncio
import json
import tomllib
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter

from drivers import profiles, registry
from drivers.base import Driver, Setup
from drivers.links.pool import LinkPool
from drivers.traces import entries
from drivers.traces.clocks import Clocks
from drivers.traces.entries import CALLS, TRACE_FORMAT, Entry
from drivers.traces.far_end import FarEnd
from drivers.traces.guesses import (
    CLOCK_SHIFTS_S,
    OF_A_RACE,
    SLACK_S,
    Guess,
    Guesses,
    Parting,
    furthest,
)
from protocol.devices import Device
from protocol.operations import Operation
from protocol.permit import Permit, PermitError

_WIRE = ("in", "out", "opened", "lost", "request", "answer")
_NOTHING: Entry = {"event": None}
_BY_THE_DRIVER = ("out", "request", "return")
# How far behind the recording a driver may be.
_PATIENCE_S = 5.0
_adapter: Callable[[Any], TypeAdapter[Any]] = cache(TypeAdapter)


class Diverged(AssertionError):
    """Names the line at which the driver and the trace part."""


def replay_trace(path: Path | str, options: Mapping[str, Mapping[str, Any]] | None = None) -> None:
    """Raises Diverged unless the drivers send just what was sent and conclude just what they did.

    `options`, by device, replace those in the trace, which has none for a plug-in.
    """
    lines = Path(path).read_text(encoding="utf-8-sig").splitlines()
    numbered = [(at, json.loads(line)) for at, line in enumerate(lines, start=1) if line.strip()]
    if not numbered or numbered[0][1].get("format") != TRACE_FORMAT:
        raise ValueError(f"{path} is not a trace in format {TRACE_FORMAT}")
    if not any(entry["event"] in _WIRE for _, entry in numbered[1:]):
        raise ValueError(
            f"{path} has no traffic: a camera's is not traced, nor a robot's or a plug-in's own"
        )

    def replay(guesses: Guesses) -> Parting | None:
        clocks = Clocks()
        return clocks.run(_Replay(numbered[0][1], options or {}, clocks).run(numbered[1:], guesses))

    if parting := furthest(replay):
        raise Diverged(parting.problem)


def _shifted(entry: Entry, guess: Guess | None) -> Entry:
    if guess not in CLOCK_SHIFTS_S:
        return entry
    return {**entry, "t": entry["t"] + CLOCK_SHIFTS_S[guess], "is_guessed": True}


class _Leave(Permit):
    def __init__(self, operation: Operation) -> None:
        self._operation, self.live = operation, True

    @property
    def operation(self) -> Operation:
        return self._operation

    def check(self, device: str) -> None:
        if not self.live or device != self._operation.device:
            raise PermitError(f"{device} has no live permit")


class _Replay:
    def __init__(
        self, head: Entry, options: Mapping[str, Mapping[str, Any]], clocks: Clocks
    ) -> None:
        self._head, self._options, self._clocks = head, options, clocks
        self._links, self._far_end = LinkPool(Path()), FarEnd()
        self._drivers: dict[str, Driver] = {}
        self._calls: dict[int, asyncio.Task[object]] = {}
        self._permits: list[_Leave] = []

    async def run(self, numbered: list[tuple[int, Entry]], guesses: Guesses) -> Parting | None:
        numbered = [(line, _shifted(entry, guesses.get(line))) for line, entry in numbered]
        following = [*(entry for _, entry in numbered[1:]), _NOTHING]
        possible: list[tuple[int, Guess]] = []
        try:
            for (line, entry), then in zip(numbered, following, strict=True):
                if entry["event"] in _BY_THE_DRIVER:
                    possible += [(line, guess) for guess in CLOCK_SHIFTS_S]
                elif entry["event"] in ("in", "answer") and len(self._calls) > 1:
                    possible += [(line, guess) for guess in OF_A_RACE]
                if problem := await self._meet(entry, then, guesses.get(line)):
                    return Parting(line, f"line {line}: {problem}", possible)
            if self._far_end.sent:
                problem = f"after the last line, the driver sent {self._far_end.sent[0]}"
            elif self._calls:
                problem = f"the trace ends within call {min(self._calls)}"
            return Parting(line + 1, problem, possible) if problem else None
        finally:
            for call in self._calls.values():
                call.cancel()
            await self._clocks.wait_for(*self._calls.values())
            await self._close()

    async def _meet(self, entry: Entry, then: Entry, guess: Guess | None) -> str | None:
        event = entry["event"]
        if event in ("out", "request"):
            return await self._expect_traffic(entry)
        if event == "return":
            return await self._expect_return(entry)
        if event == "drivers":
            await self._close()
            self._make(entry["seed"])
            return None
        if guess is not Guess.REPLY_FIRST:
            self._clocks.jump_to(entry["t"] + SLACK_S * (guess is Guess.NEAR_TIMERS_FIRST))
        if guess in (Guess.DUE_TIMERS_FIRST, Guess.NEAR_TIMERS_FIRST):
            await self._clocks.settle()
        is_answered_by_then = event != "call" and then["event"] in _BY_THE_DRIVER
        self._clocks.show_drivers((then if is_answered_by_then else entry)["t"])
        if event == "call":
            self._begin(entry)
        else:
            if then["event"] == "call" and then["name"] == "halt":
                # It got in ahead of whatever this wakes.
                self._begin(then)
            if not self._far_end.say(entry) and event in ("in", "answer"):
                return "traffic is left over: nothing awaits this"
            if then["event"] == "return" and then.get("cancelled"):
                # So did this, or the trace would have the driver's next request first.
                self._calls[then["number"]].cancel()
        await self._clocks.settle()
        return None

    async def _expect_traffic(self, entry: Entry) -> str | None:
        wanted = {key: entry[key] for key in ("text", "hex", "request") if key in entry}
        if not await self._until(lambda: bool(self._far_end.sent), entry):
            return f"traffic is left over: the driver never sent {wanted}"
        sent = self._far_end.take_sent(entry)
        return None if sent == wanted else f"the driver sent {sent}, and the trace has {wanted}"

    async def _expect_return(self, entry: Entry) -> str | None:
        call = self._calls[entry["number"]]
        if entry.get("cancelled"):
            call.cancel()
        has_ended = await self._until(call.done, entry)
        unmatched = f", having sent {self._far_end.sent[0]}" if self._far_end.sent else ""
        if not has_ended:
            return f"the call had ended here, and the driver goes on{unmatched}"
        del self._calls[entry["number"]]
        if entry.get("cancelled"):
            with suppress(BaseException):
                call.result()
            return None
        error = call.exception()
        found = entries.of_error(error) if error else entries.of_result(call.result())
        wanted = {key: entry[key] for key in ("result", "error") if key in entry}
        if wanted.items() <= found.items():
            return None
        return f"the driver gave {found}{unmatched}, and the trace has {wanted}"

    def _begin(self, entry: Entry) -> None:
        if entry["number"] in self._calls:
            return
        name, arguments = entry["name"], list[object]()
        if name not in CALLS:
            raise ValueError(f"a driver has no call {name!r}")
        if "operation" in entry:
            operation: Operation = _adapter(Operation).validate_python(entry["operation"])
            self._permits.append(_Leave(operation))
            arguments.append(self._permits[-1] if name == "perform" else operation)
        for permit in self._permits if name == "halt" else ():
            permit.live = False
        call = getattr(self._drivers[entry["device"]], name)(*arguments)
        self._calls[entry["number"]] = asyncio.create_task(call)

    async def _until(self, has_happened: Callable[[], bool], entry: Entry) -> bool:
        clocks = self._clocks
        give_up = max(clocks.timers_s, entry["t"]) + _PATIENCE_S
        clocks.show_drivers(entry["t"])
        if not has_happened():
            await clocks.settle()
        while not has_happened():
            if clocks.timers_s > give_up:
                return False
            await clocks.tick(only_timers="is_guessed" in entry)
        clocks.call_it(entry["t"])
        return True

    def _make(self, seed: int) -> None:
        self._links = links = LinkPool(Path())
        links.tap.stand_in = self._far_end
        links.tap.random.seed(seed)
        for name, table in self._head["devices"].items():
            scheme, is_url, _ = table["link"]["address"].partition("://")
            # Whatever the file says, no address leads anywhere and no key is read.
            link = table["link"] | {"address": f"{scheme}://replay.invalid" if is_url else "replay"}
            options = dict(self._options.get(name, table["options"]))
            options.pop("security", None)
            changed = table | {"link": link, "options": options}
            device: Device = _adapter(Device).validate_python(changed)
            setup = Setup(name, device, Path(), links)
            if text := self._head["profiles"].get(device.driver):
                data = tomllib.loads(text)
                self._drivers[name] = profiles.model_for(data).model_validate(data).driver(setup)
            else:
                self._drivers[name] = registry.create(setup)

    async def _close(self) -> None:
        await self._links.close()
        await self._clocks.wait_for(*(driver.close() for driver in self._drivers.values()))
