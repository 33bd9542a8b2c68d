"""The camera as a device: pictures, well colours, its calibration, and the plate sensor."""

import asyncio
import math
import time
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import Annotated, TypeVar

import cv2
from pydantic import Field, Strict, TypeAdapter, ValidationError

from drivers.base import Artifact, Driver, Sensed, Setup
from drivers.errors import LinkDown, NoReply, NotDone
from edge.devices.camera.captures import NETWORK_SCHEMES, OPEN_TIMEOUT_MS, CameraFault
from edge.devices.camera.sources import FrameSource
from protocol.colour import linear_to_srgb
from protocol.devices import Capabilities, Measurement
from protocol.model import InputError
from protocol.operations import Sense
from protocol.permit import Permit
from protocol.readings import Reading
from vision.frames import BadPicture, Frame
from vision.landmarks import Corners, Landmarks, Point
from vision.light import corrects_colour, read_patches
from vision.locate import locate
from vision.marks import marks_problem
from vision.plate import plate_is_seated, read_plate
from vision.quality import EXPLANATIONS, Reason

T = TypeVar("T")
Side = Annotated[int, Field(ge=16, le=8192)]

PATIENCE_S = OPEN_TIMEOUT_MS / 1000 + 1
GLANCE_S = 0.02
PRESENCE_PERIOD_S = 1.0
MAX_CACHED_WIDTHS = 16
_CORNERS: TypeAdapter[Corners] = TypeAdapter(Corners)


class Settings(Landmarks):
    latency_s: Annotated[float, Field(ge=0, le=10)] = 0.5
    """The longest that a frame takes from the start of its exposure to this host."""
    size_px: Annotated[tuple[Side, Side], Strict(False)] | None = None
    """The width and height to ask of a USB camera."""


class Camera(Driver):
    kinds = ("camera",)

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        self._settings = Settings.model_validate(setup.device.options)
        address = setup.links.locate(setup.device.link)
        if "://" in address and not address.startswith(NETWORK_SCHEMES):
            schemes = ", ".join(NETWORK_SCHEMES)
            raise InputError(f"give a device, a file, or one of {schemes}", "link", "address")
        if getattr(setup.device, "dyes", None) and not corrects_colour(self._settings):
            problem = "need a chart, or patches of enough colours, to correct the camera's own"
            raise InputError(problem, "dyes")
        self._source = FrameSource(
            address, latency_s=self._settings.latency_s, size_px=self._settings.size_px
        )
        self._landmarks: Landmarks = self._settings
        self._workers = ThreadPoolExecutor(2, thread_name_prefix="vision")
        self._presence, self._presence_at = Reading(None, "bad"), -math.inf
        self._previewed = 0
        self._previews: dict[int | None, asyncio.Future[bytes]] = {}
        self.capabilities = Capabilities(
            readings={"plate_present": ""} if self._settings.locates_plate else {},
            senses=frozenset(["image", "colour"] + ["patches"] * self._settings.has_patches),
            senses_at_once=frozenset(["colour"]),
            # A poll may repeat what an earlier frame showed.
            measurements={"plate_present": Measurement("")} if self._settings.locates_plate else {},
        )

    async def connect(self) -> str:
        cv2.setNumThreads(1)  # OpenCV's own pool would compete with the event loop for every core
        self._source.start()
        deadline = time.monotonic() + PATIENCE_S
        while self._source.fault() and time.monotonic() < deadline:  # noqa: ASYNC110
            await asyncio.sleep(GLANCE_S)
        height, width = (await self._off_loop(self._newest().pixels)).shape[:2]
        return f"camera {width}x{height}"

    async def poll(self) -> Mapping[str, Reading]:
        frame = self._newest()
        if not self.capabilities.readings:
            return {}
        if time.monotonic() - self._presence_at >= PRESENCE_PERIOD_S:
            began = time.monotonic()
            seated = await self._off_loop(lambda: plate_is_seated(frame.pixels(), self._landmarks))
            self._presence = Reading(None, "bad") if seated is None else Reading(float(seated))
            self._presence_at = began
        return {"plate_present": self._presence}

    async def perform(self, permit: Permit) -> Sensed | None:
        sense, offered = permit.operation, {*self.capabilities.senses, *self.capabilities.readings}
        if not isinstance(sense, Sense) or (sense.reading or sense.kind) not in offered:
            raise NotDone(f"{self.name} senses only {', '.join(sorted(self.capabilities.senses))}")
        self._landmarks = landmarks = self._marked(sense.reference.get("corners_px"))
        vessels = (sense.vessels or [""]) if sense.kind == "colour" else []
        wells = {vessel: self._well(vessel) for vessel in vessels}
        measures: dict[str, Callable[[Frame], Sensed]] = {
            "image": _image,
            "colour": lambda frame: _colours(frame, landmarks, wells, sense.vessel),
            "reading": lambda frame: Sensed({"value": plate_is_seated(frame.pixels(), landmarks)}),
            "patches": lambda frame: _patches(frame, landmarks),
        }
        try:
            frame = await self._next_exposure()
            return await self._off_loop(lambda: measures[sense.kind](frame))
        except (LinkDown, NoReply) as error:
            raise NotDone(str(error)) from error

    async def check_marks(self, corners_px: Sequence[Point]) -> None:
        """Raises InputError unless they are the corner wells of a plate that is now in view."""
        frame, grid = await self._next_exposure(), self._settings.plate
        if problem := await self._off_loop(lambda: marks_problem(frame.pixels(), corners_px, grid)):
            raise InputError(problem, "corners_px")

    def use_marks(self, corners_px: Sequence[Point] | None) -> None:
        """For the plate sensor. A measurement brings its own, from the ledger."""
        self._landmarks = self._marked(corners_px)

    async def jpeg(self, width_px: int | None = None) -> tuple[int, bytes]:
        """The newest frame's number, and its JPEG at no more than this width.

        Callers share one encoding of each frame. Raises DeviceError while the camera is at fault.
        """
        frame = self._newest()
        if frame.number != self._previewed or len(self._previews) > MAX_CACHED_WIDTHS:
            self._previewed, self._previews = frame.number, {}
        if width_px not in self._previews:
            encoding = self._off_loop(lambda: frame.jpeg(width_px))
            self._previews[width_px] = asyncio.ensure_future(encoding)
        return frame.number, await asyncio.shield(self._previews[width_px])

    async def close(self) -> None:
        self._workers.shutdown(wait=False)
        await asyncio.to_thread(self._source.close, PATIENCE_S)

    def _newest(self) -> Frame:
        try:
            return self._source.newest()
        except CameraFault as fault:
            raise LinkDown(str(fault)) from fault

    async def _next_exposure(self) -> Frame:
        asked_at = time.monotonic()
        while (frame := self._newest()).exposed_after < asked_at:
            if time.monotonic() > asked_at + self._settings.latency_s + PATIENCE_S:
                raise NoReply("this host is not keeping up with the camera's frames")
            await asyncio.sleep(GLANCE_S)
        return frame

    async def _off_loop(self, work: Callable[[], T]) -> T:
        try:
            return await asyncio.get_running_loop().run_in_executor(self._workers, work)
        except BadPicture as error:
            raise NoReply(f"the camera's frame is {error}") from error

    def _marked(self, corners_px: object) -> Landmarks:
        if corners_px is None:
            return self._settings
        try:
            corners = _CORNERS.validate_python(corners_px)
        except ValidationError as error:
            raise NotDone("mark the four corner wells again, in order round the plate") from error
        return self._settings.model_copy(update={"corners_px": corners})

    def _well(self, vessel: str | None) -> str:
        plate = self._settings.plate
        labware, _, well = (vessel or "").partition("/")
        if labware != plate.name or well not in plate.well_names():
            raise NotDone(f"{self.name} reads the wells of {plate.name}, and {vessel} is not one")
        return well


