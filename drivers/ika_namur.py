"""An IKA RCT hotplate stirrer, from the NAMUR commands in its manual. Never tried on hardware.

Commands get no reply, and few plates say whether the heater is on. So "off" is also a setpoint of
0, which can be read back, and the station's runaway watch checks that "on" means warming.
"""

import asyncio
import re
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Annotated, Literal

from pydantic import Field

from drivers.base import Driver, Setup
from drivers.confirm import Corroborated, after_acting, before_acting, looks
from drivers.errors import DeviceError, NoReply, NotDone, Restarted
from drivers.links.framing import Framing, Parse, Request, split_lines
from drivers.links.serial import SerialLink
from protocol.devices import Capabilities, Control, Heater
from protocol.model import InputError, Model
from protocol.operations import SetControl
from protocol.permit import Permit
from protocol.readings import Reading

CHANNELS = {"celsius": 1, "rpm": 4}
SENSORS = {"probe": 1, "plate": 2}
SAFETY_LIMIT = 3
HEATER_ON = 11
HOTTEST_CELSIUS = 310
PLAUSIBLE_CELSIUS = (-50, 500)
SPIN_S = 8.0
# A stray digit before a reading, or a lost one, changes it by ten or more.
AGREEMENT = 5.0
# A reading is overdue after three times poll_s, or 2 s. A poll must fit well within that.
GAPS_PER_POLL_S = 5


class Options(Model):
    sensor: Literal["plate", "probe"] = "plate"
    """What `temperature` reads. With a probe plugged in, the hotplate regulates by the probe."""
    max_rpm: Annotated[int, Field(ge=1, le=1500)] = 1500
    """The fastest that it may stir."""
    watchdog_s: Annotated[int, Field(ge=20, le=1500)] = 20
    """The plate stops heating and stirring when the daemon has been silent for this long. At least
    twice `poll_s`."""
    watchdog_mode: Literal[1, 2] = 2
    """What the watchdog does. 2 sets both setpoints to 0, and is ended at a clean shutdown. 1
    switches heater and motor off; it cannot be ended, so the plate shows Er02 after every
    shutdown."""
    command_gap_s: Annotated[float, Field(ge=0, le=0.8)] = 0.5
    """The pause after a command, to which the plate gives no sign that it is ready for more."""
    query_gap_s: Annotated[float, Field(ge=0, le=0.5)] = 0.05
    """The pause after a reply. If it is above 0.1, `poll_s` must be at least five times it."""
    has_status: bool = False
    """It answers the undocumented `STATUS_1`, which then confirms that the heater is on."""


def parse_name(lines: Sequence[bytes]) -> str | None:
    found = re.fullmatch(rb" *((?:RCT|IKA)[ -~]*?) *", lines[-1])
    return found[1].decode() if found else None


def value_on(channel: int) -> Parse[float]:
    def parse(lines: Sequence[bytes]) -> float | None:
        found = re.fullmatch(rb" *(-?\d{1,4}(?:\.\d{1,2})?) +%d *" % channel, lines[-1])
        return float(found[1]) if found else None

    return parse


def echo_of(value: int) -> Parse[bool]:
    """The manual says that the value is echoed, but not in what layout."""
    echo = re.compile(rb" *(?:[A-Z_]*\d\d?@)?%d(?:\.0)? *" % value)
    return lambda lines: True if echo.fullmatch(lines[-1]) else None


