"""A New Era NE-1000 syringe pump, from its manual (1200-01). Never tried on hardware.

It has no valve and no position: the barrel is loaded by hand, and a dose is confirmed by the total
that the pump has counted. That total cannot say which dose it counted, so `settle` never guesses.

Restarting after a power cut (`PF`) is set off. Before each dose, phase 2 is made a stop, and the
diameter, direction, rate, volume and their units are read.
"""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from math import floor, pi
from typing import Annotated

from pydantic import Field

from drivers import ne1000_frames as frames
from drivers.base import Driver, Setup
from drivers.confirm import after_acting, before_acting, looks
from drivers.errors import DeviceError, NoReply, NotDone
from drivers.links.framing import Framing, Request
from drivers.links.serial import SerialLink
from drivers.ne1000_frames import (
    FIRMWARE,
    NOTHING,
    NUMBER,
    RATE,
    TOTALS,
    TRIGGER,
    VOLUME,
    WORD,
    Answer,
)
from protocol.devices import Capabilities, Control, Pump
from protocol.model import InputError, Model
from protocol.operations import Push
from protocol.permit import Permit
from protocol.readings import Reading

LARGEST_NUMBER = 9999
LEAST_DOSE_UL = 0.001
# The manual's 0.004205 cm/h and 5.1005 cm/min, with room for a rate's last digit.
SLOWEST_MM_S, FASTEST_MM_S = 1.2e-5, 0.85
LEAST_RATE_UL_S = 0.1 / 3600
SPARE_S = 5.0
STOP_TRIES = 4
TRIES_PER_TIMEOUT = 4


class Options(Model):
    diameter_mm: Annotated[float, Field(ge=0.1, le=50)]
    """The syringe's inside diameter."""
    address: Annotated[int, Field(ge=0, le=99)] = 0
    """Its network address."""
    watchdog_s: Annotated[int, Field(ge=1, le=255)] = 5
    """The pump stops by itself when it has heard nothing for this long. At least twice `poll_s`."""