def _image(frame: Frame) -> Sensed:
    height, width = frame.pixels().shape[:2]
    return _sensed(frame, (), width_px=width, height_px=height)


def _colours(
    frame: Frame, landmarks: Landmarks, names: Mapping[str, str], only: str | None
) -> Sensed:
    seen, wells = read_plate(frame.pixels(), landmarks).wells, {}
    for vessel, name in names.items():
        if (well := seen[name]).lab is None or well.srgb is None:
            wells[vessel] = Sensed(faults=_explained(well.reasons))
        else:
            colour = {"lab": list(well.lab), "srgb": list(well.srgb), "filled": well.filled}
            wells[vessel] = Sensed({**colour, "error_delta_e": well.error_delta_e})
    picture = _sensed(frame, ()).artifacts
    return replace(wells[only] if only else Sensed(wells=wells), artifacts=picture)


def _patches(frame: Frame, landmarks: Landmarks) -> Sensed:
    pose = locate(frame.pixels(), landmarks)
    if pose is None:
        return _sensed(frame, (Reason.NOT_LOCATED,), within_bounds=False)
    patches = read_patches(frame.pixels(), pose, landmarks)
    return _sensed(
        frame,
        patches.reasons,
        within_bounds=not patches.reasons,
        declared_srgb=patches.declared_srgb.tolist(),
        read_srgb=linear_to_srgb(patches.linear).round(1).tolist(),
        delta_e=patches.residuals.round(2).tolist(),
        worst_delta_e=round(float(patches.residuals.max()), 2),
        max_delta_e=landmarks.max_chart_delta_e if landmarks.chart else landmarks.max_patch_delta_e,
        gains=patches.gains.round(3).tolist(),
    )


def _sensed(frame: Frame, reasons: tuple[Reason, ...], **values: object) -> Sensed:
    return Sensed(values, _explained(reasons), (Artifact("frame", "image/jpeg", frame.jpeg()),))


def _explained(reasons: tuple[Reason, ...]) -> tuple[str, ...]:
    return tuple(f"{reason}: {EXPLANATIONS[reason]}" for reason in reasons)


DRIVER = Camera
