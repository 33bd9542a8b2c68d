"""A three-axis gantry under GRBL 1.1, from its documentation. Never tried on hardware."""

import asyncio
import math
import time
from collections.abc import Mapping
from contextlib import suppress

from drivers import grbl_frames as frames
from drivers.base import Driver, Setup
from drivers.confirm import NotHomed, after_acting, before_acting, looks
from drivers.errors import DeviceError, NoReply, NotDone, Restarted
from drivers.grbl_frames import Status
from drivers.links.framing import Framing, Request, split_lines
from drivers.links.serial import SerialLink
from protocol.devices import Capabilities, Gantry
from protocol.geometry import ORIGIN, Point, minus, plus, spoken_point
from protocol.model import Model, Triple
from protocol.operations import Home, Travel
from protocol.permit import Permit, PermitError
from protocol.readings import Reading

RESET = b"\x18"
BOOT_S = 3.0
HOMING_S = 120.0
SLACK_S = 3.0
# A shorter move may be less than one motor step, and leave the position as it was.
LEAST_MOVE_MM = 0.05
AT_REST = ("Idle", "Alarm")


class Options(Model):
    origin_mm: Triple = ORIGIN
    """Where machine zero is on the deck."""


class Grbl(Driver):
    kinds = ("gantry",)
    capabilities = Capabilities(safe_state="motion stopped and queued moves dropped")

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        assert isinstance(setup.device, Gantry)
        self._gantry = setup.device
        self._timeout_s = setup.device.link.timeout_s
        self._origin = Options.model_validate(setup.device.options).origin_mm
        self._link = SerialLink(setup, Framing(split_lines, full_duplex=True), self._hear)
        self._settings: dict[int, float] = {}
        self._confirmed: Point | None = None
        """Where the last operation left the head; None until it is homed."""
        self._upset: str | None = None
        self._reset_until = 0.0
        self._booted = asyncio.Event()
        self._operating = False

    async def connect(self) -> str:
        self._settings, self._confirmed = {}, None
        identity = await self._identify(retry_for_s=BOOT_S)
        settings = await self._link.read(Request(b"$$\n", frames.parse_settings))
        self._check_settings(settings)
        self._settings = settings
        return identity

    async def poll(self) -> Mapping[str, Reading]:
        # An operation watches the controller itself, and homing holds back status reports.
        if not self._operating:
            try:
                if (await self._status()).state == "Alarm" and not self._operating:
                    self._upset = self._upset or "it is in alarm"
            finally:
                if self._upset and self._confirmed:
                    self._confirmed = None
                    raise Restarted(f"{self.name} must be homed: {self._upset}")
        return {}

    async def perform(self, permit: Permit) -> None:
        operation = permit.operation
        if not isinstance(operation, Home | Travel):
            await super().perform(permit)
            return
        with before_acting():
            if not self._settings:
                raise NotDone(f"{self.name}'s settings have not passed their check")
            before = await self._status()
        self._operating = True
        try:
            if isinstance(operation, Home):
                await self._home(permit, before)
            else:
                await self._travel(permit, before, operation)
        except BaseException as error:
            if not isinstance(error, NotDone | PermitError):
                self._confirmed = None
            raise
        finally:
            self._operating = False

    async def halt(self) -> None:
        """A reset: unlike a feed hold it stops homing too, and leaves nothing to resume."""
        self._reset_until = time.monotonic() + self._timeout_s
        self._booted.clear()
        await self._link.halt(Request(RESET))

    async def make_safe(self) -> None:
        await self.halt()
        with suppress(TimeoutError):
            await asyncio.wait_for(self._booted.wait(), self._timeout_s)
        if (state := (await self._status()).state) not in AT_REST:
            raise DeviceError(f"{self.name} is in state {state} after a reset")

    async def _home(self, permit: Permit, before: Status) -> None:
        if before.state not in AT_REST:
            raise NotDone(f"{self.name} cannot home in state {before.state}")
        self._confirmed = self._upset = None
        after = await self._run(permit, "$H", HOMING_S)
        if after == before and (
            after.state == "Alarm" or not self._near(after, self._gantry.home_mm)
        ):
            raise NotDone(f"{self.name} did not start homing")
        self._confirm(after, self._gantry.home_mm)

    async def _travel(self, permit: Permit, before: Status, travel: Travel) -> None:
        if self._upset or not self._confirmed or before.state != "Idle":
            raise NotHomed(f"{self.name} must be homed: {self._upset or 'its position is unknown'}")
        if not self._near(before, self._confirmed):
            raise NotHomed(f"{self.name} has been moved to {spoken_point(self._deck(before))}")
        x, y, z = target = minus(travel.end_mm, self._origin)
        distance_mm = math.dist(before.machine_mm, target)
        speed = min(travel.speed_mm_s, *(self._settings[n] / 60 for n in (110, 111, 112)))
        ramp_s = speed / min(self._settings[n] for n in (120, 121, 122))
        line = f"G21 G90 G53 G1 X{x:.3f} Y{y:.3f} Z{z:.3f} F{travel.speed_mm_s * 60:.1f}"
        after = await self._run(permit, line, 1.5 * (distance_mm / speed + ramp_s) + SLACK_S)
        if after == before and distance_mm > LEAST_MOVE_MM:
            raise NotDone(f"{self.name} stayed at {spoken_point(self._deck(after))}")
        self._confirm(after, travel.end_mm)

    async def _run(self, permit: Permit, line: str, within_s: float) -> Status:
        """Send a line once, and return the status when its motion has ended."""
        acknowledged = False
        with suppress(NoReply):
            request = Request(f"{line}\n".encode(), frames.parse_ok)
            acknowledged = await self._link.act(self.name, permit, request)
        with after_acting():
            if acknowledged and line != "$H":
                # `ok` only means queued. A dwell is answered when the queue has run out.
                await self._link.read(Request(b"G4 P0\n", frames.parse_ok, within_s))
            async for _ in looks(within_s):
                status = await self._link.read(Request(b"?", frames.parse_status, within_s))
                if status.state in AT_REST:
                    break
            if not acknowledged:
                # Lines are answered in order, so the missing `ok` comes before this or never.
                self._link.forget_replies()
                await self._identify()
        if self._upset:
            raise Restarted(f"{self.name} must be homed: {self._upset}")
        return status

    def _confirm(self, status: Status, wanted: Point) -> None:
        if status.state != "Idle" or not self._near(status, wanted):
            found = f"{spoken_point(self._deck(status))} in state {status.state}"
            raise DeviceError(f"{self.name} is at {found}, not at {spoken_point(wanted)}")
        self._confirmed = self._deck(status)

    def _deck(self, status: Status) -> Point:
        return plus(status.machine_mm, self._origin)

    def _near(self, status: Status, point: Point) -> bool:
        return math.dist(self._deck(status), point) <= self._gantry.tolerance_mm

    async def _identify(self, retry_for_s: float = 0.0) -> str:
        query = Request(b"$I\n", frames.parse_version)
        return await self._link.identify(query, retry_for_s=retry_for_s)

    async def _status(self) -> Status:
        request = Request(b"?", frames.parse_status)
        with suppress(Restarted):  # `_hear` has noted it, and a reset swallows the question.
            return await self._link.read(request)
        return await self._link.read(request)

    def _hear(self, line: bytes) -> None:
        reason = frames.upset(line)
        if reason == frames.BOOTED:
            self._link.forget_replies()
            self._booted.set()
            # Our own reset keeps the position, unless an alarm says otherwise.
            if time.monotonic() < self._reset_until:
                return
        self._upset = self._upset or reason

    def _check_settings(self, settings: Mapping[int, float]) -> None:
        needs = {
            "$10 must be odd, to report machine positions": settings.get(10, 0) % 2 == 1,
            "$13 must be 0, to report millimetres": settings.get(13) == 0,
            "$20 must be 1, for soft limits": settings.get(20) == 1,
            "$22 must be 1, for homing": settings.get(22) == 1,
        }
        travel = self._gantry.travel_mm
        for axis, (low, high) in enumerate((travel.x, travel.y, travel.z)):
            zero = self._origin[axis]
            fits = zero - settings.get(130 + axis, 0) <= low and high <= zero
            needs[f"travel_mm.{'xyz'[axis]} must lie within ${130 + axis} below origin_mm"] = fits
            for number in (110 + axis, 120 + axis):
                needs[f"${number} must be above 0"] = settings.get(number, 0) > 0
        if unmet := [need for need, met in needs.items() if not met]:
            raise DeviceError(f"{self.name}: {'; '.join(unmet)}")


DRIVER = Grbl
