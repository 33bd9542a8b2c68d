"""An IKA RCT hotplate stirrer, from the NAMUR commands in its manual. Never tried on hardware.

Commands get no reply, and few plates say whether the heater is on. So "off" is also a setpoint of
0, which can be read back, and the station's runaway watch sees to it that "on" means warming.
"""

import re
import time
from collections.abc import Mapping, Sequence
from typing import Annotated, Literal

from pydantic import Field

from drivers.base import Driver, Setup
from drivers.confirm import Corroborated, after_acting, before_acting, looks
from drivers.errors import DeviceError, NotDone, Restarted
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


class Options(Model):
    sensor: Literal["plate", "probe"] = "plate"
    """What `temperature` reads. With a probe plugged in, the hotplate regulates by the probe."""
    max_rpm: Annotated[int, Field(ge=1, le=1500)] = 1500
    """The fastest that it may stir."""
    watchdog_s: Annotated[int, Field(ge=20, le=1500)] = 20
    """Heater and motor stop by themselves when the daemon has been silent for this long."""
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


def echo_of(seconds: int) -> Parse[bool]:
    """The manual says that the time is echoed, but not in what layout."""
    echo = re.compile(rb" *(?:[A-Z_]*WD1@)?%d(?:\.0)? *" % seconds)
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
        self.capabilities = Capabilities(
            readings={"temperature": "°C", "setpoint": "°C", "rpm": "rpm"},
            controls={
                "celsius": Control("°C", heater.min_celsius, heater.max_celsius, 1),
                "rpm": Control("rpm", 0, options.max_rpm, 1),
            },
            safe_state="heater and motor off, setpoints 0",
            watchdog_s=options.watchdog_s,
        )
        self._timeout_s = heater.link.timeout_s
        self._link = SerialLink(setup, Framing(split_lines, full_duplex=True))
        self._temperature = Corroborated(AGREEMENT)
        self._rpm = Corroborated(AGREEMENT)
        self._fed_at: float | None = None
        """None until the station takes charge: a mere look must not start the watchdog."""
        self._on: dict[str, SetControl] = {}

    async def connect(self) -> str:
        query = Request(b"IN_NAME\r\n", parse_name, self._timeout_s / 2)
        return await self._link.identify(query, retry_for_s=self._timeout_s)

    async def poll(self) -> Mapping[str, Reading]:
        if self._fed_at is not None:
            await self._feed_watchdog()
        for control, setting in list(self._on.items()):
            found = await self._setpoint(CHANNELS[control])
            if found != setting.value and self._on.get(control) is setting:
                raise DeviceError(f"{self.name}'s {control} was changed to {found:g} at the device")
            if found and not await self._is_running(control) and self._on.get(control) is setting:
                raise DeviceError(f"{self.name} has switched its {control} off")
        sensor = SENSORS[self._options.sensor]
        temperature = await self._temperature.read(lambda: self._ask("IN_PV", sensor))
        if not PLAUSIBLE_CELSIUS[0] <= (temperature.value or 0) <= PLAUSIBLE_CELSIUS[1]:
            temperature = Reading(None, "bad")
        return {
            "temperature": temperature,
            "setpoint": Reading(await self._setpoint(CHANNELS["celsius"])),
            "rpm": await self._speed(),
        }

    async def perform(self, permit: Permit) -> None:
        setting = permit.operation
        if not (isinstance(setting, SetControl) and setting.control in CHANNELS):
            await super().perform(permit)
        elif setting.value is None:
            await self._switch_off(setting.control)
        else:
            await self._switch_on(permit, setting, setting.value)

    async def halt(self) -> None:
        self._on.clear()
        for channel in CHANNELS.values():
            await self._link.halt(_command(f"STOP_{channel}"))

    async def make_safe(self) -> None:
        await self.halt()
        for control in CHANNELS:
            await self._switch_off(control)
        await self._feed_watchdog()

    async def _switch_on(self, permit: Permit, setting: SetControl, value: float) -> None:
        control, channel = setting.control, CHANNELS[setting.control]
        bounds = self.capabilities.controls[control]
        if not bounds.minimum <= value <= bounds.maximum or abs(value - round(value)) > 1e-6:
            raise NotDone(f"{self.name} cannot be set to {value:g} {bounds.unit}")
        value = round(value)
        with before_acting():
            if control == "celsius" and value > (limit := await self._setpoint(SAFETY_LIMIT)):
                raise NotDone(f"{self.name}'s own safety limit is {limit:g} °C")
            await self._feed_watchdog()
            before = await self._setpoint(channel)
        set_it = _command(f"OUT_SP_{channel} {value}")
        was = self._on.pop(control, None)
        await self._link.act(self.name, permit, set_it)
        with after_acting():
            after = await self._setpoint(channel)
        if after != value:
            if was and after == before:
                self._on[control] = was
            failure = NotDone if after == before else DeviceError
            raise failure(f"{self.name} did not take the setpoint: it has {after:g}")
        with after_acting():
            await self._link.act(self.name, permit, _command(f"START_{channel}"))
            if await self._setpoint(channel) != value:  # Starting zeroes it on some plates.
                await self._link.act(self.name, permit, set_it)
                if await self._setpoint(channel) != value:
                    raise DeviceError(f"{self.name} lost its setpoint on starting")
            if control == "rpm":
                await self._await_motor(turning=value > 0)
            elif not await self._is_running(control):
                raise DeviceError(f"{self.name}'s heater did not start")
        permit.check(self.name)  # A halt meanwhile has switched it off again.
        self._on[control] = SetControl(self.name, control, value)

    async def _switch_off(self, control: str) -> None:
        channel = CHANNELS[control]
        self._on.pop(control, None)
        with after_acting():
            # The plate has no flow control: a query between two commands paces them.
            for command in (f"STOP_{channel}", f"OUT_SP_{channel} 0"):
                await self._link.halt(_command(command))
                setpoint = await self._setpoint(channel)
            if control == "rpm":
                await self._await_motor(turning=False)
            elif setpoint:
                raise DeviceError(f"{self.name} kept its setpoint of {setpoint:g} °C")

    async def _is_running(self, control: str) -> bool:
        """False only if the plate says that it is not."""
        if control == "rpm":
            return await self._speed() != Reading(0)
        return not self._options.has_status or await self._exact("STATUS", 1) == HEATER_ON

    async def _await_motor(self, *, turning: bool) -> None:
        async for _ in looks(SPIN_S):
            speed = await self._speed()
            if speed.quality == "good" and bool(speed.value) == turning:
                return
        raise DeviceError(f"{self.name}'s motor did not {'start' if turning else 'stop'}")

    async def _feed_watchdog(self) -> None:
        seconds, now = self._options.watchdog_s, time.monotonic()
        if self._on and self._fed_at is not None and now - self._fed_at > seconds:
            self._on.clear()
            raise Restarted(f"{self.name}'s watchdog has switched it off")
        feed = Request(b"OUT_WD1@%d\r\n" % seconds, echo_of(seconds), self._timeout_s / 2)
        await self._link.read(feed, retry_for_s=self._timeout_s)
        self._fed_at = now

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


def _command(text: str) -> Request[None]:
    return Request(f"{text}\r\n".encode())


DRIVER = IkaNamur