class IkaNamur(Driver):
    kinds = ("heater",)

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        heater = setup.device
        assert isinstance(heater, Heater)
        options = self._options = Options.model_validate(heater.options)
        if heater.min_celsius < 0:
            raise InputError("must be 0 or more: it cannot cool", "min_celsius")
        if heater.max_celsius > HOTTEST_CELSIUS:
            raise InputError(f"must be at most {HOTTEST_CELSIUS}", "max_celsius")
        if heater.poll_s * 2 > options.watchdog_s:
            raise InputError("must be at most half of options.watchdog_s", "poll_s")
        if options.query_gap_s * GAPS_PER_POLL_S > max(heater.poll_s, 0.5):
            raise InputError(f"must be at least {GAPS_PER_POLL_S} × options.query_gap_s", "poll_s")
        self.capabilities = Capabilities(
            readings={"temperature": "°C", "setpoint": "°C", "rpm": "rpm"},
            read_backs=frozenset({"setpoint"}),
            controls={
                "celsius": Control("°C", heater.min_celsius, heater.max_celsius, 1),
                "rpm": Control("rpm", 0, options.max_rpm, 1),
            },
            safe_state="heater and motor off, setpoints 0",
            watchdog_s=options.watchdog_s,
        )
        self._timeout_s = heater.link.timeout_s
        framing = Framing(split_lines, full_duplex=True, gap_s=options.query_gap_s)
        self._link = SerialLink(setup, framing)
        self._polling = asyncio.Lock()
        """No command's pause may fall within a poll, or its readings would come too late."""
        self._temperature = Corroborated(AGREEMENT)
        self._rpm = Corroborated(AGREEMENT)
        self._fed_at: float | None = None
        """None until the station takes charge: a mere look must not start the watchdog."""
        self._on: dict[str, SetControl] = {}
        self._seen_off: set[str] = set()

    async def connect(self) -> str:
        self._seen_off.clear()
        query = Request(b"IN_NAME\r\n", parse_name, self._timeout_s / 2)
        return await self._link.identify(query, retry_for_s=self._timeout_s)

    async def poll(self) -> Mapping[str, Reading]:
        async with self._polling:
            if self._fed_at is not None:
                await self._feed_watchdog()
            on = dict(self._on)
            setpoints = {name: await self._setpoint(CHANNELS[name]) for name in {"celsius", *on}}
            speed = await self._speed()
            running = {
                "rpm": speed != Reading(0),
                "celsius": "celsius" in on and await self._heats(),
            }
            sensor = SENSORS[self._options.sensor]
            temperature = await self._temperature.read(lambda: self._ask("IN_PV", sensor))
        for control, setting in on.items():
            if self._on.get(control) is not setting:  # It was halted or set meanwhile.
                continue
            if (found := setpoints[control]) != setting.value:
                raise DeviceError(f"{self.name}'s {control} was changed to {found:g} at the device")
            if found and not running[control]:
                raise DeviceError(f"{self.name} has switched its {control} off")
        if not PLAUSIBLE_CELSIUS[0] <= (temperature.value or 0) <= PLAUSIBLE_CELSIUS[1]:
            temperature = Reading(None, "bad")
        return {"temperature": temperature, "setpoint": Reading(setpoints["celsius"]), "rpm": speed}

    async def perform(self, permit: Permit) -> None:
        setting = permit.operation
        if not (isinstance(setting, SetControl) and setting.control in CHANNELS):
            await super().perform(permit)
        elif setting.value is None:
            await self._switch_off(setting.control)
        else:
            await self._switch_on(permit, setting, setting.value)

    async def halt(self) -> None:
        await self._stop_at_once()
        for channel in CHANNELS.values():  # The plate may have been too busy to hear.
            await self._link.halt(self._command(f"STOP_{channel}"))

    async def cut_off(self, control: str) -> None:
        self._on.pop(control, None)
        async with self._polling:
            await self._link.halt(self._command(f"STOP_{CHANNELS[control]}"))

    async def make_safe(self) -> None:
        await self._stop_at_once()
        with after_acting():
            if self._fed_at is None:  # Another program's watchdog may be holding the setpoints.
                with suppress(NoReply):
                    await self._end_watchdog_event()
                    await self._start_watchdog()
            for control in CHANNELS:
                await self._switch_off(control)
            await self._start_watchdog()

    async def close(self) -> None:
        """A plate that is known to be off is handed back with no watchdog left to expire."""
        if self._fed_at is not None and self._seen_off == CHANNELS.keys():
            with suppress(DeviceError):
                await self._end_watchdog_event()

    async def _stop_at_once(self) -> None:
        self._on.clear()
        for channel in CHANNELS.values():
            await self._link.halt(self._command(f"STOP_{channel}", urgent=True))

    async def _switch_on(self, permit: Permit, setting: SetControl, value: float) -> None:
        control, channel = setting.control, CHANNELS[setting.control]
        bounds = self.capabilities.controls[control]
        if not bounds.minimum <= value <= bounds.maximum or abs(value - round(value)) > 1e-6:
            raise NotDone(f"{self.name} cannot be set to {value:g} {bounds.unit}")
        value = round(value)
        with before_acting():
            if control == "celsius" and value > (limit := await self._setpoint(SAFETY_LIMIT)):
                raise NotDone(f"{self.name}'s own safety limit is {limit:g} °C")
            await self._start_watchdog()
            before = await self._setpoint(channel)
        set_it = f"OUT_SP_{channel} {value}"
        self._seen_off.discard(control)
        was = self._on.pop(control, None)
        await self._act(permit, set_it)
        with after_acting():
            after = await self._setpoint(channel)
        if after != value:
            if was and after == before:
                self._on[control] = was
            failure = NotDone if after == before else DeviceError
            raise failure(f"{self.name} did not take the setpoint: it has {after:g}")
        with after_acting():
            await self._act(permit, f"START_{channel}")
            if await self._setpoint(channel) != value:  # Starting zeroes it on some plates.
                await self._act(permit, set_it)
                if await self._setpoint(channel) != value:
                    raise DeviceError(f"{self.name} lost its setpoint on starting")
            if control == "rpm":
                await self._await_motor(turning=value > 0)
            elif not await self._heats():
                raise DeviceError(f"{self.name}'s heater did not start")
        permit.check(self.name)  # A halt meanwhile has switched it off again.
        self._on[control] = SetControl(self.name, control, value)

    async def _switch_off(self, control: str) -> None:
        channel = CHANNELS[control]
        self._on.pop(control, None)
        with after_acting():
            for command in (f"STOP_{channel}", f"OUT_SP_{channel} 0"):
                async with self._polling:
                    await self._link.halt(self._command(command))
                if not (setpoint := await self._setpoint(channel)):
                    break
            if control == "rpm":
                await self._await_motor(turning=False)
            elif setpoint:
                raise DeviceError(f"{self.name} kept its setpoint of {setpoint:g} °C")
        self._seen_off.add(control)

    async def _heats(self) -> bool:
        """False only if the plate says that it does not."""
        return not self._options.has_status or await self._exact("STATUS", 1) == HEATER_ON

    async def _await_motor(self, *, turning: bool) -> None:
        async for _ in looks(SPIN_S):
            speed = await self._speed()
            if speed.quality == "good" and bool(speed.value) == turning:
                return
        raise DeviceError(f"{self.name}'s motor did not {'start' if turning else 'stop'}")

    async def _start_watchdog(self) -> None:
        if self._options.watchdog_mode == 2:
            # What it falls back to is stored in the plate, and may be anything.
            for channel in CHANNELS.values():
                await self._echoed(f"OUT_SP_{channel}2", 0)
        await self._feed_watchdog()

    async def _feed_watchdog(self) -> None:
        seconds, now = self._options.watchdog_s, time.monotonic()
        if self._fed_at is not None and now - self._fed_at > seconds:
            if self._on:
                self._on.clear()
                raise Restarted(f"{self.name}'s watchdog has switched it off")
            await self._end_watchdog_event()
        await self._echoed(f"OUT_WD{self._options.watchdog_mode}", seconds)
        self._fed_at = now

    async def _end_watchdog_event(self) -> None:
        """This also stops the watchdog. Mode 1 has no such command."""
        if self._options.watchdog_mode == 2:
            await self._echoed("OUT_WD2", 0)

    async def _echoed(self, name: str, value: int) -> None:
        request = Request(f"{name}@{value}\r\n".encode(), echo_of(value), self._timeout_s / 2)
        await self._link.read(request, retry_for_s=self._timeout_s)

    async def _speed(self) -> Reading:
        return await self._rpm.read(lambda: self._ask("IN_PV", CHANNELS["rpm"]))

    async def _setpoint(self, channel: int) -> float:
        return await self._exact("IN_SP", channel)

    async def _exact(self, query: str, channel: int) -> float:
        reading = await Corroborated(0).read(lambda: self._ask(query, channel))
        if reading.value is None or reading.quality != "good":
            raise DeviceError(f"{self.name} answers {query}_{channel} differently each time")
        return reading.value

    async def _ask(self, query: str, channel: int) -> float:
        data = f"{query}_{channel}\r\n".encode()
        request = Request(data, value_on(channel), self._timeout_s / 2)
        return await self._link.read(request, retry_for_s=self._timeout_s)

    async def _act(self, permit: Permit, text: str) -> None:
        async with self._polling:
            await self._link.act(self.name, permit, self._command(text))

    def _command(self, text: str, *, urgent: bool = False) -> Request[None]:
        return Request(f"{text}\r\n".encode(), quiet_s=self._options.command_gap_s, urgent=urgent)


DRIVER = IkaNamur
