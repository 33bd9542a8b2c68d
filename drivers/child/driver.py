"""A driver whose work is done by a program in a child process. See docs/plugins.md."""

import asyncio
import json
import sys
from collections.abc import Mapping
from dataclasses import asdict
from math import isfinite
from pathlib import Path
from typing import Annotated, Any, TypeVar

import structlog
from pydantic import Field, TypeAdapter, ValidationError

from drivers.base import Driver, Sensed, Setup
from drivers.child.process import Child
from drivers.errors import DeviceError, LinkDown
from drivers.links.common import NotSent, check_identity, check_permit
from protocol.devices import Capabilities
from protocol.model import Model
from protocol.operations import Sense, SetControl
from protocol.permit import Permit
from protocol.readings import Reading

log = structlog.get_logger()

T = TypeVar("T")
Seconds = Annotated[float, Field(ge=0.1, le=86400)]

# How long the safe state waits behind a poll, before the child is ended to get past it.
_TURN_WITHIN_S = 1.0
# Starting Python is dear, so a device that stays away is tried less and less often.
_PAUSES_S = (0, 0.5, 1, 2, 3)


class ChildOptions(Model):
    python: Annotated[str, Field(min_length=1)] | None = None
    """The Python of another environment, 3.9 or later, which needs no stationd. The daemon's own,
    if left out."""
    environment: dict[str, str] = Field(default_factory=dict)
    """Variables for the child. It inherits only `PATH`, `HOME`, `TMPDIR`, `TZ`, `LD_LIBRARY_PATH`
    and the locale."""
    start_s: Seconds = 20
    """The longest that starting and connecting may take."""
    reply_s: Seconds = 10
    """The longest that a poll, or reaching the safe state, may take."""
    operation_s: Seconds = 60
    """The longest that an operation may take. A PyLabRobot reader's default is 900."""
    heartbeat_timeout_s: Annotated[float, Field(ge=1, le=30)] = 3
    """After this long without the daemon's heartbeat, the child makes its device safe and ends."""


class _Measured(Model):
    values: dict[str, Any] = Field(default_factory=dict)
    faults: list[str] = Field(default_factory=list)
    wells: dict[str, "_Measured"] = Field(default_factory=dict)

    def sensed(self) -> Sensed:
        try:
            json.dumps(self.values, allow_nan=False)
        except ValueError:
            return Sensed(faults=("quality: the device gave no number",))
        wells = {name: each.sensed() for name, each in self.wells.items()}
        return Sensed(self.values, tuple(fault[:300] for fault in self.faults[:10]), wells=wells)


_IDENTITY: TypeAdapter[str] = TypeAdapter(Annotated[str, Field(min_length=1, max_length=300)])
_READINGS = TypeAdapter(dict[str, float | None])
_MEASURED = TypeAdapter(_Measured)


