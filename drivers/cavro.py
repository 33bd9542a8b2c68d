"""Cavro-family syringe pumps, from the XCalibur manual (733085-B). Never tried on hardware.

No command is sent twice, in either framing: read-back settles a lost reply. The XCalibur has no
query for "initialised", so the top speed stands in: it is set last, and a power cut resets it.
A slow dose sets its own top speed, and the next stroke sets the usual one again.

Auto mode and the kind of valve are not checked, since the manual gives no layout for `?76`.
"""

import itertools
from collections.abc import Mapping
from contextlib import suppress
from math import floor
from typing import Annotated, Literal

from pydantic import Field

from drivers import cavro_frames as frames
from drivers.base import Driver, Setup
from drivers.cavro_frames import FIRMWARE, NEEDS_INITIALISING, NOTHING, NUMBER, VALVE, Answer
from drivers.confirm import after_acting, before_acting, looks
from drivers.errors import DeviceError, Misconfigured, NoReply, NotDone, Restarted
from drivers.links.framing import Framing, Request
from drivers.links.serial import SerialLink
from protocol.devices import Capabilities, Control, Pump, ValvePort
from protocol.model import InputError, Model
from protocol.operations import Draw, Initialise, Operation, Outcome, Push
from protocol.permit import Permit, PermitError
from protocol.readings import Reading

STEP_MODES = {3000: 0, 6000: 0, 24000: 1, 48000: 1}
SPEED_STEPS, SLOWEST = 6000, 5
POWER_ON_SPEED = 1400
VALVE_S = 5.0
INITIALISE_S = 60.0
# The pump answers within 5 ms, so an absent one is given up quickly and asked again.
TRIES_PER_TIMEOUT = 8


class Options(Model):
    address: Annotated[int, Field(ge=1, le=15)] = 1
    """The address switch's position plus one."""
    framing: Literal["oem", "dt"] = "oem"
    """OEM has a checksum. After one OEM frame a pump ignores DT until it is switched off."""


