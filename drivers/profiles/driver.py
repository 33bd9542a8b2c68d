"""Runs a profile: the same identity check, read-back and safe state over every protocol."""

import asyncio
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from math import inf, isfinite
from typing import ClassVar, NamedTuple

from drivers.base import Driver, Sensed, Setup
from drivers.confirm import after_acting, before_acting, looks
from drivers.errors import DeviceError, LinkDown, Misconfigured, NotDone, WrongDevice
from drivers.links.common import NotSent
from drivers.profiles.model import Check, Command, Point, Profile, Sensor, Switch, is_multiple
from drivers.profiles.patterns import match
from protocol.devices import Capabilities, Control
from protocol.model import InputError
from protocol.operations import SetControl
from protocol.permit import Permit
from protocol.readings import Quality, Reading

BAD = Reading(None, "bad")


class Sample(NamedTuple):
    raw: float | str | None
    quality: Quality = "good"


class Bus(ABC):
    """A link that speaks in points. `raw` is None for a message that carries no value."""

    writes_at_once: ClassVar[bool] = False
    """A point that still reads as before after a write proves that the write did nothing."""

    @abstractmethod
    async def identify(self, point: Check, describe: Callable[[Sample], str]) -> str: ...

    @abstractmethod
    async def read(self, points: Sequence[Point]) -> list[Sample]: ...

    @abstractmethod
    async def act(self, permit: Permit, point: Point, raw: float | None) -> None: ...

    @abstractmethod
    async def halt(self, point: Point, raw: float | None) -> None: ...

    async def read_if_there(self, point: Point) -> Sample | None:
        """None if the device says that it has no such point."""
        return (await self.read([point]))[0]

    async def close(self) -> None:  # noqa: B027 - the pool closes shared links
        """Release a link that is this device's alone."""


class Order(NamedTuple):
    """One write, and the read that confirms it."""

    point: Point
    value: float | None
    read_back: Point
    tolerance: float = 0

    @classmethod
    def to_set(cls, command: Command, value: float) -> "Order":
        return cls(command, value, command.read_back or command, command.tolerance)

    @classmethod
    def to_switch(cls, switch: Switch) -> "Order":
        return cls(switch, switch.value, switch.read_back or switch)

    @property
    def raw(self) -> float | None:
        return None if self.value is None else self.point.to_raw(self.value)

    def reads_with(self, other: "Order") -> bool:
        """Whether one read answers for both."""
        wanted = {"equals", "between", "matches", "value", "read_back"}
        return (
            self.read_back.model_dump(exclude=wanted) == other.read_back.model_dump(exclude=wanted)
            and self.reads_text == other.reads_text
        )

    @property
    def reads_text(self) -> bool:
        return isinstance(self.read_back, Check) and self.read_back.matches is not None

    def is_confirmed_by(self, sample: Sample) -> bool:
        if isinstance(self.read_back, Check):
            return passes(self.read_back, sample)
        return _reads(self.read_back, sample, self.value, self.tolerance)


def passes(check: Check, sample: Sample) -> bool:
    if check.between:
        found, (low, high) = reading_of(check, sample), check.between
        return found.quality == "good" and found.value is not None and low <= found.value <= high
    if check.matches is None:
        return _reads(check, sample, check.equals)
    is_good_text = sample.quality == "good" and isinstance(sample.raw, str)
    return is_good_text and match(check.matches, str(sample.raw)) is not None


def reading_of(point: Point, sample: Sample) -> Reading:
    if sample.raw is None or isinstance(sample.raw, str) or sample.quality == "bad":
        return BAD
    value = point.from_raw(sample.raw)
    if isinstance(point, Sensor):
        low = -inf if point.min is None else point.min
        if not low <= value <= (inf if point.max is None else point.max):
            return BAD
    return Reading(value, sample.quality) if isfinite(value) else BAD


def _reads(point: Point, sample: Sample, wanted: float | None, tolerance: float = 0) -> bool:
    found = reading_of(point, sample)
    if found.value is None or wanted is None or found.quality != "good":
        return False
    return point.agrees(found.value, wanted, tolerance)


def _found(check: Check, sample: Sample) -> object:
    number = reading_of(check, sample).value
    return sample.raw if number is None else f"{number:.15g}"