class ChildDriver(Driver):
    """A subclass gives `kinds`, and an `__init__` that calls this one and sets `capabilities`.

    `program` is a Python file with a class `Device`, which is made in the child from the link's
    address and `settings`.
    """

    def __init__(
        self,
        setup: Setup,
        options: ChildOptions,
        program: Path,
        settings: Mapping[str, Any] | None = None,
    ) -> None:
        super().__init__(setup)
        folder, address = setup.folder.absolute(), setup.device.link.address
        self._limits, self._identity = options, setup.device.identity
        # Not resolved: a virtual environment's Python is a link, and is known by where that is.
        self._python = str(folder / options.python) if options.python else sys.executable
        self._brief = {
            "name": setup.name,
            "program": str(program.absolute()),
            "address": address if "://" in address else str(folder / address),
            "settings": dict(settings or {}),
            "identity": self._identity,
            "lock": str(folder / "state" / f"child-{setup.name}.lock"),
            "start_s": options.start_s,
            "heartbeat_timeout_s": options.heartbeat_timeout_s,
        }
        self._latest: Child | None = None
        self._connected: Child | None = None
        self._turn = asyncio.Lock()
        self._making_safe: asyncio.Task[None] | None = None
        self._may_be_on = self._is_performing = False
        self._controls_on: set[str] = set()
        self._failures, self._last_logged = 0, ""

    async def connect(self) -> str:
        await self.close()
        await asyncio.sleep(_PAUSES_S[min(self._failures, len(_PAUSES_S) - 1)])
        self._failures += 1
        limits = self._limits
        child = self._latest = Child(self._python, limits.environment, self._brief, self._may_be_on)
        identity = _understood(child, _IDENTITY, await child.call("connect", limits.start_s))
        check_identity(self.name, identity, self._identity)
        self._connected = child
        return identity

    async def poll(self) -> Mapping[str, Reading]:
        polling = asyncio.create_task(self._poll())
        polling.add_done_callback(_mark_seen)
        return await asyncio.shield(polling)  # a call that is cut short would end the child

    async def _poll(self) -> Mapping[str, Reading]:
        async with self._turn:
            child = self._child()
            values = _understood(child, _READINGS, await child.call("poll", self._limits.reply_s))
        self._failures = 0
        return {name: _reading(values.get(name)) for name in self.capabilities.readings}

    async def perform(self, permit: Permit) -> Sensed | None:
        operation = permit.operation
        # It waits here and not in a pipe, so the permit is looked at only when the child is free.
        async with self._turn:
            child = self._child()
            if child.problem:
                raise NotSent(child.problem)
            check_permit(permit, self.name)
            self._note_may_be_on(self._has_safe_state)
            self._is_performing = True
            try:
                result = await child.call("perform", self._limits.operation_s, asdict(operation))
            finally:
                self._is_performing = False
        if isinstance(operation, SetControl) and operation.value is None:
            self._controls_on.discard(operation.control)
        elif isinstance(operation, SetControl):
            self._controls_on.add(operation.control)
        if result is None and not isinstance(operation, Sense):
            return None
        return _understood(child, _MEASURED, result).sensed()

    def alarm(self) -> str | None:
        """Its keeper is switching it off, so a hold must not go on until the next poll."""
        if self._controls_on and self._connected and self._connected.problem:
            return f"{self.name} was lost while it was on ({self._connected.problem})"
        return None

    async def halt(self) -> None:
        if self._connected and self._is_performing:
            self._connected.end("its process was ended by a stop, in the middle of an operation")
        await self.make_safe()

    async def make_safe(self) -> None:
        if not self._has_safe_state:
            return
        if self._making_safe is None or self._making_safe.done():
            self._making_safe = asyncio.create_task(self._make_safe(self._child()))
            self._making_safe.add_done_callback(_mark_seen)
        await asyncio.shield(self._making_safe)

    async def _make_safe(self, child: Child) -> None:
        self._note_may_be_on(True)
        try:
            async with asyncio.timeout(_TURN_WITHIN_S) as waiting, self._turn:
                waiting.reschedule(None)
                await child.call("make_safe", self._limits.reply_s)
                self._note_may_be_on(False)
        except (TimeoutError, DeviceError):
            child.end("its process was too busy to make it safe")
            if not (await child.ended()).made_safe:
                raise LinkDown(f"{child.problem}, and it has not been made safe") from None
            if child is self._connected:
                self._note_may_be_on(False)
        self._controls_on.clear()

    async def close(self) -> None:
        if (child := self._latest) is None:
            return
        problem = child.problem
        child.end("its process has been closed")
        ending = await child.ended()
        self._latest = None
        if problem and (ending.made_safe is not None or problem != self._last_logged):
            log.warning("child ended", device=self.name, reason=problem, **ending.model_dump())
            self._last_logged = problem

    @property
    def _has_safe_state(self) -> bool:
        can = self.capabilities
        return bool(can.controls) or can.safe_state != Capabilities().safe_state

    def _child(self) -> Child:
        if self._connected is None:
            raise NotSent(f"{self.name} is not connected")
        return self._connected

    def _note_may_be_on(self, may_be_on: bool) -> None:
        self._may_be_on = may_be_on
        if self._latest:
            self._latest.note_may_be_on(may_be_on)


def _understood(child: Child, shape: TypeAdapter[T], result: object) -> T:
    try:
        return shape.validate_python(result)
    except ValidationError:
        raise child.end(f"its program gave an answer of the wrong form: {result!r:.80}") from None


def _reading(value: float | None) -> Reading:
    return Reading(value) if value is not None and isfinite(value) else Reading(None, "bad")


def _mark_seen(task: asyncio.Task[Any]) -> None:
    """Whoever began it may have been cancelled since."""
    if not task.cancelled():
        task.exception()