class Ne1000(Driver):
    kinds = ("pump",)

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        assert isinstance(setup.device, Pump)
        pump = self._pump = setup.device
        options = self._options = Options.model_validate(pump.options)
        if not pump.barrel:
            raise InputError("an NE-1000 has no valve: give barrel", "inlets")
        if pump.resolution_ul < LEAST_DOSE_UL:
            raise InputError(f"must leave a step of {LEAST_DOSE_UL} µL or more", "stroke_steps")
        if pump.syringe_ul > LARGEST_NUMBER * 1000:
            raise InputError("is more than the pump can count", "syringe_ul")
        if not 0.001 <= pump.flow_ul_s * 60 <= LARGEST_NUMBER * 1000:
            raise InputError("is outside what the pump can be set to", "flow_ul_s")
        if pump.poll_s * 2 > options.watchdog_s:
            raise InputError("must be at most half of options.watchdog_s", "poll_s")
        area_mm2 = pi * options.diameter_mm**2 / 4
        slowest = max(LEAST_RATE_UL_S, SLOWEST_MM_S * area_mm2)
        self.capabilities = Capabilities(
            safe_state="plunger stopped, dose cancelled",
            watchdog_s=options.watchdog_s,
            speed=Control("µL/s", slowest, FASTEST_MM_S * area_mm2),
        )
        self._link = SerialLink(
            setup, Framing(frames.split), self._note_alarm, bus_address=options.address
        )
        self._alarm: str | None = None
        self._dosing = False

    async def connect(self) -> str:
        query = self._request("VER", FIRMWARE).map(lambda answer: answer.data)
        return await self._link.identify(query, retry_for_s=self._pump.link.timeout_s)

    async def poll(self) -> Mapping[str, Reading]:
        # A dose feeds the watchdog itself, and a query could clear an alarm that should refuse RUN.
        if not self._dosing and (await self._ask("DIS", TOTALS)).is_pumping:
            raise DeviceError(f"{self.name} is pumping, and was not told to")
        return {}

    async def perform(self, permit: Permit) -> None:
        if not isinstance(push := permit.operation, Push):
            await super().perform(permit)
            return
        number, unit = _in_units(push.steps * self._pump.resolution_ul, "UL", "ML")
        if float(number) <= 0:  # To the pump, a volume of 0 means "without end".
            raise NotDone(f"{self.name} cannot dose {number} µL")
        self._dosing = True
        try:
            with before_acting():
                await self._program(permit, number, unit, self._rate_of(push))
            volume_ul = float(number) * frames.MICROLITRES[unit]
            await self._run(permit, volume_ul, push.speed_ul_s or self._pump.flow_ul_s)
        finally:
            self._dosing = False

    async def halt(self) -> None:
        with suppress(_Refused):  # It has nothing to stop.
            await self._link.halt(self._request("STP", NOTHING))

    async def make_safe(self) -> None:
        """The first STP only pauses: a RUN, or the pump's own key, would finish the old dose."""
        with after_acting():
            for _ in range(STOP_TRIES):
                with suppress(NoReply):
                    await self.halt()
                if (await self._ask("DIS", TOTALS)).status == "S":
                    await self._keep_from_starting()
                    return
        raise DeviceError(f"{self.name} did not stop")

    async def _keep_from_starting(self) -> None:
        """These are stored, and each lets the pump run with nobody asking."""
        if not await self._insist("SAF", str(self._options.watchdog_s), NUMBER):
            raise DeviceError(f"{self.name} did not enter safe mode")
        if not await self._insist("PF", "0", NUMBER):
            raise DeviceError(f"{self.name} would start again by itself after a power cut")
        # Not all firmware can switch its foot-switch input off. `poll` is then what notices a run.
        with suppress(_Refused):
            await self._insist("TRG", "OF", TRIGGER)

    async def _insist(self, name: str, value: str, shape: str) -> bool:
        """Whether it has this setting now. For safe ones only, since there is no permit."""
        if await self._has(name, value, shape):
            return True
        with suppress(NoReply):
            await self._link.halt(self._request(name + value, NOTHING))
        return await self._has(name, value, shape)

    def _rate_of(self, push: Push) -> str:
        if push.speed_ul_s is None:
            return "".join(_in_units(self._pump.flow_ul_s * 60, "UM", "MM"))
        for unit, for_one_ul_s in (("UH", 3600), ("UM", 60), ("MM", 0.06)):
            if (number := push.speed_ul_s * for_one_ul_s) < LARGEST_NUMBER:
                scale = 10 ** (4 - len(str(floor(number))))
                return frames.four_digits(floor(round(number * scale, 6)) / scale) + unit
        raise NotDone(f"{self.name} cannot go at {push.speed_ul_s:g} µL/s")

    async def _program(self, permit: Permit, number: str, unit: str, rate: str) -> None:
        """Anything can have been changed on the keypad, so every setting is read every time."""
        if (await self._ask("DIS", TOTALS)).status != "S":
            await self.make_safe()
        self._alarm = None
        for name, value, shape in (
            ("SAF", str(self._options.watchdog_s), NUMBER),
            ("PF", "0", NUMBER),
            ("DIA", frames.four_digits(self._options.diameter_mm), NUMBER),
            ("PHN", "2", NUMBER),
            ("FUN", "STP", WORD),  # RUN runs the whole stored program.
            ("PHN", "1", NUMBER),
            ("FUN", "RAT", WORD),
            ("DIR", "INF", WORD),
            ("RAT", rate, RATE),
        ):
            await self._set(permit, name, value, shape, value)
        await self._set(permit, "VOL", number + unit, VOLUME, unit, number)
        await self._command(permit, "CLDINF")
        totals = await self._ask("DIS", TOTALS)
        self._require_no_alarm()
        if totals.status != "S" or frames.infused_ul(totals.data)[0]:
            raise NotDone(f"{self.name} did not clear its total")

    async def _set(self, permit: Permit, name: str, value: str, shape: str, *parts: str) -> None:
        if await self._has(name, value, shape):
            return
        for part in parts:
            await self._command(permit, name + part)
        if not await self._has(name, value, shape):
            self._require_no_alarm()
            raise NotDone(f"{self.name} did not take the setting {name} {value}")

    def _require_no_alarm(self) -> None:
        """A restart may have undone the settings, the volume's unit among them."""
        if self._alarm:
            raise NotDone(f"{self.name} was not ready: {self._alarm}")

    async def _run(self, permit: Permit, volume_ul: float, speed_ul_s: float) -> None:
        began = False
        with suppress(NoReply, _Refused):
            run = self._request("RUN", NOTHING)
            began = (await self._link.act(self.name, permit, run)).is_pumping
        with after_acting():
            async for _ in looks(1.5 * volume_ul / speed_ul_s + SPARE_S):
                if not (totals := await self._ask("DIS", TOTALS)).is_pumping:
                    break
                began = True
            else:
                raise DeviceError(f"{self.name} is still pumping")
        infused_ul, last_digit_ul = frames.infused_ul(totals.data)
        if totals.status == "S" and self._alarm is None:
            if infused_ul and abs(infused_ul - volume_ul) <= 1.001 * last_digit_ul:
                return
            if not (began or infused_ul) and last_digit_ul < volume_ul:
                raise NotDone(f"{self.name} did not start")
        cause = f": {self._alarm}" if self._alarm else ""
        raise DeviceError(f"{self.name} counted {infused_ul:g} µL of {volume_ul:g} µL{cause}")

    async def _command(self, permit: Permit, command: str) -> None:
        """Send once. Read-back says what came of it."""
        with suppress(NoReply):
            await self._link.act(self.name, permit, self._request(command, NOTHING))

    async def _has(self, name: str, value: str, shape: str) -> bool:
        return frames.same_setting((await self._ask(name, shape)).data, value)

    async def _ask(self, query: str, shape: str) -> Answer:
        request = self._request(query, shape)
        return await self._link.read(request, retry_for_s=self._pump.link.timeout_s)

    def _request(self, command: str, shape: str) -> Request[Answer]:
        address = self._options.address
        answer = frames.answer_with(shape, address)

        def parse(received: Sequence[bytes]) -> Answer | None:
            try:
                return answer(received)
            except NotDone as error:
                raise _Refused(f"{self.name} refused {command}: {error}") from None

        timeout_s = self._pump.link.timeout_s / TRIES_PER_TIMEOUT
        return Request(frames.packet(address, command), parse, timeout_s)

    def _note_alarm(self, frame: bytes) -> None:
        self._alarm = frames.alarm_in(frame, self._options.address) or self._alarm


class _Refused(NotDone):
    """The pump answered with an error."""


def _in_units(micro: float, small: str, large: str) -> tuple[str, str]:
    if micro <= LARGEST_NUMBER:
        return frames.four_digits(micro), small
    return frames.four_digits(micro / 1000), large


DRIVER = Ne1000