class Cavro(Driver):
    kinds = ("pump",)

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        assert isinstance(setup.device, Pump)
        pump = self._pump = setup.device
        self._options = Options.model_validate(pump.options)
        if pump.barrel:
            raise InputError("a Cavro pump fills through its valve: give inlets", "barrel")
        self._exits = [*pump.outlets.values(), *([pump.nozzle_port] if pump.nozzle else [])]
        # On a distribution valve, "output" is whichever port is last, and may lead to a source.
        if len({type(port) for port in (*pump.inlets.values(), *self._exits)}) > 1:
            raise InputError("number every port, nozzle_port too, or number none", "inlets")
        if pump.stroke_steps not in STEP_MODES:
            raise InputError(f"must be one of {list(STEP_MODES)}", "stroke_steps")
        speed = round(pump.flow_ul_s * SPEED_STEPS / pump.syringe_ul)
        step_ul_s = pump.syringe_ul / SPEED_STEPS
        speeds = Control("µL/s", SLOWEST * step_ul_s, pump.syringe_ul, step_ul_s)
        if not SLOWEST <= speed <= SPEED_STEPS:
            span = f"{speeds.minimum:.3g} to {speeds.maximum:g}"
            raise InputError(f"must be from {span} µL/s with this syringe", "flow_ul_s")
        self.capabilities = Capabilities(safe_state="plunger stopped", speed=speeds)
        self._speed = _telltale(speed)
        self._may_be_at = frozenset([self._speed])
        self._link = SerialLink(setup, Framing(frames.split), bus_address=self._options.address)
        self._sequence = itertools.cycle(range(1, 8))
        self._initialised_by: Permit | None = None

    async def connect(self) -> str:
        self._initialised_by = None
        query = self._request("&", FIRMWARE)
        identity = await self._link.identify(query.map(lambda answer: answer.data))
        await self._ask("Q", NOTHING)
        return identity

    async def poll(self) -> Mapping[str, Reading]:
        await self._link.lulls.wait()
        initialised_by = self._initialised_by
        try:
            await self._check_initialised()
        except Restarted:
            if initialised_by is not None and initialised_by is self._initialised_by:
                self._initialised_by = None
                raise
        return {}

    async def perform(self, permit: Permit) -> None:
        match operation := permit.operation:
            case Initialise():
                await self._initialise(permit, operation.port)
            case Draw() | Push():
                with self._link.lulls.working():
                    await self._stroke(permit, operation)
                    await self._turn_ahead(permit, operation)
            case _:
                await super().perform(permit)

    async def settle(self, operation: Operation) -> Outcome:
        if isinstance(operation, Draw | Push):
            start, end = _ends(operation)
            with suppress(DeviceError):
                self._may_be_at |= {self._speed_of(operation)}
                position = await self._resting_position(_stroke_s(self._speed))
                await self._check_initialised()
                return {start: Outcome.NOT_DONE, end: Outcome.DONE}.get(position, Outcome.UNKNOWN)
        return Outcome.UNKNOWN

    async def halt(self) -> None:
        await self._link.halt(self._request("T", NOTHING))

    async def make_safe(self) -> None:
        with suppress(NoReply):
            await self.halt()
        await self._rest(VALVE_S)

    async def _initialise(self, permit: Permit, port: ValvePort) -> None:
        if port == "input":
            raise NotDone(f"{self.name} can only initialise through its valve's output")
        force = 0 if self._pump.syringe_ul >= 1000 else 1 if self._pump.syringe_ul >= 250 else 2
        ports = "" if port == "output" else f",{port},{port}"
        with before_acting():
            await self._rest(VALVE_S)
        self._initialised_by = None
        await self._command(permit, f"Z{force}{ports}")
        with after_acting():
            began = not (await self._ask("Q", NOTHING)).ready
            position = await self._resting_position(INITIALISE_S)
            if position == 0:
                # A move to where the plunger already is fails unless it has been initialised.
                mode = STEP_MODES[self._pump.stroke_steps]
                await self._command(permit, f"N{mode}A0V{self._speed}")
                await self._resting_position(VALVE_S)
                self._may_be_at = frozenset([self._speed])
                await self._check_initialised()
                self._initialised_by = permit
                return
        raise (DeviceError if began else NotDone)(f"{self.name} did not initialise")

    async def _stroke(self, permit: Permit, stroke: Draw | Push) -> None:
        (start, end), speed = _ends(stroke), self._speed_of(stroke)
        with before_acting():
            position = await self._true_position(start, VALVE_S)
            if position != start:
                raise Restarted(f"{self.name}'s plunger is at step {position}, not {start}")
            await self._turn_valve(permit, stroke.port)
            await self._set_speed(permit, speed)
        await self._command(permit, f"A{end}")
        with after_acting():
            position = await self._true_position(end, _stroke_s(speed))
        if position == start != end:
            raise NotDone(f"{self.name}'s plunger did not move")
        if position != end:
            raise DeviceError(f"{self.name}'s plunger stopped at step {position}, not {end}")

    def _speed_of(self, stroke: Draw | Push) -> int:
        if isinstance(stroke, Draw) or stroke.speed_ul_s is None:
            return self._speed
        speed = floor(round(stroke.speed_ul_s * SPEED_STEPS / self._pump.syringe_ul, 6))
        if not SLOWEST <= speed <= SPEED_STEPS:
            raise NotDone(f"{self.name} cannot go at {stroke.speed_ul_s:g} µL/s")
        return _telltale(speed)

    async def _set_speed(self, permit: Permit, speed: int) -> None:
        if self._may_be_at == {speed}:
            return
        # Setting it would hide a power cut, so look for one first.
        await self._check_initialised()
        self._may_be_at |= {speed}
        await self._command(permit, f"V{speed}")
        self._check(await self._rest(VALVE_S))
        if (found := int((await self._ask("?2", NUMBER)).data)) != speed:
            raise NotDone(f"{self.name}'s top speed is {found}, not {speed}")
        self._may_be_at = frozenset([speed])

    async def _true_position(self, expected: int, within_s: float) -> int:
        """A pump that has lost power reads step 0, so only another step speaks for itself."""
        position = await self._resting_position(within_s)
        if position == 0 or position != expected:
            await self._check_initialised()
        return position

    async def _turn_ahead(self, permit: Permit, done: Draw | Push) -> None:
        """A pump with one liquid turns its valve for the next stroke while the station does
        other things. Nothing relies on that: the next stroke reads the valve first."""
        pump = self._pump
        if len(pump.inlets) != 1 or pump.wash_with:
            return
        ports = self._exits if isinstance(done, Draw) else [*pump.inlets.values()]
        if len(ports) == 1:
            with suppress(DeviceError, PermitError):
                await self._command(permit, _turn_to(ports[0]))

    async def _turn_valve(self, permit: Permit, port: ValvePort) -> None:
        wanted = str(port) if isinstance(port, int) else port[0]
        if (await self._ask("?6", VALVE)).data == wanted:
            return
        await self._command(permit, _turn_to(port))
        self._check(await self._rest(VALVE_S))
        if (found := (await self._ask("?6", VALVE)).data) != wanted:
            raise NotDone(f"{self.name}'s valve is at {found}, not {wanted}")

    async def _command(self, permit: Permit, command: str) -> None:
        """Send once. Only read-back says what came of it, so a lost reply changes nothing."""
        with suppress(NoReply):
            answer = await self._link.act(self.name, permit, self._request(f"{command}R", NOTHING))
            if answer.error == 7 and not command.startswith("Z"):
                raise NotDone(f"{self.name} refused {command}: {answer.problem}")

    async def _rest(self, within_s: float) -> Answer:
        async for _ in looks(within_s):
            if (answer := await self._ask("Q", NOTHING)).ready:
                return answer
            self._link.lulls.allow()
        raise DeviceError(f"{self.name} is still busy after {within_s:g} s")

    async def _resting_position(self, within_s: float) -> int:
        self._check(await self._rest(within_s))
        return int((await self._ask("?", NUMBER)).data)

    async def _check_initialised(self) -> None:
        when_asked = self._may_be_at
        answer = await self._ask("?2", NUMBER)
        self._check(answer)
        if int(answer.data) not in when_asked | self._may_be_at | {self._speed}:
            raise Restarted(f"{self.name} has not been initialised since it was switched on")

    def _check(self, answer: Answer) -> None:
        if answer.error in NEEDS_INITIALISING:
            raise Restarted(f"{self.name} must be initialised: {answer.problem}")

    async def _ask(self, query: str, data: bytes) -> Answer:
        request = self._request(query, data)
        return self._sound(await self._link.read(request, retry_for_s=self._pump.link.timeout_s))

    def _sound(self, answer: Answer) -> Answer:
        """Its EEPROM holds the kind of valve, and whether it runs a program by itself."""
        if answer.error == frames.NEEDS_SERVICE:
            raise Misconfigured(f"{self.name} needs service: {answer.problem}")
        return answer

    def _request(self, command: str, data: bytes) -> Request[Answer]:
        address, oem = self._options.address, self._options.framing == "oem"
        if oem:
            frame = frames.oem_command(address, next(self._sequence), command)
        else:
            frame = frames.dt_command(address, command)
        timeout_s = self._pump.link.timeout_s / TRIES_PER_TIMEOUT
        return Request(frame, frames.answer_with(data, oem), timeout_s)


def _stroke_s(speed: int) -> float:
    return 1.5 * SPEED_STEPS / speed + VALVE_S


def _telltale(speed: int) -> int:
    """One that a power cut would change."""
    return speed - 1 if speed == POWER_ON_SPEED else speed


def _turn_to(port: ValvePort) -> str:
    return f"I{port}" if isinstance(port, int) else port[0].upper()


def _ends(stroke: Draw | Push) -> tuple[int, int]:
    return (0, stroke.steps) if isinstance(stroke, Draw) else (stroke.steps, 0)


DRIVER = Cavro