def safe_orders(command: Command) -> list[Order]:
    stop = [Order.to_switch(command.stop)] if command.stop else []
    return stop if command.safe is None else [*stop, Order.to_set(command, command.safe)]


def _safe_state(name: str, command: Command) -> str:
    return f"{name} stopped" if command.stop else f"{name} {command.safe:g} {command.unit}".strip()


def capabilities_of(profile: Profile) -> Capabilities:
    commands = profile.commands
    return Capabilities(
        readings={name: each.unit for name, each in profile.readings.items()}
        | {name: each.unit for name, each in commands.items()}
        | dict.fromkeys(profile.faults, ""),
        faults=frozenset(profile.faults),
        read_backs=frozenset(commands),
        controls={
            name: Control(each.unit, each.min, each.max, each.resolution, tuple(each.choices))
            for name, each in commands.items()
        },
        safe_state=", ".join(_safe_state(*item) for item in commands.items())
        or Capabilities.safe_state,
    )


class ProfileDriver(Driver):
    kinds: ClassVar[tuple[str, ...]] = ("instrument", "heater")

    def __init__(self, setup: Setup, profile: Profile, bus: Bus) -> None:
        super().__init__(setup)
        if (kind := setup.device.kind) not in self.kinds:
            drives = " or ".join(self.kinds)
            article = "an" if drives[0] in "aeiou" else "a"
            raise InputError(f"this profile drives {article} {drives}, not a {kind}", "driver")
        self._profile, self._bus = profile, bus
        self._has_marks = not profile.marks
        self._settings = dict(profile.settings)
        commands = profile.commands
        self._polled: dict[str, Point] = {
            **profile.readings,
            **{name: command.read_back or command for name, command in commands.items()},
            **profile.faults,  # Last, so that a fault which spoilt an earlier read is seen.
        }
        self.capabilities = capabilities_of(profile)

    async def connect(self) -> str:
        profile, check = self._profile, self._profile.identity

        def describe(sample: Sample) -> str:
            found = _found(check, sample)
            if not passes(check, sample):
                raise WrongDevice(
                    f"{self.name} identifies as {found!r}; a {profile.name} gives {check.wanted!r}"
                )
            return f"{profile.name} {found}"

        identity = await self._bus.identify(check, describe)
        await self._check_marks()
        self._settings = {
            name: setting
            for name, setting in profile.settings.items()
            if not setting.may_be_absent or await self._bus.read_if_there(setting)
        }
        await self._check_settings()
        return identity

    async def poll(self) -> Mapping[str, Reading]:
        readings = await self._read(self._polled)
        await self._check_settings()  # Afterwards, so that a change of units spoils no reading.
        for name in self._active_faults(readings):
            spoilt = self._profile.faults[name].spoils
            readings |= dict.fromkeys(self._profile.readings if spoilt is None else spoilt, BAD)
        return readings

    async def perform(self, permit: Permit) -> Sensed | None:
        operation, commands = permit.operation, self._profile.commands
        if not (isinstance(operation, SetControl) and operation.control in commands):
            return await super().perform(permit)
        name, value, command = operation.control, operation.value, commands[operation.control]
        if value is None:
            await self._make_safe({name: command})
            return None
        if not (command.min <= value <= command.max and is_multiple(value, command.resolution)):
            raise NotDone(f"{value:g} is outside the range or steps of {self.name}'s {name}")
        setting = Order.to_set(command, value)
        with before_acting():
            await self._require_fit()
            (before,) = await self._bus.read([setting.read_back])
        await self._send(permit, setting)
        with after_acting():
            refused = await self._unconfirmed([setting], command.confirm_s)
        if refused:
            # Feedback from elsewhere cannot show that the output itself is as it was.
            unchanged = self._bus.writes_at_once and not command.read_back and refused[0] == before
            raise (NotDone if unchanged else DeviceError)(f"{self.name} did not take {name}")
        if command.start:
            start = Order.to_switch(command.start)
            with after_acting():
                if await self._unconfirmed([start], 0):  # Some refuse to start what is running.
                    await self._send(permit, start)
                if await self._unconfirmed([start, setting], command.confirm_s):
                    raise DeviceError(f"{self.name} did not start at that {name}")
        return None

    async def halt(self) -> None:
        await self._halt(self._profile.commands.values())

    async def make_safe(self) -> None:
        await self._make_safe(self._profile.commands)

    async def close(self) -> None:
        await self._bus.close()

    async def _check_marks(self) -> None:
        self._has_marks = not self._profile.marks
        for name, mark in self._profile.marks.items():
            sample = await self._bus.read_if_there(mark)
            if sample is None or not passes(mark, sample):
                found = "absent" if sample is None else repr(_found(mark, sample))
                raise WrongDevice(
                    f"{self.name}'s {name} is {found}; a {self._profile.name} gives {mark.wanted!r}"
                )
        self._has_marks = True

    def _require_marks(self) -> None:
        if not self._has_marks:
            raise NotSent(f"{self.name} has not passed its identity check")

    async def _require_fit(self) -> None:
        self._require_marks()
        await self._check_settings()
        if faults := self._active_faults(await self._read(self._profile.faults)):
            raise NotDone(f"{self.name} reports {'; '.join(faults.values())}")

    async def _check_settings(self) -> None:
        settings = self._settings
        samples = await self._bus.read(list(settings.values())) if settings else []
        for (name, setting), sample in zip(settings.items(), samples, strict=True):
            if not passes(setting, sample):
                advice = f": {setting.advice}" if setting.advice else ""
                raise Misconfigured(
                    f"{self.name}'s {name} is {_found(setting, sample)!r}, "
                    f"not {setting.wanted!r}{advice}"
                )

    async def _read(self, points: Mapping[str, Point]) -> dict[str, Reading]:
        samples = await self._bus.read(list(points.values())) if points else []
        return dict(zip(points, map(reading_of, points.values(), samples), strict=True))

    def _active_faults(self, readings: Mapping[str, Reading]) -> dict[str, str]:
        """Each in words. A code that cannot be read is not a healthy one."""
        active = {}
        for name, fault in self._profile.faults.items():
            if (code := readings[name].value) is None or readings[name].quality != "good":
                active[name] = f"no sound value for {name}"
            elif code != fault.healthy:
                meaning = fault.codes.get(f"{code:.15g}")
                active[name] = f"{name} {code:.15g}" + (f" ({meaning})" if meaning else "")
        return active

    async def _set(self, permit: Permit, name: str, command: Command, value: float) -> None:
        """The value alone, with no start."""
        if not (command.min <= value <= command.max and is_multiple(value, command.resolution)):
            raise NotDone(f"{value:g} is outside the range or steps of {self.name}'s {name}")
        await self._send(permit, order := Order.to_set(command, value))
        with after_acting():
            if await self._unconfirmed([order], command.confirm_s):
                raise DeviceError(f"{self.name} did not take {name}")

    async def _send(self, permit: Permit, order: Order) -> None:
        """Once. Short of a refusal or a lost link, read-back says what came of it."""
        try:
            await self._bus.act(permit, order.point, order.raw)
        except (NotDone, LinkDown):
            raise
        except DeviceError:
            return

    async def _unconfirmed(self, orders: Sequence[Order], within_s: float) -> list[Sample]:
        """What was last read, unless all of it came to agree in time."""
        async for _ in looks(within_s):
            samples = await self._bus.read([order.read_back for order in orders])
            if all(map(Order.is_confirmed_by, orders, samples)):
                return []
        return samples

    async def _halt(self, commands: Iterable[Command]) -> None:
        self._require_marks()
        # All are queued at once, so that one which fails does not keep the rest on.
        orders = [order for command in commands for order in safe_orders(command)]
        halts = [self._bus.halt(order.point, order.raw) for order in orders]
        others = asyncio.gather(*halts[1:], return_exceptions=True)
        try:
            if halts:  # not in a task, which would wait for the loop's next round
                await halts[0]
        finally:
            failures = await others
        for failure in failures:
            if failure:
                raise failure

    async def _make_safe(self, commands: Mapping[str, Command]) -> None:
        self._require_marks()
        with suppress(DeviceError):  # Some refuse to stop what has stopped. Read-back decides.
            await self._halt(commands.values())
        with after_acting():
            unsafe = [
                name
                for name, command in commands.items()
                if await self._unconfirmed(safe_orders(command), command.confirm_s)
            ]
        if unsafe:
            raise DeviceError(f"{self.name} did not make {', '.join(unsafe)} safe")
